//! Reading a session's events.

use jiff::Timestamp;
use longhouse_archive::Session;
use longhouse_core::{Cursor, Event, EventKind, Locator};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::operation::new_from_id;

new_from_id!(Show, Tail, GetEventPage, FindEvents, Handoff);

/// Asks for a whole session, or for all of it from one event on.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Show {
    /// The session.
    pub id: String,
    /// Include what was rewound, undone or rewritten away.
    #[serde(default)]
    pub branches: bool,
    /// Start at the event with this locator, as a hit gives it. If that is abandoned, `branches` is set.
    pub at: Option<String>,
}

/// A session with its events. Their text is untrusted and unmasked.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Shown {
    /// The session.
    pub session: Session,
    /// Its events, in order.
    pub events: Vec<Event>,
    /// The commits that it made, on any branch of the conversation. A subagent lists its own.
    #[serde(default)]
    pub commits: Vec<longhouse_archive::SessionCommit>,
    /// The pull requests that it opened.
    #[serde(default)]
    pub pull_requests: Vec<longhouse_archive::PullRequest>,
}

/// Asks for a session's last live events, or for the next ones after a cursor.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Tail {
    /// The session.
    pub id: String,
    /// At most this many; 30 by default, and 0 for all.
    pub limit: Option<usize>,
    /// The cursor of an earlier answer, or an event's locator.
    pub cursor: Option<Cursor>,
}

/// Events, and where to go on from.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TailPage {
    /// The events that were live at the given cursor, and have since been rewound, undone or rewritten away.
    /// Drop them by their locators, before taking in `events`.
    #[serde(default)]
    pub taken_back: Vec<Event>,
    /// The events, in order. Each has the locator under which it was first seen.
    pub events: Vec<Event>,
    /// Asking with it gives each later event once.
    pub cursor: Cursor,
}

/// Asks for a page of events to show. Give at most one of `before`, `after`, `around` and `near`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetEventPage {
    /// The session.
    pub id: String,
    /// Include what was rewound, undone or rewritten away.
    #[serde(default)]
    pub branches: bool,
    /// Only events of these kinds. Positions count those alone.
    #[serde(default)]
    pub kinds: Vec<EventKind>,
    /// Do not cut prompts and replies at 64 KiB, and other texts at 8 KiB.
    #[serde(default)]
    pub full: bool,
    /// From 1 to 1000; 200 by default.
    pub limit: Option<usize>,
    /// The events whose positions are less than this. The first event's is 0.
    pub before: Option<usize>,
    /// The events whose positions are greater than this. Positions shift as a session grows, so follow one with `tail`.
    pub after: Option<usize>,
    /// The events on both sides of the one with this locator. If that is abandoned, `branches` is set.
    pub around: Option<String>,
    /// The events on both sides of the one with this locator, or of the next if `branches` or `kinds` leaves it out.
    pub near: Option<String>,
}

/// A page of a session's events.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct EventPage {
    /// The session.
    pub session: Session,
    /// How many events there are on all pages.
    pub total: usize,
    /// The position of this page's first.
    pub start: usize,
    /// Whether abandoned events are among them.
    pub branches: bool,
    /// The events.
    pub events: Vec<PageEvent>,
    /// The position that `around` or `near` names. It is `total` if no later event is listed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub centre: Option<usize>,
    /// Where the session was rewound, on all pages.
    #[serde(default)]
    pub rewinds: Vec<Rewind>,
}

/// A run of events that were rewound, undone or rewritten away.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Rewind {
    /// The position of the event that follows the run. It is `total` if none does.
    pub position: usize,
    /// The run's first event.
    pub first: Locator,
    /// How many of its events are prompts.
    pub prompts: usize,
}

/// An event, ready to be shown.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct PageEvent {
    /// The event.
    #[serde(flatten)]
    pub event: Event,
    /// Its text as safe HTML, if that is Markdown, a diff or a prompt. A prompt is kept exactly as typed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub html: Option<String>,
    /// The length of a text that was cut.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub full_bytes: Option<usize>,
}

/// Asks for a session's events in brief: with `kinds` alone an outline, and with `q` a search of all of its text.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct FindEvents {
    /// The session.
    pub id: String,
    /// Only events that hold exactly this text, in any case. An edit is found once, as its file change.
    #[serde(default, rename = "q")]
    pub text: String,
    /// Include what was rewound, undone or rewritten away.
    #[serde(default)]
    pub branches: bool,
    /// Only events of these kinds.
    #[serde(default)]
    pub kinds: Vec<EventKind>,
}

/// An event in brief.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FoundEvent {
    /// Its position in a page of events that has the same `branches` and `kinds`.
    pub position: usize,
    /// Where it is in the evidence.
    pub locator: Locator,
    /// What happened.
    pub kind: EventKind,
    /// When it happened, if the provider said.
    #[schemars(with = "Option<longhouse_core::schema::DateTime>")]
    pub at: Option<Timestamp>,
    /// False on a branch that was abandoned.
    pub live: bool,
    /// True inside a scripting tool, or in a subagent that has no transcript of its own.
    pub nested: bool,
    /// How often it holds the text.
    pub matches: usize,
    /// At most 200 bytes of its text, from the line of the first match on. It is untrusted and unmasked.
    pub excerpt: String,
}

/// Asks for a brief of a session, masked by the settings of the machine that answers.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Handoff {
    /// The session.
    pub id: String,
    /// The most bytes to write, from 2000 to 100000; 12000 by default.
    pub budget: Option<usize>,
    /// Leave keys, tokens and passwords in.
    #[serde(default)]
    pub unmasked: bool,
}

/// What another agent needs to carry a session on.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Brief {
    /// The session.
    pub session: Session,
    /// The text to give the agent.
    pub brief: String,
}
