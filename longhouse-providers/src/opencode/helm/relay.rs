//! Stands between the terminal UI and the server, to tell a UI that comes late what is being asked.
//!
//! As of 1.19.5 the UI learns of a permission or question only by its event, so it would show no
//! dialog for one from before it started. Requests pass unchanged, and the server checks their password.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, BodyStream, StreamBody};
use hyper::body::{Bytes, Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, header};
use hyper_util::rt::TokioIo;
use longhouse_control::{Error, Result};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::session::Session;

const EVENTS: &str = "/global/event";
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

type Body = http_body_util::combinators::UnsyncBoxBody<Bytes, hyper::Error>;

pub(super) struct Relay {
    listener: TcpListener,
    pub(super) url: String,
}

impl Relay {
    pub(super) async fn bind() -> Result<Self> {
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(Error::of("no loopback port is free"))?;
        Ok(Self { url: format!("http://{}", listener.local_addr()?), listener })
    }

    pub(super) async fn serve(self, session: Arc<Session>) {
        loop {
            let Ok((stream, _)) = self.listener.accept().await else {
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            };
            stream.set_nodelay(true).ok();
            let session = session.clone();
            let service = service_fn(move |request| forward(session.clone(), request));
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        }
    }
}

async fn forward(session: Arc<Session>, mut request: Request<Incoming>) -> Result<Response<Body>> {
    let is_for_events = request.uri().path() == EVENTS;
    if is_for_events {
        request.headers_mut().remove(header::ACCEPT_ENCODING);
    }
    let response = session.client.pass_on(request).await?;
    if !is_for_events || !response.status().is_success() {
        return Ok(response.map(BodyExt::boxed_unsync));
    }
    let (head, mut body) = response.into_parts();
    let greeting = body.frame().await;
    let told = pending(&session).await;
    let opening = [Ok(events(&session, told.iter().map(Asked::announcement)))].into_iter().chain(greeting);
    // The server greets before it subscribes, and loses what happens in between. Its next frame, a
    // heartbeat at the latest, shows that the stream is live.
    let live = stream::once(async move {
        let next = body.frame().await;
        let asked = pending(&session).await;
        let answers = told.iter().filter(|request| !request.is_pending(&session)).map(Asked::withdrawal);
        let missed = events(&session, answers.chain(asked.iter().map(Asked::announcement)));
        stream::iter([Ok(missed)].into_iter().chain(next)).chain(BodyStream::new(body))
    });
    Ok(Response::from_parts(head, StreamBody::new(stream::iter(opening).chain(live.flatten())).boxed_unsync()))
}

/// A permission or question, as the server lists it.
struct Asked {
    kind: &'static str,
    request: Value,
}

impl Asked {
    /// The server goes on listing the requests of an aborted turn.
    fn is_pending(&self, session: &Session) -> bool {
        let activity = session.activity.borrow();
        self.request["id"].as_str().is_some_and(|id| activity.waits.contains_key(id) || !activity.seen.contains(id))
    }

    /// The UI takes a repeat for the same request.
    fn announcement(&self) -> Value {
        json!({"type": format!("{}.asked", self.kind), "properties": self.request})
    }

    fn withdrawal(&self) -> Value {
        let properties = json!({"sessionID": self.request["sessionID"], "requestID": self.request["id"]});
        json!({"type": format!("{}.replied", self.kind), "properties": properties})
    }
}

async fn pending(session: &Session) -> Vec<Asked> {
    let mut asked = Vec::new();
    for kind in ["permission", "question"] {
        let listed: Vec<Value> = session.client.get(&format!("/{kind}")).await.unwrap_or_default();
        asked.extend(listed.into_iter().map(|request| Asked { kind, request }));
    }
    asked.retain(|request| request.is_pending(session));
    asked
}

fn events(session: &Session, payloads: impl Iterator<Item = Value>) -> Frame<Bytes> {
    let event = |payload| format!("data: {}\n\n", json!({"directory": session.client.folder(), "payload": payload}));
    Frame::data(payloads.map(event).collect::<String>().into())
}
