//! The little that is read, or changed, in a server's message.

use super::{Object, object, text};
use crate::Error;
use serde_json::value::{RawValue, to_raw_value};

/// The message with only those items of `result[list]` that `keep` leaves of their `key`s, and for no shared cache.
/// `None` if it has no such list.
pub fn keep_in_list(
    message: &[u8],
    (list, key): (&str, &str),
    keep: impl FnOnce(&mut Vec<String>),
) -> Result<Option<Vec<u8>>, Error> {
    let unreadable = |_| Error::NotMcp("a message of it is not a JSON object".into());
    let mut envelope: Object = serde_json::from_slice(message).map_err(unreadable)?;
    let Some(mut result) = envelope.get("result").and_then(|result| object(result)) else { return Ok(None) };
    let Some(items) = result.get(list) else { return Ok(None) };
    let mut items: Vec<&RawValue> = serde_json::from_str(items.get()).map_err(unreadable)?;

    let name_of = |item: &RawValue| text(&object(item)?, key);
    let mut names = items.iter().filter_map(|item| name_of(item)).collect();
    keep(&mut names);
    let names = std::collections::HashSet::<_>::from_iter(names);
    items.retain(|item| name_of(item).is_some_and(|name| names.contains(&name)));

    let items = to_raw_value(&items).map_err(unreadable)?;
    let private = to_raw_value("private").map_err(unreadable)?;
    result.insert(list.into(), &items);
    result.entry("cacheScope".into()).and_modify(|scope| *scope = &private);
    let result = to_raw_value(&result).map_err(unreadable)?;
    envelope.insert("result".into(), &result);
    serde_json::to_vec(&envelope).map(Some).map_err(unreadable)
}

/// The id of the task that a tool's call has become.
pub fn started_task(message: &[u8]) -> Option<String> {
    memchr::memmem::find(message, b"taskId")?;
    let result = object(serde_json::from_slice::<Object>(message).ok()?.get("result")?)?;
    text(&result.get("task").and_then(|task| object(task)).unwrap_or(result), "taskId")
}
