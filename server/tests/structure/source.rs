//! Reads a crate's source as tokens, and says which of its modules each file names.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub struct SourceFile {
    /// The path of its module below the crate's root.
    pub module: Vec<String>,
    /// Without comments and literals. Each bracket is a token.
    pub tokens: Vec<String>,
}

/// `folder` is relative to the workspace.
pub fn read_crate(folder: &str) -> Vec<SourceFile> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder);
    let read = |path: PathBuf| {
        let relative = path.strip_prefix(&root).unwrap().with_extension("");
        let names = relative.iter().map(|name| name.to_str().unwrap().to_owned());
        let module = names.filter(|name| !["mod", "lib", "main"].contains(&name.as_str())).collect();
        SourceFile { module, tokens: flatten(std::fs::read_to_string(&path).unwrap().parse().unwrap()) }
    };
    files_below(&root).into_iter().map(read).collect()
}

fn files_below(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| files_below(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.into()],
    }
}

fn flatten(stream: TokenStream) -> Vec<String> {
    let tokens = stream.into_iter().flat_map(|token| match token {
        TokenTree::Group(group) => {
            let (open, close) = if group.delimiter() == Delimiter::Brace { ("{", "}") } else { ("(", ")") };
            [vec![open.into()], flatten(group.stream()), vec![close.into()]].concat()
        }
        TokenTree::Literal(_) => Vec::new(),
        other => vec![other.to_string()],
    });
    tokens.collect()
}

impl SourceFile {
    /// Every path that begins with `crate` or `super`, from the crate's root.
    pub fn paths(&self) -> BTreeSet<Vec<String>> {
        let mut paths = BTreeSet::new();
        for (index, token) in self.tokens.iter().enumerate() {
            let begins_a_path = index == 0 || self.tokens[index - 1] != ":";
            match token.as_str() {
                "crate" if begins_a_path => follow(Vec::new(), &self.tokens[index + 1..], &mut paths),
                "super" if begins_a_path && !self.module.is_empty() => {
                    follow(self.module[..self.module.len() - 1].to_vec(), &self.tokens[index + 1..], &mut paths);
                }
                _ => {}
            }
        }
        paths
    }

    /// The token after each run of these tokens.
    pub fn after<'f>(&'f self, run: &'f [&str]) -> impl Iterator<Item = &'f str> {
        let windows = self.tokens.windows(run.len() + 1);
        windows.filter(|window| window[..run.len()] == *run).map(|window| window[run.len()].as_str())
    }

    /// What is between the braces after each run of these tokens.
    pub fn blocks_after(&self, run: &[&str]) -> Vec<&[String]> {
        let opening = [run, &["{"]].concat();
        let starts = self.tokens.windows(opening.len()).enumerate().filter(|(_, window)| *window == opening);
        starts.map(|(index, _)| inside(&self.tokens[index + opening.len()..])).collect()
    }
}

/// Up to the brace that closes the one just before `tokens`.
fn inside(tokens: &[String]) -> &[String] {
    let mut depth = 1;
    let end = tokens.iter().position(|token| {
        depth += i32::from(token == "{") - i32::from(token == "}");
        depth == 0
    });
    &tokens[..end.unwrap()]
}

/// `rest` is what follows `path`, such as `::{a, b::C}`.
fn follow(mut path: Vec<String>, rest: &[String], paths: &mut BTreeSet<Vec<String>>) {
    match rest {
        [a, b, next, more @ ..] if a == ":" && b == ":" && next == "{" => {
            for name in inside(more).split(|token| token == ",").filter_map(|entry| entry.first()) {
                paths.insert([path.clone(), vec![name.clone()]].concat());
            }
        }
        [a, b, next, more @ ..] if a == ":" && b == ":" => {
            if next == "super" {
                _ = path.pop()
            } else {
                path.push(next.clone())
            }
            follow(path, more, paths);
        }
        _ => _ = paths.insert(path),
    }
}
