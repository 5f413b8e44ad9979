//! Putting a session back. The CLI needs only its files, and finds it only from its own folder.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::control::Level;
use longhouse_core::{
    Invocation, LastRun, NativeId, Originals, Part, ProfileFolder, RestoreStep, Restorer, RestorerError, Role, Summary,
};

use super::source::Store;
use super::{HOME_VARIABLE, RUNTIME_VARIABLE};
use crate::common::last_run::{other_root, transcripts};
use crate::gemini::restore::resume_in_own_folder;

impl Restorer for Store {
    fn level(&self) -> Level {
        Level::Verified
    }

    fn steps(&self, session: &NativeId, kept: &dyn Originals) -> Result<Vec<RestoreStep>, RestorerError> {
        // A subagent's requests are lines of its top session, and were never a file.
        let files =
            kept.parts(session)?.into_iter().map(|original| original.part).filter(|part| part.role != Role::Index);
        let step = |part: Part| {
            let place = self.root.join(&part.path);
            // The CLI refuses a session that is both archived and in use.
            match twin(&place).filter(|twin| twin.is_file()) {
                Some(twin) => RestoreStep::InPlace(twin),
                None => RestoreStep::put_back(part, &self.root),
            }
        };
        Ok(files.map(step).collect())
    }

    fn resume(&self, session: &Summary, folder: &Utf8Path, _: &dyn Originals) -> Result<Invocation, RestorerError> {
        resume_in_own_folder("Qwen Code", session, folder)
    }

    fn last_run(&self, session: &NativeId, kept: &dyn Originals) -> Result<LastRun, RestorerError> {
        let mut last = LastRun::default();
        if let Some(root) = transcripts(session, kept)?.pop().and_then(|transcript| other_root(&transcript, &self.root))
        {
            let variable = if root.join("settings.json").is_file() { HOME_VARIABLE } else { RUNTIME_VARIABLE };
            last.profile = Some(ProfileFolder::new(variable, Some(root.to_string()), Self { root }));
        }
        Ok(last)
    }
}

/// Where a session's file would be if it were archived, or taken out of the archive.
fn twin(file: &Utf8Path) -> Option<Utf8PathBuf> {
    let (folder, name) = (file.parent()?, file.file_name()?);
    match folder.file_name()? {
        "chats" => Some(folder.join("archive").join(name)),
        "archive" => Some(folder.with_file_name(name)),
        _ => None,
    }
}
