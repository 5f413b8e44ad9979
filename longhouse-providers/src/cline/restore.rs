//! Putting a session back. Cline finds one by its manifest, even if its database does not list it.

use camino::Utf8Path;
use longhouse_core::control::Level;
use longhouse_core::{
    Framing, Invocation, LastRun, NativeId, Originals, ProfileFolder, RestoreStep, Restorer, RestorerError, Summary,
};

use super::source::{Data, MANIFEST};
use super::{DATA_VARIABLE, document};
use crate::common::last_run::{other_root, transcripts};

/// How a prompt's mode appears in the JSON of its message.
const MODE_MARK: &str = r#""<user_input mode=\""#;

impl Data {
    /// Cline opens the messages at the absolute path in the manifest, so that must name this folder.
    fn with_own_path(&self, manifest: String, session: &NativeId) -> String {
        let stored = serde_json::from_str::<serde_json::Value>(&manifest).ok();
        let Some(old) = stored.as_ref().and_then(|stored| stored.get("messages_path")) else { return manifest };
        let new = self.sessions.join(format!("{session}/{session}.messages.json"));
        manifest.replace(&old.to_string(), &serde_json::Value::from(new.as_str()).to_string())
    }
}

impl Restorer for Data {
    fn level(&self) -> Level {
        Level::Verified
    }

    fn steps(&self, session: &NativeId, kept: &dyn Originals) -> Result<Vec<RestoreStep>, RestorerError> {
        let mut steps = Vec::new();
        for original in kept.parts(session)? {
            let path = original.part.path.strip_prefix("sessions").unwrap_or(&original.part.path).to_owned();
            let (root, part) = (self.sessions.clone(), original.part);
            steps.push(if part.framing != Framing::Rows {
                RestoreStep::Copy { root, part: part.at(path) }
            } else if root.join(&path) == original.origin && original.origin.exists() {
                RestoreStep::InPlace(original.origin)
            } else {
                let text = document::join(&kept.rows(&part)?);
                let text =
                    text.ok_or_else(|| RestorerError::Impossible(format!("its {} was not kept whole", part.name)))?;
                let text = if part.name == MANIFEST { self.with_own_path(text, session) } else { text };
                RestoreStep::Write { root, path, bytes: text.into_bytes() }
            });
        }
        Ok(steps)
    }

    fn resume(&self, session: &Summary, _: &Utf8Path, _: &dyn Originals) -> Result<Invocation, RestorerError> {
        Ok(Invocation::new(["--id", session.native_id.as_str()]))
    }

    fn last_run(&self, session: &NativeId, kept: &dyn Originals) -> Result<LastRun, RestorerError> {
        let mut last = LastRun::default();
        let Some(transcript) = transcripts(session, kept)?.pop() else { return Ok(last) };
        let messages = document::join(&kept.rows(&transcript.part)?).unwrap_or_default();
        if messages.rsplit_once(MODE_MARK).is_some_and(|(_, mode)| mode.starts_with("plan")) {
            last.arguments.push("--plan".into());
        }
        let root = other_root(&transcript, &self.root).filter(|_| !transcript.origin.starts_with(&self.sessions));
        last.profile = root.map(|root| ProfileFolder::new(DATA_VARIABLE, Some(root.to_string()), Self::at(&root)));
        Ok(last)
    }
}
