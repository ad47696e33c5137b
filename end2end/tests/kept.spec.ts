// Nothing is destroyed or ignored under "Saved", and no dialog is a dead end.

import { AGENTS, expect, hydrated, press, row, test, tick } from "./fixtures";
import { connectRuntime } from "./runtime";

const CONNECTORS = "/projects/reports/connectors";

test("New secret and New connector leave one of that name alone", async ({ demo, signIn, expectedStatuses }) => {
  expectedStatuses.push(409);
  const lists = () => Promise.all(["/projects/reports/secrets", CONNECTORS].map((path) => demo.api("GET", path)));
  const before = await lists();
  const page = await signIn("Manager", "/projects/reports/secrets?dialog=secret");
  await page.getByLabel("Name", { exact: true }).fill("REPORTS_API_KEY");
  await page.getByLabel("Value").fill("hidden-other");
  await press(page, "Save");
  await expect(page.getByLabel("Name", { exact: true })).toHaveAccessibleDescription(/exists already/);

  await page.goto(`${demo.url}${CONNECTORS}?dialog=connector`);
  await page.getByLabel("Slug").fill("warehouse");
  await page.getByLabel("URL").fill("https://other.example.com");
  await page.getByLabel("Credential value").fill("hidden-other");
  await press(page, "Save");
  await expect(page.getByLabel("Slug")).toHaveAccessibleDescription(/exists already/);
  expect(await lists()).toEqual(before);

  await page.getByLabel("Slug").fill("other");
  await press(page, "Save");
  await expect(page.getByLabel("Credential value")).toHaveAccessibleDescription(/Type it again/);
  await page.getByLabel("Credential value").fill("hidden-other");
  await press(page, "Save");
  await expect(row(page, "other")).toContainText("In Authorization");
});

test("an edit of a connector deletes nothing unasked, and ignores nothing", async ({
  demo,
  signIn,
  expectedStatuses,
}) => {
  expectedStatuses.push(400, 409);
  const credential = { header: "Authorization", value: "hidden-own" };
  await demo.api("PUT", "/projects/reports/connections/warehouse", { kind: "account", credential });
  const accounts = async () => (await demo.api("GET", "/projects/reports/connections")).items.length;
  const page = await signIn("Manager", CONNECTORS);
  await press(page, "Edit warehouse");
  await page.getByLabel("URL").fill("https://warehouse.example.com/v1/");
  await press(page, "Save");
  await expect(row(page, "warehouse")).toContainText(/v1\/.*In Authorization/);
  expect(await accounts()).toBe(1);

  await press(page, "Edit warehouse");
  await page.getByLabel("Credential header").fill("X-Key");
  await press(page, "Save");
  await expect(page.getByLabel("Credential value")).toHaveAccessibleDescription(/Give the value too/);
  await page.getByLabel("Credential header").fill("Authorization");
  await page.getByLabel("URL").fill("https://warehouse.example.com/v2");
  await press(page, "Save");
  await expect(page.getByLabel("URL")).toHaveAccessibleDescription(/deletes its credential and 1 personal account/);
  expect(await accounts()).toBe(1);
  await page.getByLabel("Yes, delete that").check();
  await press(page, "Save");
  await expect(row(page, "warehouse")).toContainText(/v2.*None/);
  expect(await accounts()).toBe(0);
});

test("after a sign-in has ended, a credential is asked for again", async ({ demo, signIn, expectedStatuses }) => {
  expectedStatuses.push(401);
  const page = await signIn("Manager", `${CONNECTORS}?dialog=connector`);
  await page.getByLabel("Slug").fill("other");
  await page.getByLabel("URL").fill("https://other.example.com");
  await page.getByLabel("Credential value").fill("hidden-other");
  await page.context().clearCookies();
  await press(page, "Save");
  await (await page.context().newPage()).goto(demo.printed(/Demo Manager +(\S+)/));
  await press(page, "Send it again");
  await page.getByLabel("The value").fill("hidden-other");
  await press(page, "Send it again");
  await expect(row(page, "other")).toContainText("In Authorization");
});

test("Enter registers an App, under a slug that keeps its letters", async ({ demo, signIn }) => {
  const page = await signIn("Manager", "/projects/reports/apps?dialog=new");
  await page.getByLabel("Name", { exact: true }).fill("Équipe Données");
  await expect(page).toHaveURL(/name=/);
  await page.getByLabel("URL").fill("https://team.example.com");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { name: "New App" })).toHaveCount(0);
  expect((await demo.api("GET", "/projects/reports/apps/equipe-donnees")).url).toBe("https://team.example.com/");
});

test("a preview says that the network is cut, and goes on once it is back", async ({ signIn, expectedFaults }) => {
  expectedFaults.push("ERR_INTERNET_DISCONNECTED");
  const page = await signIn("Admin", "/access/projects/reports?dialog=add&agent=ops-assistant");
  await page.context().setOffline(true);
  await page.getByRole("radio", { name: "Reader" }).check();
  await expect(page.getByRole("alert")).toContainText("can't be reached");
  await expect(page.getByRole("button", { name: "Save" })).toBeDisabled();
  await page.context().setOffline(false);
  await expect(page.getByRole("alert")).toHaveCount(0);
  await press(page, "Save");
  await hydrated(page);
  await expect(row(page, "ops-assistant")).toContainText("Reader");
});

test("Add and a fix leave a role and its expiry as they are, unless they are changed", async ({ demo, signIn }) => {
  const members = "/projects/reports/members";
  const expires_at = "2999-01-01T00:00:00Z";
  await demo.api("PUT", `${members}/user:manager@example.com`, { role: "manager", expires_at });
  await demo.api("PUT", `${members}/user:member@example.com`, { role: "member", expires_at });
  const page = await signIn("Admin", "/access/projects/reports?dialog=add");
  await page.getByRole("checkbox", { name: /Demo Manager/ }).check();
  await page.getByRole("checkbox", { name: /Demo Member/ }).check();
  await expect(page.getByRole("alert")).toContainText("Their roles here differ");
  await page.getByRole("checkbox", { name: /Demo Member/ }).uncheck();
  await page.getByText("Also let these people run agents").click();
  await page.getByRole("group", { name: "They may run" }).getByLabel("chart-builder").check();
  await press(page, "Save");
  await expect(page.getByText("Saved.")).toBeVisible();

  await page.goto(`${demo.url}/access/projects/reports?dialog=add&who=user:member@example.com&needs=project.delete`);
  await expect(page.getByLabel("Expires")).toHaveValue("2999-01-01T00:00");
  await press(page, "Save");
  await expect(page.getByText("Saved.")).toBeVisible();
  const people = (await demo.api("GET", `${members}?q=example.com`)).items;
  expect(people).toMatchObject(Array(2).fill({ role: "manager", expires_at }));
});

test("inviting a pending admin again says so before it changes their role", async ({
  demo,
  signIn,
  expectedStatuses,
}) => {
  expectedStatuses.push(409);
  await demo.api("POST", "/invitations", { email: "new@example.com", role: "admin" });
  const page = await signIn("Admin", "/access/members?dialog=invite");
  await page.getByLabel("Email").fill("New@example.com");
  await press(page, "Make the link");
  await expect(page.getByRole("alert")).toContainText("already invited, as Admin");
  expect((await demo.api("GET", "/users/new@example.com")).role).toBe("admin");
  await expect(page.getByRole("radio", { name: /^Admin/ })).toBeChecked();
  await page.getByRole("radio", { name: /^Member/ }).check();
  await press(page, "Make the link");
  await expect(page.getByLabel("Invitation link")).toBeVisible();
  expect((await demo.api("GET", "/users/new@example.com")).role).toBe("member");
});

test("unticking a permission takes away what it brought, unless that is ticked", async ({ demo, signIn }) => {
  await demo.api("POST", "/roles", { key: "merger", name: "Merger", permissions: ["project.gitops.merge"] });
  const page = await signIn("Admin", "/access/roles/merger");
  await expect(page.getByText("Held, with project.gitops.merge")).toHaveCount(4);
  await tick(page, "project.gitops.merge").uncheck();
  await tick(page, "project.trigger.create").check();
  await expect(page.getByText("Held, with")).toHaveCount(0);
  await press(page, "Save");
  await expect(page.getByText("Saved.")).toBeVisible();
  expect((await demo.api("GET", "/roles/merger")).permissions).toEqual(["project.read", "project.trigger.create"]);
});

test("a new agent takes over a removed one's runners only when told to", async ({ demo, signIn, expectedStatuses }) => {
  expectedStatuses.push(409);
  await demo.api("DELETE", "/projects/reports/agents/chart-builder");
  const page = await signIn("Manager", `${AGENTS}?dialog=new`);
  await page.getByLabel("Name").fill("chart-builder");
  await press(page, "Create agent");
  await expect(page.getByRole("alert")).toContainText("still has people who may run it and a ceiling");
  await page.getByLabel("Yes, the new agent takes that over").check();
  await press(page, "Create agent");
  await expect(page.getByText("2 people can run it")).toBeVisible();
});

test("Pause keeps the settings that are not applied yet, and Enter applies them", async ({ demo, signIn }) => {
  const runtime = await connectRuntime(demo);
  const page = await signIn("Manager", `${AGENTS}/support-digest/blueprint`);
  await page.getByLabel("Sign-off").fill("Unapplied");
  await press(page, "Pause");
  await expect(page.getByRole("region", { name: "Runtime" })).toContainText("Paused");
  await expect(page.getByLabel("Sign-off")).toHaveValue("Unapplied");
  expect(Object.values((await runtime.report()).values)).not.toContain("Unapplied");
  await page.getByLabel("Sign-off").press("Enter");
  await expect(page).toHaveURL(/done=ordered/);
  expect(await runtime.report()).toMatchObject({ state: "paused" });
  expect(Object.values((await runtime.report()).values)).toContain("Unapplied");
  await runtime.stop();
});
