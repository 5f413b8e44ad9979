//! Removing what ended runs have left of their conversations.

use std::fs;
use std::io::ErrorKind;

use camino::Utf8Path;
use longhouse_core::SessionId;
use longhouse_core::control::End;

use crate::ownership::{Lock, Record};
use crate::store::{LOG, Store};
use crate::{Error, Liveness, Result, console, journal, process, queue, sent_turns};

/// Replaces the cause of a failure, which can quote the provider's output.
pub(crate) const NOT_KEPT: &str = "its cause is not kept, since its folder is excluded";

/// Removes from the `state` folder the journals, streams, logs, output, replies and unsent messages of the ended runs
/// whose folder `is_excluded`. It blocks, and goes on past a failure.
///
/// Ids, folders, times and claims stay, so a session can still be resumed and nothing runs twice.
pub fn discard_content(state: &Utf8Path, is_excluded: impl Fn(&Utf8Path) -> bool) -> Result<()> {
    let store = Store(state.to_owned());
    let mut outcome = console::discard_content(&store, &is_excluded);
    for folder in store.sessions().read_dir_utf8().into_iter().flatten().flatten() {
        if let Ok(Some(record)) = Record::read(&store, &SessionId::new(folder.file_name()))
            && is_excluded(&record.contract.cwd)
            && journal::path(&store, &record.contract.session).exists()
        {
            outcome = outcome.and(discard_session(&store, &record.contract.session.id));
        }
    }
    outcome
}

fn discard_session(store: &Store, id: &SessionId) -> Result<()> {
    let Some(lock) = Lock::try_take(store, id)? else { return Ok(()) };
    let Some(mut record) = Record::read(store, id)? else { return Ok(()) };
    if record.end.is_none() && process::liveness_of(&record.processes) != Liveness::Gone {
        return Ok(());
    }
    let path = journal::path(store, &record.contract.session);
    let file = fs::File::open(&path).map_err(Error::of(&path))?;
    let mut runs: Vec<_> = journal::entries(&file).filter_map(|entry| entry.run).collect();
    runs.dedup();
    runs.iter().try_for_each(|run| remove(&store.run(run).join(LOG)))?;
    if let Some(End::Failed { message }) = &mut record.end {
        *message = NOT_KEPT.into();
    }
    if let Some(turn) = &mut record.last_turn {
        turn.reply = None;
        turn.message = None;
    }
    lock.save(&record)?;
    for file in [queue::path, queue::damaged_path, sent_turns::path] {
        remove(&file(store, id))?;
    }
    remove(&store.stream(&record.contract.session))?;
    // It goes last, since it shows that there is something to remove.
    remove(&path)
}

pub(crate) fn remove(path: &Utf8Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            Err(Error::of(format!("{path}, of an excluded folder, cannot be removed"))(error))
        }
        _ => Ok(()),
    }
}
