import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import AxeBuilder from "@axe-core/playwright";
import { test as base, expect, type Page } from "@playwright/test";

export { expect };

export const binary = process.env.BEEUNI ?? resolve(import.meta.dirname, "../../target/debug/beeuni");
export const PASSWORD = "a test password";
export const AGENTS = "/projects/reports/customize/agents";

/** A token, or a value of a secret or credential: those of the tests and of the demo begin so. */
const LEAK = /beeuni_[0-9a-f]{48}|hidden-|made-up-/;

/** A real `beeuni serve`, started in an empty folder. */
export class Server {
  readonly folder = mkdtempSync(join(tmpdir(), "beeuni-"));
  output = "";
  log = "";
  url = "";
  variables: Record<string, string> = {};
  private child?: ChildProcess;

  async start(...flags: string[]) {
    const child = spawn(binary, ["serve", ...flags], {
      cwd: this.folder,
      env: { BEEUNI_LISTEN: "127.0.0.1:0", ...this.variables },
    });
    this.child = child;
    child.stdout.on("data", (chunk) => (this.output += chunk));
    child.stderr.on("data", (chunk) => (this.log += chunk));
    await expect.poll(() => this.output + this.log, { intervals: [20] }).toMatch(/running at .*\n\n$/s);
    this.url = this.printed(/running at (\S+)/);
    return this;
  }

  async stop() {
    this.child?.kill();
    if (this.child?.exitCode === null) await once(this.child, "exit");
    const databases = readdirSync(this.folder, { recursive: true, encoding: "utf8" }).filter((path) =>
      path.includes("beeuni.db"),
    );
    for (const path of databases)
      expect(readFileSync(join(this.folder, path), "latin1").match(LEAK)?.[0], path).toBeUndefined();
    rmSync(this.folder, { recursive: true });
    expect(this.log, "the server's log").toBe("");
  }

  printed(pattern: RegExp) {
    const found = this.output.match(pattern);
    if (!found) throw new Error(`${pattern} is not in:\n${this.output}`);
    return found[1];
  }

  /** That of the demo's admin. */
  get token() {
    return this.printed(/TOKEN=(\S+)/);
  }

  async api(method: string, path: string, body?: unknown, token = this.token) {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const response = await fetch(`${this.url}/v1${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    expect(response.ok, text).toBe(true);
    return text ? JSON.parse(text) : undefined;
  }

  admin(...args: string[]) {
    const env = { BEEUNI_PUBLIC_URL: this.url, ...this.variables };
    return execFileSync(binary, ["admin", ...args], {
      cwd: this.folder,
      env,
      input: PASSWORD,
      encoding: "utf8",
      stdio: "pipe",
    }).trim();
  }

  git(project: string, ...args: string[]) {
    const repos = join(this.folder, this.output.includes("demo") ? "beeuni-data/demo/repos" : "beeuni-data/repos");
    const folder = readdirSync(repos).find((name) => name.startsWith(`${project}.`)) ?? project;
    return execFileSync("git", ["-C", join(repos, folder), ...args], { encoding: "utf8" });
  }
}

type Fixtures = {
  /** Statuses that the test provokes on purpose. Chromium logs each as a console error. */
  expectedStatuses: number[];
  /** Parts of other console errors that the test provokes on purpose. */
  expectedFaults: string[];
  demo: Server;
  fresh: Server;
  /** A new browser window that fails the test on any console error, or any request to another origin. */
  newWindow: (options?: { javaScriptEnabled?: boolean; ignoreHTTPSErrors?: boolean }) => Promise<Page>;
  signIn: (who: "Admin" | "Manager" | "Member", path?: string) => Promise<Page>;
};

export const test = base.extend<Fixtures>({
  expectedStatuses: async ({ browserName: _ }, use) => use([]),
  expectedFaults: async ({ browserName: _ }, use) => use([]),
  demo: async ({ browserName: _ }, use) => {
    const server = await new Server().start("--demo");
    await use(server);
    await server.stop();
  },
  fresh: async ({ browserName: _ }, use) => {
    const server = await new Server().start();
    await use(server);
    await server.stop();
  },
  newWindow: async ({ browser, expectedStatuses, expectedFaults }, use) => {
    const faults: string[] = [];
    await use(async (options) => {
      const context = await browser.newContext(options);
      context.on("weberror", (error) => faults.push(String(error.error())));
      context.on("request", (request) => {
        if (new URL(request.url()).hostname !== "127.0.0.1") faults.push(`left the origin: ${request.url()}`);
      });
      context.on("response", async (response) => {
        // A link's own page carries its token on, and a form's answer may show a new one once.
        const request = response.request();
        if (request.method() !== "GET" || /token=|\/assets\//.test(request.url())) return;
        const leak = (await response.text().catch(() => "")).match(LEAK);
        if (leak) faults.push(`${request.url()} shows ${leak[0]}`);
      });
      context.on("console", (message) => {
        const expected = [...expectedFaults, ...expectedStatuses.map((status) => `status of ${status}`)];
        const isExpected = expected.some((part) => message.text().includes(part));
        if (message.type() === "error" && !isExpected) faults.push(message.text());
      });
      return context.newPage();
    });
    await Promise.all(browser.contexts().map((context) => context.close()));
    expect(faults, "console errors").toEqual([]);
  },
  signIn: async ({ demo, newWindow }, use) =>
    use(async (who, path) => {
      const page = await newWindow();
      await page.goto(demo.printed(new RegExp(`Demo ${who} +(\\S+)`)));
      if (path) await page.goto(demo.url + path);
      await hydrated(page);
      return page;
    }),
});

export async function hydrated(page: Page) {
  await expect(page.locator("body[data-hydrated]")).toBeAttached();
}

export async function expectAccessible(page: Page) {
  const tags = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"];
  const { violations } = await new AxeBuilder({ page }).withTags(tags).analyze();
  const found = violations.flatMap(({ id, nodes }) =>
    nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
  );
  expect.soft(found, `axe-core on ${page.url()}`).toEqual([]);
}

export const tick = (page: Page, permission: string) =>
  page.getByRole("checkbox", { name: new RegExp(`^${permission.replaceAll(".", "\\.")} `) });

export const layer = (page: Page, name: string | RegExp) =>
  page.getByRole("region", { name: "What this agent can do" }).getByRole("group", { name });

export const row = (page: Page, name: string) =>
  page.getByRole("row").filter({ has: page.getByText(name, { exact: true }) });

export const press = (page: Page, name: string) =>
  page
    .getByRole("button", { name, exact: true })
    .or(page.getByRole("link", { name, exact: true }))
    .last()
    .click();
