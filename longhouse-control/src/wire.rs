//! What clients and a supervisor say to each other.
//!
//! A connection carries one request and its reply; an attachment then goes on in both directions.
//! A supervisor outlives upgrades, so these types may only gain optional fields and new variants.

use std::io;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::control::Command;
use longhouse_core::{MachineId, NativeId, ProviderId, RequestId, RunId, SessionId};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};

use crate::socket::SocketFolder;
use crate::store::{SOCKET, Store};
use crate::{Error, KeptSettings, McpServer, Size};

/// The largest is a hook's payload, which can hold an image.
pub(crate) const MAX_FRAME_BYTES: usize = 32 << 20;

/// For anything else that a client sends. Decoding takes many times a frame's size, and the longest
/// text fits even if every character is escaped.
pub(crate) const MAX_REQUEST_BYTES: usize = 1 << 20;

const HEADER_BYTES: usize = 5;
const MESSAGE: u8 = b'm';
const BYTES: u8 = b'b';

/// What a supervisor is told on its standard input.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LaunchSpec {
    pub(crate) store: Store,
    pub(crate) machine: MachineId,
    pub(crate) helper: Utf8PathBuf,
    pub(crate) run: RunId,
    pub(crate) provider: ProviderId,
    pub(crate) cwd: Utf8PathBuf,
    pub(crate) args: Vec<String>,
    pub(crate) resume: Option<NativeId>,
    /// The size of the terminal that will attach. A detached launch has none.
    pub(crate) terminal: Option<Size>,
    pub(crate) start_timeout: Duration,
    #[serde(default)]
    pub(crate) mcp_servers: Vec<McpServer>,
    #[serde(default)]
    pub(crate) accepts_messages: bool,
    /// The settings that the session's next run inherits.
    #[serde(default)]
    pub(crate) kept: KeptSettings,
}

/// What a supervisor writes down as it ends, for a launcher that asks after it has gone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RunOutcome {
    /// Why it never became ready.
    pub(crate) error: Option<Error>,
    pub(crate) session: Option<SessionId>,
}

/// A launcher names no session, since there may be none yet. A reply of `None` means that the
/// supervisor does not hold the session, or no longer does.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Request {
    /// Gets `Result<()>` once the provider's processes are started.
    Started,
    /// Gets `Result<Option<Status>>`.
    Status { session: Option<SessionId> },
    /// Gets `Result<Option<Status>>`, of the session held, if the caller descends from a process of the run.
    Own,
    /// Gets `Result<Option<Delivery>>`.
    Act {
        session: SessionId,
        request: RequestId,
        command: Command,
        /// Who gives the command, if they have a name.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        by: Option<String>,
    },
    /// Gets `Result<Option<Delivery>>`.
    Enqueue { session: SessionId, request: RequestId, text: String },
    /// Gets `Result<Option<Vec<HeldMessage>>>`.
    CancelQueued { session: SessionId, request: Option<RequestId> },
    /// Gets `Result<Option<bool>>`, then output, and at last a `AttachmentEnd`.
    Attach { session: Option<SessionId>, size: Size },
    /// Gets `Result<Option<String>>`.
    Screen { session: SessionId },
    /// Is followed by the payload, and gets the bytes to print.
    Hook { provider: ProviderId, args: Vec<String> },
}

/// What an attached client says, besides its keys.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TerminalRequest {
    Resize(Size),
    Detach,
}

/// A kind byte, a length of four bytes, and a body.
#[derive(Debug)]
pub(crate) enum Frame {
    Message(Vec<u8>),
    Bytes(Vec<u8>),
}

impl Frame {
    pub(crate) fn message(value: &impl Serialize) -> io::Result<Self> {
        Ok(Self::Message(serde_json::to_vec(value)?))
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        let (kind, body) = match self {
            Self::Message(body) => (MESSAGE, body),
            Self::Bytes(body) => (BYTES, body),
        };
        [&[kind][..], &u32::try_from(body.len()).unwrap_or(u32::MAX).to_be_bytes(), body].concat()
    }

    /// Takes the first frame out of `buffer`, once it is whole. One over `limit` is refused at its header.
    pub(crate) fn take(buffer: &mut Vec<u8>, limit: usize) -> io::Result<Option<Self>> {
        let Some(&[kind, length @ ..]) = buffer.first_chunk::<HEADER_BYTES>() else { return Ok(None) };
        let length = u32::from_be_bytes(length) as usize;
        if length > limit || !matches!(kind, MESSAGE | BYTES) {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "a frame is malformed or too large"));
        }
        if buffer.len() < HEADER_BYTES + length {
            return Ok(None);
        }
        let rest = buffer.split_off(HEADER_BYTES + length);
        let mut body = std::mem::replace(buffer, rest);
        body.drain(..HEADER_BYTES);
        Ok(Some(if kind == MESSAGE { Self::Message(body) } else { Self::Bytes(body) }))
    }
}

#[derive(Debug)]
pub(crate) struct Reader {
    stream: OwnedReadHalf,
    buffer: Vec<u8>,
    /// The largest frame that it takes.
    pub(crate) limit: usize,
}

impl Reader {
    /// Safe to cancel.
    pub(crate) async fn frame(&mut self) -> io::Result<Frame> {
        loop {
            if let Some(frame) = Frame::take(&mut self.buffer, self.limit)? {
                return Ok(frame);
            }
            self.buffer.reserve(8192);
            if self.stream.read_buf(&mut self.buffer).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
    }

    pub(crate) async fn message<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        match self.frame().await? {
            Frame::Message(body) => Ok(serde_json::from_slice(&body)?),
            Frame::Bytes(_) => Err(io::ErrorKind::InvalidData.into()),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Writer(OwnedWriteHalf);

impl Writer {
    pub(crate) async fn frame(&mut self, frame: Frame) -> io::Result<()> {
        self.0.write_all(&frame.encode()).await
    }

    pub(crate) async fn message(&mut self, value: &(impl Serialize + Sync)) -> io::Result<()> {
        self.frame(Frame::message(value)?).await
    }
}

pub(crate) fn split(stream: UnixStream, limit: usize) -> (Reader, Writer) {
    let (read, write) = stream.into_split();
    (Reader { stream: read, buffer: Vec::new(), limit }, Writer(write))
}

/// Connects to the supervisor of the run in `folder`, and sends it a request.
pub(crate) async fn open(folder: &Utf8Path, request: &Request) -> io::Result<(Reader, Writer)> {
    let sockets = SocketFolder::new(folder)?;
    let (reader, mut writer) = split(UnixStream::connect(sockets.address(SOCKET)).await?, MAX_FRAME_BYTES);
    writer.message(request).await?;
    Ok((reader, writer))
}

pub(crate) async fn ask<T: DeserializeOwned>(folder: &Utf8Path, request: &Request) -> io::Result<T> {
    let (mut reader, _writer) = open(folder, request).await?;
    reader.message().await
}
