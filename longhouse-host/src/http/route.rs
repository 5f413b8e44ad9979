//! A route is declared once. The router and the OpenAPI document are both made from that.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{FromRequestParts, RawPathParams, Request, State};
use axum::http::Method;
use axum::routing::{MethodFilter, on};
use longhouse::{Cancellation, ErrorCode, Local, Operation, Perform};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde_json::Value;
use tokio::runtime::Handle;

use super::input::{self, Input};
use super::{Access, ApiError, Call, Result, json};
use crate::app::App;
use crate::limits::{BODY_BYTES, BODY_TIME, BULKY_AT_ONCE};

type Handler = dyn Fn(&Call, &Value, Bytes) -> Result + Send + Sync;

/// What a route answers with when it succeeds.
#[derive(Clone, Copy)]
pub(crate) enum Content {
    Json(fn(&mut SchemaGenerator) -> Schema),
    MediaType(&'static str),
}

impl Content {
    pub(crate) fn json<T: JsonSchema>() -> Self {
        Self::Json(SchemaGenerator::subschema_for::<T>)
    }
}

pub(crate) struct Route {
    pub(super) method: Method,
    pub(super) path: &'static str,
    pub(super) access: Access,
    pub(super) summary: &'static str,
    pub(super) content: Content,
    /// The schema of the query or the body.
    pub(super) input: Value,
    too_large: ErrorCode,
    /// The bytes and the time that a body may take, where they are more than usual.
    bulk: Option<(usize, Duration)>,
    handler: Box<Handler>,
}

impl Route {
    /// An operation, as the caller's back end performs it.
    pub(crate) fn operation<R: Operation + 'static>(access: Access) -> Self
    where
        Local: Perform<R>,
    {
        Self::handled_by::<R>(access, |call, request| Ok(call.backend()?.perform(request)?))
    }

    /// An operation that depends on who calls it.
    pub(crate) fn handled_by<R: Operation + 'static>(
        access: Access,
        handler: fn(&Call, R) -> Result<R::Response>,
    ) -> Self {
        let method = R::METHOD.parse().expect("an operation names an HTTP method");
        Self::json(method, R::PATH, access, handler).about(R::SUMMARY)
    }

    /// A route that answers with JSON.
    pub(crate) fn json<I: Input + 'static, T: Serialize + JsonSchema + 'static>(
        method: Method,
        path: &'static str,
        access: Access,
        handler: fn(&Call, I) -> Result<T>,
    ) -> Self {
        Self::custom(method, path, access, Content::json::<T>(), move |call, input| json(&handler(call, input)?))
    }

    /// A route that makes its own response. The handler runs on a thread that may block. Its input is a `GET`'s
    /// query or else the JSON body, with the values in the path as further fields.
    pub(crate) fn custom<I: Input>(
        method: Method,
        path: &'static str,
        access: Access,
        content: Content,
        handler: impl Fn(&Call, I) -> Result + Send + Sync + 'static,
    ) -> Self {
        let handler: Box<Handler> = Box::new(move |call, schema, body| handler(call, I::parse(call, schema, body)?));
        let input = input::without_fields(I::schema(), path_fields(path));
        Self {
            method,
            path,
            access,
            summary: "",
            content,
            input,
            too_large: ErrorCode::BodyTooLarge,
            bulk: None,
            handler,
        }
    }

    pub(crate) fn about(self, summary: &'static str) -> Self {
        Self { summary, ..self }
    }

    /// Sets the code with which an oversized body is refused.
    pub(crate) fn too_large(self, too_large: ErrorCode) -> Self {
        Self { too_large, ..self }
    }

    pub(crate) fn bulky(self, bytes: usize, time: Duration) -> Self {
        Self { bulk: Some((bytes, time)), ..self }
    }

    pub(super) fn mount(self, router: Router<Arc<App>>) -> Router<Arc<App>> {
        let filter = MethodFilter::try_from(self.method.clone()).expect("axum routes every method that we use");
        let route = Arc::new(self);
        router.route(route.path, on(filter, move |State(app), request| route.answer(app, request)))
    }

    async fn answer(self: Arc<Self>, app: Arc<App>, request: Request) -> Result {
        let (mut parts, body) = request.into_parts();
        let path = RawPathParams::from_request_parts(&mut parts, &()).await.map_err(ApiError::invalid)?;
        let path = path.iter().map(|(name, value)| (name.to_owned(), value.into())).collect();
        tracing::debug!("{} {}", self.method, self.path);
        let cancellation = Cancellation::default();
        let of_call = cancellation.clone();
        let work = move || {
            let call = Call::admit(app, parts, path, self.access, of_call)?;
            if self.method.is_safe() {
                return (self.handler)(&call, &self.input, Bytes::new());
            }
            // The body is read only now, so that a stranger cannot make us hold one.
            let too_many = || ApiError::too_many(format!("a token may have {BULKY_AT_ONCE} shipments under way"));
            let _permit =
                self.bulk.map(|_| call.app.bulky.acquire(&call.token()?.id).ok_or_else(too_many)).transpose()?;
            let limits = self.bulk.unwrap_or((BODY_BYTES, BODY_TIME));
            let body = Handle::current().block_on(input::read(&call, body, limits, &self.too_large))?;
            let answer = (self.handler)(&call, &self.input, body);
            call.app.feeds.nudge(call.owner()?);
            answer
        };
        // The server drops this future when its client disconnects.
        cancellation.cancel_if_dropped(tokio::task::spawn_blocking(work)).await.map_err(ApiError::failed)?
    }
}

/// The names between braces in a path.
pub(super) fn path_fields(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'))
}
