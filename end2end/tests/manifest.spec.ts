import { expect, hydrated, press, test } from "./fixtures";

const field = (page) => page.getByRole("textbox", { name: "beeuni.yaml" });

test("issues stand at their lines, as one types too, and a refused text is kept", async ({
  demo,
  signIn,
  expectedStatuses,
}) => {
  expectedStatuses.push(422);
  const page = await signIn("Manager", "/projects/reports/manifest");
  await expect(page.locator("[data-issue]")).toContainText(/beeuni_cli: \[.*deprecated/);
  await press(page, "Edit as text");
  await hydrated(page);
  const before = demo.git("reports", "rev-parse", "main");
  const text = (await field(page).inputValue()).replace("project.connector.read", "project.conector.read");
  await field(page).fill(text);
  await expect(page.getByRole("region", { name: "Issues" })).toContainText(
    /Line 12.*Did you mean project.connector.read/,
  );
  await press(page, "Review and commit");
  await expect(page.getByRole("alert")).toContainText("This would add 1 error");
  await expect(field(page)).toHaveValue(text);
  expect(demo.git("reports", "rev-parse", "main")).toBe(before);
});

test("a file keeps its byte-order mark and line ends, and takes in a change made elsewhere", async ({
  demo,
  signIn,
}) => {
  const manifest = "\uFEFF\r\nagents:\r\n  a:\r\n    apps: [x]\r\n\r\n  # mixed\n\r\n  b:\r\n    secrets: []\r\n";
  await demo.api("POST", "/projects", { slug: "windows", name: "Windows", manifest });
  const page = await signIn("Admin", "/projects/windows/manifest?step=edit");
  await field(page).fill((await field(page).inputValue()).replace("[x]", "[x]\n    enabled: false"));
  await demo.api("PATCH", "/projects/windows/agents/b", { secrets: ["KEY"] });
  await press(page, "Review and commit");
  await expect(page.getByRole("region", { name: "Change of access" })).toContainText("Can no longer start");
  await press(page, "Commit");
  await expect(page.getByText("Committed")).toBeVisible();
  expect(demo.git("windows", "show", "main:beeuni.yaml")).toBe(
    manifest.replace("[x]", "[x]\r\n    enabled: false").replace("[]", "[KEY]"),
  );
});

test("markup in a manifest or a name stays text", async ({ demo, signIn }) => {
  const attack = `</textarea></title><script>console.error("ran")</script><img src=x>&amp;'"`;
  const quoted = JSON.stringify(attack);
  const manifest = `agents:\n  a:\n    description: ${quoted}\n    beeuni_permissions: [${quoted}]\n`;
  await demo.api("POST", "/projects", { slug: "markup", name: attack, manifest });
  const page = await signIn("Admin");
  for (const path of [
    "/projects/markup/customize/agents",
    "/projects/markup/customize/agents/a/permissions",
    "/access/projects/markup?dialog=add",
    "/projects/markup/manifest",
  ]) {
    await page.goto(demo.url + path);
    await hydrated(page);
    await expect(page.locator("main")).toContainText(attack);
    await expect(page.locator("body script, img, head script:not([src])")).toHaveCount(0);
  }
  await press(page, "Edit as text");
  await expect(field(page)).toHaveValue(manifest);
});

test("a draft outlives the end of a sign-in", async ({ demo, signIn, expectedStatuses }) => {
  expectedStatuses.push(401);
  const page = await signIn("Manager", "/projects/reports/manifest?step=edit");
  await field(page).fill(`${await field(page).inputValue()}# kept\n`);
  await expect(page.getByRole("region", { name: "Issues" })).toContainText("1 warning");
  await page.context().clearCookies();
  await press(page, "Review and commit");
  await expect(page.getByRole("heading", { name: "Sign in to go on" })).toBeVisible();
  await (await page.context().newPage()).goto(demo.printed(/Demo Manager +(\S+)/));
  await press(page, "Send it again");
  await expect(page.getByRole("group", { name: "Change of beeuni.yaml" })).toContainText("+# kept");
});

test("a comment beside a changed line merges, and a real conflict shows both sides of those lines alone", async ({
  demo,
  signIn,
}) => {
  const manifest = "agents:\n  a:\n    apps: [x]\n    secrets: [X]\n  b:\n    apps: [x]\n";
  await demo.api("POST", "/projects", { slug: "both", name: "Both", manifest });
  const page = await signIn("Admin", "/projects/both/manifest?step=edit");
  await field(page).fill("agents:\n  a:\n    # why\n    apps: [x]\n    secrets: [X]\n  b:\n    apps: [mine]\n");
  await demo.api("PATCH", "/projects/both/agents/a", { apps: [] });
  await demo.api("PATCH", "/projects/both/agents/b", { apps: ["theirs"] });
  await press(page, "Review and commit");
  await expect(page.getByRole("alert")).toContainText("the same lines since you began, in 1 place");
  const merged = "agents:\n  a:\n    # why\n    apps: []\n    secrets: [X]\n  b:\n";
  const sides = "<<<<<<< your draft\n    apps: [mine]\n=======\n    apps: [theirs]\n>>>>>>> the file as it is now";
  await expect(field(page)).toHaveValue(merged + sides);
  await field(page).fill(`${merged}    apps: [mine, theirs]\n`);
  await press(page, "Review and commit");
  await press(page, "Commit");
  await expect(page.getByText("Committed")).toBeVisible();
  expect(demo.git("both", "show", "main:beeuni.yaml")).toBe(`${merged}    apps: [mine, theirs]\n`);
});
