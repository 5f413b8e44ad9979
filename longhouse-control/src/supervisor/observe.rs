//! Turning a driver's probe into facts, a status and journal entries.

use std::time::Duration;

use jiff::Timestamp;
use longhouse_core::SessionId;
use longhouse_core::control::{Connection, JournalEvent, Observation, Probe, RunState};
use tokio::time::{sleep, timeout};

use super::Supervisor;
use crate::{ProcessIdentity, RunStatus, Terminal, TerminalState};

const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

/// A probe that has taken this long may be waiting for a process that is stopped.
const SLOW_PROBE: Duration = Duration::from_millis(250);

const PROVIDER: &str = "the provider";

impl Supervisor {
    /// Fresh facts of `session`, or of whichever is held. `None` if it is not held, or no longer.
    pub(super) async fn observe_session(&self, session: Option<&SessionId>) -> Option<(Observation, RunStatus)> {
        let seen = self.observe().await;
        if self.is_ending() {
            self.finished().await;
            return None;
        }
        seen.filter(|(facts, _)| session.is_none_or(|session| *session == facts.session))
    }

    pub(super) async fn observe(&self) -> Option<(Observation, RunStatus)> {
        let _in_order = self.observing.lock().await;
        let surface = self.surface.borrow().clone();
        let probe = match surface {
            Some(surface) if !self.is_ending() => {
                let late = |_| Probe::degraded("the provider did not answer a health check");
                tokio::select! {
                    probe = timeout(PROBE_TIMEOUT, surface.observe()) => probe.unwrap_or_else(late),
                    note = self.stopped_process() => Probe::degraded(note),
                }
            }
            _ => Probe::starting("the provider is being started"),
        };
        if self.is_ending() { None } else { self.apply_probe(probe) }
    }

    /// Waits until a process of the provider is seen to be stopped, and names it.
    async fn stopped_process(&self) -> String {
        loop {
            sleep(SLOW_PROBE).await;
            let leaders = self.run.state().processes.clone();
            let mut all = leaders.iter().flat_map(ProcessIdentity::group);
            if let Some(note) = all.find_map(|process| process.stopped_note(PROVIDER)) {
                return note;
            }
        }
    }

    /// Journals what is new in a probe, and returns the facts and the status that follow from it.
    pub(super) fn apply_probe(&self, probe: Probe) -> Option<(Observation, RunStatus)> {
        let now = Timestamp::now();
        let state = &mut *self.run.state();
        let session = state.session.as_mut()?;
        let mode = session.owner.record.mode;
        if probe.ready && !session.ready {
            session.ready = true;
            state.was_ready = true;
            tracing::info!("session ready");
            session.owner.note(JournalEvent::Ready { mode });
        }
        let mut facts = Observation::new(session.owner.id().clone(), mode, now);
        facts.run = if session.ready { RunState::Running } else { RunState::Starting };
        facts.connection = match probe.connection {
            Connection::Connected if !probe.ready => Connection::Degraded,
            connection => connection,
        };
        facts.reported_phase = probe.phase;
        if session.ready && facts.phase(now) != session.phase {
            session.phase = facts.phase(now);
            tracing::debug!(phase = ?session.phase, "phase changed");
            session.owner.enter(session.phase);
        }
        facts.waits = session.owner.ledger.pending(now).into_iter().cloned().collect();
        facts.background = session.background.clone();

        let attached = state.terminal.as_ref().is_some_and(Terminal::is_attached);
        let status = RunStatus {
            terminal: if attached { TerminalState::Attached } else { TerminalState::Detached },
            finished_jobs: session.finished_jobs.clone(),
            queued: session.queued.clone(),
            held: session.queue.messages.clone(),
            declines_messages: state.skips_permission_checks && !self.run.spec().accepts_messages,
            note: state.processes.iter().find_map(|process| process.stopped_note(PROVIDER)).or(probe.note),
            ..RunStatus::new(self.run.driver(), &session.owner.record, &facts)
        };
        Some((facts, status))
    }
}
