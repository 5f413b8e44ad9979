//! The last turns of the chosen session, read on a thread of their own so that typing never waits.

use std::collections::HashMap;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use longhouse::{Longhouse, Session, Show};
use longhouse_core::{EventKind, SessionId};

use crate::output::text::fit;

const MAX_TURNS: usize = 40;
const MAX_TURN_WIDTH: usize = 600;

pub(super) struct Turn {
    pub(super) is_reply: bool,
    /// Harmless, and on one line.
    pub(super) text: String,
}

/// Turns, oldest first, or why they cannot be shown.
pub(super) type Preview = Result<Vec<Turn>, String>;

pub(super) struct Previews {
    ready: HashMap<SessionId, Preview>,
    asked: Option<SessionId>,
    requests: Sender<Session>,
    answers: Receiver<(SessionId, Preview)>,
}

impl Previews {
    pub(super) fn new(longhouse: Longhouse) -> Self {
        let ((requests, wanted), (answer, answers)) = (mpsc::channel::<Session>(), mpsc::channel());
        thread::spawn(move || {
            while let Ok(oldest) = wanted.recv() {
                // Sessions that the cursor only passed over are not read.
                let session = wanted.try_iter().last().unwrap_or(oldest);
                if answer.send((session.id.clone(), read(&longhouse, &session))).is_err() {
                    break;
                }
            }
        });
        Self { ready: HashMap::new(), asked: None, requests, answers }
    }

    /// `None` while it is being read.
    pub(super) fn of(&mut self, session: &Session) -> Option<&Preview> {
        self.ready.extend(self.answers.try_iter());
        if !self.ready.contains_key(&session.id) && self.asked.as_ref() != Some(&session.id) {
            self.asked = Some(session.id.clone());
            self.requests.send(session.clone()).ok()?;
        }
        self.ready.get(&session.id)
    }
}

fn read(longhouse: &Longhouse, session: &Session) -> Preview {
    let events = longhouse.show(Show::new(&session.id)).map_err(|error| error.to_string())?.events;
    let is_turn = |kind| matches!(kind, EventKind::Prompt | EventKind::Command | EventKind::Reply);
    let said: Vec<_> = events.iter().filter(|event| is_turn(event.kind)).collect();
    let last = said[said.len().saturating_sub(MAX_TURNS)..].iter();
    Ok(last
        .map(|event| Turn { is_reply: event.kind == EventKind::Reply, text: fit(&event.text, MAX_TURN_WIDTH) })
        .collect())
}
