import { AGENTS, expect, hydrated, layer, press, test, tick } from "./fixtures";

const WRITER = `${AGENTS}/report-writer/permissions`;
const WRITER_API = "/projects/reports/agents/report-writer";

test("All, None and Pick preview at once, and Pick remembers its ticks", async ({ signIn }) => {
  const page = await signIn("Manager", WRITER);
  await page.getByRole("radio", { name: "All" }).check();
  await expect(layer(page, "Effective").getByRole("listitem")).toHaveCount(33);
  await expect(tick(page, "project.credentials.issue")).not.toBeChecked();
  await page.getByRole("radio", { name: "None" }).check();
  await expect(layer(page, "Effective").getByRole("listitem")).toHaveText([
    "project.read",
    "− project.file.read",
    "− project.connector.read",
  ]);
  await page.getByRole("radio", { name: "Pick" }).check();
  await expect(tick(page, "project.file.read")).toBeChecked();
  await expect(page.getByRole("button", { name: "Review and commit" })).toBeHidden();

  await page.getByRole("radio", { name: "All" }).check();
  await tick(page, "project.delete").uncheck();
  await expect(page.getByRole("radio", { name: "Pick" })).toBeChecked();
  await expect(layer(page, "Effective").getByText(/^(\+ )?project\./)).toHaveCount(32);
});

test("the filter hides rows without dropping their ticks, and is in the address", async ({ demo, signIn }) => {
  const page = await signIn("Manager", WRITER);
  await page.getByLabel("Filter permissions").fill("secret");
  await expect(page.getByRole("checkbox")).toHaveCount(2);
  await expect(page).toHaveURL(/filter=secret/);
  await tick(page, "project.secret.read").check();
  await press(page, "Review and commit");
  await press(page, "Commit");
  await expect(page.getByText("Committed")).toBeVisible();
  expect((await demo.api("GET", WRITER_API)).declared.permissions).toEqual([
    "project.file.read",
    "project.connector.read",
    "project.secret.read",
  ]);
});

test("an untouched page shows no change, and a tick survives a reload", async ({ demo, signIn }) => {
  const page = await signIn("Manager");
  await page.addInitScript(() => {
    // A frame's observers of size run after its animation callbacks, just before it is drawn.
    const drawn = new Set();
    const look = () => drawn.add(document.querySelector("#grants")?.hasAttribute("data-changed") ?? false);
    const eachFrame = () => {
      const observer = new ResizeObserver(() => look() && observer.disconnect());
      observer.observe(document.documentElement);
      requestAnimationFrame(eachFrame);
    };
    requestAnimationFrame(eachFrame);
    Object.assign(window, { drawn });
  });
  for (const agent of ["ops-assistant", "report-writer"]) {
    const url = `${demo.url}${AGENTS}/${agent}/permissions`;
    await page.goto(url);
    const ticked = await page.getByRole("checkbox", { checked: true }).count();
    await hydrated(page);
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done, 100))));
    expect([await page.evaluate("[...drawn]"), page.url()]).toEqual([[false], url]);
    await expect(page.getByRole("checkbox", { checked: true })).toHaveCount(ticked);
  }
  await tick(page, "project.file.write").check();
  await expect(page).toHaveURL(/permission=project.file.write/);
  page.on("dialog", (dialog) => dialog.accept());
  await page.reload();
  await expect(layer(page, "Effective")).toContainText("+ project.file.write");
});

test("a tick made before the WASM arrives is kept", async ({ demo, signIn }) => {
  const page = await signIn("Manager");
  let release = () => {};
  const held = new Promise<void>((resolve) => (release = resolve));
  await page.route("**/*.wasm", (route) => held.then(() => route.continue()));
  await page.goto(demo.url + WRITER, { waitUntil: "commit" });
  await tick(page, "project.app.read").check();
  await tick(page, "project.file.read").uncheck();
  await expect(page.locator("body[data-hydrated]")).toHaveCount(0);
  release();
  await expect(layer(page, "Effective")).toContainText("+ project.app.read");
  await expect(layer(page, "Effective")).toContainText("− project.file.read");
  await expect(tick(page, "project.app.read")).toBeChecked();
});

test("the whole save works without JavaScript", async ({ demo, newWindow }) => {
  await demo.api("PATCH", WRITER_API, { permissions: [] });
  const page = await newWindow({ javaScriptEnabled: false });
  await page.goto(demo.printed(/Demo Manager +(\S+)/));
  await press(page, "report-writer");
  await tick(page, "project.app.read").check();
  await press(page, "Review and commit");
  await press(page, "Commit");
  await expect(page.getByText("Committed")).toBeVisible();
  expect((await demo.api("GET", WRITER_API)).declared.permissions).toEqual(["project.app.read"]);
});

test("leaving with a draft asks first, and closing the review keeps the draft", async ({ signIn }) => {
  const page = await signIn("Manager", WRITER);
  const questions: string[] = [];
  page.on("dialog", (dialog) => dialog.dismiss().then(() => questions.push(dialog.type())));
  await tick(page, "project.app.read").check();
  await page.getByRole("link", { name: "Access hub" }).click({ noWaitAfter: true });
  await expect.poll(() => questions).toEqual(["beforeunload"]);

  await press(page, "Review and commit");
  await expect(page.getByRole("dialog")).toBeVisible();
  await hydrated(page);
  await page.keyboard.press("Escape");
  await expect(page.getByRole("dialog")).toHaveCount(0);
  await expect(tick(page, "project.app.read")).toBeChecked();
  await hydrated(page);
  await press(page, "Discard");
  await expect(tick(page, "project.app.read")).not.toBeChecked();
  expect(questions).toHaveLength(1);
});

test("a refused save says why and keeps the draft", async ({ demo, signIn, expectedStatuses }) => {
  expectedStatuses.push(403);
  const page = await signIn("Manager", WRITER);
  await tick(page, "project.app.read").check();
  await press(page, "Review and commit");
  await demo.api("PUT", "/projects/reports/members/user:manager@example.com", { role: "member" });
  await press(page, "Commit");
  await expect(page.getByRole("alert")).toContainText("project_role_insufficient for project.agent.write");
  await expect(page.getByRole("region", { name: "Change of access" })).toContainText("+ project.app.read");
  expect((await demo.api("GET", WRITER_API)).effective).not.toContain("project.app.read");
});

test("a member sees the controls disabled, with the reason", async ({ signIn }) => {
  const page = await signIn("Member", WRITER);
  await expect(
    layer(page, "Default agent ceiling").getByRole("button", { name: "Change" }),
  ).toHaveAccessibleDescription(/Only an admin/);
  await press(page, "Agents");
  await expect(page.getByRole("button", { name: "New agent" })).toBeDisabled();
  await expect(page.getByRole("button", { name: "New agent" })).toHaveAccessibleDescription(
    /project\.agent\.write.*manager/,
  );
});

test("an entry that can't be granted is shown, and can be removed", async ({ demo, signIn }) => {
  const manifest = "agents:\n  a:\n    beeuni_permissions: [project.file.raed, project.app.read, project.*]\n";
  await demo.api("POST", "/projects", { slug: "typos", name: "Typos", manifest });
  const page = await signIn("Admin", "/projects/typos/customize/agents/a/permissions");
  await expect(page.getByText("Did you mean project.file.read?")).toBeVisible();
  await tick(page, "project.file.raed").uncheck();
  await press(page, "Review and commit");
  await press(page, "Commit");
  await expect(page.getByText("Committed")).toBeVisible();
  expect(demo.git("typos", "show", "main:beeuni.yaml")).toBe(manifest.replace("project.file.raed, ", ""));
});
