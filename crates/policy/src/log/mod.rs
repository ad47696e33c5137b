//! How the audit log names who acted, what they did, and to what. These types become text only when an event is
//! stored or shown.

mod actor;
mod operation;
mod resource_name;

pub use actor::{Actor, Initiator};
pub use operation::Operation;
pub use resource_name::ResourceName;
