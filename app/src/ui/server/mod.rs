mod changes;
mod dialog;
mod endings;
mod form;
mod layout;
mod list;
mod picker;
mod replay;
mod review;

pub use changes::*;
pub use dialog::*;
pub use form::*;
pub use layout::*;
pub use list::*;
pub use picker::*;
pub use review::*;
