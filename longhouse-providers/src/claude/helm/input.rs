//! Prompts and interrupts, which go in through the terminal unless the launch chose the channel.

use std::time::Duration;

use longhouse_control::{Keyboard, ProcessIdentity, Run, random_uuid};
use longhouse_core::control::{ControlError, Delivery, Phase, Receipt, Refusal};
use longhouse_core::{Environment, RequestId};

use super::background::NOTIFICATION;
use super::channel::Channel;
use super::draft::{Draft, PasteStrategy};
use super::hooks::Call;
use super::pause::{PLAN_TOOL, QUESTION_TOOL};
use super::session::{Session, State};
use super::text::{self, Fingerprint, INVISIBLES_REMOVED};

const STASH: &str = "\x13";
const ESCAPE: &[u8] = b"\x1b";
const CTRL_C: &[u8] = b"\x03";

/// Each Ctrl-U deletes a row of the box or a line break. A long paste is one row, so these clear any of ours.
/// It is sent as an escape sequence, since a long run of control bytes is taken for a paste.
const CLEAR_ROW: &str = "\x1b[117;5u";
const CLEARED_ROWS: usize = 64;

/// Words of the notice with which Claude Code holds a prompt, after it has removed invisible characters.
const REVIEW_NOTICE: &str = "invisible character";

/// How long Claude Code has to acknowledge a prompt or an interrupt.
const TIMEOUT: Duration = Duration::from_secs(10);

/// A tool call younger than this may be about to open a dialog.
const DIALOG_DELAY: Duration = Duration::from_millis(500);

/// The first dialog, such as the offer of auto mode, opens just after the registry first says idle.
const STARTUP_DELAY: Duration = Duration::from_millis(500);

/// On a busy machine that offer comes later, and an Enter would accept it.
const OFFER_DELAY: Duration = Duration::from_secs(5);

const REVIEW_DELAY: Duration = Duration::from_secs(1);
const BEFORE_SEPARATE_ENTER: Duration = Duration::from_millis(400);

/// How long a steer waits for a tool boundary before it is reported as queued.
const STEER_TIMEOUT: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Intent {
    Send,
    Steer,
}

impl Intent {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Send => "send",
            Self::Steer => "steer",
        }
    }

    /// `authorize` has checked this, but the phase may have changed while we waited for the keyboard.
    fn fits(self, phase: Phase) -> Result<(), Refusal> {
        match (self, phase) {
            (_, Phase::Unknown) => Err(Refusal::PhaseUnknown),
            (_, Phase::Blocked) => Err(Refusal::Blocked),
            (Self::Steer, Phase::Idle) => Err(Refusal::NoActiveTurn),
            (Self::Steer, _) | (Self::Send, Phase::Idle) => Ok(()),
            (Self::Send, _) => Err(Refusal::Busy),
        }
    }
}

/// How a prompt of ours is recognised in a hook or the transcript.
enum PromptMatcher {
    Text(Fingerprint),
    /// Claude Code wraps a channel's message, with this id among the attributes.
    Mark(String),
}

/// A prompt of ours that is not yet in the transcript.
pub(super) struct Sent {
    pub(super) request: RequestId,
    /// Its receipt said that it is queued.
    pub(super) reported: bool,
    matcher: PromptMatcher,
    accepted: bool,
    lost_invisibles: bool,
    /// Its receipt said that it is unconfirmed.
    is_late: bool,
}

/// A paste that Claude Code did not take in time. It may yet take it, or have left it in the box.
pub(super) struct Unconfirmed {
    strategy: PasteStrategy,
    /// The person's draft, which is now in the stash.
    before: Draft,
}

impl Sent {
    fn new(request: &RequestId, matcher: PromptMatcher) -> Self {
        Self {
            request: request.clone(),
            matcher,
            accepted: false,
            reported: false,
            lost_invisibles: false,
            is_late: false,
        }
    }

    pub(super) fn is(&self, prompt: &str) -> bool {
        match &self.matcher {
            PromptMatcher::Text(text) => text.looks_like(&Fingerprint::of(prompt)),
            PromptMatcher::Mark(mark) => prompt.contains(mark),
        }
    }
}

impl State {
    /// A hook says that this prompt left the input box, or woke the session by itself.
    pub(super) fn accepted(&mut self, prompt: &str) {
        match self.sent.iter_mut().rfind(|sent| !sent.accepted && sent.is(prompt)) {
            Some(ours) => {
                ours.accepted = true;
                if let PromptMatcher::Text(text) = &ours.matcher {
                    ours.lost_invisibles = text.lost_invisibles_in(&Fingerprint::of(prompt));
                }
                if let Some(Unconfirmed { strategy, before }) = self.unconfirmed.take() {
                    self.draft.sent_unattended(before, strategy);
                }
            }
            None if prompt.starts_with(NOTIFICATION) => {}
            None => self.draft.submitted(),
        }
    }

    pub(super) fn delivered(&mut self, run: &Run, prompt: &str) {
        // The person may have sent the same text earlier, but no one else has a mark.
        let ours = |sent: &Sent| (sent.accepted || matches!(sent.matcher, PromptMatcher::Mark(_))) && sent.is(prompt);
        let Some(at) = self.sent.iter().position(ours) else { return };
        self.turn.read_prompt();
        let sent = self.sent.remove(at);
        if sent.reported {
            run.settle_input(&sent.request, Receipt::Delivered);
        } else if sent.is_late {
            run.confirm_input(&sent.request);
        } else {
            self.last_delivered = Some(sent);
        }
    }

    fn has_taken(&self, request: &RequestId) -> bool {
        self.waiting(request).is_none_or(|sent| sent.accepted)
    }

    fn waiting(&self, request: &RequestId) -> Option<&Sent> {
        self.sent.iter().find(|sent| sent.request == *request)
    }
}

/// How long after the start a dialog may still open by itself.
pub(super) fn startup_delay(environment: &Environment) -> Duration {
    let state = std::fs::read_to_string(environment.folder("CLAUDE_CONFIG_DIR", "").join(".claude.json"));
    if state.is_ok_and(|state| state.contains("\"hasSeenAutoDefaultNudge\"")) { STARTUP_DELAY } else { OFFER_DELAY }
}

impl Session {
    pub(super) async fn submit(
        &self,
        text: &str,
        intent: Intent,
        request: &RequestId,
    ) -> Result<Delivery, ControlError> {
        let (taken, mut guards) = match &self.channel {
            Some(channel) => (self.notify(channel, text, intent, request).await?, Vec::new()),
            None => {
                let (text, guards) = text::guard(text);
                if text.is_empty() {
                    return Err(Refusal::EmptyText.into());
                }
                (self.paste(&text, intent, request).await?, guards)
            }
        };
        if !taken {
            let sent = &mut self.state().sent;
            for late in sent.iter_mut().filter(|sent| sent.request == *request) {
                late.is_late = true;
            }
            return Ok(Delivery::guarded(Receipt::Unconfirmed, guards));
        }
        let delivery_timeout = if intent == Intent::Steer { STEER_TIMEOUT } else { TIMEOUT };
        self.until(delivery_timeout, |_, state| state.waiting(request).is_none()).await;
        let mut state = self.state();
        let lost_invisibles = |sent: &Sent| sent.request == *request && sent.lost_invisibles;
        if state.sent.iter().chain(&state.last_delivered).any(lost_invisibles) && !guards.contains(&INVISIBLES_REMOVED)
        {
            guards.push(INVISIBLES_REMOVED);
        }
        let receipt = match state.sent.iter_mut().find(|sent| sent.request == *request) {
            Some(waiting) => {
                waiting.reported = true;
                Receipt::Queued
            }
            None => Receipt::Delivered,
        };
        Ok(Delivery::guarded(receipt, guards))
    }

    /// Returns whether Claude Code took the prompt. The person's keys and new tool calls wait meanwhile.
    async fn paste(&self, text: &str, intent: Intent, request: &RequestId) -> Result<bool, ControlError> {
        let delay = self.startup_delay;
        let is_over = |state: &State| state.ready_since.is_some_and(|since| since.elapsed() >= delay);
        self.until(delay, |phase, state| phase == Phase::Blocked || is_over(state)).await;
        let _no_new_dialog = self.typing.lock().await;
        self.until(DIALOG_DELAY, |_, state| state.calls.iter().all(|call| call.began.elapsed() >= DIALOG_DELAY)).await;
        let mut keyboard = self.terminal.keyboard().await;
        let opens_dialog = |call: &Call| !call.asked && [QUESTION_TOOL, PLAN_TOOL].contains(&call.tool.as_str());
        intent.fits(self.phase())?;
        if self.state().calls.iter().any(opens_dialog) {
            return Err(Refusal::Blocked.into());
        }
        if intent == Intent::Steer && self.state().outcome.is_awaited() {
            return Err(Refusal::NoActiveTurn.into());
        }
        let (clearing, Unconfirmed { strategy, before }) = self.clear_input_box()?;
        self.state().sent.push(Sent::new(request, PromptMatcher::Text(Fingerprint::of(text))));
        let notices = text.contains(text::is_invisible).then(|| self.review_notices());
        let written = self.enter(&mut keyboard, &clearing, text).await.is_ok();
        if !(written && self.taken_after_review(request, notices, &mut keyboard).await) {
            self.state().unconfirmed = Some(Unconfirmed { strategy, before });
            return Ok(false);
        }
        if strategy != PasteStrategy::StashAndRestore || keyboard.write(STASH.as_bytes()).await.is_ok() {
            self.state().draft.sent(before);
        }
        Ok(true)
    }

    /// Presses the keys `first`, pastes `text` and presses Enter.
    async fn enter(&self, keyboard: &mut Keyboard<'_>, first: &str, text: &str) -> std::io::Result<()> {
        let entry = self.entry(&self.state());
        if !entry.is_some_and(|entry| entry.needs_separate_enter()) {
            return keyboard.write(format!("{first}\x1b[200~{text}\x1b[201~\r").as_bytes()).await;
        }
        // The pause gives a completion menu time to open. A final space, which Claude Code trims, keeps it shut.
        keyboard.write(format!("{first}\x1b[200~{text} \x1b[201~").as_bytes()).await?;
        tokio::time::sleep(BEFORE_SEPARATE_ENTER).await;
        if self.phase() == Phase::Blocked {
            return Err(std::io::Error::other("a dialog has opened, and would take the Enter as its answer"));
        }
        keyboard.write(b"\r").await
    }

    /// The keys that empty the box, and what there is to put back once our prompt is taken.
    fn clear_input_box(&self) -> Result<(String, Unconfirmed), ControlError> {
        let mut state = self.state();
        if state.unconfirmed.is_some() {
            // Two prompts that it reads in one piece could become one.
            let process = state.pid.and_then(|pid| ProcessIdentity::of(pid).ok());
            if let Some(note) = process.and_then(|process| process.stopped_note("Claude Code")) {
                return Err(ControlError::Unsafe(format!("an earlier send is unconfirmed, and {note}")));
            }
        }
        if let Some(earlier) = state.unconfirmed.take() {
            return Ok((CLEAR_ROW.repeat(CLEARED_ROWS), earlier));
        }
        let strategy = state.draft.strategy().map_err(|reason| ControlError::Unsafe(reason.into()))?;
        let keys = if strategy == PasteStrategy::Direct { "" } else { STASH };
        Ok((keys.to_owned(), Unconfirmed { strategy, before: state.draft.sending() }))
    }

    fn review_notices(&self) -> usize {
        self.terminal.text().matches(REVIEW_NOTICE).count()
    }

    /// Like [`taken`](Self::taken), with a second Enter if the screen gains a notice beyond `notices`.
    async fn taken_after_review(&self, request: &RequestId, notices: Option<usize>, keys: &mut Keyboard<'_>) -> bool {
        let Some(notices) = notices else { return self.taken(request).await };
        let is_held = |phase| phase != Phase::Blocked && self.review_notices() > notices;
        if !self.until(TIMEOUT, |phase, state| state.has_taken(request) || is_held(phase)).await {
            return false;
        }
        // The notice also shows for a prompt that was sent at once, whose hook may still be on its way.
        if self.until(REVIEW_DELAY, |phase, state| state.has_taken(request) || !is_held(phase)).await {
            return self.taken(request).await;
        }
        keys.write(b"\r").await.is_ok() && self.taken(request).await
    }

    /// Returns whether Claude Code took the notification.
    async fn notify(
        &self,
        channel: &Channel,
        text: &str,
        intent: Intent,
        request: &RequestId,
    ) -> Result<bool, ControlError> {
        intent.fits(self.phase())?;
        let mark = random_uuid().map_err(std::io::Error::other)?;
        channel.notify(text, intent, &mark)?;
        self.state().sent.push(Sent::new(request, PromptMatcher::Mark(mark)));
        let taken = self.taken(request).await;
        self.state().channel_works |= taken;
        Ok(taken)
    }

    async fn taken(&self, request: &RequestId) -> bool {
        self.until(TIMEOUT, |_, state| state.has_taken(request)).await
    }

    /// Ctrl-C stops a turn whatever the key bindings are, where Esc would only leave vim's insert mode
    /// or close a menu. At rest it would clear the box, so it is pressed only in a turn.
    pub(super) async fn interrupt(&self) -> Result<Receipt, ControlError> {
        let mut keyboard = self.terminal.keyboard().await;
        let phase = self.phase();
        let is_ending = self.state().outcome.is_awaited();
        match phase {
            Phase::Unknown => return Err(Refusal::PhaseUnknown.into()),
            _ if phase == Phase::Idle || is_ending => return Err(Refusal::NoActiveTurn.into()),
            _ => self.state().draft.interrupted().map_err(|reason| ControlError::Unsafe(reason.into()))?,
        }
        let interrupts = self.state().interrupts;
        self.state().outcome.interrupt_pressed();
        keyboard.write(if phase == Phase::Blocked { ESCAPE } else { CTRL_C }).await?;
        // With a prompt queued, the next turn starts at once, and only the transcript shows the break.
        let stopped = self.until(TIMEOUT, |phase, state| phase == Phase::Idle || state.interrupts > interrupts).await;
        Ok(if stopped { Receipt::Delivered } else { Receipt::Unconfirmed })
    }
}
