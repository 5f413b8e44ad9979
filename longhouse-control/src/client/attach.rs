//! A live view of a session's terminal UI.

use std::io;

use camino::Utf8Path;
use longhouse_core::control::{Action, Mode, Refusal};
use longhouse_core::{ErrorCode, SessionId};

use super::{Control, STATUS_TIMEOUT, unsupervised};
use crate::wire::{self, Frame, MAX_REQUEST_BYTES, Reader, Request, TerminalRequest, Writer};
use crate::{AttachmentEnd, Error, Result, Size};

/// The one terminal of a session. Dropping it ends nothing.
#[derive(Debug)]
pub struct Attachment {
    pub(super) reader: Reader,
    pub(super) writer: Writer,
}

/// What an [`Attachment`] gives next.
#[derive(Debug, PartialEq, Eq)]
pub enum AttachmentEvent {
    /// Bytes for the terminal.
    Output(Vec<u8>),
    /// The end.
    Over(AttachmentEnd),
}

impl Control {
    /// Takes over a running session's terminal UI, beginning with a redraw. A terminal that showed
    /// it until now is displaced.
    pub async fn attach(&self, id: &SessionId, size: Size) -> Result<Attachment> {
        let record = self.record(id)?.ok_or(Refusal::NotOwned)?;
        record.require_owner_runs()?;
        let id = &record.contract.session.id;
        self.require_not_withdrawn(&record.contract.session.provider, &[Action::Reattach]).await?;
        if let Some(attachment) = Attachment::open(&self.store.run(&record.run), Some(id.clone()), size).await? {
            return Ok(attachment);
        }
        self.refuse_as_unreachable(id).await
    }

    /// The text on the screen of a running session's terminal UI. Nothing is opened, resized or displaced.
    pub async fn screen(&self, id: &SessionId) -> Result<String> {
        let record = self.record(id)?.ok_or(Refusal::NotOwned)?;
        if record.mode == Mode::Console {
            return Err(Error::refused(ErrorCode::Unsupported, "a Console session has no terminal UI"));
        }
        if let Some(end) = &record.end {
            return Err(unsupervised::ended(end));
        }
        let request = Request::Screen { session: record.contract.session.id.clone() };
        match self.ask::<Result<Option<String>>>(&record, &request, STATUS_TIMEOUT).await {
            Ok(Ok(Some(text))) => Ok(text),
            Ok(Err(refusal)) => Err(refusal),
            Ok(Ok(None)) | Err(_) => self.refuse_as_unreachable(id).await,
        }
    }

    async fn refuse_as_unreachable<T>(&self, id: &SessionId) -> Result<T> {
        let end = self.status(id).await?.and_then(|status| status.end);
        Err(end.as_ref().map_or(Refusal::NotConnected.into(), unsupervised::ended))
    }
}

impl Attachment {
    /// `None` if no supervisor there holds the session.
    pub(super) async fn open(folder: &Utf8Path, session: Option<SessionId>, size: Size) -> Result<Option<Self>> {
        let Ok((mut reader, writer)) = wire::open(folder, &Request::Attach { session, size }).await else {
            return Ok(None);
        };
        let accepted = reader.message::<Result<Option<bool>>>().await.unwrap_or(Ok(None))?;
        Ok(accepted.map(|_| Self { reader, writer }))
    }

    /// Waits for output or the end. It is safe to cancel.
    pub async fn next(&mut self) -> AttachmentEvent {
        next(&mut self.reader).await
    }

    /// Passes on what the person typed.
    pub async fn write(&mut self, keys: &[u8]) -> io::Result<()> {
        for piece in keys.chunks(MAX_REQUEST_BYTES) {
            self.writer.frame(Frame::Bytes(piece.to_vec())).await?;
        }
        Ok(())
    }

    /// Tells the UI of the terminal's new size.
    pub async fn resize(&mut self, size: Size) -> io::Result<()> {
        self.writer.message(&TerminalRequest::Resize(size)).await
    }

    /// Asks to leave. The output that follows hands the terminal back to its shell.
    pub async fn detach(&mut self) -> io::Result<()> {
        self.writer.message(&TerminalRequest::Detach).await
    }
}

pub(super) async fn next(reader: &mut Reader) -> AttachmentEvent {
    match reader.frame().await {
        Ok(Frame::Bytes(output)) => AttachmentEvent::Output(output),
        Ok(Frame::Message(departure)) => {
            AttachmentEvent::Over(serde_json::from_slice(&departure).unwrap_or(AttachmentEnd::Lost))
        }
        Err(_) => AttachmentEvent::Over(AttachmentEnd::Lost),
    }
}
