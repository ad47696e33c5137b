//! From a name as people type it to its spelling in the log and in a question. Only what the asker may list counts.

use crate::kernel::door::Acting;
use crate::kernel::snapshot::{Project, owned_by};
use crate::{Caller, Result, Service};
use api::{Problem, excerpt};
use itertools::Itertools;
use policy::{Actor, Operation, OwnerId, Permission, ResourceName};

const MOST_SUGGESTED: usize = 200;

/// What a field names.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    /// An agent or a person, to ask about.
    Subject,
    Target,
    Actor,
    Action,
    Resource,
}

/// It is spelled as its prefix and then its name.
#[derive(Clone, Copy)]
struct Known<'s> {
    prefix: &'static str,
    name: &'s str,
    /// What pages call it, if that is something else.
    label: &'s str,
}

type Names<'s> = Box<dyn Iterator<Item = Known<'s>> + 's>;

impl Service {
    /// The spellings that `typed` may stand for, the likeliest first. Without a project, over the whole account.
    pub async fn suggest(
        &self,
        caller: &Caller,
        slug: Option<&str>,
        wanted: Wanted,
        typed: &str,
    ) -> Result<Vec<String>> {
        self.read(caller, |asker| {
            let project = slug.map(|slug| asker.project(slug, Permission::Read)).transpose()?.map(AsRef::as_ref);
            let typed = excerpt(typed.trim()).to_lowercase();
            let all = || known(asker, project, wanted);
            let exact = only_if(!typed.is_empty(), all().filter(|known| known.is_named(&typed)));
            let similar = exact.chain(all().filter(|known| known.has_words_of(&typed)));
            let found = similar.map(Known::spelling).unique().take(MOST_SUGGESTED).collect_vec();
            if !found.is_empty() {
                return Ok(found);
            }
            let slips = all().filter(|known| known.is_close_to(&typed));
            Ok(slips.map(Known::spelling).unique().take(MOST_SUGGESTED).collect())
        })
        .await
    }
}

/// The one thing that has `typed` as its name, in any letter case. If there is none, `typed` itself.
pub fn resolve(asker: &Acting, project: Option<&Project>, wanted: Wanted, typed: &str) -> Result<String> {
    let typed = typed.trim();
    if typed.is_empty() || wanted.is_spelled_out(typed) {
        return Ok(typed.into());
    }
    let lower_case = excerpt(typed).to_lowercase();
    let find = |matches: &dyn Fn(&Known) -> bool| {
        known(asker, project, wanted).filter(matches).map(Known::spelling).unique().take(5).collect_vec()
    };
    let mut found = find(&|known| known.is_named(&lower_case));
    // People choose their own label, so it never stands for a name or an email.
    if found.is_empty() && !typed.contains('@') {
        found = find(&|known| known.label.to_lowercase() == lower_case);
    }
    match found.as_slice() {
        [] => Ok(typed.into()),
        [only] => Ok(only.clone()),
        several => Err(Problem::bad_field(
            wanted.field(),
            format!("`{}` could be `{}`. Say which.", excerpt(typed), several.join("` or `")),
        )),
    }
}

impl Wanted {
    /// Its name in a query.
    pub fn field(self) -> &'static str {
        match self {
            Self::Subject => "subject",
            Self::Target => "target",
            Self::Actor => "actor",
            Self::Action => "action",
            Self::Resource => "resource",
        }
    }

    fn is_spelled_out(self, typed: &str) -> bool {
        match self {
            Self::Subject | Self::Actor => Actor::parse(typed).is_some(),
            Self::Action => Operation::parse(typed).is_some(),
            Self::Target | Self::Resource => !matches!(ResourceName::parse(typed), ResourceName::Other(_)),
        }
    }
}

impl Known<'_> {
    fn spelling(self) -> String {
        [self.prefix, self.name].concat()
    }

    fn is_named(self, typed: &str) -> bool {
        self.name.eq_ignore_ascii_case(typed.strip_prefix(self.prefix).unwrap_or(typed))
    }

    fn has_words_of(self, typed: &str) -> bool {
        let text = [self.prefix, self.name, " ", self.label].concat().to_lowercase();
        typed.split_whitespace().all(|word| text.contains(word))
    }

    fn is_close_to(self, typed: &str) -> bool {
        let before_domain = self.name.split('@').next().unwrap_or_default();
        yaml::closest(typed.strip_prefix(self.prefix).unwrap_or(typed), [self.name, before_domain, self.label], 2)
            .is_some()
    }
}

fn known<'s>(asker: &'s Acting<'s>, project: Option<&'s Project>, wanted: Wanted) -> Names<'s> {
    let in_projects = move |names_of: fn(&'s Acting<'s>, &'s Project) -> Names<'s>| {
        let every = project.is_none().then(|| asker.snapshot.projects.iter().map(AsRef::as_ref));
        project.into_iter().chain(every.into_iter().flatten()).flat_map(move |project| names_of(asker, project))
    };
    match wanted {
        Wanted::Subject | Wanted::Actor => Box::new(in_projects(agents).chain(people(asker, project))),
        Wanted::Target => {
            Box::new(permissions().chain(in_projects(grantable)).chain(in_projects(agents)).chain(in_projects(tools)))
        }
        Wanted::Action => Box::new(named("", Operation::OWN_NAMES.iter().copied()).chain(permissions())),
        Wanted::Resource => {
            let of_projects = in_projects(agents).chain(in_projects(grantable)).chain(in_projects(others));
            Box::new(of_projects.chain(people(asker, project)).chain(of_the_account(asker)))
        }
    }
}

fn named<'s>(prefix: &'static str, names: impl Iterator<Item = &'s str> + 's) -> impl Iterator<Item = Known<'s>> + 's {
    names.map(move |name| Known { prefix, name, label: "" })
}

fn only_if<'s>(is_wanted: bool, names: impl Iterator<Item = Known<'s>> + 's) -> Names<'s> {
    Box::new(is_wanted.then_some(names).into_iter().flatten())
}

fn permissions<'s>() -> impl Iterator<Item = Known<'s>> {
    const PREFIX: &str = "project.";
    Permission::ALL.iter().map(|permission| Known {
        prefix: PREFIX,
        name: &permission.name()[PREFIX.len()..],
        label: permission.meaning(),
    })
}

fn agents<'s>(asker: &Acting, project: &'s Project) -> Names<'s> {
    only_if(
        asker.holds(project, Permission::AgentRead),
        named("agent:", project.tip.manifest.agents.keys().map(String::as_str)),
    )
}

fn grantable<'s>(asker: &Acting, project: &'s Project) -> Names<'s> {
    let apps = project.apps.values().map(|app| Known { prefix: "app:", name: &app.slug, label: &app.name });
    let connectors = owned_by(&project.connectors, OwnerId::PROJECT).map(|(slug, _)| slug.as_str());
    let secrets = owned_by(&project.secrets, OwnerId::PROJECT).map(|(name, _)| name.as_str());
    let apps = only_if(project.apps_enabled && asker.holds(project, Permission::AppRead), apps);
    let connectors = only_if(asker.holds(project, Permission::ConnectorRead), named("connector:", connectors));
    let secrets = only_if(asker.holds(project, Permission::SecretRead), named("secret:", secrets));
    Box::new(apps.chain(connectors).chain(secrets))
}

fn tools<'s>(asker: &Acting, project: &'s Project) -> Names<'s> {
    let known = owned_by(&project.connectors, OwnerId::PROJECT).flat_map(|(_, connector)| connector.known_tools());
    only_if(
        asker.holds(project, Permission::ConnectorRead),
        named("connector:", known.map(|known| known.entry.as_str())),
    )
}

fn others<'s>(asker: &Acting, project: &'s Project) -> Names<'s> {
    let itself = Known { prefix: "project:", name: &project.slug, label: &project.name };
    let triggers = project.tip.manifest.triggers.iter().map(|trigger| trigger.slug.as_str());
    let backends = project.backends.keys().map(String::as_str);
    let itself = only_if(asker.holds(project, Permission::Read), std::iter::once(itself));
    let triggers = only_if(asker.holds(project, Permission::TriggerRead), named("trigger:", triggers));
    let backends = only_if(asker.holds(project, Permission::BackendRead), named("backend:", backends));
    Box::new(itself.chain(triggers).chain(backends))
}

/// An admin knows everyone. Others know themselves, and those of a project whose members they may see.
fn people<'s>(asker: &'s Acting<'s>, project: Option<&'s Project>) -> impl Iterator<Item = Known<'s>> {
    let is_admin = asker.is_admin();
    let project = project.filter(|project| asker.holds(project, Permission::MembersRead));
    let known = asker.snapshot.people.iter().filter(move |person| {
        let is_in_project = |project| asker.facts().held_by(person, project).has(Permission::Read);
        is_admin || asker.person_id() == Some(person.id) || project.is_some_and(is_in_project)
    });
    known.map(|person| Known { prefix: "user:", name: &person.email, label: &person.name })
}

fn of_the_account<'s>(asker: &Acting<'s>) -> Names<'s> {
    let groups = named("group:", asker.snapshot.groups.iter().map(|group| group.name.as_str()));
    let roles = asker.snapshot.roles.iter().map(|role| Known { prefix: "role:", name: &role.key, label: &role.name });
    only_if(asker.is_admin(), groups.chain(roles))
}
