//! Access hub → Members.

pub mod person;

use super::hub;
use crate::fault::Fault;
use crate::ui::Fill::{Hidden, Picked, Typed};
use crate::ui::{
    Action, Buttons, Field, Form, Modal, Search, Table, Tone, badge, cell, field, named, radios, shown_once,
    submission, utc,
};
use crate::web::{Dialog, Page, Visit, current_visit};
use api::{Code, Invitation, NewInvitation, Person, PersonAccess, Problem, paths};
use leptos::prelude::*;
use policy::AccountRole;

pub async fn list(visit: Visit) -> Result<Page, Problem> {
    let people = visit.service.list_people(&visit.caller, None, &visit.list_query("members")).await?;
    let dialog = match invitation_link(&visit) {
        None if visit.param("dialog") == Some("invite") => Some(invite(&visit).await?),
        link => link,
    };
    let body = move || {
        let invite =
            view! { <Action label="Invite" class="button primary" href=visit.url_with(&[("dialog", "invite")]) /> };
        let rows = people.items.into_iter().map(|person| vec![name_cell(&person), cell(person.role.label())]).collect();
        view! {
            {hub::heading(
                "Members",
                "Everyone in the account. Open a person to see where each of their accesses comes from.",
                invite.into_any(),
            )}
            <Search label="Search members" />
            <Table
                of="members"
                columns=&["Member", "Account role"]
                rows=rows
                next=people.next
                empty="Nobody is here yet."
            />
        }
    };
    Ok(Page::new("Members", body).with_dialog(dialog))
}

pub fn name_cell(person: &Person) -> AnyView {
    named(
        person.name.clone(),
        Some(paths::below(paths::MEMBERS, &person.email)),
        state_badges(person),
        Some(person.email.clone()),
    )
}

fn state_badges(person: &Person) -> Vec<AnyView> {
    let states = [(!person.active, Tone::Warning, "Deactivated"), (person.invited, Tone::Plain, "Invited")];
    states.into_iter().filter(|(applies, ..)| *applies).map(|(_, tone, label)| badge(tone, label)).collect()
}

fn role_radios(picked: &str) -> AnyView {
    radios(
        "Account role",
        field!(InvitePerson.role),
        picked,
        AccountRole::ALL
            .iter()
            .rev()
            .map(|role| (role.key().into(), role.label().into(), role.meaning().into()))
            .collect(),
    )
}

async fn invite(visit: &Visit) -> Result<Dialog, Problem> {
    let is_warned = visit.problem().is_some_and(|problem| problem.code == Code::InUse);
    let warned_of = visit.posted.get("email").filter(|_| is_warned).map(String::from);
    // After the warning it is at their present role, so that pressing again changes none.
    let role = match &warned_of {
        Some(email) => visit.service.get_person(&visit.caller, email).await?.person.role,
        None => visit.param("role").and_then(AccountRole::parse).unwrap_or(AccountRole::Member),
    };
    let sends = submission!(InvitePerson { email: Typed, role: Picked, may_change: Hidden(warned_of) }).only_once();
    Ok(Dialog::new(move || {
        view! {
            <Modal title="Invite a person">
                <Form sends=sends>
                    <Field
                        label="Email"
                        name=field!(InvitePerson.email)
                        kind="email"
                        hint="Beeuni sends no mail. You get a link to pass on."
                        required=true
                        autofocus=true
                    />
                    {role_radios(role.key())}
                    <Buttons confirm="Make the link" />
                </Form>
            </Modal>
        }
    }))
}

fn invitation_link(visit: &Visit) -> Option<Dialog> {
    let Invitation { email, link, expires_at } = visit.answer()?;
    let advice = format!(
        "Send it to them by a way that you trust. It is shown only now, and works once, until {}.",
        utc(expires_at)
    );
    Some(Dialog::new(move || {
        view! {
            <Modal title=format!(
                "{email} is invited",
            )>{shown_once("Invitation link", link, advice)}<Buttons leave="Done" /></Modal>
        }
    }))
}

/// `may_change` is the email whose invitation, as they have been told, is for another role.
#[server(prefix = "/fn", endpoint = "members/invite")]
async fn invite_person(email: String, role: AccountRole, may_change: Option<String>) -> Result<Invitation, Fault> {
    let visit = current_visit();
    if visit.is_admin()
        && may_change.as_ref() != Some(&email)
        && let Ok(PersonAccess { person, .. }) = visit.service.get_person(&visit.caller, &email).await
        && person.invited
        && person.role != role
    {
        let present = person.role.label();
        let warning = format!("They are already invited, as {present}. Check the role below, and make the link again.");
        return Err(Code::InUse.because(warning).into());
    }
    Ok(visit.service.invite(&visit.caller, &NewInvitation { email, role }).await?)
}
