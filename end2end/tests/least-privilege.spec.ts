import { readFileSync } from "node:fs";
import { AGENTS, expect, hydrated, press, row, test, tick } from "./fixtures";

test("a member goes from a refusal to a proposed fix in two clicks", async ({ signIn }) => {
  const page = await signIn("Member", `${AGENTS}/report-writer/activity`);
  await expect(page.getByRole("img", { name: /allowed and \d+ refused/ })).toBeVisible();
  await press(page, "Fix");
  await expect(page.getByRole("dialog")).toContainText(/\+ project.app.read.*\+ App reports-dashboard/s);
  await press(page, "Propose");
  await expect(page.getByRole("heading", { level: 1 })).toContainText("Grant project.app.read to report-writer");
});

test("a refusal is explained, and the question can be changed as one types", async ({ signIn }) => {
  const page = await signIn("Member", `${AGENTS}/report-writer/activity`);
  await press(page, "Why");
  await hydrated(page);
  await expect(page.getByRole("row", { name: /Refuses/ })).toContainText("doesn't list project.app.read");
  await expect(row(page, "Demo Analyst 1")).toContainText("ops-assistant");
  await page.getByLabel("Permission, App").fill("project.file.wirte");
  await expect(page.getByText("Did you mean")).toBeVisible();
  await page.getByLabel("Permission, App").fill("project.file.write");
  await page.getByLabel("Agent or person").fill("chart-builder");
  await expect(page.getByRole("row", { name: /Refuses/ })).toContainText("admin@example.com bound it");
  await press(page, "Open the fix");
  await expect(page.getByRole("dialog")).toContainText("Only an admin can change a ceiling");
});

test("an admin finds the riskiest agent, sees what a cap would have refused, and caps it", async ({ demo, signIn }) => {
  const page = await signIn("Admin");
  await press(page, "Access hub");
  await page.getByRole("navigation", { name: "Access hub" }).getByRole("link", { name: "Agents" }).click();
  await page
    .getByRole("table", { name: "findings" })
    .getByRole("row")
    .nth(1)
    .getByRole("link", { name: "Cap it" })
    .click();
  await expect(page.getByRole("dialog")).toContainText(/would have refused \d+ actions.*project\.secret\.read/s);
  await press(page, "Save");
  await expect(page.getByText("Saved.")).toBeVisible();
  await expect(page).toHaveURL(/access\/agents/);
  const { items } = await demo.api("GET", "/findings");
  expect(items.filter(({ agent }) => agent === "ops-assistant")).toMatchObject([{ kind: "every_secret" }]);
});

test("by keyboard, the focus goes into a dialog and comes back to its control", async ({ signIn }) => {
  const page = await signIn("Admin", "/access/agents");
  const cap = page.getByRole("link", { name: "Cap report-writer" });
  await cap.press("Enter");
  await expect(page.getByRole("radio", { name: "Member" })).toBeFocused();
  await page.keyboard.press("Escape");
  await expect(cap).toBeFocused();
});

test("a manager sees what is unused, and trims it", async ({ demo, signIn }) => {
  const page = await signIn("Manager", `${AGENTS}/data-checker/permissions`);
  await expect(tick(page, "project.file.read")).toHaveAccessibleName(/Used just now/);
  await expect(tick(page, "project.trigger.read")).toHaveAccessibleName(/Unused/);
  await press(page, "Trim to what was used");
  await expect(page.getByRole("dialog")).toContainText(/only narrows.*refused no action/s);
  await press(page, "Commit");
  await expect(page.getByRole("button", { name: "Trim to what was used" })).toHaveAccessibleDescription(/uses all/);
  expect(demo.git("reports", "log", "-1", "--format=%s")).toBe("Trim data-checker to what it used\n");
  // It shares its list through an anchor, and keeps it.
  expect((await demo.api("GET", "/projects/reports/agents/support-digest")).declared.permissions).toHaveLength(3);
});

test("an App's owner sees what changed, blocks it, finishes the review and exports it", async ({ signIn }) => {
  const page = await signIn("Member");
  await press(page, "My Apps");
  await expect(row(page, "Reports dashboard")).toContainText(/Changed since.*New agents: ops-assistant/s);
  await expect(row(page, "Salary planner")).toContainText("Never reviewed");
  await press(page, "Review Salary planner");
  await press(page, "Block ops-assistant");
  await press(page, "Block");
  await press(page, "Mark reviewed");
  await expect(row(page, "Salary planner")).toContainText("Reviewed just now by member@example.com");
  await expect(row(page, "Salary planner")).toContainText("Up to date");
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Export CSV")]);
  expect(readFileSync(await download.path(), "utf8")).toMatch(
    /^\uFEFF".*"reports-dashboard","restricted","ops-assistant","yes".*"new"/s,
  );
});
