use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::rewrites::Rewrites;
use crate::{Edit, Locator, ToolInput};

/// One thing that happened in a session. Events are ordered by source position, never by `at`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Event {
    /// What happened.
    pub kind: EventKind,
    /// The text, uncut. It is untrusted, and can hold terminal escapes and markup.
    pub text: String,
    /// The provider's name for the tool, on calls and results.
    pub tool: Option<String>,
    /// Pairs a result with its call.
    pub call_id: Option<String>,
    /// On a result or a file change, the call that it belongs to. It is set once the whole session is arranged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<Locator>,
    /// A call's arguments.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<ToolInput>,
    /// The command line of a shell call, on the call and on its result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// The exit code of a shell call that has ended, on the call and on its result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i64>,
    /// What a file change did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edit: Option<Box<Edit>>,
    /// Whether a result, or the turn that a notice ends, failed.
    pub is_error: bool,
    /// True for the result of a call that never ran, because a person or a rule refused it. It is an error too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub denied: bool,
    /// When it happened, if the provider said.
    #[cfg_attr(feature = "schema", schemars(with = "Option<crate::schema::DateTime>"))]
    pub at: Option<Timestamp>,
    /// False on a branch that was rewound, undone or rewritten away.
    pub live: bool,
    /// True for what happened inside a scripting tool, or in a subagent that has no transcript of its own.
    pub nested: bool,
    /// True for history that a fork shows from its parent's source, or that was carried over from another provider.
    pub from_parent: bool,
    /// Why a gap is one.
    pub reason: Option<GapReason>,
    /// The files that it read or changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileUse>,
    /// Where it is in the evidence.
    pub locator: Locator,
    /// False for text that would match every session, such as a system prompt.
    #[serde(skip)]
    pub searchable: bool,
    /// Set it when decoding an event that [`arrange`](crate::Renderer::arrange) may drop, as a copy of another.
    /// A search that finds it then looks for the one that is shown.
    #[serde(skip)]
    pub tentative: bool,
    #[serde(skip)]
    pub(crate) rewrites: Rewrites,
}

impl Event {
    pub(crate) fn new(kind: EventKind, text: String, at: Option<Timestamp>, locator: Locator) -> Self {
        Self {
            kind,
            text,
            tool: None,
            call_id: None,
            call: None,
            input: None,
            command: None,
            exit_code: None,
            edit: None,
            is_error: false,
            denied: false,
            at,
            live: true,
            nested: false,
            from_parent: false,
            reason: None,
            files: Vec::new(),
            locator,
            searchable: kind != EventKind::Gap,
            tentative: false,
            rewrites: Rewrites::default(),
        }
    }

    /// Keeps a call's arguments, given as the provider's JSON text.
    pub fn with_input(&mut self, json: impl Into<String>) -> &mut Self {
        self.input = Some(ToolInput::new(json));
        self
    }

    /// Says that a call runs this command line in a shell.
    pub fn runs(&mut self, command: impl Into<String>) -> &mut Self {
        self.command = Some(command.into());
        self
    }

    /// Says how the command of a result ended. Any code but 0 makes the result a failure.
    pub fn exited(&mut self, code: i64) -> &mut Self {
        self.exit_code = Some(code);
        self.is_error |= code != 0;
        self
    }

    /// Notes a file that was read. A relative path is taken from the session's folder.
    pub fn reads(&mut self, path: impl Into<String>) -> &mut Self {
        self.files.push(FileUse { path: path.into(), changed: false });
        self
    }

    /// Notes a file that was written, moved or deleted.
    pub fn changes(&mut self, path: impl Into<String>) -> &mut Self {
        self.files.push(FileUse { path: path.into(), changed: true });
        self
    }
}

/// A file that an [`Event`] read or changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct FileUse {
    /// The path, as the provider wrote it.
    pub path: String,
    /// False if it was only read.
    pub changed: bool,
}

/// The kinds of [`Event`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventKind {
    /// What a person typed, or the task given to a subagent.
    Prompt,
    /// What the model said.
    Reply,
    /// The model's thinking, as far as the provider stores it.
    Reasoning,
    /// The model used a tool.
    ToolCall,
    /// What a tool returned.
    ToolResult,
    /// A slash or shell command that the person ran.
    Command,
    /// Text that the harness gave the model.
    Context,
    /// Earlier turns were summarised.
    Compaction,
    /// A file was changed. The text is its path, then a diff where there is one.
    FileChange,
    /// Something that the harness told the person, such as an error or an interrupt.
    Notice,
    /// Evidence that is kept but not understood.
    Gap,
}

/// Why part of a session cannot be shown. The bytes are kept in every case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum GapReason {
    /// The record is damaged, or lacks the shape that its kind has.
    Malformed,
    /// The record is of a kind that this version does not know.
    UnknownKind,
    /// The record is larger than [`MAX_RECORD_BYTES`](crate::MAX_RECORD_BYTES).
    TooLarge,
    /// The record is nested more than 128 levels deep.
    TooDeep,
    /// A record points at one that is not in the archive.
    BrokenLink,
    /// The provider encrypted the content.
    Encrypted,
}
