import { AGENTS, expect, expectAccessible, hydrated, layer, press, row, test, tick } from "./fixtures";

test("a manager commits a permission, an admin caps the agent, and the panel shows it blocked", async ({
  demo,
  signIn,
}) => {
  const manager = await signIn("Manager");
  await expectAccessible(manager);
  await press(manager, "report-writer");
  await hydrated(manager);
  await expect(layer(manager, "Default agent ceiling")).toBeVisible();
  await expect(layer(manager, "Human-only")).toContainText("project.credentials.issue");
  await expect(layer(manager, "Effective")).toContainText("People who can run this agent act with these permissions.");

  await tick(manager, "project.file.write").check();
  await expect(layer(manager, "Effective")).toContainText("+ project.file.write");
  await expect(manager.getByRole("region", { name: "Unsaved change" })).toContainText("Gains project.file.write");
  await expectAccessible(manager);

  const before = demo.git("reports", "rev-parse", "main").trim();
  await press(manager, "Review and commit");
  const review = manager.getByRole("dialog");
  await expect(review).toContainText("This widens access for 1 agent.");
  await expect(review.getByRole("group", { name: "Change of beeuni.yaml" })).toContainText(
    "+      - project.file.write",
  );
  await expectAccessible(manager);
  await review.getByLabel("Commit message").fill("Let it save its drafts");
  await press(manager, "Commit");
  await expect(manager.getByRole("status").first()).toContainText("Committed");

  const range = `${before}..main`;
  expect(demo.git("reports", "log", "--format=%an <%ae>: %s", range)).toBe(
    "Demo Manager <manager@example.com>: Let it save its drafts\n",
  );
  const changed = demo
    .git("reports", "log", "-p", "--format=", range)
    .split("\n")
    .filter((line) => /^[+-](?![+-]{2} )/.test(line));
  expect(changed).toEqual(["+      - project.file.write"]);
  expect(demo.git("reports", "fsck", "--strict")).toBe("");

  const admin = await signIn("Admin");
  await press(admin, "Access hub");
  await admin.getByRole("table").getByRole("link", { name: "Reports" }).click();
  await press(admin, "Add");
  await hydrated(admin);
  await admin
    .getByRole("group", { name: "Agents", exact: true })
    .getByRole("checkbox", { name: "report-writer" })
    .check();
  await admin.getByRole("radio", { name: "Member" }).check();
  await expect(admin.getByRole("region", { name: "Change of access" })).toContainText("− project.file.write");
  expect((await demo.api("GET", "/projects/reports/agents/report-writer")).ceiling).toBeNull();
  await expectAccessible(admin);
  await press(admin, "Save");
  await expect(row(admin, "report-writer").getByRole("cell")).toContainText(["Agent", "Member", "1 blocked"]);
  await expectAccessible(admin);

  await manager.goto(`${demo.url}${AGENTS}/report-writer/permissions`);
  await expect(tick(manager, "project.file.write")).toBeChecked();
  await expect(tick(manager, "project.file.write")).toHaveAccessibleName(/Blocked by ceiling/);
  await expect(layer(manager, "Ceiling: Member")).toContainText("project.file.write");
  await expect(layer(manager, "Effective")).not.toContainText("project.file.write");
});
