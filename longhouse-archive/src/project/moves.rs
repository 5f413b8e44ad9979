//! Folders that the person has moved. Their sessions still record the old place.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use crate::Archive;
use crate::error::Result;
use crate::import::summarize;

/// The new place of each moved folder of this machine. All paths are absolute.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Moves(pub(crate) BTreeMap<Utf8PathBuf, Utf8PathBuf>);

impl FromIterator<(Utf8PathBuf, Utf8PathBuf)> for Moves {
    fn from_iter<I: IntoIterator<Item = (Utf8PathBuf, Utf8PathBuf)>>(moves: I) -> Self {
        Self(moves.into_iter().collect())
    }
}

impl Moves {
    /// Where a recorded path is now. The deepest moved folder that holds it decides.
    pub fn current(&self, recorded: &Utf8Path) -> Utf8PathBuf {
        let moved = self.0.iter().rev().find_map(|(old, new)| rebased(recorded, old, new));
        moved.unwrap_or_else(|| recorded.to_owned())
    }

    /// The paths under which sessions may have recorded what is now at `current`, or below it.
    pub fn former(&self, current: &Utf8Path) -> impl Iterator<Item = Utf8PathBuf> {
        self.0.iter().filter_map(move |(old, new)| {
            rebased(current, new, old).or_else(|| new.starts_with(current).then(|| old.clone()))
        })
    }
}

fn rebased(path: &Utf8Path, from: &Utf8Path, to: &Utf8Path) -> Option<Utf8PathBuf> {
    Some(to.components().chain(path.strip_prefix(from).ok()?.components()).collect())
}

impl Archive {
    /// The folders that are known to have moved.
    pub fn moves(&self) -> Result<Moves> {
        self.catalog.moves()
    }

    /// Sets the folders that have moved, so that their sessions belong to the project in the new place.
    /// The archive remembers them.
    pub fn set_moves(&mut self, moves: &Moves) -> Result<()> {
        let before = self.catalog.moves()?;
        if *moves == before {
            return Ok(());
        }
        let _lock = self.catalog.lock()?;
        self.catalog.write(|| {
            self.catalog.set_moves(moves)?;
            let has_moved = |cwd: &str| moves.current(cwd.into()) != before.current(cwd.into());
            let sessions = self.catalog.local_cwds()?.into_iter().filter(|(_, cwd)| has_moved(cwd));
            summarize(&self.catalog, sessions.map(|(session, _)| session).collect())
        })
    }
}
