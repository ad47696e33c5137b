import { createServer } from "node:http";
import Provider from "oidc-provider";
import { expect, hydrated, press, Server, test } from "./fixtures";
import { startMcpServer } from "./mcp-server";
import { freeAddress } from "./network";

const P = "/projects/reports";
const SECRET = "hidden-client-secret";
const LIFETIME = 2;

/** A real provider that rotates refresh tokens, and an API that takes only its live access tokens. */
async function startProvider(redirect, features = {}) {
  const url = `http://${await freeAddress()}`;
  const grants = ["authorization_code", "refresh_token", "client_credentials"];
  const provider = new Provider(url, {
    clients: [{ client_id: "beeuni", client_secret: SECRET, redirect_uris: [redirect], grant_types: grants }],
    features: { clientCredentials: { enabled: true }, devInteractions: { enabled: false }, ...features },
    pkce: { required: () => true },
    rotateRefreshToken: true,
    scopes: ["openid", "offline_access", "files"],
    clockTolerance: 0,
    // Its own page would load a font from elsewhere.
    renderError: (context, out) => (context.body = out),
    ttl: { AccessToken: LIFETIME, ClientCredentials: LIFETIME },
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
  });
  const seen = { refreshes: 0, grantId: "" };
  provider.on("grant.success", ({ oidc }) => (seen.refreshes += Number(oidc.params.grant_type === "refresh_token")));
  const server = createServer(async (request, response) => {
    if (request.url.startsWith("/interaction")) {
      const { params } = await provider.interactionDetails(request, response);
      const grant = new provider.Grant({ accountId: "demo", clientId: params.client_id });
      grant.addOIDCScope("openid offline_access files");
      if (params.resource) grant.addResourceScope(params.resource, "files");
      seen.grantId = await grant.save();
      const result = { login: { accountId: "demo" }, consent: { grantId: seen.grantId } };
      return provider.interactionFinished(request, response, result);
    }
    if (!request.url.startsWith("/api")) return provider.callback()(request, response);
    const value = request.headers.authorization.replace("Bearer ", "");
    const token = (await provider.AccessToken.find(value)) ?? (await provider.ClientCredentials.find(value));
    response.writeHead(token ? 200 : 401).end(`${token?.accountId ?? token?.clientId} ${value}`);
  }).listen(new URL(url).port, "127.0.0.1");
  const revoke = async () => (await provider.Grant.find(seen.grantId)).destroy();
  const tokenOf = (header) => provider.AccessToken.find(header?.replace("Bearer ", ""));
  return { url, seen, revoke, tokenOf, stop: () => server.close().closeAllConnections() };
}

test("OAuth holds through expiry and a race of two replicas, and a revocation shows", async ({ newWindow }) => {
  const allow = ["--allow-upstream", "127.0.0.1"];
  const beeuni = await new Server().start("--demo", ...allow);
  const replica = await new Server().start("--data", `${beeuni.folder}/beeuni-data/demo`, ...allow);
  const provider = await startProvider(`${beeuni.url}/connect/callback`);
  const put = (oauth2) =>
    beeuni.api("PUT", `${P}/connectors/warehouse`, { url: `${provider.url}/api`, credential: { oauth2 } });
  const { token } = await beeuni.api("POST", `${P}/sessions`, { agent: "data-checker" });
  const call = async ({ url }) =>
    (await fetch(`${url}/v1${P}/connectors/warehouse/call`, { headers: { authorization: `Bearer ${token}` } })).text();
  const expiry = () => new Promise((resolve) => setTimeout(resolve, LIFETIME * 1000));

  const client = { token_url: `${provider.url}/token`, client_id: "beeuni", client_secret: SECRET };
  await put(client);
  expect(await call(beeuni)).toMatch(/^beeuni \*+$/);

  await put({ ...client, authorization_url: `${provider.url}/auth`, scopes: ["openid", "offline_access"] });
  const page = await newWindow();
  await page.goto(beeuni.printed(/Demo Admin +(\S+)/));
  await page.goto(`${beeuni.url}${P}/connectors/warehouse?dialog=connect`);
  await hydrated(page);
  await press(page, "Find its provider");
  await page.getByRole("link", { name: /^Continue at/ }).click();
  await expect(page.getByRole("status")).toContainText("Connected.");

  await expiry();
  const answers = await Promise.all(Array.from({ length: 20 }, (_, index) => call([beeuni, replica][index % 2])));
  expect(answers.filter((answer) => !/^demo \*+$/.test(answer))).toEqual([]);
  expect(provider.seen.refreshes).toBe(1);

  await provider.revoke();
  await expiry();
  expect(await call(replica)).toMatch(/upstream_failed.*invalid_grant/);
  await page.goto(`${beeuni.url}${P}/connectors/warehouse`);
  await expect(page.getByRole("status")).toContainText("invalid_grant");
  await page.close();
  await replica.stop();
  await beeuni.stop();
  provider.stop();
});

test("Connect finds an MCP server's provider and registers there, for one's own account", async ({ newWindow }) => {
  const beeuni = await new Server().start("--demo", "--allow-upstream", "127.0.0.1");
  const provider = await startProvider(`${beeuni.url}/connect/callback`, {
    registration: { enabled: true },
    resourceIndicators: { enabled: true, getResourceServerInfo: (_, audience) => ({ scope: "files", audience }) },
  });
  const upstream = await startMcpServer("2026-07-28", async (request, response) => {
    if (request.url.startsWith("/.well-known/oauth-protected-resource")) {
      const metadata = { resource: upstream.url, authorization_servers: [provider.url], scopes_supported: ["files"] };
      return response.setHeader("content-type", "application/json").end(JSON.stringify(metadata));
    }
    if ((await provider.tokenOf(request.headers.authorization))?.aud === upstream.url) return undefined;
    const metadata = new URL("/.well-known/oauth-protected-resource/mcp", upstream.url);
    return response.writeHead(401, { "www-authenticate": `Bearer resource_metadata="${metadata}"` }).end();
  });
  await beeuni.api("PUT", `${P}/connectors/warehouse`, { url: upstream.url, protocol: "mcp" });
  const call = async (visibility) => {
    const { token } = await beeuni.api("POST", `${P}/sessions`, { agent: "data-checker", visibility });
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" });
    return (await fetch(`${beeuni.url}/v1${P}/connectors/warehouse/call`, { method: "POST", headers, body })).text();
  };

  const page = await newWindow();
  await page.goto(beeuni.printed(/Demo Admin +(\S+)/));
  const connect = async (button) => {
    await page.goto(`${beeuni.url}${P}/connectors/warehouse`);
    await press(page, button);
    await press(page, "Find its provider");
    await page.getByRole("link", { name: /^Continue at/ }).click();
    await expect(page.getByRole("status")).toContainText("Connected.");
  };
  await connect("Connect my own account");
  expect(await call("shared")).toContain("refused its credential, or needs one");
  expect(upstream.heard).toEqual([]);
  await call("private");
  expect(upstream.heard).toEqual(["ping"]);

  await connect("Connect");
  // Past the first token's life.
  await new Promise((resolve) => setTimeout(resolve, LIFETIME * 1000));
  expect((await beeuni.api("POST", `${P}/connectors/warehouse/test`)).detail).toBe("It lists 4 tools.");
  await page.close();
  await beeuni.stop();
  upstream.stop();
  provider.stop();
});
