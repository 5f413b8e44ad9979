//! The kinds of text that a search can be limited to, and what the index records of each event's kind.

use longhouse_core::{Event, EventKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A kind of text in a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Field {
    /// What a person typed, or the task given to a subagent.
    Prompts,
    /// What the model said.
    Replies,
    /// Shell commands, and the slash commands that a person ran.
    Commands,
    /// What tools returned.
    Output,
    /// The path and the diff of each change to a file.
    Edits,
}

impl Field {
    /// The field of an event in an arranged timeline.
    pub(super) fn of(event: &Event) -> Option<Self> {
        Self::of_kind(event.kind).filter(|_| event.kind != EventKind::ToolCall || event.command.is_some())
    }

    /// The field that an event of this kind is in, if it is in any.
    pub(super) fn of_kind(kind: EventKind) -> Option<Self> {
        match kind {
            EventKind::Prompt => Some(Self::Prompts),
            EventKind::Reply => Some(Self::Replies),
            EventKind::Command | EventKind::ToolCall => Some(Self::Commands),
            EventKind::ToolResult => Some(Self::Output),
            EventKind::FileChange => Some(Self::Edits),
            _ => None,
        }
    }

    /// These numbers are stored.
    fn code(self) -> u8 {
        match self {
            Self::Prompts => 1,
            Self::Replies => 2,
            Self::Commands => 3,
            Self::Output => 4,
            Self::Edits => 5,
        }
    }
}

/// How much a match in this kind of event counts, up to 15. What people said outweighs what tools printed.
pub(super) fn weight(kind: EventKind) -> u8 {
    match kind {
        EventKind::Prompt => 12,
        EventKind::Reply => 8,
        EventKind::Command | EventKind::Compaction => 6,
        EventKind::ToolCall | EventKind::Reasoning => 4,
        EventKind::ToolResult => 3,
        _ => 2,
    }
}

/// The byte that the index keeps for an event: its weight in the low half, and its field in the high half.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EventClass(pub(crate) u8);

impl EventClass {
    /// Some diffs are only in the arguments of a call until the session is arranged. So any call that is no command
    /// counts as an edit here, and a search of edits is checked against the timeline.
    pub(crate) fn of(event: &Event) -> Self {
        let field = Field::of(event).or((event.kind == EventKind::ToolCall).then_some(Field::Edits));
        Self((field.map_or(0, Field::code) << 4) | weight(event.kind))
    }

    pub(crate) fn byte(self) -> u8 {
        self.0
    }

    pub(super) fn weight(self) -> u8 {
        self.0 & 0x0f
    }

    /// Whether the event weighs as one of this kind does. Some kinds weigh the same.
    pub(crate) fn may_be(self, kind: EventKind) -> bool {
        self.weight() == weight(kind)
    }

    pub(super) fn is_in(self, field: Field) -> bool {
        self.0 >> 4 == field.code()
    }
}
