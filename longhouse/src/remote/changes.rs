//! A host's event stream, or one session's share of it.

use std::io::{self, BufRead, BufReader};
use std::time::Duration;

use super::Transport;
use crate::{Changes, Result, SessionId};

/// A dead link sends no sign, so the stream is opened afresh this often.
const LIFETIME: Duration = Duration::from_secs(60);

/// It is resumed from its last event when it breaks.
pub(super) struct EventStream {
    transport: Transport,
    /// The line with which the host names our session. With none, every event counts.
    wanted: Option<String>,
    last_event_id: String,
    lines: Box<dyn BufRead + Send>,
}

impl EventStream {
    pub(super) fn open(transport: Transport, session: Option<&SessionId>) -> Result<Self> {
        let wanted = session.map(|session| format!("data: {}\n", serde_json::json!({ "id": session })));
        let mut stream = Self { transport, wanted, last_event_id: String::new(), lines: Box::new(io::empty()) };
        stream.reopen()?;
        Ok(stream)
    }

    fn is_wanted(&self, line: &str) -> bool {
        match &self.wanted {
            Some(wanted) => line == wanted || line == "event: reset\n",
            None => line.starts_with("event: "),
        }
    }

    fn reopen(&mut self) -> Result<()> {
        let cursor: String = form_urlencoded::byte_serialize(self.last_event_id.as_bytes()).collect();
        let body =
            self.transport.exchange("GET", &format!("/api/events?cursor={cursor}"), Vec::new(), Some(LIFETIME))?;
        self.lines = Box::new(BufReader::new(body));
        Ok(())
    }
}

impl Changes for EventStream {
    fn wait(&mut self) -> Result<()> {
        loop {
            let mut line = String::new();
            if self.lines.read_line(&mut line).is_err() || !line.ends_with('\n') {
                // The last event may have been cut short, so it counts as wanted.
                return self.reopen();
            }
            if let Some(id) = line.strip_prefix("id: ") {
                id.trim_end().clone_into(&mut self.last_event_id);
            } else if self.is_wanted(&line) {
                return Ok(());
            }
        }
    }
}
