//! One running terminal UI, and what its hooks, registry entry and transcript say together.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use jiff::Timestamp;
use longhouse_control::{Key, Run, Terminal, async_trait};
use longhouse_core::control::{
    Command, ControlError, ControlSurface, Delivery, Hook, LastTurn, Permit, Phase, Probe, Receipt,
};
use longhouse_core::{NativeId, RequestId};
use tokio::sync::watch;

use super::background::Jobs;
use super::channel::{self, Channel};
use super::draft::Draft;
use super::hooks::Call;
use super::input::{Intent, Sent, Unconfirmed};
use super::launch::Started;
use super::outcome::OutcomeTracker;
use super::pause::Pause;
use super::registry::{self, Entry};
use super::rules;
use super::transcript::{Tail, Written};
use super::turn::TurnState;

/// The lines at the foot of the screen in which the permission mode can show.
const FOOTER_LINES: usize = 6;
/// A prompt that has not joined the conversation after this long at rest was taken back or blocked.
const LOST_AFTER: Duration = Duration::from_secs(5);

/// Words of the dialogs that come before any hook, and what to tell someone who cannot see them.
const FIRST_DIALOGS: &[(&str, &str)] = &[
    ("trust this folder", "Claude Code does not trust this folder yet; launch it here once in a terminal"),
    ("Choose the text style", "Claude Code has not been set up; launch it once in a terminal, and sign in"),
    ("Detected a custom API key", "Claude Code asks whether to use this API key; launch it once in a terminal"),
    ("Select login method", "Claude Code is not signed in; run `claude auth login`"),
];

/// What Claude Code shows under the box while vim mode takes keys as text.
const VIM_INSERT: &str = "-- INSERT --";

pub(super) struct Session {
    pub(super) run: Run,
    pub(super) terminal: Terminal,
    /// Held while a prompt of ours is on its way in. No dialog may open then, or it would take the text.
    pub(super) typing: tokio::sync::Mutex<()>,
    pub(super) channel: Option<Arc<Channel>>,
    pub(super) startup_delay: Duration,
    root: Utf8PathBuf,
    signed_in: watch::Receiver<bool>,
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    /// Claude Code's own process, which is not our child if `claude` is a wrapper.
    pub(super) pid: Option<u32>,
    /// The session that its hooks last named.
    pub(super) claimed: Option<NativeId>,
    pub(super) tail: Option<Tail>,
    pub(super) turn: TurnState,
    pub(super) outcome: OutcomeTracker,
    /// Why its last turn failed.
    pub(super) failure: Option<String>,
    pub(super) jobs: Jobs,
    pub(super) interrupts: u64,
    pub(super) calls: Vec<Call>,
    pub(super) pauses: Vec<Pause>,
    pub(super) sent: Vec<Sent>,
    /// The latest of them that reached the transcript while its receipt was still to be given.
    pub(super) last_delivered: Option<Sent>,
    pub(super) draft: Draft,
    /// Our last paste, if it was not taken in time and nobody has touched the box since.
    pub(super) unconfirmed: Option<Unconfirmed>,
    pub(super) channel_works: bool,
    channel_refused: bool,
    pub(super) ready_since: Option<Instant>,
    idle_since: Option<Instant>,
}

impl Session {
    pub(super) fn new(run: Run, Started { terminal, signed_in, channel }: Started) -> Arc<Self> {
        let root = super::root(run.environment());
        let session = Arc::new(Self {
            startup_delay: super::input::startup_delay(run.environment()),
            run,
            terminal,
            channel,
            root,
            signed_in,
            typing: Default::default(),
            state: Mutex::default(),
        });
        let listener = Arc::downgrade(&session);
        session.terminal.on_key(move |key| {
            if let Some(session) = listener.upgrade() {
                session.pressed(key);
            }
        });
        session
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn pressed(&self, key: Key) {
        let mut state = self.state();
        state.unconfirmed = None;
        // Only the screen tells that vim mode is on, and when keys are text again.
        if key == Key::Escape || state.draft.may_be_inserting_again() {
            state.draft.see_insert_mode(self.terminal.text().contains(VIM_INSERT));
        }
        match key {
            // Before the first hook, a key may go to a dialog or wait for the box.
            Key::Char(_) | Key::Pasted(_) if state.pid.is_none() => {
                state.draft.mark_unknown();
                state.draft.press(key);
                state.draft.mark_unknown();
            }
            _ if state.pid.is_none() => {}
            Key::Pasted(_) => state.draft.press(key),
            _ => match state.pid.and_then(|pid| registry::read_unchecked(&self.root, pid)) {
                Some(entry) if entry.shows_command_dialog() => state.draft.submitted(),
                Some(entry) if entry.phase() == Phase::Blocked => {}
                // With a view open, Esc only closes that.
                Some(entry) if matches!(key, Key::Escape | Key::Ctrl('c')) && entry.phase() == Phase::Thinking => {
                    state.outcome.interrupt_pressed();
                    state.draft.interrupted().ok();
                    state.draft.press(key);
                }
                _ => state.draft.press(key),
            },
        }
    }

    pub(super) fn entry(&self, state: &State) -> Option<Entry> {
        registry::read(&self.root, state.pid?).map(|(entry, _)| entry)
    }

    /// Reads what Claude Code has written since the last call. Returns its registry entry and phase, if the
    /// hooks and the registry name the same session.
    pub(super) fn refresh(&self) -> Option<(Entry, Phase)> {
        let state = &mut *self.state();
        // The transcript comes first: a prompt found there has already made the registry busy.
        let is_ours = |text: &str| state.sent.iter().any(|sent| sent.is(text));
        for written in state.tail.as_mut().map(|tail| tail.read(&is_ours)).unwrap_or_default() {
            match written {
                Written::Prompt(text) => {
                    state.outcome.prompt_written();
                    state.delivered(&self.run, &text);
                }
                Written::Command => state.draft.submitted(),
                Written::TurnEnd => {
                    state.turn.read_end();
                    state.outcome.end_written(None);
                }
                Written::Failed(turn) => {
                    state.turn.read_end();
                    state.outcome.end_written(Some(turn));
                }
                Written::Interrupted => {
                    state.turn = TurnState::Over;
                    state.interrupts += 1;
                    state.outcome.end_written(Some(LastTurn::interrupted()));
                    state.draft.nothing_returned();
                }
            }
        }
        let entry = self.entry(state).filter(|entry| Some(&entry.session_id) == state.claimed.as_ref())?;
        if let Some(folder) = &entry.cwd {
            self.run.report_folder(folder);
        }
        if self.terminal.is_attached() {
            state.reveal_pauses(&self.run);
        }
        state.review_pauses(&self.run, entry.phase());
        state.jobs.review(entry.status);
        let phase = match entry.phase() {
            _ if !state.pauses.is_empty() => Phase::Blocked,
            Phase::Thinking if state.jobs.any() && state.turn == TurnState::Over => Phase::Idle,
            Phase::Thinking if state.calls.iter().any(Call::is_main) => Phase::Executing,
            phase => phase,
        };
        if entry.phase() == Phase::Idle {
            state.calls.clear();
        }
        if let Some(turn) = state.outcome.review(phase == Phase::Idle) {
            self.run.report_turn(turn);
        }
        let phase = if state.outcome.is_awaited() { Phase::Thinking } else { phase };
        state.idle_since = (phase == Phase::Idle).then(|| state.idle_since.unwrap_or_else(Instant::now));
        if state.idle_since.is_some_and(|since| since.elapsed() > LOST_AFTER) {
            for lost in state.sent.extract_if(.., |sent| sent.reported) {
                self.run.settle_input(&lost.request, Receipt::Unconfirmed);
            }
        }
        Some((entry, phase))
    }

    /// The phase now, if Claude Code is still in the session that the run holds.
    pub(super) fn phase(&self) -> Phase {
        let bound = |(entry, _): &(Entry, Phase)| self.run.bound().as_ref() == Some(&entry.session_id);
        self.refresh().filter(bound).map_or(Phase::Unknown, |(_, phase)| phase)
    }

    /// Whether `holds` came true in time.
    pub(super) async fn until(&self, timeout: Duration, holds: impl Fn(Phase, &State) -> bool + Sync) -> bool {
        let started = Instant::now();
        loop {
            let phase = self.phase();
            let held = holds(phase, &self.state());
            if held || started.elapsed() >= timeout {
                return held;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    /// What keeps the channel from carrying input, if it was asked for.
    fn channel_fault(&self) -> Option<Probe> {
        let channel = self.channel.as_ref()?;
        let mut state = self.state();
        // Once a message has come through, such words on the screen are only conversation.
        state.channel_refused |= !state.channel_works && Channel::is_refused_on(&self.terminal.text());
        if state.channel_refused && state.ready_since.is_none() {
            self.run.fail(channel::REFUSED);
        }
        let closed = || (!channel.is_open()).then_some("the channel's MCP server is not connected");
        state.channel_refused.then_some(channel::REFUSED).or_else(closed).map(Probe::degraded)
    }

    /// The probe before any hook has been called. It fails a detached run that is stuck at a first dialog.
    fn probe_before_hooks(&self) -> Probe {
        if self.run.is_detached() && !self.terminal.is_attached() {
            let screen = self.terminal.text();
            if let Some((_, advice)) = FIRST_DIALOGS.iter().find(|(words, _)| screen.contains(words)) {
                self.run.fail(*advice);
            }
        }
        Probe::starting("no hook has been heard: a dialog is open, or hooks are disabled")
    }
}

#[async_trait]
impl ControlSurface for Session {
    async fn observe(&self) -> Probe {
        if self.state().claimed.is_none() {
            return self.probe_before_hooks();
        }
        let Some((entry, phase)) = self.refresh() else {
            return Probe::degraded("Claude Code's registry does not name the session that its hooks do");
        };
        if let Err(error) = self.run.bind(&entry.session_id).await {
            return Probe::degraded(format!("Claude Code has moved to a session that cannot be taken: {error}"));
        }
        let background = self.state().jobs.fact(entry.status);
        self.run.report_background(background);
        if !*self.signed_in.borrow() {
            return Probe::starting("its sign-in is being checked");
        }
        if !self.terminal.takes_pastes() || phase == Phase::Unknown {
            return Probe::degraded("its input box is not open");
        }
        // Before the first prompt no hook gives the mode, which any of several settings files can choose.
        let screen = self.terminal.text();
        let mut footer = screen.trim_end().lines().rev().take(FOOTER_LINES);
        if footer.any(|line| line.contains("bypass permissions on"))
            || rules::allow_any_command(self.run.args(), &self.root, self.run.cwd())
        {
            self.run.report_permission_checks_off();
        }
        if let Some(fault) = self.channel_fault() {
            return fault;
        }
        self.state().ready_since.get_or_insert_with(Instant::now);
        let unknown_dialog = (phase == Phase::Blocked && self.state().pauses.is_empty()).then(|| {
            let what = entry.waiting_for.as_deref().unwrap_or("a dialog");
            format!("it waits at its terminal ({what}); attach to answer, or interrupt to dismiss it")
        });
        let mut probe = Probe::connected(phase, Timestamp::now());
        let failure = self.state().failure.clone();
        probe.note = unknown_dialog.or(failure).or(self.channel.as_ref().map(|_| channel::UNPROVEN.into()));
        probe
    }

    async fn perform(&self, permit: Permit, request: &RequestId) -> Result<Delivery, ControlError> {
        match permit.into_command() {
            Command::Send(text) => self.submit(&text, Intent::Send, request).await,
            Command::Steer(text) => self.submit(&text, Intent::Steer, request).await,
            Command::Interrupt => self.interrupt().await.map(Delivery::from),
            answer => self.answer(&answer).await.map(Delivery::from),
        }
    }

    async fn hook(&self, hook: Hook) -> Option<String> {
        self.handle_hook(hook).await
    }

    /// A move to another folder in the last moments must reach the record.
    async fn prepare_to_stop(&self) {
        let folder = self.entry(&self.state()).and_then(|entry| entry.cwd);
        if let Some(folder) = &folder {
            self.run.report_folder(folder);
        }
    }
}
