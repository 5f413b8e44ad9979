//! `--channel`: prompts go in as notifications of a private MCP server, and not through the terminal.
//!
//! Only a stand-in has taken one. Claude Code grants channels to some accounts; to the rest it
//! completes the handshake, shows a notice and drops every notification.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use longhouse_control::{Bridge, Liveness, McpServer, ProcessIdentity, Result, Run};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::sync::mpsc;

use super::input::Intent;

pub(super) const FLAG: &str = "--channel";
pub(super) const UNPROVEN: &str = "input goes through the channel, which is unproven: only a stand-in has exercised it";
pub(super) const REFUSED: &str =
    "Claude Code does not grant channels to this account or setup; launch without --channel to use its terminal";

const SERVER: &str = "longhouse-channel";
const ENABLE: &str = "--dangerously-load-development-channels";
const MAX_LINE_BYTES: u64 = 1 << 20;
const INSTRUCTIONS: &str = "Each event of this channel is a message from the person who runs this session. \
                            With intent=\"send\" it is a new request. With intent=\"steer\" it adjusts the work in hand.";

#[derive(Default)]
pub(super) struct Channel {
    link: Mutex<Option<Link>>,
}

/// A helper process that has completed the handshake.
#[derive(Clone)]
struct Link {
    helper: ProcessIdentity,
    outbox: mpsc::UnboundedSender<Value>,
}

impl Channel {
    /// Begins to serve, and returns the server for Claude Code to start.
    pub(super) fn open(run: &Run) -> Result<(Arc<Self>, McpServer)> {
        let (bridge, server) = run.open_bridge(SERVER)?;
        let channel = Arc::new(Self::default());
        tokio::spawn(channel.clone().listen(bridge, run.clone()));
        Ok((channel, server))
    }

    pub(super) fn arguments() -> [String; 2] {
        [ENABLE.into(), format!("server:{SERVER}")]
    }

    /// Whether a screen holds the notice of a refusal. Nothing else tells of one.
    pub(super) fn is_refused_on(screen: &str) -> bool {
        screen.contains(&format!("{ENABLE} ignored"))
    }

    pub(super) fn is_open(&self) -> bool {
        self.link().is_some()
    }

    /// Nothing acknowledges it. The transcript shows `mark` once it has arrived.
    pub(super) fn notify(&self, text: &str, intent: Intent, mark: &str) -> io::Result<()> {
        let params = json!({"content": text, "meta": {"intent": intent.name(), "message_id": mark}});
        let notification = json!({"jsonrpc": "2.0", "method": "notifications/claude/channel", "params": params});
        self.link().and_then(|link| link.outbox.send(notification).ok()).ok_or(io::ErrorKind::NotConnected.into())
    }

    fn link(&self) -> Option<Link> {
        let link = self.link.lock().unwrap_or_else(PoisonError::into_inner).clone();
        link.filter(|link| !link.outbox.is_closed() && link.helper.liveness() == Liveness::Alive)
    }

    async fn listen(self: Arc<Self>, bridge: Bridge, run: Run) {
        while let Ok((helper, stream)) = bridge.accept().await {
            let channel = self.clone();
            let run = run.clone();
            tokio::spawn(async move {
                // However it ends, the link is closed, and the next probe says so.
                channel.serve(helper, stream).await.ok();
                run.changed();
            });
        }
    }

    async fn serve(&self, helper: ProcessIdentity, mut stream: UnixStream) -> io::Result<()> {
        let (reader, mut writer) = stream.split();
        let (outbox, mut queued) = mpsc::unbounded_channel::<Value>();
        let write = async {
            while let Some(message) = queued.recv().await {
                writer.write_all(format!("{message}\n").as_bytes()).await?;
            }
            Ok(())
        };
        let read = async {
            let mut reader = BufReader::new(reader);
            let mut line = Vec::new();
            while (&mut reader).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await? > 0 {
                let message: Value = serde_json::from_slice(&std::mem::take(&mut line)).unwrap_or_default();
                if message["method"] == "notifications/initialized" {
                    let link = Link { helper: helper.clone(), outbox: outbox.clone() };
                    *self.link.lock().unwrap_or_else(PoisonError::into_inner) = Some(link);
                } else if let Some(reply) = reply_to(&message) {
                    outbox.send(reply).map_err(io::Error::other)?;
                }
            }
            Ok(())
        };
        tokio::select! {
            ended = write => ended,
            ended = read => ended,
        }
    }
}

fn reply_to(request: &Value) -> Option<Value> {
    let (key, body) = match request["method"].as_str()? {
        "initialize" => (
            "result",
            json!({
                "protocolVersion": request["params"]["protocolVersion"],
                "capabilities": {"experimental": {"claude/channel": {}}},
                "serverInfo": {"name": SERVER, "version": env!("CARGO_PKG_VERSION")},
                "instructions": INSTRUCTIONS,
            }),
        ),
        "ping" => ("result", json!({})),
        _ => ("error", json!({"code": -32601, "message": "this server only sends notifications"})),
    };
    Some(json!({"jsonrpc": "2.0", "id": request.get("id")?, key: body}))
}
