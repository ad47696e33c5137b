import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { AGENTS, expect, hydrated, press, test } from "./fixtures";
import { connectRuntime } from "./runtime";

const TAB = `${AGENTS}/support-digest/blueprint`;
const region = (page) => page.getByRole("region", { name: "Runtime" });

test("a setting is changed in the browser, the agent uses it, and updates keep state or roll back", async ({
  demo,
  signIn,
}) => {
  const page = await signIn("Manager", TAB);
  await expect(page.getByLabel("Tickets per run")).toBeDisabled();
  await expect(page.getByText("No runtime is connected")).toBeVisible();
  await expect(page.getByRole("table", { name: "secrets" })).toContainText(/MAIL_TOKEN.*Sends the digest/s);

  const runtime = await connectRuntime(demo);
  const log = () => runtime.command("logs");
  await page.reload();
  await hydrated(page);
  await page.getByLabel("Tickets per run").fill("52");
  await expect(page.getByLabel("Tickets per run")).toHaveAccessibleDescription("It goes in steps of 5, from 5.");
  await expect(page.getByRole("button", { name: "Apply settings" })).toBeDisabled();
  await page.getByLabel("Tickets per run").fill("50");
  await page.getByLabel("Tone").selectOption("Warm");
  await page.getByLabel("Sign-off").fill("<b>$HOME</b> & [more]");
  await press(page, "Apply settings");
  await expect(page.getByText("The runtime has done it.")).toBeVisible();
  await expect(page.getByLabel("Sign-off")).toHaveValue("<b>$HOME</b> & [more]");
  await expect.poll(log).toContain("Version 1.0.0 summed up 50 tickets in a warm tone.");

  await press(page, "Pause");
  await expect(region(page)).toContainText("Paused");
  await press(page, "Resume");
  await expect(region(page)).toContainText("Running");
  await expect.poll(log).toMatch(/(.*\n){3}/);
  await press(page, "Run now");
  await expect.poll(log).toMatch(/(.*\n){4}/);

  const manifest = join(runtime.bundle, "caldera.agent.yaml");
  const release = (version) =>
    writeFileSync(manifest, readFileSync(manifest, "utf8").replace(/version: .*/, `version: ${version}`));
  release("1.1.0");
  expect(runtime.command("update", runtime.bundle)).toContain("Updated support-digest 1.0.0 to support-digest 1.1.0.");
  expect(log()).toMatch(/^Version 1.0.0 summed up 25.*Version 1.1.0 summed up 50/s);
  release("1.2.0");
  appendFileSync(join(runtime.bundle, "check.sh"), "exit 1\n");
  expect(runtime.command("update", runtime.bundle)).toContain("so support-digest 1.1.0 stays");
  await expect.poll(log).toMatch(/Version 1.2.0.*\nVersion 1.1.0.*\n$/);
  await expect.poll(runtime.report).toMatchObject({ version: "1.1.0", state: "running" });
  await page.reload();
  await expect(region(page)).toContainText("It runs version 1.1.0, not the repository's");

  await runtime.stop();
  await page.reload();
  await expect(region(page)).toContainText("Not connected");
});

test("the agent runs under a session, and stops when it is suspended", async ({ demo, signIn }) => {
  const runtime = await connectRuntime(demo);
  appendFileSync(
    join(runtime.bundle, "check.sh"),
    "env > data/env; echo $MAIL_TOKEN $BEEUNI_TOKEN > data/status.json\n",
  );
  runtime.command("update", runtime.bundle);
  const environment = readFileSync(join(demo.folder, "home/state/data/env"), "utf8");
  expect(environment).not.toContain(runtime.token);
  const headers = { authorization: `Bearer ${environment.match(/BEEUNI_TOKEN=(.*)/)[1]}` };
  expect((await (await fetch(`${demo.url}/v1/whoami`, { headers })).json()).actor).toBe("agent:support-digest");
  await expect.poll(runtime.report).toMatchObject({ status: { status: "*** ***" } });

  const member = await signIn("Member", TAB);
  await expect(member.getByLabel("Tone")).toBeDisabled();
  await expect(member.getByRole("button", { name: "Pause" })).toHaveAccessibleDescription(/may not run/);

  await demo.api("PUT", "/projects/reports/agents/support-digest/suspension");
  await expect
    .poll(runtime.report, { timeout: 20_000 })
    .toMatchObject({ state: "failing", detail: expect.stringContaining("suspended") });
  await member.reload();
  await expect(region(member)).toContainText("Failing");
  await runtime.stop();
});
