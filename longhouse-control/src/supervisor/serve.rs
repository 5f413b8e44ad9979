//! The supervisor's socket.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use longhouse_core::control::Hook;
use longhouse_core::{ErrorCode, ProviderId};
use tokio::net::{UnixListener, UnixStream};
use tokio::time::{sleep, timeout};

use super::Supervisor;
use crate::wire::{self, Frame, MAX_FRAME_BYTES, MAX_REQUEST_BYTES, Reader, Request};
use crate::{Error, Result, process};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

impl Supervisor {
    pub(super) async fn accept(self: Arc<Self>, listener: UnixListener) {
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                sleep(Duration::from_millis(100)).await;
                continue;
            };
            let supervisor = self.clone();
            supervisor.connections.send_modify(|open| *open += 1);
            tokio::spawn(async move {
                // An error here is a client that left, which changes nothing.
                supervisor.serve(stream).await.ok();
                supervisor.connections.send_modify(|open| *open -= 1);
            });
        }
    }

    async fn serve(&self, stream: UnixStream) -> io::Result<()> {
        let peer = stream.peer_cred()?;
        if peer.uid() != rustix::process::geteuid().as_raw() {
            return Ok(());
        }
        let (mut reader, mut writer) = wire::split(stream, MAX_REQUEST_BYTES);
        let Ok(Frame::Message(request)) = timeout(REQUEST_TIMEOUT, reader.frame()).await? else {
            let reason = format!("a request is one message of at most {} MiB", MAX_REQUEST_BYTES >> 20);
            return writer.message(&Result::<()>::Err(Error::refused(ErrorCode::BadRequest, reason))).await;
        };
        let Ok(request) = serde_json::from_slice(&request) else {
            let reason = "the session's supervisor is of an older release; end the session and resume it";
            return writer.message(&Result::<()>::Err(Error::refused(ErrorCode::Unsupported, reason))).await;
        };
        let caller = peer.pid().and_then(|pid| u32::try_from(pid).ok());
        match request {
            Request::Started => {
                let failure = if self.started().await.is_some() { None } else { self.finished().await.error };
                writer.message(&failure.map_or(Ok(()), Err)).await
            }
            Request::Status { session } => {
                let status = self.observe_session(session.as_ref()).await.map(|(_, status)| status);
                writer.message(&Result::<_>::Ok(status)).await
            }
            Request::Own => {
                let inside =
                    caller.and_then(|pid| process::ancestors_up_to(pid, &self.run.state().processes)).is_some();
                let seen = if inside { self.observe_session(None).await } else { None };
                writer.message(&Result::<_>::Ok(seen.map(|(_, status)| status))).await
            }
            // It runs to its end even if the client goes, so that a retry finds the receipt.
            Request::Act { session, request, command, by } => {
                writer.message(&self.act(&session, &request, command, by).await).await
            }
            Request::Enqueue { session, request, text } => {
                writer.message(&self.enqueue(&session, &request, text).await).await
            }
            Request::CancelQueued { session, request } => {
                writer.message(&self.unqueue(&session, request.as_ref()).await).await
            }
            Request::Attach { session, size } => self.attach(session.as_ref(), size, reader, writer).await,
            Request::Screen { session } => writer.message(&self.screen(&session)).await,
            Request::Hook { provider, args } => {
                tracing::debug!(caller, "hook called");
                let reply = self.hook(&provider, args, caller, &mut reader).await;
                self.run.changed();
                writer.frame(Frame::Bytes(reply.unwrap_or_default().into_bytes())).await
            }
        }
    }

    async fn hook(
        &self,
        provider: &ProviderId,
        args: Vec<String>,
        caller: Option<u32>,
        from: &mut Reader,
    ) -> Option<String> {
        let ancestors = process::ancestors_up_to(caller?, &self.run.state().processes)?;
        if *provider != self.run.spec().provider {
            return None;
        }
        from.limit = MAX_FRAME_BYTES;
        let Frame::Bytes(payload) = from.frame().await.ok()? else { return None };
        let handled = async { self.started().await?.hook(Hook::new(args, payload, ancestors)).await };
        tokio::select! {
            biased;
            () = self.ending() => None,
            reply = handled => reply,
            _hung_up = from.frame() => None,
        }
    }
}
