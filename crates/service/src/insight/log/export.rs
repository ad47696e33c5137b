//! The log as a file, written a page at a time, so that its size costs no memory.

use crate::{Caller, Result, Service, unavailable};
use api::{AuditQuery, Event, ExportFormat, ListQuery};
use futures_util::{Stream, StreamExt, stream};
use serde_json::Value;

const COLUMNS: [&str; 15] = [
    "id",
    "time",
    "project",
    "actor",
    "on_behalf_of",
    "initiator",
    "action",
    "resource",
    "session",
    "token",
    "outcome",
    "code",
    "before",
    "after",
    "call",
];

impl Service {
    /// The first page is read at once, so that a refusal comes before any of the file.
    pub async fn export_audit(
        &self,
        caller: &Caller,
        project: Option<&str>,
        query: &AuditQuery,
        format: ExportFormat,
    ) -> Result<impl Stream<Item = Result<Vec<u8>>> + use<>> {
        let query = AuditQuery { limit: Some(ListQuery::MAX_LIMIT), cursor: None, ..query.clone() };
        let first = self.audit_log(caller, project, &query).await?;
        let service = self.clone();
        let caller = caller.clone();
        let project = project.map(str::to_owned);
        let rest = stream::try_unfold(first.next, move |cursor| {
            let service = service.clone();
            let caller = caller.clone();
            let project = project.clone();
            let query = query.clone();
            async move {
                if cursor.is_none() {
                    return Ok(None);
                }
                let page = service.audit_log(&caller, project.as_deref(), &AuditQuery { cursor, ..query }).await?;
                Ok(Some((write(&page.items, format)?, page.next)))
            }
        });
        let start = [heading(format)?, write(&first.items, format)?].concat();
        Ok(stream::iter([Ok(start)]).chain(rest))
    }
}

fn heading(format: ExportFormat) -> Result<Vec<u8>> {
    if format == ExportFormat::Jsonl { Ok(Vec::new()) } else { csv([COLUMNS.map(String::from)]) }
}

fn write(events: &[Event], format: ExportFormat) -> Result<Vec<u8>> {
    let events = events.iter().map(|event| serde_json::json!(event));
    if format == ExportFormat::Jsonl {
        return Ok(events.flat_map(|event| format!("{event}\n").into_bytes()).collect());
    }
    csv(events.map(|event| COLUMNS.map(|column| cell(&event[column]))))
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Every cell is quoted, and one that a spreadsheet would run as a formula gets a `'` first. So does
/// what follows a `;` or a tab, where a spreadsheet of another locale would begin a new cell.
pub fn csv<Row: IntoIterator<Item = String>>(rows: impl IntoIterator<Item = Row>) -> Result<Vec<u8>> {
    let defuse = |part: &str| {
        if part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']) {
            format!("'{part}")
        } else {
            part.to_owned()
        }
    };
    let mut writer = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(Vec::new());
    for row in rows {
        writer
            .write_record(
                row.into_iter()
                    .map(|cell| cell.split_inclusive([';', '\t', '\n', '\r']).map(defuse).collect::<String>()),
            )
            .map_err(unavailable)?;
    }
    writer.into_inner().map_err(unavailable)
}
