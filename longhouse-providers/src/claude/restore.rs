//! Putting a session back. Claude Code needs nothing but its files, and finds them from any folder.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::control::Level;
use longhouse_core::{
    Invocation, LastRun, NativeId, Originals, ProfileFolder, RestoreStep, Restorer, RestorerError, Summary,
};
use serde::Deserialize;

use crate::common::last_run::{other_root, scan, transcripts};

/// With either inherited, Claude Code takes itself for a nested agent and may write no transcript.
const NESTING_MARKERS: [&str; 2] = ["CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION"];

pub(super) struct Restore {
    pub(super) root: Utf8PathBuf,
    pub(super) home: Utf8PathBuf,
}

/// What a prompt, or the record of a `/cd`, says of where and how the session ran.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RunSettings {
    cwd: Option<Utf8PathBuf>,
    relocated_cwd: Option<Utf8PathBuf>,
    permission_mode: Option<String>,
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

    fn last_run(&self, session: &NativeId, kept: &dyn Originals) -> Result<LastRun, RestorerError> {
        let mut last = LastRun::default();
        // Where no mode is recorded, it is the default one, which asks.
        last.restricted = true;
        let Some(transcript) = transcripts(session, kept)?.into_iter().next() else { return Ok(last) };
        scan(&transcript, kept, &["\"permissionMode\"", "\"relocatedCwd\""], |settings: RunSettings| {
            if let Some(folder) = settings.relocated_cwd {
                last.folder = Some(folder);
            } else if let Some(cwd) = settings.cwd {
                // A record's `cwd` also follows the agent's shell into subfolders, which moves no session.
                let is_inside = last.folder.as_ref().is_some_and(|folder| cwd.starts_with(folder));
                if !is_inside {
                    last.folder = Some(cwd);
                }
            }
            if let Some(mode) = settings.permission_mode {
                last.restricted = mode != "bypassPermissions";
                last.arguments = vec![format!("--permission-mode={mode}")];
            }
        })?;
        last.profile = other_root(&transcript, &self.root).map(|root| {
            // Naming the default folder would make Claude Code look elsewhere for `.claude.json`.
            let value = (root != self.home.join(".claude")).then(|| root.to_string());
            ProfileFolder::new("CLAUDE_CONFIG_DIR", value, Self { root, home: self.home.clone() })
        });
        Ok(last)
    }
}
