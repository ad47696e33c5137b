//! What may be named, and why an entry of a grant can't be granted.

use api::excerpt;
use policy::Entry;
use policy::{Grant, GrantKind, Permission, PermissionSet};
use yaml::{closest, did_you_mean};

pub const NAME_PATTERN: &str = "^[a-z0-9][a-z0-9_-]{0,127}$";
pub const NAME_RULE: &str = "Use up to 128 lower-case letters, digits, `-` and `_`, starting with a letter or digit.";
pub const SECRET_PATTERN: &str = "^[A-Za-z_][A-Za-z0-9_]{0,127}$";
pub const SECRET_RULE: &str = "Use up to 128 letters, digits and `_`, not starting with a digit.";

/// For agents, and the slugs of projects, triggers, connectors and Apps.
pub fn is_valid_name(name: &str) -> bool {
    (1..=128).contains(&name.len())
        && !name.starts_with(['-', '_'])
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
}

/// A secret reaches its agent as an environment variable.
pub fn is_valid_secret_name(name: &str) -> bool {
    (1..=128).contains(&name.len())
        && !name.starts_with(|c: char| c.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

pub fn can_be_granted(kind: GrantKind, entry: &str) -> bool {
    match kind {
        GrantKind::Permissions => Permission::parse(entry).is_some_and(|permission| !permission.is_human_only()),
        GrantKind::Secrets => is_valid_secret_name(entry),
        GrantKind::Apps => is_valid_name(entry),
        GrantKind::Connectors | GrantKind::AskFirst => {
            let entry = Entry::of(entry);
            is_valid_name(entry.slug) && entry.fault().is_none()
        }
    }
}

pub fn why_not_granted(kind: GrantKind, entry: &str) -> String {
    let quoted = excerpt(entry);
    let kind = if kind.is_of_calls() { GrantKind::Connectors } else { kind };
    let noun = kind.noun();
    if kind == GrantKind::Connectors && entry.starts_with(['{', '[']) {
        return "An entry is one line of text with no `: ` in it, such as `files read_*` or `api GET /**`.".into();
    }
    if kind == GrantKind::Connectors && entry.contains(' ') {
        let entry = Entry::of(entry);
        if !is_valid_name(entry.slug) {
            return why_not_granted(kind, entry.slug);
        }
        return format!("`{quoted}` is no tool and no route. {}", entry.fault().unwrap_or_default());
    }
    if entry.contains('*') {
        let prefix = entry.split('*').next().unwrap_or_default();
        let covered = PermissionSet::GRANTABLE.iter().map(Permission::name).filter(|name| name.starts_with(prefix));
        let covered: Vec<_> = covered.map(|name| format!("`{name}`")).collect();
        let list = match kind {
            GrantKind::Permissions if (1..=5).contains(&covered.len()) => covered.join(", "),
            _ => format!("each {noun}"),
        };
        return format!(
            "`{quoted}` is a partial wildcard, which grants nothing. List {list}, or write `all` in place of the list."
        );
    }
    match kind {
        GrantKind::Permissions if Permission::parse(entry).is_some() => {
            format!("`{quoted}` is for people only: no agent can hold it. Remove it.")
        }
        GrantKind::Permissions if Grant::from_word(entry).is_some() => {
            format!("`{quoted}` is not a permission. Write it in place of the list, not inside it.")
        }
        _ if entry.contains([',', ' ']) => {
            format!("`{quoted}` is not one {noun}. Give each its own entry in the list.")
        }
        GrantKind::Permissions => format!("`{quoted}` is not a permission.{}", did_you_mean(suggest_permission(entry))),
        GrantKind::Secrets => format!("`{quoted}` can't be a secret's name. {SECRET_RULE}"),
        _ => format!("`{quoted}` can't be the slug of any {noun}. {NAME_RULE}"),
    }
}

pub fn suggest_permission(typed: &str) -> Option<&'static str> {
    let names = || Permission::ALL.iter().map(|permission| permission.name());
    closest(typed, names(), 3).or_else(|| closest(&format!("project.{typed}"), names(), 2))
}
