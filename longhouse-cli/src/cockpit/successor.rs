//! The choice of a provider in which a session goes on.

use crossterm::event::{Event, KeyCode};
use longhouse::SessionId;
use longhouse_core::ProviderId;
use longhouse_core::control::Level;

pub(super) struct SuccessorChoice {
    pub(super) session: SessionId,
    pub(super) title: String,
    /// There is at least one.
    pub(super) providers: Vec<(ProviderId, Level)>,
    pub(super) chosen: usize,
}

impl SuccessorChoice {
    pub(super) fn edit(&mut self, event: &Event) {
        let count = self.providers.len();
        match event.as_key_event().map(|key| key.code) {
            Some(KeyCode::Right | KeyCode::Tab | KeyCode::Char(' ')) => self.chosen = (self.chosen + 1) % count,
            Some(KeyCode::Left | KeyCode::BackTab) => self.chosen = (self.chosen + count - 1) % count,
            _ => {}
        }
    }
}
