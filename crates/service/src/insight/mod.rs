//! What there is to know about access: why, who else, what was used, what a change would do, and what to fix.
//! It comes right after the kernel, because every capability shows a preview of its changes.

mod app_agents;
mod app_reviews;
mod decisions;
mod digest;
pub mod effect;
mod explain;
mod findings;
mod holders;
mod layers;
pub mod loans;
mod log;
mod names;
mod person_access;
mod preview;
mod replay;
mod spelling;
mod surroundings;
mod target;
mod usage;
mod widenings;

pub use app_agents::AppOffer;
pub use decisions::Sought;
pub use digest::{digest_of_commit, digest_of_effect};
pub use names::is_known_to_exist;
pub use person_access::{access_of, person_view};
pub use spelling::Wanted;
pub use surroundings::unreached;
pub use target::Target;
pub use usage::Detail;
pub use widenings::Widenings;
