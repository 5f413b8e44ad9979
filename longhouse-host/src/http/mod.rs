//! From a request to a handler's call and back. A handler sees only what has passed every check.

mod call;
mod error;
mod guard;
mod input;
mod openapi;
mod reply;
mod route;

use std::net::IpAddr;
use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;

pub(crate) use self::call::{Call, cookie_name};
pub(crate) use self::error::{ApiError, Result};
pub(crate) use self::input::{Message, Nothing, Raw};
pub(crate) use self::openapi::document;
pub(crate) use self::reply::{attachment, content, json, streamed};
pub(crate) use self::route::{Access, Route};
use crate::app::App;
use crate::routes;

/// The address that a request came from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Peer(pub(crate) IpAddr);

pub(crate) fn router(app: Arc<App>) -> Router {
    let wrong_method =
        async || ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", "this route has no such method");
    routes::all()
        .into_iter()
        .fold(Router::new(), |router, route| route.mount(router))
        .method_not_allowed_fallback(wrong_method)
        .fallback(routes::page)
        .layer(from_fn_with_state(app.clone(), guard::guard))
        .with_state(app)
}
