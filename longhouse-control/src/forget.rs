//! Removing all that control keeps of a session.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};

use camino::Utf8Path;
use longhouse_core::control::{End, JournalEvent, Refusal};
use longhouse_core::{ErrorCode, MachineId, RunId, SessionId};

use crate::ownership::{Lock, Record};
use crate::store::Store;
use crate::{Error, Liveness, Result, journal, process};

/// Each lock is an open file, and a process may be allowed only 256.
const MAX_LOCKS_HELD: usize = 100;

/// Removes these sessions' records, journals, streams, claims, logs and Console output from `control_folder`,
/// which is the `state` of [`Control::new`](crate::Control::new). A session that Longhouse never ran is
/// passed over. It blocks, and needs no async runtime.
///
/// If any of them has a run that is not over, it refuses with [`ErrorCode::RunActive`] and removes
/// nothing. The same goes, with [`ErrorCode::RunUnknown`], for a run whose processes cannot be checked.
pub fn forget_runs(control_folder: &Utf8Path, machine: &MachineId, sessions: &[SessionId]) -> Result<()> {
    let store = Store(control_folder.to_owned());
    let ids = recorded_ids(&store, machine, sessions)?;
    for id in &ids {
        lock_ended(&store, id)?;
    }
    // A session can be resumed after that check, so it is made again under the lock that covers the removal.
    for batch in ids.chunks(MAX_LOCKS_HELD) {
        let _locks = batch.iter().map(|id| lock_ended(&store, id)).collect::<Result<Vec<_>>>()?;
        for id in batch {
            remove(&store, id)?;
        }
    }
    Ok(())
}

/// The ids under which these sessions are on record. One that outlived a state folder may have two.
fn recorded_ids(store: &Store, machine: &MachineId, sessions: &[SessionId]) -> Result<Vec<SessionId>> {
    let mut ids = BTreeSet::new();
    for id in sessions {
        if Record::read(store, id)?.is_some() {
            ids.insert(id.clone());
        }
    }
    for record in Record::reinstated(store) {
        let session = record.contract.session;
        if sessions.contains(&SessionId::derive(machine, &session.provider, &session.native_id)) {
            ids.insert(session.id);
        }
    }
    Ok(ids.into_iter().collect())
}

/// Locks a session, unless its owner or one of its processes may still run.
fn lock_ended(store: &Store, id: &SessionId) -> Result<Lock> {
    let running = || Error::refused(ErrorCode::RunActive, format!("session {id} is running; end it first"));
    let lock = match Lock::take_blocking(store, id) {
        Err(Error::Refused { code: ErrorCode::RunActive, .. }) => return Err(running()),
        taken => taken?,
    };
    match Record::read(store, id)? {
        Some(record) if record.end.is_none() => match process::liveness_of(&record.processes) {
            Liveness::Alive => Err(running()),
            Liveness::Unknown => Err(Refusal::RunUnknown.into()),
            Liveness::Gone => Ok(lock),
        },
        _ => Ok(lock),
    }
}

/// The record goes last, so that a removal which was cut short can be repeated.
fn remove(store: &Store, id: &SessionId) -> Result<()> {
    let unless_absent = |removal: io::Result<()>| match removal {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::of(format!("the records of {id}"))(error)),
        _ => Ok(()),
    };
    if let Some(record) = Record::read(store, id)? {
        for run in finished_runs(store, &record) {
            unless_absent(fs::remove_dir_all(store.run(&run)))?;
            unless_absent(fs::remove_dir_all(store.turn(&run)))?;
        }
        unless_absent(fs::remove_file(store.stream(&record.contract.session)))?;
        unless_absent(fs::remove_file(journal::path(store, &record.contract.session)))?;
    }
    unless_absent(fs::remove_dir_all(store.session(id)))
}

/// A session's runs, except those that moved on to another session and so still use their folders.
fn finished_runs(store: &Store, record: &Record) -> BTreeSet<RunId> {
    let mut runs = BTreeSet::new();
    if !matches!(record.end, Some(End::Moved { .. })) {
        runs.insert(record.run.clone());
    }
    if let Ok(file) = File::open(journal::path(store, &record.contract.session)) {
        for entry in journal::entries(&file) {
            if let (Some(run), JournalEvent::Ended { end }) = (entry.run, entry.event)
                && !matches!(end, End::Moved { .. })
            {
                runs.insert(run);
            }
        }
    }
    runs
}
