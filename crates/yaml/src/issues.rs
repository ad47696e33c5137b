//! Collects what a reader finds wrong, so that all of it is reported in one run.

use crate::lines::Locator;
use crate::{Node, Unreadable};
use api::{Issue, Severity};
use std::fmt::Display;
use std::ops::Range;

/// Past this many errors a file is refused, and past this many warnings no more are kept.
const MAX_ISSUES: usize = 10_000;

#[derive(Default)]
pub struct Issues {
    found: Vec<(Range<usize>, Severity, String, String)>,
    errors: usize,
    warnings: usize,
}

impl Issues {
    /// The message is made only if it is kept, because a suggestion takes time to find.
    pub fn error(&mut self, at: Node, path: impl Display, message: impl FnOnce() -> String) {
        self.errors += 1;
        if self.errors <= MAX_ISSUES {
            self.found.push((at.span(), Severity::Error, path.to_string(), message()));
        }
    }

    pub fn warning(&mut self, at: Node, path: impl Display, message: impl FnOnce() -> String) {
        self.warnings += 1;
        if self.warnings <= MAX_ISSUES {
            self.found.push((at.span(), Severity::Warning, path.to_string(), message()));
        }
    }

    /// How many errors and warnings there are so far.
    pub fn counts(&self) -> (usize, usize) {
        (self.errors, self.warnings)
    }

    /// The issues in the order of the text.
    pub fn locate(mut self, text: &str) -> Result<Vec<Issue>, Unreadable> {
        self.found.sort_by_key(|(span, ..)| span.start);
        if self.errors > MAX_ISSUES
            && let Some((span, _, _, first)) = self.found.iter().find(|(_, severity, ..)| *severity == Severity::Error)
        {
            let message = format!("The file has more than {MAX_ISSUES} errors. The first: {first}");
            return Err(Unreadable::at(text, span.clone(), message));
        }
        let mut locator = Locator::new(text);
        Ok(self
            .found
            .into_iter()
            .map(|(span, severity, path, message)| locator.issue(span, severity, path, message))
            .collect())
    }
}
