//! Cursor's hooks. They can only be installed permanently, so ours do nothing outside a run.

use camino::Utf8Path;
use longhouse_control::{Result, Run};
use longhouse_core::NativeId;
use serde::Deserialize;
use serde_json::json;

use crate::common::hook_file;

const EVENTS: &[&str] = &[
    "sessionStart",
    "beforeSubmitPrompt",
    "afterAgentThought",
    "afterAgentResponse",
    "preToolUse",
    "postToolUse",
    "postToolUseFailure",
    "stop",
];
const TIMEOUT_SECONDS: u32 = 10;

#[derive(Debug, Deserialize)]
pub(super) struct Payload {
    pub(super) conversation_id: NativeId,
    #[serde(default)]
    pub(super) generation_id: Option<String>,
    #[serde(flatten)]
    pub(super) event: Event,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "hook_event_name", rename_all = "camelCase")]
pub(super) enum Event {
    SessionStart,
    BeforeSubmitPrompt {
        prompt: String,
    },
    AfterAgentThought,
    AfterAgentResponse,
    PreToolUse,
    #[serde(alias = "postToolUseFailure")]
    PostToolUse,
    Stop {
        status: Option<String>,
    },
}

/// Adds our hook to each event's list. One that names Longhouse at another path is replaced.
pub(super) fn install(home: &Utf8Path, command: &str) -> Result<()> {
    hook_file::install(&home.join(".cursor/hooks.json"), |file| {
        file.entry("version").or_insert(json!(1));
        let hooks = file.entry("hooks").or_insert(json!({})).as_object_mut()?;
        for event in EVENTS {
            let list = hooks.entry(*event).or_insert(json!([])).as_array_mut()?;
            match list.iter_mut().find(|hook| hook["command"].as_str().is_some_and(Run::is_hook_command)) {
                Some(ours) => ours["command"] = json!(command),
                None => list.push(json!({"command": command, "timeout": TIMEOUT_SECONDS, "failClosed": false})),
            }
        }
        Some(())
    })
}
