use crate::*;
use api::{AppAccess, AppPatch, Features, ListQuery, NewApp, ProjectPatch};
use policy::AppMode;

const AGENTS: &str = "\
agents:
  everything: {beeuni_permissions: all, apps: all}
  lister: {beeuni_permissions: [project.app.read], apps: [wiki]}
  no-read: {apps: [wiki]}
  passer: {beeuni_permissions: [project.app.read]}
";

fn wiki(url: &str) -> NewApp {
    NewApp { slug: "wiki".into(), name: "Wiki".into(), url: url.into() }
}

pub fn access(mode: AppMode) -> AppAccess {
    AppAccess { mode, people: None, password: None }
}

impl World {
    pub async fn switch_apps(&self, apps: bool) {
        self.update_project(&self.manager, "p", &ProjectPatch { features: Some(Features { apps }), name: None })
            .await
            .unwrap();
    }

    /// With the App `wiki`, which the manager made and handed to the member.
    pub async fn with_wiki() -> Self {
        let world = Self::with(AGENTS).await;
        world.switch_apps(true).await;
        let app = world.create_app(&world.manager, "p", &wiki("https://wiki.test")).await.unwrap();
        assert_eq!((app.mode, app.owner), (AppMode::Private, Some(world.manager.email.clone())));
        let hand_over = AppPatch { owner: Some(world.member.email.clone()), ..AppPatch::default() };
        world.update_app(&world.manager, "p", "wiki", &hand_over, Mode::Save).await.unwrap();
        world
    }

    async fn at_the_wiki(&self) -> Vec<String> {
        let agents = self.list_app_agents(&self.member, "p", "wiki", None, &ListQuery::default()).await.unwrap().items;
        agents.into_iter().map(|agent| format!("{}{}", if agent.admitted { '+' } else { '-' }, agent.name)).collect()
    }
}

#[tokio::test]
async fn apps_are_off_in_a_new_project() {
    let world = World::new().await;
    let problem = refused(world.create_app(&world.owner, "p", &wiki("https://wiki.test")).await, Code::FeatureDisabled);
    assert_eq!(problem.fix_url.as_deref(), Some("http://beeuni.test/projects/p/settings"));
    refused(world.list_apps(&world.member, "p", &ListQuery::default()).await, Code::FeatureDisabled);
    refused(world.list_apps(&world.outsider, "p", &ListQuery::default()).await, Code::NotFound);
}

#[tokio::test]
async fn an_apps_url_is_http_or_https() {
    let world = World::with_wiki().await;
    for url in ["javascript:alert(1)", "ftp://wiki.test", "wiki.test", "", "https://user:secret@wiki.test"] {
        assert_eq!(
            refused(world.create_app(&world.owner, "p", &wiki(url)).await, Code::BadInput).field.as_deref(),
            Some("url")
        );
    }
    refused(world.create_app(&world.owner, "p", &wiki(" HTTP://wiki.test ")).await, Code::AlreadyExists);
}

#[tokio::test]
async fn the_list_of_agents_follows_the_mode_the_ceiling_and_blocks() {
    let world = World::with_wiki().await;
    assert_eq!(world.at_the_wiki().await, ["+everything", "+lister", "-no-read"]);
    let opened = world.set_app_access(&world.member, "p", "wiki", access(AppMode::Project), Mode::Save).await.unwrap();
    assert_eq!((opened.agents[0].change.agent.as_str(), opened.apps[0].gained.count), ("passer", 2));

    world.set_app_block(&world.member, "p", "wiki", "everything", true, Mode::Save).await.unwrap();
    world.role("bare", &[]).await;
    world.assign(&world.owner, "p", &cap("lister", Some("bare"))).await.unwrap();
    assert_eq!(world.at_the_wiki().await, ["-everything", "-lister", "-no-read", "+passer"]);

    assert!(
        world.set_app_access(&world.member, "p", "wiki", access(AppMode::Public), Mode::Save).await.unwrap().apps[0]
            .opens_to_outsiders
    );
    assert_eq!(world.at_the_wiki().await, ["+everything", "+lister", "+no-read", "+passer"]);
    refused(world.set_app_block(&world.member, "p", "wiki", "passer", true, Mode::Save).await, Code::BadInput);
}

#[tokio::test]
async fn its_owner_and_app_writers_manage_it_but_managing_is_not_entering() {
    let world = World::with_wiki().await;
    world.give(&world.outsider.who(), "member").await;
    refused(
        world.set_app_access(&world.outsider, "p", "wiki", access(AppMode::Project), Mode::Save).await,
        Code::ProjectRoleInsufficient,
    );
    refused(
        world.set_app_block(&world.outsider, "p", "wiki", "lister", true, Mode::Save).await,
        Code::ProjectRoleInsufficient,
    );
    refused(world.delete_app(&world.member, "p", "wiki").await, Code::ProjectRoleInsufficient);
    let moved = AppPatch { url: Some("https://other.test".into()), ..AppPatch::default() };
    refused(world.update_app(&world.member, "p", "wiki", &moved, Mode::Save).await, Code::ProjectRoleInsufficient);

    let standing = async |caller: &Caller| {
        world.get_app(caller, "p", "wiki").await.map(|app| (app.can_manage, app.can_enter)).unwrap()
    };
    assert_eq!(
        [standing(&world.member).await, standing(&world.owner).await, standing(&world.outsider).await],
        [(true, true), (true, false), (false, false)]
    );
    world.team().await;
    let restricted = |who: &str| AppAccess { people: Some(strings(&[who])), ..access(AppMode::Restricted) };
    refused(
        world.set_app_access(&world.member, "p", "wiki", restricted("group:nobody"), Mode::Save).await,
        Code::NotFound,
    );
    world.set_app_access(&world.member, "p", "wiki", restricted("group:team"), Mode::Save).await.unwrap();
    assert_eq!(standing(&world.outsider).await, (false, true));
}

#[tokio::test]
async fn a_password_app_needs_its_password_which_is_never_recorded() {
    let world = World::with_wiki().await;
    refused(
        world.set_app_access(&world.member, "p", "wiki", access(AppMode::Password), Mode::Save).await,
        Code::BadInput,
    );
    world
        .set_app_access(
            &world.member,
            "p",
            "wiki",
            AppAccess { password: Some("open sesame".into()), ..access(AppMode::Password) },
            Mode::Save,
        )
        .await
        .unwrap();
    assert_eq!(world.at_the_wiki().await, ["-everything", "-lister", "-no-read"]);
    let recorded = format!("{:?}", world.events("app.set_access").await);
    assert!(recorded.contains("new_password") && !recorded.contains("sesame") && !recorded.contains("argon2"));
}

#[tokio::test]
async fn a_new_app_inherits_nothing_and_a_deleted_owner_leaves_none() {
    let world = World::with_wiki().await;
    world.set_app_block(&world.member, "p", "wiki", "lister", true, Mode::Save).await.unwrap();
    world.delete_app(&world.manager, "p", "wiki").await.unwrap();
    world.create_app(&world.manager, "p", &wiki("https://wiki.test")).await.unwrap();
    assert_eq!(world.at_the_wiki().await, ["+everything", "+lister", "-no-read"]);
    world.delete_person(&world.owner, &world.manager.email, Mode::Save).await.unwrap();
    assert_eq!(world.get_app(&world.member, "p", "wiki").await.unwrap().owner, None);
}

#[tokio::test]
async fn an_access_diff_shows_an_app_only_where_its_gate_would_change() {
    let world = World::with_wiki().await;
    let gains = async |agent, patch| {
        let saved = world.patch_agent(&world.manager, "p", agent, AgentPatch { dry_run: true, ..patch }).await.unwrap();
        saved.effect.access.iter().flat_map(|agent| &agent.change.gains).map(policy::Item::label).collect::<Vec<_>>()
    };
    assert_eq!(gains("no-read", permissions(&["project.app.read"])).await, ["project.app.read", "App wiki"]);
    world.set_app_block(&world.member, "p", "wiki", "passer", true, Mode::Save).await.unwrap();
    assert_eq!(
        gains("passer", AgentPatch { apps: Some(Grant::only(strings(&["wiki"]))), ..AgentPatch::default() }).await,
        [""; 0]
    );
}

#[tokio::test]
async fn explain_says_what_the_gate_does_and_no_layer_contradicts_it() {
    let world = World::with_wiki().await;
    let leaver = world.person("leaver", AccountRole::Member).await;
    world.give(&leaver.who(), "member").await;
    let deactivate = api::PersonPatch { active: Some(false), ..Default::default() };
    world.update_person(&world.owner, &leaver.email, &deactivate, Mode::Save).await.unwrap();
    world.set_app_block(&world.member, "p", "wiki", "everything", true, Mode::Save).await.unwrap();

    let people = [&world.owner, &world.member, &world.outsider, &leaver];
    let mut tokens = Vec::from_iter(people.map(|person| (person.email.clone(), person.token.clone())));
    for agent in ["everything", "lister", "no-read", "passer"] {
        world.let_run(&world.member.who(), agent).await;
        let new = api::NewSession { agent: agent.into(), ..Default::default() };
        tokens.push((agent.into(), world.start_session(&world.member, "p", &new).await.unwrap().token));
    }
    for mode in AppMode::ALL {
        let password = (mode == AppMode::Password).then(|| "hidden-password".into());
        world
            .set_app_access(&world.member, "p", "wiki", AppAccess { password, ..access(mode) }, Mode::Save)
            .await
            .unwrap();
        for (subject, token) in &tokens {
            let query = api::CanQuery { subject: subject.clone(), target: "app:wiki".into() };
            let explained = world.explain(&world.owner, "p", &query).await.unwrap();
            let gets_in = world.gate("p", "wiki", Some(token), |_| None).await.is_ok();
            let every_layer_passes = explained.layers.iter().all(|layer| layer.passes);
            assert_eq!([explained.allowed, every_layer_passes], [gets_in; 2], "{mode:?}: {explained:?}");
        }
    }
}
