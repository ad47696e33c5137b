//! Writes values as YAML that fits on one line, in block and flow context alike.

use crate::Node;
use crate::document::{Content, Kind, Style};

/// Text that every YAML reader, 1.1 included, takes as this text. It is quoted as `like` asks.
pub(crate) fn text(value: &str, like: Style) -> String {
    match like {
        Style::Plain | Style::Block => plain(value).unwrap_or_else(|| double_quoted(value)),
        Style::Single if !value.contains(needs_escape) => format!("'{}'", value.replace('\'', "''")),
        Style::Single | Style::Double => double_quoted(value),
    }
}

/// As serde_yaml writes it, if that is without quotes. It writes for a block and for YAML 1.2, so less is allowed here.
fn plain(value: &str) -> Option<String> {
    let written = serde_yaml::to_string(value).ok()?;
    Some(written.trim_end().to_owned()).filter(|written| written == value && is_plain_anywhere(value))
}

/// A copy of a value, with its aliases and merge keys written out.
pub(crate) fn flow(node: Node) -> String {
    let content = match node.content() {
        Content::Scalar { kind: Kind::Null, .. } => "null".to_owned(),
        // It stays plain, so that a number, date or boolean keeps its type for the agent's runtime.
        Content::Scalar { text, style: Style::Plain, .. } if fits_in_flow(text) => text.to_string(),
        Content::Scalar { text, style: Style::Single, .. } => self::text(text, Style::Single),
        Content::Scalar { text, .. } => double_quoted(text),
        Content::List { .. } => format!("[{}]", node.resolved().children().map(flow).collect::<Vec<_>>().join(", ")),
        Content::Map { .. } | Content::Alias(_) => {
            let entries = node.entries().unwrap_or_default().into_iter();
            format!(
                "{{{}}}",
                entries
                    .map(|entry| format!("{}: {}", flow(entry.key), flow(entry.value)))
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        }
    };
    match node.tag_text() {
        Some(tag) => format!("{tag} {content}"),
        None => content,
    }
}

pub(crate) fn looks_like_number(text: &str) -> bool {
    text.parse::<f64>().is_ok() && text.contains(|c: char| c.is_ascii_digit())
        || text.starts_with("0x")
        || text.starts_with("0o")
}

fn fits_in_flow(plain: &str) -> bool {
    !plain.contains(|c| ",[]{}".contains(c) || needs_escape(c)) && !plain.starts_with(['?', ':'])
}

fn is_plain_anywhere(value: &str) -> bool {
    const KEYWORDS: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];
    value.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && !value.ends_with(' ')
        && value.chars().all(|c| c.is_alphanumeric() || " _-./()'".contains(c))
        && !KEYWORDS.iter().any(|keyword| value.eq_ignore_ascii_case(keyword))
}

fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// A JSON string is a YAML one, once the few characters that only YAML forbids are escaped too.
fn double_quoted(value: &str) -> String {
    let json = serde_json::Value::from(value).to_string();
    json.chars().map(|c| if needs_escape(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() }).collect()
}
