import { generateKeyPairSync, sign } from "node:crypto";
import { createServer } from "node:http";
import type { Page } from "@playwright/test";
import Provider from "oidc-provider";
import { test as base, expect, expectAccessible, hydrated, press, Server } from "./fixtures";
import { freeAddress, listen } from "./network";

// A real OpenID provider, where whoever is `present` has signed in and consents, and a Beeuni that trusts it.
const test = base.extend({
  company: async ({ newWindow }, use) => {
    const http = createServer();
    const [issuer, address] = [`http://${await listen(http)}`, await freeAddress()];
    const [people, beeuni] = [{}, new Server()];
    let present: string;
    const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
    const quirks = { inToken: {}, isUserinfoDown: false };
    const provider = new Provider(issuer, {
      clients: [
        {
          client_id: "beeuni",
          client_secret: "hidden-client",
          redirect_uris: [`http://${address}/login/sso/callback`],
        },
      ],
      claims: { email: ["email", "email_verified", "xms_edov"], profile: ["name"], groups: ["groups"] },
      findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...people[sub] }) }),
      jwks: { keys: [privateKey.export({ format: "jwk" })] },
      pkce: { required: () => true },
      features: { devInteractions: { enabled: false } },
      ttl: { AccessToken: 60, Grant: 60, IdToken: 60, Interaction: 60, Session: 60 },
    });
    // Other providers' tokens, which this one can't be set to make.
    provider.use(async (context, next) => {
      if (context.path === "/me" && quirks.isUserinfoDown) {
        context.status = 500;
        return;
      }
      await next();
      if (!context.body?.id_token) return;
      const [head, claims] = context.body.id_token.split(".");
      const changed = JSON.stringify({ ...JSON.parse(Buffer.from(claims, "base64url").toString()), ...quirks.inToken });
      const signed = `${head}.${Buffer.from(changed).toString("base64url")}`;
      context.body.id_token = `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}`;
    });
    const answer = provider.callback();
    http.on("request", async (request, response) => {
      if (!request.url.startsWith("/interaction")) return answer(request, response);
      const grant = new provider.Grant({ accountId: present, clientId: "beeuni" });
      grant.addOIDCScope((await provider.interactionDetails(request, response)).params.scope);
      const result = present
        ? { login: { accountId: present }, consent: { grantId: await grant.save() } }
        : { error: "access_denied", error_description: "<b>Not today</b>" };
      await provider.interactionFinished(request, response, result);
    });

    const token = beeuni.admin("add-user", "owner@example.com", "--role", "owner");
    beeuni.variables = {
      BEEUNI_OIDC_ISSUER: issuer,
      BEEUNI_OIDC_CLIENT_ID: "beeuni",
      BEEUNI_OIDC_CLIENT_SECRET: "hidden-client",
    };
    await use({
      beeuni,
      quirks,
      start: async (...flags) => {
        await beeuni.start("--listen", address, "--oidc-name", "Demo ID", ...flags);
        beeuni.output += `TOKEN=${token}`;
      },
      signIn: async (subject, claims, path = "/", prepare = async (_) => {}) => {
        [present, people[subject]] = [subject, { email_verified: true, ...claims }];
        const page = await newWindow();
        await page.goto(beeuni.url + path);
        await prepare(page);
        await press(page, "Continue with Demo ID");
        return page;
      },
      stopProvider: () => {
        http.close();
        http.closeAllConnections();
      },
    });
    http.close();
    await beeuni.stop();
  },
});

// Each sign-in opens a new browser window.
test.slow();

const expectSignedIn = (page, email) =>
  expect(page.getByRole("link", { name: `Your settings: ${email}` })).toBeVisible();
const expectRefused = async (page, words) => {
  await expect(page.getByRole("alert")).toContainText(words);
  expect((await page.context().cookies()).filter(({ name }) => name === "beeuni")).toEqual([]);
};

test("an account is keyed by its subject, and linked only by a verified email", async ({ company }) => {
  const { beeuni, start, signIn } = company;
  await start("--oidc-domain", "example.com");
  await expectRefused(await signIn("one", { email: "owner@example.com", email_verified: false }), "no verified email");
  const owner = await signIn("one", { email: "Owner@example.com" }, "/access/members", expectAccessible);
  await expect(owner).toHaveURL(`${beeuni.url}/access/members`);
  await expectSignedIn(await signIn("one", { email: "renamed@example.com" }), "owner@example.com");
  await expectRefused(await signIn("two", { email: "owner@example.com" }), "another identity");
  expect((await beeuni.api("GET", "/audit?outcome=denied")).items[0].resource).toBe("user:owner@example.com");
  await expectRefused(await signIn("two", { email: "\u212Aate@example.com" }), "no verified email");
  beeuni.admin("unlink", "owner@example.com");
  await expectSignedIn(await signIn("two", { email: "owner@example.com" }), "owner@example.com");

  const newcomer = await signIn("three", { email: "new@example.com", name: "Demo Newcomer" }, "/settings");
  await expectSignedIn(newcomer, "new@example.com");
  await expect(newcomer.getByText("Change password")).toHaveCount(0);
  expect(await beeuni.api("GET", "/users/new@example.com")).toMatchObject({ name: "Demo Newcomer", role: "member" });
  await beeuni.api("PATCH", "/users/new@example.com", { active: false });
  await expectRefused(await signIn("three", { email: "new@example.com" }), "deactivated");

  await expectRefused(await signIn("four", { email: "guest@not-example.com" }), "Ask an admin to invite you");
  const admin = beeuni.admin("add-user", "admin@example.com", "--role", "admin");
  await beeuni.api("POST", "/invitations", { email: "guest@not-example.com", role: "member" }, admin);
  await beeuni.api("PATCH", "/users/admin@example.com", { role: "member" });
  await expectRefused(await signIn("four", { email: "guest@not-example.com" }), "invit");
  const brief = await beeuni.api("POST", "/tokens", { name: "brief", expires_at: new Date(Date.now() + 2000) });
  await beeuni.api("POST", "/invitations", { email: "guest@not-example.com", role: "member" }, brief.token);
  await expect(() => expect(beeuni.api("GET", "/whoami", undefined, brief.token)).rejects.toThrow()).toPass();
  await expectRefused(await signIn("four", { email: "guest@not-example.com" }), "invit");
  await beeuni.api("POST", "/invitations", { email: "guest@not-example.com", role: "admin" });
  await expectSignedIn(
    await signIn("four", { email: "guest@not-example.com", groups: ["Ops"] }),
    "guest@not-example.com",
  );
  expect(await beeuni.api("GET", "/users/guest@not-example.com")).toMatchObject({ role: "admin", invited: false });
  expect((await beeuni.api("GET", "/groups")).items).toEqual([]);
  await expectRefused(await signIn("", {}), "<b>Not today</b>");
});

test("the groups claim keeps groups in step, and leaves an admin's own alone", async ({ company }) => {
  const { beeuni, start, signIn } = company;
  await start("--oidc-groups-claim", "groups");
  const groupsAfter = async (groups) => {
    await expectSignedIn(await signIn("one", { email: "new@example.com", groups }), "new@example.com");
    return (await beeuni.api("GET", "/groups")).items.filter(({ members }) => members).map(({ name }) => name);
  };
  expect(await groupsAfter(["Ops", "ops", "/sales/north"])).toEqual(["ops", "sales:north"]);
  for (const name of ["Local", "Both"]) {
    await beeuni.api("POST", "/groups", { name });
    await beeuni.api("PUT", `/groups/${name}/members/new@example.com`);
  }
  expect(await groupsAfter(["OPS", "both"])).toEqual(["Both", "Local", "ops"]);
  expect(await groupsAfter(undefined)).toEqual(["Local"]);
  expect((await beeuni.api("GET", "/audit?action=group.remove_member")).items).toHaveLength(3);
});

test("a flow works only with its own state, nonce and verifier, in its own browser", async ({ company, newWindow }) => {
  const { beeuni, start, signIn } = company;
  await start();
  const claims = { email: "owner@example.com" };
  const changing = (name) => (page) =>
    page.route("**/login/sso", async (route) => {
      const response = await route.fetch({ maxRedirects: 0 });
      const location = new URL(response.headers().location);
      expect(location.searchParams.get(name)).toBeTruthy();
      location.searchParams.set(name, "A".repeat(43));
      await route.fulfill({ response, headers: { ...response.headers(), location: location.href } });
    });
  await expectRefused(await signIn("one", claims, "/", changing("state")), "another browser");
  await expectRefused(await signIn("one", claims, "/", changing("nonce")), "didn't confirm");
  await expectRefused(await signIn("one", claims, "/", changing("code_challenge")), "didn't confirm");
  expect(beeuni.log).toMatch(/nonce.*\n.*invalid_grant/);
  beeuni.log = "";

  let callback: string;
  const watching = async (page) =>
    page.on("request", (request) => (callback = request.url().includes("/callback?") ? request.url() : callback));
  await expectSignedIn(await signIn("one", claims, "/login?next=//other.test", watching), "owner@example.com");
  const stranger = await newWindow();
  await stranger.goto(callback);
  await expectRefused(stranger, "another browser");
});

test("with passwords off and the provider down, the operator's link is the way in", async ({
  company,
  newWindow,
  expectedStatuses,
}) => {
  const { beeuni, start, signIn, stopProvider } = company;
  await start("--no-passwords");
  expectedStatuses.push(502);
  const page = await signIn("one", {}, "/", async (page) => {
    await expect(page.getByLabel("Password")).toHaveCount(0);
    stopProvider();
  });
  await expect(page.getByRole("alert")).toContainText("Demo ID didn't confirm");
  expect(beeuni.log).toContain("Connection refused");
  beeuni.log = "";

  const operator = await newWindow();
  await operator.goto(beeuni.admin("sign-in-link", "owner@example.com"));
  await expectAccessible(operator);
  await press(operator, "Sign in");
  await expectSignedIn(operator, "owner@example.com");
});

test("Entra's word for a verified email counts, and trust covers a provider that says nothing", async ({ company }) => {
  const { beeuni, start, signIn } = company;
  await start();
  const silent = { email: "owner@example.com", email_verified: undefined };
  await expectRefused(await signIn("one", silent), "neither email_verified nor xms_edov");
  await expectRefused(await signIn("one", { ...silent, xms_edov: false }), "no verified email");
  await expectSignedIn(await signIn("one", { ...silent, xms_edov: true }), "owner@example.com");
  const events = (await beeuni.api("GET", "/audit?action=sign_in")).items;
  expect(events.map(({ after }) => after.address)).toEqual(Array(3).fill("127.0.0.1"));
});

test("with trust, only an email that the provider denies is refused", async ({ company }) => {
  const { quirks, start, signIn } = company;
  await start("--oidc-trust-emails");
  const denied = { email: "owner@example.com", email_verified: false };
  quirks.inToken = { email: denied.email };
  await expectRefused(await signIn("one", denied), "no verified email");
  quirks.inToken = {};
  await expectRefused(await signIn("one", denied), "no verified email");
  await expectSignedIn(
    await signIn("one", { email: "owner@example.com", email_verified: undefined }),
    "owner@example.com",
  );
});

test("groups that the provider can't name stay, and a failing userinfo stops only a newcomer", async ({ company }) => {
  const { beeuni, quirks, start, signIn } = company;
  await start("--oidc-groups-claim", "groups");
  const email = "new@example.com";
  await expectSignedIn(await signIn("one", { email, groups: ["Ops"] }), email);
  const overage = { _claim_names: { groups: "src1" }, _claim_sources: { src1: { endpoint: "https://graph.test" } } };
  for (const [quirk, reason] of [
    [{ inToken: overage }, "too many"],
    [{ inToken: {}, isUserinfoDown: true }, "userinfo"],
  ] as const) {
    Object.assign(quirks, quirk);
    await expectSignedIn(await signIn("one", { email }), email);
    expect((await beeuni.api("GET", "/groups")).items[0].members).toBe(1);
    expect((await beeuni.api("GET", "/audit?action=sign_in")).items[0].after.groups_unknown).toContain(reason);
  }
  await expectRefused(await signIn("two", { email: "other@example.com" }), "didn't confirm");
  expect(beeuni.log).toMatch(/groups of new@example.com stay.*userinfo endpoint failed/s);
  beeuni.log = "";
});

test("a second audience passes only if `azp` names Beeuni", async ({ company }) => {
  const { beeuni, quirks, start, signIn } = company;
  await start();
  const email = "owner@example.com";
  for (const inToken of [{ azp: undefined }, { azp: "other" }, { aud: ["other"], azp: "beeuni" }]) {
    quirks.inToken = { aud: ["beeuni", "other"], ...inToken };
    await expectRefused(await signIn("one", { email }), "didn't confirm");
  }
  beeuni.log = "";
  quirks.inToken = { aud: ["beeuni", "other"], azp: "beeuni" };
  await expectSignedIn(await signIn("one", { email }), email);
});

test("two tabs that began at once both get in, each at its own page", async ({ company }) => {
  const { beeuni, start, signIn } = company;
  await start();
  let firstTab: Page;
  let atProvider: string;
  const second = await signIn("one", { email: "owner@example.com" }, "/settings#tokens", async (page) => {
    await hydrated(page);
    firstTab = await page.context().newPage();
    const begun = await page.request.get(`${beeuni.url}/login/sso?next=/access/members`, { maxRedirects: 0 });
    atProvider = begun.headers().location;
  });
  await expect(second).toHaveURL(`${beeuni.url}/settings#tokens`);
  await firstTab.goto(atProvider);
  await expect(firstTab).toHaveURL(`${beeuni.url}/access/members`);
});
