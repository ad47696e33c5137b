import { createServer } from "node:http";
import { test as base, expect, expectAccessible, press } from "./fixtures";

import { freeAddress, listen, startNginx } from "./network";

const APP = "/projects/reports/apps/reports-dashboard";

// The address of a real nginx, with examples/nginx.conf, in front of an App that says who came.
const test = base.extend<{ gated: string }>({
  gated: async ({ demo }, use) => {
    const received = [];
    const app = createServer((request, response) => {
      received.push(JSON.stringify(request.headers).replaceAll("x-beeuni-actor", ""));
      const { "x-beeuni-actor": actor, authorization = "", cookie = "" } = request.headers;
      response.setHeader("content-type", "text/plain");
      response.end(`${actor} at ${request.url} ${authorization}${cookie}`.trim());
    });
    const [upstream, address] = [await listen(app), await freeAddress()];
    const stopNginx = startNginx(demo.folder, "nginx.conf", {
      "127.0.0.1:4747": new URL(demo.url).host,
      "127.0.0.1:3000": upstream,
      "127.0.0.1:8080": address,
    });
    const url = `http://${address}`;
    await demo.api("PATCH", APP, { url });
    await expect(() => fetch(url)).toPass({ intervals: [20] });
    await use(url);
    await stopNginx();
    app.close();
    expect(received.join("\n"), "what the App was sent").not.toContain("beeuni");
  },
});

test("an agent passes with its token once it may, and is out the moment it is blocked", async ({ demo, gated }) => {
  const { token } = await demo.api("POST", "/projects/reports/sessions", { agent: "report-writer" });
  const visit = async (headers) => {
    const response = await fetch(`${gated}/charts`, { headers });
    return `${response.status} ${await response.text()}`;
  };
  const authorization = `Bearer ${token}`;
  expect(await visit({})).toMatch(/^401 .*unauthenticated/);
  expect(await visit({ authorization })).toMatch(/^403 .*agent_scope_insufficient.*project\.app\.read/);

  await demo.api("PATCH", "/projects/reports/agents/report-writer", { permissions: ["project.app.read"] });
  expect(await visit({ authorization, "x-beeuni-actor": "forged" })).toBe("200 agent:report-writer at /charts");
  expect(await visit({ "x-beeuni-app-authorization": authorization, authorization: "Bearer its-own" })).toBe(
    "200 agent:report-writer at /charts Bearer its-own",
  );
  const listed = (await demo.api("GET", `${APP}/agents`)).items.find(({ name }) => name === "report-writer");
  expect(listed.last_use).toBeTruthy();

  await demo.api("PUT", `${APP}/blocks/report-writer`);
  expect(await visit({ authorization })).toMatch(/^403 .*app_access_denied/);
});

test("a person signs in, comes back to the page, and holds a cookie for that App alone", async ({
  demo,
  gated,
  newWindow,
  signIn,
  expectedStatuses,
}) => {
  const stranger = await newWindow();
  await stranger.goto(`${gated}/charts`);
  await expect(stranger).toHaveURL(new RegExp(`^${demo.url}/login`));

  const page = await signIn("Member");
  await page.context().addCookies([{ name: "theme", value: "dark", url: gated }]);
  await page.goto(`${gated}/charts?year=2&q=a%20b`);
  await expect(page.locator("body")).toHaveText("user:member@example.com at /charts?year=2&q=a%20b theme=dark");

  const own = (await page.context().cookies()).filter(({ name }) => name.startsWith("beeuni_app"));
  expect(own).toHaveLength(1);
  const gate = (app) => `${demo.url}/v1/projects/reports/apps/${app}/gate`;
  const status = async (url) => (await fetch(url, { headers: { cookie: `${own[0].name}=${own[0].value}` } })).status;
  expect([await status(gate("reports-dashboard")), await status(gate("salary-planner"))]).toEqual([200, 401]);

  expectedStatuses.push(403);
  await demo.api("PATCH", APP, { owner: "manager@example.com" });
  await demo.api("PUT", `${APP}/access`, { mode: "private" });
  expect((await page.reload()).status()).toBe(403);
  await expect(page.getByRole("alert")).toContainText("Ask the App's owner.");

  await demo.api("PATCH", "/projects/reports", { features: { apps: false } });
  expect((await stranger.goto(`${gated}/charts`)).status()).toBe(403);
  await expect(stranger.getByRole("alert")).toContainText("This project has Apps switched off.");

  expectedStatuses.push(400);
  await stranger.goto(`${gated}/.beeuni/callback?code=stale`);
  await expect(stranger.getByRole("alert")).toContainText("This sign-in took too long");
});

test("a password App asks for its password, and again when that changes", async ({ demo, gated, newWindow }) => {
  await demo.api("PUT", `${APP}/access`, { mode: "password", password: "open sesame" });
  const page = await newWindow();
  await page.goto(`${gated}/charts`);
  await page.getByLabel("Password").fill("a wrong one");
  await press(page, "Open the App");
  await expect(page.getByRole("alert")).toContainText("password");
  await expectAccessible(page);
  await page.getByLabel("Password").fill("open sesame");
  await press(page, "Open the App");
  await expect(page.locator("body")).toHaveText("anonymous at /charts");

  await demo.api("PUT", `${APP}/access`, { mode: "password", password: "another word" });
  await page.reload();
  await expect(page.getByLabel("Password")).toBeVisible();
});
