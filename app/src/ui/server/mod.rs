mod changes;
mod dialog;
mod form;
mod layout;
mod list;
mod review;

pub use changes::*;
pub use dialog::*;
pub use form::*;
pub use layout::*;
pub use list::*;
pub use review::*;
