//! Putting a session back. Claude Code needs nothing but its files, and finds them from any folder.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::control::Level;
use longhouse_core::{Invocation, NativeId, Originals, RestoreStep, Restorer, RestorerError, Summary};

/// With either inherited, Claude Code takes itself for a nested agent and may write no transcript.
const NESTING_MARKERS: [&str; 2] = ["CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION"];

pub(super) struct Restore {
    pub(super) root: Utf8PathBuf,
}

impl Restorer for Restore {
    fn level(&self) -> Level {
        Level::Verified
    }

    fn steps(&self, session: &NativeId, kept: &dyn Originals) -> Result<Vec<RestoreStep>, RestorerError> {
        Ok(kept.parts(session)?.into_iter().map(|original| RestoreStep::put_back(original.part, &self.root)).collect())
    }

    fn resume(&self, session: &Summary, _: &Utf8Path, _: &dyn Originals) -> Result<Invocation, RestorerError> {
        Ok(Invocation::new(["--resume", session.native_id.as_str()]).without(NESTING_MARKERS))
    }
}
