import { once } from "node:events";
import { get } from "node:http";
import { expect, expectAccessible, hydrated, PASSWORD, press } from "./fixtures";
import { APP, test } from "./gated";

for (const [proxyName, tag] of [
  ["nginx", []],
  ["Caddy", ["@neighbours"]],
  ["Traefik", ["@neighbours"]],
] as [string, string[]][]) {
  test.describe(proxyName, { tag }, () => {
    test.use({ proxyName });
    whoGetsIn();
    whatAppsDo();
  });
}

function whoGetsIn() {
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
    await page.goto(`${gated}/charts#/item/27`);
    await page.getByLabel("Password").fill("a wrong one");
    await press(page, "Open the App");
    await expect(page.getByRole("alert")).toContainText("password");
    await expectAccessible(page);
    await page.getByLabel("Password").fill("open sesame");
    await press(page, "Open the App");
    await expect(page.locator("body")).toHaveText("anonymous at /charts");
    await expect(page).toHaveURL(`${gated}/charts#/item/27`);

    await demo.api("PUT", `${APP}/access`, { mode: "password", password: "another word" });
    await page.reload();
    await expect(page.getByLabel("Password")).toBeVisible();
  });
}

function whatAppsDo() {
  test("uploads, streams, long headers and the App's own answers pass as they are", async ({ demo, gated }) => {
    const { token } = await demo.api("POST", "/projects/reports/sessions", { agent: "ops-assistant" });
    const send = (path, headers = {}, more = {}) =>
      fetch(gated + path, {
        redirect: "manual",
        headers: { "x-beeuni-app-authorization": token, ...headers },
        ...more,
      });
    const text = async (...request: Parameters<typeof send>) => (await send(...request)).text();

    expect(await text("/upload", {}, { method: "PUT", body: Buffer.alloc(30_000_000) })).toBe("30000000");
    const events = (await send("/events")).body.getReader();
    expect(Buffer.from((await events.read()).value).toString()).toBe("data: one\n\n");
    await events.cancel();

    const cookie = `a=${"a".repeat(4000)}; b=${"b".repeat(4000)}; c=${"c".repeat(4000)}`;
    const path = `/a%2Fb/c;d?q=${"q".repeat(7000)}&r=%26+`;
    expect(await text(path, { cookie })).toBe(`agent:ops-assistant at ${path} ${cookie}`);

    const own = { authorization: "Bearer beeuni_own", cookie: "city=K\xF6ln", api_key: "1", "if-match": '"1"' };
    const forged = { x_beeuni_actor: "forged", "x-beeuni_actor": "forged", "x-forwarded-proto": "forged" };
    const headers = await text("/headers", { ...own, ...forged });
    expect(JSON.parse(headers)).toMatchObject({ ...own, host: new URL(gated).host, "x-forwarded-proto": "http" });
    expect(headers).not.toContain("forged");
    expect(JSON.parse(await text("/headers"))).not.toHaveProperty("cookie");

    const refusal = await send("/own-sign-in", { accept: "text/html" });
    expect([refusal.status, await refusal.text()]).toEqual([401, "its own"]);
    const moved = await send("/moved");
    expect([moved.headers.get("location"), moved.headers.get("set-cookie").length]).toEqual(["/to", 9000]);
  });

  test("a caller can neither drop its name nor open a tunnel", async ({ demo, gated }) => {
    const { token } = await demo.api("POST", "/projects/reports/sessions", { agent: "ops-assistant" });
    for (const tried of [
      { connection: "X-Beeuni-Actor", "x.beeuni.actor": "forged" },
      { connection: "Upgrade, HTTP2-Settings", upgrade: "h2c", "http2-settings": "AAMAAABk" },
    ]) {
      const request = get(`${gated}/charts`, { agent: false, headers: { authorization: `Bearer ${token}`, ...tried } });
      const [response] = await Promise.race([once(request, "response"), once(request, "upgrade")]);
      expect(`${response.statusCode} ${await response.toArray()}`).toBe("200 agent:ops-assistant at /charts");
    }
  });

  test("a preflight gets the App's CORS headers, and nothing else of it", async ({
    demo,
    gated,
    otherSite,
    newWindow,
  }) => {
    const { token } = await demo.api("POST", "/projects/reports/sessions", { agent: "ops-assistant" });
    const page = await newWindow();
    await page.goto(otherSite);
    const call = ([url, token]) =>
      fetch(url, { headers: { authorization: `Bearer ${token}` } }).then((answer) => answer.text());
    expect(await page.evaluate(call, [`${gated}/api`, token])).toBe("agent:ops-assistant");

    const headers = {
      origin: "http://other.test",
      "access-control-request-method": "GET",
      "x-http-method-override": "forged",
    };
    const preflight = (path, headers) => fetch(gated + path, { method: "OPTIONS", headers });
    expect(await (await preflight("/private", headers)).text()).not.toContain("/private");
    expect((await preflight("/no-cors", headers)).headers.has("access-control-allow-origin")).toBe(false);
    const moved = await preflight("/moved", { ...headers, "x.beeuni.actor": "forged" });
    expect([moved.status < 500, moved.headers.has("set-cookie"), moved.redirected]).toEqual([true, false, false]);
    expect((await preflight("/private", { origin: headers.origin })).status).toBe(401);
  });

  test("each tab comes back to its own address, fragment and all, and opens a WebSocket", async ({
    demo,
    gated,
    newWindow,
  }) => {
    demo.admin("reset-password", "member@example.com", "--data", "beeuni-data/demo");
    const first = await newWindow();
    const second = await first.context().newPage();
    const visits = [
      [first, `${gated}/charts?q=${"%C3%A9".repeat(300)}#/item/27`],
      [second, `${gated}/other#top`],
    ] as const;
    for (const [page, address] of visits) {
      await page.goto(address);
      await hydrated(page);
    }
    for (const [page, address] of visits) {
      await page.getByLabel("Email").fill("member@example.com");
      await page.getByLabel("Password").fill(PASSWORD);
      await press(page, "Sign in");
      await expect(page).toHaveURL(address);
    }
    const firstMessage = (url) =>
      new Promise((resolve) => new WebSocket(url).addEventListener("message", ({ data }) => resolve(data)));
    expect(await second.evaluate(firstMessage, gated.replace("http", "ws"))).toBe("user:member@example.com");
    const statuses = await second.evaluate(() =>
      Promise.all(Array.from({ length: 300 }, async (_, number) => (await fetch(`/asset/${number}`)).status)),
    );
    expect(new Set(statuses)).toEqual(new Set([200]));

    await second.context().clearCookies({ name: /beeuni_app/ });
    const longest = `${gated}/long?q=${"q".repeat(7000)}#end`;
    await second.goto(longest);
    await expect(second).toHaveURL(longest);
  });
}
