//! The web page's files. They hold no data, so they need no token.

use std::borrow::Cow;

use axum::http::header::{CACHE_CONTROL, ETAG, IF_NONE_MATCH};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::IntoResponse;
use longhouse_agent::markup;

use crate::http::{ApiError, Result, content};

/// A debug build reads them from the source folder, so that an edit needs no rebuild.
#[derive(rust_embed::Embed)]
#[folder = "web"]
struct Web;

pub(crate) async fn page(method: Method, uri: Uri, headers: HeaderMap) -> Result {
    let missing = || ApiError::not_found("there is no such route; /api/openapi.json lists them");
    let name = file_name(uri.path()).filter(|_| matches!(method, Method::GET | Method::HEAD)).ok_or_else(missing)?;
    let (media_type, bytes) = media_type(name).zip(file(name)).ok_or_else(missing)?;
    let tag = format!("\"{}\"", &blake3::hash(&bytes).to_hex()[..16]);
    let is_held = headers.get(IF_NONE_MATCH).is_some_and(|held| *held == tag);
    let caching = [(ETAG, tag), (CACHE_CONTROL, "no-cache".to_owned())];
    if is_held {
        return Ok((StatusCode::NOT_MODIFIED, caching).into_response());
    }
    Ok((caching, content(media_type, bytes)).into_response())
}

/// Every other path outside `/api` and `/assets` is a view of the page.
fn file_name(path: &str) -> Option<&str> {
    match path.split('/').nth(1) {
        Some("api") => None,
        Some("assets") => {
            path.strip_prefix("/assets/").filter(|name| name.split('/').all(|part| !matches!(part, "" | "..")))
        }
        // A service worker's scope is the folder of its address.
        _ if path == "/service-worker.js" => Some("service-worker.js"),
        _ => Some("index.html"),
    }
}

fn file(name: &str) -> Option<Cow<'static, [u8]>> {
    match name {
        "markup.css" => Some(markup::STYLE.as_bytes().into()),
        _ => Web::get(name).map(|file| file.data),
    }
}

fn media_type(name: &str) -> Option<&'static str> {
    Some(match name.rsplit_once('.')?.1 {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "js" => "text/javascript; charset=utf-8",
        "svg" => "image/svg+xml",
        "png" => "image/png",
        "woff2" => "font/woff2",
        "webmanifest" => "application/manifest+json",
        _ => return None,
    })
}
