//! Binds a form to its server function. The compiler then checks the endpoint, the name of each field, the type
//! of each hidden value, and that no argument is forgotten.

use crate::web::{OPENED_FIELD, PREVIEWED_FIELD};
use leptos::server_fn::ServerFn;
use serde::Serialize;
use serde_json::Value;

/// How one argument of a server function gets its value.
pub enum Fill<T> {
    Hidden(T),
    /// From a `Field`, which shows its own message.
    Typed,
    /// From a control that shows no message, such as radio buttons.
    Picked,
    /// Hidden. It was typed into a live form beside this one, which shows the message.
    Copied(T),
    Omitted,
}

/// What a form sends, and where. `submission!` makes one.
#[derive(Clone)]
pub struct Submission {
    pub(super) endpoint: &'static str,
    pub(super) hidden: Vec<(&'static str, String)>,
    /// The fields that show their own message.
    pub(super) with_message: Vec<&'static str>,
}

/// The name of a control. `field!` makes one for an argument of a server function.
#[derive(Clone, Copy)]
pub struct FieldName(&'static str);

/// `submission!(DeleteApp { project: Hidden(project), app: Hidden(slug) })`, with a `Fill` for every argument.
macro_rules! submission {
    ($function:ident { $($argument:ident: $fill:expr),* $(,)? }) => {{
        let _names_every_argument = |$function { $($argument: _),* }: $function| ();
        $crate::ui::Submission::to::<$function>()
            $(.with(stringify!($argument), |function: &$function| &function.$argument, $fill))*
    }};
}

/// `field!(CreateGroup.name)`
macro_rules! field {
    ($function:ident . $argument:ident) => {
        $crate::ui::FieldName::of(stringify!($argument), |function: &$function| &function.$argument)
    };
}

pub(crate) use {field, submission};

impl Submission {
    pub fn to<F: ServerFn>() -> Self {
        Self { endpoint: F::PATH.trim_start_matches("/fn/"), hidden: Vec::new(), with_message: Vec::new() }
    }

    /// `_argument` only gives `fill` its type.
    pub fn with<F, T: Serialize>(mut self, name: &'static str, _argument: fn(&F) -> &T, fill: Fill<T>) -> Self {
        if let Fill::Hidden(value) | Fill::Copied(value) = &fill {
            let text = match serde_json::json!(value) {
                Value::Null => String::new(),
                Value::String(text) => text,
                other => other.to_string(),
            };
            self.hidden.push((name, text));
        }
        if matches!(fill, Fill::Typed | Fill::Copied(_)) {
            self.with_message.push(name);
        }
        self
    }

    /// The save is refused if it would do anything but what this digest stands for.
    pub fn with_preview(mut self, digest: String) -> Self {
        self.hidden.push((PREVIEWED_FIELD, digest));
        self
    }

    /// Sending it again, as a reload does, doesn't make a second credential.
    pub fn only_once(mut self) -> Self {
        self.hidden.push((OPENED_FIELD, jiff::Timestamp::now().as_microsecond().to_string()));
        self
    }

    /// For a form that takes the same values back to an earlier step.
    pub fn hidden(&self) -> Vec<(&'static str, String)> {
        self.hidden.clone()
    }
}

impl FieldName {
    pub fn of<F, T>(name: &'static str, _argument: fn(&F) -> &T) -> Self {
        Self(name)
    }

    /// For a field that its page reads itself, as those of a live form are read from the address.
    pub fn of_page(name: &'static str) -> Self {
        Self(name)
    }

    pub fn as_str(self) -> &'static str {
        self.0
    }
}
