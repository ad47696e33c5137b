//! Undoes gzip and deflate, which some upstreams use unasked, so that the answer can be searched.

use crate::Error;
use async_compression::tokio::bufread::{GzipDecoder, ZlibDecoder};
use bytes::Bytes;
use futures_util::stream::{BoxStream, StreamExt, TryStreamExt};
use std::io;
use tokio_util::io::{ReaderStream, StreamReader};

type Chunks = BoxStream<'static, Result<Bytes, Error>>;

pub fn unpack(codings: &[String], packed: Chunks) -> Result<Chunks, Error> {
    let packed = StreamReader::new(packed.map_err(io::Error::other));
    let plain = match codings {
        [coding] if coding == "gzip" || coding == "x-gzip" => {
            let mut decoder = GzipDecoder::new(packed);
            decoder.multiple_members(true);
            ReaderStream::new(decoder).boxed()
        }
        [coding] if coding == "deflate" => ReaderStream::new(ZlibDecoder::new(packed)).boxed(),
        _ => return Err(Error::Encoded),
    };
    Ok(plain.map_err(|error| error.downcast().unwrap_or_else(|error| Error::Failed(error.to_string()))).boxed())
}
