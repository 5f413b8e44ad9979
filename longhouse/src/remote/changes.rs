//! One session's share of a host's event stream.

use std::io::{self, BufRead, BufReader};
use std::time::Duration;

use super::Transport;
use crate::{Changes, Result, SessionId};

/// A dead link sends no sign, so the stream is opened afresh this often.
const LIFETIME: Duration = Duration::from_secs(60);

/// It is resumed from its last event when it breaks.
pub(super) struct EventStream {
    transport: Transport,
    /// The line with which the host names our session.
    wanted: String,
    last_event_id: String,
    lines: Box<dyn BufRead + Send>,
}

impl EventStream {
    pub(super) fn open(transport: Transport, session: &SessionId) -> Result<Self> {
        let wanted = format!("data: {}\n", serde_json::json!({ "id": session }));
        let mut stream = Self { transport, wanted, last_event_id: String::new(), lines: Box::new(io::empty()) };
        stream.reopen()?;
        Ok(stream)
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
                // The last event may have been cut short, so it counts as this session's.
                return self.reopen();
            }
            if let Some(id) = line.strip_prefix("id: ") {
                id.trim_end().clone_into(&mut self.last_event_id);
            } else if line == self.wanted || line == "event: reset\n" {
                return Ok(());
            }
        }
    }
}
