import { AGENTS, expect, expectAccessible, hydrated, test } from "./fixtures";
import { connectRuntime } from "./runtime";

/** An agent's Permissions tab, with just these ticked. */
function drafting(agent: string, ...permissions: string[]): string {
  const ticks = permissions.map((name) => `&permission=project.${name}`).join("");
  return `${AGENTS}/${agent}/permissions?permissions=pick${ticks}`;
}

const PAGES = {
  projects: "/projects",
  "new-project": "/projects?dialog=new",
  agents: AGENTS,
  "new-agent": `${AGENTS}?dialog=new`,
  "remove-agent": `${AGENTS}?dialog=remove&agent=release-manager`,
  permissions: drafting("chart-builder", "file.read", "file.write", "connector.read", "app.read"),
  review: `${drafting("report-writer", "delete", "file.read")}&dialog=review`,
  manifest: "/projects/reports/manifest",
  "manifest-edit": "/projects/reports/manifest?step=edit",
  "agent-apps": `${AGENTS}/report-writer/apps?apps=pick&app=reports-dashboard&app=salary-planner&app=old-wiki`,
  "agent-people": `${AGENTS}/report-writer/people`,
  "add-runner": `${AGENTS}/release-manager/people?dialog=add&who=group:Analysts`,
  apps: "/projects/reports/apps",
  "app-access": "/projects/reports/apps?app=reports-dashboard",
  "app-mode": "/projects/reports/apps?app=reports-dashboard&dialog=mode&mode=public",
  "app-add-agent": "/projects/reports/apps?app=salary-planner&dialog=add-agent&agent=docs-gardener",
  "new-app": "/projects/reports/apps?dialog=new&name=Wiki",
  settings: "/projects/reports/settings",
  "project-token": "/projects/reports/settings?dialog=token",
  "agent-connectors": `${AGENTS}/report-writer/connectors`,
  "agent-tools": `${AGENTS}/support-digest/connectors`,
  "tools-connector": "/projects/reports/connectors/files",
  "tools-ceiling": "/access/roles/reader?picked=yes&was_connectors=%22all%22&may_call=helpdesk",
  "tools-limits": "/projects/reports/connectors/files?dialog=limits",
  "tools-oauth": "/projects/reports/connectors/helpdesk?dialog=oauth",
  "tools-fix": `${AGENTS}/support-digest/connectors?allow=connector:files+write_file&dialog=review`,
  "agent-secrets": `${AGENTS}/report-writer/secrets`,
  "agent-activity": `${AGENTS}/report-writer/activity`,
  triggers: "/projects/reports/triggers",
  connectors: "/projects/reports/connectors",
  "new-connection": "/projects/reports/my-resources?dialog=connector",
  secrets: "/projects/reports/secrets",
  "new-secret": "/projects/reports/secrets?dialog=secret",
  backends: "/projects/reports/backends",
  sessions: "/projects/reports/sessions",
  "my-resources": "/projects/reports/my-resources",
  "change-requests": "/projects/reports/change-requests",
  "change-request": "/projects/reports/change-requests/1",
  "agent-history": `${AGENTS}/report-writer/history`,
  "agent-settings": `${AGENTS}/report-writer/settings`,
  "agent-rename": `${AGENTS}/chart-builder/settings?dialog=rename&name=charts`,
  "agent-describe": `${AGENTS}/report-writer/settings?dialog=describe`,
  "agent-off": `${AGENTS}/report-writer/settings?dialog=off`,
  blueprint: `${AGENTS}/support-digest/blueprint`,
  check: "/projects/reports/check?subject=chart-builder&target=project.file.write",
  "check-person": "/projects/reports/check?subject=member@example.com&target=secret:REPORTS_API_KEY",
  "check-slip": "/projects/reports/check?subject=reprot-writer&target=warehouse",
  "listed-in-vain": `${AGENTS}/report-writer/secrets?secrets=pick&secret=TICKET_HOOK&secret=GONE`,
  proxy: "/projects/reports/apps?app=reports-dashboard&dialog=proxy",
  "audit-slip": "/access/audit?resource=dashboard",
  "account-role": "/access/members/manager@example.com?dialog=role&role=owner",
  trim: `${AGENTS}/ops-assistant/connectors?connectors=pick&connector=helpdesk&dialog=review`,
  "own-settings": "/settings",
  members: "/access/members",
  person: "/access/members/member@example.com",
  groups: "/access/groups",
  group: "/access/groups/Analysts",
  roles: "/access/roles",
  role: "/access/roles/reader?picked=yes&name=Reader&grant=project.gitops.merge&grant=project.file.read",
  "all-agents": "/access/agents",
  audit: "/access/audit",
  "project-access": "/access/projects/reports",
  add: "/access/projects/reports?dialog=add&agent=ops-assistant&role=member",
};

const MEMBER_PAGES = {
  "my-apps": "/apps",
  "app-review": "/projects/reports/apps?app=reports-dashboard",
  "ask-admin": "/access/projects/reports?dialog=add&agent=chart-builder&needs=project.file.write",
  propose: `${drafting("report-writer", "file.read", "trigger.read")}&dialog=review`,
};

/** Pages that the demo has only once something has been made, merged, closed or locked. */
async function endedStates(demo) {
  const project = (method, path, body?) => demo.api(method, `/projects/reports/${path}`, body);
  const propose = () => project("PATCH", "agents/docs-gardener", { connectors: ["warehouse"], propose: true });
  const closed = await propose();
  await project("POST", `change-requests/${closed.number}/close`);
  const merged = await propose();
  const { commit } = await project("POST", `change-requests/${merged.number}/merge`, {
    head_commit: merged.head_commit,
  });
  await project("PUT", "apps/data-dictionary/access", { mode: "password", password: "hidden-password" });
  const token = await project("POST", "tokens", { name: "Nightly job", agents: ["report-writer"] });
  await project("POST", "sessions", { agent: "report-writer" });
  const conflicting = await project("PATCH", "agents/legacy-exporter", { enabled: true, propose: true });
  await project("DELETE", "agents/legacy-exporter");
  return {
    "conflicting-request": `/projects/reports/change-requests/${conflicting.number}`,
    "removed-agent": `${AGENTS}/legacy-exporter/history`,
    "revoke-token": `/settings?dialog=revoke&id=${(await project("GET", "tokens?q=Nightly+job")).items[0].made_with}`,
    "take-over": `/projects/reports/settings?dialog=take-over&id=${token.id}`,
    "closed-request": `/projects/reports/change-requests/${closed.number}`,
    "merged-request": `/projects/reports/change-requests/${merged.number}`,
    revert: `${AGENTS}/docs-gardener/history?dialog=revert&id=${commit}`,
    "app-password": "/projects/reports/apps/data-dictionary/enter?state=a",
  };
}

// SCREENSHOTS=FOLDER also saves a picture of each. PAGES=PATTERN visits only those whose name matches.
for (const [colorScheme, width] of [
  ["light", 1440],
  ["dark", 1440],
  ["light", 360],
  ["dark", 360],
] as const) {
  test(`every page is accessible and fits, ${colorScheme} at ${width} px`, async ({ demo, signIn }) => {
    test.setTimeout(300_000);
    const admin = await signIn("Admin");
    const sessions = await demo.api("GET", "/projects/reports/sessions");
    const session = `/projects/reports/sessions/${sessions.items.at(-1).id}`;
    const member = await signIn("Member");
    let runtime: Awaited<ReturnType<typeof connectRuntime>>;
    const visits = [
      ...Object.entries({ ...PAGES, session, ...(await endedStates(demo)) }).map((visit) => [admin, ...visit]),
      ...Object.entries(MEMBER_PAGES).map((visit) => [member, ...visit]),
      [admin, "blueprint-connected", PAGES.blueprint],
    ];
    for (const page of [admin, member]) {
      page.on("dialog", (dialog) => dialog.accept());
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 960 });
    }
    for (const [page, name, path] of visits) {
      if (!name.match(process.env.PAGES ?? "")) continue;
      if (name === "blueprint-connected") runtime = await connectRuntime(demo);
      expect((await page.goto(demo.url + path))?.status(), name).toBe(200);
      await hydrated(page);
      if (process.env.SCREENSHOTS)
        await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${colorScheme}-${width}.png` });
      expect
        .soft(await page.evaluate(() => document.documentElement.scrollWidth), `the width of ${name}`)
        .toBeLessThanOrEqual(width);
      for (const dialog of await page.getByRole("dialog").all())
        await expect.soft(dialog.getByRole("heading").first(), `the title of ${name}`).toBeInViewport();
      await expectAccessible(page);
    }
    await runtime?.stop();
  });
}
