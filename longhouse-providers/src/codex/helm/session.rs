//! One running server, and the thread on it that the run holds.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use jiff::Timestamp;
use longhouse_control::{Error, Result, Run, Terminal, async_trait};
use longhouse_core::control::{Command, ControlError, ControlSurface, Delivery, Permit, Phase, Probe};
use longhouse_core::{NativeId, RequestId};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::timeout;

use super::input::Sent;
use super::link::Link;
use super::pause::Pause;
use super::plan::Plan;
use super::settings::Settings;
use super::ui::Ui;
use crate::common::json::{list, text};

pub(super) struct Session {
    pub(super) this: Weak<Self>,
    pub(super) run: Run,
    pub(super) link: Link,
    pub(super) settings: Settings,
    pub(super) ui: Ui,
    /// Held from a `turn/start` to its reply. A second one meanwhile would steer the first.
    pub(super) starting: Arc<tokio::sync::Mutex<()>>,
    state: Mutex<State>,
    changes: watch::Sender<()>,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) thread: Thread,
    pub(super) terminal: Option<Terminal>,
    /// Whether the launch's own UI has yet to show a thread.
    pub(super) awaits_ui: bool,
    pub(super) ui_failure: Option<i32>,
    /// Why the thread that the UI is on could not be taken.
    pub(super) bind_error: Option<Error>,
}

/// What is known of the thread that the run holds.
#[derive(Default)]
pub(super) struct Thread {
    pub(super) id: String,
    /// Its status, as the server last reported it. Null until we are subscribed.
    pub(super) status: Value,
    pub(super) mode: Value,
    /// The reasoning effort that it last had outside Plan mode.
    pub(super) usual_effort: Value,
    pub(super) turn: Option<String>,
    pub(super) finished_turns: HashSet<String>,
    /// The tool items of the turn that are running, by id.
    pub(super) tools: HashMap<String, Value>,
    pub(super) sent: Vec<Sent>,
    /// The request behind each mark of ours that the server has yet to show, however long that takes.
    pub(super) unseen: HashMap<String, RequestId>,
    /// The model's latest message in the running turn.
    pub(super) reply: Option<String>,
    pub(super) pauses: Vec<Pause>,
    /// The plan that the running turn has proposed.
    pub(super) proposal: Option<String>,
    pub(super) plan: Option<Plan>,
    /// Why its last turn failed.
    pub(super) error: Option<String>,
}

impl Thread {
    pub(super) fn is_in_turn(&self) -> bool {
        self.turn.is_some() || self.status["type"] == "active"
    }

    fn phase(&self) -> Phase {
        if self.plan.is_some() || !self.pauses.is_empty() || !list(&self.status["activeFlags"]).is_empty() {
            return Phase::Blocked;
        }
        match text(&self.status["type"]) {
            _ if self.is_in_turn() && self.tools.is_empty() => Phase::Thinking,
            _ if self.is_in_turn() => Phase::Executing,
            // After a failed turn it takes prompts as before.
            "idle" | "systemError" => Phase::Idle,
            _ => Phase::Unknown,
        }
    }
}

impl Session {
    pub(super) fn new(run: Run, link: Link, settings: Settings, ui: Ui) -> Arc<Self> {
        let state = State { awaits_ui: !run.is_detached(), ..State::default() }.into();
        let starting = Arc::default();
        let changes = watch::Sender::new(());
        Arc::new_cyclic(|this| Self { this: this.clone(), run, link, settings, ui, starting, state, changes })
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes the state, and tells whoever waits on it.
    pub(super) fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state());
        self.changes.send_replace(());
        self.run.changed();
        result
    }

    /// Whether `holds` came true in time.
    pub(super) async fn until(&self, limit: Duration, holds: impl Fn(&Thread) -> bool + Sync) -> bool {
        let mut changes = self.changes.subscribe();
        timeout(limit, changes.wait_for(|()| holds(&self.state().thread))).await.is_ok()
    }

    /// With no sandbox to leave, only the policy `untrusted` asks before a command.
    pub(super) fn note_permissions(&self, approval_policy: &Value, sandbox: &Value) {
        if sandbox["type"] == "dangerFullAccess" && approval_policy != "untrusted" {
            self.run.report_permission_checks_off();
        }
    }

    /// Takes a loaded thread as the run's session, and subscribes to it in place of the last.
    pub(super) async fn follow(&self, thread: &str, is_new: bool) -> Result<()> {
        if self.state().thread.id == thread {
            return Ok(());
        }
        self.run.bind(&NativeId::new(thread)).await?;
        let left = self
            .change(|state| std::mem::replace(&mut state.thread, Thread { id: thread.into(), ..Thread::default() }));
        if !left.id.is_empty() {
            // While we are subscribed, the server keeps it loaded and locked.
            self.link.call("thread/unsubscribe", json!({"threadId": left.id})).await.ok();
        }
        if is_new {
            // Only a thread with a rollout can be joined, and reading its turns writes one.
            self.link.call("thread/read", json!({"threadId": thread, "includeTurns": true})).await.ok();
        }
        let joined = self.link.call("thread/resume", json!({"threadId": thread, "excludeTurns": true})).await;
        let joined = joined.map_err(Error::of("Codex would not let us join the thread"))?;
        self.note_permissions(&joined["approvalPolicy"], &joined["sandbox"]);
        super::options::report(&self.run, &joined);
        self.change(|state| {
            state.thread.set_mode(&joined["collaborationMode"]);
            if state.thread.status.is_null() {
                state.thread.status = joined["thread"]["status"].clone();
            }
        });
        Ok(())
    }
}

#[async_trait]
impl ControlSurface for Session {
    async fn observe(&self) -> Probe {
        // The reply shows that the server lives, and that we have heard all it said before.
        if let Err(failure) = self.link.call("thread/loaded/list", json!({})).await {
            return Probe::degraded(format!("Codex's app-server does not answer: {failure}"));
        }
        self.review_plan();
        let state = self.state();
        if let Some(error) = &state.bind_error {
            return Probe::degraded(format!("its terminal UI is on a thread that cannot be taken: {error}"));
        }
        if state.awaits_ui {
            return Probe::starting("its terminal UI shows no thread yet");
        }
        let phase = state.thread.phase();
        if phase == Phase::Unknown {
            return Probe::degraded("its thread is not loaded");
        }
        let lost = |code| format!("its terminal UI exited with status {code}; attach to start it again");
        let failed = state.thread.error.as_ref().map(|error| format!("its last turn failed: {error}"));
        let mut probe = Probe::connected(phase, Timestamp::now());
        probe.note = state.ui_failure.map(lost).or(failed);
        probe
    }

    async fn perform(&self, permit: Permit, request: &RequestId) -> Result<Delivery, ControlError> {
        let receipt = match permit.into_command() {
            Command::Send(text) => self.send(&text, Some(request), None).await,
            Command::Steer(text) => self.steer(&text, request).await,
            Command::Interrupt => self.interrupt().await,
            answer if self.is_plan(answer.wait()) => self.decide_plan(answer).await,
            answer => self.answer(&answer).await,
        };
        receipt.map(Delivery::from)
    }

    async fn open_terminal(&self) -> Result<(), ControlError> {
        let args = self.ui.args.for_joining_ui(&self.state().thread.id);
        self.open_relay().and_then(|()| self.start_ui(args)).map_err(|error| ControlError::Rejected(error.to_string()))
    }

    /// A signal alone would let the turn finish first.
    async fn prepare_to_stop(&self) {
        self.interrupt().await.ok();
    }
}
