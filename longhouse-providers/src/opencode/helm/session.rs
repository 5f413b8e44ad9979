//! One running server: listening to it, and following the person from session to session.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use longhouse_control::{Result, Run, async_trait};
use longhouse_core::control::{
    Command, ControlError, ControlSurface, Delivery, Expiry, Permit, Probe, Receipt, TurnOutcome, Wait, WaitOutcome,
};
use longhouse_core::{NativeId, RequestId};
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::activity::{Activity, Pending, Sent};
use super::arguments::Arguments;
use super::events::{Event, InSession, SessionStatus};
use super::ui::Ui;
use super::waits::{Permission, Questions};
use super::{last_turn, rules};
use crate::opencode::server::{Client, Events, HttpError};

const HEALTH_TIMEOUT: Duration = Duration::from_secs(4);
const RECONNECT_PAUSE: Duration = Duration::from_millis(250);

/// Subagents do not nest this deep, so a longer chain of parents is a loop.
const MAX_DEPTH: usize = 16;

pub(super) struct Session {
    pub(super) run: Run,
    pub(super) client: Client,
    pub(super) activity: watch::Sender<Activity>,
    ui: Ui,
    approves_all: bool,
}

impl Session {
    pub(super) async fn open(run: Run, client: Client, ui: Ui, args: &Arguments) -> Result<Arc<Self>> {
        let activity = watch::Sender::new(Activity { choice: args.choice.clone(), ..Activity::default() });
        let session = Arc::new(Self { run, client, activity, ui, approves_all: args.approves_all });
        let events = session.connect().await?;
        tokio::spawn(session.clone().listen(events));
        Ok(session)
    }

    /// Starts the terminal UI on the session that the run holds.
    pub(super) fn show(&self) -> Result<()> {
        self.ui.open(&self.run)
    }

    pub(super) fn change<T: Default>(&self, change: impl FnOnce(&mut Activity) -> T) -> T {
        let mut result = T::default();
        self.activity.send_modify(|activity| result = change(activity));
        result
    }

    async fn listen(self: Arc<Self>, mut events: Events) {
        loop {
            while let Ok(event) = events.next().await
                && self.handle_event(event).await.is_ok()
            {}
            self.change(|activity| activity.listening = false);
            self.run.changed();
            events = loop {
                tokio::time::sleep(RECONNECT_PAUSE).await;
                if let Ok(events) = self.connect().await {
                    break events;
                }
            };
        }
    }

    /// Opens the stream of events, and then asks for the state that may have changed while it was closed.
    async fn connect(&self) -> Result<Events, HttpError> {
        let mut events = self.client.events().await?;
        while !matches!(events.next().await?, Event::Connected {}) {}
        let mut statuses: HashMap<NativeId, SessionStatus> = self.client.get("/session/status").await?;
        let permissions: Vec<InSession<Permission>> = self.client.get("/permission").await?;
        let questions: Vec<InSession<Questions>> = self.client.get("/question").await?;

        let mut listed: Vec<(_, Wait)> = Vec::new();
        for InSession { session, payload } in
            permissions.into_iter().filter(|asked| statuses.contains_key(&asked.session))
        {
            let wait = payload.into_wait(&self.client, &session).await;
            listed.push((session, wait));
        }
        let questions = questions.into_iter().filter(|asked| statuses.contains_key(&asked.session));
        listed.extend(questions.map(|asked| (asked.session, asked.payload.into())));
        let (known, waits, sent) = self.change(|activity| {
            let unlisted = activity.waits.keys().filter(|id| listed.iter().all(|(_, wait)| wait.id != **id));
            let waits: Vec<_> = unlisted.cloned().collect();
            let sent = activity.sent.as_ref().map(|sent| (sent.session.clone(), sent.message.clone()));
            (activity.turns.keys().cloned().collect::<Vec<_>>(), waits, sent)
        });
        for wait in waits.iter() {
            self.close(wait, WaitOutcome::Expired(Expiry::ProviderContinued));
        }
        for session in known {
            statuses.entry(session).or_insert(SessionStatus::Idle);
        }
        for (session, status) in statuses {
            self.status(&session, status).await?;
        }
        for (session, wait) in listed {
            self.ask(session, wait).await?;
        }
        if let Some((session, message)) = sent {
            let path = Client::session_path(&session, &format!("/message/{message}"));
            let stored = self.client.get::<IgnoredAny>(&path).await.is_ok();
            self.settle(|_| Some(if stored { Receipt::Delivered } else { Receipt::Unconfirmed }));
        }
        self.judge_rules().await?;
        self.change(|activity| activity.listening = true);
        self.run.changed();
        Ok(events)
    }

    async fn handle_event(&self, event: Event) -> Result<(), HttpError> {
        match event {
            Event::Connected {} => {}
            Event::SessionStatus(InSession { session, payload }) => self.status(&session, payload.status).await?,
            Event::Message { info } => self.change(|activity| {
                if let Some(sent) = &mut activity.sent {
                    sent.stored |= sent.message == info.payload.id;
                }
            }),
            Event::Tool { part } => self.change(|activity| {
                let Some(turn) = activity.turns.get_mut(&part.session) else { return };
                turn.running_tools.remove(&part.payload.id);
                if part.payload.state.status == "running" {
                    turn.running_tools.insert(part.payload.id);
                }
            }),
            Event::Failed(InSession { session, payload }) => self.note_failure(&session, &payload.error),
            Event::Permission(InSession { session, payload }) if self.approves_all => {
                let path = format!("/permission/{}/reply", payload.id);
                let once = json!({"reply": "once"});
                if self.client.post::<IgnoredAny>(&path, &once).await.is_err_and(|error| !error.is_not_found()) {
                    self.ask_permission(session, payload).await?;
                }
            }
            Event::Permission(InSession { session, payload }) => self.ask_permission(session, payload).await?,
            Event::Questions(InSession { session, payload }) => self.ask(session, payload.into()).await?,
            Event::Replied(payload) if payload.reply.as_deref() != Some("reject") => {
                self.close(&payload.request, WaitOutcome::Resolved)
            }
            Event::Replied(payload) | Event::Dismissed(payload) => self.close(&payload.request, WaitOutcome::Rejected),
        }
        self.run.changed();
        Ok(())
    }

    async fn status(&self, session: &NativeId, status: SessionStatus) -> Result<(), HttpError> {
        let begins = status != SessionStatus::Idle && !self.activity.borrow().turns.contains_key(session);
        let leads = begins && (self.run.bound().as_ref() == Some(session) || self.root(session).await? == *session);
        let ends = status == SessionStatus::Idle && self.activity.borrow().turns.contains_key(session);
        if ends && self.run.bound().as_ref() == Some(session) {
            // A prompt can change the session's agent.
            self.judge_rules().await?;
            self.report_turn(session).await?;
        }
        for wait in self.change(|activity| activity.set_status(session, status)) {
            self.run.close_wait(&wait, WaitOutcome::Expired(Expiry::ProviderContinued));
        }
        if leads {
            self.follow(session).await;
        }
        let in_turn = self.activity.borrow().turns.contains_key(session);
        self.settle(|sent| (in_turn && sent.stored && sent.session == *session).then_some(Receipt::Delivered));
        Ok(())
    }

    /// Rules that cannot be read count as no checks.
    async fn judge_rules(&self) -> Result<(), HttpError> {
        let Some(session) = self.run.bound() else { return Ok(()) };
        let chosen = self.activity.borrow().choice.agent.clone();
        match rules::allow_any_command(&self.client, &session, chosen.as_deref()).await {
            Ok(false) => {}
            Err(error @ HttpError::Unreachable(_)) => return Err(error),
            Ok(true) | Err(_) => self.run.report_permission_checks_off(),
        }
        Ok(())
    }

    async fn report_turn(&self, session: &NativeId) -> Result<(), HttpError> {
        let latest: Vec<Value> = match self.client.get(&Client::session_path(session, "/message?limit=1")).await {
            // The stream is opened again, and this is tried once more.
            Err(error @ HttpError::Unreachable(_)) => return Err(error),
            latest => latest.unwrap_or_default(),
        };
        let failure = self.change(|activity| activity.failure.take());
        let turn = last_turn::from_message(latest.last().unwrap_or(&Value::Null), failure);
        self.change(|activity| activity.failure = (turn.outcome == TurnOutcome::Failed).then(|| turn.clone()));
        self.run.report_turn(turn);
        Ok(())
    }

    /// A failure within a turn is reported at its end. One outside any is a prompt that could not start its turn.
    fn note_failure(&self, session: &NativeId, error: &Value) {
        let failure = last_turn::from_error(error);
        if failure.outcome != TurnOutcome::Failed || self.run.bound().as_ref() != Some(session) {
            return;
        }
        let is_a_turn_of_its_own = self.change(|activity| {
            // The server announces some failures a second time, in vaguer words.
            let is_new = activity.failure.is_none() || activity.sent.is_some();
            if is_new {
                activity.failure = Some(failure.clone());
            }
            is_new && !activity.turns.contains_key(session)
        });
        if is_a_turn_of_its_own {
            self.run.report_turn(failure);
        }
        self.settle(|sent| Some(if sent.stored { Receipt::Delivered } else { Receipt::Unconfirmed }));
    }

    /// No event says which session the UI shows. On this server only the person starts a turn
    /// elsewhere, so the run goes where the last one started.
    async fn follow(&self, session: &NativeId) {
        let moves = self.run.bound().as_ref() != Some(session);
        let refusal = self.run.bind(session).await.err();
        self.change(|activity| {
            if moves && refusal.is_none() {
                activity.waits.clear();
                activity.sent = None;
            }
            activity.choice = Default::default();
            activity.failure = None;
            activity.bind_error =
                refusal.map(|why| format!("its terminal UI went to a session that has an owner: {why}"));
        });
    }

    /// The session of which this one is a subagent, at whatever depth, or else itself.
    async fn root(&self, session: &NativeId) -> Result<NativeId, HttpError> {
        let mut session = session.clone();
        let bound = self.run.bound();
        for _ in 0..MAX_DEPTH {
            if Some(&session) == bound.as_ref() {
                break;
            }
            let Some(parent) = self.client.session(&session).await?.parent else { break };
            session = parent;
        }
        Ok(session)
    }

    async fn ask_permission(&self, asker: NativeId, request: Permission) -> Result<(), HttpError> {
        let wait = request.into_wait(&self.client, &asker).await;
        self.ask(asker, wait).await
    }

    async fn ask(&self, asker: NativeId, wait: Wait) -> Result<(), HttpError> {
        let ours = Some(self.root(&asker).await?) == self.run.bound();
        if ours && self.change(|activity| activity.seen.insert(wait.id.clone())) {
            let pending = Pending { asker, kind: wait.kind, questions: wait.questions.clone() };
            self.change(|activity| activity.waits.insert(wait.id.clone(), pending));
            self.run.open_wait(wait);
        }
        Ok(())
    }

    pub(super) fn close(&self, wait: &str, outcome: WaitOutcome) {
        self.change(|activity| activity.waits.remove(wait));
        self.run.close_wait(wait, outcome);
    }

    /// Stops waiting for our prompt's turn, if `receipt_for` knows what became of it.
    fn settle(&self, receipt_for: impl FnOnce(&Sent) -> Option<Receipt>) {
        let settled = self.change(|activity| {
            let state = receipt_for(activity.sent.as_ref()?)?;
            activity.last_receipt = Some(state);
            Some((activity.sent.take()?.reported?, state))
        });
        if let Some((request, state)) = settled {
            self.run.settle_input(&request, state);
        }
    }
}

#[async_trait]
impl ControlSurface for Session {
    /// Checks the server's health and its stream of events. The supervisor checks its process and the terminal.
    async fn observe(&self) -> Probe {
        if let Err(error) = self.client.check_health(HEALTH_TIMEOUT).await {
            return Probe::degraded(error.to_string());
        }
        let session = self.run.bound();
        let activity = self.activity.borrow();
        let Some(session) = session.filter(|_| activity.listening) else {
            return Probe::degraded("the stream of OpenCode's events is broken");
        };
        let mut probe = Probe::connected(activity.phase(&session), Timestamp::now());
        probe.note = activity.note(&session);
        probe
    }

    async fn perform(&self, permit: Permit, request: &RequestId) -> Result<Delivery, ControlError> {
        match permit.into_command() {
            Command::Send(text) => self.send(&text, Some(request)).await,
            Command::Interrupt => self.interrupt().await,
            answer => self.answer(answer).await,
        }
        .map(Delivery::from)
    }

    async fn open_terminal(&self) -> Result<(), ControlError> {
        self.show().map_err(|error| std::io::Error::other(error).into())
    }

    /// A running tool is in a process group of its own, and would outlive the server.
    async fn prepare_to_stop(&self) {
        let busy: Vec<_> = self.activity.borrow().turns.keys().cloned().collect();
        for session in busy {
            self.abort(&session).await.ok();
        }
    }
}
