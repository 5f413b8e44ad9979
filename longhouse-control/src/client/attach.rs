//! A live view of a session's terminal UI.

use std::io;

use camino::Utf8Path;
use longhouse_core::SessionId;
use longhouse_core::control::{Action, Refusal};

use super::{Control, unsupervised};

use crate::wire::{self, Frame, MAX_REQUEST_BYTES, Reader, Request, TerminalRequest, Writer};
use crate::{AttachmentEnd, Result, Size};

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
