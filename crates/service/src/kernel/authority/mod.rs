//! Nothing outlasts what it rests on. Each token, invitation, session, queued run and open transfer knows its
//! source. `policy` says whether that still stands, and the change that removes a source ends the rest with it.

mod endings;
mod temporary;
mod transfer;

pub use endings::{
    Revoked, end_session, has_any_running, plan_credential_endings, plan_dropped_runs, plan_session_endings,
};
pub use transfer::Transfer;
