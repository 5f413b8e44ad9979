//! Passes messages between the terminal UI and the server, and notes what the person does.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use futures_util::{SinkExt, StreamExt};
use longhouse_control::{Error, Run};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::net::{UnixListener, UnixStream};
use tokio_tungstenite::accept_async_with_config;
use tokio_tungstenite::tungstenite::{self, Message};

use super::link;
use super::session::Session;
use crate::common::json::text;

pub(super) fn address(run: &Run) -> Utf8PathBuf {
    run.socket_path("relay.sock")
}

/// The socket lies in the run's private folder, so only this user can reach it.
pub(super) fn listen(run: &Run) -> longhouse_control::Result<UnixListener> {
    let address = address(run);
    std::fs::remove_file(&address).ok();
    UnixListener::bind(&address).map_err(Error::of(&address))
}

pub(super) async fn serve(listener: UnixListener, server: Utf8PathBuf, session: Arc<Session>) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let server = server.clone();
        let relay = Relay { session: session.clone(), watched: Mutex::default() };
        // An error is one side leaving, and the other is then hung up on.
        tokio::spawn(async move { relay.forward(stream, &server).await });
    }
}

struct Relay {
    session: Arc<Session>,
    /// The UI's requests whose replies matter, by id.
    watched: Mutex<HashMap<Value, Watched>>,
}

enum Watched {
    Move { is_new: bool },
    Turn { thread: String, _starting: tokio::sync::OwnedMutexGuard<()> },
}

/// Enough of a message to tell whether the rest is worth parsing.
#[derive(Deserialize)]
struct Envelope {
    id: Value,
    method: Option<IgnoredAny>,
}

impl Relay {
    async fn forward(&self, ui: UnixStream, server: &Utf8Path) -> Result<(), tungstenite::Error> {
        let (mut to_ui, mut from_ui) = accept_async_with_config(ui, link::limits()).await?.split();
        let (mut to_server, mut from_server) = link::connect(server).await?.split();
        let up = async {
            while let Some(frame) = from_ui.next().await.transpose()? {
                if let Some(frame) = self.handle_ui_frame(frame).await {
                    to_server.send(frame).await?;
                }
            }
            Ok(())
        };
        let down = async {
            while let Some(frame) = from_server.next().await.transpose()? {
                self.handle_server_frame(&frame).await;
                to_ui.send(frame).await?;
            }
            Ok(())
        };
        tokio::select! {
            closed = up => closed,
            closed = down => closed,
        }
    }

    /// What to send to the server in place of the UI's frame.
    async fn handle_ui_frame(&self, frame: Message) -> Option<Message> {
        let Some(mut message) = link::parse(&frame) else { return Some(frame) };
        let id = message["id"].clone();
        let params = &message["params"];
        let is_ours = self.session.state().thread.id == text(&params["threadId"]);
        match message["method"].as_str() {
            None => return self.session.answered_at_terminal(&message).then_some(frame),
            Some("turn/start") if is_ours => {
                let _starting = self.session.starting.clone().lock_owned().await;
                self.watch(id, Watched::Turn { thread: text(&params["threadId"]).to_owned(), _starting });
            }
            Some("thread/resume") if is_ours => self.watch(id, Watched::Move { is_new: false }),
            Some(method @ ("thread/start" | "thread/resume" | "thread/fork")) if is_opened_by_person(&id, params) => {
                self.watch(id, Watched::Move { is_new: method == "thread/start" });
                if let Some(params) = message["params"].as_object_mut() {
                    self.session.settings.complete(params);
                }
                return Some(Message::text(message.to_string()));
            }
            Some(_) => {}
        }
        Some(frame)
    }

    /// The UI gets a reply only afterwards, so it can start no turn on a thread that we do not hear.
    async fn handle_server_frame(&self, frame: &Message) {
        let Some((watched, reply)) = self.reply_in(frame) else { return };
        let result = &reply["result"];
        match watched {
            Watched::Turn { thread, .. } => self.session.turn_began(&thread, text(&result["turn"]["id"])),
            Watched::Move { is_new } => {
                let is_subagent = result["thread"]["parentThreadId"].is_string();
                if let Some(thread) = result["thread"]["id"].as_str().filter(|_| !is_subagent) {
                    let bind_error = self.session.follow(thread, is_new).await.err();
                    self.session.change(|state| {
                        state.bind_error = bind_error;
                        state.awaits_ui = false;
                    });
                }
            }
        }
    }

    fn watch(&self, id: Value, watched: Watched) {
        self.watched.lock().unwrap_or_else(PoisonError::into_inner).insert(id, watched);
    }

    fn reply_in(&self, frame: &Message) -> Option<(Watched, Value)> {
        let mut watched = self.watched.lock().unwrap_or_else(PoisonError::into_inner);
        let text = frame.to_text().ok().filter(|_| !watched.is_empty())?;
        let Envelope { id, method: None } = serde_json::from_str(text).ok()? else { return None };
        watched.remove(&id).zip(link::parse(frame))
    }
}

/// The UI also loads threads for titles and side questions, which are ephemeral, and for the model's
/// own tools, whose requests have ids of their own in 0.177.3.
fn is_opened_by_person(id: &Value, params: &Value) -> bool {
    params["ephemeral"] != true && !text(id).starts_with("tui-dynamic-")
}
