//! Reads a form's fields, whichever way the browser encoded them.

use crate::params::Params;
use api::{Code, Problem};
use axum::body::Bytes;
use axum::extract::{FromRequest, Multipart, Request};
use axum::http::{StatusCode, header};

/// Each takes far more memory than its bytes do.
const MOST_FIELDS: usize = 10_000;

/// The fields that could be read come back even with a problem, so that they aren't lost.
pub async fn read(request: Request) -> (Params, Option<Problem>) {
    let content_type = request.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    if !content_type.is_some_and(|value| value.starts_with("multipart/")) {
        return match Bytes::from_request(request, &()).await {
            Ok(body) if body.split(|byte| *byte == b'&').nth(MOST_FIELDS).is_some() => {
                (Params::default(), Some(too_many_fields()))
            }
            Ok(body) => (Params::parse(&body), None),
            Err(rejection) => (Params::default(), Some(unreadable(rejection.status()))),
        };
    }
    let mut fields = Params::default();
    let fault = read_parts(request, &mut fields).await.err();
    (fields, fault)
}

async fn read_parts(request: Request, fields: &mut Params) -> Result<(), Problem> {
    let mut parts = Multipart::from_request(request, &()).await.map_err(|rejection| unreadable(rejection.status()))?;
    let mut outcome = Ok(());
    while let Some(part) = parts.next_field().await.map_err(|error| unreadable(error.status()))? {
        if fields.0.len() == MOST_FIELDS {
            return Err(too_many_fields());
        }
        let name = part.name().unwrap_or_default().to_owned();
        let bytes = part.bytes().await.map_err(|error| unreadable_part(error.status()).at(&name))?;
        // The only file that the panel takes is a manifest.
        match yaml::decode(&bytes) {
            Ok(text) => fields.push(&name, text),
            Err(cause) => outcome = Err(Problem::from(cause).at(&name)),
        }
    }
    outcome
}

fn unreadable_part(status: StatusCode) -> Problem {
    match status {
        StatusCode::PAYLOAD_TOO_LARGE => {
            Code::TooLarge.because(format!("A manifest is at most {} MB.", yaml::MAX_BYTES >> 20))
        }
        _ => unreadable(status),
    }
}

fn too_many_fields() -> Problem {
    Code::TooLarge.because(format!("A form has at most {MOST_FIELDS} fields."))
}

fn unreadable(status: StatusCode) -> Problem {
    match status {
        StatusCode::PAYLOAD_TOO_LARGE => Code::TooLarge.because("That is too much to send in one form."),
        _ => Code::BadInput.because("The form didn't arrive whole. Send it again."),
    }
}
