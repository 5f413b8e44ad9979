//! Reading and repairing the records of sessions.

use std::fs::File;
use std::time::SystemTime;

use jiff::Timestamp;
use longhouse_core::control::{Binding, End, Expiry, JournalEntry, JournalEvent, Mode, WaitOutcome};
use longhouse_core::{ErrorCode, ProviderId, RunId, SessionId};
use serde::{Deserialize, Serialize};

use super::Control;
use crate::journal::{self, Journal};
use crate::ownership::{Lock, Record};
use crate::{Liveness, Result, RouteReceipt, process};

/// What [`Control::expire_due`] changed, or would change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Expired {
    /// True if nothing was written.
    pub dry_run: bool,
    /// The waits whose expiry is recorded.
    pub interactions: Vec<ExpiredWait>,
    /// The runs that are closed.
    pub runs: Vec<ClosedRun>,
    /// What is left as it is.
    pub skipped: Vec<Skipped>,
}

/// A wait that nobody can answer any longer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[expect(missing_docs, reason = "the fields are named for what they hold")]
#[non_exhaustive]
pub struct ExpiredWait {
    pub session_id: SessionId,
    pub interaction_id: String,
    pub reason: Expiry,
}

/// A run that was on record as open, and is over.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[expect(missing_docs, reason = "the fields are named for what they hold")]
#[non_exhaustive]
pub struct ClosedRun {
    pub session_id: SessionId,
    pub run_id: RunId,
    #[schemars(with = "longhouse_core::schema::DateTime")]
    pub ended_at: Timestamp,
}

/// Something that a repair leaves alone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Skipped {
    /// Its session.
    pub session_id: SessionId,
    /// `unmatched` or `ambiguous` for an exit that names no run, `owner_active` where a supervisor
    /// keeps the record itself, or `damaged`.
    pub reason: ErrorCode,
}

impl Expired {
    /// Adds each wait that one of these journal entries records as expired.
    pub fn add_waits(&mut self, session: &SessionId, entries: &[JournalEntry]) {
        for entry in entries {
            if let JournalEvent::Settled { wait, outcome: WaitOutcome::Expired(reason) } = &entry.event {
                self.interactions.push(ExpiredWait {
                    session_id: session.clone(),
                    interaction_id: wait.clone(),
                    reason: *reason,
                });
            }
        }
    }

    fn skip(&mut self, session: &SessionId, reason: ErrorCode) {
        self.skipped.push(Skipped { session_id: session.clone(), reason });
    }
}

impl Control {
    /// Records the expiries that are due at `now`, and closes the runs that are over, in `only` one
    /// session or in all. A dry run lists the same and writes nothing. A second run finds nothing.
    ///
    /// A run is closed at its recorded exit. One whose processes are verified gone, with no exit on
    /// record, is closed as lost. A run that is merely quiet is never closed. It blocks.
    pub fn expire_due(&self, now: Timestamp, dry_run: bool, only: Option<&SessionId>) -> Result<Expired> {
        let mut report = Expired { dry_run, ..Expired::default() };
        for id in only.map_or_else(|| self.recorded_ids(), |only| vec![only.clone()]) {
            let lock = if dry_run { None } else { Lock::try_take(&self.store, &id)? };
            match Record::read(&self.store, &id) {
                Ok(Some(record)) => self.expire_in(record, lock.as_ref(), now, &mut report)?,
                Ok(None) => {}
                Err(_) => report.skip(&id, ErrorCode::Damaged),
            }
        }
        Ok(report)
    }

    fn expire_in(&self, mut record: Record, lock: Option<&Lock>, now: Timestamp, report: &mut Expired) -> Result<()> {
        let id = record.contract.session.id.clone();
        let mut ledger = record.ledger(&self.store);
        let ends = ledger.run_ends();
        for (exits, reason) in [(&ends.unmatched, ErrorCode::Unmatched), (&ends.ambiguous, ErrorCode::Ambiguous)] {
            if !exits.is_empty() {
                report.skip(&id, reason);
            }
        }
        let is_open = record.end.is_none();
        let has_live_owner = is_open && record.supervisor.liveness() != Liveness::Gone;
        let is_locked_by_another = !report.dry_run && lock.is_none();
        if has_live_owner || is_locked_by_another {
            if !ledger.due(now).is_empty() {
                report.skip(&id, ErrorCode::OwnerActive);
            }
            return Ok(());
        }

        let mut entries = Vec::new();
        let mut exit = ends.ended.get(&record.run).copied().filter(|_| is_open);
        // A Console turn that lost its monitor is recovered from its output instead.
        if is_open
            && exit.is_none()
            && record.mode == Mode::Helm
            && process::liveness_of(&record.processes) == Liveness::Gone
        {
            entries.push(JournalEntry::new(now, Some(record.run.clone()), JournalEvent::Ended { end: End::Lost }));
            ledger.record(&entries[0]);
            exit = Some(now);
        }
        entries.extend(ledger.due(now));
        report.add_waits(&id, &entries);
        report.runs.extend(exit.map(|ended_at| ClosedRun { session_id: id, run_id: record.run.clone(), ended_at }));

        let Some(lock) = lock else { return Ok(()) };
        if !entries.is_empty() {
            let mut journal = Journal::open(&self.store, &record.contract.session)?;
            entries.iter().try_for_each(|entry| journal.append(entry))?;
        }
        if let Some(at) = exit {
            let recorded = self.journal(&record.contract.session).into_iter().find_map(|entry| match entry.event {
                JournalEvent::Ended { end } if entry.at == at => Some(end),
                _ => None,
            });
            record.end = recorded.or(Some(End::Lost));
            lock.save(&record)?;
        }
        Ok(())
    }

    /// What Longhouse did to a session and saw of it, oldest first. It blocks.
    pub fn journal(&self, session: &Binding) -> Vec<JournalEntry> {
        File::open(journal::path(&self.store, session))
            .map(|file| journal::entries(&file).collect())
            .unwrap_or_default()
    }

    /// The sessions whose journals were written at or after `since`. It blocks.
    pub fn journalled_since(&self, since: SystemTime) -> Vec<Binding> {
        let is_recent =
            |file: &camino::Utf8DirEntry| file.metadata().and_then(|file| file.modified()).is_ok_and(|at| at >= since);
        let folders =
            self.registry.iter().filter_map(|provider| self.store.journals(provider.id()).read_dir_utf8().ok());
        let ids = folders
            .flatten()
            .flatten()
            .filter(is_recent)
            .filter_map(|file| file.path().file_stem().map(SessionId::new));
        ids.filter_map(|id| Some(Record::read(&self.store, &id).ok()??.contract.session)).collect()
    }

    /// The last end-to-end check of a provider's control path.
    pub fn route(&self, provider: &ProviderId) -> Option<RouteReceipt> {
        RouteReceipt::read(&self.store, provider)
    }

    pub(super) fn recorded_ids(&self) -> Vec<SessionId> {
        let folders = self.store.sessions().read_dir_utf8().into_iter().flatten().flatten();
        let mut ids: Vec<_> = folders.map(|folder| SessionId::new(folder.file_name())).collect();
        ids.sort();
        ids
    }
}
