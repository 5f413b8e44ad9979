//! Serving a person's terminal.

use std::io;

use longhouse_core::SessionId;
use longhouse_core::control::{Action, availability};

use super::Supervisor;
use crate::terminal::KeyDecoder;
use crate::wire::{Frame, Gesture, Reader, Writer};
use crate::{Departure, Error, Result, Size, Terminal};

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
        writer.message(&Result::<_>::Ok(Some(true))).await?;

        let keys = listen(&terminal, &mut reader);
        tokio::pin!(keys);
        let departure = loop {
            tokio::select! {
                shown = output.recv() => match shown {
                    Some(bytes) => writer.frame(Frame::Bytes(bytes)).await?,
                    None if terminal.is_closed() => break Departure::Exited(terminal.process().exited().await),
                    None => break Departure::Displaced,
                },
                detached = &mut keys => break detached.map(|()| Departure::Detached)?,
            }
        };
        drop(output);
        // A UI that exits cleanly has put the terminal right by itself.
        if departure != Departure::Exited(0) {
            writer.frame(Frame::Bytes(terminal.leave())).await?;
        }
        writer.message(&departure).await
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
        availability(self.run.0.driver, &facts, Action::Reattach, facts.observed_at)?;
        if self.run.terminal().is_none_or(|terminal| terminal.is_closed()) {
            self.run.state().expected = Some(size);
            surface.open_terminal().await?;
        }
        self.run.terminal().map(Some).ok_or_else(|| Error::Failed("the provider opened no terminal UI".into()))
    }
}

/// Passes on the person's keys until they detach.
async fn listen(terminal: &Terminal, reader: &mut Reader) -> io::Result<()> {
    let mut decoder = KeyDecoder::default();
    loop {
        match reader.frame().await? {
            Frame::Bytes(keys) => terminal.relay(&mut decoder, &keys).await,
            Frame::Message(gesture) => match serde_json::from_slice(&gesture) {
                Ok(Gesture::Resize(size)) => terminal.resize(size),
                Ok(Gesture::Detach) => return Ok(()),
                Err(_of_a_later_release) => {}
            },
        }
    }
}
