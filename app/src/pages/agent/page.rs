use super::draft::{Draft, EditorContext, Mode, fields};
use super::editor::AgentEditor;
use super::names::Offers;
use super::picker::FILTER_FIELD;
use crate::fault::Fault;
use crate::pages::agents::state_badges;
use crate::ui::Fill::{Hidden, Typed};
use crate::ui::{
    Action, CommitForm, Heading, Modal, Tone, after_commit, badge, crumb, field, from_now, linked_issues, own_page,
    submission, utc,
};
use crate::ui::{notice, prose};
use crate::web::{Dialog, Page, Visit, current_visit};
use api::{Agent, AgentPatch, Code, GrantUse, Issue, ListQuery, Problem, Usage, count_people, paths, short_commit};
use leptos::prelude::*;
use policy::{CeilingSource, Grant, GrantKind, Item, Permission, Use};
use service::{AgentDetail, Detail, Ownership};
use std::collections::HashMap;

/// How many names a picker offers at once, beside those that are picked.
const OFFERED: usize = 100;
const REBASED: &str = "`beeuni.yaml` has changed since you began. Your ticks are made on the agent as it is now. \
    What others took away stays away, and unticking from a grant that is now All leaves just your list.";

pub async fn permissions(visit: Visit) -> Result<Page, Problem> {
    Frame::load(&visit).await?.show(visit, "permissions", None, || ().into_any()).await
}

pub async fn apps(visit: Visit) -> Result<Page, Problem> {
    let mut frame = Frame::load(&visit).await?;
    let (picked, found) = frame.wanted(&visit, GrantKind::Apps);
    let apps = visit
        .service
        .list_app_offers(&visit.caller, &frame.context.project, &frame.context.agent.name, &found, &picked)
        .await?;

    frame.offer(
        picked,
        apps.items.into_iter().map(|app| (app.slug, format!("{} · {}", app.name, app.gate.mode.label()))),
        apps.next.is_some(),
    );
    frame.show(visit, fields(GrantKind::Apps).0, None, || ().into_any()).await
}

pub async fn connectors(visit: Visit) -> Result<Page, Problem> {
    let mut frame = Frame::load(&visit).await?;
    let (picked, found) = frame.wanted(&visit, GrantKind::Connectors);
    let mut protocols = HashMap::new();
    let mut tools = HashMap::new();
    if visit.holds(Permission::ConnectorRead) {
        let connectors = visit
            .service
            .list_connectors(&visit.caller, &frame.context.project, Ownership::Shared, &found, &picked)
            .await?;
        protocols.extend(connectors.items.iter().map(|connector| (connector.slug.clone(), connector.protocol)));
        tools = visit.service.list_tools(&visit.caller, &frame.context.project).await?;
        let detail =
            |connector: api::Connector| (connector.slug, format!("{} · {}", connector.protocol.label(), connector.url));
        frame.offer(picked, connectors.items.into_iter().map(detail), connectors.next.is_some());
    } else {
        frame.offer_only(picked, Permission::ConnectorRead);
    }
    let sides = [frame.context.agent.declared.clone(), frame.draft.declared()];
    let parts = sides.iter().flat_map(|side| side.connectors.listed()).filter(|entry| entry.contains(' '));
    let named = Vec::from_iter(parts.chain(sides.iter().flat_map(|side| side.ask_first.listed())));
    let connectors = frame.offers.items.iter().map(|(slug, _)| (slug.clone(), protocols.get(slug).copied())).collect();
    frame.offers.calls = super::offered_calls::offered_calls(connectors, tools, &frame.usage.calls, &named);
    frame.show(visit, fields(GrantKind::Connectors).0, None, || ().into_any()).await
}

pub async fn secrets(visit: Visit) -> Result<Page, Problem> {
    let mut frame = Frame::load(&visit).await?;
    let (picked, found) = frame.wanted(&visit, GrantKind::Secrets);
    if visit.holds(Permission::SecretRead) {
        let secrets = visit
            .service
            .list_secrets(&visit.caller, &frame.context.project, Ownership::Shared, &found, &picked)
            .await?;
        let detail = |secret: &api::Secret| {
            if secret.signs_webhook {
                "It signs a webhook, so no session receives it.".into()
            } else {
                format!("Set {}", utc(secret.updated_at))
            }
        };
        frame.offer(
            picked,
            secrets.items.iter().map(|secret| (secret.name.clone(), detail(secret))),
            secrets.next.is_some(),
        );
    } else {
        frame.offer_only(picked, Permission::SecretRead);
    }
    frame.show(visit, fields(GrantKind::Secrets).0, None, || ().into_any()).await
}

/// What every tab of an agent shows around its own content.
pub struct Frame {
    pub context: EditorContext,
    draft: Draft,
    commit: String,
    issues: Vec<Issue>,
    offers: Offers,
    pub usage: Usage,
}

impl Frame {
    pub async fn load(visit: &Visit) -> Result<Self, Problem> {
        let project = visit.in_path("project").to_owned();
        let AgentDetail { agent, ceiling, bounds, commit, issues } =
            visit.service.get_agent(&visit.caller, &project, visit.in_path("agent")).await?;
        let detail = if visit.path().ends_with("/activity") { Detail::ByDay } else { Detail::Totals };
        let usage = visit.service.usage(&visit.caller, &project, &agent.name, detail).await?;
        let draft = draft_in_address(visit, &project, &agent, &commit).await?;
        let [allowed, dropped] = [paths::GRANT, paths::TAKE].map(|field| visit.query.get(field).and_then(Item::parse));
        let drafted = draft.declared().beyond(&agent.declared).into_iter().chain(allowed.clone()).collect();
        let surroundings = visit.service.surroundings(&visit.caller, &project, &agent.name, drafted).await?;
        let base = commit.clone();
        let cannot_edit = visit.cannot_edit_agents();
        let context = EditorContext {
            project,
            agent,
            ceiling,
            bounds,
            surroundings,
            uses: Vec::new(),
            base,
            cannot_edit,
            proposes: visit.proposes(),
            cannot_change_ceiling: visit.lacks_admin("change a ceiling"),
        };
        let mut frame = Self { context, draft, commit, issues, offers: Offers::default(), usage };
        frame.draft_fix(allowed, dropped);
        Ok(frame)
    }

    /// What the link of a refusal or a finding asks for.
    fn draft_fix(&mut self, allowed: Option<Item>, dropped: Option<Item>) {
        let needed =
            allowed.into_iter().flat_map(|item| Use::of(item).needs(|app| self.context.surroundings.gate(app)));
        for (item, is_on) in needed.map(|item| (item, true)).chain(dropped.map(|item| (item, false))) {
            let choice = self.draft.choice_mut(item.kind);
            if choice.mode != Mode::All && choice.is_ticked(&item.name) != is_on {
                choice.tick(&item.name, is_on, Vec::new);
            }
        }
    }

    fn trim_url(&self, tab: &str) -> String {
        let mut draft = Draft::of(&self.context.agent);
        self.usage.trim.iter().flat_map(AgentPatch::grants).for_each(|(kind, grant)| draft.set(kind, &grant));
        format!("{}&dialog=review&of=trim", self.context.url(tab, &draft))
    }

    /// The names that the file or the draft has.
    pub fn picked(&self, kind: GrantKind) -> Vec<String> {
        let mut names =
            [self.context.agent.declared.grant(kind).listed(), self.draft.choice(kind).grant().listed()].concat();
        names.iter_mut().for_each(|name| name.truncate(policy::Entry::of(name).slug.len()));
        names.sort();
        names.dedup();
        names
    }

    /// The picked names, and which others to offer. Under All that is every one, since unticking one
    /// turns All into a list of the rest.
    fn wanted(&self, visit: &Visit, kind: GrantKind) -> (Vec<String>, ListQuery) {
        let every = ListQuery { limit: Some(ListQuery::MAX_LIMIT), ..ListQuery::default() };
        (
            self.picked(kind),
            if self.draft.choice(kind).grant() == Grant::All { every } else { visit.search(FILTER_FIELD, "", OFFERED) },
        )
    }

    /// A picked name that isn't among `found` comes first, marked as naming nothing.
    pub fn offer(&mut self, picked: Vec<String>, found: impl Iterator<Item = (String, String)>, has_more: bool) {
        let found: Vec<_> = found.map(|(name, detail)| (name, Some(detail))).collect();
        let missing =
            picked.into_iter().filter(|name| found.iter().all(|(known, _)| known != name)).map(|name| (name, None));
        self.offers = Offers { items: [missing.collect(), found].concat(), has_more, calls: Vec::new() };
    }

    /// For a viewer who may not list the project's own.
    fn offer_only(&mut self, picked: Vec<String>, lacking: Permission) {
        let detail = format!("Whether it exists takes {lacking} to see.");
        self.offers = Offers {
            items: picked.into_iter().map(|name| (name, Some(detail.clone()))).collect(),
            ..Offers::default()
        };
    }

    pub async fn show(
        self,
        visit: Visit,
        tab: &'static str,
        dialog: Option<Dialog>,
        content: impl FnOnce() -> AnyView + Send + 'static,
    ) -> Result<Page, Problem> {
        let trim = (self.trim_url(tab), self.usage.why_untrimmed().or(visit.cannot_edit_agents()));
        let refused = self.usage.refused;
        let Self { mut context, draft, commit, issues, offers, usage } = self;
        context.uses =
            usage.grants.into_iter().filter(|grant| fields(grant.item.kind).0 == tab).map(last_use).collect();
        let dialog = match visit.param("dialog") {
            Some("review") => {
                let message =
                    usage.trim.and_then(|trim| trim.message).filter(|_| visit.query.get("of") == Some("trim"));
                let patch = AgentPatch { base: Some(context.base.clone()), message, ..draft.patch(&context.agent) };
                let form = commit_form(&visit, &context.project, &context.agent.name, patch, visit.path().into()).await;
                let title = context.review_label();
                let is_rebased = visit.query.get("base").is_some_and(|base| base != commit);
                Some(Dialog::new(move || {
                    view! {
                        <Modal title=title wide=true>
                            {is_rebased.then(|| notice(Tone::Plain, view! { <p>{prose(REBASED)}</p> }))}
                            {form()}
                        </Modal>
                    }
                }))
            }
            _ => dialog,
        };
        let all = [
            ("permissions", "Beeuni permissions", true),
            ("apps", "Apps", context.surroundings.gates.is_some()),
            ("connectors", "Connectors", true),
            ("secrets", "Secrets", true),
            ("people", "People", visit.holds(Permission::MembersRead)),
            ("history", "History", true),
            ("activity", "Activity", visit.holds(Permission::SessionRead)),
            ("blueprint", "Blueprint", context.agent.blueprint.is_some()),
            ("settings", "Settings", true),
        ];
        let tabs = all
            .into_iter()
            .filter(|(.., is_shown)| *is_shown)
            .map(|(key, label, _)| (key.into(), label.into()))
            .collect();

        let title = context.agent.name.clone();
        let body = move || {
            let filter = visit.query.get(FILTER_FIELD).unwrap_or_default().to_owned();
            let issues = (!issues.is_empty())
                .then(|| view! { <div class="card padded">{linked_issues(&context.project, &issues)}</div> });
            let refused = (tab != "activity" && visit.holds(Permission::SessionRead)).then_some(refused);
            let heading = heading(&context, &commit, refused.unwrap_or_default(), trim);
            let content = content();
            view! {
                {heading}
                {issues}
                <AgentEditor context=context draft=draft tabs=tabs tab=tab.into() offers=offers filter=filter>
                    {content}
                </AgentEditor>
            }
        };
        Ok(Page::new(title, body).with_dialog(dialog))
    }
}

/// The ticks that the address holds, made on the agent as it is at `commit`.
async fn draft_in_address(visit: &Visit, project: &str, agent: &Agent, commit: &str) -> Result<Draft, Problem> {
    let draft = Draft::from_params(agent, &visit.query);
    let Some(base) = visit.query.get("base").filter(|base| *base != commit) else { return Ok(draft) };
    let patch = AgentPatch { base: Some(base.into()), ..draft.patch(agent) };
    let mut rebased = draft;
    for (kind, grant) in visit.service.rebase_patch(&visit.caller, project, &agent.name, patch).await?.grants() {
        rebased.set(kind, &grant);
        if kind == GrantKind::Permissions {
            rebased.ignored = agent.ignored.iter().filter(|entry| grant.listed().contains(entry)).cloned().collect();
        }
    }
    Ok(rebased)
}

fn last_use(GrantUse { item, last_used, unused, .. }: GrantUse) -> (String, String, bool) {
    let words = match (last_used.map(from_now), unused) {
        (Some(ago), true) => format!("Unused, last {ago}"),
        (Some(ago), false) => format!("Used {ago}"),
        (None, true) => "Unused".into(),
        (None, false) => "No use yet".into(),
    };
    (item.name, words, unused)
}

fn heading(
    EditorContext { project, agent, .. }: &EditorContext,
    commit: &str,
    refused: u64,
    (trim, untrimmed): (String, Option<String>),
) -> AnyView {
    let mut badges = state_badges(agent);
    let ceiling = if agent.ceiling_source == CeilingSource::Default {
        agent.ceiling_name.clone()
    } else {
        format!("Ceiling: {}", agent.ceiling_name)
    };
    badges.push(badge(Tone::Plain, ceiling));
    let runners = if agent.runners == 0 { "Nobody".into() } else { count_people(agent.runners) };
    let once = if agent.runners == 0 || agent.can_start() { "" } else { ", once it can start" };
    let lead = view! {
        {agent
            .description
            .clone()
            .map(|description| {
                view! {
                    <span>{description}</span>
                    " "
                }
            })}
        {format!("{runners} can run it{once}. Declared in ")}
        <a href=paths::manifest_line(project, agent.line)>
            <code>"beeuni.yaml"</code>
        </a>
        " at "
        <code>{short_commit(commit).to_owned()}</code>
        ". "
        {(refused > 0)
            .then(|| {
                view! {
                    <a href=paths::agent_tab(
                        project,
                        &agent.name,
                        "activity",
                    )>{api::count(refused as usize, "refusal")}" lately"</a>
                    "."
                }
            })}
    };
    let trail = vec![crumb("Customize", None), crumb("Agents", Some(paths::agents(project)))];
    let check = paths::check(project, &agent.name, "");
    view! {
        <Heading title=agent.name.clone() trail=trail badges=badges lead=lead.into_any()>
            <Action label="Can it…?" href=check />
            <Action label="Trim to what was used" href=trim unless=untrimmed />
        </Heading>
    }
    .into_any()
}

/// Tries a patch, and answers the form that shows its two diffs and commits it.
pub async fn commit_form(
    visit: &Visit,
    project: &str,
    agent: &str,
    patch: AgentPatch,
    next: String,
) -> impl FnOnce() -> AnyView + Send + use<> {
    let dry_run = AgentPatch { dry_run: true, ..patch.clone() };
    let outcome = visit.service.patch_agent(&visit.caller, project, agent, dry_run).await;
    let base = outcome.as_ref().ok().and_then(|saved| saved.commit.clone());
    let grants = serde_json::json!(AgentPatch { propose: visit.proposes(), ..patch.clone() }).to_string();
    let sends = submission!(CommitGrants {
        project: Hidden(project.into()),
        agent: Hidden(agent.into()),
        grants: Hidden(grants),
        base: Hidden(base),
        message: Typed,
        next: Hidden(Some(next))
    });
    let unless = visit.cannot_edit_agents();
    let proposes = visit.proposes();
    move || {
        view! {
            <CommitForm
                sends=sends
                message=field!(CommitGrants.message)
                outcome=outcome
                unless=unless
                proposes=proposes
            />
        }
        .into_any()
    }
}

/// `grants` is the JSON of the very patch that was reviewed.
#[server(prefix = "/fn", endpoint = "agents/commit")]
async fn commit_grants(
    project: String,
    agent: String,
    grants: String,
    base: Option<String>,
    message: Option<String>,
    next: Option<String>,
) -> Result<String, Fault> {
    let visit = current_visit();
    let patch: AgentPatch = serde_json::from_str(&grants).map_err(|error| Code::BadInput.because(error.to_string()))?;
    let message = message.filter(|typed| !typed.trim().is_empty()).or(patch.message.clone());
    let patch = AgentPatch { base, message, dry_run: false, ..patch };
    let patch = visit.service.rebase_patch(&visit.caller, &project, &agent, patch).await?;
    if patch.propose {
        let request = visit.service.propose_agent_patch(&visit.caller, &project, &agent, patch).await?;
        return Ok(crate::ui::after(&paths::change_request(&project, request.number), "proposed"));
    }
    let saved = visit.service.patch_agent(&visit.caller, &project, &agent, patch).await?;
    Ok(after_commit(&own_page(next), &saved))
}
