//! A route is declared once. The router and the OpenAPI document are both made from that.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{FromRequestParts, RawPathParams, Request, State};
use axum::http::Method;
use axum::routing::{MethodFilter, on};
use serde_json::Value;
use tokio::runtime::Handle;

use super::input::{self, Input};
use super::{ApiError, Call, Result};
use crate::TokenKind;
use crate::app::App;
use crate::limits::{BODY_BYTES, BODY_TIME, BULKY_AT_ONCE};

/// Who may call a route.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Access {
    Open,
    /// Any owner's tokens of these kinds.
    Tokens(&'static [TokenKind]),
    /// Only those of the person who runs the host, because the route is about its machine.
    Local(&'static [TokenKind]),
}

impl Access {
    pub(crate) const OWNER: Self = Self::Tokens(&[TokenKind::Owner]);
    /// The owner, and the owner's machines, each within its [view](Call::view).
    pub(crate) const READERS: Self = Self::Tokens(&[TokenKind::Owner, TokenKind::Machine]);
    pub(crate) const LOCAL_OWNER: Self = Self::Local(&[TokenKind::Owner]);
    pub(crate) const LOCAL_READERS: Self = Self::Local(&[TokenKind::Owner, TokenKind::Machine]);

    /// `None` if it needs no token.
    pub(super) fn kinds(self) -> Option<&'static [TokenKind]> {
        match self {
            Self::Open => None,
            Self::Tokens(kinds) | Self::Local(kinds) => Some(kinds),
        }
    }
}

type Handler = dyn Fn(&Call, &Value, Bytes) -> Result + Send + Sync;

pub(crate) struct Route {
    pub(super) method: Method,
    pub(super) path: &'static str,
    pub(super) access: Access,
    pub(super) summary: &'static str,
    /// A name in `schemas.json`, `[that]` for an array of them, or a media type.
    pub(super) returns: &'static str,
    pub(super) input: Value,
    filter: MethodFilter,
    too_large: &'static str,
    /// The bytes and the time that a body may take, where they are more than usual.
    bulk: Option<(usize, Duration)>,
    handler: Box<Handler>,
}

macro_rules! methods {
    ($($name:ident $method:ident),*) => {$(
        pub(crate) fn $name<I: Input + 'static>(path: &'static str, access: Access, handler: fn(&Call, I) -> Result) -> Self {
            Self::new((Method::$method, MethodFilter::$method), path, access, handler)
        }
    )*};
}

impl Route {
    methods!(get GET, post POST, patch PATCH, delete DELETE);

    /// The handler runs on a thread that may block. Its input is a GET's query, or else the JSON body.
    fn new<I: Input + 'static>(
        (method, filter): (Method, MethodFilter),
        path: &'static str,
        access: Access,
        handler: fn(&Call, I) -> Result,
    ) -> Self {
        let handler: Box<Handler> = Box::new(move |call, schema, body| handler(call, I::parse(call, schema, body)?));
        let (summary, returns, too_large) = ("", "", "body_too_large");
        Self { method, path, access, summary, returns, input: I::schema(), filter, too_large, bulk: None, handler }
    }

    pub(crate) fn about(self, summary: &'static str, returns: &'static str) -> Self {
        Self { summary, returns, ..self }
    }

    /// Sets the code with which an oversized body is refused.
    pub(crate) fn too_large(self, too_large: &'static str) -> Self {
        Self { too_large, ..self }
    }

    pub(crate) fn bulky(self, bytes: usize, time: Duration) -> Self {
        Self { bulk: Some((bytes, time)), ..self }
    }

    pub(super) fn mount(self, router: Router<Arc<App>>) -> Router<Arc<App>> {
        let (path, filter, route) = (self.path, self.filter, Arc::new(self));
        router.route(path, on(filter, move |State(app), request| route.answer(app, request)))
    }

    async fn answer(self: Arc<Self>, app: Arc<App>, request: Request) -> Result {
        let (mut parts, body) = request.into_parts();
        let path = RawPathParams::from_request_parts(&mut parts, &()).await.map_err(ApiError::invalid)?;
        let path = path.iter().map(|(_, value)| value.to_owned()).collect();
        let work = move || {
            let call = Call::admit(app, parts, path, self.access)?;
            if self.method.is_safe() {
                return (self.handler)(&call, &self.input, Bytes::new());
            }
            // Only now, so that a stranger cannot make us hold a body.
            let crowded = || ApiError::too_many(format!("a token may have {BULKY_AT_ONCE} shipments under way"));
            let _seat = self.bulk.map(|_| call.app.bulky.take(&call.token()?.id).ok_or_else(crowded)).transpose()?;
            let body = Handle::current().block_on(input::read(
                &call,
                body,
                self.bulk.unwrap_or((BODY_BYTES, BODY_TIME)),
                self.too_large,
            ))?;
            let answer = (self.handler)(&call, &self.input, body);
            call.app.feeds.nudge(call.owner()?);
            answer
        };
        tokio::task::spawn_blocking(work).await.map_err(ApiError::failed)?
    }
}
