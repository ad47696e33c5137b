// What a page says agrees with a real request.

import { AGENTS, expect, hydrated, layer, press, row, test } from "./fixtures";

const PROJECT = "/projects/reports";

test("Check access knows of Apps that are off, of what running lends, and of project tokens", async ({
  demo,
  signIn,
}) => {
  const page = await signIn("Admin", `${PROJECT}/check?subject=Demo+Member&target=reports_api_key`);
  const answer = page.getByRole("status");
  await expect(answer).toHaveText(
    "member@example.com can receive the secret REPORTS_API_KEY, by running ops-assistant or report-writer.",
  );
  await expect(row(page, "Nightly worker")).toContainText(/Project token.*No.*report-writer/);

  await demo.api("PATCH", PROJECT, { features: { apps: false } });
  await page.getByLabel("Agent or person").fill("chart-builder");
  await page.getByLabel("Permission, App").fill("app.read");
  await expect(answer).toContainText("chart-builder can't use project.app.read.");
  await expect(row(page, "Apps")).toContainText("Refuses");
  await expect(page.getByText("Nobody can.")).toBeVisible();
});

test("an agent's summary has what it reaches, what it lists in vain, and its runtime's keys", async ({
  demo,
  signIn,
}) => {
  const { text, commit } = await demo.api("GET", `${PROJECT}/manifest`);
  const keys = "    tools: [shell]\n    secrets: [TICKET_HOOK, GONE, REPORTS_API_KEY]\n";
  const edited = text.replace("  chart-builder:\n", `$&${keys}`);
  await demo.api("PUT", `${PROJECT}/manifest`, { text: edited, base: commit });
  const page = await signIn("Manager", `${AGENTS}/chart-builder/permissions`);
  await expect(layer(page, "It also reaches").getByRole("listitem")).toHaveText([
    "App data-dictionary",
    "App reports-dashboard",
    "secret REPORTS_API_KEY",
  ]);
  await expect(layer(page, "Listed, but not reached")).toContainText(/TICKET_HOOK.*signs a webhook.*GONE.*has none/);
  await expect(layer(page, "Other keys").getByRole("listitem")).toHaveText(["tools"]);
  await expect(page.getByText("Beeuni doesn't enforce tools.")).toBeVisible();
});

test("the save bar and the review don't count as gained what is listed in vain", async ({ signIn }) => {
  const draft = "secrets=pick&secret=TICKET_HOOK&secret=GONE&secret=REPORTS_API_KEY";
  const page = await signIn("Manager", `${AGENTS}/chart-builder/secrets?${draft}`);
  const bar = page.getByRole("region", { name: "Unsaved change" });
  await expect(bar).toContainText(/Gains secret REPORTS_API_KEY[^.]*\. Lists secret GONE and secret TICKET_HOOK/);
  await press(page, "Review and commit");
  await expect(page.getByRole("dialog")).toContainText(/has no secret GONE.*TICKET_HOOK signs a webhook/);
  await press(page, "Commit");
  await hydrated(page);
  await page.getByRole("checkbox", { name: /^GONE/ }).uncheck();
  await expect(bar).toContainText("What the agent can do stays the same.");
});

test("a group's page, a new owner's preview and a project's log leave nothing out", async ({ demo, signIn }) => {
  await demo.api("DELETE", `${PROJECT}/members/group:Analysts`);
  const page = await signIn("Admin", "/access/groups/Analysts");
  await expect(row(page, "Reports")).toContainText(/None.*ops-assistant, report-writer.*reports-dashboard/);

  await demo.api("PATCH", "/users/manager@example.com", { role: "admin" });
  await page.goto(`${demo.url}/access/members/manager@example.com?dialog=role&role=owner`);
  await expect(page.getByRole("region", { name: "Change of access" })).toContainText(
    /This widens access for 1 person.*From Admin to Owner/,
  );

  await demo.api("PUT", "/roles/reader", { name: "Reader", permissions: ["project.delete"] });
  await page.goto(`${demo.url}/access/audit?project=reports`);
  await expect(page.getByRole("row").nth(1)).toContainText(/role.update.*role:reader/s);
});

test("an App is due for review again once people are let in", async ({ demo, signIn }) => {
  const page = await signIn("Member", "/apps");
  await press(page, "Review Salary planner");
  await press(page, "Mark reviewed");
  await expect(row(page, "Salary planner")).toContainText("Up to date");
  const access = { mode: "restricted", people: [] as string[] };
  await demo.api("PUT", `${PROJECT}/apps/salary-planner/access`, access);
  await press(page, "Review Salary planner");
  await press(page, "Mark reviewed");
  await demo.api("PUT", `${PROJECT}/apps/salary-planner/access`, { ...access, people: ["user:manager@example.com"] });
  await page.reload();
  await expect(row(page, "Salary planner")).toContainText(/Changed since review.*get in themselves: manager@/);
});

test("one App's page of agents isn't the next one's, and counts equal their lists", async ({ demo, signIn }) => {
  const { text, commit } = await demo.api("GET", `${PROJECT}/manifest`);
  const more = Array.from({ length: 25 }, (_, number) => `  z${number}: {beeuni_permissions: [project.app.read]}\n`);
  await demo.api("PUT", `${PROJECT}/manifest`, {
    text: text.replace("\nagents:\n", `$&${more.join("")}`),
    base: commit,
  });
  const page = await signIn("Admin", `${PROJECT}/apps?app=data-dictionary`);
  await press(page, "Next page");
  await press(page, "Close");
  await press(page, "Access to Salary planner");
  await expect(row(page, "ops-assistant")).toBeVisible();

  await demo.api("PUT", `${PROJECT}/apps/salary-planner/access`, { mode: "public" });
  await page.reload();
  const all = (await demo.api("GET", `${PROJECT}/apps/salary-planner/agents?admitted=true`)).items.length;
  await expect(page.getByText(`${all} agents in all`)).toBeVisible();
  await expect(row(page, "legacy-exporter")).toContainText("Nobody");

  await demo.api("PUT", `${PROJECT}/agents/ops-assistant/suspension`);
  await page.goto(`${demo.url}${PROJECT}/secrets`);
  await expect(row(page, "REPORTS_API_KEY")).toContainText("report-writerOff or suspended: ops-assistant");
  await page.goto(demo.url + AGENTS);
  await expect(row(page, "ops-assistant")).toContainText("7 people, once it can start");
});

test("History has trims, proposers and removed agents, and says what a revert leaves", async ({ demo, signIn }) => {
  const agent = `${PROJECT}/agents/chart-builder`;
  await demo.api("PATCH", agent, { permissions: ["project.file.read", "project.app.read"], message: "Trim" });
  const page = await signIn("Manager", `${AGENTS}/chart-builder/history`);
  await expect(row(page, "Trim")).toContainText("No longer declares, with no effect: project.file.write.");
  await row(page, "Trim").getByRole("link", { name: "Revert" }).click();
  await press(page, "Commit");
  expect((await demo.api("GET", agent)).blocked).toEqual(["project.file.write"]);

  await demo.api("PATCH", agent, { connectors: ["warehouse"], apps: [], message: "Both" });
  await demo.api("PATCH", agent, { connectors: "all" });
  await page.reload();
  await row(page, "Both").getByRole("link", { name: "Revert" }).click();
  await expect(page.getByRole("dialog")).toContainText("A later commit replaced its connectors as a whole");

  await page.goto(`${demo.url}${PROJECT}/change-requests/1`);
  await press(page, "Merge");
  await page.goto(`${demo.url}${AGENTS}/data-checker/history`);
  await expect(page.getByText("proposed by admin@example.com in #1, merged by Demo Manager")).toBeVisible();

  await demo.api("DELETE", `${PROJECT}/agents/docs-gardener`);
  expect(demo.git("reports", "show", "main:beeuni.yaml")).not.toContain("Opens change requests");
  await page.goto(`${demo.url}${AGENTS}/docs-gardener`);
  await expect(row(page, "Remove the agent docs-gardener")).toContainText("− project.gitops.push");
});

test("filters take a name as it is typed, and suggest one", async ({ signIn }) => {
  const page = await signIn("Admin", "/access/audit");
  await page.getByLabel("Actor").fill("Report-Writer");
  await expect(page.getByRole("row").nth(1)).toContainText("agent:report-writer");
  await page.getByLabel("Resource").fill("dashboard");
  await expect(page.locator("#resource-suggestions option")).toHaveCount(2);
  await expect(page.getByText("No event matches.")).toBeVisible();
  await press(page, "app:reports-dashboard");
  await expect(page.getByRole("row").nth(1)).toContainText(/agent:report-writer.*app:reports-dashboard/s);

  await page.goto(new URL(`${PROJECT}/check?subject=reprot-writer&target=warehouse`, page.url()).href);
  await hydrated(page);
  await expect(page.getByText("Did you mean")).toHaveCount(1);
  await press(page, "agent:report-writer");
  await expect(page.getByRole("status")).toContainText("report-writer can't call the connector warehouse.");
});

test("a trigger that can't fire says why, and so does a session that has ended", async ({ demo, signIn }) => {
  const trigger = (slug, rest) => `  - {slug: ${slug}, agent: a, ${rest}}\n`;
  const manifest = [
    "agents: {a: {}}\ntriggers:\n",
    trigger("never", "type: cron, cron: 0 0 30 2 *, prompt: Go."),
    trigger("signed", "type: webhook, secret_env: HOOK, prompt: Go."),
    trigger("wordy", `type: cron, cron: 0 0 1 1 *, prompt: ${"x".repeat(100_001)}`),
  ].join("");
  await demo.api("POST", "/projects", { slug: "broken", name: "Broken", manifest });
  await demo.api("PUT", "/projects/broken/secrets/EARLIER", { value: "whsec_hidden-!" });
  const { commit } = await demo.api("GET", "/projects/broken");
  await demo.api("PUT", "/projects/broken/manifest", { text: manifest.replace("HOOK", "EARLIER"), base: commit });
  const page = await signIn("Admin", "/projects/broken/triggers");
  await expect(row(page, "never")).toContainText("a day that never comes");
  await expect(row(page, "signed")).toContainText("not base64");
  await expect(page.getByRole("region", { name: "Triggers with errors" })).toContainText("A prompt is at most 100 kB.");

  const { id } = await demo.api("POST", `${PROJECT}/sessions`, { agent: "report-writer" });
  await demo.api("DELETE", `${PROJECT}/sessions/${id}?exit_code=3`);
  await page.goto(`${demo.url}${PROJECT}/sessions`);
  await expect(row(page, id)).toContainText("Its command failed, with exit code 3.");
});
