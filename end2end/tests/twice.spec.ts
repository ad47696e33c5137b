// Every form is sent twice, from two tabs that showed the same page. The second tab is stale by then. It must end on a
// page that says what happened, in sight, and change nothing more.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { AGENTS, expect, hydrated, PASSWORD, Server, test } from "./fixtures";
import { startMcpServer } from "./mcp-server";
import { connectRuntime } from "./runtime";

type Walk = {
  /** Its server function. For `access/change`, the kind of change too. */
  form: string;
  path: string | ((demo: Server) => Promise<string>);
  /** By label. */
  typed?: Record<string, string>;
  button: string;
  /** The event that is recorded again, where sending it again asks for one more. */
  repeats?: string;
};

const PROJECT = "/projects/reports";
const ACCESS = "/access/projects/reports";
const APP = `${PROJECT}/apps?app=reports-dashboard`;
const MANIFEST = `${PROJECT}/manifest?step=edit`;
const BLUEPRINT = `${AGENTS}/support-digest/blueprint`;

const walk = (form: string, path: Walk["path"], button: string, typed?: Walk["typed"], repeats?: string): Walk => ({
  form,
  path,
  button,
  typed,
  repeats,
});

/** Without JavaScript, a form with a preview can be confirmed once it is settled. */
const settled = (path: string) => `${path}&settled=yes`;
const change = (kind: string, path: Walk["path"], button: string) => walk(`access/change ${kind}`, path, button);

const session = (dialog: string) => async (demo: Server) => {
  const { id } = await demo.api("POST", `${PROJECT}/sessions`, { agent: "report-writer" });
  return `${PROJECT}/sessions/${id}?dialog=${dialog}`;
};
const token = (api: string, page: string, dialog: string) => async (demo: Server) =>
  `${page}?dialog=${dialog}&id=${(await demo.api("POST", `${api}/tokens`, { name: dialog })).id}`;
const branch = async (demo: Server) => {
  await demo.api("PUT", `${PROJECT}/files/notes.txt?branch=notes`, "Notes");
  return `${PROJECT}/change-requests?dialog=new`;
};

const AS_ADMIN: Walk[][] = [
  [
    walk("projects/create", "/projects?dialog=new", "Create project", { Name: "Other" }),
    walk("projects/update", "/projects/other/settings?dialog=rename", "Save", { Name: "Another" }),
    walk("projects/delete", "/projects/other/settings?dialog=delete", "Delete the project", { "Type its": "other" }),
    walk("agents/create", `${AGENTS}?dialog=new`, "Create agent", { Name: "helper" }),
    walk("agents/commit", `${AGENTS}/helper/permissions?allow=project.file.read&dialog=review`, "Commit"),
    walk("agents/make-default", `${AGENTS}?dialog=default&agent=helper`, "Commit"),
    walk("agents/rename", settled(`${AGENTS}/helper/settings?dialog=rename&name=aide`), "Rename"),
    walk("agents/remove", `${AGENTS}?dialog=remove&agent=aide`, "Remove agent"),
    walk("change-requests/open", branch, "Open it", { Branch: "notes", Title: "Notes" }),
    walk(
      "change-requests/comment",
      `${PROJECT}/change-requests/1`,
      "Add comment",
      { Your: "Fine." },
      "change_request.comment",
    ),
    walk("change-requests/merge", `${PROJECT}/change-requests/1`, "Merge"),
    walk("change-requests/close", `${PROJECT}/change-requests/2?dialog=close`, "Close it"),
    walk("triggers/fire", `${PROJECT}/triggers?id=weekly`, "Fire", {}, "trigger.fire"),
    walk("sessions/prompt", session("prompt"), "Send", { Prompt: "Go on." }, "session.prompt"),
    walk("sessions/stop", session("stop"), "Stop"),
    walk("manifest/commit", MANIFEST, "Commit", { "beeuni.yaml": "agents: {}\n" }),
  ],
  [
    walk("secrets/set", `${PROJECT}/secrets?dialog=secret`, "Save", { Name: "NEW", Value: "hidden-new" }),
    walk("secrets/remove", `${PROJECT}/secrets?dialog=remove-secret&id=NEW`, "Remove"),
    walk("connectors/set", `${PROJECT}/connectors?dialog=connector`, "Save", { Slug: "new", URL: "https://new.test" }),
    walk("connectors/remove", `${PROJECT}/connectors?dialog=remove-connector&id=new`, "Remove"),
    walk("backends/create", `${PROJECT}/backends?dialog=new`, "Create Backend", {
      Name: "new",
      URL: "http://127.0.0.1:1",
      "Admin key": "a key",
    }),
    walk("backends/key", `${PROJECT}/backends?dialog=key&id=new`, "Show the key", {}, "backend.read_key"),
    walk("backends/delete", `${PROJECT}/backends?dialog=delete&id=new`, "Delete"),
    walk("apps/create", settled(`${PROJECT}/apps?dialog=new&name=Wiki&url=https://wiki.test`), "Create App"),
    walk("apps/update", `${PROJECT}/apps?app=wiki&dialog=edit`, "Save", { Name: "Notes" }),
    walk("apps/review", `${PROJECT}/apps?app=wiki`, "Mark reviewed", {}, "app.review"),
    walk("apps/delete", `${PROJECT}/apps?app=wiki&dialog=delete`, "Delete"),
    walk("me/name", "/settings?dialog=name", "Save", { Name: "Demo Owner" }),
    walk("tokens/create", "/settings?dialog=token", "Create token", { Name: "mine" }),
    walk("project-tokens/create", `${PROJECT}/settings?dialog=token`, "Create token", { Name: "ci" }),
    walk("project-tokens/take-over", token(PROJECT, `${PROJECT}/settings`, "take-over"), "Take over"),
    walk("members/invite", "/access/members?dialog=invite", "Make the link", { Email: "new@example.com" }),
    walk("groups/create", "/access/groups?dialog=new", "Create group", { Name: "Team" }),
    walk("blueprints/order", BLUEPRINT, "Pause", {}, "blueprint.control"),
  ],
  [
    change("new_role", settled("/access/new-role?picked=yes&name=Small"), "Create role"),
    change("role", settled("/access/roles/small?picked=yes&name=Small&grant=project.file.read"), "Save"),
    walk("roles/delete", "/access/roles/small?dialog=delete", "Delete"),
    change("assignment", settled(`${ACCESS}?dialog=add&agent=ops-assistant&role=reader`), "Save"),
    change("default_ceiling", settled(`${ACCESS}?dialog=default&role=member`), "Save"),
    change("suspension", `${ACCESS}?dialog=suspend&agent=ops-assistant`, "Suspend"),
    change("runners", settled(`${AGENTS}/docs-gardener/people?dialog=add&who=group:Analysts`), "Save"),
    change("app_access", settled(`${APP}&dialog=mode&mode=project`), "Save"),
    change("app_block", `${APP}&dialog=block&agent=chart-builder`, "Block"),
    change("app_owner", settled(`${APP}&dialog=owner&who=user:manager@example.com`), "Hand over"),
    change("revoke_token", token("", "/settings", "revoke"), "Revoke"),
    change("revoke_project_token", token(PROJECT, `${PROJECT}/settings`, "revoke"), "Revoke"),
    change("group_members", settled("/access/groups/Analysts?dialog=add&who=user:manager@example.com"), "Save"),
    change("delete_group", "/access/groups/Analysts?dialog=delete", "Delete"),
    change("person", "/access/members/analyst1@example.com?dialog=deactivate", "Deactivate"),
    change("delete_person", "/access/members/analyst2@example.com?dialog=delete", "Delete"),
  ],
];

const CONNECTOR = `${PROJECT}/connectors/real`;

/** For an MCP connector whose tools have changed. */
const OF_A_CONNECTOR: Walk[] = [
  walk("connectors/test", CONNECTOR, "Test the connection", {}, "connector.test"),
  walk("connectors/review", CONNECTOR, "I have looked at the changes"),
  walk("connectors/limits", `${CONNECTOR}?dialog=limits`, "Save", { Calls: "5" }),
  walk("connectors/oauth", `${CONNECTOR}?dialog=oauth`, "Save", {
    "Token URL": "https://provider.test/token",
    "Authorization URL": "https://provider.test/authorize",
    "Client ID": "beeuni",
  }),
];

/** It only answers a link. */
const connect = walk("connectors/connect", `${CONNECTOR}?dialog=connect`, "Find its provider");

const NEWCOMER = { Name: "Newcomer", Password: PASSWORD };

/** On an empty server, from its first owner on. */
const FROM_OUTSIDE: Walk[] = [
  walk("setup", async (server) => server.printed(/(\/setup\S+)/), "Create the account", {
    ...NEWCOMER,
    Email: "owner@example.com",
  }),
  walk("me/password", "/settings?dialog=password", "Save", { Current: PASSWORD, New: `${PASSWORD}!` }),
  walk("sign-out", "/settings", "Sign out"),
  walk("sign-in-link", async (server) => pathIn(server.admin("sign-in-link", "owner@example.com")), "Sign in"),
  walk("sign-in", "/login", "Sign in", { Email: "owner@example.com", Password: `${PASSWORD}!` }),
];

const pathIn = (text: string) => text.replace(/.*?http:\/\/[^/]+(\S+).*/s, "$1");

const invitation = walk(
  "invitation",
  async (demo) => pathIn((await demo.api("POST", "/invitations", { email: "new@example.com", role: "member" })).link),
  "Create the account",
  NEWCOMER,
);

test("no form is left out", () => {
  const root = join(import.meta.dirname, "../../app/src");
  const files = readdirSync(root, { recursive: true, encoding: "utf8" }).filter((path) => path.endsWith(".rs"));
  const source = files.map((path) => readFileSync(join(root, path), "utf8")).join("\n");
  const endpoints = [...source.matchAll(/endpoint = "([^"]+)"/g)].map(([, endpoint]) => endpoint);
  const changes = source.match(/pub enum Change \{.*?\n\}/s)[0].matchAll(/^ {4}(\w+)/gm);
  const kinds = [...changes].map(([, kind]) => `access/change ${kind.replace(/\B[A-Z]/g, "_$&").toLowerCase()}`);
  // The editor's check as one types is no form.
  const forms = [...endpoints.filter((name) => !["access/change", "manifest/check"].includes(name)), ...kinds];
  const walked = [...AS_ADMIN.flat(), ...OF_A_CONNECTOR, connect, ...FROM_OUTSIDE, invitation].map(({ form }) => form);
  expect(walked.sort()).toEqual(forms.sort());
});

for (const javaScriptEnabled of [true, false]) {
  test.describe(javaScriptEnabled ? "with JavaScript" : "without JavaScript", () => {
    let tabs: Page[];

    test.beforeEach(async ({ newWindow, expectedStatuses }) => {
      test.setTimeout(240_000);
      expectedStatuses.push(400, 401, 404, 409);
      const first = await newWindow({ javaScriptEnabled });
      tabs = [first, await first.context().newPage()];
      // So low that a message at the end of a page would be out of sight.
      for (const tab of tabs) await tab.setViewportSize({ width: 1280, height: 500 });
    });

    async function click(tab: Page, name: string) {
      await tab.bringToFront();
      const answer = tab.waitForResponse(
        (response) => response.request().method() === "POST" && response.request().isNavigationRequest(),
      );
      await Promise.all([tab.waitForEvent("load"), tab.getByRole("button", { name, exact: true }).last().click()]);
      return answer;
    }

    /** Fills the form in both tabs and sends the first. Answers what sends the second. */
    async function sendOnce(server: Server, { form, path, typed, button }: Walk) {
      const url = server.url + (typeof path === "string" ? path : await path(server));
      for (const tab of tabs) {
        await tab.goto(url);
        if (javaScriptEnabled) await hydrated(tab);
        const fields = (await tab.getByRole("dialog").count()) ? tab.getByRole("dialog") : tab.getByRole("main");
        for (const [label, text] of Object.entries(typed ?? {}))
          await fields
            .getByLabel(new RegExp(`^${label}`))
            .first()
            .fill(text);
        if (path === MANIFEST) await click(tab, "Review and commit");
      }
      const first = await click(tabs[0], button);
      const sent = first.request().postData()?.replaceAll("%2F", "/") ?? form;
      for (const part of form.split(" ")) expect(sent, form).toContain(part);
      expect(first.status(), form).toBeLessThan(400);

      return async () => {
        const status = (await click(tabs[1], button)).status();
        expect(status, form).toBeLessThan(500);
        if (status >= 400) await expect.soft(tabs[1].getByRole("alert").first(), form).toBeInViewport();
        return status;
      };
    }

    async function walkAsAdmin(demo: Server, walks: Walk[]) {
      await tabs[0].goto(demo.printed(/Demo Admin +(\S+)/));
      const changes = async () => {
        const { items } = await demo.api("GET", "/audit?actor=admin@example.com&outcome=allowed&limit=20");
        return items.map(({ id, action }) => ({ id, action }));
      };
      for (const walk of walks) {
        const runtime = walk.path === BLUEPRINT ? await connectRuntime(demo) : undefined;
        const [before] = await changes();
        const sendAgain = await sendOnce(demo, walk);
        const [newest] = await changes();
        expect(newest.id, `${walk.form} changes something`).toBeGreaterThan(before.id);
        await sendAgain();
        const further = (await changes()).filter(({ id }) => id > newest.id).map(({ action }) => action);
        expect.soft(further, walk.form).toEqual(walk.repeats ? [walk.repeats] : []);
        await runtime?.stop();
      }
    }

    for (const walks of AS_ADMIN) test(`from ${walks[0].form} on`, ({ demo }) => walkAsAdmin(demo, walks));

    test("of a connector", async () => {
      const upstream = await startMcpServer("old");
      const demo = await new Server().start("--demo", "--allow-upstream", "127.0.0.1");
      const { url } = await demo.api("GET", `${PROJECT}/connectors/files`);
      await demo.api("PUT", CONNECTOR, { url, protocol: "mcp" });
      await demo.api("POST", `${CONNECTOR}/test`);
      await demo.api("PUT", CONNECTOR, { url: upstream.url });
      await walkAsAdmin(demo, OF_A_CONNECTOR);
      expect(await (await sendOnce(demo, connect))()).toBe(200);
      await demo.stop();
      upstream.stop();
    });

    test("from outside", async ({ fresh, demo }) => {
      const statuses = [];
      for (const walk of FROM_OUTSIDE) statuses.push(await (await sendOnce(fresh, walk))());
      statuses.push(await (await sendOnce(demo, invitation))());
      // A link and a former password work once. Signing in or out again does no harm.
      expect(statuses.map((status) => status >= 400)).toEqual([true, true, false, true, false, true]);
    });
  });
}
