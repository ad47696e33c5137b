import { AGENTS, expect, hydrated, press, row, test } from "./fixtures";

const PROJECT = "/projects/reports";

async function fill(page, opener, fields, button) {
  await press(page, opener);
  await hydrated(page);
  for (const [label, value] of Object.entries(fields))
    await page.getByRole("dialog").getByLabel(label, { exact: true }).fill(value);
  await press(page, button);
}

async function start(demo, agent) {
  const { id, token } = await demo.api("POST", `${PROJECT}/sessions`, { agent, visibility: "shared" });
  return { id, get: (path) => fetch(`${demo.url}/v1${path}`, { headers: { authorization: `Bearer ${token}` } }) };
}

test("a manager adds a secret and a connector, grants them, and the agent receives the secret", async ({
  demo,
  signIn,
  expectedStatuses,
}) => {
  expectedStatuses.push(400);
  const page = await signIn("Manager", `${PROJECT}/secrets`);
  await fill(page, "New secret", { Name: "PATH", Value: "hidden-value" }, "Save");
  await expect(page.getByRole("dialog")).toContainText("steer");
  expect(await page.content()).not.toContain("hidden-value");
  await page.getByLabel("Name", { exact: true }).fill("MAIL_KEY");
  await page.getByLabel("Value", { exact: true }).fill("hidden-value");
  await press(page, "Save");
  await expect(row(page, "MAIL_KEY")).toContainText("ops-assistant");

  await press(page, "Connectors");
  await fill(
    page,
    "New connector",
    { Slug: "mail", URL: "https://mail.test", "Credential value": "hidden-value" },
    "Save",
  );
  await expect(row(page, "mail")).toContainText("https://mail.test");
  expect(await page.content()).not.toContain("hidden-value");

  await page.goto(`${demo.url}${AGENTS}/report-writer/secrets`);
  await hydrated(page);
  await page.getByRole("checkbox", { name: /^MAIL_KEY/ }).check();
  await press(page, "Review and commit");
  await press(page, "Commit");
  await expect(page.getByRole("dialog")).toBeHidden();
  const { secrets } = await (await (await start(demo, "report-writer")).get("/session/environment")).json();
  expect(Object.keys(secrets)).toEqual(["MAIL_KEY", "REPORTS_API_KEY"]);
});

test("a refusal shows in Activity with its fix, and a session is prompted and stopped", async ({ demo, signIn }) => {
  const session = await start(demo, "report-writer");
  await session.get(`${PROJECT}/members`);
  const page = await signIn("Manager", `${AGENTS}/report-writer/activity`);
  await expect(row(page, "project.members.read")).toContainText("agent_scope_insufficient");

  await page.goto(`${demo.url}${PROJECT}/sessions/${session.id}`);
  await fill(page, "Prompt", { Prompt: "<b>Shorter</b>" }, "Send");
  await expect(page.getByRole("main")).toContainText("<b>Shorter</b>");
  await press(page, "Stop");
  await page.getByRole("dialog").getByRole("button", { name: "Stop" }).click();
  await expect(page.getByRole("dialog")).toBeHidden();
  expect((await session.get(PROJECT)).status).toBe(401);
});

test("a member fires a trigger, and a project token made in Settings takes the run up", async ({ demo, signIn }) => {
  const member = await signIn("Member", `${PROJECT}/triggers`);
  await row(member, "weekly").getByRole("link", { name: /^Fire/ }).click();
  await member.getByRole("dialog").getByRole("button", { name: "Fire" }).click();
  await expect(row(member, "weekly")).toContainText("1 run");

  const admin = await signIn("Admin", `${PROJECT}/settings?dialog=token`);
  await admin.getByRole("checkbox", { name: "report-writer" }).check();
  await admin.getByRole("dialog").getByLabel("Name", { exact: true }).fill("Night worker");
  await press(admin, "Create token");
  await expect(admin.getByRole("dialog")).not.toContainText("It may run");
  const claim = await fetch(`${demo.url}/v1${PROJECT}/sessions/claim`, {
    method: "POST",
    headers: {
      authorization: `Bearer ${(await admin.content()).match(/beeuni_[\w-]{30,}/)[0]}`,
      "content-type": "application/json",
    },
    body: JSON.stringify({ agent: "report-writer" }),
  });
  expect(await claim.json()).toMatchObject({ prompt: "Write it.", initiator: "trigger", on_behalf_of: null });
});

test("a member keeps a secret and a computer that no admin sees", async ({ signIn }) => {
  const page = await signIn("Member", `${PROJECT}/my-resources`);
  await fill(page, "New secret", { Name: "MY_OWN", Value: "hidden-value" }, "Save");
  await press(page, "New connection");
  await page.getByRole("radio", { name: "Computer" }).check();
  for (const [label, value] of [
    ["Slug", "laptop"],
    ["URL", "https://laptop.test"],
    ["Credential value", "hidden-value"],
  ])
    await page.getByLabel(label, { exact: true }).fill(value);
  await press(page, "Save");
  await expect(page.getByRole("main")).toContainText(/MY_OWN.*laptop|laptop.*MY_OWN/s);
  for (const section of ["my-resources", "secrets", "connectors"])
    await expect((await signIn("Admin", `${PROJECT}/${section}`)).getByRole("main")).not.toContainText(/MY_OWN|laptop/);
});

test("a Backend's key is shown only when it is asked for", async ({ signIn }) => {
  const page = await signIn("Manager", `${PROJECT}/backends`);
  await fill(
    page,
    "New Backend",
    { Name: "queue", URL: "http://127.0.0.1:1", "Admin key": "asked-for" },
    "Create Backend",
  );
  await expect(row(page, "queue")).toBeVisible();
  expect(await page.content()).not.toContain("asked-for");
  await row(page, "queue")
    .getByRole("link", { name: /^Admin key/ })
    .click();
  await page.getByRole("dialog").getByRole("button", { name: /^Show/ }).click();
  await expect.poll(() => page.content()).toContain("asked-for");
});
