use crate::wire;

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct List<T> {
    pub items: Vec<T>,
    /// The `cursor` of the next page, or null on the last.
    pub next: Option<String>,
}

wire! {
    #[derive(Default)]
    #[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
    pub struct ListQuery {
        /// Keeps the items whose name or description holds this text, in any letter case.
        pub q: Option<String>,
        /// From 1 to 1,000; 100 by default.
        pub limit: Option<usize>,
        /// The `next` of the page before.
        pub cursor: Option<String>,
    }
}

impl ListQuery {
    pub const DEFAULT_LIMIT: usize = 100;
    pub const MAX_LIMIT: usize = 1_000;
}

impl<T: PartialEq> List<T> {
    /// Puts whatever was picked first, on this page or not, so that a tick is never dropped or out of sight.
    pub fn keep_picked(&mut self, picked: impl IntoIterator<Item = T>) {
        let picked: Vec<_> = picked.into_iter().collect();
        self.items.retain(|item| !picked.contains(item));
        self.items.splice(..0, picked);
    }
}
