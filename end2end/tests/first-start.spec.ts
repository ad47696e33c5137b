import { expect, expectAccessible, press, test } from "./fixtures";

const PASSWORD = "a long demo password";

async function becomeOwner(page, server) {
  await page.goto(server.printed(/(\S+\/setup\S+)/));
  await page.getByLabel("Name").fill("Demo Owner");
  await page.getByLabel("Email").fill("Owner@Example.com");
  await page.getByLabel("Password").fill(PASSWORD);
  await expectAccessible(page);
  await press(page, "Create the account");
  await expect(page.getByText("There are no projects yet")).toBeVisible();
}

test("the printed link makes the owner once, who then signs in with a password", async ({
  fresh,
  newWindow,
  expectedStatuses,
}) => {
  expectedStatuses.push(401, 404);
  const page = await newWindow();
  await becomeOwner(page, fresh);
  await press(page, "Sign out");
  expect((await page.goto(fresh.printed(/(\S+\/setup\S+)/)))?.status()).toBe(404);

  await page.goto(`${fresh.url}/access`);
  await page.getByLabel("Email").fill("owner@example.com");
  await page.getByLabel("Password").fill("not the password");
  await press(page, "Sign in");
  await expect(page.getByRole("alert")).toHaveText("The email or the password is wrong.");
  await expectAccessible(page);
  await page.getByLabel("Password").fill(PASSWORD);
  await press(page, "Sign in");
  await expect(page).toHaveURL(`${fresh.url}/access`);
});

test("a project is made empty, from a paste or from an upload", async ({ fresh, newWindow, expectedStatuses }) => {
  expectedStatuses.push(413, 422);
  const page = await newWindow();
  await becomeOwner(page, fresh);
  const begin = async (name: string) => {
    await page.goto(`${fresh.url}/projects`);
    await press(page, "New project");
    await page.getByLabel("Name", { exact: true }).fill(name);
  };
  const upload = (buffer: Buffer) =>
    page.getByLabel("Or upload one").setInputFiles({ name: "beeuni.yaml", mimeType: "text/yaml", buffer });

  await begin("Empty One");
  await press(page, "Create project");
  await expect(page).toHaveURL(/projects\/empty-one\//);
  await expect(page.getByText("declares no agents yet")).toBeVisible();

  await begin("Pasted");
  await page.getByLabel("Paste").fill("agents:\n  a: [\n");
  await press(page, "Create project");
  await expect(page.getByLabel("Paste")).toHaveAccessibleDescription(/Line 2: This is not valid YAML/);
  await expect(page.getByLabel("Paste")).toHaveValue("agents:\n  a: [\n");
  await page.getByLabel("Paste").fill("agents:\n  a:\n");
  await press(page, "Create project");
  await expect(page.getByRole("link", { name: "a", exact: true })).toBeVisible();
  expect(fresh.git("pasted", "show", "main:beeuni.yaml")).toBe("agents:\n  a:\n");

  await begin("Uploaded");
  for (const [bytes, message] of [
    [Buffer.from("agents:\n  a:\n    description: caf\xe9\n", "latin1"), /Line 3: The file is not UTF-8/],
    [Buffer.alloc(5 << 20, "# padding\n"), /larger than the limit of 4 MB/],
  ] as const) {
    await upload(bytes);
    await press(page, "Create project");
    await expect(page.getByLabel("Or upload one")).toHaveAccessibleDescription(message);
    await expect(page.getByLabel("Name", { exact: true })).toHaveValue("Uploaded");
  }
  await upload(Buffer.from("\uFEFFagents:\r\n  b:\r\n"));
  await press(page, "Create project");
  await expect(page.getByRole("link", { name: "b", exact: true })).toBeVisible();
  expect(fresh.git("uploaded", "show", "main:beeuni.yaml")).toBe("\uFEFFagents:\r\n  b:\r\n");
});
