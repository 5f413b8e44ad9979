//! The back end that asks a host, through the routes that each operation names.

mod changes;
mod raw;
mod request;
mod transport;
mod url;

use std::io::Read;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_control::random_uuid;
use longhouse_proof::Digest;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use self::changes::EventStream;
use self::request::Encoded;
pub(crate) use self::transport::Transport;
pub use self::url::{PlainHttp, PublicUrl};
use crate::{
    Changes, ErrorCode, ErrorKind, Operation, Perform, Result, RunTurn, SessionId, Streaming, TurnReport, TurnWatcher,
};

/// A request with this header has the host import what is new before it reads.
pub const CATCH_UP_HEADER: &str = "longhouse-catch-up";

/// One host, as one token sees it, as a [`Backend`](crate::Backend). It follows no redirect, so the token goes
/// nowhere else.
///
/// Dates are read in this process's time zone. A command always gets a request id, so that it can be repeated
/// safely if its answer is lost.
#[derive(Clone, Debug)]
pub struct Remote {
    transport: Transport,
}

impl Remote {
    /// An `https` address is checked against the system's certificates. Nothing is sent yet.
    pub fn new(url: PublicUrl, token: &str, plain_http: PlainHttp) -> Result<Self> {
        url.require_privacy(plain_http)?;
        Ok(Self::over(Transport::new(url, token)?).catching_up(true))
    }

    pub(crate) fn over(transport: Transport) -> Self {
        Self { transport }
    }

    /// Says whether a read has the host import what is new first, as it does by default.
    #[must_use]
    pub fn catching_up(self, catches_up: bool) -> Self {
        Self { transport: self.transport.with_header(CATCH_UP_HEADER, catches_up.to_string()) }
    }
}

impl<R: Operation> Perform<R> for Remote {
    fn perform(&self, request: R) -> Result<R::Response> {
        let Encoded { target, body, request_id } = Encoded::new(&request)?;
        let answer =
            self.transport.exchange(R::METHOD, &target, body, None).and_then(|body| self.transport.parse(body));
        answer.map_err(|mut error| match request_id {
            Some(id) if error.kind == ErrorKind::Unanswered => {
                error.code = ErrorCode::TimedOut;
                error.with_hint(format!(
                    "it may have arrived; repeat it with --request-id {id}, and it is done at most once"
                ))
            }
            _ => error,
        })
    }
}

impl Streaming for Remote {
    fn export_raw(&self, id: &str, folder: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
        request::require_id(id)?;
        let target = format!("/api/sessions/{}/raw", utf8_percent_encode(id, NON_ALPHANUMERIC));
        raw::unpack(self.transport.exchange("GET", &target, Vec::new(), None)?, folder)
    }

    fn proof_evidence(&self, digest: Digest) -> Result<Vec<u8>> {
        let target = format!("/api/agents/provider-capability-proofs/blobs/{digest}");
        let mut bytes = Vec::new();
        self.transport.exchange("GET", &target, Vec::new(), None)?.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// A host holds a request for a limited time. Asking again under the turn's name joins it.
    fn run(&self, mut turn: RunTurn, _: &mut dyn TurnWatcher) -> Result<TurnReport> {
        if turn.request_id.is_none() {
            turn.request_id = Some(random_uuid()?);
        }
        loop {
            match self.perform(turn.clone()) {
                Err(error) if error.kind == ErrorKind::TimedOut => {}
                outcome => return outcome,
            }
        }
    }

    fn changes(&self, session: &SessionId) -> Result<Box<dyn Changes>> {
        Ok(Box::new(EventStream::open(self.transport.clone(), Some(session))?))
    }

    fn wall_changes(&self, _: &crate::Wall) -> Result<Box<dyn Changes>> {
        Ok(Box::new(EventStream::open(self.transport.clone(), None)?))
    }
}
