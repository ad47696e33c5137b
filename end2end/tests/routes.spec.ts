import { expect, Server, test } from "./fixtures";
import { startGitea } from "./gitea";

const P = "/projects/reports";
// The demo has watched it for a month, which is what Trim needs.
const AGENT = `${P}/agents/support-digest`;

test("at a real Gitea, an agent reads issues and deletes nothing, and is trimmed to that", {
  tag: "@neighbours",
}, async () => {
  const gitea = await startGitea();
  await gitea.api("POST", "/user/repos", { name: "site", private: true });
  for (const title of ["First", "Second"]) await gitea.api("POST", "/repos/acme/site/issues", { title });
  const beeuni = await new Server().start("--demo", "--allow-upstream", "127.0.0.1");
  const credential = { header: "Authorization", value: `token ${gitea.token}` };
  await beeuni.api("PUT", `${P}/connectors/helpdesk`, { url: gitea.url, credential });
  const { token } = await beeuni.api("POST", `${P}/sessions`, { agent: "support-digest" });
  const send = (method, path, headers = {}) =>
    fetch(`${beeuni.url}/v1${P}/connectors/helpdesk/call${path}`, {
      method,
      headers: { authorization: `Bearer ${token}`, ...headers },
    });
  const said = async (method, path, headers?) => (await send(method, path, headers)).json();

  const firstPage = await send("GET", "/repos/acme/site/issues?limit=1");
  const next = firstPage.headers.get("link").match(/<[^>]*\/call([^>]*)>; rel="next"/)[1];
  expect([await firstPage.json(), await said("GET", next)]).toMatchObject([
    [{ title: "Second" }],
    [{ title: "First" }],
  ]);
  for (const number of [1, 2]) expect(await said("GET", `/repos/acme/site/issues/${number}`)).toMatchObject({ number });

  const { trim } = await beeuni.api("GET", `${AGENT}/usage`);
  expect(trim.connectors).toEqual([
    "helpdesk GET /repos/acme/site/issues",
    "helpdesk GET /repos/acme/site/issues/*",
    // From the demo's own month.
    "helpdesk GET /tickets",
    "files read_file",
  ]);
  await beeuni.api("PATCH", AGENT, trim);

  expect(await said("GET", "/repos/acme/site/issues/2")).toMatchObject({ title: "Second" });
  expect(await said("DELETE", "/repos/acme/site")).toMatchObject({ code: "agent_scope_insufficient" });
  expect(await said("DELETE", "/repos/acme/site/issues/1")).toMatchObject({ code: "agent_scope_insufficient" });
  const override = { "x-http-method-override": "DELETE" };
  expect(await said("GET", "/repos/acme/site/issues/1", override)).toMatchObject({ code: "bad_input" });
  expect((await send("GET", "/repos/acme/site/issues/..%2Fkeys")).ok).toBe(false);
  expect(await (await gitea.api("GET", "/repos/acme/site/issues")).json()).toHaveLength(2);

  const { items } = await beeuni.api("GET", `${P}/audit?action=connector.use&outcome=denied`);
  expect(items.map(({ call }) => `${call?.method} ${call?.path}`)).toContain("DELETE /repos/acme/site");
  await beeuni.stop();
  await gitea.stop();
});
