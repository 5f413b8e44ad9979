//! Putting a session back. The CLI needs only its files, and finds it by id from any folder.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::control::Level;
use longhouse_core::{
    Invocation, LastRun, NativeId, Originals, ProfileFolder, RestoreStep, Restorer, RestorerError, Summary,
};
use serde_json::Value;

use super::HOME_VARIABLE;
use super::source::Store;
use crate::common::last_run::{other_root, scan, transcripts};

impl Restorer for Store {
    fn level(&self) -> Level {
        Level::Verified
    }

    fn steps(&self, session: &NativeId, kept: &dyn Originals) -> Result<Vec<RestoreStep>, RestorerError> {
        Ok(kept.parts(session)?.into_iter().map(|original| RestoreStep::put_back(original.part, &self.root)).collect())
    }

    fn resume(&self, session: &Summary, _: &Utf8Path, _: &dyn Originals) -> Result<Invocation, RestorerError> {
        Ok(Invocation::new([format!("--resume={}", session.native_id).as_str()]))
    }

    fn last_run(&self, session: &NativeId, kept: &dyn Originals) -> Result<LastRun, RestorerError> {
        let mut last = LastRun::default();
        let Some(transcript) = transcripts(session, kept)?.pop() else { return Ok(last) };
        scan(&transcript, kept, &["\"cwd\""], |event: Value| {
            let folder = match event["type"].as_str() {
                Some("session.start" | "session.resume") => event["data"]["context"]["cwd"].as_str(),
                Some("session.context_changed") => event["data"]["cwd"].as_str(),
                _ => None,
            };
            last.folder = folder.map(Utf8PathBuf::from).or(last.folder.take());
        })?;
        last.profile = other_root(&transcript, &self.root)
            .map(|root| ProfileFolder::new(HOME_VARIABLE, Some(root.to_string()), Self { root }));
        Ok(last)
    }
}
