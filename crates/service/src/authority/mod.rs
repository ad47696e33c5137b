//! Nothing outlasts what it rests on. Each token, invitation, session and open transfer knows its source,
//! `standing` says whether that still holds, and the change that removes a source ends the rest with it.

mod endings;
mod standing;
mod temporary;
mod transfer;

pub use endings::{Revoked, end_session, has_any_running, plan_credential_endings, plan_session_endings};
pub use standing::Lapse;
pub use transfer::Transfer;
