//! Gives an agent another name, wherever the manifest names it.

use crate::{EditError, Parsed, keys};
use yaml::{Change, Document, Node};

pub fn apply(document: &Document, from: &str, to: &str) -> Result<String, EditError> {
    let text = document.edit(&[keys::AGENTS, from], &Change::RenameKey(to.into()))?;
    let renamed = Document::parse(&text).map_err(yaml::EditError::from)?;
    let default = renamed.get(&[keys::DEFAULT_AGENT]).filter(|agent| agent.as_str() == Some(from));
    let of_triggers =
        triggers(&renamed).filter_map(|trigger| trigger.get(keys::AGENT)).filter(|agent| runs(*agent, from));
    Ok(renamed.respell(default.into_iter().chain(of_triggers), to))
}

/// Whether `after` is `before` with that one name changed.
pub fn is_proven(before: &Document, after: &Parsed, from: &str, to: &str) -> bool {
    let after = &after.document;
    let is_same_value = |old: Option<Node>, new: Option<Node>, names_it: bool| match names_it {
        true => new.and_then(Node::as_str) == Some(to),
        false => old == new,
    };
    let is_same_trigger = |(old, new): (Node, Node)| match old.entries().zip(new.entries()) {
        Some((old, new)) => {
            old.len() == new.len()
                && old.iter().zip(&new).all(|(old, new)| {
                    let names_it = old.name() == keys::AGENT && runs(old.value, from);
                    old.name() == new.name() && is_same_value(Some(old.value), Some(new.value), names_it)
                })
        }
        None => old == new,
    };
    let [old_default, new_default] = [before, after].map(|side| side.get(&[keys::DEFAULT_AGENT]));
    let edited = [vec![keys::AGENTS, from], vec![keys::AGENTS, to], vec![keys::DEFAULT_AGENT], vec![keys::TRIGGERS]];
    after.get(&[keys::AGENTS, from]).is_none()
        && after.get(&[keys::AGENTS, to]) == before.get(&[keys::AGENTS, from])
        && is_same_value(old_default, new_default, old_default.and_then(Node::as_str) == Some(from))
        && triggers(before).count() == triggers(after).count()
        && triggers(before).zip(triggers(after)).all(is_same_trigger)
        && before.same_outside(after, &edited)
}

fn triggers<'d>(document: &'d Document) -> impl Iterator<Item = Node<'d>> {
    document.get(&[keys::TRIGGERS]).and_then(Node::items).into_iter().flatten()
}

/// In a trigger, `default` stands for the default agent, even if an agent has that name.
fn runs(agent: Node, name: &str) -> bool {
    agent.as_str() == Some(name) && name != keys::THE_DEFAULT
}
