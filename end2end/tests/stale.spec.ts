// A save does what its preview showed, and undoes nobody's work.

import type { Page } from "@playwright/test";
import { AGENTS, expect, hydrated, press, row, test, tick } from "./fixtures";

const WRITER = `${AGENTS}/report-writer/permissions`;
const WRITER_API = "/projects/reports/agents/report-writer";
const CHANGED = "Someone has changed this since you looked";

const effect = (page: Page) => page.getByRole("region", { name: "Effect", exact: true });

for (const javaScriptEnabled of [true, false]) {
  test.describe(javaScriptEnabled ? "with JavaScript" : "without JavaScript", () => {
    let page: Page;
    let open: (path: string) => Promise<void>;

    test.beforeEach(async ({ demo, newWindow }) => {
      page = await newWindow({ javaScriptEnabled });
      await page.goto(demo.printed(/Demo Admin +(\S+)/));
      open = async (path) => {
        await page.goto(demo.url + path);
        if (javaScriptEnabled) await hydrated(page);
      };
    });

    const showEffect = async () => {
      if (!javaScriptEnabled) await press(page, "Show the effect");
      await expect(page.locator("[aria-busy]")).toHaveCount(0);
    };

    test("two edits of one agent both stay, whenever the other is made", async ({ demo }) => {
      await open(WRITER);
      await tick(page, "project.backend.read").check();
      await demo.api("PATCH", WRITER_API, { permissions: ["project.file.read"] });
      await press(page, "Review and commit");
      await expect(page.getByRole("region", { name: "Change of access" })).not.toContainText("connector.read");
      await demo.api("PATCH", WRITER_API, { permissions: ["project.trigger.read"] });
      await press(page, "Commit");
      await expect(page.getByText("Committed")).toBeVisible();
      const { permissions } = (await demo.api("GET", WRITER_API)).declared;
      expect(permissions).toEqual(["project.trigger.read", "project.backend.read"]);
    });

    test("a commit that would now give more than its review showed is shown again", async ({
      demo,
      expectedStatuses,
    }) => {
      expectedStatuses.push(409);
      await demo.api("PUT", `${WRITER_API}/ceiling`, { role: "reader" });
      await open(WRITER);
      await tick(page, "project.secret.read").check();
      await press(page, "Review and commit");
      await page.getByLabel("Commit message").fill("Mine");
      await demo.api("PUT", `${WRITER_API}/ceiling`, { role: "manager" });
      await press(page, "Commit");
      await expect(page.getByRole("alert")).toContainText(CHANGED);
      await expect(page.getByRole("region", { name: "Change of access" })).toContainText("+ project.secret.read");
      expect((await demo.api("GET", WRITER_API)).effective).not.toContain("project.secret.read");
      await press(page, "Commit");
      expect(demo.git("reports", "log", "-1", "--format=%s")).toBe("Mine\n");
    });

    test("a role's editor doesn't put back what another admin took", async ({ demo, expectedStatuses }) => {
      expectedStatuses.push(409);
      await open("/access/roles/reader");
      await demo.api("PUT", "/roles/reader", {
        name: "Viewer",
        permissions: ["project.file.read", "project.app.read"],
      });
      await tick(page, "project.agent.read").check();
      await showEffect();
      await expect(effect(page)).not.toContainText("connector.read");
      await demo.api("PUT", "/roles/reader", { name: "Viewer", permissions: ["project.file.read"] });
      await press(page, "Save");
      await expect(page.getByRole("alert")).toContainText(CHANGED);
      await press(page, "Save");
      expect(await demo.api("GET", "/roles/reader")).toMatchObject({
        name: "Viewer",
        permissions: ["project.read", "project.agent.read", "project.file.read"],
      });
    });

    test("an App's dialog doesn't let back in whom another admin shut out", async ({ demo, expectedStatuses }) => {
      expectedStatuses.push(409);
      const app = "/projects/reports/apps/reports-dashboard";
      await open("/projects/reports/apps?app=reports-dashboard&dialog=mode");
      await page.getByRole("checkbox", { name: /Demo Manager/ }).check();
      await showEffect();
      await demo.api("PUT", `${app}/access`, { mode: "private", people: [] });
      await press(page, "Save");
      await expect(page.getByRole("alert")).toContainText(CHANGED);
      await press(page, "Save");
      expect(await demo.api("GET", app)).toMatchObject({ mode: "private", people: ["user:manager@example.com"] });
    });

    test("a group's dialog doesn't put back whom another admin took out", async ({ demo, expectedStatuses }) => {
      expectedStatuses.push(409);
      await open("/access/groups/Analysts?dialog=add");
      await page.getByRole("checkbox", { name: /Demo Member/ }).check();
      await showEffect();
      await demo.api("DELETE", "/groups/Analysts/members/member@example.com");
      await press(page, "Save");
      await expect(page.getByRole("alert")).toContainText(CHANGED);
      await expect(effect(page)).toContainText("ops-assistant");
      expect((await demo.api("GET", "/groups/Analysts")).members).toBe(5);
      await press(page, "Save");
      expect((await demo.api("GET", "/groups/Analysts")).members).toBe(6);
    });

    test("two proposals for one agent both merge, and Back and Propose opens no second", async ({ demo, signIn }) => {
      await page.goto(demo.printed(/Demo Member +(\S+)/));
      for (const [item, number] of [
        ["connector:warehouse", 3],
        ["secret:RELEASE_SIGNING_KEY", 4],
      ]) {
        await open(`${WRITER}?allow=${item}&dialog=review`);
        await press(page, "Propose");
        await expect(page.getByText("Proposed.")).toBeVisible();
        await page.goBack();
        await press(page, "Propose");
        await expect(page).toHaveURL(new RegExp(`change-requests/${number}`));
      }
      for (const number of [3, 4]) {
        const manager = await signIn("Manager", `/projects/reports/change-requests/${number}`);
        await press(manager, "Merge");
        await expect(manager.getByText("Merged. It applies")).toBeVisible();
      }
      expect((await demo.api("GET", WRITER_API)).declared).toMatchObject({
        connectors: ["reports-dashboard-api", "warehouse"],
        secrets: ["REPORTS_API_KEY", "RELEASE_SIGNING_KEY"],
      });
    });

    test("a merge that would now give more than its review showed is shown again", async ({
      demo,
      expectedStatuses,
    }) => {
      expectedStatuses.push(409);
      await demo.api("PUT", `${WRITER_API}/ceiling`, { role: "reader" });
      const { number } = await demo.api("PATCH", WRITER_API, { permissions: "all", propose: true });
      await open(`/projects/reports/change-requests/${number}`);
      await demo.api("DELETE", `${WRITER_API}/ceiling`);
      await press(page, "Merge");
      await expect(page.getByRole("alert")).toContainText(CHANGED);
      await expect(page.getByRole("alert")).toBeInViewport();
      await expect(page.getByRole("region", { name: "Change of access" })).toContainText("+ project.delete");
    });

    test("an App's and a connector's forms don't put a former URL back", async ({ demo, expectedStatuses }) => {
      expectedStatuses.push(409);
      const app = "/projects/reports/apps/reports-dashboard";
      await open("/projects/reports/apps?app=reports-dashboard&dialog=edit");
      await demo.api("PATCH", app, { url: "https://moved.test/" });
      await page.getByLabel("Name").fill("Board");
      await press(page, "Save");
      expect(await demo.api("GET", app)).toMatchObject({ name: "Board", url: "https://moved.test/" });

      await open("/projects/reports/connectors?dialog=connector&id=warehouse");
      await demo.api("PUT", "/projects/reports/connectors/warehouse", { url: "https://moved.test/" });
      await page.getByLabel("Credential value").fill("hidden-new");
      await press(page, "Save");
      await expect(page.getByRole("alert")).toContainText("It is now HTTP at https://moved.test/");
    });

    test("a reload of what is shown once makes no second one", async ({ newWindow, expectedStatuses }) => {
      expectedStatuses.push(409);
      for (const path of ["/settings", "/projects/reports/settings"]) {
        await open(path);
        await page.getByRole("link", { name: /^New (project )?token$/ }).click();
        await page.getByRole("dialog").getByLabel("Name").fill("once");
        await page.getByRole("dialog").getByRole("button").last().click();
        await expect(page.getByRole("heading", { name: "Your new token" })).toBeVisible();
        await page.reload();
        await expect(page.getByRole("alert")).toContainText("You have made this token already");
        await open(path);
        await expect(row(page, "once")).toHaveCount(1);
      }

      await open("/access/members?dialog=invite");
      await page.getByLabel("Email").fill("new@example.com");
      await press(page, "Make the link");
      const link = await page.getByLabel("Invitation link").inputValue();
      await page.reload();
      await expect(page.getByRole("alert")).toContainText("A link for them has just been made");
      expect((await (await newWindow()).goto(link))?.status()).toBe(200);
      await press(page, "Make the link");
      await expect(page.getByLabel("Invitation link")).not.toHaveValue(link);
    });
  });
}

test("before the WASM arrives, only a ceiling whose effect is shown can be saved", async ({ demo, signIn }) => {
  const page = await signIn("Admin");
  await page.route("**/*.wasm", () => {});
  await page.goto(`${demo.url}/access/projects/reports?dialog=add&agent=ops-assistant`, { waitUntil: "commit" });
  await page.getByRole("radio", { name: "Reader" }).check();
  await expect(page.getByRole("button", { name: "Save" })).toBeHidden();
  await press(page, "Show the effect");
  await expect(page.locator("[inert] [name=role]:checked")).toHaveValue("reader");
  await press(page, "Change this");
  await expect(page.getByRole("radio", { name: "Reader" })).toBeChecked();
  await press(page, "Show the effect");
  await press(page, "Save");
  await expect(page.getByText("Saved.")).toBeVisible();
  expect((await demo.api("GET", "/projects/reports/agents/ops-assistant")).ceiling).toBe("reader");
});
