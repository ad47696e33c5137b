//! What the demo holds.

use super::{ADMIN, MANAGER, MEMBER, PROJECT};
use crate::{Caller, Mode, NewPerson, Result, Service};
use api::{
    AppAccess, AppPatch, Assignment, ConnectorPut, Features, HeaderCredential, NewApp, NewBackend, NewProject,
    NewProjectToken, NewSession, ProjectPatch, RolePut, RunnerPut, SecretPut, Visibility,
};
use policy::{AccountRole, AppMode, ResourceName};

fn strings(items: &[&str]) -> Vec<String> {
    items.iter().map(|item| (*item).to_owned()).collect()
}

pub async fn fill(service: &Service, admin: &Caller, member: &Caller, upstream: &str) -> Result<()> {
    let manifest = Some(include_str!("../../../../examples/beeuni.yaml").into());
    service.create_project(admin, NewProject { slug: PROJECT.into(), name: "Reports".into(), manifest }).await?;
    bundle(service, admin).await?;
    people(service, admin).await?;
    apps(service, admin).await?;
    resources(service, admin).await?;
    connect_upstream(service, admin, upstream).await?;
    first_review(service, member).await?;
    super::month::fill(service).await?;
    sessions(service, admin, member).await
}

/// Made while one of its agents was blocked, so that there is a change to see.
async fn first_review(service: &Service, owner: &Caller) -> Result<()> {
    let app = "reports-dashboard";
    service.set_app_block(owner, PROJECT, app, "ops-assistant", true, Mode::Save).await?;
    service.mark_reviewed(owner, PROJECT, app, &service.app_review(owner, PROJECT, app).await?.version).await?;
    service.set_app_block(owner, PROJECT, app, "ops-assistant", false, Mode::Save).await.map(drop)
}

async fn bundle(service: &Service, admin: &Caller) -> Result<()> {
    macro_rules! files {
        ($($name:literal),*) => {
            [$(($name, include_str!(concat!("../../../../examples/blueprints/support-digest/", $name)))),*]
        };
    }
    for (name, text) in files!("PROMPT.md", "digest.sh", "check.sh", "caldera.agent.yaml") {
        let put = api::FilePut { branch: Some("main".into()), ..Default::default() };
        service.write_file(admin, PROJECT, format!("blueprints/support-digest/{name}"), text.into(), put).await?;
    }
    Ok(())
}

async fn people(service: &Service, admin: &Caller) -> Result<()> {
    let mut analysts = strings(&[MEMBER]);
    for number in 1..=5 {
        let email = format!("analyst{number}@example.com");
        service
            .add_person(NewPerson {
                email: email.clone(),
                name: Some(format!("Demo Analyst {number}")),
                role: AccountRole::Member,
                password: None,
            })
            .await?;
        analysts.push(email);
    }
    service.create_group(admin, "Analysts").await?;
    service.set_group_members(admin, "Analysts", &analysts, true, Mode::Save).await?;
    let permissions =
        strings(&["project.file.read", "project.connector.read", "project.trigger.read", "project.app.read"]);
    service
        .create_role(
            admin,
            &RolePut { key: Some("reader".into()), name: "Reader".into(), permissions, ..RolePut::default() },
            Mode::Save,
        )
        .await?;

    let [admin_who, manager, member] =
        [ADMIN, MANAGER, MEMBER].map(|email| ResourceName::User(email.into()).to_string());
    for (role, members, agents) in [
        ("manager", &[&*manager][..], &["release-manager"][..]),
        ("member", &[&member, "group:Analysts"], &["chart-builder", "data-checker"]),
        ("reader", &[], &["support-digest"]),
    ] {
        service
            .assign(
                admin,
                PROJECT,
                &Assignment {
                    members: strings(members),
                    agents: strings(agents),
                    role: Some(role.into()),
                    ..Assignment::default()
                },
            )
            .await?;
    }
    for (agent, runners) in [
        ("report-writer", &["group:Analysts", &manager, &admin_who][..]),
        ("ops-assistant", &["group:Analysts", &admin_who]),
        ("chart-builder", &[&member]),
        ("data-checker", &[&manager, &admin_who]),
        ("release-manager", &[&manager]),
        ("support-digest", &[&manager, &admin_who]),
    ] {
        service.set_runners(admin, PROJECT, agent, &strings(runners), Some(RunnerPut::default()), Mode::Save).await?;
    }
    Ok(())
}

async fn apps(service: &Service, admin: &Caller) -> Result<()> {
    service
        .update_project(admin, PROJECT, &ProjectPatch { features: Some(Features { apps: true }), name: None })
        .await?;
    for (slug, name, mode, owner, people) in [
        ("reports-dashboard", "Reports dashboard", AppMode::Restricted, MEMBER, &["group:Analysts"][..]),
        ("salary-planner", "Salary planner", AppMode::Private, MEMBER, &[]),
        ("data-dictionary", "Data dictionary", AppMode::Project, MANAGER, &[]),
    ] {
        service
            .create_app(
                admin,
                PROJECT,
                &NewApp { slug: slug.into(), name: name.into(), url: format!("https://{slug}.example.com") },
            )
            .await?;
        service
            .set_app_access(
                admin,
                PROJECT,
                slug,
                AppAccess { mode, people: Some(strings(people)), password: None },
                Mode::Save,
            )
            .await?;
        service
            .update_app(
                admin,
                PROJECT,
                slug,
                &AppPatch { owner: Some(owner.into()), ..AppPatch::default() },
                Mode::Save,
            )
            .await?;
    }
    Ok(())
}

/// The addresses are reserved for examples and the values are made up, so a call or a probe finds nothing.
async fn resources(service: &Service, admin: &Caller) -> Result<()> {
    for name in ["REPORTS_API_KEY", "RELEASE_SIGNING_KEY", "TICKET_HOOK"] {
        service
            .set_secret(
                admin,
                PROJECT,
                name,
                &SecretPut { value: format!("made-up-{}", name.to_lowercase()), personal: false },
            )
            .await?;
    }
    for slug in ["reports-dashboard-api", "warehouse"] {
        let credential =
            Some(HeaderCredential { header: "Authorization".into(), value: format!("Bearer made-up-{slug}") }.into());
        service
            .set_connector(
                admin,
                PROJECT,
                slug,
                &ConnectorPut { url: format!("https://{slug}.example.com/v1"), credential, ..ConnectorPut::default() },
            )
            .await?;
    }
    // On loopback, which the guard refuses, so that the demo calls out to nothing by itself.
    let backend = NewBackend {
        name: "report-store".into(),
        url: "http://127.0.0.1:5984".into(),
        admin_key: "made-up-admin-key".into(),
    };
    service.create_backend(admin, PROJECT, &backend).await.map(drop)
}

/// Real sessions, each allowed and refused a few things.
async fn sessions(service: &Service, admin: &Caller, member: &Caller) -> Result<()> {
    let worker = NewProjectToken {
        name: "Nightly worker".into(),
        agents: strings(&["data-checker", "report-writer"]),
        expires_at: None,
    };
    let worker = Caller::with_token(&service.create_project_token(admin, PROJECT, &worker).await?.token);
    service.fire_trigger(admin, PROJECT, "nightly-check").await?;
    let mut started = Vec::from_iter(service.claim_run(&worker, PROJECT, "data-checker").await?);
    for (starter, agent, prompt) in [
        (member, "report-writer", "Write this week's report."),
        (admin, "ops-assistant", "Find out why the dashboard is slow."),
    ] {
        let new = NewSession {
            agent: agent.into(),
            visibility: Some(Visibility::Shared),
            channel: None,
            prompt: Some(prompt.into()),
        };
        started.push(service.start_session(starter, PROJECT, &new).await?);
    }
    for run in started {
        let agent = Caller::with_token(&run.token);
        service.session_environment(&agent).await?;
        _ = service.read_file(&agent, PROJECT, None, manifest::FILE_NAME.into()).await;
        _ = service.gate(PROJECT, "reports-dashboard", Some(&run.token), |_| None).await;
        service.stop_session(admin, PROJECT, &run.session.id, api::CommandEnd::default()).await?;
    }
    Ok(())
}

/// The two connectors that really answer. `upstream` is where the demo serves them this time.
pub async fn connect_upstream(service: &Service, caller: &Caller, upstream: &str) -> Result<()> {
    for (slug, protocol) in [("helpdesk", policy::Protocol::Http), ("files", policy::Protocol::Mcp)] {
        let url = format!("{upstream}/{slug}");
        let has_been_changed = |present: api::ConnectorDetail| !present.connector.url.starts_with("http://127.0.0.1:");
        if service.get_connector(caller, PROJECT, slug).await.is_ok_and(has_been_changed) {
            continue;
        }
        let credential = HeaderCredential { header: "Authorization".into(), value: "Bearer made-up-credential".into() };
        let put = ConnectorPut {
            url,
            credential: Some(credential.into()),
            protocol: Some(protocol),
            ..ConnectorPut::default()
        };
        service.set_connector(caller, PROJECT, slug, &put).await?;
    }
    service.list_due_tools().await
}
