import { readFileSync } from "node:fs";
import { AGENTS, expect, expectAccessible, hydrated, layer, press, row, test, tick } from "./fixtures";

const change = (page) => page.getByRole("region", { name: "Change of access" });
const pick = async (page, group: string, name: string) => {
  await hydrated(page);
  await page.getByRole("group", { name: group, exact: true }).getByRole("checkbox", { name }).check();
};

test("an admin builds a role, caps an agent with it and sees what it loses", async ({
  demo,
  signIn,
  expectedStatuses,
}) => {
  expectedStatuses.push(409);
  const page = await signIn("Admin", "/access");
  await press(page, "Roles");
  await press(page, "New role");
  await hydrated(page);
  await page.getByLabel("Name", { exact: true }).fill("reader");
  await expect(page.getByLabel("Key", { exact: true })).toHaveAccessibleDescription(/already a role/);
  await page.getByLabel("Name", { exact: true }).fill("App viewer");
  await tick(page, "project.app.read").check();
  await expect(page.getByRole("region", { name: "Effect" })).toContainText("+ project.backend.read");
  await press(page, "Create role");
  await expect(row(page, "App viewer")).toContainText("Nothing");

  await page.getByRole("navigation", { name: "Access hub" }).getByRole("link", { name: "Agents" }).click();
  await expect(page.getByRole("row").nth(1)).toContainText("ops-assistant");
  await press(page, "Cap ops-assistant");
  await hydrated(page);
  await page.getByRole("radio", { name: "App viewer" }).check();
  await expect(change(page).getByRole("listitem").filter({ hasText: /^− / })).toHaveCount(30);
  await expect(change(page)).toContainText("7 people can run it");
  await press(page, "Save");
  await expect(row(page, "ops-assistant").last()).toContainText("App viewer");

  await page.goto(`${demo.url}/access/roles/app-viewer`);
  await hydrated(page);
  await tick(page, "project.secret.write").check();
  await expect(change(page)).toContainText(
    /widens access for 1 agent.*ops-assistant.*project.secret.write · high risk/,
  );
  await press(page, "Delete");
  await press(page, "Delete");
  await expect(page.getByRole("alert")).toContainText("in use in reports, as the ceiling of ops-assistant");
});

test("a manager lets a group run an agent, and sees what that lends", async ({ demo, signIn }) => {
  const page = await signIn("Manager");
  await press(page, "release-manager");
  await press(page, "People");
  await press(page, "Let people run it");
  await pick(page, "People and groups", "Analysts");
  await expect(change(page)).toContainText(/6 people.*project.gitops.merge · high risk.*secret RELEASE_SIGNING_KEY/);
  await page.getByLabel("Expires").fill("2001-01-01T00:00");
  await expect(page.getByLabel("Expires")).toHaveAccessibleDescription("The expiry is in the past.");
  await expect(page.getByRole("button", { name: "Save" })).toHaveCount(0);
  await page.getByLabel("Expires").fill("2999-01-01T00:00");
  await press(page, "Save");
  await expect(row(page, "Analysts")).toContainText(/6 people.*2999-01-01 00:00 UTC/);
  await expect(row(page, "Demo Analyst 1")).toContainText(/through the group Analysts.*\+ project.gitops.merge/);
  expect((await demo.api("GET", "/projects/reports/agents/release-manager")).runners).toBe(7);
});

test("a member sees the true ceiling but can't change it, in the page or by request", async ({
  demo,
  signIn,
  expectedStatuses,
}) => {
  expectedStatuses.push(403);
  const page = await signIn("Member", `${AGENTS}/chart-builder/permissions`);
  await expect(layer(page, "Ceiling: Member")).toContainText("project.file.write");
  await expect(layer(page, "Ceiling: Member").getByRole("button", { name: "Change" })).toBeDisabled();
  await page.goto(`${demo.url}/access/projects/reports`);
  await expect(page.getByRole("button", { name: "Change ceiling chart-builder" })).toBeDisabled();
  await page.goto(`${demo.url}/access/projects/reports?dialog=add&agent=chart-builder&role=manager`);
  await expect(page.getByRole("dialog")).toContainText("Only an admin can change a ceiling");
  await expect(page.getByRole("button", { name: "Save" })).toHaveCount(0);

  const forged = { assignment: { project: "reports", assignment: { agents: ["chart-builder"], role: "manager" } } };
  const answer = await page.request.post(`${demo.url}/fn/access/change`, { form: { change: JSON.stringify(forged) } });
  expect([answer.status(), (await answer.json()).code]).toEqual([403, "account_role_insufficient"]);
  expect((await demo.api("GET", "/projects/reports/agents/chart-builder")).ceiling).toBe("member");
});

test("an invited person joins, gets access through a group, makes a token, and is deactivated", async ({
  demo,
  signIn,
  newWindow,
  expectedStatuses,
}) => {
  expectedStatuses.push(404, 409);
  const admin = await signIn("Admin", "/access/members");
  await press(admin, "Invite");
  await admin.getByLabel("Email").fill("Member@Example.com");
  await press(admin, "Make the link");
  await expect(admin.getByLabel("Email")).toHaveAccessibleDescription(/already has an account/);
  await admin.getByLabel("Email").fill("new@example.com");
  await press(admin, "Make the link");
  const link = await admin.getByLabel("Invitation link").inputValue();
  await expectAccessible(admin);

  await admin.goto(`${demo.url}/access/groups/Analysts`);
  await press(admin, "Add people");
  await hydrated(admin);
  await admin.getByLabel("Find by name").fill("NEW@");
  await expect(admin.getByRole("checkbox")).toHaveCount(1);
  await pick(admin, "People", "new@example.com");
  await expect(change(admin)).toContainText(/ops-assistant.*May now run it.*new@example.com/);
  await press(admin, "Save");
  await expect(admin.getByText("Saved.")).toBeVisible();

  const person = await newWindow();
  await person.goto(link);
  await person.getByLabel("Name").fill("Demo Newcomer");
  await person.getByLabel("Password").fill("a long demo password");
  await press(person, "Create the account");
  await person.getByRole("link", { name: "Your settings" }).click();
  await press(person, "New token");
  await person.getByLabel("Name", { exact: true }).fill("Laptop");
  await press(person, "Create token");
  const headers = { authorization: `Bearer ${await person.getByRole("textbox", { name: "Token" }).inputValue()}` };
  const status = async () => (await fetch(`${demo.url}/v1/projects/reports`, { headers })).status;
  expect([await status(), (await person.goto(link))?.status()]).toEqual([200, 404]);

  await admin.goto(`${demo.url}/access/members?q=newcomer`);
  await press(admin, "Demo Newcomer");
  await expect(row(admin, "Reports")).toContainText(/Member through the group Analysts.*ops-assistant, report-writer/);
  await press(admin, "Deactivate");
  await expect(change(admin)).toContainText("This only narrows access.");
  await press(admin, "Deactivate");
  await expect(admin.getByText("Deactivated")).toBeVisible();
  expect(await status()).toBe(401);
});

test("the Add dialog, the project default and Suspend each show their effect first", async ({ demo, signIn }) => {
  const page = await signIn("Admin", "/access/projects/reports");
  await press(page, "Add");
  await pick(page, "People and groups", "Demo Analyst 1");
  await page.getByText("Also let these people run agents").click();
  await pick(page, "They may run", "docs-gardener");
  await expect(change(page)).toContainText(/docs-gardener.*analyst1@example.com.*project.gitops.push/);
  await press(page, "Save");
  await expect(row(page, "docs-gardener")).toContainText("1 person");

  await press(page, "Set the project default");
  await hydrated(page);
  await page.getByRole("radio", { name: "Reader" }).check();
  await expect(change(page)).toContainText("ops-assistant");
  await press(page, "Save");
  await expect(row(page, "ops-assistant")).toContainText("Project default (Reader)");
  await press(page, "Remove ceiling chart-builder");
  await expect(change(page)).toContainText("Nobody gains");
  await press(page, "Cancel");

  await page.goto(demo.url + AGENTS);
  await press(page, "Suspend report-writer");
  await expect(change(page)).toContainText("− secret REPORTS_API_KEY");
  await press(page, "Suspend");
  await expect(row(page, "report-writer")).toContainText("Suspended");
});

test("the audit log is filtered in its address, links a refusal to its fix, and exports", async ({
  demo,
  signIn,
  expectedStatuses,
}) => {
  expectedStatuses.push(403);
  await (await signIn("Member")).goto(`${demo.url}/access/audit?project=reports`);
  const page = await signIn("Admin", "/access/audit");
  await page.getByLabel("Outcome").selectOption("denied");
  await page.getByLabel("Actor").fill("member@example.com");
  await expect(page).toHaveURL(/actor=member%40example.com.*outcome=denied/);
  await expect(page.getByRole("row").nth(1)).toContainText(/project.audit.read.*project_role_insufficient/);
  await page.reload();
  await expect(page.getByRole("row")).toHaveCount(2);

  for (const [label, lines] of [
    ["Export CSV", 2],
    ["Export JSON Lines", 1],
  ] as const) {
    const [download] = await Promise.all([page.waitForEvent("download"), press(page, label)]);
    const text = readFileSync(await download.path(), "utf8");
    expect(text.trim().split("\n")).toHaveLength(lines);
    expect(text.startsWith("\uFEFF"), "the mark that Excel needs").toBe(label === "Export CSV");
  }
  await press(page, "Fix");
  await expect(page.getByRole("link", { name: "Change Demo Member" })).toBeVisible();
});
