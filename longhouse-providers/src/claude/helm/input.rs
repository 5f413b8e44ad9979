//! Prompts and interrupts, which go in through the terminal unless the launch chose the channel.

use std::time::Duration;

use longhouse_control::{Run, random_uuid};
use longhouse_core::control::{ControlError, Delivery, Phase, Receipt, Refusal};
use longhouse_core::{Environment, RequestId};

use super::background::NOTIFICATION;
use super::channel::Channel;
use super::draft::Way;
use super::hooks::Call;
use super::pause::{PLAN_TOOL, QUESTION_TOOL};
use super::session::{Session, State};
use super::text::{self, Fingerprint};

const STASH: &str = "\x13";
const ESCAPE: &[u8] = b"\x1b";

/// How long Claude Code has to acknowledge a prompt or an interrupt.
const PATIENCE: Duration = Duration::from_secs(10);

/// A tool call younger than this may be about to open a dialog.
const DIALOG_DELAY: Duration = Duration::from_millis(500);

/// The first dialog, such as the offer of auto mode, opens just after the registry first says idle.
const STARTUP_DELAY: Duration = Duration::from_millis(500);

/// On a busy machine that offer comes later, and an Enter would accept it.
const OFFER_DELAY: Duration = Duration::from_secs(5);

/// How long a steer waits for a tool boundary before it is reported as queued.
const STEER_PATIENCE: Duration = Duration::from_millis(300);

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

    /// The gate has checked this, but the phase may have changed while we waited for the keyboard.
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
enum Sign {
    Text(Fingerprint),
    /// Claude Code wraps a channel's message, with this id among the attributes.
    Mark(String),
}

/// A prompt of ours that is not yet in the transcript.
pub(super) struct Sent {
    pub(super) request: RequestId,
    /// Its receipt said that it is queued.
    pub(super) reported: bool,
    sign: Sign,
    accepted: bool,
}

impl Sent {
    fn new(request: &RequestId, sign: Sign) -> Self {
        Self { request: request.clone(), sign, accepted: false, reported: false }
    }

    fn is(&self, prompt: &str) -> bool {
        match &self.sign {
            Sign::Text(text) => *text == Fingerprint::of(prompt),
            Sign::Mark(mark) => prompt.contains(mark),
        }
    }
}

impl State {
    /// A hook says that this prompt left the input box, or woke the session by itself.
    pub(super) fn accepted(&mut self, prompt: &str) {
        match self.sent.iter_mut().find(|sent| !sent.accepted && sent.is(prompt)) {
            Some(ours) => ours.accepted = true,
            None if prompt.starts_with(NOTIFICATION) => {}
            None => self.draft.submitted(),
        }
    }

    pub(super) fn delivered(&mut self, run: &Run, prompt: &str) {
        // The person may have sent the same text earlier, but no one else has a mark.
        let ours = |sent: &Sent| (sent.accepted || matches!(sent.sign, Sign::Mark(_))) && sent.is(prompt);
        let Some(at) = self.sent.iter().position(ours) else { return };
        self.turn.read_prompt();
        let sent = self.sent.remove(at);
        if sent.reported {
            run.settle_input(&sent.request, Receipt::Delivered);
        }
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
        let (taken, guards) = match &self.channel {
            Some(channel) => (self.notify(channel, text, intent, request).await?, Vec::new()),
            None => {
                let (text, guards) = text::guard(text);
                (self.paste(&text, intent, request).await?, guards)
            }
        };
        if !taken {
            self.state().sent.retain(|sent| sent.request != *request);
            return Ok(Delivery::guarded(Receipt::Unconfirmed, guards));
        }
        let delivery_patience = if intent == Intent::Steer { STEER_PATIENCE } else { PATIENCE };
        self.until(delivery_patience, |_, state| state.waiting(request).is_none()).await;
        let mut state = self.state();
        let waiting = state.sent.iter_mut().find(|sent| sent.request == *request).map(|sent| sent.reported = true);
        Ok(Delivery::guarded(waiting.map_or(Receipt::Delivered, |()| Receipt::Queued), guards))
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
        let (way, before) = {
            let mut state = self.state();
            let way = state.draft.way().map_err(|reason| ControlError::Unsafe(reason.into()))?;
            state.sent.push(Sent::new(request, Sign::Text(Fingerprint::of(text))));
            (way, state.draft.sending())
        };
        let stash = if way == Way::Direct { "" } else { STASH };
        let written = keyboard.write(format!("{stash}\x1b[200~{text}\x1b[201~\r").as_bytes()).await.is_ok();
        let taken = written && self.taken(request).await;
        if taken && (way != Way::StashAndRestore || keyboard.write(STASH.as_bytes()).await.is_ok()) {
            self.state().draft.sent(before);
        }
        Ok(taken)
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
        self.state().sent.push(Sent::new(request, Sign::Mark(mark)));
        let taken = self.taken(request).await;
        self.state().channel_works |= taken;
        Ok(taken)
    }

    async fn taken(&self, request: &RequestId) -> bool {
        self.until(PATIENCE, |_, state| state.waiting(request).is_none_or(|sent| sent.accepted)).await
    }

    /// One Esc, and only in a turn: two at rest open the rewind dialog.
    pub(super) async fn interrupt(&self) -> Result<Receipt, ControlError> {
        let mut keyboard = self.terminal.keyboard().await;
        match self.phase() {
            Phase::Unknown => return Err(Refusal::PhaseUnknown.into()),
            Phase::Idle => return Err(Refusal::NoActiveTurn.into()),
            _ => self.state().draft.interrupted().map_err(|reason| ControlError::Unsafe(reason.into()))?,
        }
        let interrupts = self.state().interrupts;
        keyboard.write(ESCAPE).await?;
        // With a prompt queued, the next turn starts at once, and only the transcript shows the break.
        let stopped = self.until(PATIENCE, |phase, state| phase == Phase::Idle || state.interrupts > interrupts).await;
        Ok(if stopped { Receipt::Delivered } else { Receipt::Unconfirmed })
    }
}
