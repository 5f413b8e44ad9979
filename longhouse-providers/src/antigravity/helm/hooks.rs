//! Antigravity's hooks. They can only be installed permanently, so ours do nothing outside a run.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_control::Result;
use longhouse_core::NativeId;
use longhouse_core::control::{FailureCause, LastTurn};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::common::hook_file;

const GROUP: &str = "longhouse";
const TIMEOUT_SECONDS: u32 = 10;

pub(super) const BEFORE_MODEL: &str = "PreInvocation";
pub(super) const AFTER_MODEL: &str = "PostInvocation";
pub(super) const STOP: &str = "Stop";

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Payload {
    pub(super) conversation_id: NativeId,
    pub(super) transcript_path: Utf8PathBuf,
    #[serde(default)]
    pub(super) fully_idle: bool,
    termination_reason: Option<String>,
}

impl Payload {
    /// The turn ended by itself, and not by a cancel or an error.
    pub(super) fn stopped_normally(&self) -> bool {
        matches!(self.termination_reason.as_deref(), Some("NO_TOOL_CALL" | "model_stop"))
    }

    pub(super) fn outcome(&self) -> LastTurn {
        match self.termination_reason.as_deref().unwrap_or_default() {
            _ if self.stopped_normally() => LastTurn::completed(None),
            reason if reason.to_ascii_lowercase().contains("cancel") => LastTurn::interrupted(),
            reason => LastTurn::failed(FailureCause::of_message(reason), reason),
        }
    }
}

pub(super) fn continue_turn() -> Value {
    json!({"decision": "continue", "reason": "A message from the user follows."})
}

pub(super) fn inject(text: &str) -> Value {
    json!({"injectSteps": [{"userMessage": text}]})
}

/// Sets the events of our own group. `PreToolUse` is left out: it fails closed, so a hook that
/// outlived Longhouse would block every tool. Older releases do not name the event in the payload.
pub(super) fn install(home: &Utf8Path, command: &str) -> Result<()> {
    hook_file::install(&home.join(".gemini/config/hooks.json"), |groups| {
        let ours = groups.entry(GROUP).or_insert(json!({})).as_object_mut()?;
        for event in [BEFORE_MODEL, AFTER_MODEL, STOP] {
            let hook = json!({"type": "command", "command": format!("{command} {event}"), "timeout": TIMEOUT_SECONDS});
            ours.insert(event.into(), json!([hook]));
        }
        Some(())
    })
}
