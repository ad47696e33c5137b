//! Imports run one way.
#![cfg(test)]

mod source;

use source::{SourceFile, read_crate};
use std::collections::{BTreeMap, BTreeSet};

/// The folders of `service`. Each may use only those before it.
const TIERS: [&str; 6] = ["kernel", "insight", "identity", "access", "manifests", "runtime"];

/// What stands beside the tiers, such as the demo, comes after them all.
fn tier(module: &[String]) -> usize {
    TIERS.iter().position(|tier| module.first().is_some_and(|first| first == tier)).unwrap_or(TIERS.len())
}

/// The tier of each name that a tier could reach by way of the crate's root: a method of `Service`, a field
/// that it shares, or a type that the root exports.
fn reachable_through_the_root(files: &[SourceFile]) -> BTreeMap<&str, usize> {
    let mut names = BTreeMap::new();
    for file in files.iter().filter(|file| !file.module.is_empty()) {
        for block in file.blocks_after(&["impl", "Service"]) {
            let methods = block.windows(2).filter(|pair| pair[0] == "fn");
            names.extend(methods.map(|pair| (pair[1].as_str(), tier(&file.module))));
        }
    }
    let root = files.iter().find(|file| file.module.is_empty()).unwrap();
    let tier_within = |tokens: &[String]| TIERS.iter().position(|tier| tokens.iter().any(|token| token == tier));
    for field in root.blocks_after(&["struct", "Parts"])[0].split(|token| token == ",") {
        let name = field.windows(2).find(|pair| pair[1] == ":").map(|pair| pair[0].as_str());
        names.extend(name.zip(tier_within(field)));
    }
    for export in
        root.tokens.split(|token| token == ";").filter(|statement| statement.starts_with(&["pub".into(), "use".into()]))
    {
        let types = export.iter().filter(|token| token.starts_with(char::is_uppercase));
        names.extend(types.filter_map(|name| Some((name.as_str(), tier_within(export)?))));
    }
    names
}

#[test]
fn each_tier_of_the_service_uses_only_those_before_it() {
    let files = read_crate("crates/service/src");
    let through_the_root = reachable_through_the_root(&files);
    assert_eq!(["change_access", "passwords", "Fetch"].map(|name| through_the_root[name]), [1, 2, 4]);

    let mut upward = Vec::new();
    for file in &files {
        let own = tier(&file.module);
        let paths = file.paths();
        let is_a_module = |path: &&Vec<String>| path.len() > 1 || files.iter().any(|file| file.module == **path);
        // What the operator sets is for every tier to read.
        let modules =
            paths.iter().filter(|path| !path.is_empty()).filter(is_a_module).filter(|path| path[0] != "config");
        upward.extend(modules.filter(|path| tier(path) > own).map(|path| (&file.module, path.join("::"))));

        let has_service_as_self = !file.blocks_after(&["impl", "Service"]).is_empty();
        let members = file.after(&["self", "."]).filter(|_| has_service_as_self).chain(file.after(&["service", "."]));
        let exported = paths.iter().filter(|path| path.len() == 1).map(|path| path[0].as_str());
        let is_above = |name: &&str| through_the_root.get(name).is_some_and(|tier| *tier > own);
        upward.extend(members.chain(exported).filter(is_above).map(|name| (&file.module, name.into())));
    }
    assert!(upward.is_empty(), "each of these modules uses something of a later tier: {upward:?}");
}

/// Which of the modules right below `parent` use which others.
fn uses_among(files: &[SourceFile], parent: &[&str]) -> BTreeMap<String, BTreeSet<String>> {
    let child = |path: &[String]| path.get(parent.len()).filter(|_| path[..parent.len()] == *parent).cloned();
    let mut uses = BTreeMap::<_, BTreeSet<_>>::new();
    for file in files {
        if let Some(own) = child(&file.module) {
            let others = file.paths().into_iter().filter_map(|path| child(&path)).filter(|other| *other != own);
            uses.entry(own.clone()).or_default().extend(others);
        }
    }
    uses
}

/// Takes away each module that uses none of the rest, until only cycles and what leads into them are left.
fn in_cycles(mut uses: BTreeMap<String, BTreeSet<String>>) -> BTreeMap<String, BTreeSet<String>> {
    assert!(uses.values().any(|used| !used.is_empty()), "no import was found at all");
    loop {
        let left: BTreeSet<_> = uses.keys().cloned().collect();
        uses.retain(|_, used| !used.is_disjoint(&left));
        if uses.len() == left.len() {
            return uses;
        }
    }
}

#[test]
fn no_modules_of_caldera_use_each_other() {
    assert_eq!(in_cycles(uses_among(&read_crate("crates/caldera/src"), &[])), BTreeMap::new());
}

#[test]
fn no_pages_use_each_other() {
    assert_eq!(in_cycles(uses_among(&read_crate("app/src"), &["pages"])), BTreeMap::new());
}
