//! The session that a run holds, and what a driver reports about it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use longhouse_core::control::{
    Background, Binding, End, Job, JournalEvent, LastTurn, Mode, Phase, Receipt, Wait, WaitOutcome,
};
use longhouse_core::{ErrorCode, NativeId, RequestId};

use super::Run;
use crate::ownership::{Lock, Owner, Record};
use crate::queue::Queue;
use crate::store::Durability;
use crate::{Contract, Error, ProcessIdentity, Result, driver};

pub(crate) struct Session {
    pub(crate) owner: Owner,
    pub(crate) ready: bool,
    pub(crate) phase: Phase,
    /// Inputs that are being carried out, or that the provider holds for later.
    pub(crate) queued: Vec<RequestId>,
    /// Messages that we hold until it is idle.
    pub(crate) queue: Queue,
    /// Our answer that is on its way. If the driver sees the wait close meanwhile, this is why.
    pub(crate) answering: Option<(String, WaitOutcome)>,
    /// For each wait that a command of ours settled, whose that was, as in "by NAME".
    settlers: BTreeMap<String, String>,
    pub(crate) background: Background,
    pub(crate) finished_jobs: Vec<Job>,
}

impl Session {
    pub(crate) fn pending_waits(&self) -> Vec<String> {
        self.owner.ledger.pending(Timestamp::now()).into_iter().map(|wait| wait.id.clone()).collect()
    }

    /// Of the waits that were pending before a command, those that are over now were settled by it.
    pub(crate) fn note_settler(&mut self, were_pending: Vec<String>, settler: &str) {
        let pending = self.pending_waits();
        let settled = were_pending.into_iter().filter(|wait| !pending.contains(wait));
        self.settlers.extend(settled.map(|wait| (wait, settler.to_owned())));
    }

    pub(crate) fn describe_outcome(&self, wait: &str) -> Option<String> {
        let by = self.settlers.get(wait).map_or("at its terminal", String::as_str);
        self.owner.ledger.describe_outcome(wait, by, Timestamp::now())
    }

    pub(crate) fn settle_wait(&mut self, wait: &str, outcome: WaitOutcome) {
        if self.owner.ledger.pending(Timestamp::now()).iter().any(|pending| pending.id == wait) {
            self.owner.note(JournalEvent::Settled { wait: wait.into(), outcome });
        }
    }

    pub(crate) fn settle_input(&mut self, request: &RequestId, state: Option<Receipt>) {
        if self.queued.contains(request) {
            self.queued.retain(|queued| queued != request || state == Some(Receipt::Queued));
            self.owner.settle_send(request, state);
            self.owner.note(JournalEvent::Receipt { request_id: request.clone(), state });
        }
    }
}

impl Run {
    /// The conversation that the run holds.
    pub fn bound(&self) -> Option<NativeId> {
        Some(self.state().session.as_ref()?.owner.record.contract.session.native_id.clone())
    }

    /// Makes this run the one owner of a conversation, which clients can then address.
    ///
    /// Call it as soon as the id is known, and again whenever the provider moves to another
    /// conversation: the earlier session then ends, naming this one. After a refusal the run still
    /// holds what it held.
    pub async fn bind(&self, native: &NativeId) -> Result<()> {
        self.take(native, || Ok(())).await
    }

    /// Like [`bind`](Self::bind), for a conversation that the provider is about to be told to
    /// continue. It must exist, and no other process may be running it.
    pub async fn take_over(&self, native: &NativeId) -> Result<()> {
        self.take(native, || driver::require_resumable(self.driver(), self.environment(), native)).await
    }

    async fn take(&self, native: &NativeId, check: impl FnOnce() -> Result<()>) -> Result<()> {
        let _one_at_a_time = self.shared.binding.lock().await;
        if self.bound().as_ref() == Some(native) {
            return Ok(());
        }
        if let Some(wanted) = self.resumes().filter(|wanted| *wanted != native && !self.state().was_ready) {
            let reason = format!("the provider opened conversation {native} instead of {wanted}");
            self.fail(&reason);
            return Err(Error::refused(ErrorCode::IdentityMismatch, reason));
        }
        let spec = self.spec();
        let session = Binding::new(&spec.machine, spec.provider.clone(), native.clone());
        let lock = Lock::acquire(&spec.store, &session.id, End::Lost).await?;
        check()?;
        let queue = Queue::take_over(&spec.store, &session.id);

        tracing::info!(session = %session.id, "session bound");
        let moved = End::Moved { to: session.id.clone() };
        let mut state = self.state();
        let owner = lock.begin(Record {
            contract: Contract {
                session,
                cwd: state.kept.folder.as_ref().unwrap_or(&spec.cwd).clone(),
                kept: state.kept.clone(),
                executable: state.executable.clone(),
                native_state: None,
            },
            mode: Mode::Helm,
            run: spec.run.clone(),
            started_at: Timestamp::now(),
            supervisor: ProcessIdentity::of(std::process::id())?,
            processes: state.processes.clone(),
            end: None,
            last_turn: None,
            last_turn_at: None,
            in_turn: false,
        })?;
        let session = Session {
            owner,
            ready: false,
            phase: Phase::Unknown,
            queued: Vec::new(),
            queue,
            answering: None,
            settlers: BTreeMap::new(),
            background: Background::Unknown,
            finished_jobs: Vec::new(),
        };
        let earlier = state.session.replace(session);
        drop(state);
        self.changed();
        match earlier {
            Some(earlier) => self.close(earlier, moved),
            None => Ok(()),
        }
    }

    /// Ends the run's hold on a session, completing the contract for whoever resumes it.
    pub(crate) fn close(&self, mut session: Session, end: End) -> Result<()> {
        for request in session.queued.clone() {
            session.settle_input(&request, Some(Receipt::Unconfirmed));
        }
        let contract = &mut session.owner.record.contract;
        contract.native_state = self.driver().native_state(self.environment(), &contract.session.native_id);
        session.owner.end(end).map(drop)
    }

    /// Writes down the run's processes, so that they can be found if the supervisor dies.
    pub(super) fn save_processes(&self) -> Result<()> {
        let state = &mut *self.state();
        let Some(Session { owner, .. }) = &mut state.session else { return Ok(()) };
        owner.record.processes.clone_from(&state.processes);
        owner.record.contract.executable.clone_from(&state.executable);
        owner.save(Durability::Cached)
    }

    /// Reports that the provider waits for a person. A wait that was reported before is ignored.
    pub fn open_wait(&self, wait: Wait) {
        self.with_session(|session| {
            if !session.owner.ledger.knows(&wait.id) {
                session.owner.note(JournalEvent::Asked { wait: wait.bounded() });
            }
        });
        self.changed();
    }

    /// Reports that a wait is over, as when the person answered at the terminal. An answer through
    /// `perform` needs no report.
    pub fn close_wait(&self, wait: &str, outcome: WaitOutcome) {
        self.with_session(|session| {
            let outcome = match &session.answering {
                // The driver saw the effect of our own answer.
                Some((id, ours)) if id == wait && !matches!(outcome, WaitOutcome::Expired(_)) => *ours,
                _ => outcome,
            };
            session.settle_wait(wait, outcome);
        });
        self.changed();
    }

    /// Reports what became of an input that `perform` left queued. Until then the session does not
    /// count as idle to those who wait for it.
    pub fn settle_input(&self, request: &RequestId, state: Receipt) {
        self.with_session(|session| session.settle_input(request, Some(state)));
    }

    /// Reports that the provider has shown an input, however late. If its receipt said unconfirmed, a
    /// repeat under its request id now says delivered.
    pub fn confirm_input(&self, request: &RequestId) {
        self.state().confirmed.push(request.clone());
        self.changed();
    }

    /// Reports how a turn ended, whoever started it. Call it once for each turn, before a probe
    /// says that the session is idle.
    pub fn report_turn(&self, turn: LastTurn) {
        self.with_session(|session| session.owner.end_turn(turn));
        self.changed();
    }

    pub(crate) fn with_session<T>(&self, change: impl FnOnce(&mut Session) -> T) -> Option<T> {
        self.state().session.as_mut().map(change)
    }
}
