//! Where histories meet. libgit2's walk would stop at a commit that it can't read.

use crate::{Repository, Result};
use git2::Oid;
use std::collections::{BinaryHeap, HashMap};

/// From which of two commits a third is reached.
type Marks = u8;
const FROM_ONE: Marks = 1;
const FROM_OTHER: Marks = 2;
const FROM_BOTH: Marks = FROM_ONE | FROM_OTHER;
/// It lies below a commit that both reach.
const BELOW: Marks = 4;

impl Repository {
    /// Whether `ancestor` is `commit`, or in its history.
    pub fn contains(&self, commit: &str, ancestor: &str) -> Result<bool> {
        self.reaches(commit.parse()?, ancestor.parse()?)
    }

    /// Where two commits part. `None` if they share no history.
    pub fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>> {
        let mut best = None;
        for shared in self.meeting_points(self.commit(one)?.id, self.commit(other)?.id)? {
            if best.map_or(Ok(true), |best| self.reaches(shared, best))? {
                best = Some(shared);
            }
        }
        Ok(best.map(|id| id.to_string()))
    }

    fn reaches(&self, commit: Oid, ancestor: Oid) -> Result<bool> {
        Ok(self.meeting_points(commit, ancestor)?.contains(&ancestor))
    }

    /// Each shared commit that lies below no other, the newest first. Wrong dates may add some that do.
    fn meeting_points(&self, one: Oid, other: Oid) -> Result<Vec<Oid>> {
        let mut marks = HashMap::<Oid, Marks>::new();
        let mut newest_first = BinaryHeap::new();
        let mut open = 0;
        let mut found = Vec::new();
        let mut to_mark = vec![(one, FROM_ONE), (other, FROM_OTHER)];
        loop {
            for (id, added) in to_mark.drain(..) {
                let known = marks.entry(id).or_default();
                if *known | added != *known {
                    *known |= added;
                    let commit = self.read_commit(id)?;
                    let is_open = *known & BELOW == 0;
                    open += usize::from(is_open);
                    newest_first.push((commit.seconds, id, is_open, commit.parents));
                }
            }
            let Some((_, id, was_open, parents)) = newest_first.pop().filter(|_| open > 0) else { return Ok(found) };
            open -= usize::from(was_open);
            let mut passed_on = marks[&id];
            if passed_on == FROM_BOTH {
                found.push(id);
                passed_on |= BELOW;
                marks.insert(id, passed_on);
            }
            to_mark.extend(parents.into_iter().map(|parent| (parent, passed_on)));
        }
    }
}
