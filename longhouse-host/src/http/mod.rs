//! From a request to a handler's call and back. A handler sees only what has passed every check.

mod access;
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
use axum::handler::Handler;
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use longhouse::ErrorCode;

pub(crate) use self::access::Access;
pub(crate) use self::call::{Call, cookie_name};
pub(crate) use self::error::{ApiError, Result};
pub(crate) use self::input::{Message, Nothing, Raw};
pub(crate) use self::openapi::document;
pub(crate) use self::reply::{attachment, content, json, streamed};
pub(crate) use self::route::{Content, Route};
use crate::app::App;

/// The address that a request came from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Peer(pub(crate) IpAddr);

/// `page` answers whatever no route does.
pub(crate) fn router<T: 'static>(app: Arc<App>, routes: Vec<Route>, page: impl Handler<T, Arc<App>>) -> Router {
    let wrong_method = async || {
        ApiError::new(StatusCode::METHOD_NOT_ALLOWED, ErrorCode::MethodNotAllowed, "this route has no such method")
    };
    routes
        .into_iter()
        .fold(Router::new(), |router, route| route.mount(router))
        .method_not_allowed_fallback(wrong_method)
        .fallback(page)
        .layer(from_fn_with_state(app.clone(), guard::guard))
        .with_state(app)
}
