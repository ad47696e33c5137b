import { execFileSync } from "node:child_process";
import { AGENTS, binary, expect, expectAccessible, press, test } from "./fixtures";

const P = "/projects/reports";

test("a manager narrows an agent to read-only tools, and an admin's ceiling takes one more away", async ({
  demo,
  signIn,
}) => {
  await demo.api("PATCH", `${P}/agents/support-digest`, { connectors: ["files"] });
  const { token } = await demo.api("POST", `${P}/sessions`, { agent: "support-digest" });
  const send = async (method, params = {}) =>
    (await demo.api("POST", `${P}/connectors/files/call`, { jsonrpc: "2.0", id: 1, method, params }, token)).result;
  const tools = async () => (await send("tools/list")).tools.map(({ name }) => name);

  const manager = await signIn("Manager", `${AGENTS}/support-digest/connectors`);
  await press(manager, "Allow read-only");
  await manager.getByRole("group", { name: "files write_file" }).getByLabel("Ask").check();
  await expectAccessible(manager);
  await press(manager, "Review and commit");
  await expect(manager.getByRole("dialog")).toContainText("This only narrows access.");
  await press(manager, "Commit");
  await expect.poll(tools).toEqual(["list_files", "read_file", "write_file"]);
  expect((await send("tools/call", { name: "write_file" })).content[0].text).toMatch(/^approval_required/);

  const admin = await signIn("Admin", "/access/roles/reader");
  const calls = admin.getByRole("group", { name: "What its agents may call" });
  await calls.getByLabel("Every connector").uncheck();
  await calls.getByLabel("files list_files").check();
  await expect(admin.locator("#effect")).toContainText(/would have refused.*Keeps|Loses.*files read_file/s);
  await expect(admin.locator("#effect:not([aria-busy])")).not.toContainText("− connector files list_files");
  await press(admin, "Save");
  await expect.poll(tools).toEqual(["list_files"]);
  expect((await send("tools/call", { name: "read_file" })).content[0].text).toMatch(/^agent_ceiling_insufficient/);

  await admin.goto(`${demo.url}${P}/connectors/files`);
  await press(admin, "Test the connection");
  await expect(admin.getByRole("status")).toContainText("It lists 4 tools.");
  await expectAccessible(admin);
});

test("routes are decided, logged, limited, and trimmed to", async ({ demo }) => {
  const agent = `${P}/agents/support-digest`;
  expect((await demo.api("GET", `${agent}/usage`)).trim.connectors).toEqual([
    "helpdesk GET /tickets",
    "files read_file",
  ]);
  await demo.api("PATCH", agent, { connectors: ["helpdesk * /tickets/**"], ask_first: ["helpdesk DELETE /tickets/*"] });
  const { token } = await demo.api("POST", `${P}/sessions`, { agent: "support-digest" });
  const call = async (method, path, body?) => {
    const headers = { authorization: `Bearer ${token}` };
    const answer = await fetch(`${demo.url}/v1${P}/connectors/helpdesk/call${path}`, { method, headers, body });
    return answer.ok ? "ok" : (await answer.json()).code;
  };
  expect(await call("GET", "/users")).toBe("agent_scope_insufficient");
  expect(await call("DELETE", "/tickets/%31/")).toBe("approval_required");
  expect(await call("POST", "/tickets/1", new URLSearchParams({ _method: "DELETE" }))).toBe("bad_input");
  expect(await call("GET", "/tickets/1?key=private")).toBe("ok");
  await expect
    .poll(async () => (await demo.api("GET", `${P}/audit?action=connector.use`)).items[0].call)
    .toEqual({ method: "GET", path: "/tickets/1", tool: null, status: 200, ms: expect.any(Number) });

  const { url } = await demo.api("GET", `${P}/connectors/helpdesk`);
  await demo.api("PUT", `${P}/connectors/helpdesk`, { url, limit: { calls: 2, per: "hour" } });
  const codes = await Promise.all([1, 2, 3].map(() => call("GET", "/tickets")));
  expect(codes.sort()).toEqual(["ok", "ok", "too_many_tries"]);
});

test("`beeuni mcp` answers all that was piped into it", async ({ demo }) => {
  const clientInfo = { name: "test", version: "1" };
  const input = [
    { id: 1, method: "initialize", params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo } },
    { method: "notifications/initialized" },
    { id: 2, method: "tools/call", params: { name: "read_file", arguments: { path: "style.md" } } },
  ].map((message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const env = { BEEUNI_URL: demo.url, BEEUNI_TOKEN: demo.token, BEEUNI_PROJECT: "reports" };
  const printed = execFileSync(binary, ["mcp", "support-digest", "files"], { env, input: input.join("") });
  expect(printed.toString()).toContain("Write short sentences.");
});
