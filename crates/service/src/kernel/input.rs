//! Checks what people type, and finds what it names.

use super::snapshot::Project;
use crate::Result;
use crate::kernel::snapshot::{Group, Snapshot, Subject};
use api::{Code, Problem, excerpt};
use jiff::Timestamp;
use policy::{App, Person, ResourceName, Role, Time};

/// An email in another letter case, or with spaces around it, is the same person.
pub fn normal_email(typed: &str) -> String {
    typed.trim().to_lowercase()
}

pub fn email(typed: &str) -> Result<String> {
    let email = normal_email(typed);
    let is_part =
        |part: &str| !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || "!#$%&'*+-=?^_`{|}~.".contains(c));
    match email.split_once('@') {
        Some((local, domain)) if is_part(local) && is_part(domain) && email.len() <= 254 => Ok(email),
        _ => Err(Problem::bad_field("email", format!("`{}` is not an email address.", excerpt(typed)))),
    }
}

/// One line of text, such as a name.
pub fn line(field: &str, typed: &str, longest: usize) -> Result<String> {
    let text = typed.trim();
    let fault = match text.chars().count() {
        0 => "can't be empty".into(),
        length if length > longest => format!("can be at most {longest} characters long"),
        _ if text.contains(char::is_control) => "must be one line, without control characters".into(),
        _ => return Ok(text.to_owned()),
    };
    Err(Problem::bad_field(field, format!("The {field} {fault}.")))
}

pub fn name(typed: &str) -> Result<String> {
    line("name", typed, 100)
}

/// A person's name goes into commits, where git gives `<` and `>` a meaning and trims punctuation.
pub fn person_name(typed: &str) -> Result<String> {
    let name = name(typed)?;
    if name.contains(['<', '>']) || !name.contains(char::is_alphanumeric) {
        return Err(Problem::bad_field("name", "A name needs a letter or digit, and can't hold `<` or `>`."));
    }
    Ok(name)
}

pub fn slug(field: &str, typed: &str) -> Result<String> {
    match typed.trim() {
        slug if manifest::is_valid_name(slug) => Ok(slug.to_owned()),
        "" => Err(Problem::bad_field(field, format!("The {field} can't be empty. {}", manifest::NAME_RULE))),
        slug => {
            Err(Problem::bad_field(field, format!("`{}` can't be the {field}. {}", excerpt(slug), manifest::NAME_RULE)))
        }
    }
}

/// The whole name of a branch's ref.
pub fn branch(typed: &str) -> String {
    format!("refs/heads/{}", typed.trim().trim_start_matches("refs/heads/"))
}

/// An address that can be stored and shown: `http` or `https`, with no password in it.
pub fn web_url(typed: &str) -> Result<url::Url> {
    let fault = match url::Url::parse(typed.trim()) {
        _ if typed.len() > 2_000 => "can be at most 2,000 characters long",
        Ok(url) if !url.username().is_empty() || url.password().is_some() => "can't hold a user name or password",
        Ok(url) if matches!(url.scheme(), "http" | "https") => return Ok(url),
        _ => "must begin with `https://` or `http://`, followed by a host",
    };
    Err(Problem::bad_field("url", format!("The URL {fault}.")))
}

/// More than any dialog or script picks at once. It bounds how long the writers' lock is held.
pub fn at_once(field: &str, count: usize) -> Result<()> {
    const MOST: usize = 1_000;
    (count <= MOST)
        .then_some(())
        .ok_or_else(|| Code::TooLarge.because(format!("Pick at most {MOST} at once.")).at(field))
}

pub fn expiry(given: Option<Timestamp>, now: Time) -> Result<Option<Time>> {
    match given.map(Timestamp::as_microsecond) {
        Some(expiry) if expiry <= now => Err(Problem::bad_field("expires_at", "The expiry is in the past.")),
        expiry => Ok(expiry),
    }
}

impl Snapshot {
    pub fn person_named(&self, email: &str) -> Result<&Person> {
        let missing =
            || Code::NotFound.because(format!("Nobody has the email `{}`.", excerpt(email.trim()))).at("email");
        Ok(self.people.find(&normal_email(email)).ok_or_else(missing)?)
    }

    pub fn group_named(&self, name: &str) -> Result<&Group> {
        let missing = || Code::NotFound.because(format!("There is no group `{}`.", excerpt(name))).at("group");
        Ok(self.groups.find(&name.trim().to_lowercase()).ok_or_else(missing)?)
    }

    pub fn subject_named(&self, who: &str) -> Result<Subject<'_>> {
        match ResourceName::parse(who.trim()) {
            ResourceName::User(email) => self.person_named(&email).map(Subject::Person),
            ResourceName::Group(name) => self.group_named(&name).map(Subject::Group),
            _ => Err(Code::BadInput.because(format!("`{}` is neither `user:EMAIL` nor `group:NAME`.", excerpt(who)))),
        }
        .map_err(|problem| problem.at("who"))
    }

    /// A role that a request body names.
    pub fn role_named(&self, key: &str) -> Result<&Role> {
        Ok(self.roles.find(key).ok_or_else(|| {
            let meant = yaml::closest(key, self.roles.iter().map(|role| role.key.as_str()), 2);
            Problem::bad_field("role", format!("There is no role `{}`.{}", excerpt(key), yaml::did_you_mean(meant)))
        })?)
    }
}

impl Project {
    pub fn app_named(&self, slug: &str) -> Result<&App> {
        let missing = || Code::NotFound.because(format!("`{}` has no App `{}`.", self.slug, excerpt(slug)));
        self.apps.get(slug).ok_or_else(missing)
    }

    /// For someone who may see the agents, since it suggests a name.
    pub fn agent_named(&self, name: &str) -> Result<&manifest::Agent> {
        let agents = &self.tip.manifest.agents;
        agents
            .get(name)
            .ok_or_else(|| self.no_such_agent(name, yaml::closest(name, agents.keys().map(String::as_str), 2)))
    }

    pub fn no_such_agent(&self, name: &str, suggestion: Option<&str>) -> Problem {
        let message = format!("`{}` has no agent `{}`.{}", self.slug, excerpt(name), yaml::did_you_mean(suggestion));
        Code::NotFound.because(message).at("agent")
    }

    /// The name must be declared, or still have something bound to it. A misspelled one must not look as if its
    /// agent had been capped or suspended.
    pub fn check_agent_is_known(&self, name: &str) -> Result<()> {
        let is_bound =
            self.ceilings.contains_key(name) || self.runners.contains_key(name) || self.suspended.contains(name);
        if is_bound { Ok(()) } else { self.agent_named(name).map(drop) }
    }
}
