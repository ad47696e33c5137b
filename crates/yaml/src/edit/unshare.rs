//! Rewrites shared values so that one of their users can change alone. No value changes here.

use super::patch::Patch;
use crate::document::{Content, Id};
use crate::{Entry, Node, render};
use std::collections::BTreeSet;
use std::ops::Range;

impl<'d> Patch<'d> {
    /// Moves each anchor among `changing`, with a copy of its value, to its first alias, so that
    /// its aliases keep the old value. Aliases among `leaving` don't count. False if none moved.
    pub fn move_anchors(&mut self, changing: Range<Id>, leaving: Range<Id>) -> bool {
        if changing.clone().all(|id| self.document.node(id).anchor().is_none()) {
            return false;
        }
        let aliases = self.document.nodes.iter().enumerate().filter_map(|(id, data)| match data.content {
            Content::Alias(target) if changing.contains(&target) => {
                Some((self.document.node(id), self.document.node(target)))
            }
            _ => None,
        });
        let (leaving, staying): (Vec<_>, Vec<_>) = aliases.partition(|(alias, _)| leaving.contains(&alias.id));
        let mut moved = BTreeSet::new();
        for (alias, target) in staying {
            if let Some(anchor) = target.anchor().filter(|_| moved.insert(target.id)) {
                self.replace(alias.span(), format!("{} {}", &self.text[anchor.clone()], render::flow(target)));
                self.cut(anchor);
            }
        }
        // These now stand before their anchor, and the file must parse until they have left.
        for (alias, target) in leaving.into_iter().filter(|(_, target)| moved.contains(&target.id)) {
            self.replace(alias.span(), render::flow(target));
        }
        !moved.is_empty()
    }

    /// Turns `key: *other` into a mapping that merges `*other`, and so can have keys of its own.
    pub fn open_alias(&mut self, map: Node<'d>, entry: Entry<'d>) {
        let merge = format!("<<: {}", &self.text[entry.value.span()]);
        if map.is_flow() {
            self.set_inline(entry, format!("{{{merge}}}"));
        } else {
            self.set_block(map, entry, &[merge]);
        }
    }

    /// Gives the mapping its own copy of a key that it merges in. A merged key can't be taken away,
    /// so for that the whole merge is written out. False if the key is the mapping's alone.
    pub fn own_merged_key(&mut self, map: Node<'d>, entry: Entry<'d>, to_take_away: bool) -> bool {
        let Some(merge) = map.merge_entry() else {
            return false;
        };
        let own: BTreeSet<Id> = map.own_entries().map(|own| own.key.id).collect();
        let copy = |entry: &Entry| format!("{}: {}", render::flow(entry.key), render::flow(entry.value));

        if !to_take_away {
            let is_merged = !own.contains(&entry.key.id);
            if is_merged {
                self.add_written(map, vec![copy(&entry)]);
            }
            return is_merged;
        }
        if merge.merged_maps().iter().all(|merged| merged.get(&entry.name()).is_none()) {
            return false;
        }
        let entries = map.entries().unwrap_or_default();
        let copies: Vec<_> = entries.iter().filter(|entry| !own.contains(&entry.key.id)).map(copy).collect();
        if !copies.is_empty() {
            self.add_written(map, copies);
        } else if !self.move_anchors(merge.value.subtree(), merge.value.subtree()) {
            // Its values stay, so its comments do too.
            if map.is_flow() { self.remove_entry(map, merge) } else { self.cut(self.entry_span(merge)) }
        }
        true
    }
}
