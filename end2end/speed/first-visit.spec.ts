// A measurement for scripts/bench, not a check: it prints a table.
import { AGENTS, hydrated, test, tick } from "../tests/fixtures";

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

test("the permissions page, with the CPU slowed 4× on a 10 Mbit/s link", async ({ demo, signIn }) => {
  test.setTimeout(300_000);
  const visits = [];
  for (let visit = 0; visit < 7; visit++) {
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
    const load = async () => {
      await page.goto(`${demo.url}${AGENTS}/report-writer/permissions`);
      await hydrated(page);
      await page.waitForTimeout(500);
      const files = await page.evaluate(() => performance.getEntriesByType("resource").map((entry) => entry.toJSON()));
      return files
        .filter(({ name }) => /\.(js|wasm)$/.test(name))
        .reduce((sum, { transferSize }) => sum + transferSize, 0);
    };
    const code = await load();
    const ticks = [];
    for (const permission of ["write", "delete", "audit.read", "members.read", "agent.read"]) {
      await tick(page, `project.${permission}`).click();
      await page.waitForTimeout(300);
      ticks.push(await page.evaluate("seen.tick"));
    }
    const { paint, shift } = await page.evaluate<Record<string, number>>("seen");
    page.on("dialog", (dialog) => dialog.accept());
    visits.push({ code, paint, shift, first: ticks[0], later: median(ticks.slice(1)), again: await load() });
    await page.close();
  }
  const of = (name: string) => median(visits.map((visit) => visit[name]));
  console.log(`| What | Figure |
| --- | ---: |
| WASM and JS of a first visit, in brotli | ${Math.round(of("code") / 1000)} kB |
| Of the next visit | ${of("again")} bytes |
| Largest contentful paint | ${Math.round(of("paint"))} ms |
| Layout shift, at worst | ${Math.max(...visits.map(({ shift }) => shift)).toFixed(3)} |
| From the first tick to its frame | ${Math.round(of("first"))} ms |
| From a later tick to its frame | ${Math.round(of("later"))} ms |`);
});
