//! The process that follows one turn to its end. It may be the turn's first monitor or a later one:
//! both read the output from its first byte.

use std::fs::{self, File};
use std::io::{self, Write};
use std::process::Child;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use longhouse_core::control::{Binding, End, FailureCause, JournalEvent, LastTurn, Mode, Phase};
use longhouse_core::{Environment, NativeId, Registry, Response};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{Instant, sleep};

use super::files::{TurnClaim, TurnFolder};

use super::reading::{Output, TurnState};
use super::start::{self, Claimed};
use super::{POLL, Thread, TurnOutcome, TurnResult};
use crate::exit_status::exit_code;
use crate::ownership::{Lock, Owner, Record};
use crate::store::{self, Durability};
use crate::{Contract, Driver, Error, Liveness, ProcessIdentity, Result, driver, journal, logging, process};

/// How long a provider has to close its turn after an interrupt.
const INTERRUPT_GRACE: Duration = Duration::from_secs(5);

pub(super) struct Monitor {
    pub(super) folder: TurnFolder,
    pub(super) claim: TurnClaim,
    /// Only the first monitor is the provider's parent, and so learns its exit status.
    pub(super) child: Option<Child>,
    driver: Arc<dyn Driver>,
    environment: Environment,
    owner: Option<Owner>,
    state: TurnState,
    phase: Phase,
}

/// Standard input is the turn's lock, already held. Standard output gets one line, which says
/// whether the turn is claimed.
pub(crate) fn run(registry: Registry, environment: Environment, folder: &str) -> Result<()> {
    rustix::process::setsid().map_err(Error::of("the monitor cannot leave its terminal"))?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(monitor(registry, environment, TurnFolder { path: folder.into() }))
}

async fn monitor(registry: Registry, environment: Environment, folder: TurnFolder) -> Result<()> {
    // A shell's background job ignores SIGINT, and without a handler here the provider would too.
    let _handled = signal(SignalKind::interrupt())?;
    let begun = Monitor::begin(registry, environment, folder).await;
    let answer = serde_json::to_string(&begun.as_ref().map(drop)).map_err(Error::of("the monitor's answer"))?;
    // The caller may be gone, which changes nothing.
    writeln!(io::stdout(), "{answer}").ok();

    let (mut monitor, started) = begun?;
    let followed = match started {
        Ok(()) => monitor.follow().await,
        Err(error) => Err(error),
    };
    let store = monitor.claim.spec.store.clone();
    monitor.finish(followed.err()).await?;
    TurnFolder::all(&store).for_each(|turn| turn.prune());
    Ok(())
}

impl Monitor {
    /// An outer error means that nothing changed. An inner one means that the turn is claimed, and has failed.
    async fn begin(registry: Registry, environment: Environment, folder: TurnFolder) -> Result<(Self, Result<()>)> {
        let earlier = folder.claim()?;
        let spec = match &earlier {
            Some(claim) => claim.spec.clone(),
            None => folder.spec()?,
        };
        tracing::info!(provider = %spec.provider, run = %spec.run, recovering = earlier.is_some(), "monitor started");
        let driver = driver::find(&registry, &spec.provider)?;
        let (claim, fresh) = match earlier {
            Some(claim) => (claim, None),
            None => {
                let claimed = start::claim(&*driver, &environment, &folder, spec).await;
                let Claimed { claim, program, lock } = claimed.inspect_err(|_| folder.drop_input())?;
                (claim, Some((program, lock)))
            }
        };
        let state = TurnState::default();
        let phase = Phase::Unknown;
        let mut monitor = Self { folder, claim, child: None, driver, environment, owner: None, state, phase };
        let started = match fresh {
            Some((program, lock)) => monitor.spawn(&program, lock),
            None => monitor.adopt().await,
        };
        Ok((monitor, started))
    }

    async fn adopt(&mut self) -> Result<()> {
        let spec = &self.claim.spec;
        if let Some(session) = &self.claim.session {
            self.owner = Lock::adopt(&spec.store, &session.id, &spec.run).await?;
        }
        Ok(())
    }

    /// Makes this turn the session's run.
    pub(super) fn own(&mut self, lock: Lock, session: Binding) -> Result<()> {
        let spec = &self.claim.spec;
        store::write_json(&start::choices_file(&spec.store, &session.id), &spec.choices, Durability::Synced)?;
        let executable = Some(self.claim.executable.clone());
        self.owner = Some(lock.begin(Record {
            contract: Contract {
                session,
                cwd: spec.cwd.clone(),
                executable,
                native_state: None,
                kept: spec.kept.clone(),
            },
            mode: Mode::Console,
            run: spec.run.clone(),
            started_at: Timestamp::now(),
            supervisor: ProcessIdentity::of(std::process::id())?,
            processes: self.claim.processes.clone(),
            end: None,
            last_turn: None,
            last_turn_at: None,
            in_turn: true,
        })?);
        Ok(())
    }

    /// Returns once the provider's processes are gone and all that they wrote is read.
    async fn follow(&mut self) -> Result<()> {
        let failed = |cause: &str| Error::Failed(cause.into());
        let leader = self.claim.processes.first().cloned();
        let leader = leader.ok_or_else(|| failed("the turn was claimed, and no process was recorded for it"))?;
        let mut output = Output::open(Arc::clone(&self.driver), &self.claim)?;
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
                tracing::info!("interrupting the turn");
                // A tool may have a process group of its own, and outlive the provider.
                self.track(leader.descendants());
                leader.interrupt();
                deadline = Some(Instant::now() + INTERRUPT_GRACE);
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
            for report in reports {
                self.state.add(report);
            }
            if let Some(native) = self.state.session.clone().filter(|_| !self.claim.confirmed) {
                self.confirm(native).await?;
            }
        }
        let phase = self.state.phase();
        if self.claim.confirmed && !gone && phase != self.phase {
            self.phase = phase;
            self.note(JournalEvent::Phase { phase });
            self.folder.set_phase(phase).unwrap_or_else(logging::warn);
        }
        Ok(())
    }

    /// Checks the conversation that the provider has named, and becomes its owner.
    async fn confirm(&mut self, native: NativeId) -> Result<()> {
        let spec = self.claim.spec.clone();
        let provider = &spec.provider;
        if let Some(wanted) = self.claim.session.as_ref().map(|session| &session.native_id).filter(|id| **id != native)
        {
            return Err(Error::Failed(format!("{provider} opened conversation {native} instead of {wanted}")));
        }
        if spec.thread == Thread::Fork(native.clone()) {
            return Err(Error::Failed(format!("{provider} went on in conversation {native} instead of forking it")));
        }
        let session = Binding::new(&spec.machine, provider.clone(), native);
        if let Some(leader) = self.claim.processes.first().filter(|leader| leader.liveness() == Liveness::Alive) {
            self.track(leader.group());
        }
        tracing::info!(session = %session.id, "session bound");
        self.claim.session = Some(session.clone());
        self.folder.save(&self.claim)?;

        // With a record that is not ours, a later run took the session while nobody monitored this turn.
        if self.owner.is_none() && Record::read(&spec.store, &session.id)?.is_none() {
            self.own(Lock::acquire(&spec.store, &session.id, End::Lost).await?, session)?;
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
        let code = status.and_then(exit_code);
        let (outcome, cause) = self.outcome(error, code);
        tracing::info!(?outcome, exit_code = code, "turn ended");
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
            _ => LastTurn::completed(self.state.reply.as_deref()),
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
        let reply = self.state.reply.take();
        self.folder.write_result(&TurnResult { session: self.claim.existing_session(), outcome, reply, cause })
    }

    fn failure_cause(&self, message: &str) -> FailureCause {
        match FailureCause::of_message(message) {
            FailureCause::Other if self.state.reported_end.is_none() => FailureCause::ProcessEnded,
            cause => cause,
        }
    }

    /// The turn's outcome, and why it failed. It is completed only if the provider reported that: an
    /// exit status of 0 is not enough.
    fn outcome(&self, error: Option<Error>, code: Option<i32>) -> (TurnOutcome, Option<String>) {
        let provider = &self.claim.spec.provider;
        let cause = match (error, &self.state.reported_end) {
            (Some(error), _) => error.to_string(),
            (_, Some(Ok(()))) if self.claim.confirmed => return (TurnOutcome::Completed, None),
            _ if self.folder.is_asked_to_stop() => return (TurnOutcome::Interrupted, None),
            (_, Some(Ok(()))) => format!("{provider} never named its conversation"),
            (_, Some(Err(cause))) => cause.clone(),
            (_, None) => {
                let how = code.map_or("ended".into(), |code| format!("exited with status {code}"));
                format!("{provider} {how} without finishing the turn{}", self.state.recent_output())
            }
        };
        (TurnOutcome::Failed, Some(cause))
    }

    /// The tokens that the provider reported, under the id that its reader gives the turn.
    fn spent(&self) -> Option<JournalEvent> {
        let usage = self.state.spent?;
        let session = self.claim.session.as_ref()?;
        let spec = &self.claim.spec;
        let stem = Response::turn_stem(&session.native_id, &fs::read_to_string(self.folder.prompt()).ok()?);
        let journal = File::open(journal::path(&spec.store, session)).ok()?;
        let others = journal::entries(&journal).filter(|entry| entry.run.as_ref() != Some(&spec.run));
        let repeats = others.filter(
            |entry| matches!(&entry.event, JournalEvent::Spent { response, .. } if response.starts_with(&stem)),
        );
        let response = format!("{stem}{}", repeats.count() + 1);
        Some(JournalEvent::Spent { response, model: spec.choices.model.clone().or(self.state.model.clone()), usage })
    }
}
