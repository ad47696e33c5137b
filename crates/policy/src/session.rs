//! What a session may start, and whose own things it reaches.

use crate::RunDenial;

/// Whether a session may start, prompt, switch to or fire an agent, given `project.session.start`
/// or `project.trigger.fire`. `person_behind` is the verdict for its `on_behalf_of`, if it has one.
pub fn session_may_run(
    own_agent: &str,
    wanted: &str,
    person_behind: Option<Result<(), RunDenial>>,
) -> Result<(), RunDenial> {
    person_behind.unwrap_or(if own_agent == wanted { Ok(()) } else { Err(RunDenial::NotGranted) })
}

/// The person whose secrets and connections a session reaches.
pub fn personal_reach<Person>(on_behalf_of: Option<Person>, is_private: bool) -> Option<Person> {
    on_behalf_of.filter(|_| is_private)
}
