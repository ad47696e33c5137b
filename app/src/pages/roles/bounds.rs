//! The part of a role's editor that counts where the role is a ceiling: connectors, tools, routes and secrets.

use crate::ui::{Choice, Field, FieldName, hidden_fields};
use crate::web::Visit;
use api::Problem;
use leptos::prelude::*;
use policy::{Bounds, Entry, Grant, GrantKind, Item};
use service::Wanted;
use std::collections::BTreeSet;

/// One list, and its fields: of its ticks, of what is typed, and of what the page began with.
struct List {
    kind: GrantKind,
    ticks: &'static str,
    typed: &'static str,
    was: &'static str,
    legend: &'static str,
    everything: &'static str,
    others: &'static str,
    hint: &'static str,
}

const LISTS: [List; 3] = [
    List {
        kind: GrantKind::Connectors,
        ticks: "may_call",
        typed: "connectors",
        was: "was_connectors",
        legend: "What its agents may call",
        everything: "Every connector",
        others: "Other connectors, tools and routes",
        hint: "With commas between them, such as `files read_*, github GET /repos/acme/**`.",
    },
    List {
        kind: GrantKind::AskFirst,
        ticks: "must_ask",
        typed: "ask_first",
        was: "was_ask_first",
        legend: "What needs a person's approval",
        everything: "Every call",
        others: "Other calls that need approval",
        hint: "Such as `github POST /**`.",
    },
    List {
        kind: GrantKind::Secrets,
        ticks: "may_receive",
        typed: "secrets",
        was: "was_secrets",
        legend: "What its agents may receive",
        everything: "Every secret",
        others: "Other secrets",
        hint: "Their names, with commas between them.",
    },
];

impl List {
    fn of<'b>(&self, bounds: &'b Bounds) -> &'b Grant {
        match self.kind {
            GrantKind::Connectors => &bounds.connectors,
            GrantKind::AskFirst => &bounds.ask_first,
            _ => &bounds.secrets,
        }
    }

    /// The ticks that were made since the editor showed `was`, on the list as it is now.
    fn drafted(&self, visit: &Visit, present: &Bounds) -> Grant {
        let Some(was) = visit.query.get(self.was).and_then(|json| serde_json::from_str(json).ok()) else {
            return self.of(present).clone();
        };
        let typed =
            visit.query.get(self.typed).unwrap_or_default().split(',').map(str::trim).filter(|entry| !entry.is_empty());
        let entries = Grant::only(visit.query.all(self.ticks).into_iter().chain(typed.map(String::from)).collect());
        let edited = if entries.covers(Grant::WILDCARD) { Grant::All } else { entries };
        service::rebase_list(self.kind, &was, &edited, self.of(present))
    }
}

pub fn drafted(visit: &Visit, present: &Bounds) -> Bounds {
    let [connectors, ask_first, secrets] = LISTS.map(|list| list.drafted(visit, present));
    Bounds { connectors, secrets, ask_first }
}

/// The connectors, tools and secrets of the account's projects.
pub async fn known(visit: &Visit) -> Result<Vec<Item>, Problem> {
    let mut known = Vec::new();
    for kind in ["connector:", "secret:"] {
        let addresses = visit.service.suggest(&visit.caller, None, Wanted::Target, kind).await?;
        known.extend(
            addresses.iter().filter(|address| address.starts_with(kind)).filter_map(|address| Item::parse(address)),
        );
    }
    Ok(known)
}

pub fn fields(visit: &Visit, present: &Bounds, known: &[Item]) -> AnyView {
    let list = |list: List| {
        let saved = list.of(present);
        let drafted = list.drafted(visit, present);
        let typed = visit.query.get(list.typed).unwrap_or_default();
        let is_typed = |entry: &str| typed.split(',').any(|own| own.trim() == entry);
        let offered =
            known.iter().filter(|item| item.kind.is_of_calls() == list.kind.is_of_calls()).map(|item| &item.name);
        let entries = BTreeSet::from_iter(
            offered.chain(saved.listed()).chain(drafted.listed().iter().filter(|entry| !is_typed(entry))),
        );
        let choice = |entry: &String| {
            let checked = drafted != Grant::All && drafted.covers(entry) && !is_typed(entry);
            let detail = if list.kind.is_of_calls() && Entry::of(entry).slug == entry { "All of it" } else { "" };
            view! { <Choice name=list.ticks value=entry.clone() checked=checked label=entry.clone() detail=detail /> }
        };
        let choices = entries.into_iter().map(choice).collect_view();
        let is_all = drafted == Grant::All;
        view! {
            {hidden_fields([(list.was, serde_json::json!(saved).to_string())])}
            <fieldset>
                <legend>{list.legend}</legend>
                <div class="choices bounds">
                    <Choice
                        name=list.ticks
                        value=Grant::WILDCARD.into()
                        checked=is_all
                        label=list.everything.into()
                        detail="Also those that are added later"
                    />
                    {choices}
                </div>
            </fieldset>
            <Field label=list.others name=FieldName::of_page(list.typed) hint=list.hint />
        }
    };
    view! {
        <section class="card padded stack" aria-label="As a ceiling">
            <div>
                <h2>"As a ceiling"</h2>
                <p class="muted">
                    "These count only for the agents that this role caps. Each still gets only what it declares."
                </p>
            </div>
            {LISTS.map(list)}
        </section>
    }
    .into_any()
}

/// For someone who can't change them.
pub fn in_words(bounds: &Bounds) -> AnyView {
    let facts = LISTS.map(|list| {
        view! {
            <dt>{list.legend}</dt>
            <dd>{list.of(bounds).to_string()}</dd>
        }
    });
    view! {
        <section class="card padded stack" aria-label="As a ceiling">
            <h2>"As a ceiling"</h2>
            <dl class="facts">{facts}</dl>
        </section>
    }
    .into_any()
}
