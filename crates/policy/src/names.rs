//! A grant's list of names.

/// A longer list is searched through an index.
const LONGEST_SCANNED: usize = 16;

/// Names in the order in which they were written. Finding one takes hardly longer in a long list than in a short one.
#[derive(Clone, Debug, Default, Eq)]
pub struct Names {
    listed: Vec<String>,
    /// Positions in `listed`, in the order of their names. Empty for a short list.
    index: Vec<u32>,
}

impl Names {
    pub const NONE: Self = Self { listed: Vec::new(), index: Vec::new() };

    /// Those that are `word`, or begin with it and a space.
    pub fn with_first_word<'n>(&'n self, word: &'n str) -> impl Iterator<Item = &'n str> {
        let begins_so =
            move |name: &&str| name.strip_prefix(word).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '));
        let at = |position: &u32| self.listed[*position as usize].as_str();
        let first = self.index.partition_point(|position| at(position) < word);
        let unindexed = if self.index.is_empty() { &self.listed[..] } else { &[] };
        // A space sorts before every letter of a name, so they stand together.
        let indexed = self.index[first..].iter().map(at).take_while(begins_so);
        unindexed.iter().map(String::as_str).filter(begins_so).chain(indexed)
    }

    pub fn has(&self, name: &str) -> bool {
        match self.index.is_empty() {
            true => self.listed.iter().any(|listed| listed == name),
            false => self.index.binary_search_by(|position| self.listed[*position as usize].as_str().cmp(name)).is_ok(),
        }
    }
}

impl From<Vec<String>> for Names {
    fn from(listed: Vec<String>) -> Self {
        let mut index = Vec::new();
        if listed.len() > LONGEST_SCANNED {
            index.extend(0..listed.len() as u32);
            index.sort_unstable_by_key(|position| &listed[*position as usize]);
        }
        Self { listed, index }
    }
}

impl FromIterator<String> for Names {
    fn from_iter<I: IntoIterator<Item = String>>(names: I) -> Self {
        Vec::from_iter(names).into()
    }
}

impl std::ops::Deref for Names {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.listed
    }
}

impl PartialEq for Names {
    fn eq(&self, other: &Self) -> bool {
        self.listed == other.listed
    }
}
