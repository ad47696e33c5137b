//! Reads one value at a time, and reports whatever is not as it should be.

use api::excerpt;
use std::cell::RefCell;
use std::collections::HashSet;
use yaml::{Entry, Issues, Node, closest, did_you_mean};

/// More than any list of a real bundle. It bounds the checks that compare entries.
const MOST_ITEMS: usize = 1_000;

#[derive(Clone)]
pub struct Field<'d> {
    pub node: Node<'d>,
    path: String,
    issues: &'d RefCell<Issues>,
}

pub struct Fields<'d> {
    parent: Field<'d>,
    entries: Vec<Entry<'d>>,
}

impl<'d> Field<'d> {
    pub fn root(node: Node<'d>, issues: &'d RefCell<Issues>) -> Self {
        Self { node, path: String::new(), issues }
    }

    /// `fault` follows the field's name.
    pub fn error<T>(&self, fault: impl std::fmt::Display) -> Option<T> {
        self.issues.borrow_mut().error(self.node, &self.path, || format!("{} {fault}", self.name()));
        None
    }

    pub fn warning(&self, fault: &str) {
        self.issues.borrow_mut().warning(self.node, &self.path, || format!("{} {fault}", self.name()));
    }

    fn name(&self) -> String {
        if self.path.is_empty() { "The manifest".into() } else { format!("`{}`", self.path) }
    }

    fn is_not<T>(&self, wanted: &str) -> Option<T> {
        self.error(format_args!("must be {wanted}, but is {}.", self.node.kind_name()))
    }

    /// A mapping with any keys.
    pub fn map(&self) -> Option<Fields<'d>> {
        Some(Fields { entries: self.node.entries().or_else(|| self.is_not("a mapping"))?, parent: self.clone() })
    }

    /// A mapping with no other keys than these.
    pub fn fields(&self, known: &[&'static str]) -> Option<Fields<'d>> {
        let fields = self.map()?;
        for (name, key, _) in fields.all().filter(|(name, ..)| !known.contains(&name.as_str())) {
            let meant = closest(&name, known.iter().copied(), 2).map(|meant| did_you_mean(Some(meant)));
            key.error::<()>(format_args!(
                "is an unknown field.{}",
                meant.unwrap_or_else(|| format!(" Here there are `{}`.", known.join("`, `")))
            ));
        }
        Some(fields)
    }

    pub fn items(&self) -> Vec<Self> {
        let item = |(index, node)| Self { node, path: format!("{}[{index}]", self.path), issues: self.issues };
        match self.node.items().map(|items| items.enumerate().take(MOST_ITEMS + 1).map(item).collect::<Vec<_>>()) {
            Some(items) if items.len() > MOST_ITEMS => self.error(format_args!("has more than {MOST_ITEMS} entries.")),
            items => items.or_else(|| self.is_not("a list")),
        }
        .unwrap_or_default()
    }

    /// Any single value, as it is spelled.
    pub fn text(&self) -> Option<String> {
        match self.node.as_str() {
            Some(text) if text.contains('\0') => self.error("can't hold a NUL character."),
            text => text.map(Into::into).or_else(|| self.is_not("text")),
        }
    }

    pub fn line(&self, longest: usize) -> Option<String> {
        match self.text()? {
            text if text.trim().is_empty() || text.chars().count() > longest => {
                self.error(format_args!("must have from 1 to {longest} characters."))
            }
            text if text.contains(char::is_control) => self.error("must be one line."),
            text => Some(text),
        }
    }

    /// Up to 64 letters of one case, digits and `_`, from a letter on.
    pub fn identifier(&self, is_letter: fn(&u8) -> bool, case: &str) -> Option<String> {
        let text = self.text()?;
        let fits = text.len() <= 64
            && text.as_bytes().first().is_some_and(is_letter)
            && text.bytes().all(|byte| is_letter(&byte) || byte.is_ascii_digit() || byte == b'_');
        if fits {
            Some(text)
        } else {
            self.error(format_args!("must be up to 64 {case} letters, digits and `_`, starting with a letter."))
        }
    }

    pub fn boolean(&self) -> Option<bool> {
        self.node.as_bool().or_else(|| self.error("must be `true` or `false`, without quotes."))
    }

    pub fn number(&self) -> Option<f64> {
        let number = self.node.as_str().filter(|_| self.node.is_number()).and_then(|text| text.parse().ok());
        let number = number.filter(|number| crate::settings::exactly(*number).is_some());
        number.or_else(|| {
            self.error("must be a number without quotes, with at most 15 digits on each side of the point.")
        })
    }

    pub fn seconds(&self) -> Option<u32> {
        let seconds =
            Some(self.number()?).filter(|seconds| seconds.fract() == 0.0 && (1.0..=86_400.0).contains(seconds));
        seconds.map(|seconds| seconds as u32).or_else(|| self.error("must be a whole number from 1 to 86400."))
    }

    pub fn word<T: Copy>(&self, words: &[(T, &'static str)]) -> Option<T> {
        let text = self.text()?;
        let all = words.iter().map(|(_, word)| *word);
        words.iter().find(|(_, word)| *word == text).map(|(value, _)| *value).or_else(|| {
            let meant = did_you_mean(closest(&text, all.clone(), 2));
            self.error(format_args!(
                "is `{}`, but must be one of `{}`.{meant}",
                excerpt(&text),
                all.collect::<Vec<_>>().join("`, `")
            ))
        })
    }

    pub fn path(&self) -> Option<String> {
        let path = self.text()?;
        crate::path_fault(&path).map_or(Some(path), |fault| self.error(format_args!("{fault}.")))
    }

    /// Refuses a value that `seen` has had before.
    pub fn once(self, seen: &mut HashSet<String>) -> Option<Self> {
        match self.node.as_str().filter(|text| !seen.insert(text.trim_end_matches('/').into())) {
            Some(text) => self.error(format_args!("repeats `{}`.", excerpt(text))),
            None => Some(self),
        }
    }
}

impl<'d> Fields<'d> {
    /// Each name, with its key and its value.
    pub fn all(&self) -> impl Iterator<Item = (String, Field<'d>, Field<'d>)> {
        self.entries
            .iter()
            .map(|entry| (entry.name().into_owned(), self.below(entry, entry.key), self.below(entry, entry.value)))
    }

    fn below(&self, entry: &Entry, node: Node<'d>) -> Field<'d> {
        let dot = if self.parent.path.is_empty() { "" } else { "." };
        Field { node, path: format!("{}{dot}{}", self.parent.path, excerpt(&entry.name())), issues: self.parent.issues }
    }

    /// An empty field counts as absent.
    pub fn get(&self, name: &str) -> Option<Field<'d>> {
        self.entries
            .iter()
            .find(|entry| entry.name() == name && !entry.value.is_null())
            .map(|entry| self.below(entry, entry.value))
    }

    pub fn require(&self, name: &str) -> Option<Field<'d>> {
        self.get(name).or_else(|| {
            let dot = if self.parent.path.is_empty() { "" } else { "." };
            let first = self.entries.iter().find(|entry| entry.name() == name).or(self.entries.first());
            Field {
                node: first.map_or(self.parent.node, |entry| entry.key),
                path: format!("{}{dot}{name}", self.parent.path),
                ..self.parent
            }
            .error("is required.")
        })
    }

    pub fn list(&self, name: &str) -> impl Iterator<Item = Field<'d>> + use<'d> {
        self.get(name).map(|field| field.items()).unwrap_or_default().into_iter()
    }

    /// Refuses each of these that is named, even with no value.
    pub fn forbid(&self, names: &[&str], why: &str) {
        self.all().filter(|(name, ..)| names.contains(&name.as_str())).for_each(|(_, key, _)| _ = key.error::<()>(why));
    }
}
