//! Edits generated manifests, and judges the result with a second, unrelated YAML parser.

use crate::{edited, only};
use beeuni_manifest::{Edit, Manifest};
use policy::{Grant, GrantKind};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_yaml::{Mapping, Value};
use std::collections::BTreeSet;

const KEYS: [&str; 4] = ["beeuni_permissions", "connectors", "secrets", "apps"];
const PERMISSIONS: [&str; 4] = ["project.write", "project.file.read", "project.app.read", "project.delete"];
const NAMES: [&str; 4] = ["alpha", "beta", "no", "delta"];

/// Writes a manifest by spending random bytes on each choice, so that a failure shrinks well.
struct Writer {
    choices: std::vec::IntoIter<u8>,
    comments: usize,
    /// By whether they hold permissions.
    list_anchors: [Vec<String>; 2],
    agent_anchors: Vec<String>,
    step: usize,
}

impl Writer {
    fn pick(&mut self, options: usize) -> usize {
        usize::from(self.choices.next().unwrap_or(0)) % options
    }

    fn comment(&mut self) -> String {
        self.comments += 1;
        if self.pick(3) == 1 { format!(" # note {}.", self.comments) } else { String::new() }
    }

    fn own_line_comment(&mut self, indent: usize) -> String {
        self.comments += 1;
        [String::new(), String::new(), "\n".into(), format!("\n{}# note {}.", " ".repeat(indent), self.comments)]
            [self.pick(4)]
        .clone()
    }

    fn alias(&mut self, anchors: &[String]) -> Option<String> {
        (!anchors.is_empty()).then(|| format!("*{}", anchors[self.pick(anchors.len())]))
    }

    /// What follows the colon. `indent` is the key's, or `None` in a flow mapping.
    fn grant(&mut self, kind: usize, indent: Option<usize>) -> String {
        let pool = if kind == 0 { PERMISSIONS } else { NAMES };
        let quote = ["", "", "'", "\""][self.pick(4)];
        let items: Vec<_> =
            pool.iter().filter(|_| self.pick(2) == 1).map(|name| format!("{quote}{name}{quote}")).collect();
        let anchors = self.list_anchors[usize::from(kind == 0)].clone();
        let style = self.pick(8);
        match (style, self.alias(&anchors)) {
            (0 | 1, Some(alias)) => return format!(" {alias} "),
            (2, _) => return [" all", " NONE", " \"*\"", " ~", " ", " ['*']"][self.pick(6)].into(),
            _ => {}
        }
        let mut text = String::new();
        if self.pick(3) == 1 {
            let anchor = format!("list{}", self.list_anchors[0].len() + self.list_anchors[1].len());
            text = format!(" &{anchor}");
            self.list_anchors[usize::from(kind == 0)].push(anchor);
        }
        match indent.filter(|_| !items.is_empty()) {
            Some(indent) if style >= 6 => {
                let indent = indent + self.step * self.pick(2);
                for item in items {
                    text +=
                        &format!("{}{}\n{}- {item}", self.comment(), self.own_line_comment(indent), " ".repeat(indent));
                }
                text
            }
            Some(indent) if style == 5 => {
                text += " [";
                for (index, item) in items.iter().enumerate() {
                    text += &format!(
                        "{}{}\n{}{item}",
                        if index > 0 { "," } else { "" },
                        self.comment(),
                        " ".repeat(indent + 2)
                    );
                }
                text + ["", ","][self.pick(2)]
                    + &[format!("{}\n{}]", self.comment(), " ".repeat(indent + 1)), "]".into()][self.pick(2)]
            }
            _ => format!("{text} [{0}{1}{0}]", ["", " "][self.pick(2)], items.join(", ")),
        }
    }

    fn agent(&mut self, indent: usize) -> String {
        let anchors = self.agent_anchors.clone();
        let style = self.pick(7);
        match (style, self.alias(&anchors)) {
            (1, _) => return format!("{}{}", ["", " ~", " null", " {}"][self.pick(4)], self.comment()),
            (2, Some(alias)) => return format!(" {alias}{}", self.comment()),
            _ => {}
        }
        let block = (style != 3).then_some(indent);
        let mut entries = vec!["model: 1.50".to_owned()];
        if let (1, Some(alias)) = (self.pick(3), self.alias(&anchors)) {
            entries.insert(self.pick(2), format!("<<: {alias} "));
        }
        for (kind, key) in KEYS.into_iter().enumerate() {
            if self.pick(2) == 1 {
                let key = if kind == 0 && self.pick(4) == 1 { "beeuni_cli" } else { key };
                entries.push(format!("{key}:{}", self.grant(kind, block)));
            }
        }
        let anchor = (self.pick(3) == 1).then(|| format!("agent{}", anchors.len()));
        self.agent_anchors.extend(anchor.clone());
        let mut text = anchor.map(|anchor| format!(" &{anchor}")).unwrap_or_default();
        if block.is_none() {
            return format!("{text} {{{}}}{}", entries.join(", "), self.comment());
        }
        let margin = " ".repeat(indent);
        for entry in entries {
            text += &format!("{}{}\n{margin}{entry}", self.comment(), self.own_line_comment(indent));
        }
        text + &[String::new(), self.comment(), format!("\n{margin}prompt: |-\n{margin}  Say: \"hi\", [é] # text")]
            [self.pick(3)]
    }

    fn manifest(choices: Vec<u8>, agents: usize) -> String {
        let mut writer = Self {
            choices: choices.into_iter(),
            comments: 0,
            list_anchors: Default::default(),
            agent_anchors: Vec::new(),
            step: 2,
        };
        writer.step = [2, 4, 3][writer.pick(3)];
        let bom = ["", "\u{feff}"][writer.pick(2)];
        let line_break = ["\n", "\r\n"][writer.pick(2)];
        let ending = ["\n", "", "\nafter: [1]\n"][writer.pick(3)];
        let mut text = format!("{}agents:{}", ["", "# note 0.\n---\n"][writer.pick(2)], writer.comment());
        for index in 0..agents {
            text += &format!(
                "{}\n{}a{index}:{}",
                writer.own_line_comment(writer.step),
                " ".repeat(writer.step),
                writer.agent(2 * writer.step)
            );
        }
        format!("{bom}{text}{ending}").replace('\n', line_break)
    }
}

fn values(text: &str) -> Value {
    fn merged(value: Value) -> Value {
        let Value::Mapping(mut own) = value else { return value };
        let mut all = own.remove("<<").map(merged).and_then(|base| base.as_mapping().cloned()).unwrap_or_default();
        all.extend(own.into_iter().map(|(key, value)| (key, merged(value))));
        Value::Mapping(all)
    }
    merged(
        serde_yaml::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_else(|error| panic!("{error} in:\n{text}")),
    )
}

/// The values with one agent's grant left out.
fn rest(text: &str, agent: &str, kind: usize) -> Value {
    let mut all = values(text);
    let mut own = all["agents"][agent].as_mapping().cloned().unwrap_or_default();
    own.retain(|key, _| key != KEYS[kind] && (kind > 0 || key != "beeuni_cli"));
    all["agents"][agent] = Value::Mapping(own);
    all
}

fn notes(text: &str) -> Vec<&str> {
    text.split("# note").skip(1).filter_map(|after| after.split('.').next()).collect()
}

fn has_the_same_line_ends(before: &str, after: &str) -> bool {
    let only_crlf = after.matches("\r\n").count() == after.matches('\n').count();
    before.starts_with('\u{feff}') == after.starts_with('\u{feff}')
        && if before.contains('\r') { only_crlf } else { !after.contains('\r') }
}

fn manifests() -> impl Strategy<Value = (String, String)> {
    (prop::collection::vec(any::<u8>(), 300), 1..5_usize, any::<usize>())
        .prop_map(|(choices, agents, target)| (Writer::manifest(choices, agents), format!("a{}", target % agents)))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases: 3_000,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn an_edit_changes_that_one_value_and_nothing_else(
        (before, agent) in manifests(),
        kind in 0..4_usize,
        picks in 0..19_usize,
    ) {
        let pool = if kind == 0 { PERMISSIONS } else { NAMES };
        let names: Vec<_> = (0..4).filter(|bit| picks & 1 << bit != 0).map(|bit| pool[bit]).collect();
        let wanted = if picks > 15 { Grant::All } else { only(&names) };
        let grants = vec![(GrantKind::ALL[kind], wanted.clone())];
        let edit = Edit::ChangeAgent { description: None, enabled: None, agent: agent.clone(), grants };
        let after = edited(&before, &edit);
        let shown = format!("\n{before}\nbecame\n{after}");

        prop_assert_eq!(rest(&before, &agent, kind), rest(&after, &agent, kind), "{}", shown);
        let read = Manifest::read(&after).unwrap().agents[&agent].declared.grant(GrantKind::ALL[kind]).clone();
        let sorted = |grant: &Grant| (*grant == Grant::All, BTreeSet::from_iter(grant.listed().to_vec()));
        prop_assert_eq!(sorted(&read), sorted(&wanted), "{}", shown);
        // A comment goes only with an entry that does, and none is added or put in another order.
        let mut former_notes = notes(&before).into_iter();
        prop_assert!(notes(&after).iter().all(|note| former_notes.any(|former| former == *note)), "{}", shown);
        let present = Manifest::read(&before).unwrap().agents[&agent].declared.grant(GrantKind::ALL[kind]).clone();
        let keeps_names = present.listed().iter().all(|name| wanted.covers(name));
        let only_adds = keeps_names && ![&present, &wanted].contains(&&Grant::All) && !before.contains("beeuni_cli");
        prop_assert!(!only_adds || notes(&before) == notes(&after), "{}", shown);
        prop_assert!(has_the_same_line_ends(&before, &after), "{}", shown);
        prop_assert_eq!(&edited(&after, &edit), &after);

        // Outside the agent's own lines, only an alias may change, to take over a moved anchor.
        let (above, own_and_below) = before.split_once(&format!(" {agent}:")).unwrap();
        let next = format!(" a{}:", agent[1..].parse::<usize>().unwrap() + 1);
        let below = own_and_below.find(&next).map_or("", |at| &own_and_below[at..]);
        prop_assert!(after.starts_with(above), "{}", shown);
        for (old, new) in below.trim_start().lines().rev().zip(after.lines().rev()) {
            prop_assert!(new.ends_with(old) || old.contains('*') && new.contains('&'), "{}", shown);
        }
    }

    #[test]
    fn adding_or_removing_an_agent_leaves_the_others((before, agent) in manifests(), description in "\\PC{1,20}") {
        let agents = |text: &str| values(text)["agents"].as_mapping().cloned().unwrap_or_default();
        let mut others = agents(&before);
        others.remove(&agent);
        let removed = edited(&before, &Edit::RemoveAgent { name: agent.clone() });
        prop_assert_eq!(&agents(&removed), &others, "\n{}\nbecame\n{}", before, removed);

        let description = format!("{}.", description.trim());
        let added = edited(&removed, &Edit::AddAgent { name: agent.clone(), description: Some(description.clone()) });
        let entries = [("description".into(), description.into()), (KEYS[0].into(), Value::Sequence(Vec::new()))];
        others.insert(agent.into(), Mapping::from_iter(entries).into());
        prop_assert_eq!(agents(&added), others, "\n{}\nbecame\n{}", removed, added);
        prop_assert_eq!(notes(&removed), notes(&added));
    }

    #[test]
    fn a_rename_moves_one_agent_and_leaves_the_others((before, agent) in manifests()) {
        let agents = |text: &str| values(text)["agents"].as_mapping().cloned().unwrap_or_default();
        let mut expected = agents(&before);
        let moved = expected.remove(&agent).unwrap();
        expected.insert("renamed".into(), moved);
        let after = edited(&before, &Edit::RenameAgent { name: agent, to: "renamed".into() });
        prop_assert_eq!(agents(&after), expected, "\n{}\nbecame\n{}", before, after);
        prop_assert_eq!(notes(&before), notes(&after));
    }

    #[test]
    fn a_damaged_file_is_refused_or_edited_but_never_panics(
        (text, agent) in manifests(),
        damage in prop::collection::vec((any::<usize>(), "[-?:,#&*!|>'\"\\[\\]{} \n\r\té]{0,2}"), 1..4),
    ) {
        let mut text = text;
        for (at, with) in damage {
            let at = text.floor_char_boundary(at % text.len());
            text.replace_range(at..text.ceil_char_boundary(at + at % 3), &with);
        }
        let manifest = Manifest::read_or_nothing(text.as_bytes());
        let lines = text.split(['\n', '\r']).count();
        prop_assert!(manifest.issues.iter().all(|issue| issue.column >= 1 && issue.line <= lines + 1));
        if let Ok(document) = yaml::Document::parse(&text) {
            let grant = |kind| if kind == GrantKind::Apps { Grant::All } else { only(&["beta"]) };
            let grants = GrantKind::ALL.map(|kind| (kind, grant(kind))).to_vec();
            _ = Edit::ChangeAgent { description: None, enabled: None, agent: agent.clone(), grants }.apply(&document);
            _ = Edit::RemoveAgent { name: agent }.apply(&document);
        }
    }
}
