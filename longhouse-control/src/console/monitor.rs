//! The process that follows one turn to its end. It may be the turn's first monitor or a later one:
//! both read the output from its first byte.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitCode};
use std::time::Duration;

use jiff::Timestamp;
use longhouse_core::control::{Binding, End, FailureCause, JournalEvent, LastTurn, Mode, Phase};
use longhouse_core::{Environment, NativeId, Response};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{Instant, sleep};

use super::files::{Folder, TurnClaim};
use super::provider::console_of;
use super::reading::{Account, Output};
use super::start::{self, Claimed};
use super::{POLL, Thread, TurnOutcome, TurnResult};
use crate::ownership::{Lock, Owner, Record};
use crate::store::{self, Durability};
use crate::{Contract, Driver, Drivers, Error, Liveness, ProcessIdentity, Result, driver, helper, journal, process};

/// How long a provider has to close its turn after an interrupt.
const WIND_DOWN: Duration = Duration::from_secs(5);

pub(super) struct Monitor {
    pub(super) folder: Folder,
    pub(super) claim: TurnClaim,
    /// Only the first monitor is the provider's parent, and so learns its exit status.
    pub(super) child: Option<Child>,
    driver: &'static dyn Driver,
    environment: Environment,
    owner: Option<Owner>,
    account: Account,
    phase: Phase,
}

/// Standard input is the turn's lock, already held. Standard output gets one line, which says
/// whether the turn is claimed.
pub(crate) fn main(drivers: Drivers, folder: &str) -> ExitCode {
    let run = || {
        rustix::process::setsid().map_err(Error::of("the monitor cannot leave its terminal"))?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(monitor(drivers, Folder(folder.into())))
    };
    run().inspect_err(|error| crate::log(error)).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

async fn monitor(drivers: Drivers, folder: Folder) -> Result<()> {
    // A shell's background job ignores SIGINT, and without a handler here the provider would too.
    let _handled = signal(SignalKind::interrupt())?;
    let begun = Monitor::begin(drivers, folder).await;
    let answer = serde_json::to_string(&begun.as_ref().map(drop)).map_err(Error::of("the monitor's answer"))?;
    // The caller may be gone, which changes nothing.
    writeln!(io::stdout(), "{answer}").ok();

    let (mut monitor, started) = begun?;
    let followed = match started {
        Ok(()) => monitor.follow().await,
        Err(error) => Err(error),
    };
    let store = monitor.claim.order.store.clone();
    monitor.finish(followed.err()).await?;
    Folder::all(&store).for_each(|turn| turn.prune());
    Ok(())
}

impl Monitor {
    /// The outer error leaves the claim as it was. The inner one fails the turn.
    async fn begin(drivers: Drivers, folder: Folder) -> Result<(Self, Result<()>)> {
        let environment = helper::environment()?;
        let earlier = folder.claim()?;
        let order = earlier.as_ref().map_or_else(|| folder.order(), |claim| Ok(claim.order.clone()))?;
        let driver = driver::find(drivers, &order.provider)?;
        let (claim, fresh) = match earlier {
            Some(claim) => (claim, None),
            None => {
                let claimed = start::claim(driver, &environment, &folder, order).await;
                let Claimed { claim, program, lock } = claimed.inspect_err(|_| folder.drop_input())?;
                (claim, Some((program, lock)))
            }
        };
        let (account, phase) = (Account::default(), Phase::Unknown);
        let mut monitor = Self { folder, claim, child: None, driver, environment, owner: None, account, phase };
        let started = match fresh {
            Some((program, lock)) => monitor.spawn(&program, lock),
            None => monitor.adopt().await,
        };
        Ok((monitor, started))
    }

    async fn adopt(&mut self) -> Result<()> {
        let order = &self.claim.order;
        if let Some(session) = &self.claim.session {
            self.owner = Lock::adopt(&order.store, &session.id, &order.run).await?;
        }
        Ok(())
    }

    /// Makes this turn the session's run.
    pub(super) fn own(&mut self, lock: Lock, session: Binding) -> Result<()> {
        let order = &self.claim.order;
        store::write_json(&start::choices_file(&order.store, &session.id), &order.choices, Durability::Synced)?;
        let executable = Some(self.claim.executable.clone());
        self.owner = Some(lock.begin(Record {
            contract: Contract {
                session,
                cwd: order.cwd.clone(),
                executable,
                native_state: None,
                kept: order.kept.clone(),
            },
            mode: Mode::Console,
            run: order.run.clone(),
            started_at: Timestamp::now(),
            supervisor: ProcessIdentity::of(std::process::id())?,
            processes: self.claim.processes.clone(),
            end: None,
            last_turn: None,
            in_turn: true,
        })?);
        Ok(())
    }

    /// Returns once the provider's processes are gone and all that they wrote is read.
    async fn follow(&mut self) -> Result<()> {
        let failed = |cause: &str| Error::Failed(cause.into());
        let leader = self.claim.processes.first().cloned();
        let leader = leader.ok_or_else(|| failed("the turn was claimed, and no process was recorded for it"))?;
        let mut output = Output::open(console_of(self.driver)?, &self.claim)?;
        let mut was_alive = self.child.is_some();
        let mut deadline = None;
        loop {
            match leader.liveness() {
                Liveness::Alive => was_alive = true,
                Liveness::Gone => break,
                Liveness::Unknown => return Err(failed("the turn's process cannot be verified")),
            }
            self.read(&mut output, false).await?;
            if deadline.is_none() && self.folder.is_asked_to_stop() {
                // A tool may have a process group of its own, and outlive the provider.
                self.track(leader.descendants());
                leader.interrupt();
                deadline = Some(Instant::now() + WIND_DOWN);
            } else if deadline.is_some_and(|deadline| Instant::now() > deadline) {
                break;
            }
            sleep(POLL).await;
        }
        // A launcher that was killed leaves the real program behind in its group.
        if was_alive {
            self.track(leader.group());
        }
        process::end_all(&self.claim.processes).await;
        self.read(&mut output, true).await
    }

    fn track(&mut self, processes: Vec<ProcessIdentity>) {
        let new: Vec<_> = processes.into_iter().filter(|process| !self.claim.processes.contains(process)).collect();
        self.claim.processes.extend(new);
    }

    async fn read(&mut self, output: &mut Output, gone: bool) -> Result<()> {
        // Bounded, so that a flood of output cannot keep a stop waiting.
        let until = Instant::now() + POLL;
        while (gone || Instant::now() < until)
            && let Some(reports) = output.next(gone)?
        {
            reports.into_iter().for_each(|report| self.account.add(report));
            if let Some(native) = self.account.session.clone().filter(|_| !self.claim.confirmed) {
                self.confirm(native).await?;
            }
        }
        let phase = self.account.phase();
        if self.claim.confirmed && !gone && phase != self.phase {
            self.phase = phase;
            self.note(JournalEvent::Phase { phase });
            self.folder.set_phase(phase).unwrap_or_else(crate::log);
        }
        Ok(())
    }

    /// The provider has named its conversation.
    async fn confirm(&mut self, native: NativeId) -> Result<()> {
        let order = self.claim.order.clone();
        let provider = &order.provider;
        if let Some(wanted) = self.claim.session.as_ref().map(|session| &session.native_id).filter(|id| **id != native)
        {
            return Err(Error::Failed(format!("{provider} opened conversation {native} instead of {wanted}")));
        }
        if order.thread == Thread::Fork(native.clone()) {
            return Err(Error::Failed(format!("{provider} went on in conversation {native} instead of forking it")));
        }
        let session = Binding::new(&order.machine, provider.clone(), native);
        if let Some(leader) = self.claim.processes.first().filter(|leader| leader.liveness() == Liveness::Alive) {
            self.track(leader.group());
        }
        self.claim.session = Some(session.clone());
        self.folder.save(&self.claim)?;

        // With a record that is not ours, a later run took the session while nobody monitored this turn.
        if self.owner.is_none() && Record::read(&order.store, &session.id)?.is_none() {
            self.own(Lock::acquire(&order.store, &session.id, End::Lost).await?, session)?;
        }
        if let Some(owner) = &mut self.owner {
            owner.record.processes.clone_from(&self.claim.processes);
            owner.save(Durability::Cached)?;
        }
        self.note(JournalEvent::Ready { mode: Mode::Console });
        self.claim.confirmed = true;
        self.folder.save(&self.claim)
    }

    fn note(&mut self, event: JournalEvent) {
        if let Some(owner) = &mut self.owner {
            owner.note(event);
        }
    }

    async fn finish(mut self, error: Option<Error>) -> Result<()> {
        let gone = process::end_all(&self.claim.processes).await;
        let status = self.child.as_mut().filter(|_| gone).and_then(|child| child.wait().ok());
        let code = status.and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal)));
        let (outcome, cause) = self.judge(error, code);
        let end = match (outcome, &cause) {
            (_, Some(cause)) => End::Failed { message: cause.clone() },
            (TurnOutcome::Interrupted, _) => End::Terminated,
            _ => code.map_or(End::Lost, |code| End::Exited { code }),
        };
        if let Some(spent) = self.spent() {
            self.note(spent);
        }
        let turn = match (outcome, &cause) {
            (_, Some(cause)) => LastTurn::failed(self.failure_cause(cause), cause),
            (TurnOutcome::Interrupted, _) => LastTurn::interrupted(),
            _ => LastTurn::completed(self.account.reply.as_deref()),
        };
        if let Some(owner) = &mut self.owner {
            owner.end_turn(turn);
        }
        // With a process left, no end is written, and so the session cannot get a second owner.
        if let Some(mut owner) = self.owner.take().filter(|_| gone) {
            let contract = &mut owner.record.contract;
            contract.native_state = self.driver.native_state(&self.environment, &contract.session.native_id);
            owner.end(end)?;
        }
        let reply = self.account.reply.take();
        self.folder.conclude(&TurnResult { session: self.claim.real_session(), outcome, reply, cause })
    }

    fn failure_cause(&self, message: &str) -> FailureCause {
        match FailureCause::of_message(message) {
            FailureCause::Other if self.account.verdict.is_none() => FailureCause::ProcessEnded,
            cause => cause,
        }
    }

    /// Only the provider's own word completes a turn. An exit status of 0 does not.
    fn judge(&self, error: Option<Error>, code: Option<i32>) -> (TurnOutcome, Option<String>) {
        let provider = &self.claim.order.provider;
        let cause = match (error, &self.account.verdict) {
            (Some(error), _) => error.to_string(),
            (_, Some(Ok(()))) if self.claim.confirmed => return (TurnOutcome::Completed, None),
            _ if self.folder.is_asked_to_stop() => return (TurnOutcome::Interrupted, None),
            (_, Some(Ok(()))) => format!("{provider} never named its conversation"),
            (_, Some(Err(cause))) => cause.clone(),
            (_, None) => {
                let how = code.map_or("ended".into(), |code| format!("exited with status {code}"));
                format!("{provider} {how} without finishing the turn{}", self.account.last_words())
            }
        };
        (TurnOutcome::Failed, Some(cause))
    }

    /// The tokens that the provider reported, under the id that its reader gives the turn.
    fn spent(&self) -> Option<JournalEvent> {
        let (usage, session, order) = (self.account.spent?, self.claim.session.as_ref()?, &self.claim.order);
        let stem = Response::turn_stem(&session.native_id, &fs::read_to_string(self.folder.prompt()).ok()?);
        let journal = File::open(journal::path(&order.store, session)).ok()?;
        let others = journal::entries(&journal).filter(|entry| entry.run.as_ref() != Some(&order.run));
        let repeats = others.filter(
            |entry| matches!(&entry.event, JournalEvent::Spent { response, .. } if response.starts_with(&stem)),
        );
        let response = format!("{stem}{}", repeats.count() + 1);
        Some(JournalEvent::Spent { response, model: order.choices.model.clone().or(self.account.model.clone()), usage })
    }
}
