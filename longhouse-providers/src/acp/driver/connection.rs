//! JSON-RPC, one message on each line, with limits on what an agent can make us hold.

use std::time::{Duration, Instant};

use longhouse_core::Record;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc::{self, error::TrySendError};

use super::recorder::Recorder;

const MAX_LINE_BYTES: usize = 32 << 20;
const MAX_UNWRITTEN_MESSAGES: usize = 1024;

/// More than this much output in one period is a flood.
const FLOOD_PERIOD: Duration = Duration::from_secs(60);
const FLOOD_LINES: usize = 100_000;
const FLOOD_BYTES: usize = 128 << 20;

const METHOD_NOT_FOUND: i32 = -32601;

/// Why an agent can no longer be spoken to.
pub(super) enum Fault {
    /// Its output has ended, as when it exits.
    Closed,
    /// What it did. The text goes after its name.
    Other(String),
}

pub(super) enum Incoming {
    Request {
        id: Value,
        method: String,
        params: Value,
    },
    Notification {
        method: String,
        params: Value,
    },
    Response {
        id: Value,
        outcome: Result<Value, Value>,
    },
    /// The start of a line that is no message.
    Garbage(String),
}

pub(super) struct Connection {
    stdout: BufReader<ChildStdout>,
    line: Vec<u8>,
    outgoing: mpsc::Sender<String>,
    last_id: u64,
    meter: FloodMeter,
    pub(super) recorder: Option<Recorder>,
}

impl Connection {
    /// A task of its own writes, so that an agent which does not read blocks nothing.
    pub(super) fn new(mut stdin: ChildStdin, stdout: ChildStdout) -> Self {
        let (outgoing, mut lines) = mpsc::channel::<String>(MAX_UNWRITTEN_MESSAGES);
        tokio::spawn(async move {
            while let Some(line) = lines.recv().await {
                stdin.write_all(line.as_bytes()).await?;
            }
            std::io::Result::Ok(())
        });
        let stdout = BufReader::new(stdout);
        Self { stdout, line: Vec::new(), outgoing, last_id: 0, meter: FloodMeter::new(), recorder: None }
    }

    /// Returns the request's id.
    pub(super) fn request(&mut self, method: &str, params: Value) -> Result<u64, Fault> {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}))?;
        Ok(self.last_id)
    }

    pub(super) fn notify(&mut self, method: &str, params: Value) -> Result<(), Fault> {
        self.send(json!({"method": method, "params": params}))
    }

    pub(super) fn respond(&mut self, id: &Value, result: Value) -> Result<(), Fault> {
        self.send(json!({"id": id, "result": result}))
    }

    pub(super) fn respond_not_found(&mut self, id: &Value) -> Result<(), Fault> {
        self.send(json!({"id": id, "error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}}))
    }

    fn send(&mut self, mut message: Value) -> Result<(), Fault> {
        message["jsonrpc"] = json!("2.0");
        let line = message.to_string();
        if let Some(recorder) = &mut self.recorder {
            recorder.sent(&line)?;
        }
        match self.outgoing.try_send(line + "\n") {
            Err(TrySendError::Full(_)) => Err(Fault::Other("floods requests, and does not read the answers".into())),
            // An agent that has closed its input exits or falls silent, and that is the fault.
            Ok(()) | Err(TrySendError::Closed(_)) => Ok(()),
        }
    }

    /// Safe to cancel.
    pub(super) async fn receive(&mut self) -> Result<Incoming, Fault> {
        loop {
            let line = self.read_line().await?;
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
            if line.is_empty() {
                continue;
            }
            let incoming = parse(line);
            if let Some(recorder) = &mut self.recorder {
                if incoming.is_some() { recorder.received(line)? } else { recorder.garbage(line)? }
            }
            let garbage = || Incoming::Garbage(format!("{:.80}", String::from_utf8_lossy(line)));
            return Ok(incoming.unwrap_or_else(garbage));
        }
    }

    async fn read_line(&mut self) -> Result<Vec<u8>, Fault> {
        // Buffered lines are ready at once, and would starve the other tasks.
        tokio::task::coop::consume_budget().await;
        let room = (MAX_LINE_BYTES - self.line.len()) as u64;
        let read = (&mut self.stdout).take(room).read_until(b'\n', &mut self.line).await;
        if read.is_err() || self.line.is_empty() {
            return Err(Fault::Closed);
        }
        if self.line.len() == MAX_LINE_BYTES {
            return Err(Fault::Other(format!("printed a line of more than {} MiB", MAX_LINE_BYTES >> 20)));
        }
        self.meter.count(self.line.len())?;
        Ok(std::mem::take(&mut self.line))
    }

    /// Says that what has come so far is no flood, as a long session's history is not.
    pub(super) fn excuse_output(&mut self) {
        self.meter = FloodMeter::new();
    }

    /// Closes the agent's input. Its output is still read, so that it is not cut off while it saves its files.
    pub(super) fn close(self) {
        let mut stdout = self.stdout;
        tokio::spawn(async move { tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await });
    }
}

fn parse(line: &[u8]) -> Option<Incoming> {
    let from_json = |json: &[u8]| serde_json::from_slice::<serde_json::Map<String, Value>>(json).ok();
    let mut message = from_json(line).or_else(|| from_json(&Record::repair_json(line)?))?;
    let params = message.remove("params").unwrap_or_default();
    match (message.remove("id"), message.remove("method")) {
        (None | Some(Value::Null), Some(Value::String(method))) => Some(Incoming::Notification { method, params }),
        (Some(id), Some(Value::String(method))) => Some(Incoming::Request { id, method, params }),
        (Some(id), None) => match message.remove("error").filter(|error| !error.is_null()) {
            Some(error) => Some(Incoming::Response { id, outcome: Err(error) }),
            None => Some(Incoming::Response { id, outcome: Ok(message.remove("result")?) }),
        },
        _ => None,
    }
}

struct FloodMeter {
    since: Instant,
    lines: usize,
    bytes: usize,
}

impl FloodMeter {
    fn new() -> Self {
        Self { since: Instant::now(), lines: 0, bytes: 0 }
    }

    fn count(&mut self, line_bytes: usize) -> Result<(), Fault> {
        if self.since.elapsed() > FLOOD_PERIOD {
            *self = Self::new();
        }
        self.lines += 1;
        self.bytes += line_bytes;
        if self.lines <= FLOOD_LINES && self.bytes <= FLOOD_BYTES {
            return Ok(());
        }
        let (lines, mebibytes) = (self.lines, self.bytes >> 20);
        Err(Fault::Other(format!("flooded its output, with {lines} lines and {mebibytes} MiB within a minute")))
    }
}
