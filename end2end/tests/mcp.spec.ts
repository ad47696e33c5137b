import { Client as NewClient, StreamableHTTPClientTransport as NewTransport } from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { binary, expect, Server, test } from "./fixtures";
import { startMcpServer } from "./mcp-server";

const P = "/projects/reports";
const INFO = { name: "test", version: "1" };
const capabilities = { elicitation: { form: {} } };
const pick = () => ({ action: "accept", content: { pick: "this" } });

async function connectOld(transport) {
  const client = new Client(INFO, { capabilities });
  client.setRequestHandler(ElicitRequestSchema, pick);
  await client.connect(transport);
  return Object.assign(client, { call: (name, options?) => client.callTool({ name }, undefined, options) });
}

async function connect(revision, url, token = "") {
  const options = { requestInit: { headers: { authorization: `Bearer ${token}` } } };
  if (revision === "old") return connectOld(new StreamableHTTPClientTransport(new URL(url), options));
  const client = new NewClient(INFO, { capabilities, versionNegotiation: { mode: { pin: revision } } });
  client.setRequestHandler("elicitation/create", pick);
  await client.connect(new NewTransport(new URL(url), options));
  return Object.assign(client, { call: (name, options?) => client.callTool({ name }, options) });
}

/** All that a client learns by trying everything. */
async function tour(client) {
  const page = await client.listTools();
  const more = page.nextCursor ? (await client.listTools({ cursor: page.nextCursor })).tools : [];
  const progress = [];
  const said = async (name, options?) => (await client.call(name, options)).content[0].text;
  const seen = {
    tools: [...page.tools, ...more],
    slowly: await said("read_slowly", { onprogress: (step) => progress.push(step.progress) }),
    asking: await said("read_asking"),
    write: await said("write_file"),
    resources: (await client.listResources()).resources,
    prompts: (await client.listPrompts()).prompts,
    read: await client.readResource({ uri: "file:///a" }).then(({ contents }) => contents[0].text, String),
    progress,
  };
  await client.close();
  return seen;
}

for (const revision of ["old", "2026-07-28"] as const) {
  test(`the official SDK gets all of a connector, or just its entries, in the ${revision} revision`, async () => {
    const upstream = await startMcpServer(revision);
    const beeuni = await new Server().start("--demo", "--allow-upstream", "127.0.0.1");
    const url = `${beeuni.url}/v1${P}/connectors/real/call`;
    const grant = (connectors) => beeuni.api("PATCH", `${P}/agents/report-writer`, { connectors });
    const start = async () => (await beeuni.api("POST", `${P}/sessions`, { agent: "report-writer" })).token;
    await beeuni.api("PUT", `${P}/connectors/real`, { url: upstream.url, protocol: "mcp" });
    expect(await beeuni.api("POST", `${P}/connectors/real/test`)).toEqual({ works: true, detail: "It lists 4 tools." });

    await grant(["real"]);
    const direct = await tour(await connect(revision, upstream.url));
    expect(direct).toMatchObject({ asking: "picked this", progress: [1], read: "A" });
    const both = await Promise.all([1, 2].map(async () => tour(await connect(revision, url, await start()))));
    expect(both).toEqual([direct, direct]);

    await grant(["real read_*"]);
    upstream.heard.length = 0;
    const narrowed = {
      ...direct,
      tools: direct.tools.filter(({ name }) => name !== "write_file"),
      write: expect.stringMatching(/^agent_scope_insufficient: .*real write_file.*http/),
      read: expect.stringContaining("agent_scope_insufficient"),
      resources: [],
      prompts: [],
    };
    expect(await tour(await connect(revision, url, await start()))).toEqual(narrowed);
    expect(upstream.heard.join()).not.toMatch(/write_file|resources|prompts/);

    if (revision === "old") {
      const env = { BEEUNI_URL: beeuni.url, BEEUNI_TOKEN: beeuni.token, BEEUNI_PROJECT: "reports" };
      const overStdio = new StdioClientTransport({ command: binary, args: ["mcp", "report-writer", "real"], env });
      expect(await tour(await connectOld(overStdio))).toEqual(narrowed);

      const client = await connect(revision, url, await start());
      const headers = { authorization: `Bearer ${await start()}`, "mcp-session-id": client.transport.sessionId };
      expect((await fetch(url, { method: "DELETE", headers })).status).toBe(404);
      expect((await client.call("read_file")).isError).toBeFalsy();
      upstream.forgetSessions();
      await expect(client.call("read_file")).rejects.toMatchObject({ code: 404 });
      await client.close();
    }
    await beeuni.stop();
    upstream.stop();
  });
}
