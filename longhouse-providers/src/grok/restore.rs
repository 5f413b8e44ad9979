//! Putting a session back. Grok needs nothing but its files.

use camino::Utf8Path;
use longhouse_core::control::Level;
use longhouse_core::{
    Framing, Invocation, LastRun, NativeId, Originals, ProfileFolder, RestoreStep, Restorer, RestorerError, Summary,
};

use super::HOME_VARIABLE;
use super::source::Home;
use crate::common::last_run::{other_root, transcripts};

impl Restorer for Home {
    fn level(&self) -> Level {
        Level::Verified
    }

    fn steps(&self, session: &NativeId, kept: &dyn Originals) -> Result<Vec<RestoreStep>, RestorerError> {
        // The rows of shared turns were never a file.
        let files = kept.parts(session)?.into_iter().filter(|original| original.part.framing != Framing::Rows);
        Ok(files.map(|file| RestoreStep::put_back(file.part, &self.root)).collect())
    }

    fn resume(&self, session: &Summary, _: &Utf8Path, _: &dyn Originals) -> Result<Invocation, RestorerError> {
        Ok(Invocation::new(["--resume", session.native_id.as_str()]))
    }

    fn last_run(&self, session: &NativeId, kept: &dyn Originals) -> Result<LastRun, RestorerError> {
        let mut last = LastRun::default();
        let root = transcripts(session, kept)?.first().and_then(|transcript| other_root(transcript, &self.root));
        last.profile = root.map(|root| ProfileFolder::new(HOME_VARIABLE, Some(root.to_string()), Self::at(&root)));
        Ok(last)
    }
}
