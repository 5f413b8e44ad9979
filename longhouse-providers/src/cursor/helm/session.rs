//! One running terminal UI, and the keys that we press in it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use jiff::Timestamp;
use longhouse_control::{Keyboard, Run, Terminal, async_trait};
use longhouse_core::control::{Command, ControlError, ControlSurface, Delivery, Hook, Permit, Probe, Receipt, Refusal};
use longhouse_core::{NativeId, RequestId};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::chat::Chat;
use super::draft::SavedDraft;
use super::store_of;
use crate::common::typed::{self, Fingerprint};

/// How long Cursor has to acknowledge a prompt or an interrupt.
const TIMEOUT: Duration = Duration::from_secs(10);

/// After a turn's last hook, the box takes this long to settle.
const SETTLE_DELAY: Duration = Duration::from_secs(1);

/// An Enter that comes with the text does not submit it. Between them, Esc closes any completion menu.
const BEFORE_ESCAPE: Duration = Duration::from_millis(300);
const BEFORE_ENTER: Duration = Duration::from_millis(100);

const UNKNOWN_DRAFT: &str = "the input box may hold a draft that cannot be put back; attach, and submit a prompt there";

pub(super) struct Session {
    run: Run,
    terminal: Terminal,
    chat: watch::Sender<Chat>,
    /// How far below the UI its own hooks run. Those of a Cursor that the agent started are deeper.
    hook_depth: AtomicUsize,
}

impl Session {
    pub(super) fn new(run: Run, terminal: Terminal, chat: NativeId) -> Arc<Self> {
        let chat = watch::Sender::new(Chat::new(chat));
        let listener = chat.clone();
        terminal.on_key(move |key| listener.send_modify(|chat| chat.draft.press(key)));
        Arc::new(Self { run, terminal, chat, hook_depth: AtomicUsize::new(usize::MAX) })
    }

    fn change<T: Default>(&self, change: impl FnOnce(&mut Chat) -> T) -> T {
        let mut result = T::default();
        self.chat.send_modify(|chat| result = change(chat));
        result
    }

    /// Refuses unless the UI is known to be on the chat that the run holds. Call it with the keyboard locked.
    fn on_our_chat(&self) -> Result<watch::Ref<'_, Chat>, Refusal> {
        let bound = self.run.bound();
        let chat = self.chat.borrow();
        (chat.verified && Some(&chat.id) == bound.as_ref()).then_some(chat).ok_or(Refusal::NotConnected)
    }

    fn require_idle(&self, id: &NativeId) -> Result<(), Refusal> {
        match &*self.on_our_chat()? {
            chat if chat.generation.is_some() => Err(Refusal::Busy),
            chat if chat.id != *id || chat.may_have_left() => Err(Refusal::PhaseUnknown),
            _ => Ok(()),
        }
    }

    async fn send(&self, text: &str) -> Result<Delivery, ControlError> {
        let (text, guards) = typed::guard(text);
        let keys = match text.contains('\n') {
            false => text.clone(),
            true if self.terminal.takes_pastes() => format!("\x1b[200~{text}\x1b[201~"),
            true => return Err(ControlError::Unsafe("Cursor takes no pastes now, so send a single line".into())),
        };
        let (id, last_hook_at) = self.on_our_chat().map(|chat| (chat.id.clone(), chat.last_hook_at))?;
        let quiet_for = last_hook_at.map(|at| Timestamp::now().duration_since(at).unsigned_abs());
        sleep(SETTLE_DELAY.saturating_sub(quiet_for.unwrap_or_default())).await;

        let mut keyboard = self.terminal.keyboard().await;
        self.require_idle(&id)?;
        let saved = self.change(|chat| chat.draft.set_aside());
        let SavedDraft { backspaces, retype } = saved.ok_or_else(|| ControlError::Unsafe(UNKNOWN_DRAFT.into()))?;
        let prompts = self.chat.borrow().prompts_submitted;
        let submitted = self.submit(&mut keyboard, &id, &["\x7f".repeat(backspaces), keys].concat()).await.is_ok()
            && self.until(|chat| chat.prompts_submitted > prompts).await;
        if submitted && keyboard.write(retype.as_bytes()).await.is_ok() {
            self.change(|chat| chat.draft.holds(retype));
        }
        let chat = self.chat.borrow();
        let arrived = submitted && chat.id == id && chat.last_prompt == Some(Fingerprint::of(&text));
        Ok(Delivery::guarded(if arrived { Receipt::Delivered } else { Receipt::Unconfirmed }, guards))
    }

    async fn submit(&self, keyboard: &mut Keyboard<'_>, id: &NativeId, keys: &str) -> Result<(), ControlError> {
        keyboard.write(keys.as_bytes()).await?;
        for (pause, key) in [(BEFORE_ESCAPE, b"\x1b"), (BEFORE_ENTER, b"\r")] {
            sleep(pause).await;
            // Background work can start a turn at any time. Esc would cancel it, and Enter approve its command.
            self.require_idle(id)?;
            keyboard.write(key).await?;
        }
        Ok(())
    }

    async fn interrupt(&self) -> Result<Receipt, ControlError> {
        let mut keyboard = self.terminal.keyboard().await;
        let (id, again) = (self.on_our_chat()?.generation.as_ref())
            .map(|generation| (generation.id.clone(), generation.interrupted))
            .ok_or(Refusal::NoActiveTurn)?;
        if id.is_empty() || again {
            let reason = "this turn is unnamed, or was interrupted already, and one Ctrl-C too many quits Cursor";
            return Err(ControlError::Unsafe(reason.into()));
        }
        self.change(|chat| {
            if let Some(generation) = &mut chat.generation {
                generation.interrupted = true;
            }
        });
        keyboard.write(b"\x03").await?;
        let stopped = self.until(|chat| chat.generation.as_ref().is_none_or(|generation| generation.id != id)).await;
        Ok(if stopped { Receipt::Delivered } else { Receipt::Unconfirmed })
    }

    /// Whether `holds` came true in time.
    async fn until(&self, holds: impl FnMut(&Chat) -> bool) -> bool {
        timeout(TIMEOUT, self.chat.subscribe().wait_for(holds)).await.is_ok_and(|held| held.is_ok())
    }
}

#[async_trait]
impl ControlSurface for Session {
    async fn observe(&self) -> Probe {
        let (id, heard, verified) = {
            let chat = self.chat.borrow();
            (chat.id.clone(), chat.last_hook_at.is_some(), chat.verified)
        };
        if !heard {
            return Probe::starting(
                "no hook has been heard; Cursor gives none before the first prompt at its terminal",
            );
        }
        if !verified {
            if store_of(self.run.environment(), &id).is_none() {
                return Probe::degraded(format!("no store of Cursor's agrees that it is on chat {id}"));
            }
            if let Err(error) = self.run.bind(&id).await {
                return Probe::degraded(format!("Cursor has moved to a chat that cannot be taken: {error}"));
            }
            self.change(|chat| chat.verified = chat.id == id);
        }
        let Ok(chat) = self.on_our_chat() else { return Probe::degraded("Cursor is moving to another chat") };
        let (phase, at) = chat.phase(Timestamp::now());
        let mut probe = Probe::connected(phase, at);
        if chat.generation.is_none() && chat.may_have_left() {
            probe.note = Some("a command may have opened another chat; the next prompt at its terminal tells".into());
        }
        probe
    }

    async fn perform(&self, permit: Permit, _: &RequestId) -> Result<Delivery, ControlError> {
        match permit.into_command() {
            Command::Send(text) => self.send(&text).await,
            Command::Interrupt => self.interrupt().await.map(Delivery::from),
            _ => Err(Refusal::Unsupported("Cursor takes only prompts and interrupts").into()),
        }
    }

    async fn hook(&self, hook: Hook) -> Option<String> {
        let payload = serde_json::from_slice(&hook.payload).ok()?;
        let depth = hook.ancestors.len();
        if depth <= self.hook_depth.fetch_min(depth, Ordering::Relaxed) {
            self.change(|chat| chat.handle_hook(payload, Timestamp::now()));
            if let Some(turn) = self.change(|chat| chat.outcome.take()) {
                self.run.report_turn(turn);
            }
        }
        None
    }
}
