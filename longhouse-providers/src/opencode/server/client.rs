//! Authenticated HTTP to a server on loopback. No proxy is consulted, and nothing is sent twice.

use std::fmt;
use std::net::Ipv4Addr;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Body, Bytes, Incoming};
use hyper::{Method, Request, Response, StatusCode, header};
use hyper_util::rt::TokioIo;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::{Password, USER};

/// The first request for a folder loads its settings and plugins.
const TIMEOUT: Duration = Duration::from_secs(45);

const MAX_BODY_BYTES: usize = 16 << 20;

/// The events that matter are short. Those that repeat a tool's output or an image are not.
const MAX_EVENT_BYTES: usize = 4 << 20;

/// A server sends a heartbeat about every 10 seconds.
const LONGEST_SILENCE: Duration = Duration::from_secs(35);

#[derive(Debug)]
pub(crate) enum HttpError {
    /// The request was never sent.
    Unreachable(std::io::Error),
    /// The server said no.
    Refused(StatusCode, String),
    /// The request may have been carried out.
    Unanswered(String),
}

impl HttpError {
    pub(crate) fn is_not_found(&self) -> bool {
        matches!(self, Self::Refused(StatusCode::NOT_FOUND, _))
    }
}

impl fmt::Display for HttpError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreachable(error) => write!(f, "OpenCode's server cannot be reached: {error}"),
            Self::Refused(status, message) => write!(f, "OpenCode's server answered {status}: {message}"),
            Self::Unanswered(why) => write!(f, "OpenCode's server gave no good answer: {why}"),
        }
    }
}

impl From<HttpError> for longhouse_control::Error {
    fn from(error: HttpError) -> Self {
        Self::Failed(error.to_string())
    }
}

fn unanswered(why: impl fmt::Display) -> HttpError {
    HttpError::Unanswered(why.to_string())
}

/// A server, as seen from one folder: its lists and streams cover that folder alone.
#[derive(Clone)]
pub(crate) struct Client {
    port: u16,
    password: Password,
    folder: String,
    timeout: Duration,
}

impl Client {
    pub(crate) fn new(port: u16, password: Password, folder: &str) -> Self {
        Self { port, password, folder: folder.into(), timeout: TIMEOUT }
    }

    pub(crate) fn in_folder(&self, folder: &str) -> Self {
        Self { folder: folder.into(), ..self.clone() }
    }

    pub(crate) fn within(&self, timeout: Duration) -> Self {
        Self { timeout, ..self.clone() }
    }

    pub(crate) fn folder(&self) -> &str {
        &self.folder
    }

    pub(crate) async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, HttpError> {
        self.exchange(Method::GET, path, String::new()).await
    }

    /// An empty answer reads as `null`.
    pub(crate) async fn post<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T, HttpError> {
        self.exchange(Method::POST, path, body.to_string()).await
    }

    /// Opens the stream of events. It replays nothing.
    pub(crate) async fn events(&self) -> Result<Events, HttpError> {
        let body = self.with_deadline(self.open(Method::GET, "/event", String::new())).await?;
        Ok(Events { body, lines: Lines::default() })
    }

    /// Sends a request as it is, adding no password.
    pub(crate) async fn pass_on<B>(&self, request: Request<B>) -> Result<Response<Incoming>, HttpError>
    where
        B: Body<Data = Bytes, Error: std::error::Error + Send + Sync> + Send + 'static,
    {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).await.map_err(HttpError::Unreachable)?;
        stream.set_nodelay(true).ok();
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(stream)).await.map_err(unanswered)?;
        tokio::spawn(connection);
        sender.send_request(request).await.map_err(unanswered)
    }

    async fn exchange<T: DeserializeOwned>(&self, method: Method, path: &str, body: String) -> Result<T, HttpError> {
        let answer = self.with_deadline(async { whole(self.open(method, path, body).await?).await }).await?;
        // An answer can hold API keys, so the error does not quote it.
        let unexpected = |_| unanswered(format!("{path} is not as in the supported releases"));
        serde_json::from_slice(if answer.is_empty() { b"null" } else { &answer }).map_err(unexpected)
    }

    async fn with_deadline<T>(&self, work: impl Future<Output = Result<T, HttpError>>) -> Result<T, HttpError> {
        timeout(self.timeout, work).await.map_err(|_| unanswered(format!("nothing came in {:?}", self.timeout)))?
    }

    async fn open(&self, method: Method, path: &str, body: String) -> Result<Incoming, HttpError> {
        let separator = if path.contains('?') { '&' } else { '?' };
        let credentials = BASE64_STANDARD.encode(format!("{USER}:{}", self.password.0));
        let request = Request::builder()
            .method(method)
            .uri(format!("{path}{separator}directory={}", utf8_percent_encode(&self.folder, NON_ALPHANUMERIC)))
            .header(header::HOST, format!("127.0.0.1:{}", self.port))
            .header(header::AUTHORIZATION, format!("Basic {credentials}"))
            .header(header::CONTENT_TYPE, "application/json")
            .body(Full::new(Bytes::from(body)))
            .map_err(|error| HttpError::Unreachable(std::io::Error::other(error)))?;

        let response = self.pass_on(request).await?;
        let status = response.status();
        if status.is_success() {
            return Ok(response.into_body());
        }
        let error_body: Value = serde_json::from_slice(&whole(response.into_body()).await?).unwrap_or_default();
        let message = error_body["data"]["message"].as_str().or(error_body["message"].as_str());
        let message = message.and_then(|message| message.lines().next()).unwrap_or("it gave no reason").to_owned();
        Err(if status.is_client_error() {
            HttpError::Refused(status, message)
        } else {
            unanswered(format!("{status}: {message}"))
        })
    }
}

async fn whole(body: Incoming) -> Result<Bytes, HttpError> {
    Ok(Limited::new(body, MAX_BODY_BYTES).collect().await.map_err(unanswered)?.to_bytes())
}

/// A stream of server-sent events, each of which is one line of JSON.
pub(crate) struct Events {
    body: Incoming,
    lines: Lines,
}

impl Events {
    /// The next event that reads as a `T`.
    pub(crate) async fn next<T: DeserializeOwned>(&mut self) -> Result<T, HttpError> {
        loop {
            while let Some(line) = self.lines.next() {
                if let Some(event) = line.strip_prefix(b"data:").and_then(|json| serde_json::from_slice(json).ok()) {
                    return Ok(event);
                }
            }
            let frame = timeout(LONGEST_SILENCE, self.body.frame()).await.map_err(|_| unanswered("no heartbeat"))?;
            let frame = frame.ok_or_else(|| unanswered("its events ended"))?.map_err(unanswered)?;
            self.lines.feed(frame.data_ref().map_or(&[], |data| &data[..]));
        }
    }
}

/// Cuts a stream into lines, and drops those that are too long.
#[derive(Default)]
struct Lines {
    whole: std::collections::VecDeque<Vec<u8>>,
    partial: Vec<u8>,
    too_long: bool,
}

impl Lines {
    fn feed(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.too_long |= self.partial.len() + piece.len() > MAX_EVENT_BYTES;
            if !self.too_long {
                self.partial.extend(piece);
            }
            if piece.ends_with(b"\n") {
                let line = std::mem::take(&mut self.partial);
                self.whole.extend((!std::mem::take(&mut self.too_long)).then_some(line));
            }
        }
    }

    fn next(&mut self) -> Option<Vec<u8>> {
        self.whole.pop_front()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_survive_any_cut_and_a_huge_one_costs_only_itself() {
        let mut lines = Lines::default();
        for piece in [&b"one\ntw"[..], b"o\nhuge", &vec![b'x'; MAX_EVENT_BYTES], b"tail\nthree\nfo"] {
            lines.feed(piece);
        }
        assert_eq!(std::iter::from_fn(|| lines.next()).collect::<Vec<_>>().concat(), b"one\ntwo\nthree\n");
    }
}
