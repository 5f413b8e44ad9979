//! One running terminal UI, and what its hooks say.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::{SignedDuration, Timestamp};
use longhouse_control::{Key, Run, Terminal, async_trait};
use longhouse_core::control::{
    Command, ControlError, ControlSurface, Delivery, Hook, Permit, Phase, Probe, Receipt, Refusal,
};
use longhouse_core::{NativeId, RequestId};
use serde_json::Value;

use super::hooks::{self, AFTER_MODEL, BEFORE_MODEL, Payload, STOP};
use super::inbox::Inbox;
use super::logs_of;

/// A turn that has fired no hook for this long may be waiting for an answer that nobody can give.
const MAX_SILENCE: SignedDuration = SignedDuration::from_mins(10);

pub(super) struct Session {
    run: Run,
    terminal: Terminal,
    state: Mutex<State>,
}

struct State {
    inbox: Inbox,
    /// What the last hook of the bound conversation said, and when.
    phase: Option<(Phase, Timestamp)>,
    /// The person has pressed Enter since the last turn ended.
    entered: bool,
    was_attached: bool,
    bind_error: Option<String>,
}

impl Session {
    pub(super) fn new(run: Run, terminal: Terminal, inbox: Inbox) -> Arc<Self> {
        let state = State { inbox, phase: None, entered: false, was_attached: false, bind_error: None };
        let session = Arc::new(Self { run, terminal, state: state.into() });
        let listener = Arc::downgrade(&session);
        session.terminal.on_key(move |key| {
            if let Some(session) = listener.upgrade() {
                session.state().entered |= key == Key::Enter;
            }
        });
        session
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Subagents, and any `agy` that the agent starts, fire hooks too. They do so while their parent
    /// is at work, so only a turn that the person starts from rest moves the run.
    async fn follow(&self, conversation: &NativeId) {
        let moves = match &*self.state() {
            State { phase: None, .. } => true,
            State { phase: Some((phase, _)), entered, .. } => *phase == Phase::Idle && *entered,
        };
        if moves && self.run.bound().as_ref() != Some(conversation) {
            let refusal = self.run.bind(conversation).await.err();
            let mut state = self.state();
            state.bind_error =
                refusal.map(|why| format!("Antigravity is in a conversation that cannot be taken: {why}"));
            if state.bind_error.is_none() {
                state.inbox.clear();
            }
        }
    }

    /// The state stays locked throughout, so of two hooks that race only one gets a message.
    fn reply(&self, event: &str, payload: &Payload) -> Option<Value> {
        let mut state = self.state();
        let now = Timestamp::now();
        let (phase, reply) = match event {
            BEFORE_MODEL => {
                let claimed = state.inbox.claim(now);
                if let Some(message) = &claimed {
                    self.run.settle_input(&message.request, Receipt::Delivered);
                }
                (Phase::Thinking, claimed.map(|message| hooks::inject(&message.text)))
            }
            AFTER_MODEL => (Phase::Executing, None),
            STOP if payload.stopped_normally() && state.inbox.request_continuation(now) => {
                (Phase::Thinking, Some(hooks::continue_turn()))
            }
            STOP => {
                state.inbox.cancel_continuation();
                self.run.report_turn(payload.outcome());
                state.entered = false;
                // Background work will start another turn.
                (if payload.fully_idle { Phase::Idle } else { Phase::Executing }, None)
            }
            _ => return None,
        };
        state.phase = Some((phase, now));
        state.bind_error = None;
        reply
    }
}

#[async_trait]
impl ControlSurface for Session {
    async fn observe(&self) -> Probe {
        let mut state = self.state();
        let now = Timestamp::now();
        // With no reattach and no terminate, a UI that nobody sees could never be ended. Its turn may finish.
        let attached = self.terminal.is_attached();
        state.was_attached |= attached || state.phase.is_some();
        let at_work =
            state.phase.is_some_and(|(phase, at)| phase != Phase::Idle && now.duration_since(at) < MAX_SILENCE);
        if state.was_attached && !attached && !at_work {
            self.run.fail("its terminal was closed, and Antigravity cannot be reattached");
        }
        for request in state.inbox.expire(now).iter() {
            self.run.settle_input(request, Receipt::Unconfirmed);
        }
        let mut probe = match (&state.bind_error, state.phase) {
            (Some(bind_error), _) => return Probe::degraded(bind_error),
            (None, None) => return Probe::starting("no hook has been heard; there is none before the first prompt"),
            (None, Some((Phase::Idle, _))) => Probe::connected(Phase::Idle, now),
            (None, Some((phase, at))) => Probe::connected(phase, at),
        };
        if !state.inbox.is_empty() {
            probe.note = Some("a message waits for the end of a turn; hooks cannot wake an idle Antigravity".into());
        }
        probe
    }

    async fn perform(&self, permit: Permit, request: &RequestId) -> Result<Delivery, ControlError> {
        let Command::Send(text) = permit.into_command() else {
            return Err(Refusal::Unsupported("Antigravity takes only messages").into());
        };
        self.state().inbox.put(request.clone(), text, Timestamp::now())?;
        Ok(Receipt::Queued.into())
    }

    async fn hook(&self, hook: Hook) -> Option<String> {
        let event = hook.args.first()?;
        let payload = serde_json::from_slice::<Payload>(&hook.payload).ok()?;
        // The hook's claim counts only if the transcript that it names is that conversation's.
        let logs = logs_of(self.run.environment(), &payload.conversation_id)?;
        if !payload.transcript_path.parent()?.ends_with(logs.strip_prefix(self.run.environment().home()).ok()?) {
            return None;
        }
        if event == BEFORE_MODEL {
            self.follow(&payload.conversation_id).await;
        }
        self.run.bound().filter(|bound| *bound == payload.conversation_id)?;
        self.reply(event, &payload).map(|reply| reply.to_string())
    }
}
