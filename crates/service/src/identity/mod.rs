//! Who someone is: people, groups, signing in, and tokens.

mod departure;
pub mod groups;
pub mod invitations;
pub mod people;
pub mod project_tokens;
pub mod sign_in;
pub mod tokens;
