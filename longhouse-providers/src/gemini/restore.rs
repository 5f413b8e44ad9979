//! Putting a session back. The CLI finds a project's sessions by its `.project_root`, and those of no other.

use camino::Utf8Path;
use longhouse_core::control::Level;
use longhouse_core::{
    Invocation, LastRun, NativeId, Originals, ProfileFolder, RestoreStep, Restorer, RestorerError, Summary,
};

use super::source::Store;
use super::{FOLDER, HOME_VARIABLE};
use crate::common::last_run::{other_root, transcripts};

impl Restorer for Store {
    fn level(&self) -> Level {
        Level::Verified
    }

    fn steps(&self, session: &NativeId, kept: &dyn Originals) -> Result<Vec<RestoreStep>, RestorerError> {
        Ok(kept.parts(session)?.into_iter().map(|original| RestoreStep::put_back(original.part, &self.root)).collect())
    }

    fn resume(&self, session: &Summary, folder: &Utf8Path, _: &dyn Originals) -> Result<Invocation, RestorerError> {
        resume_in_own_folder("Gemini CLI", session, folder)
    }

    fn last_run(&self, session: &NativeId, kept: &dyn Originals) -> Result<LastRun, RestorerError> {
        let mut last = LastRun::default();
        let root = transcripts(session, kept)?.pop().and_then(|transcript| other_root(&transcript, &self.root));
        if let Some(root) = root.filter(|root| root.ends_with(FOLDER)) {
            let home = root.parent().map(Utf8Path::to_string);
            last.profile = Some(ProfileFolder::new(HOME_VARIABLE, home, Self { root }));
        }
        Ok(last)
    }
}

/// `--resume ID`, for a CLI that looks only among the sessions of the folder that it is started in.
pub(crate) fn resume_in_own_folder(
    cli: &str,
    session: &Summary,
    folder: &Utf8Path,
) -> Result<Invocation, RestorerError> {
    let is_here = |own: &str| folder == own || folder.canonicalize_utf8().is_ok_and(|real| real == own);
    match session.cwd.as_deref() {
        Some(own) if !is_here(own) => Err(RestorerError::Impossible(format!(
            "{cli} finds it only from {own}; make that folder, or start a new session from `longhouse handoff`"
        ))),
        _ => Ok(Invocation::new(["--resume", session.native_id.as_str()])),
    }
}
