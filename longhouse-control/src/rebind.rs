//! Following a change of the machine's id, from which every session's id derives.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;

use longhouse_core::control::Binding;

use crate::ownership::{LOCK, RECORD, Record};
use crate::store::{self, Durability};
use crate::{Control, Error, Result, journal};

impl Control {
    /// Files each session's contract, claims and journal under its id on this machine, after the machine
    /// has taken another id. A session that a supervisor owns, or whose record is damaged, stays as it is.
    pub fn rebind_sessions(&self) -> Result<()> {
        let sessions = self.store.sessions();
        let folders: Vec<_> = match sessions.read_dir_utf8() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            listing => listing.and_then(Iterator::collect).map_err(Error::of(&sessions))?,
        };
        for folder in folders.iter().map(camino::Utf8DirEntry::path) {
            let Ok(Some(mut record)) = store::read_json::<Record>(&folder.join(RECORD)) else { continue };
            let old = record.contract.session.clone();
            let new = Binding::new(&self.machine, old.provider.clone(), old.native_id.clone());
            let destination = self.store.session(&new.id);
            let is_owned = File::open(folder.join(LOCK))
                .is_ok_and(|lock| matches!(lock.try_lock(), Err(TryLockError::WouldBlock)));
            if is_owned || destination.exists() {
                continue;
            }
            match fs::rename(journal::path(&self.store, &old), journal::path(&self.store, &new)) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                moved => moved.map_err(Error::of("a journal"))?,
            }
            record.contract.session = new;
            store::write_json(&folder.join(RECORD), &record, Durability::Synced)?;
            fs::rename(folder, &destination).map_err(Error::of(folder))?;
        }
        Ok(())
    }
}
