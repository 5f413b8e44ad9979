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
    // The stream is live once it has spoken, so it will tell of any answer that the lists are too early for.
    let first = body.frame().await;
    let missed = Frame::data(Bytes::from(missed_events(&session).await));
    let frames = stream::iter([Ok(missed)].into_iter().chain(first)).chain(BodyStream::new(body));
    Ok(Response::from_parts(head, StreamBody::new(frames).boxed_unsync()))
}

async fn missed_events(session: &Session) -> String {
    let mut events = String::new();
    for kind in ["permission", "question"] {
        let listed: Vec<Value> = session.client.get(&format!("/{kind}")).await.unwrap_or_default();
        let activity = session.activity.borrow();
        // The server goes on listing the requests of an aborted turn.
        let is_pending = |id: &str| activity.waits.contains_key(id) || !activity.seen.contains(id);
        for request in listed.iter().filter(|request| request["id"].as_str().is_some_and(is_pending)) {
            let payload = json!({"type": format!("{kind}.asked"), "properties": request});
            events += &format!("data: {}\n\n", json!({"directory": session.client.folder(), "payload": payload}));
        }
    }
    events
}
