//! Our own connection to the app-server: JSON-RPC, in WebSocket frames, on a Unix socket.

use std::sync::Arc;
use std::time::Duration;

use camino::Utf8Path;
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::UnixStream;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{self, Message};
use tokio_tungstenite::{WebSocketStream, client_async_with_config};

use crate::common::calls::{Calls, Failure};
use crate::common::json::text;

/// Loading a thread starts its MCP servers, which can be slow.
const TIMEOUT: Duration = Duration::from_secs(120);

/// A thread's history, with its images, can come in one message.
const MAX_MESSAGE_BYTES: usize = 1 << 30;

pub(super) type Socket = WebSocketStream<UnixStream>;

pub(super) fn limits() -> Option<WebSocketConfig> {
    let config = WebSocketConfig::default().read_buffer_size(16 << 10);
    Some(config.max_message_size(Some(MAX_MESSAGE_BYTES)).max_frame_size(Some(MAX_MESSAGE_BYTES)))
}

pub(super) async fn connect(address: &Utf8Path) -> Result<Socket, tungstenite::Error> {
    let stream = UnixStream::connect(address).await?;
    Ok(client_async_with_config("ws://localhost/", stream, limits()).await?.0)
}

pub(super) struct Link {
    outgoing: mpsc::UnboundedSender<Value>,
    calls: Arc<Calls>,
}

/// The half of a [`Link`] that moves its messages.
pub(super) struct Transport {
    outgoing: mpsc::UnboundedReceiver<Value>,
    calls: Arc<Calls>,
}

pub(super) fn pair() -> (Link, Transport) {
    let ((sender, receiver), calls) = (mpsc::unbounded_channel(), Arc::<Calls>::default());
    (Link { outgoing: sender, calls: calls.clone() }, Transport { outgoing: receiver, calls })
}

impl Link {
    pub(super) async fn initialize(&self) -> Result<(), Failure> {
        let unused = ["item/agentMessage/delta", "item/commandExecution/outputDelta", "turn/diff/updated"];
        let greeting = json!({
            "clientInfo": {"name": "longhouse", "version": env!("CARGO_PKG_VERSION")},
            "capabilities": {"experimentalApi": true, "optOutNotificationMethods": unused},
        });
        self.call("initialize", greeting).await?;
        self.send(json!({"method": "initialized"}))
    }

    pub(super) async fn call(&self, method: &str, params: Value) -> Result<Value, Failure> {
        let (id, reply) = self.calls.begin().ok_or(Failure::Closed)?;
        self.send(json!({"id": id, "method": method, "params": params}))?;
        let mut reply = timeout(TIMEOUT, reply).await.ok().and_then(Result::ok).ok_or(Failure::Unanswered)?;
        match reply.get("error") {
            Some(error) => Err(Failure::Refused(text(&error["message"]).to_owned())),
            None => Ok(reply["result"].take()),
        }
    }

    pub(super) fn send(&self, message: Value) -> Result<(), Failure> {
        self.outgoing.send(message).map_err(|_| Failure::Closed)
    }
}

impl Transport {
    /// Runs until the connection closes. `handle_message` gets the server's notifications and requests, each
    /// before any reply that followed it.
    pub(super) async fn run(self, socket: Socket, handle_message: impl Fn(&Value)) {
        let Self { mut outgoing, calls } = self;
        let (mut sink, mut stream) = socket.split();
        let write = async {
            while let Some(message) = outgoing.recv().await {
                sink.send(Message::text(message.to_string())).await.ok()?;
            }
            Some(())
        };
        let read = async {
            while let Some(Ok(frame)) = stream.next().await {
                let Some(message) = parse(&frame) else { continue };
                match message["id"].as_u64() {
                    Some(id) if message.get("method").is_none() => calls.finish(id, message),
                    _ => handle_message(&message),
                }
            }
        };
        tokio::select! {
            _ = write => {}
            () = read => {}
        }
        calls.close();
    }
}

pub(super) fn parse(frame: &Message) -> Option<Value> {
    let Message::Text(text) = frame else { return None };
    serde_json::from_str(text).ok().filter(Value::is_object)
}
