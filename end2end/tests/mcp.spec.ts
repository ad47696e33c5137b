import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { Client as NewClient, StreamableHTTPClientTransport as NewTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport as NewStdio } from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { test as base, binary, expect, Server } from "./fixtures";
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

async function connectNew(transport) {
  const client = new NewClient(INFO, { capabilities, versionNegotiation: { mode: { pin: "2026-07-28" } } });
  client.setRequestHandler("elicitation/create", pick);
  await client.connect(transport);
  return Object.assign(client, { call: (name, options?) => client.callTool({ name }, options) });
}

async function connect(revision, url, token = "") {
  const options = { requestInit: { headers: { authorization: `Bearer ${token}` } } };
  if (revision === "old") return connectOld(new StreamableHTTPClientTransport(new URL(url), options));
  return connectNew(new NewTransport(new URL(url), options));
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

const run = promisify(execFile);

async function tourInPython(revision, url, token = "none") {
  const script = join(import.meta.dirname, "../clients/tour_with_mcp.py");
  return JSON.parse((await run("python3", [script, revision === "old" ? "legacy" : revision, url, token])).stdout);
}

const SDKS = [
  { name: "TypeScript", tag: [], tour: async (revision, url, token?) => tour(await connect(revision, url, token)) },
  { name: "Python", tag: ["@neighbours"], tour: tourInPython },
];

// The connector `real` leads to a server of the official SDK, and `report-writer` may call it.
const test = base.extend({
  revision: ["old", { option: true }],
  real: async ({ revision }, use) => {
    const upstream = await startMcpServer(revision);
    const beeuni = await new Server().start("--demo", "--allow-upstream", "127.0.0.1");
    const grant = (connectors) => beeuni.api("PATCH", `${P}/agents/report-writer`, { connectors });
    await beeuni.api("PUT", `${P}/connectors/real`, { url: upstream.url, protocol: "mcp" });
    await grant(["real"]);
    await use({
      upstream,
      beeuni,
      grant,
      url: `${beeuni.url}/v1${P}/connectors/real/call`,
      env: { BEEUNI_URL: beeuni.url, BEEUNI_TOKEN: beeuni.token, BEEUNI_PROJECT: "reports" },
      start: async () => (await beeuni.api("POST", `${P}/sessions`, { agent: "report-writer" })).token,
    });
    await beeuni.stop();
    upstream.stop();
  },
});

/** What is left of a whole tour under `real read_*`. */
const narrowed = (whole) => ({
  ...whole,
  tools: whole.tools.filter(({ name }) => name !== "write_file"),
  write: expect.stringMatching(/^agent_scope_insufficient: .*real write_file.*http/),
  read: expect.stringContaining("agent_scope_insufficient"),
  resources: [],
  prompts: [],
});

for (const revision of ["old", "2026-07-28"] as const) {
  test.describe(`in the ${revision} revision`, () => {
    test.use({ revision });

    for (const { name, tag, tour } of SDKS) {
      test(`the ${name} SDK gets all of a connector, or just its entries`, { tag }, async ({ real }) => {
        const { upstream, url, start, grant } = real;
        const direct = await tour(revision, upstream.url);
        expect(direct).toMatchObject({ asking: "picked this", progress: [1], read: "A", prompts: [{ name: "greet" }] });
        const both = await Promise.all([1, 2].map(async () => tour(revision, url, await start())));
        expect(both).toEqual([direct, direct]);

        await grant(["real read_*"]);
        upstream.heard.length = 0;
        expect(await tour(revision, url, await start())).toEqual(narrowed(direct));
        expect(upstream.heard.join()).not.toMatch(/write_file|resources|prompts/);
      });
    }

    test("`beeuni mcp` serves it over stdio, and `beeuni run` names it in a file", async ({ real }) => {
      const { upstream, beeuni, env, grant } = real;
      const direct = await tour(await connect(revision, upstream.url));
      await grant(["real read_*", "warehouse"]);
      const program = { command: binary, args: ["mcp", "report-writer", "real"], env };
      const client =
        revision === "old" ? connectOld(new StdioClientTransport(program)) : connectNew(new NewStdio(program));
      expect(await tour(await client)).toEqual(narrowed(direct));

      const show = 'echo $BEEUNI_MCP_CONFIG; ls -l $BEEUNI_MCP_CONFIG; sed "s/$BEEUNI_TOKEN/TOKEN/" $BEEUNI_MCP_CONFIG';
      const { stdout } = await run(binary, ["run", "report-writer", "--", "/bin/sh", "-c", show], { env });
      const [path, listed, ...config] = stdout.split("\n");
      expect(listed).toMatch(/^-rw-------/);
      expect(existsSync(path)).toBe(false);
      expect(JSON.parse(config.join(""))).toEqual({
        mcpServers: { real: { type: "http", url: real.url, headers: { Authorization: "Bearer TOKEN" } } },
      });
      expect(await beeuni.api("POST", `${P}/connectors/real/test`)).toEqual({
        works: true,
        detail: "It lists 4 tools.",
      });
    });

    test("a client goes on after the upstream's restart, as it does directly", async ({ real }) => {
      const { upstream, url, start } = real;
      const token = await start();
      const clients = [await connect(revision, upstream.url), await connect(revision, url, token)];
      const outcome = (client) =>
        client.call("read_file").then(
          ({ content }) => content[0].text,
          ({ code }) => code,
        );
      await upstream.restart(() => expect(clients[1].call("read_file")).rejects.toThrow(/upstream_failed.*`real`/));
      // A 404 tells a client to begin a new session.
      const after = revision === "old" ? 404 : "did read_file";
      expect(await Promise.all(clients.map(outcome))).toEqual([after, after]);
      clients.push(await connect(revision, url, token));
      expect(await outcome(clients[2])).toBe("did read_file");
      await Promise.all(clients.map((client) => client.close()));
    });
  });
}
