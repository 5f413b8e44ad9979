//! Prompts and interrupts, which go in through the terminal.

use std::time::Duration;

use longhouse_control::Run;
use longhouse_core::RequestId;
use longhouse_core::control::{ControlError, Delivery, Phase, Receipt, Refusal};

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

/// How long a steer waits for a tool boundary before it is reported as queued.
const STEER_PATIENCE: Duration = Duration::from_millis(300);

/// A prompt of ours that is not yet in the transcript.
pub(super) struct Sent {
    pub(super) request: RequestId,
    /// Its receipt said that it is queued.
    pub(super) reported: bool,
    text: Fingerprint,
    accepted: bool,
}

impl State {
    /// A hook says that this prompt left the input box, or woke the session by itself.
    pub(super) fn accepted(&mut self, prompt: &str) {
        let text = Fingerprint::of(prompt);
        match self.sent.iter_mut().find(|sent| !sent.accepted && sent.text == text) {
            Some(ours) => ours.accepted = true,
            None if prompt.starts_with("<task-notification>") => {}
            None => self.draft.submitted(),
        }
    }

    pub(super) fn delivered(&mut self, run: &Run, prompt: &str) {
        let text = Fingerprint::of(prompt);
        let Some(at) = self.sent.iter().position(|sent| sent.accepted && sent.text == text) else { return };
        self.in_turn = true;
        let sent = self.sent.remove(at);
        if sent.reported {
            run.settle_input(&sent.request, Receipt::Delivered);
        }
    }

    fn waiting(&self, request: &RequestId) -> Option<&Sent> {
        self.sent.iter().find(|sent| sent.request == *request)
    }
}

impl Session {
    pub(super) async fn send(&self, text: &str, request: &RequestId) -> Result<Delivery, ControlError> {
        let fits = |phase| (phase == Phase::Idle).then_some(()).ok_or(Refusal::Busy);
        self.submit(text, request, fits, PATIENCE).await
    }

    pub(super) async fn steer(&self, text: &str, request: &RequestId) -> Result<Delivery, ControlError> {
        let fits = |phase| (phase != Phase::Idle).then_some(()).ok_or(Refusal::NoActiveTurn);
        self.submit(text, request, fits, STEER_PATIENCE).await
    }

    async fn submit(
        &self,
        text: &str,
        request: &RequestId,
        fits: fn(Phase) -> Result<(), Refusal>,
        delivery_patience: Duration,
    ) -> Result<Delivery, ControlError> {
        let (text, guards) = text::guard(text);
        if !self.paste(&text, request, fits).await? {
            self.state().sent.retain(|sent| sent.request != *request);
            return Ok(Delivery::guarded(Receipt::Unconfirmed, guards));
        }
        self.until(delivery_patience, |_, state| state.waiting(request).is_none()).await;
        let mut state = self.state();
        let waiting = state.sent.iter_mut().find(|sent| sent.request == *request).map(|sent| sent.reported = true);
        Ok(Delivery::guarded(waiting.map_or(Receipt::Delivered, |()| Receipt::Queued), guards))
    }

    /// Returns whether Claude Code took the prompt. The person's keys and new tool calls wait meanwhile.
    async fn paste(
        &self,
        text: &str,
        request: &RequestId,
        fits: fn(Phase) -> Result<(), Refusal>,
    ) -> Result<bool, ControlError> {
        let _no_new_dialog = self.typing.lock().await;
        self.until(DIALOG_DELAY, |_, state| state.calls.iter().all(|call| call.began.elapsed() >= DIALOG_DELAY)).await;
        let mut keyboard = self.terminal.keyboard().await;
        let opens_dialog = |call: &Call| !call.asked && [QUESTION_TOOL, PLAN_TOOL].contains(&call.tool.as_str());
        match self.phase() {
            Phase::Unknown => Err(Refusal::PhaseUnknown),
            Phase::Blocked => Err(Refusal::Blocked),
            _ if self.state().calls.iter().any(opens_dialog) => Err(Refusal::Blocked),
            phase => fits(phase),
        }?;
        let (stash, before) = {
            let mut state = self.state();
            let stash = state.draft.needs_stashing().map_err(|reason| ControlError::Unsafe(reason.into()))?;
            state.sent.push(Sent {
                request: request.clone(),
                text: Fingerprint::of(text),
                accepted: false,
                reported: false,
            });
            (if stash { STASH } else { "" }, state.draft.sending())
        };
        let written = keyboard.write(format!("{stash}\x1b[200~{text}\x1b[201~\r").as_bytes()).await.is_ok();
        let taken =
            written && self.until(PATIENCE, |_, state| state.waiting(request).is_none_or(|sent| sent.accepted)).await;
        if taken {
            self.state().draft.sent(before);
        }
        Ok(taken)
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
