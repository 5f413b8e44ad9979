//! Serving a person's terminal.

use std::io;

use longhouse_core::control::{Action, availability};
use longhouse_core::{ErrorCode, SessionId};

use super::Supervisor;
use crate::terminal::KeyDecoder;
use crate::wire::{Frame, Reader, TerminalRequest, Writer};
use crate::{AttachmentEnd, Error, Result, Size, Terminal};

impl Supervisor {
    pub(super) async fn attach(
        &self,
        session: Option<&SessionId>,
        size: Size,
        mut reader: Reader,
        mut writer: Writer,
    ) -> io::Result<()> {
        let one_at_a_time = self.attaching.lock().await;
        let terminal = match self.terminal_for(session, size).await {
            Ok(Some(terminal)) => terminal,
            refused => return writer.message(&refused.map(|_| None::<bool>)).await,
        };
        let mut output = terminal.attach(size);
        drop(one_at_a_time);
        tracing::debug!("terminal attached");
        writer.message(&Result::<_>::Ok(Some(true))).await?;

        let keys = forward_input(&terminal, &mut reader);
        tokio::pin!(keys);
        let departure = loop {
            tokio::select! {
                shown = output.recv() => match shown {
                    Some(bytes) => {
                        if let Err(error) = writer.frame(Frame::Bytes(bytes)).await {
                            // The terminal has gone, and what was typed before that still counts.
                            drop(output);
                            return keys.await.and(Err(error));
                        }
                    }
                    None if terminal.is_closed() => break AttachmentEnd::Exited(terminal.process().exited().await),
                    None => break AttachmentEnd::Displaced,
                },
                detached = &mut keys => break detached.map(|()| AttachmentEnd::Detached)?,
            }
        };
        drop(output);
        // A UI that exits cleanly has restored the terminal's modes by itself.
        if departure != AttachmentEnd::Exited(0) {
            writer.frame(Frame::Bytes(terminal.leave())).await?;
        }
        writer.message(&departure).await
    }

    /// The text on the session's screen. It asks nothing of the provider, and so works when that has frozen.
    pub(super) fn screen(&self, session: &SessionId) -> Result<Option<String>> {
        if self.run.state().session.as_ref().is_none_or(|held| held.owner.id() != session) {
            return Ok(None);
        }
        match self.run.terminal().filter(|terminal| !terminal.is_closed()) {
            Some(terminal) => Ok(Some(terminal.text())),
            None => Err(Error::refused(ErrorCode::Unsupported, "the session runs with no terminal UI open")),
        }
    }

    async fn terminal_for(&self, session: Option<&SessionId>, size: Size) -> Result<Option<Terminal>> {
        let Some(surface) = self.started().await else { return Ok(None) };
        // The launcher's terminal is part of the launch. It sees even a UI that has already exited.
        if let Some(terminal) =
            self.run.terminal().filter(|terminal| session.is_none() && terminal.awaits_first_viewer())
        {
            return Ok(Some(terminal));
        }
        let Some((facts, _)) = self.observe_session(session).await else { return Ok(None) };
        availability(self.run.driver(), &facts, Action::Reattach, facts.observed_at)?;
        if self.run.terminal().is_none_or(|terminal| terminal.is_closed()) {
            self.run.state().expected_size = Some(size);
            surface.open_terminal().await?;
        }
        self.run.terminal().map(Some).ok_or_else(|| Error::Failed("the provider opened no terminal UI".into()))
    }
}

/// Passes on the person's keys until they detach.
async fn forward_input(terminal: &Terminal, reader: &mut Reader) -> io::Result<()> {
    let mut decoder = KeyDecoder::default();
    loop {
        match reader.frame().await? {
            Frame::Bytes(keys) => terminal.relay(&mut decoder, &keys).await,
            Frame::Message(request) => match serde_json::from_slice(&request) {
                Ok(TerminalRequest::Resize(size)) => terminal.resize(size),
                Ok(TerminalRequest::Detach) => return Ok(()),
                // A client of a later release may send more.
                Err(_) => {}
            },
        }
    }
}
