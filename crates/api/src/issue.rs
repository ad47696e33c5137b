use crate::wire;

wire! {
    #[derive(Copy, Eq)]
    #[serde(rename_all = "snake_case")]
    pub enum Severity {
        Error,
        Warning,
    }

    /// Something wrong with a manifest, and where it stands.
    pub struct Issue {
        /// Such as `agents.writer.secrets[0]`. Empty for the file as a whole.
        pub path: String,
        pub message: String,
        pub severity: Severity,
        /// From 1.
        pub line: usize,
        /// From 1, in characters.
        pub column: usize,
        /// How many characters of the line it concerns.
        pub length: usize,
    }
}

impl Issue {
    /// If it is this agent's, the rest of its path.
    pub fn below_agent(&self, name: &str) -> Option<&str> {
        let below = self.path.strip_prefix("agents.")?.strip_prefix(name)?;
        (below.is_empty() || below.starts_with('.')).then_some(below)
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// "2 errors and 1 warning".
pub fn count_issues(issues: &[Issue]) -> String {
    let errors = issues.iter().filter(|issue| issue.is_error()).count();
    match (errors, issues.len() - errors) {
        (0, 0) => "no issues".into(),
        (errors, 0) => crate::count(errors, "error"),
        (0, warnings) => crate::count(warnings, "warning"),
        (errors, warnings) => format!("{} and {}", crate::count(errors, "error"), crate::count(warnings, "warning")),
    }
}
