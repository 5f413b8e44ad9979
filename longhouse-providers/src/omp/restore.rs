//! Putting a session back. Both programs open one by the path of its file.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::control::Level;
use longhouse_core::{
    Environment, Framing, Invocation, LastRun, NativeId, Original, Originals, Part, ProfileFolder, RestoreStep,
    Restorer, RestorerError, Role, Summary,
};

use super::blobs;
use super::layout::{Flavour, Layout};
use crate::common::last_run::transcripts;

impl Layout {
    /// The sessions folder for a part, and the part with its path from there.
    ///
    /// It is the folder that the part came from, if that is still one of ours. What `omp gc` put
    /// away goes back among the sessions in use.
    fn destination(&self, original: Original) -> (Utf8PathBuf, Part) {
        let folder = self.locate(&original.origin).map_or_else(|| self.folders[0].clone(), |(folder, _)| folder);
        if blobs::is_blob(&original.part) {
            return (folder.root, original.part);
        }
        let sessions = match folder.path.ancestors().nth(2) {
            Some(root) if folder.path.ends_with("archive/sessions") => root.join("sessions"),
            _ => folder.path.clone(),
        };
        let path = original.part.path.strip_prefix("sessions").unwrap_or(&original.part.path).to_owned();
        (sessions, original.part.at(path))
    }
}

impl Restorer for Layout {
    fn level(&self) -> Level {
        Level::Verified
    }

    fn steps(&self, session: &NativeId, kept: &dyn Originals) -> Result<Vec<RestoreStep>, RestorerError> {
        // Rows are our own note of a subagent's parent, and were never a file.
        let files = kept.parts(session)?.into_iter().filter(|original| original.part.framing != Framing::Rows);
        Ok(files.map(|file| self.destination(file)).map(|(root, part)| RestoreStep::Copy { root, part }).collect())
    }

    fn resume(&self, session: &Summary, _: &Utf8Path, kept: &dyn Originals) -> Result<Invocation, RestorerError> {
        let mut originals = kept.parts(&session.native_id)?.into_iter();
        let transcript = originals.find(|original| original.part.role == Role::Transcript);
        let transcript = transcript.ok_or_else(|| RestorerError::Impossible("its file was never kept".into()))?;
        // A profile has its own sign-in, settings and images.
        let profile = self.locate(&transcript.origin).and_then(|(folder, _)| folder.profile);
        let profile = profile.iter().flat_map(|name| ["--profile", name]);
        let (root, part) = self.destination(transcript);
        let flag = match self.flavour {
            Flavour::Omp => "--resume",
            Flavour::Pi => "--session",
        };
        Ok(Invocation::new(profile.chain([flag, root.join(part.path).as_str()])))
    }

    fn last_run(&self, session: &NativeId, kept: &dyn Originals) -> Result<LastRun, RestorerError> {
        let mut last = LastRun::default();
        let Some(transcript) = transcripts(session, kept)?.pop() else { return Ok(last) };
        let root = transcript.root().filter(|root| root.join("sessions").is_dir() && !root.ends_with("archive"));
        if let Some(root) = root.filter(|_| self.locate(&transcript.origin).is_none()) {
            let own = Self::new(self.flavour, &Environment::new(root).with("PI_CODING_AGENT_DIR", root.as_str()));
            last.profile = Some(ProfileFolder::new("PI_CODING_AGENT_DIR", Some(root.to_string()), own));
        }
        Ok(last)
    }
}
