import { AGENTS, expect, hydrated, press, row, test, tick } from "./fixtures";

const REQUESTS = "/projects/reports/change-requests";

test("a member proposes, a manager reads the access diff and merges, and the agent's next request is allowed", async ({
  demo,
  signIn,
}) => {
  const { token } = await demo.api("POST", "/projects/reports/sessions", { agent: "report-writer" });
  const ask = async () =>
    (await fetch(`${demo.url}/v1/projects/reports/triggers`, { headers: { authorization: `Bearer ${token}` } })).status;

  const member = await signIn("Member", `${AGENTS}/report-writer/permissions`);
  await tick(member, "project.trigger.read").check();
  await press(member, "Review and propose");
  await member.getByLabel("Title").fill("Let it see <its> schedule");
  await press(member, "Propose");
  await expect(member.getByRole("heading", { level: 1 })).toContainText("#3 Let it see <its> schedule");
  await expect(member.getByRole("button", { name: "Merge" })).toBeDisabled();
  await expect(member.getByRole("button", { name: "Merge" })).toHaveAccessibleDescription(/You lack .*gitops\.merge/);
  await member.getByRole("textbox", { name: "Comment" }).fill("</textarea><script>");
  await press(member, "Add comment");
  expect(await ask()).toBe(403);

  const manager = await signIn("Manager");
  await press(manager, "Change requests");
  await press(manager, "Let it see <its> schedule");
  await expect(manager.getByRole("region", { name: "Access", exact: true })).toContainText(
    /report-writer.*project\.trigger\.read.*Gaining through it: 8 people/s,
  );
  await expect(manager.getByRole("main")).toContainText("</textarea><script>");
  await press(manager, "Merge");
  await expect(manager.getByRole("region", { name: "Merge" })).toContainText("Merged by manager@example.com");
  await expect(manager.getByRole("region", { name: "Access", exact: true })).toContainText("project.trigger.read");
  expect(await ask()).toBe(200);

  await manager.goto(`${demo.url}${AGENTS}/report-writer/history`);
  await hydrated(manager);
  await row(manager, "Let it see <its> schedule (#3)")
    .getByRole("link", { name: /^Revert/ })
    .click();
  await expect(manager.getByRole("dialog")).toContainText("− project.trigger.read");
  await press(manager, "Commit");
  await expect(manager.getByRole("row").nth(1)).toContainText(/Revert \w{7} for report-writer/);
  expect(await ask()).toBe(403);
});

test("the review names new agents and triggers, and a push after it stops the merge", async ({
  demo,
  signIn,
  expectedStatuses,
}) => {
  const { text } = await demo.api("GET", "/projects/reports/manifest");
  const write = (agent) =>
    fetch(`${demo.url}/v1/projects/reports/files/beeuni.yaml?branch=more`, {
      method: "PUT",
      headers: { authorization: `Bearer ${demo.printed(/TOKEN=(\S+)/)}` },
      body: text.replace("\nagents:\n", `\nagents:\n  ${agent}\n`).replace("Write it.", "Write it twice."),
    });
  await write("helper: {}");
  const page = await signIn("Manager", `${REQUESTS}?dialog=new`);
  await page.getByLabel("Branch").fill("more");
  await page.getByLabel("Title").fill("More");
  await press(page, "Open it");
  const access = page.getByRole("region", { name: "Access", exact: true });
  await expect(access).toContainText(/helper is new and has no ceiling of its own.*trigger weekly.*is changed/s);

  expectedStatuses.push(409);
  await write("helper: {secrets: all}");
  await press(page, "Merge");
  await expect(page.getByRole("region", { name: "Merge" })).toContainText("not what you reviewed");
  await expect(access).toContainText("every secret");
  await press(page, "Close");
  await press(page, "Close it");
  await expect(page.getByRole("region", { name: "Merge" })).toContainText("Closed by manager@example.com");
});

test("an App's owner, a plain member, proposes an agent from the Access dialog", async ({ signIn }) => {
  const page = await signIn("Member", "/projects/reports/apps?app=salary-planner&dialog=add-agent&agent=docs-gardener");
  await press(page, "Propose");
  await expect(page.getByRole("region", { name: "Access", exact: true })).toContainText(
    /docs-gardener.*App salary-planner/s,
  );
});
