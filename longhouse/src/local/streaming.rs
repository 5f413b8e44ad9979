//! Files, whole turns and changes, on this machine.

use std::thread;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_archive::{Revision, Session};
use longhouse_proof::Digest;

use super::Local;
use super::wall_changes::WallChanges;
use crate::{Changes, Result, RunTurn, SessionId, Streaming, TurnReport, TurnWatcher, Wall};

/// Polling also sees a writer that keeps its file open, which file events on macOS do not.
const POLL: Duration = Duration::from_millis(200);

impl Streaming for Local {
    fn export_raw(&self, id: &str, folder: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
        self.catch_up()?;
        let archive = self.machine.archive()?;
        Ok(archive.export_raw(&archive.session(id)?, folder)?)
    }

    fn proof_evidence(&self, digest: Digest) -> Result<Vec<u8>> {
        Ok(self.proof_store()?.download(digest)?)
    }

    fn run(&self, turn: RunTurn, watcher: &mut dyn TurnWatcher) -> Result<TurnReport> {
        self.run_watched(turn, watcher)
    }

    fn changes(&self, id: &SessionId) -> Result<Box<dyn Changes>> {
        let session = self.find(id.as_str())?;
        let seen = self.with_archive(|archive| Ok(archive.revision(&session)?))?;
        Ok(Box::new(Revisions { local: self.clone(), session, seen }))
    }

    fn wall_changes(&self, wall: &Wall) -> Result<Box<dyn Changes>> {
        Ok(Box::new(WallChanges::new(self, wall)?))
    }

    fn as_local(&self) -> Option<&Local> {
        Some(self)
    }
}

struct Revisions {
    local: Local,
    session: Session,
    seen: Option<Revision>,
}

impl Changes for Revisions {
    fn wait(&mut self) -> Result<()> {
        loop {
            thread::sleep(POLL);
            let revision = self.local.read(|archive| Ok(archive.revision(&self.session)?))?;
            if revision != self.seen {
                self.seen = revision;
                return Ok(());
            }
        }
    }
}
