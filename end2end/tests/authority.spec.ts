import { expect, hydrated, press, row, test } from "./fixtures";

test("removing a manager names the token that stops, and another takes it over", async ({ demo, signIn }) => {
  const manager = await signIn("Manager", "/projects/reports/settings?dialog=token");
  await manager.getByLabel("Name", { exact: true }).fill("Nightly job");
  await press(manager, "Create token");
  const headers = { authorization: `Bearer ${await manager.getByRole("textbox", { name: "Token" }).inputValue()}` };
  const status = async () => (await fetch(`${demo.url}/v1/whoami`, { headers })).status;

  const admin = await signIn("Admin", "/access/projects/reports?dialog=remove&who=user:manager@example.com");
  const ending = admin
    .getByRole("list", { name: "What ends" })
    .getByRole("listitem")
    .filter({ hasText: "Nightly job" });
  await expect(ending).toContainText("It stops until someone takes it over");
  await press(admin, "Remove");
  await expect(admin.getByText("Saved.")).toBeVisible();
  expect(await status()).toBe(401);

  await admin.goto(`${demo.url}/projects/reports/settings`);
  await expect(row(admin, "Nightly job")).toContainText(/Stopped.*can no longer read this project/);
  await press(admin, "Take over Nightly job");
  await expect(admin.getByRole("dialog")).toContainText("Its value stays the same");
  await press(admin, "Take over");
  await expect(row(admin, "Nightly job")).toContainText("Issued by admin@example.com");
  expect(await status()).toBe(200);

  await press(admin, "Revoke Nightly job");
  await press(admin, "Revoke");
  await expect(row(admin, "Nightly job")).toHaveCount(0);
  expect(await status()).toBe(401);
});

test("revoking a personal token shows all that ends with it", async ({ demo, signIn }) => {
  await demo.api("POST", "/projects/reports/tokens", { name: "Made by script" });
  await demo.api("POST", "/invitations", { email: "spare@example.com", role: "owner" });
  const page = await signIn("Admin", "/settings");
  await press(page, "Revoke Printed by the demo");
  await expect(page.getByRole("dialog")).toContainText("This ends 1 project token, 1 personal token and 1 invitation.");
  await expect(page.getByRole("list", { name: "What ends" })).toContainText(/spare@example.com.*Made by script/);
  await press(page, "Revoke");
  await page.goto(`${demo.url}/projects/reports/settings`);
  await expect(row(page, "Made by script")).toHaveCount(0);
});

test("the ceiling dialog offers a project default while there is none", async ({ demo, signIn }) => {
  const dialog = "/access/projects/reports?dialog=add&agent=ops-assistant";
  const page = await signIn("Admin", dialog);
  await expect(page.getByText("a new agent would be uncapped")).toBeVisible();
  await press(page, "Set a project default");
  await hydrated(page);
  await press(page, "Save");
  await expect(page.getByText("Saved.")).toBeVisible();
  expect((await demo.api("GET", "/projects/reports")).default_ceiling.key).toBe("member");
  await page.goto(demo.url + dialog);
  await expect(page.getByRole("dialog")).not.toContainText("uncapped");
});
