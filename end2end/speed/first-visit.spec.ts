// A measurement for scripts/bench, not a check: it prints a table.
import type { Page } from "@playwright/test";
import { AGENTS, expect, hydrated, test, tick } from "../tests/fixtures";

const median = (values: number[]) => values.sort((a, b) => a - b)[Math.floor(values.length / 2)];

function observe() {
  const seen = { paint: 0, shift: 0, tick: 0 };
  Object.assign(window, { seen });
  const on = (type, take) =>
    new PerformanceObserver((list) => list.getEntries().forEach(take)).observe({ type, buffered: true });
  on("largest-contentful-paint", (entry) => (seen.paint = entry.startTime));
  on("layout-shift", (entry) => (seen.shift += entry.hadRecentInput ? 0 : entry.value));
  // From the click to the end of the frame that shows its answer.
  addEventListener(
    "click",
    ({ timeStamp }) => requestAnimationFrame(() => setTimeout(() => (seen.tick = performance.now() - timeStamp))),
    true,
  );
}

/** As a person does it: the pointer rests on the box, and the button is down for a moment. */
async function timeTicks(page: Page) {
  const ticks = [];
  for (const permission of ["write", "delete", "audit.read", "members.read", "agent.read"]) {
    await tick(page, `project.${permission}`).hover();
    await page.waitForTimeout(300);
    await page.mouse.down();
    await page.waitForTimeout(80);
    await page.mouse.up();
    await page.waitForTimeout(300);
    ticks.push(await page.evaluate<number>("seen.tick"));
  }
  return { first: ticks[0], later: median(ticks.slice(1)) };
}

test("the permissions page, with the CPU slowed 4× on a 10 Mbit/s link", async ({ demo, signIn }) => {
  test.setTimeout(600_000);
  const url = `${demo.url}${AGENTS}/report-writer/permissions`;
  const slowWindow = async () => {
    const page = await signIn("Manager");
    await page.goto("about:blank");
    const browser = await page.context().newCDPSession(page);
    await browser.send("Network.enable");
    await browser.send("Network.clearBrowserCache");
    const bytes = 10_000_000 / 8;
    await browser.send("Network.emulateNetworkConditions", {
      offline: false,
      latency: 40,
      downloadThroughput: bytes,
      uploadThroughput: bytes,
    });
    await browser.send("Emulation.setCPUThrottlingRate", { rate: 4 });
    await page.addInitScript(observe);
    page.on("dialog", (dialog) => dialog.accept());
    return page;
  };
  const visits = [];
  for (let visit = 0; visit < 11; visit++) {
    const page = await slowWindow();
    const load = async () => {
      await page.goto(url);
      await hydrated(page);
      await page.waitForTimeout(500);
      const files = await page.evaluate(() => performance.getEntriesByType("resource").map((entry) => entry.toJSON()));
      return files
        .filter(({ name }) => /\.(js|wasm)$/.test(name))
        .reduce((sum, { transferSize }) => sum + transferSize, 0);
    };
    const [code, ticks] = [await load(), await timeTicks(page)];
    const { paint, shift } = await page.evaluate<Record<string, number>>("seen");
    const again = await load();
    await page.context().close();

    const bare = await slowWindow();
    await bare.route("**/*.js", (route) => route.fulfill({ contentType: "text/javascript" }));
    await bare.goto(url);
    await bare.waitForTimeout(500);
    const { first: bareFirst, later: bareLater } = await timeTicks(bare);
    await expect(bare.locator("body[data-hydrated]")).toHaveCount(0);
    await bare.context().close();
    visits.push({ code, paint, shift, again, ...ticks, bareFirst, bareLater });
  }
  const of = (name: string) => median(visits.map((visit) => visit[name]));
  const bare = [of("bareFirst"), of("bareLater")].map(Math.round);
  console.log(`| What | Figure |
| --- | ---: |
| WASM and JS of a first visit, in brotli | ${Math.round(of("code") / 1000)} kB |
| Of the next visit | ${of("again")} bytes |
| Largest contentful paint | ${Math.round(of("paint"))} ms |
| Layout shift, at worst | ${Math.max(...visits.map(({ shift }) => shift)).toFixed(3)} |
| From the first tick to its frame | ${Math.round(of("first"))} ms |
| From a later tick to its frame | ${Math.round(of("later"))} ms |
| The browser's share: the same two with no script | ${bare.join(" and ")} ms |`);
});
