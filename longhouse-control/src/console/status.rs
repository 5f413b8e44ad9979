//! A Console session as `status`, `interrupt` and `terminate` see it. None of them needs a live monitor.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use longhouse_core::RequestId;
use longhouse_core::control::{
    Action, Capability, Command, Connection, Delivery, Mode, Observation, Phase, Receipt, RunState, Support, authorize,
};
use tokio::time::{Instant, sleep};

use super::POLL;
use super::caller::MAX_RECOVERIES;
use super::files::TurnFolder;
use super::provider::NO_CONSOLE;
use crate::claims::Claim;
use crate::ownership::Record;
use crate::{Control, Driver, Liveness, Result, RunStatus, driver, process};

const STOP_TIMEOUT: Duration = Duration::from_secs(30);

/// What can be done to a Console session. It is alike for every provider.
struct ConsoleCapability {
    driver: Option<Arc<dyn Driver>>,
}

impl Capability for ConsoleCapability {
    fn support(&self, _: Mode, action: Action) -> Support {
        let Some(driver) = &self.driver else { return Support::No { reason: NO_CONSOLE } };
        let Some(console) = driver.console() else { return Support::No { reason: NO_CONSOLE } };
        match action {
            Action::Console => console.support(),
            Action::Interrupt | Action::Terminate => {
                Support::Yes { mechanism: "a signal to the turn's verified process", level: console.support().level() }
            }
            Action::Resume => driver.support(Mode::Helm, action),
            _ => Support::No { reason: "a Console session takes only whole turns; run one, or resume it as Helm" },
        }
    }
}

impl Control {
    pub(crate) fn turn_status(&self, record: &Record) -> RunStatus {
        let facts = self.turn_facts(record);
        let mut status = RunStatus::new(&self.console_capability(record), record, &facts);
        if facts.run == RunState::Running && record.supervisor.liveness() == Liveness::Gone {
            status.note = Some("its monitor is gone; the turn goes on, and its output is kept".into());
        } else {
            status.note = record.stopped_owner();
        }
        status
    }

    fn console_capability(&self, record: &Record) -> ConsoleCapability {
        ConsoleCapability { driver: driver::find(&self.registry, &record.contract.session.provider).ok() }
    }

    fn turn_facts(&self, record: &Record) -> Observation {
        let now = Timestamp::now();
        let mut facts = Observation::new(record.contract.session.id.clone(), Mode::Console, now);
        // Until its monitor has written the end, the thread cannot take another turn.
        let all = [&record.processes[..], std::slice::from_ref(&record.supervisor)].concat();
        let liveness = if record.end.is_some() { Liveness::Gone } else { process::liveness_of(&all) };
        let (run, connection, phase) = match liveness {
            Liveness::Alive => {
                let phase = TurnFolder::of(&self.store, &record.run).phase().unwrap_or(Phase::Thinking);
                (RunState::Running, Connection::Connected, phase)
            }
            Liveness::Gone => (RunState::Ended, Connection::Disconnected, Phase::Idle),
            Liveness::Unknown => (RunState::Unknown, Connection::Unknown, Phase::Unknown),
        };
        facts.run = run;
        facts.connection = connection;
        facts.reported_phase = Some((phase, now));
        facts
    }

    /// Only `Interrupt` and `Terminate` are authorized for a Console session, and both end the turn.
    pub(crate) async fn act_on_turn(&self, record: &Record, command: Command, request: &RequestId) -> Result<Delivery> {
        let claim = Claim::new(&self.store, &record.contract.session.id, request, &command)?;
        if let Some(first) = claim.earlier()? {
            return Ok(first);
        }
        record.require_owner_runs()?;
        authorize(&self.console_capability(record), &self.turn_facts(record), command, Timestamp::now())?;
        claim.take().await?;
        let folder = TurnFolder::of(&self.store, &record.run);
        // On a full disk the request may not be written, nor the monitor's result.
        if folder.ask_to_stop().is_err() {
            process::end_all(&record.processes).await;
        }

        let deadline = Instant::now() + STOP_TIMEOUT;
        let mut recoveries = 0;
        while !folder.is_over() {
            if Instant::now() > deadline {
                return Ok(Receipt::Unconfirmed.into());
            }
            match self.recover(&folder).await {
                Ok(recovered) if recoveries < MAX_RECOVERIES => recoveries += u32::from(recovered),
                _ => {
                    process::end_all(&record.processes).await;
                    break;
                }
            }
            sleep(POLL).await;
        }
        let is_gone = process::liveness_of(&record.processes) == Liveness::Gone;
        let delivery = Delivery::from(if is_gone { Receipt::Delivered } else { Receipt::Unconfirmed });
        claim.record(delivery.clone()).await?;
        Ok(delivery)
    }
}
