//! The records of a transcript. A field that is not named here is skipped without being unescaped.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::content::MessageContent;
use super::loose::{Object, Scalar, Text};
use super::usage::Tokens;

/// The group that a record's `type` belongs to. Its fields cannot tell: an `api-request-blob` has a `message` too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RecordClass {
    /// A record in the `parentUuid` tree.
    Conversation,
    Progress,
    Queue,
    Title,
    Bookkeeping,
    Unknown,
}

impl RecordClass {
    #[rustfmt::skip]
    pub(super) fn of(kind: &str) -> Self {
        match kind {
            "user" | "assistant" | "attachment" | "system" => Self::Conversation,
            "progress" => Self::Progress,
            "queue-operation" => Self::Queue,
            "custom-title" | "ai-title" | "summary" => Self::Title,
            "agent-color" | "agent-name" | "agent-setting" | "api-request" | "api-request-blob" | "api-request-route"
            | "api-request-shape" | "artifact-autoreact-ledger" | "artifact-comment-monitor" | "atis-latch"
            | "attribution-snapshot" | "bridge-session" | "call-started" | "content-replacement" | "continued-in"
            | "cost-state" | "declined-call" | "ended-by-model" | "file-history-delta" | "file-history-snapshot"
            | "fork-context-ref" | "frame-link" | "history-suppression" | "isolation-latch" | "last-prompt"
            | "marble-origami-commit" | "marble-origami-reset" | "marble-origami-snapshot" | "memory-mode" | "mode"
            | "observer-ref" | "permission-mode" | "pr-link" | "relocated" | "speculation-accept" | "tag"
            | "task-summary" | "tools-used" | "worktree-state" => Self::Bookkeeping,
            _ => Self::Unknown,
        }
    }

    /// The class of a record that begins with its type, as bookkeeping does.
    pub(super) fn leading(record: &[u8]) -> Option<Self> {
        let kind = record.strip_prefix(br#"{"type":""#)?;
        str::from_utf8(&kind[..memchr::memchr(b'"', kind)?]).ok().map(Self::of)
    }
}

/// What a record is and where it belongs, without its content.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Envelope<'a> {
    #[serde(rename = "type")]
    pub(super) kind: Text<'a>,
    pub(super) uuid: Text<'a>,
    pub(super) parent_uuid: Text<'a>,
    pub(super) session_id: Text<'a>,
    pub(super) agent_id: Text<'a>,
    pub(super) is_sidechain: Scalar<bool>,
    pub(super) timestamp: Text<'a>,
}

/// The fields of every type of record, so that a line is parsed once wherever its `type` comes.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Line<'a> {
    #[serde(rename = "type")]
    pub(super) kind: Text<'a>,
    pub(super) uuid: Text<'a>,
    pub(super) parent_uuid: Text<'a>,
    pub(super) logical_parent_uuid: Text<'a>,
    pub(super) session_id: Text<'a>,
    pub(super) is_sidechain: Scalar<bool>,
    pub(super) timestamp: Text<'a>,
    pub(super) cwd: Text<'a>,
    pub(super) git_branch: Text<'a>,
    pub(super) entrypoint: Text<'a>,
    pub(super) forked_from: Object<ForkedFrom<'a>>,
    pub(super) message: Object<Message<'a>>,
    /// Longhouse's own mark on a message of another provider's session.
    pub(super) carried: Scalar<bool>,

    pub(super) is_meta: Scalar<bool>,
    pub(super) is_compact_summary: Scalar<bool>,
    pub(super) prompt_source: Text<'a>,
    pub(super) origin: Object<Origin<'a>>,
    pub(super) tool_use_result: Object<ToolUseResult<'a>>,
    pub(super) tool_denial_kind: Text<'a>,

    pub(super) request_id: Text<'a>,
    pub(super) request_session_id: Text<'a>,
    pub(super) is_api_error_message: Scalar<bool>,

    pub(super) attachment: Object<Attachment<'a>>,

    pub(super) subtype: Text<'a>,
    pub(super) content: MessageContent<'a>,
    pub(super) level: Text<'a>,

    pub(super) data: Object<Progress<'a>>,

    pub(super) operation: Text<'a>,
    pub(super) reason: Text<'a>,

    pub(super) custom_title: Text<'a>,
    pub(super) ai_title: Text<'a>,
    pub(super) summary: Text<'a>,
    pub(super) leaf_uuid: Text<'a>,
}

impl<'a> From<Envelope<'a>> for Line<'a> {
    fn from(Envelope { kind, uuid, parent_uuid, session_id, is_sidechain, timestamp, .. }: Envelope<'a>) -> Self {
        Self { kind, uuid, parent_uuid, session_id, is_sidechain, timestamp, ..Self::default() }
    }
}

impl Line<'_> {
    /// The session that a fork copied this record from. `/branch` marks every record, and
    /// `--fork-session` only the model's.
    pub(super) fn copied_from(&self) -> Option<&str> {
        let branched = self.forked_from.value.as_ref().and_then(|from| from.session_id.text());
        branched.or(self.request_session_id.text()).filter(|maker| Some(*maker) != self.session_id.text())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct ForkedFrom<'a> {
    session_id: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Origin<'a> {
    kind: Text<'a>,
}

impl Object<Origin<'_>> {
    /// Whether something other than a person sent the message: a finished job, or another session.
    pub(super) fn is_machine(&self) -> bool {
        self.value.as_ref().and_then(|origin| origin.kind.text()).is_some_and(|kind| kind != "human")
    }
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Message<'a> {
    pub(super) id: Text<'a>,
    pub(super) model: Text<'a>,
    pub(super) content: MessageContent<'a>,
    pub(super) stop_reason: Text<'a>,
    pub(super) usage: Object<Tokens<'a>>,
}

impl Message<'_> {
    /// Whether Claude Code wrote it in the model's place: an API error, or filler on resuming.
    pub(super) fn is_synthetic(&self) -> bool {
        self.model.text() == Some("<synthetic>")
    }
}

/// A `progress` record's `data`. That of a subagent holds one of its records.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Progress<'a> {
    pub(super) agent_id: Text<'a>,
    pub(super) message: Object<Box<Line<'a>>>,
}

/// `toolUseResult`, for any tool. Fields that can be large, or are seldom needed, are left raw.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct ToolUseResult<'a> {
    pub(super) file_path: Text<'a>,
    #[serde(rename = "type")]
    pub(super) kind: Text<'a>,
    pub(super) structured_patch: Option<&'a RawValue>,
    pub(super) original_file: Option<&'a RawValue>,
    pub(super) content: Option<&'a RawValue>,
    #[serde(rename = "original_file")]
    pub(super) original_notebook: Option<&'a RawValue>,
    #[serde(rename = "updated_file")]
    pub(super) updated_notebook: Option<&'a RawValue>,

    pub(super) stdout: Option<IgnoredAny>,
    pub(super) interrupted: Scalar<bool>,
    pub(super) background_task_id: Text<'a>,
    pub(super) return_code_interpretation: Text<'a>,

    pub(super) questions: Option<&'a RawValue>,
    pub(super) answers: Option<&'a RawValue>,
    pub(super) annotations: Option<&'a RawValue>,

    pub(super) agent_id: Text<'a>,
    pub(super) run_id: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Attachment<'a> {
    #[serde(rename = "type")]
    pub(super) kind: Text<'a>,
    pub(super) prompt: MessageContent<'a>,
    pub(super) command_mode: Text<'a>,
    pub(super) is_meta: Scalar<bool>,
    pub(super) origin: Object<Origin<'a>>,
}
