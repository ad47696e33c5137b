//! Bounds the memory and the time that bodies take. A request's body is read whole before its handler runs,
//! unless its route streams it.

use super::crowd::{Held, Member};
use super::problem::Failed;
use api::{Code, Problem};
use axum::Router;
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::header;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use http_body_util::{BodyExt, Limited};
use service::{Party, Service, Slot};
use std::sync::Arc;
use std::time::Duration;
use tower::ServiceExt;

/// Up to this size, which any webhook fits in, a body needs nobody's leave.
const SMALL: usize = 100 << 10;
/// An answer in pieces up to this size is left to hyper's buffer.
const SMALL_ANSWER: usize = 64 << 10;
/// Enough for the form of someone whose sign-in has just ended.
const LARGEST_OF_A_STRANGER: usize = 1 << 20;
const LONGEST_FOR_SMALL: Duration = Duration::from_secs(30);
const LONGEST_FOR_LARGE: Duration = Duration::from_secs(300);

/// What keeps a body's memory counted until its request is answered.
#[derive(Default)]
struct Room {
    _small: Option<Held>,
    _large: Option<Slot>,
}

pub async fn answer(service: Service, router: Router, member: Arc<Member>, request: Request) -> Response {
    member.begin_request();
    let (head, body) = request.into_parts();
    let (body, _room) = match body.is_end_stream() || is_streamed(head.uri.path()) {
        true => (body, Room::default()),
        false => match receive(&service, &member, &head, body).await {
            Ok(received) => received,
            Err(problem) => return super::protect(Failed(problem), false),
        },
    };
    let busy = member.busy();
    let credentials =
        [header::AUTHORIZATION, header::COOKIE].map(|name| Some((name.clone(), head.headers.get(name)?.clone())));
    let response = router.oneshot(Request::from_parts(head, body)).await.into_response();
    if response.body().size_hint().exact().is_some_and(|length| length <= SMALL_ANSWER as u64) {
        return response;
    }
    let party = service.party(&super::caller_of(&service, &credentials.into_iter().flatten().collect()));
    // A stream keeps its connection busy to its end. Each has a slot of its caller's, which bounds their number.
    let count = move |bytes: Bytes| match (&busy, bytes.len()) {
        (_, ..=SMALL_ANSWER) => bytes,
        (_, length) => Bytes::from_owner(Unsent { bytes, _held: member.hold(party.clone(), length) }),
    };
    response.map(|body| Body::new(body.map_frame(move |frame| frame.map_data(&count))))
}

/// These find out who is calling before they read anything, and hold little of it at a time.
fn is_streamed(path: &str) -> bool {
    let mut segments = path.split('/').skip(1);
    let segments: [_; 6] = std::array::from_fn(|_| segments.next().unwrap_or_default());
    matches!(segments, ["v1", "projects", _, "connectors", _, "call"] | ["git", _, "git-receive-pack", ..])
}

async fn receive(
    service: &Service,
    member: &Arc<Member>,
    head: &Parts,
    mut body: Body,
) -> Result<(Body, Room), Problem> {
    let announced = body.size_hint().exact();
    let small = Some(member.hold(Party::Strangers, announced.map_or(SMALL, |length| SMALL.min(length as usize))));
    let mut bytes = Vec::new();
    if announced.is_none_or(|length| length <= SMALL as u64)
        && read(&mut body, &mut bytes, SMALL, LONGEST_FOR_SMALL).await?
    {
        return Ok((bytes.into(), Room { _small: small, _large: None }));
    }
    let caller = super::caller_of(service, &head.headers);
    let is_known = service.knows(&caller).await?;
    let limit = if is_known { app::MAX_BODY } else { LARGEST_OF_A_STRANGER };
    let most = announced.map_or(limit, |length| usize::try_from(length).unwrap_or(usize::MAX));
    if most > limit {
        return Ok((too_large(), Room::default()));
    }
    let slot = service.make_room_for_body(&caller, most).await?;
    let _busy = is_known.then(|| member.busy());
    let is_whole = read(&mut body, &mut bytes, most, LONGEST_FOR_LARGE).await?;
    Ok((if is_whole { bytes.into() } else { too_large() }, Room { _small: None, _large: Some(slot) }))
}

/// False if there is more than `most`.
async fn read(body: &mut Body, bytes: &mut Vec<u8>, most: usize, patience: Duration) -> Result<bool, Problem> {
    let reading = async {
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|_| Code::BadInput.because("The request's body didn't arrive whole."))?;
            bytes.extend_from_slice(&frame.into_data().unwrap_or_default());
            if bytes.len() > most {
                return Ok(false);
            }
        }
        Ok(true)
    };
    let late = || {
        Code::RequestTimeout.because(format!("The request's body didn't arrive within {} seconds.", patience.as_secs()))
    };
    tokio::time::timeout(patience, reading).await.map_err(|_| late())?
}

/// A body that fails as one past a limit does, so that each route refuses it in its own words and order.
fn too_large() -> Body {
    Body::new(Limited::new(Body::from("too large"), 0))
}

/// hyper takes any amount at once, and drops it only when the client has read it.
struct Unsent {
    bytes: Bytes,
    _held: Held,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
