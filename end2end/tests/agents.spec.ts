import { AGENTS, expect, hydrated, press, row, test } from "./fixtures";

test("an agent is added, made the default and removed, each in one commit", async ({
  demo,
  signIn,
  expectedStatuses,
}) => {
  expectedStatuses.push(400, 409);
  const page = await signIn("Manager");
  await press(page, "New agent");
  await page.getByLabel("Description").fill("Reads: mail # and more");
  for (const [name, message] of [
    ["Mail Bot", /lower-case/],
    ["report-writer", /already declared/],
  ] as const) {
    await page.getByLabel("Name", { exact: true }).fill(name);
    await press(page, "Create agent");
    await expect(page.getByLabel("Name", { exact: true })).toHaveAccessibleDescription(message);
    await expect(page.getByLabel("Description")).toHaveValue("Reads: mail # and more");
  }
  await page.getByLabel("Name", { exact: true }).fill("mail-bot");
  await press(page, "Create agent");
  await expect(page.getByRole("heading", { name: "mail-bot" })).toBeVisible();

  await page.goto(demo.url + AGENTS);
  await press(page, "Make default mail-bot");
  await press(page, "Commit");
  await expect(row(page, "mail-bot")).toContainText("Default agent");
  await press(page, "Remove mail-bot");
  await expect(page.getByRole("dialog")).toContainText("− project.read");
  await press(page, "Remove agent");
  await expect(row(page, "mail-bot")).toHaveCount(0);
  expect(demo.git("reports", "log", "-3", "--format=%s")).toBe(
    "Remove the agent mail-bot\nMake mail-bot the default agent\nAdd the agent mail-bot\n",
  );
});

test("an agent that a trigger runs can't be removed", async ({ signIn }) => {
  const page = await signIn("Manager");
  await press(page, "Remove data-checker");
  await expect(page.getByRole("alert")).toContainText("nightly-check");
  await expect(page.getByRole("button", { name: "Remove agent" })).toHaveCount(0);
});

test("a long list is searched and paged on the server", async ({ demo, signIn }) => {
  const agents = Array.from({ length: 120 }, (_, index) => `  agent-${String(index).padStart(3, "0")}:\n`);
  await demo.api("POST", "/projects", { slug: "many", name: "Many", manifest: `agents:\n${agents.join("")}` });
  const page = await signIn("Admin", "/projects/many/customize/agents");
  await expect(page.getByRole("row")).toHaveCount(51);
  await press(page, "Next page");
  await expect(page.getByRole("row").nth(1)).toContainText("agent-050");
  await hydrated(page);
  await page.getByLabel("Search agents").fill("-11");
  await expect(page.getByRole("row")).toHaveCount(11);
  await expect(page).toHaveURL(/\?q=-11$/);
  await page.getByLabel("Search agents").fill("nobody");
  await expect(page.getByText("No agents match “nobody”.")).toBeVisible();
});

test("an unknown page has a real 404", async ({ demo, signIn, expectedStatuses }) => {
  expectedStatuses.push(404);
  await demo.api("POST", "/projects", { slug: "hidden", name: "Hidden" });
  const page = await signIn("Member");
  for (const path of [
    "/nothing",
    `${AGENTS}/nobody/permissions`,
    "/projects/hidden/customize/agents",
    "/access/projects/hidden",
  ]) {
    expect((await page.goto(demo.url + path))?.status()).toBe(404);
    await expect(page.getByRole("heading", { name: "Not found" })).toBeVisible();
  }
});

test("an agent is renamed with its restrictions, described, and switched off and on", async ({ demo, signIn }) => {
  await demo.api("PUT", "/projects/reports/agents/report-writer/ceiling", { role: "member" });
  const session = await demo.api("POST", "/projects/reports/sessions", {
    agent: "report-writer",
    visibility: "shared",
  });
  const page = await signIn("Manager", `${AGENTS}/report-writer/settings`);
  const dialog = page.getByRole("dialog");
  await press(page, "Rename");
  await hydrated(page);
  await page.getByLabel("New name").fill("chart-builder");
  await expect(page.getByLabel("New name")).toHaveAccessibleDescription(/already declared/);
  await page.getByLabel("New name").fill("weekly-report");
  await expect(dialog).toContainText("It takes the place of report-writer, so it starts with the ceiling member.");
  await expect(page.getByRole("list", { name: "What ends" })).toContainText(session.id);
  await press(page, "Rename");
  await expect(page.getByRole("heading", { name: "weekly-report" })).toBeVisible();
  await expect(page.getByText("Ceiling: Member")).toBeVisible();

  await press(page, "Edit description");
  await hydrated(page);
  await page.getByLabel("Description", { exact: true }).fill("Writes: less # and better");
  await expect(dialog).toContainText("Writes: less # and better");
  await press(page, "Commit");
  await press(page, "Switch off");
  await expect(dialog).toContainText("Can no longer start");
  await press(page, "Commit");
  await expect(page.getByText("Off", { exact: true })).toBeVisible();
  await press(page, "Switch on");
  await press(page, "Commit");
  await press(page, "History");
  await expect(row(page, "Rename the agent report-writer to weekly-report")).toContainText("It was report-writer.");
  await expect(row(page, "Add beeuni.yaml")).toBeVisible();
  expect(demo.git("reports", "log", "-3", "--format=%s")).toBe(
    "Switch weekly-report on\nSwitch weekly-report off\nDescribe weekly-report\n",
  );
});

test("a rename works without JavaScript", async ({ demo, newWindow }) => {
  const page = await newWindow({ javaScriptEnabled: false });
  await page.goto(demo.printed(/Demo Manager +(\S+)/));
  await page.goto(`${demo.url}${AGENTS}/chart-builder/settings?dialog=rename`);
  await page.getByLabel("New name").fill("charts");
  await press(page, "Show the effect");
  await press(page, "Rename");
  await expect(page.getByRole("heading", { name: "charts" })).toBeVisible();
});
