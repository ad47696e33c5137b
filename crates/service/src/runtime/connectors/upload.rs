//! A call's body. It streams, unless the decision depends on it.

use crate::{Caller, Result, Service};
use api::Code;
use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use gateway::mcp::LARGEST_MESSAGE;
use std::time::Duration;

/// Up to this size it needs nobody's leave.
const SMALL: usize = 100 << 10;
const PATIENCE: Duration = Duration::from_secs(300);

pub type Chunks = BoxStream<'static, std::io::Result<Bytes>>;

pub struct Upload {
    pub chunks: Chunks,
}

impl Upload {
    pub fn new(chunks: Chunks) -> Self {
        Self { chunks }
    }

    /// Reads all of it, and leaves it to be sent all the same.
    pub async fn read(&mut self, service: &Service, caller: &Caller) -> Result<Bytes> {
        let mut bytes = Vec::new();
        let mut room = None;
        let reading = async {
            while let Some(chunk) = self
                .chunks
                .try_next()
                .await
                .map_err(|_| Code::BadInput.because("The request's body didn't arrive whole."))?
            {
                bytes.extend_from_slice(&chunk);
                if bytes.len() > LARGEST_MESSAGE {
                    return Err(Code::TooLarge.because("An MCP request, or a form under rules, is at most 16 MB."));
                }
                if bytes.len() > SMALL && room.is_none() {
                    room = Some(service.make_room_for_body(caller, LARGEST_MESSAGE).await?);
                }
            }
            Ok(())
        };
        let late = |_| Code::RequestTimeout.because("The request's body didn't arrive within 300 seconds.");
        tokio::time::timeout(PATIENCE, reading).await.map_err(late)??;
        let bytes = Bytes::from(bytes);
        // The room is free again once the body has been sent.
        let sent_once = stream::iter([Ok(bytes.clone())]).map(move |chunk| (&room, chunk).1);
        self.chunks = sent_once.boxed();
        Ok(bytes)
    }
}
