//! The keys that are Beeuni's. All others belong to the agent's runtime.

use api::excerpt;
use policy::GrantKind;
use yaml::{Entry, Issues, closest};

pub const GRANTS: [&str; 6] = [PERMISSIONS, OLD_PERMISSIONS, "connectors", "secrets", "apps", ASK_FIRST];
pub const ASK_FIRST: &str = "ask_first";
/// In a trigger.
pub const AGENT: &str = "agent";
/// As a trigger's agent.
pub const THE_DEFAULT: &str = "default";
pub const AGENTS: &str = "agents";
pub const DEFAULT_AGENT: &str = "default_agent";
pub const TRIGGERS: &str = "triggers";
pub const DESCRIPTION: &str = "description";
pub const BLUEPRINT: &str = "blueprint";
pub const ENABLED: &str = "enabled";
pub const PERMISSIONS: &str = "beeuni_permissions";
pub const OLD_PERMISSIONS: &str = "beeuni_cli";

pub fn of_grant(kind: GrantKind) -> &'static str {
    match kind {
        GrantKind::Permissions => PERMISSIONS,
        GrantKind::Connectors => "connectors",
        GrantKind::Secrets => "secrets",
        GrantKind::Apps => "apps",
        GrantKind::AskFirst => ASK_FIRST,
    }
}

/// Our keys in one kind of mapping, and the other words that people reach for instead.
pub struct Known {
    keys: &'static [&'static str],
    synonyms: &'static [(&'static str, &'static str)],
}

pub const AT_TOP: Known = Known { keys: &[AGENTS, DEFAULT_AGENT, TRIGGERS], synonyms: &[] };

pub const IN_AGENT: Known = Known {
    keys: &[PERMISSIONS, OLD_PERMISSIONS, "connectors", "secrets", "apps", ASK_FIRST, ENABLED, DESCRIPTION, BLUEPRINT],
    synonyms: &[("permissions", PERMISSIONS), ("permission", PERMISSIONS), ("ask", ASK_FIRST), ("disabled", ENABLED)],
};

pub const IN_TRIGGER: Known = Known {
    keys: &["slug", "type", "cron", "timezone", "secret_env", "agent", "prompt", ENABLED],
    synonyms: &[("schedule", "cron"), ("tz", "timezone"), ("secret", "secret_env"), ("disabled", ENABLED)],
};

/// Keys with which other tools restrict an agent, in lower case and without `_` or `-`.
const RESTRICTIONS: [&str; 12] = [
    "tools",
    "allowedtools",
    "disallowedtools",
    "deniedtools",
    "allow",
    "deny",
    "approval",
    "requireapproval",
    "requiresapproval",
    "ratelimit",
    "ratelimits",
    "limits",
];

/// The first of an agent's keys that are not ours. One that reads like a restriction gets a warning.
pub fn of_the_runtime(entries: &[Entry], parent: &str, issues: &mut Issues) -> Vec<String> {
    const MOST: usize = 30;
    let mut keys = Vec::new();
    for entry in entries.iter().filter(|entry| !IN_AGENT.keys.contains(&&*entry.name())) {
        let key = excerpt(&entry.name());
        if RESTRICTIONS.contains(&&*key.replace(['_', '-'], "").to_lowercase()) {
            issues.warning(entry.key, format_args!("{parent}.{key}"), || {
                format!("Beeuni doesn't enforce `{key}`. It holds only if the agent's runtime does.")
            });
        }
        if keys.len() < MOST {
            keys.push(key);
        }
    }
    keys
}

impl Known {
    /// A slip would otherwise pass as a key of the runtime's, and silently do nothing.
    pub fn warn_of_slips(&self, entries: &[Entry], parent: &str, issues: &mut Issues) {
        for entry in entries {
            let key = entry.name();
            let path = || if parent.is_empty() { excerpt(&key) } else { format!("{parent}.{}", excerpt(&key)) };
            if key == "imports" {
                issues.warning(entry.key, path(), || {
                    "Beeuni doesn't read `imports`: agents in other files are not declared.".into()
                });
            } else if self.keys.contains(&ASK_FIRST) && is_misspelt_ask_first(&key) {
                issues.error(entry.key, path(), || {
                    format!(
                        "Every call asks, since Beeuni doesn't read `{}`. Did you mean `{ASK_FIRST}`?",
                        excerpt(&key)
                    )
                });
            } else if let Some(meant) = self.meant_by(&key) {
                issues.warning(entry.key, path(), || {
                    format!("Beeuni doesn't read `{}`. Did you mean `{meant}`?", excerpt(&key))
                });
            }
        }
    }

    fn meant_by(&self, key: &str) -> Option<&'static str> {
        if self.keys.contains(&key) {
            return None;
        }
        let synonym = self.synonyms.iter().find(|(word, _)| key.eq_ignore_ascii_case(word));
        let max_edits = if key.len() < 8 { 1 } else { 2 };
        synonym.map(|(_, meant)| *meant).or_else(|| closest(key, self.keys.iter().copied(), max_edits))
    }
}

/// A slip in any other key grants less. In this one it would grant more.
pub fn is_misspelt_ask_first(key: &str) -> bool {
    key != ASK_FIRST && closest(key, [ASK_FIRST], 2).is_some()
}

pub fn find<'d>(entries: &[Entry<'d>], key: &str) -> Option<Entry<'d>> {
    entries.iter().copied().find(|entry| entry.name() == key)
}
