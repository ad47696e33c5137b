// Connectors behind a company's proxy, which is a real tinyproxy that asks for a password.

import { readFileSync, writeFileSync } from "node:fs";
import * as http from "node:http";
import * as https from "node:https";
import { join } from "node:path";
import { test as base, expect, Server } from "./fixtures";
import { freeAddress, listen, makeCertificate, startProgram } from "./network";

/** Its label is too long for DNS, so no resolver is ever asked. */
const UNKNOWN_HOST = `${"a".repeat(70)}.invalid`;
const LOOPBACK = ["--allow-upstream", "127.0.0.1,::1"];

const test = base.extend({
  company: async ({ browserName: _ }, use) => {
    const beeuni = new Server();
    const certificate = makeCertificate(beeuni.folder, "upstream");
    const tls = { cert: readFileSync(certificate), key: readFileSync(join(beeuni.folder, "upstream.key")) };
    const answer = (request, response) => response.end(request.headers["x-key"] ? "with the key" : "without it");
    const upstreams = [http.createServer(answer), https.createServer(tls, answer)];
    const [plain, secured] = await Promise.all(upstreams.map(async (one) => (await listen(one)).split(":")[1]));

    const address = await freeAddress();
    const settings = `Listen 127.0.0.1\nPort ${address.split(":")[1]}\nBasicAuth demo password\nLogLevel Info\n`;
    writeFileSync(join(beeuni.folder, "tinyproxy.conf"), settings);
    const proxy = startProgram("tinyproxy", ["-d", "-c", join(beeuni.folder, "tinyproxy.conf")]);
    await expect.poll(() => proxy.printed).toContain("Accepting connections");
    const through = `http://demo:password@${address}`;
    beeuni.variables = { HTTPS_PROXY: through, http_proxy: through, SSL_CERT_FILE: certificate };

    const call = async (url) => {
      const credential = { header: "X-Key", value: "hidden-credential" };
      await beeuni.api("PUT", "/projects/p/connectors/helpdesk", { url, credential });
      const { token } = await beeuni.api("POST", "/projects/p/sessions", { agent: "a" });
      const headers = { authorization: `Bearer ${token}` };
      return (await fetch(`${beeuni.url}/v1/projects/p/connectors/helpdesk/call/x`, { headers })).text();
    };
    const start = async (...flags) => {
      const token = beeuni.admin("add-user", "owner@example.com", "--role", "owner");
      await beeuni.start(...flags);
      beeuni.output += `TOKEN=${token}`;
      await beeuni.api("POST", "/projects", { slug: "p", name: "P", manifest: "agents: {a: {connectors: all}}" });
      await beeuni.api("PUT", "/projects/p/agents/a/runners/user:owner@example.com");
    };
    await use({ beeuni, start, call, proxy, plain, secured });
    for (const upstream of upstreams) upstream.close();
    await proxy.stop();
    await beeuni.stop();
  },
});

test.describe("behind a proxy", { tag: "@neighbours" }, () => {
  test("a call goes through it, and without TLS to the address that was judged", async ({ company }) => {
    const { start, call, proxy, plain, secured } = company;
    await start(...LOOPBACK);
    expect(await call(`https://localhost:${secured}`)).toBe("with the key");
    expect(await call(`http://localhost:${plain}`)).toBe("with the key");
    await expect.poll(() => proxy.printed).toContain(`GET http://127.0.0.1:${plain}/x`);
    expect(proxy.printed).toContain(`CONNECT localhost:${secured}`);
  });

  test("it is given no private address, and no name that can't be judged", async ({ company }) => {
    const { start, call, proxy, secured } = company;
    await start();
    expect(await call(`https://localhost:${secured}`)).toContain("--allow-upstream");
    expect(await call(`https://${UNKNOWN_HOST}`)).toContain("--proxy-guards-names");
    expect(proxy.printed).not.toContain("Request");
  });

  test("one that guards names gets those too, and still no private one", async ({ company }) => {
    const { start, call, proxy, secured } = company;
    await start("--proxy-guards-names");
    expect(await call(`https://localhost:${secured}`)).toContain("--allow-upstream");
    expect(await call(`https://${UNKNOWN_HOST}`)).toContain("upstream_failed");
    await expect.poll(() => proxy.printed).toContain(`CONNECT ${UNKNOWN_HOST}`);
  });

  test("what NO_PROXY names is called directly", async ({ company }) => {
    const { beeuni, start, call, proxy, secured } = company;
    beeuni.variables.NO_PROXY = "localhost";
    await start(...LOOPBACK);
    expect(await call(`https://localhost:${secured}`)).toBe("with the key");
    expect(proxy.printed).not.toContain("Request");
  });
});
