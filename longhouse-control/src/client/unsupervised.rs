//! What can be known and done when no supervisor answers.

use std::sync::Arc;

use jiff::Timestamp;
use longhouse_core::ErrorCode;
use longhouse_core::control::{
    Capability, Command, Connection, Delivery, End, Mode, Observation, Receipt, Refusal, RunState, Unsupported,
    authorize,
};

use super::Control;
use crate::claims::Claim;
use crate::ownership::{Lock, Record};
use crate::{Error, Liveness, Result, RunStatus, TerminalState, driver, process};

impl Control {
    pub(super) fn recorded_status(&self, record: &Record) -> RunStatus {
        if record.mode == Mode::Console {
            return self.with_recorded_queue(record, self.turn_status(record));
        }
        let facts = self.recorded_facts(record);
        let mut status = RunStatus::new(&*self.capability(record), record, &facts);
        if facts.connection == Connection::Unknown {
            status.terminal = TerminalState::Unknown;
            status.note = record.stopped_owner().or_else(|| Some("its supervisor does not answer".into()));
        } else if facts.run != RunState::Ended {
            status.note = Some("its supervisor is gone; end the session and resume it".into());
        }
        self.with_recorded_queue(record, status)
    }

    fn recorded_facts(&self, record: &Record) -> Observation {
        let now = Timestamp::now();
        let mut facts = Observation::new(record.contract.session.id.clone(), record.mode, now);
        if record.end.is_some() {
            facts.run = RunState::Ended;
            facts.connection = Connection::Disconnected;
            return facts;
        }
        let orphaned = record.supervisor.liveness() == Liveness::Gone;
        facts.connection = if orphaned { Connection::Disconnected } else { Connection::Unknown };
        facts.run = match process::liveness_of(&record.processes) {
            Liveness::Alive => RunState::Running,
            Liveness::Gone if orphaned => RunState::Ended,
            _ => RunState::Unknown,
        };
        if facts.run != RunState::Ended {
            facts.waits = record.ledger(&self.store).pending(now).into_iter().cloned().collect();
        }
        facts
    }

    fn capability(&self, record: &Record) -> Arc<dyn Capability> {
        match driver::find(&self.registry, &record.contract.session.provider) {
            Ok(driver) => driver,
            Err(_) => Arc::new(Unsupported),
        }
    }

    /// With no supervisor only `Terminate` is authorized, and only for a verified process.
    pub(super) async fn act_unsupervised(&self, asked: &Record, command: Command, claim: &Claim) -> Result<Delivery> {
        let id = &asked.contract.session.id;
        let record = Record::read(&self.store, id)?.filter(|record| record.run == asked.run).ok_or(Refusal::Ended)?;
        if command != Command::Terminate {
            record.require_owner_runs()?;
        }
        let permit = authorize(&*self.capability(&record), &self.recorded_facts(&record), command, Timestamp::now());
        let permit = permit.map_err(|refusal| match &record.end {
            Some(end) if refusal == Refusal::Ended => ended(end),
            _ => refusal.into(),
        })?;
        if permit.into_command() != Command::Terminate {
            return Err(Refusal::NotConnected.into());
        }
        let all = [&record.processes[..], std::slice::from_ref(&record.supervisor)].concat();
        if !process::end_all(&all).await {
            return Ok(Receipt::Unconfirmed.into());
        }
        // If a resume was quicker, it has closed the run already.
        if let Ok(_owned) = Lock::acquire(&self.store, id, End::Terminated).await {
            claim.take().await?;
            claim.record(Receipt::Delivered.into()).await?;
        }
        Ok(Receipt::Delivered.into())
    }
}

/// The refusal for a run that ended this way.
pub(super) fn ended(end: &End) -> Error {
    match end {
        End::Moved { to } => Error::refused(ErrorCode::Moved, format!("its process has moved on to session {to}")),
        End::Failed { message } => Error::refused(ErrorCode::Ended, format!("the session has ended: {message}")),
        _ => Refusal::Ended.into(),
    }
}
