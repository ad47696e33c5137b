//! Finds the word that a slip was meant to be.

/// The candidate that is at most `max_edits` keystrokes away, whatever the letter case.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>, max_edits: usize) -> Option<&'a str> {
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(typed.len()) <= max_edits)
        .map(|candidate| (strsim::osa_distance(&typed.to_lowercase(), &candidate.to_lowercase()), candidate))
        .filter(|(edits, _)| *edits <= max_edits)
        .min_by_key(|(edits, _)| *edits)
        .map(|(_, candidate)| candidate)
}

/// A sentence to append to a message, or nothing.
pub fn did_you_mean(meant: Option<&str>) -> String {
    meant.map(|meant| format!(" Did you mean `{meant}`?")).unwrap_or_default()
}
