//! What people and admins decide outside the manifest: roles, members, ceilings, who may run an agent, and Apps.

pub mod apps;
pub mod ceilings;
pub mod members;
pub mod projects;
pub mod roles;
pub mod runners;
pub mod suspensions;
