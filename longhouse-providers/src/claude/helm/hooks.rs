//! What each hook tells us.

use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use longhouse_core::control::{Hook, Receipt, WaitOutcome};
use longhouse_core::{NativeId, Record};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::background::Task;
use super::options::PERMISSION_MODE;
use super::outcome;
use super::session::{Session, State};
use super::transcript::Tail;
use super::turn::TurnState;

pub(super) const EVENTS: &[&str] = &[
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "PostToolBatch",
    "Stop",
    "StopFailure",
];

/// How long a tool call is held back while a prompt of ours goes in.
const TYPING_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Deserialize)]
pub(super) struct Payload {
    hook_event_name: String,
    session_id: NativeId,
    transcript_path: Utf8PathBuf,
    /// Where its shell is now.
    pub(super) cwd: Option<String>,
    /// Set in a subagent.
    pub(super) agent_id: Option<String>,
    #[serde(default)]
    prompt: String,
    #[serde(default)]
    pub(super) tool_name: String,
    #[serde(default)]
    pub(super) tool_input: Value,
    #[serde(default)]
    pub(super) permission_suggestions: Value,
    #[serde(default)]
    tool_use_id: String,
    permission_mode: Option<String>,
    #[serde(default)]
    tool_calls: Vec<Finished>,
    /// Its shape is the tool's own.
    tool_response: Option<Box<RawValue>>,
    background_tasks: Option<Vec<Task>>,
    /// After a failure, the error as the person sees it.
    last_assistant_message: Option<String>,
    /// Its shape differs by event.
    #[serde(default)]
    error: Value,
}

#[derive(Deserialize)]
struct Finished {
    tool_use_id: String,
}

/// A tool call that has begun and not finished.
pub(super) struct Call {
    pub(super) id: String,
    pub(super) tool: String,
    pub(super) began: Instant,
    pub(super) asked: bool,
    input: blake3::Hash,
    agent: Option<String>,
}

impl Call {
    fn new(payload: &Payload) -> Self {
        Self {
            id: payload.tool_use_id.clone(),
            tool: payload.tool_name.clone(),
            began: Instant::now(),
            asked: false,
            input: blake3::hash(payload.tool_input.to_string().as_bytes()),
            agent: payload.agent_id.clone(),
        }
    }

    pub(super) fn is_main(&self) -> bool {
        self.agent.is_none()
    }
}

impl Session {
    pub(super) async fn handle_hook(&self, hook: Hook) -> Option<String> {
        let pid = hook.args.first()?.parse().ok().filter(|pid| hook.ancestors.contains(pid))?;
        // The first process to call a hook is the one that we started. Any other inherited our settings.
        if *self.state().pid.get_or_insert(pid) != pid {
            return None;
        }
        // JavaScript can write half a surrogate pair.
        let payload: Payload = serde_json::from_slice(&hook.payload)
            .or_else(|error| serde_json::from_slice(&Record::repair_json(&hook.payload).ok_or(error)?))
            .ok()?;
        drop(hook);
        if payload.permission_mode.as_deref() == Some("bypassPermissions") {
            self.run.report_permission_checks_off();
        }
        // What was written before this hook must be taken in before it.
        self.refresh();
        match payload.hook_event_name.as_str() {
            "PermissionRequest" => return self.hold(payload).await,
            "PreToolUse" => {
                // Waits until our prompt has gone in. The lock is released at once.
                tokio::time::timeout(TYPING_TIMEOUT, self.typing.lock()).await.ok();
            }
            _ => {}
        }
        self.note(&mut self.state(), payload);
        None
    }

    fn note(&self, state: &mut State, payload: Payload) {
        let main = payload.agent_id.is_none();
        if let Some(mode) = payload.permission_mode.as_ref().filter(|_| main) {
            self.run.report_level(PERMISSION_MODE, mode);
        }
        match payload.hook_event_name.as_str() {
            "SessionStart" if main && state.claimed.as_ref() != Some(&payload.session_id) => {
                for sent in state.sent.drain(..) {
                    self.run.settle_input(&sent.request, Receipt::Unconfirmed);
                }
                // The command that changed the session goes to a transcript that we no longer follow.
                state.draft.submitted();
                state.claimed = Some(payload.session_id.clone());
                state.turn = TurnState::Over;
                state.failure = None;
                state.outcome = Default::default();
            }
            "UserPromptSubmit" => {
                state.turn = TurnState::Heard;
                state.failure = None;
                state.outcome.working();
                state.accepted(&payload.prompt);
                if let Some(job) = state.jobs.notified(&payload.prompt) {
                    self.run.report_finished_job(job);
                }
            }
            "PreToolUse" => {
                if main {
                    state.turn = TurnState::Heard;
                    state.outcome.working();
                }
                state.calls.push(Call::new(&payload));
            }
            "PostToolUse" | "PostToolUseFailure" => {
                self.finish(state, &payload.tool_use_id, WaitOutcome::Resolved);
                if let Some(response) = payload.tool_response.and_then(|raw| serde_json::from_str(raw.get()).ok()) {
                    state.jobs.launched(&payload.tool_input, &response);
                }
            }
            // A call that is still open when its batch ends never ran.
            "PostToolBatch" => {
                for call in payload.tool_calls.iter() {
                    self.finish(state, &call.tool_use_id, WaitOutcome::Rejected);
                }
            }
            "Stop" | "StopFailure" if main => {
                state.turn = TurnState::Over;
                state.calls.retain(|call| !call.is_main());
                if payload.hook_event_name == "Stop" {
                    state.jobs.listed(payload.background_tasks);
                    state.outcome.stopped(payload.last_assistant_message.as_deref());
                } else {
                    let cause = payload.last_assistant_message.as_deref().unwrap_or("an API error");
                    state.failure = Some(format!("its last turn failed: {cause:.500}"));
                    state.outcome.failed(outcome::failure(payload.error.as_str().unwrap_or_default(), cause));
                }
            }
            _ => {}
        }
        let moved = state.tail.as_ref().is_none_or(|tail| tail.path != payload.transcript_path);
        if main && moved && state.claimed == Some(payload.session_id) {
            state.tail = Some(Tail::new(payload.transcript_path));
        }
    }

    fn finish(&self, state: &mut State, call: &str, outcome: WaitOutcome) {
        state.calls.retain(|open| open.id != call);
        state.close_pause(&self.run, |pause| pause.call.as_deref() == Some(call), outcome);
    }
}

impl State {
    /// The call that a permission request is for. The request does not carry its id.
    pub(super) fn call_for(&mut self, request: &Payload) -> Option<String> {
        let wanted = Call::new(request);
        let alike =
            self.calls.iter_mut().filter(|call| !call.asked && call.tool == wanted.tool && call.agent == wanted.agent);
        // Another hook may have rewritten the input.
        let call = alike.min_by_key(|call| call.input != wanted.input)?;
        call.asked = true;
        Some(call.id.clone())
    }
}
