//! Reads `ask_first`. A fault in it makes more calls ask, never fewer.

use crate::grant::{Written, entry_text, tidied};
use crate::{is_valid_name, keys};
use indexmap::IndexSet;
use policy::{Entry, Grant, GrantKind, Part};
use yaml::{Issues, Node};

/// A malformed entry stands for all of its connector, or for every connector if it names none.
pub fn in_force(written: Written, node: Option<Node>) -> Grant {
    let not_a_list = node.filter(|_| written.is_malformed).map(|node| node.as_str().unwrap_or_default());
    let names_one = |text: &str| text.contains(' ') && !text.contains(',');
    if written.grant == Grant::All || not_a_list.is_some_and(|text| !names_one(text)) {
        return Grant::All;
    }
    let malformed = written.ignored.iter().map(String::as_str).chain(not_a_list);
    let slugs = Vec::from_iter(malformed.map(|text| Entry::of(text).slug));
    if !slugs.iter().all(|slug| is_valid_name(slug)) {
        return Grant::All;
    }
    let entries: IndexSet<&str> = written.grant.listed().iter().map(String::as_str).chain(slugs).collect();
    Grant::Only(entries.into_iter().map(String::from).collect())
}

/// Of entries that hold less than they seem to.
pub fn warn(node: Node, connectors: &Grant, agent_path: &str, issues: &mut Issues) {
    for (index, item) in node.items().into_iter().flatten().enumerate() {
        let text = tidied(GrantKind::AskFirst, entry_text(item));
        let Entry { slug, part } = Entry::of(&text);
        let path = format_args!("{agent_path}.{}[{index}]", keys::ASK_FIRST);
        if !crate::can_be_granted(GrantKind::AskFirst, &text) {
            continue;
        }
        if !connectors.mentions(slug) {
            issues.warning(item, path, || {
                let listed = connectors.listed().iter().take(100).map(|text| Entry::of(text).slug);
                let meant = yaml::did_you_mean(yaml::closest(slug, listed, 2));
                format!("`connectors` doesn't list `{slug}`, and `ask_first` grants nothing.{meant}")
            });
        } else if matches!(part, Part::Route { path, .. } if path != "/**") && connectors.covers(slug) {
            issues.warning(item, path, || {
                format!(
                    "All of `{slug}` is allowed, so another path to the same thing there wouldn't ask. \
                     List the routes that it needs under `connectors`."
                )
            });
        }
    }
}
