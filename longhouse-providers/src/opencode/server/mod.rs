//! What it takes to start `opencode serve` in private, and to speak to it.

mod client;
mod prompt;
mod shared;

use std::time::Duration;

use longhouse_control::{Result, random_uuid};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

pub(super) use self::client::{Client, Events, HttpError};
pub(super) use self::prompt::{Choice, Prompt, SessionInfo, message_id};
pub(super) use self::shared::SharedServer;

/// Port 0 is 4096 if that is free, and any other if not.
pub(super) const SERVE: [&str; 5] = ["serve", "--hostname", "127.0.0.1", "--port", "0"];

const USER: &str = "opencode";
const ANNOUNCEMENT: &str = "listening on http://127.0.0.1:";

/// The password of one server. It reaches the server and its UI in variables, never in arguments.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Password(String);

impl Password {
    pub(super) fn random() -> Result<Self> {
        random_uuid().map(Self)
    }

    pub(super) fn variables(&self) -> [(&'static str, &str); 2] {
        [("OPENCODE_SERVER_USERNAME", USER), ("OPENCODE_SERVER_PASSWORD", &self.0)]
    }
}

/// The port that a server announces, or `None` if its output ends first. The rest is read and dropped.
pub(super) async fn announced_port(output: impl AsyncRead + Send + Unpin + 'static) -> Option<u16> {
    let mut lines = BufReader::new(output).split(b'\n');
    while let Ok(Some(line)) = lines.next_segment().await {
        let line = String::from_utf8_lossy(&line);
        if let Some(port) = line.split_once(ANNOUNCEMENT).and_then(|(_, port)| port.trim().parse().ok()) {
            tokio::spawn(async move { while let Ok(Some(_)) = lines.next_segment().await {} });
            return Some(port);
        }
    }
    None
}

impl Client {
    /// Whether it answers to our password and calls itself healthy. An unknown path gets a page of
    /// HTML and status 200, so the body counts.
    pub(super) async fn check_health(&self, timeout: Duration) -> Result<(), HttpError> {
        #[derive(Deserialize)]
        struct Health {
            healthy: bool,
        }
        let health: Health = self.within(timeout).get("/global/health").await?;
        health.healthy.then_some(()).ok_or_else(|| HttpError::Unanswered("it calls itself unhealthy".into()))
    }
}
