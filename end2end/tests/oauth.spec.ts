import { createServer } from "node:http";
import Provider from "oidc-provider";
import { expect, hydrated, press, Server, test } from "./fixtures";
import { freeAddress } from "./network";

const P = "/projects/reports";
const SECRET = "hidden-client-secret";
const LIFETIME = 2;

/** A real provider that rotates refresh tokens, and an API that takes only its live access tokens. */
async function startProvider(redirect) {
  const url = `http://${await freeAddress()}`;
  const grants = ["authorization_code", "refresh_token", "client_credentials"];
  const provider = new Provider(url, {
    clients: [{ client_id: "beeuni", client_secret: SECRET, redirect_uris: [redirect], grant_types: grants }],
    features: { clientCredentials: { enabled: true }, devInteractions: { enabled: false } },
    pkce: { required: () => true },
    rotateRefreshToken: true,
    clockTolerance: 0,
    ttl: { AccessToken: LIFETIME, ClientCredentials: LIFETIME },
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
  });
  const seen = { refreshes: 0, grantId: "" };
  provider.on("grant.success", ({ oidc }) => (seen.refreshes += Number(oidc.params.grant_type === "refresh_token")));
  const server = createServer(async (request, response) => {
    if (request.url.startsWith("/interaction")) {
      const grant = new provider.Grant({ accountId: "demo", clientId: "beeuni" });
      grant.addOIDCScope("openid offline_access");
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
  return { url, seen, revoke, stop: () => server.close().closeAllConnections() };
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
