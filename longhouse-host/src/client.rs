//! A blocking client of a host's API.
//!
//! ```no_run
//! use longhouse_archive::Session;
//! use longhouse_host::client::Client;
//!
//! let host = Client::new("http://127.0.0.1:8080".parse()?, "lh_…")?;
//! let latest: Vec<Session> = host.get("/api/sessions", &[("limit", "5".into())])?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::fmt;
use std::io::{self, BufRead, BufReader, Read};
use std::time::Duration;

use longhouse_archive::Session;
use longhouse_archive::shipping::MAX_SHIPMENT_BYTES;
use longhouse_core::SessionId;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ureq::http::{Method, Request};

use crate::PublicUrl;

const CONNECT_PATIENCE: Duration = Duration::from_secs(10);
/// Reads are quick or bounded by the host. Upkeep and turns take as long as they take.
const READ_PATIENCE: Duration = Duration::from_secs(120);
/// A dead link sends no sign, so a stream is opened afresh this often.
const STREAM_LIFETIME: Duration = Duration::from_secs(60);
const MAX_ERROR_BYTES: u64 = 1 << 20;

/// The longest that a host holds a `wait` request. It does not notice until then that a client has gone.
pub const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// The fields of a query, in order.
pub type Fields<'a> = &'a [(&'a str, String)];

/// Why a request did not succeed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// The request was not sent.
    #[error("cannot reach {url}: {cause}")]
    Unreachable {
        /// The host.
        url: String,
        /// The cause.
        cause: String,
    },
    /// No answer of the API's came back. The request may have been carried out.
    #[error("no answer came from {url}: {cause}")]
    Unanswered {
        /// The host.
        url: String,
        /// The cause.
        cause: String,
    },
    /// The host refused it, or failed.
    #[error("{}", .0.message)]
    Declined(Box<Declined>),
}

/// An error as the API gives it.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Declined {
    /// The HTTP status.
    #[serde(skip)]
    pub status: u16,
    /// The stable code.
    pub code: String,
    /// The cause and the way out.
    pub message: String,
    /// Some of the sessions that an ambiguous id could mean.
    #[serde(default)]
    pub sessions: Vec<Session>,
}

/// One host, as one token sees it. It follows no redirect, so the token goes nowhere else.
#[derive(Clone)]
pub struct Client {
    url: PublicUrl,
    headers: Vec<(&'static str, String)>,
    agent: ureq::Agent,
}

impl Client {
    /// An `https` address needs the cargo feature `tls`, and is checked against the system's certificates.
    pub fn new(url: PublicUrl, token: &str) -> Result<Self, ClientError> {
        let unreachable = |cause: &str| ClientError::Unreachable { url: url.to_string(), cause: cause.into() };
        if url.is_secure() && !cfg!(feature = "tls") {
            return Err(unreachable("this build lacks the cargo feature `tls`"));
        }
        if !token.trim().bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(unreachable("the token holds characters that no token has"));
        }
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(CONNECT_PATIENCE))
            .proxy(ureq::Proxy::try_from_env().filter(|_| url.is_secure()));
        #[cfg(feature = "tls")]
        let config = config
            .tls_config(ureq::tls::TlsConfig::builder().root_certs(ureq::tls::RootCerts::PlatformVerifier).build());
        let headers =
            vec![("authorization", format!("Bearer {}", token.trim())), ("content-type", "application/json".into())];
        Ok(Self { headers, agent: config.build().into(), url })
    }

    pub(crate) fn with_header(mut self, name: &'static str, value: String) -> Self {
        self.headers.push((name, value));
        self
    }

    /// The path of a session's route, as in `session_path(id, "/status")`.
    pub fn session_path(id: &str, route: &str) -> String {
        format!("/api/sessions/{}{route}", utf8_percent_encode(id, NON_ALPHANUMERIC))
    }

    /// The path of a token, by its id.
    pub fn token_path(id: &str) -> String {
        format!("/api/tokens/{}", utf8_percent_encode(id, NON_ALPHANUMERIC))
    }

    /// Reads JSON.
    pub fn get<T: DeserializeOwned>(&self, path: &str, query: Fields) -> Result<T, ClientError> {
        self.parse(self.download(path, query)?)
    }

    /// Reads anything, as it arrives.
    pub fn download(&self, path: &str, query: Fields) -> Result<impl Read + use<>, ClientError> {
        self.exchange(Method::GET, &target(path, query), Vec::new(), None)
    }

    /// Sends JSON, and reads JSON. It is sent once.
    pub fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T, ClientError> {
        self.send(Method::POST, path, body)
    }

    /// The same, with `PATCH`.
    pub fn patch<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T, ClientError> {
        self.send(Method::PATCH, path, body)
    }

    /// The same, with `DELETE` and no body.
    pub fn delete<T: DeserializeOwned>(&self, path: &str) -> Result<T, ClientError> {
        self.parse(self.exchange(Method::DELETE, path, Vec::new(), None)?)
    }

    /// Listens for changes from now on.
    pub fn changes(&self) -> Result<Changes, ClientError> {
        let mut changes = Changes { client: self.clone(), cursor: String::new(), stream: Box::new(io::empty()) };
        changes.reopen()?;
        Ok(changes)
    }

    /// Sends bytes and reads bytes, all within `lifetime`.
    pub(crate) fn post_bytes(&self, path: &str, body: Vec<u8>, lifetime: Duration) -> Result<Vec<u8>, ClientError> {
        let (answer, mut bytes) = (self.exchange(Method::POST, path, body, Some(lifetime))?, Vec::new());
        answer.take(MAX_SHIPMENT_BYTES as u64).read_to_end(&mut bytes).map_err(|error| self.unanswered(error))?;
        Ok(bytes)
    }

    fn send<T: DeserializeOwned>(&self, method: Method, path: &str, body: &impl Serialize) -> Result<T, ClientError> {
        let body = serde_json::to_vec(body).map_err(|error| self.unreachable(error))?;
        self.parse(self.exchange(method, path, body, None)?)
    }

    fn exchange(
        &self,
        method: Method,
        target: &str,
        body: Vec<u8>,
        lifetime: Option<Duration>,
    ) -> Result<ureq::BodyReader<'static>, ClientError> {
        let patience = method.is_safe().then_some(READ_PATIENCE);
        let request = Request::builder().method(method).uri(format!("{}{target}", self.url));
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let request = self.agent.configure_request(request.body(body).map_err(|error| self.unreachable(error))?);
        let request = request.timeout_recv_response(patience).timeout_global(lifetime).build();
        let response = self.agent.run(request).map_err(|error| match &error {
            ureq::Error::Io(cause) if cause.kind() == io::ErrorKind::ConnectionRefused => self.unreachable(error),
            ureq::Error::HostNotFound | ureq::Error::Timeout(ureq::Timeout::Connect) => self.unreachable(error),
            #[cfg(feature = "tls")]
            ureq::Error::Io(cause) if is_distrust(cause) => self.unreachable(error),
            _ => self.unanswered(error),
        })?;
        let (status, body) = (response.status(), response.into_body().into_reader());
        if status.is_success() {
            return Ok(body);
        }
        #[derive(Deserialize)]
        struct Answer {
            error: Declined,
        }
        match serde_json::from_reader(BufReader::new(body.take(MAX_ERROR_BYTES))) {
            Ok(Answer { error }) => Err(ClientError::Declined(Box::new(Declined { status: status.as_u16(), ..error }))),
            Err(_) => Err(self.unanswered(format!("something else answered {status}"))),
        }
    }

    pub(crate) fn parse<T: DeserializeOwned>(&self, mut body: impl Read) -> Result<T, ClientError> {
        let mut bytes = Vec::new();
        body.read_to_end(&mut bytes).map_err(|error| self.unanswered(error))?;
        serde_json::from_slice(&bytes).map_err(|error| self.unanswered(format!("it is not understood: {error}")))
    }

    fn unreachable(&self, cause: impl ToString) -> ClientError {
        ClientError::Unreachable { url: self.url.to_string(), cause: cause.to_string() }
    }

    fn unanswered(&self, cause: impl ToString) -> ClientError {
        ClientError::Unanswered { url: self.url.to_string(), cause: cause.to_string() }
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("url", &self.url).finish_non_exhaustive()
    }
}

/// A certificate is judged before anything is sent.
#[cfg(feature = "tls")]
fn is_distrust(error: &io::Error) -> bool {
    matches!(error.get_ref().and_then(|cause| cause.downcast_ref()), Some(rustls::Error::InvalidCertificate(_)))
}

fn target(path: &str, query: Fields) -> String {
    format!("{path}?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish())
}

/// A host's event stream. It is resumed from its cursor when it breaks.
pub struct Changes {
    client: Client,
    cursor: String,
    stream: Box<dyn BufRead + Send>,
}

impl Changes {
    /// Blocks until this session may have changed. After an error it can be called again.
    pub fn wait_for(&mut self, session: &SessionId) -> Result<(), ClientError> {
        let ours = format!("data: {}\n", serde_json::json!({ "id": session }));
        loop {
            let mut line = String::new();
            if self.stream.read_line(&mut line).is_err() || !line.ends_with('\n') {
                // The event at the cursor may have been cut short, so it counts as this session's.
                return self.reopen();
            }
            if let Some(cursor) = line.strip_prefix("id: ") {
                cursor.trim_end().clone_into(&mut self.cursor);
            } else if line == ours || line == "event: reset\n" {
                return Ok(());
            }
        }
    }

    fn reopen(&mut self) -> Result<(), ClientError> {
        let target = target("/api/events", &[("cursor", self.cursor.clone())]);
        let stream = self.client.exchange(Method::GET, &target, Vec::new(), Some(STREAM_LIFETIME))?;
        self.stream = Box::new(BufReader::new(stream));
        Ok(())
    }
}

impl fmt::Debug for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Changes").field("cursor", &self.cursor).finish_non_exhaustive()
    }
}
