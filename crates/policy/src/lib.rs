//! Permissions, roles, grants and every access decision.
//!
//! Nothing here reads a clock, a file or the network, so the server enforces and the browser
//! previews with the very same functions.

mod abridge;
mod agent;
mod app;
mod change;
mod escalation;
mod git;
mod grant;
mod item;
mod names;
mod permission;
mod person;
mod role;
mod secret;
mod session;
mod set;
mod usage;

pub use abridge::Abridged;
pub use agent::{AgentDenial, AgentPermissions};
pub use app::{Admission, AppDenial, AppDoor, AppMode, AppVisitor, Listing, explain_app_verdict};
pub use change::{Access, AccessChange, Transition};
pub use escalation::Writer;
pub use git::{DEFAULT_BRANCH, RefDenial, ref_needs};
pub use grant::{Declared, Grant, GrantKind};
pub use item::Item;
pub use names::Names;
pub use permission::{Area, Permission};
pub use person::{
    AccountRole, Membership, PersonDenial, PersonPermissions, RunDenial, held_until, is_current, last_expiry,
};
pub use role::{BuiltInRole, complete_custom_role};
pub use secret::steers_a_process;
pub use session::{personal_reach, session_may_run};
pub use set::PermissionSet;
pub use usage::Use;
