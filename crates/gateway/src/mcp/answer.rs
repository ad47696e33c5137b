//! Hands each message of an answer to an editor, whether it comes as JSON or in an event stream.

use super::LARGEST_MESSAGE;
use super::events::{self, Piece, Splitter};
use crate::{Answer, Error, headers};
use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use http::{Response, StatusCode, header};

const JSON: &str = "application/json";
const EVENTS: &str = "text/event-stream";

/// What becomes of a message that is too large to hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Larger {
    /// It ends the answer, past `LARGEST_MESSAGE`.
    Fails,
    /// It streams on unread, past 256 kB.
    Passes,
}

impl Larger {
    fn than(self) -> usize {
        if self == Self::Fails { LARGEST_MESSAGE } else { 256 << 10 }
    }
}

/// A 401 would send the client to sign in at the upstream.
pub fn require_mcp(answer: &Response<Answer>) -> Result<(), Error> {
    let kind = headers::media_type(answer.headers());
    let is_empty = matches!(answer.body(), Answer::Whole(bytes) if bytes.is_empty());
    match answer.status() {
        StatusCode::UNAUTHORIZED => Err(Error::Unauthorized),
        StatusCode::ACCEPTED | StatusCode::NO_CONTENT => Ok(()),
        status if status.is_redirection() => Err(Error::NotMcp(format!("it redirects, with {status}"))),
        status if status.is_success() && !is_empty && kind != JSON && kind != EVENTS => {
            Err(Error::NotMcp("it sent neither JSON nor an event stream".into()))
        }
        _ => Ok(()),
    }
}

/// `edit` answers what takes a message's place, if anything does.
pub async fn edit_messages<F>(
    answer: Response<Answer>,
    larger: Larger,
    edit: impl Fn(Bytes) -> F + Clone + Send + 'static,
) -> Result<Response<Answer>, Error>
where
    F: Future<Output = Result<Option<Vec<u8>>, Error>> + Send,
{
    let kind = headers::media_type(answer.headers());
    if !answer.status().is_success() || kind != JSON && kind != EVENTS {
        return Ok(answer);
    }
    if !headers::codings(answer.headers()).is_empty() {
        return Err(Error::Encoded);
    }
    let (mut head, body) = answer.into_parts();
    let mut chunks = body.into_stream();
    if kind == EVENTS {
        head.headers.remove(header::CONTENT_LENGTH);
        return Ok(Response::from_parts(head, Answer::Streamed(edit_events(chunks, larger, edit))));
    }
    let mut held = Vec::new();
    while let Some(chunk) = chunks.try_next().await? {
        held.extend_from_slice(&chunk);
        if held.len() > larger.than() {
            let whole = stream::iter([Ok(held.into())]).chain(chunks).boxed();
            return (larger == Larger::Passes)
                .then(|| Response::from_parts(head, Answer::Streamed(whole)))
                .ok_or(Error::MessageTooLarge);
        }
    }
    let held = Bytes::from(held);
    let edited = if held.is_empty() { held } else { edit(held.clone()).await?.map_or(held, Bytes::from) };
    head.headers.insert(header::CONTENT_LENGTH, edited.len().into());
    Ok(Response::from_parts(head, Answer::Whole(edited)))
}

fn edit_events<F>(
    chunks: BoxStream<'static, Result<Bytes, Error>>,
    larger: Larger,
    edit: impl Fn(Bytes) -> F + Clone + Send + 'static,
) -> BoxStream<'static, Result<Bytes, Error>>
where
    F: Future<Output = Result<Option<Vec<u8>>, Error>> + Send,
{
    let mut splitter = Splitter::new(larger.than());
    let with_end = chunks.map_ok(Some).chain(stream::iter([Ok(None)]));
    let pieces = with_end.map_ok(move |chunk| match chunk {
        Some(chunk) => stream::iter(splitter.push(&chunk)).map(Ok),
        None => stream::iter(vec![splitter.take()]).map(Ok),
    });
    let pass_on = move |piece| {
        let edit = edit.clone();
        async move {
            let event = match piece {
                Piece::LineFeed => return Ok(Bytes::from_static(b"\n")),
                Piece::Overflow(_) if larger == Larger::Fails => return Err(Error::MessageTooLarge),
                Piece::Overflow(bytes) => return Ok(bytes.into()),
                Piece::Event(event) => event,
            };
            let data = events::data_of(&event);
            let edited = if data.is_empty() { None } else { edit(data.into()).await? };
            Ok(edited.map(|data| events::with_data(&event, &data)).unwrap_or(event).into())
        }
    };
    pieces.try_flatten().and_then(pass_on).boxed()
}
