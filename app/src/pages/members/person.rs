//! One person, and where each of their accesses comes from.

use super::{InvitePerson, invitation_link, role_radios, state_badges};
use crate::pages::change::{Change, Preview};
use crate::pages::hub;
use crate::ui::Fill::{Hidden, Omitted};
use crate::ui::{Action, Form, Heading, Tone, after, badge, submission};
use crate::web::{Dialog, Page, Visit};
use api::{Person, PersonAccess, PersonPatch, Problem, paths};
use leptos::prelude::*;
use policy::AccountRole;

pub async fn page(visit: Visit) -> Result<Page, Problem> {
    let PersonAccess { person, groups, projects } =
        visit.service.get_person(&visit.caller, visit.in_path("email")).await?;
    let dialog = match invitation_link(&visit) {
        None => dialog(&visit, &person).await,
        link => link,
    };
    let title = person.name.clone();
    let body = move || {
        let own_role = visit.viewer().map_or(AccountRole::Member, |viewer| viewer.person.role);
        let unless = visit.lacks_admin("change a person").or_else(|| {
            own_role
                .may_change_person(person.role, person.role)
                .err()
                .map(|_| "Only an owner can change an owner. Ask one.".into())
        });
        let action = |label: &'static str, dialog: &str| {
            let href = visit.url_with(&[("dialog", dialog)]);
            view! { <Action label=label href=href unless=unless.clone() /> }
        };
        let actions = [
            action("Change role", "role"),
            if person.active { action("Deactivate", "deactivate") } else { action("Reactivate", "reactivate") },
            action("Delete", "delete"),
        ];
        let again = (person.invited && person.active && unless.is_none()).then(|| {
            let sends = submission!(InvitePerson {
                email: Hidden(person.email.clone()),
                role: Hidden(person.role),
                may_change: Omitted
            })
            .only_once();
            view! {
                <Form sends=sends>
                    <button class="button">"New invitation link"</button>
                </Form>
            }
        });
        let group = |name: String| {
            view! {
                <li>
                    <a href=visit.is_admin().then(|| paths::below(paths::GROUPS, &name))>{name.clone()}</a>
                </li>
            }
        };
        let groups = match groups.is_empty() {
            true => view! { <p class="muted">"In no group."</p> }.into_any(),
            false => view! { <ul class="actions">{groups.into_iter().map(group).collect_view()}</ul> }.into_any(),
        };
        let badges = [badge(Tone::Plain, person.role.label())].into_iter().chain(state_badges(&person)).collect();
        view! {
            <Heading
                title=person.name
                trail=hub::trail("Members", paths::MEMBERS)
                badges=badges
                lead=person.email.into_any()
            >
                {again}
                {actions}
            </Heading>
            <h2>"Groups"</h2>
            {groups}
            <h2>"Access, and where it comes from"</h2>
            {hub::access_table(projects)}
        }
    };
    Ok(Page::new(title, body).with_dialog(dialog))
}

async fn dialog(visit: &Visit, person: &Person) -> Option<Dialog> {
    let email = person.email.clone();
    let name = &person.name;
    let change = |role, active| Change::Person { email: email.clone(), patch: PersonPatch { role, active } };
    Some(match visit.param("dialog")? {
        "role" => {
            let picked = visit.query.get("role").and_then(AccountRole::parse);
            let shown = picked.unwrap_or(person.role).key();
            Preview::of(visit, picked.map(|role| Ok(change(Some(role), None)))).await.dialog(
                format!("The account role of {name}"),
                "Save",
                move || role_radios(shown),
            )
        }
        "deactivate" => {
            change(None, Some(false))
                .dialog(
                    visit,
                    format!("Deactivate {name}"),
                    "Their sign-ins, tokens and sessions end for good. Their roles are kept, in case they come back.",
                    "Deactivate",
                )
                .await
        }
        "reactivate" => {
            change(None, Some(true))
                .dialog(
                    visit,
                    format!("Reactivate {name}"),
                    "They can sign in again, with the roles that they had.",
                    "Reactivate",
                )
                .await
        }
        "delete" => {
            let note = "Their roles, groups and grants go with them, and their Apps are left without an owner. \
                The audit log keeps what they did.";
            Change::DeletePerson { email }
                .dialog_leading_to(visit, format!("Delete {name}"), note, "Delete", after(paths::MEMBERS, "deleted"))
                .await
        }
        _ => return None,
    })
}
