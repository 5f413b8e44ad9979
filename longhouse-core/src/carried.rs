//! The lines with which a session that was carried over from another provider begins.
//!
//! They are part of its first message, so the link and the title follow from the provider's own evidence.

use serde::{Deserialize, Serialize};

use crate::opening::one_line;
use crate::{Event, EventKind, ProviderId, SessionId, Summary};

const OPENING: &str = "[Carried over by Longhouse from the ";
const GIVEN_TITLE: &str = "Title: ";
const FIRST_TASK: &str = "Began with: ";
const MAX_TITLE_CHARS: usize = 600;

/// The session whose conversation another was begun with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CarriedFrom {
    pub(crate) session: SessionId,
    provider: ProviderId,
    pub(crate) title: Option<String>,
    /// As in [`Summary::titled`].
    pub(crate) titled: bool,
}

impl CarriedFrom {
    /// The session with this id and summary.
    pub fn new(session: SessionId, summary: &Summary) -> Self {
        let title = summary.title.as_deref().and_then(|title| one_line(title, MAX_TITLE_CHARS));
        Self { session, provider: summary.provider.clone(), titled: summary.titled && title.is_some(), title }
    }

    /// What the first message is to begin with. It ends with an empty line.
    pub fn header(&self) -> String {
        let label = if self.titled { GIVEN_TITLE } else { FIRST_TASK };
        let title = self.title.as_ref().map(|title| format!("{label}{title}\n")).unwrap_or_default();
        format!("{OPENING}{} session {}]\n{title}\n", self.provider, self.session)
    }

    /// Reads the [header](Self::header) at the start of a message, and returns what follows it too.
    pub fn split(message: &str) -> Option<(Self, &str)> {
        let (names, rest) = message.strip_prefix(OPENING)?.split_once("]\n")?;
        let (provider, session) = names.split_once(" session ")?;
        let is_id = session.len() == 24 && session.bytes().all(|byte| byte.is_ascii_hexdigit());
        if !is_id || provider.contains('\n') {
            return None;
        }
        let (line, body) = rest.split_once('\n')?;
        let given = line.strip_prefix(GIVEN_TITLE);
        let title = given.or_else(|| line.strip_prefix(FIRST_TASK)).and_then(|title| one_line(title, MAX_TITLE_CHARS));
        let origin = Self {
            session: SessionId::new(session),
            provider: ProviderId::new(provider),
            titled: given.is_some() && title.is_some(),
            title,
        };
        Some((origin, body.trim_start()))
    }

    /// Gives a summary the link and the title.
    pub fn describe(&self, summary: &mut Summary) {
        summary.continued_from = Some(self.session.clone());
        if self.title.is_some() {
            summary.title.clone_from(&self.title);
            summary.titled = self.titled;
        }
    }

    /// Marks an event that repeats another session, and returns the origin that it names, if any.
    ///
    /// A header in a record that Longhouse wrote is its notice. In any other, it begins a brief, which is a prompt.
    pub(crate) fn mark(event: &mut Event, is_in_carried_record: bool) -> Option<Self> {
        let header = if event.kind == EventKind::Prompt { Self::split(&event.text) } else { None };
        let origin = header.map(|(origin, _)| origin);
        if origin.is_some() && is_in_carried_record {
            event.kind = EventKind::Notice;
        }
        if origin.is_some() || is_in_carried_record {
            event.from_parent = true;
            event.searchable = false;
        }
        origin
    }
}
