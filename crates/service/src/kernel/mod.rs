//! What every capability stands on: the store, the snapshot, the door, the audit log and the vault.
//! It imports none of the other folders.

pub mod audit;
pub mod authority;
pub mod batch;
pub mod clock;
pub mod credentials;
pub mod door;
pub mod input;
pub mod limits;
pub mod paging;
pub mod snapshot;
pub mod store;
pub mod vault;
