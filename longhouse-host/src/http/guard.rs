//! What holds for every request and every answer, whatever the route.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{CACHE_CONTROL, HOST, ORIGIN};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use longhouse::ErrorCode;

use super::{ApiError, Result};
use crate::app::App;
use crate::limits::TARGET_BYTES;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; \
                      connect-src 'self'; manifest-src 'self'; base-uri 'none'; form-action 'self'; \
                      frame-ancestors 'none'";

const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
];

pub(super) async fn guard(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let mut response = match check(&app, &request) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    let headers = response.headers_mut();
    for (name, value) in HEADERS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}

fn check(app: &App, request: &Request) -> Result<()> {
    let values = |name| request.headers().get_all(name).iter().map(|value| value.to_str().unwrap_or_default());
    let host = values(HOST).next().unwrap_or_default();
    if values(HOST).count() != 1 || !app.addresses.knows_host(host) {
        let message = "the host is not known by this name; give it to `longhouse serve --url`";
        return Err(ApiError::forbidden(ErrorCode::ForeignHost, message));
    }
    if !values(ORIGIN).all(|origin| app.addresses.knows_origin(origin, host)) {
        let message =
            "only the host's own page may call it; behind a proxy, give its address to `longhouse serve --url`";
        return Err(ApiError::forbidden(ErrorCode::ForeignOrigin, message));
    }
    if request.uri().path_and_query().is_some_and(|target| target.as_str().len() > TARGET_BYTES) {
        let message = format!("a path and its query may have {TARGET_BYTES} bytes");
        return Err(ApiError::new(StatusCode::URI_TOO_LONG, ErrorCode::UriTooLong, message));
    }
    Ok(())
}
