//! From text to a document, within limits.

use crate::document::{Content, Data, Document, Id, Kind, Marks, Style};
use crate::lines::{self, Locator};
use api::{Code, Issue, Problem, Severity, excerpt};
use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, StructureStyle};
use std::ops::Range;

pub const MAX_BYTES: usize = 4 << 20;
/// Counted through aliases, so that nothing that walks a value can run out of stack.
pub const MAX_DEPTH: usize = 64;
/// What a file may weigh with every alias written out: its text, and `VALUE_WEIGHT` a value.
const MAX_WEIGHT: usize = 32 << 20;
const VALUE_WEIGHT: usize = 16;

/// Why a file has no values at all.
#[derive(Clone, Debug, thiserror::Error)]
#[error("line {}: {}", issue.line, issue.message)]
pub struct Unreadable {
    pub issue: Issue,
    pub too_large: bool,
}

impl Unreadable {
    pub fn at(text: &str, span: Range<usize>, message: String) -> Self {
        let issue = Locator::new(text).issue(span, Severity::Error, String::new(), message);
        Self { issue, too_large: false }
    }
}

impl From<Unreadable> for Problem {
    fn from(cause: Unreadable) -> Self {
        let code = if cause.too_large { Code::TooLarge } else { Code::ManifestInvalid };
        code.because(format!("Line {}: {}", cause.issue.line, cause.issue.message)).with_issues(vec![cause.issue])
    }
}

pub fn decode(bytes: &[u8]) -> Result<&str, Unreadable> {
    let Some(first) = bytes.utf8_chunks().next() else {
        return Ok("");
    };
    let text = first.valid();
    check_size(text, bytes.len())?;
    match first.invalid() {
        [] => Ok(text),
        [byte, ..] => Err(Unreadable::at(
            text,
            text.len()..text.len(),
            format!("The file is not UTF-8: it has the byte 0x{byte:02X} here. Save it as UTF-8."),
        )),
    }
}

fn check_size(text: &str, size: usize) -> Result<(), Unreadable> {
    if size <= MAX_BYTES {
        return Ok(());
    }
    let limit = text.floor_char_boundary(MAX_BYTES);
    let message = format!("The file is larger than the limit of {} MB.", MAX_BYTES >> 20);
    Err(Unreadable { too_large: true, ..Unreadable::at(text, limit..limit, message) })
}

impl<'text> Document<'text> {
    pub fn parse(text: &'text str) -> Result<Self, Unreadable> {
        check_size(text, text.len())?;
        if let Some(at) = text.bytes().position(|byte| byte.is_ascii_control() && !b"\t\n\r".contains(&byte)) {
            let message = format!("YAML can't hold the control character 0x{:02X}.", text.as_bytes()[at]);
            return Err(Unreadable::at(text, at..at + 1, message));
        }
        const USUAL_BYTES_PER_NODE: usize = 10;
        let mut builder = Builder {
            document: Document { text, nodes: Vec::with_capacity(text.len() / USUAL_BYTES_PER_NODE) },
            open: Vec::new(),
            anchors: Vec::new(),
            weight: 0,
        };
        let options = granit_parser::options! { emit_anchor_events: true, emit_comments: false };
        for next in Parser::new_from_str_with_options(text, options) {
            let (event, span) = next.map_err(|error| syntax_error(text, &error))?;
            let tag = span.tag_span().and_then(|tag| tag.byte_range());
            builder.accept(event, span.byte_range().unwrap_or_default(), tag)?;
        }
        Ok(builder.document)
    }
}

struct Builder<'text> {
    document: Document<'text>,
    /// The collections that have begun and not ended, outermost first.
    open: Vec<Open>,
    /// By the parser's anchor number. An anchor is here only once its value has ended.
    anchors: Vec<Option<Anchored>>,
    weight: usize,
}

struct Open {
    id: Id,
    anchor: usize,
    weight_before: usize,
    height: usize,
}

#[derive(Clone, Copy)]
struct Anchored {
    id: Id,
    weight: usize,
    height: usize,
}

impl<'text> Builder<'text> {
    fn accept(&mut self, event: Event<'text>, span: Range<usize>, tag: Option<Range<usize>>) -> Result<(), Unreadable> {
        match event {
            Event::Scalar { value, style, anchor_id, .. } => {
                let style = match style {
                    ScalarStyle::SingleQuoted { .. } => Style::Single,
                    ScalarStyle::DoubleQuoted { .. } => Style::Double,
                    ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. } => Style::Block,
                    _ => Style::Plain,
                };
                // A `---` that ends the file opens a second document with nothing in it.
                if self.open.is_empty() && span.is_empty() && style == Style::Plain {
                    return Ok(());
                }
                let is_typed =
                    style == Style::Plain && tag.clone().is_none_or(|tag| &self.document.text[tag] != "!!str");
                let kind = if is_typed { plain_kind(&value) } else { Kind::Text };
                let weight = value.len();
                // The parser ends a block scalar after the indentation of the line that follows it.
                let unindented = self.document.text[..span.end].trim_end_matches(' ');
                let end = if style == Style::Block && unindented.ends_with(['\n', '\r']) {
                    unindented.len()
                } else {
                    span.end
                };
                let span = span.start.min(end)..end;
                self.begin(Content::Scalar { text: value, kind, style }, span, tag, anchor_id)?;
                self.end(weight, 0)
            }
            Event::Alias { anchor_id, .. } => {
                let Some(target) = self.anchors.get(anchor_id).copied().flatten() else {
                    return Err(self.refuse(span, "This alias stands inside the value that it names.".into()));
                };
                self.begin(Content::Alias(target.id), span, None, 0)?;
                self.end(target.weight, target.height)
            }
            Event::SequenceStart { style, anchor_id, .. } => {
                self.begin(Content::List { flow: style == StructureStyle::Flow }, span, tag, anchor_id)
            }
            Event::MappingStart { style, anchor_id, .. } => {
                self.begin(Content::Map { flow: style == StructureStyle::Flow }, span, tag, anchor_id)
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end_collection(span),
            Event::Anchor { .. } => {
                if let Some(node) = self.document.nodes.last_mut() {
                    node.marks.get_or_insert_default().anchor = Some(span);
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn begin(
        &mut self,
        content: Content<'text>,
        span: Range<usize>,
        tag: Option<Range<usize>>,
        anchor: usize,
    ) -> Result<(), Unreadable> {
        let id = self.document.nodes.len();
        if self.open.is_empty() && id > 0 {
            return Err(self.refuse(span, "A second YAML document begins here. Remove the `---` above it.".into()));
        }
        if self.open.len() > MAX_DEPTH {
            return Err(self.refuse(span, too_deep()));
        }
        let marks = tag.map(|tag| Box::new(Marks { anchor: None, tag: Some(tag) }));
        self.document.nodes.push(Data { content, span, marks, subtree_end: id + 1 });
        self.open.push(Open { id, anchor, weight_before: self.weight, height: 0 });
        Ok(())
    }

    /// Ends the innermost open node, which adds `weight` and reaches `height` levels below itself.
    fn end(&mut self, weight: usize, height: usize) -> Result<(), Unreadable> {
        let Some(Open { id, anchor, weight_before, .. }) = self.open.pop() else {
            return Ok(());
        };
        self.weight += weight + VALUE_WEIGHT;
        let span = self.document.nodes[id].span.clone();
        if self.weight > MAX_WEIGHT {
            let message =
                format!("With its aliases written out, the file passes the limit of {} MB here.", MAX_WEIGHT >> 20);
            return Err(self.refuse(span, message));
        }
        if self.open.len() + height > MAX_DEPTH {
            return Err(self.refuse(span, too_deep()));
        }
        if let Some(parent) = self.open.last_mut() {
            parent.height = parent.height.max(height + 1);
        }
        if anchor > 0 {
            self.anchors.resize(self.anchors.len().max(anchor + 1), None);
            self.anchors[anchor] = Some(Anchored { id, weight: self.weight - weight_before, height });
        }
        Ok(())
    }

    fn end_collection(&mut self, closer: Range<usize>) -> Result<(), Unreadable> {
        let Some(&Open { id, height, .. }) = self.open.last() else {
            return Ok(());
        };
        self.document.nodes[id].subtree_end = self.document.nodes.len();
        let node = self.document.node(id);
        // A block collection has no closing bracket, and ends with its last child.
        let end = match node.children().last() {
            Some(last) if closer.is_empty() => last.outer_span().end,
            _ => closer.end,
        };
        if node.is_map() {
            self.check_keys(id)?;
        }
        self.document.nodes[id].span.end = end;
        self.end(0, height)
    }

    fn check_keys(&self, map: Id) -> Result<(), Unreadable> {
        let mut seen = foldhash::HashMap::default();
        for entry in self.document.node(map).own_entries() {
            if let Some(first) = seen.insert(entry.name(), entry.key.span().start) {
                let line = Locator::new(self.document.text).line(first);
                let message = format!("Duplicate key `{}`: it is also on line {line}.", excerpt(&entry.name()));
                return Err(self.refuse(entry.key.span(), message));
            }
            if entry.is_merge() && !entry.merged_maps().iter().all(|merged| merged.is_map()) {
                return Err(self.refuse(entry.key.span(), "`<<` merges a mapping, or a list of mappings.".into()));
            }
        }
        Ok(())
    }

    fn refuse(&self, span: Range<usize>, message: String) -> Unreadable {
        Unreadable::at(self.document.text, span, message)
    }
}

fn plain_kind(text: &str) -> Kind {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Kind::Null,
        "true" | "True" | "TRUE" => Kind::Bool(true),
        "false" | "False" | "FALSE" => Kind::Bool(false),
        _ => Kind::Text,
    }
}

fn too_deep() -> String {
    format!("Values are nested deeper than the limit of {MAX_DEPTH} levels here.")
}

fn syntax_error(text: &str, error: &ScanError) -> Unreadable {
    const NO_BREAK_SPACE: char = '\u{a0}';
    let at = error.marker().byte_offset().unwrap_or(text.len());
    let line = &text[lines::start(text, at)..lines::end(text, at)];
    let hint = match error.kind() {
        ErrorKind::RecursionLimitExceeded => return Unreadable::at(text, at..at, too_deep()),
        _ if text.contains(&format!(":{NO_BREAK_SPACE}")) || line.starts_with(NO_BREAK_SPACE) => {
            " The file has a no-break space (U+00A0) where YAML needs a plain one."
        }
        _ if line.starts_with("```") => " Remove the Markdown fence around it.",
        ErrorKind::MissingAnchorOrAliasName => " To mean everything, write `all`, or `\"*\"` with its quotes.",
        ErrorKind::MappingValueNotAllowed => " Check the indentation, and put text that holds `: ` in quotes.",
        ErrorKind::TabNotAllowed
        | ErrorKind::TabInBlockIndentation
        | ErrorKind::TabInIndentation
        | ErrorKind::TabInPlainScalar => " Indent with spaces.",
        ErrorKind::ExpectedBlockMappingKey | ErrorKind::ExpectedBlockSequenceEntry => " Check the indentation.",
        _ => "",
    };
    Unreadable::at(text, at..at, format!("This is not valid YAML: {}.{hint}", excerpt(&error.info())))
}
