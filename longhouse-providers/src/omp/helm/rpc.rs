//! Commands and events, one JSON object on each line.

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc;

use crate::common::calls::{Calls, Failure};
use crate::common::json::text;

pub(super) struct Rpc {
    outgoing: mpsc::UnboundedSender<Value>,
    calls: Calls,
}

impl Rpc {
    /// A task of its own writes, so that a caller who gives up leaves no half line.
    pub(super) fn new(mut stdin: ChildStdin) -> Self {
        let (outgoing, mut messages) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            while let Some(message) = messages.recv().await {
                stdin.write_all(format!("{message}\n").as_bytes()).await?;
            }
            std::io::Result::Ok(())
        });
        Self { outgoing, calls: Calls::default() }
    }

    /// Sends a command at once. The future is its response's data.
    pub(super) fn call(&self, mut command: Value) -> impl Future<Output = Result<Value, Failure>> + use<> {
        let sent = self.calls.begin().ok_or(Failure::Closed).and_then(|(id, response)| {
            command["id"] = json!(id.to_string());
            self.send(command).map(|()| response)
        });
        async {
            let mut response = sent?.await.map_err(|_| Failure::Unanswered)?;
            match response["success"].as_bool() {
                Some(true) => Ok(response["data"].take()),
                _ => Err(Failure::Refused(text(&response["error"]).to_owned())),
            }
        }
    }

    pub(super) fn send(&self, message: Value) -> Result<(), Failure> {
        self.outgoing.send(message).map_err(|_| Failure::Closed)
    }
}

/// Runs until omp closes its output. `handle_event` gets every message, before any caller does.
pub(super) async fn listen(stdout: ChildStdout, rpc: &Rpc, handle_event: impl Fn(&Value)) {
    let mut lines = BufReader::new(stdout).split(b'\n');
    while let Ok(Some(line)) = lines.next_segment().await {
        // An extension may print what it likes.
        let Ok(message @ Value::Object(_)) = serde_json::from_slice(&line) else { continue };
        handle_event(&message);
        if let Ok(id) = text(&message["id"]).parse()
            && message["type"] == "response"
        {
            rpc.calls.finish(id, message);
        }
    }
    rpc.calls.close();
}
