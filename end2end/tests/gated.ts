import { createHash } from "node:crypto";
import { createServer } from "node:http";
import { test as base, expect, press } from "./fixtures";
import { freeAddress, listen, startCaddy, startNginx, startTraefik } from "./network";

export const APP = "/projects/reports/apps/reports-dashboard";

const PROXIES = { nginx: startNginx, Caddy: startCaddy, Traefik: startTraefik };

/** It says who came, whatever the method, and does what other web applications do at some paths. */
function startApp(received) {
  const app = createServer({ maxHeaderSize: 65_536 }, async (request, response) => {
    const { "x-beeuni-actor": actor, ...others } = request.headers;
    const { authorization = "", cookie = "", origin } = others;
    received.push(JSON.stringify(others));
    const path = request.url.split("?")[0];
    response.setHeader("content-type", "text/plain");
    if (origin && path !== "/no-cors") response.setHeader("access-control-allow-origin", origin);
    if (path === "/api") return response.setHeader("access-control-allow-headers", "authorization").end(actor);
    if (path === "/headers") return response.end(JSON.stringify(request.headers));
    if (path === "/upload") return response.end(`${Buffer.concat(await request.toArray()).length}`);
    if (path === "/events") return response.setHeader("content-type", "text/event-stream").write("data: one\n\n");
    if (path === "/own-sign-in") return response.writeHead(401, { "www-authenticate": "Basic" }).end("its own");
    if (path === "/moved") return response.writeHead(302, { location: "/to", "set-cookie": "c".repeat(9000) }).end();
    response.end(`${actor} at ${request.url} ${authorization}${cookie}`.trim());
  });
  app.on("upgrade", ({ headers }, socket) => {
    const accept = createHash("sha1").update(`${headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`);
    const head = ["HTTP/1.1 101 Switching Protocols", "Upgrade: websocket", "Connection: Upgrade"];
    socket.write([...head, `Sec-WebSocket-Accept: ${accept.digest("base64")}`, "", ""].join("\r\n"));
    const actor = headers["x-beeuni-actor"];
    socket.on("error", () => {}).write(Buffer.concat([Buffer.from([0x81, actor.length]), Buffer.from(actor)]));
  });
  return app;
}

/** `gated` is the address of a real proxy, with the configuration that the App's page shows for it. */
export const test = base.extend<{ proxyName: string; gated: string; otherSite: string }>({
  proxyName: ["nginx", { option: true }],
  otherSite: async ({ proxyName }, use) => {
    const site = createServer((_, response) => response.end(proxyName));
    await use(`http://${await listen(site)}`);
    site.close().closeAllConnections();
  },
  gated: async ({ demo, proxyName, otherSite, signIn }, use) => {
    const received = [];
    const app = startApp(received);
    const [upstream, address] = [await listen(app), await freeAddress()];
    const url = `http://${address}`;
    await demo.api("PATCH", APP, { url });

    const page = await signIn("Admin", "/projects/reports/apps?app=reports-dashboard");
    await press(page, "Set up the proxy");
    await expect(page.locator("body[data-hydrated] .configuration")).toBeVisible();
    await page.getByRole("radio", { name: proxyName }).check();
    await page.getByLabel("Where it reaches the App").fill(upstream);
    await expect(page.getByRole("figure")).toContainText(new RegExp(`For ${proxyName}.*${upstream}`, "s"));
    const shown = await page.getByLabel("Configuration").textContent();
    const running = PROXIES[proxyName](demo.folder, shown.replace("https://other.example", otherSite), address);
    await page.close();

    await expect(async () => expect((await fetch(url)).status, running.printed).toBe(401)).toPass({ timeout: 20_000 });
    await use(url);
    app.close().closeAllConnections();
    await running.stop();
    expect(received.join("\n"), "what the App was sent").not.toMatch(/beeuni(?!_own)|forged/);
  },
});
