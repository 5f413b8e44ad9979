//! Server-sent events, which say what to fetch again.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::Method;
use axum::response::IntoResponse;
use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::Token;
use crate::app::App;
use crate::feed::{Change, Listener};
use crate::http::{Access, ApiError, Call, Content, Result, Route, content};
use crate::limits::{Permit, STREAMS_AT_ONCE};

/// Keeps proxies from closing a quiet stream, and finds a client that has gone.
const HEARTBEAT: Duration = Duration::from_secs(15);

pub(super) fn routes() -> Vec<Route> {
    let summary = "Follows changes: `session` with `{id}`, `wall`, and `reset` when the cursor is too old.";
    vec![
        Route::custom(Method::GET, "/api/events", Access::READERS, Content::MediaType("text/event-stream"), follow)
            .about(summary),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Following {
    /// The id of the last event that was seen. The header `Last-Event-ID` comes before it.
    cursor: Option<String>,
}

fn follow(call: &Call, input: Following) -> Result {
    let (app, token) = (call.app.clone(), call.token()?.clone());
    let too_many = || ApiError::too_many(format!("a token may have {STREAMS_AT_ONCE} event streams open"));
    let _permit = app.streams.acquire(&token.id).ok_or_else(too_many)?;
    let listener = app
        .feeds
        .of(&app.archives, &app.store, call.view()?)?
        .listen(call.header("last-event-id").or(input.cursor.as_deref()));
    // A client that is cut off before any event still has a cursor to come back with.
    let opening = format!("retry: 1000\n{}\n", id_line(&listener));
    let rest = stream::unfold(Follower { app, token, listener, _permit }, async |mut follower| {
        Some((follower.next().await?, follower))
    });
    let body = Body::from_stream(stream::iter([opening]).chain(rest).map(Ok::<_, Infallible>));
    Ok(([("x-accel-buffering", "no")], content("text/event-stream", body)).into_response())
}

struct Follower {
    app: Arc<App>,
    token: Token,
    listener: Listener,
    _permit: Permit,
}

impl Follower {
    /// `None` ends the stream, as when its token has been revoked.
    async fn next(&mut self) -> Option<String> {
        let message = match tokio::time::timeout(HEARTBEAT, self.listener.next()).await {
            Ok(change) => {
                let (name, data) = match change? {
                    Change::Session(id) => ("session", json!({ "id": id })),
                    Change::Wall => ("wall", json!({})),
                    Change::Reset => ("reset", json!({})),
                };
                format!("{}event: {name}\ndata: {data}\n\n", id_line(&self.listener))
            }
            Err(_) => ":\n\n".to_owned(),
        };
        let (app, token) = (self.app.clone(), self.token.clone());
        let check = tokio::task::spawn_blocking(move || app.store.is_still_valid(&token, Timestamp::now()));
        matches!(check.await, Ok(Ok(true))).then_some(message)
    }
}

fn id_line(listener: &Listener) -> String {
    listener.cursor().map(|cursor| format!("id: {cursor}\n")).unwrap_or_default()
}
