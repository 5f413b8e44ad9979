//! A text for one session, which stays that session's whatever happens to the list.

use longhouse::SessionId;
use longhouse_core::control::{Action, Wait};

use super::editor::Editor;

/// How a message reaches its session.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verb {
    Send,
    Queue,
    Steer,
}

impl Verb {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Send => "send",
            Self::Queue => "queue",
            Self::Steer => "steer",
        }
    }

    pub(super) fn next(self) -> Self {
        match self {
            Self::Send => Self::Queue,
            Self::Queue => Self::Steer,
            Self::Steer => Self::Send,
        }
    }

    /// The action whose verdict says whether it would be taken now. Queueing has none.
    pub(super) fn action(self) -> Option<Action> {
        match self {
            Self::Send => Some(Action::Send),
            Self::Queue => None,
            Self::Steer => Some(Action::Steer),
        }
    }
}

/// A message that is not known to have arrived.
#[derive(Clone, Default)]
pub(super) struct Draft {
    pub(super) text: String,
    /// How it was tried, and under which request id. Trying the same again keeps the id, so it arrives at most once.
    pub(super) attempt: Option<(Verb, String)>,
}

pub(super) enum Purpose {
    /// With the draft that it began as.
    Message(Verb, Draft),
    /// An answer to this wait's question, or else the reason for refusing it.
    Answer(Box<Wait>),
}

pub(super) struct Composer {
    pub(super) session: SessionId,
    pub(super) title: String,
    pub(super) purpose: Purpose,
    pub(super) editor: Editor,
}

impl Composer {
    /// What has been typed, with the earlier attempt if the text is still the same.
    pub(super) fn draft(&self) -> Draft {
        match &self.purpose {
            Purpose::Message(_, draft) if draft.text == self.editor.text() => draft.clone(),
            _ => Draft { text: self.editor.text().to_owned(), attempt: None },
        }
    }
}
