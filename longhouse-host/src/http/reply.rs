//! The forms that an answer takes.

use std::io::{self, Read};

use axum::body::Body;
use axum::http::HeaderValue;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use super::{ApiError, Result};

const PIECE_BYTES: u64 = 256 << 10;

pub(crate) fn content(media_type: &'static str, body: impl Into<Body>) -> Response {
    ([(CONTENT_TYPE, media_type)], body.into()).into_response()
}

pub(crate) fn json(value: &impl Serialize) -> Result {
    Ok(content("application/json", serde_json::to_vec(value).map_err(ApiError::failed)?))
}

/// A file to save, never to show. `name` is made of our own ids, and never of a title.
pub(crate) fn attachment(name: &str, media_type: &'static str, body: impl Into<Body>) -> Result {
    let disposition = HeaderValue::try_from(format!("attachment; filename=\"{name}\"")).map_err(ApiError::failed)?;
    Ok(([(CONTENT_DISPOSITION, disposition)], content(media_type, body)).into_response())
}

/// A file's bytes, read only as fast as the client takes them.
pub(crate) fn streamed<F: Read + Send + 'static>(file: F) -> Body {
    let next = |mut file: F| {
        let mut piece = Vec::new();
        file.by_ref().take(PIECE_BYTES).read_to_end(&mut piece)?;
        io::Result::Ok((!piece.is_empty()).then_some((piece, file)))
    };
    Body::from_stream(futures_util::stream::try_unfold(file, move |file| async move {
        tokio::task::spawn_blocking(move || next(file)).await?
    }))
}
