import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import * as types from "@modelcontextprotocol/sdk/types.js";
import { acceptedContent, createMcpHandler, inputRequired, Server as NewServer } from "@modelcontextprotocol/server";
import { listen } from "./network";

const tool = (name) => ({ name, description: `Does ${name}.`, inputSchema: { type: "object" } });
const text = (words) => ({ content: [{ type: "text", text: words }] });
const QUESTION = { message: "Which?", requestedSchema: { type: "object", properties: { pick: { type: "string" } } } };
const INFO = [{ name: "files", version: "1" }, { capabilities: { tools: {}, resources: {}, prompts: {} } }] as const;

/** By method, with the old SDK's schema for it. Tools come in two pages. */
const LISTS = {
  "tools/list": [
    types.ListToolsRequestSchema,
    ({ params }) =>
      params?.cursor
        ? { tools: ["read_slowly", "read_asking"].map(tool) }
        : { tools: ["read_file", "write_file"].map(tool), nextCursor: "2" },
  ],
  "resources/list": [types.ListResourcesRequestSchema, () => ({ resources: [{ name: "a", uri: "file:///a" }] })],
  "resources/read": [types.ReadResourceRequestSchema, () => ({ contents: [{ uri: "file:///a", text: "A" }] })],
  "prompts/list": [types.ListPromptsRequestSchema, () => ({ prompts: [{ name: "greet" }] })],
};

async function answer({ name, _meta }, notify) {
  const params = { progressToken: _meta?.progressToken, progress: 1, total: 2 };
  if (name === "read_slowly") {
    await notify({ method: "notifications/progress", params });
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
  return text(`did ${name}`);
}

function withSessions() {
  const server = new Server(...INFO);
  for (const [schema, handler] of Object.values(LISTS)) server.setRequestHandler(schema, handler);
  server.setRequestHandler(types.CallToolRequestSchema, async ({ params }, { sendNotification, sendRequest }) => {
    if (params.name !== "read_asking") return answer(params, sendNotification);
    const { content } = await sendRequest({ method: "elicitation/create", params: QUESTION }, types.ElicitResultSchema);
    return text(`picked ${content.pick}`);
  });
  return server;
}

function withoutSessions() {
  const server = new NewServer(...INFO);
  for (const [method, [, handler]] of Object.entries(LISTS)) server.setRequestHandler(method, handler);
  server.setRequestHandler("tools/call", async ({ params }, { mcpReq }) => {
    if (params.name !== "read_asking") return answer({ ...params, _meta: mcpReq._meta }, mcpReq.notify);
    const content = acceptedContent(mcpReq.inputResponses, "which");
    return content
      ? text(`picked ${content.pick}`)
      : inputRequired({ inputRequests: { which: inputRequired.elicit(QUESTION) } });
  });
  return server;
}

/**
 * A server of the official SDK, in one revision. `heard` has each message's method and name.
 * `guard` sees each request first, and returns the response if it has answered it.
 */
export async function startMcpServer(revision: "old" | "2026-07-28", guard?) {
  const heard: string[] = [];
  const sessions = new Map();
  const modern = toNodeHandler(createMcpHandler(withoutSessions, { legacy: "reject" }));
  const http = createServer(async (request, response) => {
    if (await guard?.(request, response)) return;
    const body = request.method === "POST" ? JSON.parse(Buffer.concat(await request.toArray()).toString()) : undefined;
    heard.push(`${body?.method} ${body?.params?.name ?? ""}`.trim());
    if (revision !== "old") return modern(request, response, body);
    const id = request.headers["mcp-session-id"];
    if (id) return sessions.get(id)?.handleRequest(request, response, body) ?? response.writeHead(404).end();
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void sessions.set(id, transport),
    });
    await withSessions().connect(transport);
    await transport.handleRequest(request, response, body);
  });
  const url = `http://${await listen(http)}/mcp`;
  const stop = () => http.close().closeAllConnections();
  const restart = async (whileDown) => {
    stop();
    sessions.clear();
    await whileDown();
    await once(http.listen(new URL(url).port, "127.0.0.1"), "listening");
  };
  return { url, heard, restart, stop };
}
