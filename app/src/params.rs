/// The fields of a query or a form, in order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Params(pub Vec<(String, String)>);

impl Params {
    pub fn parse(encoded: &[u8]) -> Self {
        Self(form_urlencoded::parse(encoded).into_owned().collect())
    }

    /// An empty field counts as absent.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, value)| key == name && !value.is_empty()).map(|(_, value)| value.as_str())
    }

    pub fn all(&self, name: &str) -> Vec<String> {
        self.0.iter().filter(|(key, _)| key == name).map(|(_, value)| value.clone()).collect()
    }

    pub fn push(&mut self, name: &str, value: &str) {
        self.0.push((name.into(), value.into()));
    }

    pub fn url(&self, path: &str) -> String {
        api::paths::with_query(path, self.0.iter().map(|(name, value)| (name.as_str(), value.as_str())))
    }

    /// What a form would send right now. Only in the browser.
    pub fn of_form(form: &web_sys::HtmlFormElement) -> Self {
        let fields = web_sys::FormData::new_with_form(form)
            .and_then(|data| web_sys::UrlSearchParams::new_with_str_sequence_sequence(&data));
        Self::parse(fields.map(|fields| String::from(fields.to_string())).unwrap_or_default().as_bytes())
    }
}
