import { AGENTS, expect, hydrated, layer, press, test } from "./fixtures";

const APPS = "/projects/reports/apps";
const getsIn = (page) => page.getByRole("table", { name: "agents that get in" });
const staysOut = (page) => page.getByRole("table", { name: "agents that stay out" });

test("an App's owner, a plain member, finds an agent with apps: all and blocks it", async ({ demo, signIn }) => {
  const page = await signIn("Member");
  await press(page, "Apps");
  await press(page, "Access to Salary planner");
  await expect(getsIn(page).getByRole("row").nth(1)).toContainText(
    /ops-assistant.*It has apps: all.*admin@example.com.*and 5 more/,
  );
  await press(page, "Block ops-assistant");
  await expect(page.getByRole("dialog")).toContainText("− App salary-planner");
  await press(page, "Block");
  await expect(page.getByText("No agent gets in.")).toBeVisible();
  await expect(staysOut(page)).toContainText("It is blocked from this App.");
  expect((await demo.api("GET", `${APPS}/salary-planner/agents`)).items).toMatchObject([
    { name: "ops-assistant", admitted: false },
  ]);

  await press(page, "Close");
  await press(page, "Access to Data dictionary");
  await expect(page.getByRole("button", { name: "Block ops-assistant" })).toHaveAccessibleDescription(/Only its owner/);
});

test("going public asks first, a password is asked for, and the App is handed over", async ({ demo, signIn }) => {
  const page = await signIn("Member", `${APPS}?app=salary-planner`);
  const choose = async (dialog: string, option: string) => {
    await press(page, dialog);
    await hydrated(page);
    await page.getByRole("radio", { name: new RegExp(`^${option}`) }).check();
  };
  await choose("Change mode and people", "Public");
  await expect(page.getByRole("dialog")).toContainText("people outside this account");
  await press(page, "Make it public");
  expect((await demo.api("GET", `${APPS}/salary-planner`)).mode).toBe("private");
  await page.getByRole("checkbox", { name: "Yes, anyone" }).check();
  await press(page, "Make it public");
  await expect(page.getByRole("dialog")).toContainText("Public. Anyone");

  await choose("Change mode and people", "Password");
  await page.getByRole("textbox", { name: "Password" }).fill("a long App password");
  await press(page, "Save");
  await expect(page.getByRole("dialog")).toContainText("Password. Anyone with its password");
  await choose("Hand over", "Demo Manager");
  await press(page, "Hand over");
  await expect(page.getByRole("button", { name: "Hand over" })).toBeDisabled();
});

test("a manager creates an App, and adds and removes an agent right in its dialog", async ({
  demo,
  signIn,
  expectedStatuses,
}) => {
  expectedStatuses.push(400);
  const page = await signIn("Manager", APPS);
  await press(page, "New App");
  await hydrated(page);
  await page.getByLabel("Name", { exact: true }).fill("Team wiki");
  await page.getByLabel("URL").fill("javascript:alert(1)");
  await expect(page.getByRole("dialog")).toContainText("These agents have apps: all: ops-assistant");
  await press(page, "Create App");
  await expect(page.getByLabel("URL")).toHaveAccessibleDescription(/must begin with https/);
  await hydrated(page);
  await page.getByLabel("URL").fill("https://wiki.example.com");
  await press(page, "Create App");

  await press(page, "Add an agent");
  await hydrated(page);
  await page.getByRole("radio", { name: "docs-gardener" }).check();
  await expect(page.getByRole("dialog")).toContainText(/\+ project.app.read.*\+ App team-wiki/);
  await press(page, "Commit");
  await expect(getsIn(page)).toContainText("docs-gardener");
  await press(page, "Remove docs-gardener");
  await press(page, "Commit");
  await expect(getsIn(page)).not.toContainText("docs-gardener");
  expect(demo.git("reports", "log", "-1", "--format=%s")).toBe("Take App team-wiki from docs-gardener\n");
});

test("a ticked App that stays closed says why, its fix is one click, and the tabs share the draft", async ({
  demo,
  signIn,
}) => {
  const page = await signIn("Manager", `${AGENTS}/report-writer/apps`);
  const app = (slug: string) => page.getByRole("checkbox", { name: slug });
  await expect(app("reports-dashboard")).toHaveAccessibleName(/Stays closed/);
  await app("salary-planner").check();
  await press(page, "Add it to the draft");
  await expect(app("salary-planner")).toHaveAccessibleName(/Adding\s*Gets in/);
  await expect(layer(page, "It also reaches")).toContainText("+ App salary-planner");

  for (const tab of ["People", "Beeuni permissions"]) {
    await hydrated(page);
    await page.getByRole("navigation", { name: "Agent" }).getByRole("link", { name: tab }).click();
    await expect(page.getByRole("navigation", { name: "Agent" }).getByRole("link", { name: tab })).toHaveAttribute(
      "aria-current",
      "page",
    );
    await expect(page.getByRole("region", { name: "Unsaved change" })).toContainText(
      "Gains project.app.read and 3 more, for 8 people.",
    );
  }
  await press(page, "Review and commit");
  await press(page, "Commit");
  await expect(page.getByText("Committed")).toBeVisible();
  expect((await demo.api("GET", "/projects/reports/agents/report-writer")).declared.apps).toEqual([
    "reports-dashboard",
    "salary-planner",
  ]);
});

test("with the feature off the Apps pages are hidden", async ({ demo, signIn, expectedStatuses }) => {
  expectedStatuses.push(403);
  const page = await signIn("Manager", "/projects/reports/settings");
  await press(page, "Switch Apps off");
  await press(page, "Switch Apps off");
  await expect(page.getByText("Saved.")).toBeVisible();
  await page.goto(`${demo.url}${AGENTS}/report-writer/permissions`);
  await expect(page.getByRole("link", { name: "Apps", exact: true })).toHaveCount(0);
  expect((await page.goto(demo.url + APPS))?.status()).toBe(403);
  await press(page, "Open the page for it");
  await expect(page.getByRole("link", { name: "Switch Apps on" })).toBeVisible();
});
