//! Merges two changes of one text. Unlike git, it also takes changes of neighbouring lines, since in YAML those are
//! mostly separate entries.

use crate::lines;
use foldhash::fast::FixedState;
use similar::{Algorithm, DiffTag, DiffableStr};
use std::hash::BuildHasher;
use std::ops::Range;
use std::time::{Duration, Instant};

pub struct Merged {
    /// Each conflict stands in it with both sides, between marks like git's.
    pub text: String,
    pub conflicts: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Draft,
    Present,
}

/// Two lines are the same only under the same keys, so that no change slips over to an entry that looks alike.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Line<'t> {
    text: &'t str,
    /// A hash of the entries that it stands in.
    place: u64,
}

/// Lines of the base, and what one side has in their place.
struct Hunk<'t> {
    side: Side,
    replaced: Range<usize>,
    lines: Vec<&'t str>,
    /// Among the entries that it removes and adds.
    least_depth: Option<usize>,
}

pub fn merge(base: &str, draft: &str, present: &str) -> Merged {
    let line_break = lines::line_break(present, 0);
    let placed = placed_lines(base);
    let base = base.tokenize_lines();
    let mut all = hunks(&placed, draft, Side::Draft);
    all.extend(hunks(&placed, present, Side::Present));
    all.sort_by_key(|hunk| (hunk.replaced.start, hunk.replaced.end));

    let mut merged = Vec::new();
    let mut conflicts = 0;
    let mut done = 0;
    for group in in_groups(all) {
        let start = group[0].replaced.start;
        let end = group.iter().map(|hunk| hunk.replaced.end).max().unwrap_or(start);
        merged.extend(&base[done..start]);
        done = end;
        let [drafted, committed] = [Side::Draft, Side::Present].map(|side| apply(&base, start..end, &group, side));
        if drafted == committed || committed == base[start..end] {
            merged.extend(drafted);
        } else if drafted == base[start..end] {
            merged.extend(committed);
        } else {
            conflicts += 1;
            let marks = ["<<<<<<< your draft", "=======", ">>>>>>> the file as it is now"];
            merged.extend([vec![marks[0]], drafted, vec![marks[1]], committed, vec![marks[2]]].concat());
        }
    }
    merged.extend(&base[done..]);

    let mut text = String::new();
    for line in merged {
        // A mark, or what was a last line, has no break of its own.
        if !text.is_empty() && !text.ends_with(['\r', '\n']) {
            text.push_str(line_break);
        }
        text.push_str(line);
    }
    Merged { text, conflicts }
}

/// How far an entry is nested. `None` for a comment or a blank line.
fn depth(line: &str) -> Option<usize> {
    let entry = line.trim_start();
    // A list may stand in the column of its key.
    (!entry.is_empty() && !entry.starts_with('#'))
        .then(|| 2 * (line.len() - entry.len()) + usize::from(entry.starts_with('-')))
}

fn placed_lines(text: &str) -> Vec<Line<'_>> {
    // The depth of each entry that is still open, and the place of what stands in it.
    let mut open: Vec<(usize, u64)> = Vec::new();
    let mut place = 0;
    let mut lines = Vec::new();
    for text in text.tokenize_lines() {
        if let Some(depth) = depth(text) {
            open.truncate(open.partition_point(|(outer, _)| *outer < depth));
            place = open.last().map_or(0, |(_, place)| *place);
            let entry = text.split(" #").next().unwrap_or_default().trim();
            open.push((depth, FixedState::default().hash_one((place, entry))));
        }
        lines.push(Line { text, place });
    }
    lines
}

fn hunks<'t>(base: &[Line<'t>], changed: &'t str, side: Side) -> Vec<Hunk<'t>> {
    let changed = placed_lines(changed);
    let deadline = Instant::now() + Duration::from_millis(500);
    let ops = similar::capture_diff_slices_deadline(Algorithm::Myers, base, &changed, Some(deadline));
    let changes = ops.iter().map(|op| op.as_tag_tuple()).filter(|(tag, ..)| *tag != DiffTag::Equal);
    let hunk = |(_, replaced, lines): (_, Range<usize>, Range<usize>)| {
        let touched = base[replaced.clone()].iter().chain(&changed[lines.clone()]);
        let least_depth = touched.filter_map(|line| depth(line.text)).min();
        Hunk { side, replaced, lines: changed[lines].iter().map(|line| line.text).collect(), least_depth }
    };
    changes.map(hunk).collect()
}

/// Puts together the hunks, in their order, that can't be applied one without the other.
fn in_groups(hunks: Vec<Hunk>) -> Vec<Vec<Hunk>> {
    let mut groups: Vec<Vec<Hunk>> = Vec::new();
    for hunk in hunks {
        let last_of_other_side =
            groups.last().and_then(|group| group.iter().rfind(|earlier| earlier.side != hunk.side));
        let is_entangled = last_of_other_side.is_some_and(|earlier| earlier.is_entangled_with(&hunk));
        match groups.last_mut() {
            Some(group) if is_entangled => group.push(hunk),
            _ => groups.push(vec![hunk]),
        }
    }
    groups
}

impl Hunk<'_> {
    fn is_entangled_with(&self, later: &Self) -> bool {
        if later.replaced.start != self.replaced.end {
            return later.replaced.start < self.replaced.end;
        }
        let first_depth = |hunk: &Self| hunk.lines.iter().find_map(|line| depth(line));
        let has_entries = |hunk: &Self| first_depth(hunk).is_some();
        let add_at_one_place = self.replaced.is_empty() && later.replaced.is_empty();
        // Below a key that was added or removed, an entry would end up under another than it was meant for.
        let may_lose_its_key = self.least_depth.zip(first_depth(later)).is_some_and(|(key, entry)| key < entry);
        may_lose_its_key || add_at_one_place && (self.lines == later.lines || has_entries(self) && has_entries(later))
    }
}

/// What one side has made of these lines of the base.
fn apply<'t>(base: &[&'t str], range: Range<usize>, hunks: &[Hunk<'t>], side: Side) -> Vec<&'t str> {
    let mut lines = Vec::new();
    let mut done = range.start;
    for hunk in hunks.iter().filter(|hunk| hunk.side == side) {
        lines.extend(&base[done..hunk.replaced.start]);
        lines.extend(&hunk.lines);
        done = hunk.replaced.end;
    }
    lines.extend(&base[done..range.end]);
    lines
}
