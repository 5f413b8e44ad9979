//! Blocking HTTP to one host, with one token.

use std::fmt;
use std::io::{self, BufReader, Read};
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use ureq::http::Request;
use ureq::tls::{RootCerts, TlsConfig};

use super::PublicUrl;
use crate::{Error, ErrorCode, ErrorKind, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Reads are quick or bounded by the host. Upkeep and turns take as long as they take.
const READ_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_ERROR_BYTES: u64 = 1 << 20;

#[derive(Clone)]
pub(crate) struct Transport {
    url: PublicUrl,
    headers: Vec<(&'static str, String)>,
    agent: ureq::Agent,
}

#[derive(Deserialize)]
struct ErrorBody {
    error: Error,
}

impl Transport {
    pub(crate) fn new(url: PublicUrl, token: &str) -> Result<Self> {
        let token = token.trim();
        if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::failed(format!("cannot reach {url}: the token holds characters that no token has")));
        }
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .proxy(ureq::Proxy::try_from_env().filter(|_| url.is_secure()))
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
        let headers = vec![("authorization", format!("Bearer {token}")), ("content-type", "application/json".into())];
        Ok(Self { headers, agent: config.build().into(), url })
    }

    pub(crate) fn with_header(mut self, name: &'static str, value: String) -> Self {
        self.headers.retain(|(held, _)| *held != name);
        self.headers.push((name, value));
        self
    }

    /// Sends a request once, and returns the body of a success as it arrives. All of that has to fit in `timeout`.
    pub(crate) fn exchange(
        &self,
        method: &str,
        target: &str,
        body: Vec<u8>,
        timeout: Option<Duration>,
    ) -> Result<ureq::BodyReader<'static>> {
        let mut request = Request::builder().method(method).uri(format!("{}{target}", self.url));
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        let request = self.agent.configure_request(request.body(body).map_err(|error| self.unreachable(error))?);
        let request = request.timeout_recv_response((method == "GET").then_some(READ_TIMEOUT)).timeout_global(timeout);
        let response = self.agent.run(request.build()).map_err(|error| match was_never_sent(&error) {
            true => self.unreachable(error),
            false => self.unanswered(error),
        })?;
        let status = response.status();
        let body = response.into_body().into_reader();
        if status.is_success() {
            return Ok(body);
        }
        match serde_json::from_reader(BufReader::new(body.take(MAX_ERROR_BYTES))) {
            Ok(ErrorBody { mut error }) => {
                error.kind = ErrorKind::of_http_status(status.as_u16());
                Err(error)
            }
            Err(_) => Err(self.unanswered(io::Error::other(format!("something else answered {status}")))),
        }
    }

    pub(crate) fn read(&self, mut body: impl Read) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        body.read_to_end(&mut bytes).map_err(|error| self.unanswered(error))?;
        Ok(bytes)
    }

    pub(crate) fn parse<T: DeserializeOwned>(&self, body: impl Read) -> Result<T> {
        serde_json::from_slice(&self.read(body)?)
            .map_err(|error| self.unanswered(io::Error::other(format!("it is not understood: {error}"))))
    }

    fn unreachable(&self, cause: impl std::error::Error + Send + Sync + 'static) -> Error {
        Error::new(ErrorKind::Unreachable, ErrorCode::Failed, format!("cannot reach {}: {cause}", self.url))
            .with_hint("check that `longhouse serve` runs there; it speaks http://, unless a proxy adds TLS")
            .with_cause(cause)
    }

    fn unanswered(&self, cause: impl std::error::Error + Send + Sync + 'static) -> Error {
        Error::new(ErrorKind::Unanswered, ErrorCode::Failed, format!("no answer came from {}: {cause}", self.url))
            .with_cause(cause)
    }
}

/// The token stays out of logs.
impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transport").field("url", &self.url).finish_non_exhaustive()
    }
}

fn was_never_sent(error: &ureq::Error) -> bool {
    match error {
        ureq::Error::HostNotFound | ureq::Error::Timeout(ureq::Timeout::Connect) => true,
        ureq::Error::Io(cause) => {
            let tls_error = cause.get_ref().and_then(|cause| cause.downcast_ref());
            cause.kind() == io::ErrorKind::ConnectionRefused
                || matches!(tls_error, Some(rustls::Error::InvalidCertificate(_)))
        }
        _ => false,
    }
}
