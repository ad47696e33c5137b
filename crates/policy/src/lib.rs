//! Permissions, roles, grants and every access decision. Begin at [`decide`].
//!
//! Nothing here reads a clock, a file or the network, so the server enforces and the browser
//! previews with the very same rules.

mod abridge;
mod access;
mod account;
mod agent;
mod app;
mod bounds;
mod calls;
mod change;
mod decision;
mod escalation;
mod git;
mod grant;
mod item;
mod log;
mod names;
mod permission;
mod person;
mod role;
mod secret;
mod set;
mod usage;

pub use abridge::Abridged;
pub use access::Access;
pub use account::*;
pub use agent::{AgentDenial, AgentPermissions};
pub use app::{Admission, AppGate, AppMode, AppVisitor, Listing, explain_app_verdict};
pub use bounds::Bounds;
pub use calls::{Call, Calls, Entry, Part, Protocol};
pub use change::{AccessChange, Transition};
pub use decision::*;
pub use escalation::Writer;
pub use git::{DEFAULT_BRANCH, RefDenial, ref_needs};
pub use grant::{Declared, Grant, GrantKind};
pub use item::Item;
pub use log::{Actor, Initiator, Operation, ResourceName};
pub use names::Names;
pub use permission::{Area, Permission};
pub use person::{AccountRole, Membership, PersonPermissions};
pub use role::{BuiltInRole, complete_custom_role};
pub use secret::steers_a_process;
pub use set::PermissionSet;
pub use usage::Use;
