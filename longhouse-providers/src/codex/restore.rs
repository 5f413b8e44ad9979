//! Putting a thread back: its rollouts, and those of the threads in which a fork's history lies.

use std::io::Read;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::control::Level;
use longhouse_core::{
    Framing, Invocation, KeptError, LastRun, NativeId, Original, Originals, Part, ProfileFolder, RestoreStep, Restorer,
    RestorerError, Role, Summary,
};

use super::header::Header;
use super::rollout_file::{MAX_HEADER_BYTES, rollout_id};
use crate::common::files;
use crate::common::last_run::{other_root, scan, transcripts};

/// A field of ours in the header of a thread that was carried over. It holds until a turn records its own sandbox.
pub(super) const CARRIED_SANDBOX: &str = "carried_sandbox";

pub(super) struct Restore {
    pub(super) root: Utf8PathBuf,
}

impl Restorer for Restore {
    fn level(&self) -> Level {
        Level::Verified
    }

    fn steps(&self, session: &NativeId, kept: &dyn Originals) -> Result<Vec<RestoreStep>, RestorerError> {
        let originals = kept.parts(session)?;
        let mut steps = Vec::new();
        for Original { part, .. } in &originals {
            if part.role == Role::Transcript {
                steps.extend(base_thread(part, &originals, kept)?.map(RestoreStep::Needs));
            }
            let compressed = self.root.join(format!("{}.zst", part.path));
            if compressed.is_file() {
                steps.push(RestoreStep::InPlace(compressed));
            } else {
                steps.push(RestoreStep::put_back(part.clone(), &self.root));
            }
        }
        Ok(steps)
    }

    fn resume(&self, session: &Summary, folder: &Utf8Path, kept: &dyn Originals) -> Result<Invocation, RestorerError> {
        if !kept.parts(&session.native_id)?.iter().any(|Original { part, .. }| is_json_lines(part)) {
            return Err(RestorerError::Impossible("it is a JSON document, from before Codex could resume".into()));
        }
        // In another folder and without `--cd`, Codex asks which to use, and suggests the old one even if it is gone.
        let own = self.last_run(&session.native_id, kept)?.folder.map(String::from).or(session.cwd.clone());
        let mut arguments = vec!["resume", session.native_id.as_str()];
        if own.as_deref() != Some(folder.as_str()) {
            arguments.extend(["--cd", folder.as_str()]);
        }
        Ok(Invocation::new(arguments))
    }

    fn last_run(&self, session: &NativeId, kept: &dyn Originals) -> Result<LastRun, RestorerError> {
        let mut last = LastRun::default();
        for rollout in transcripts(session, kept)? {
            scan(&rollout, kept, &["\"turn_context\"", CARRIED_SANDBOX], |line: serde_json::Value| {
                let payload = &line["payload"];
                let sandbox = match line["type"].as_str() {
                    Some("turn_context") => payload["sandbox_policy"]["type"].as_str(),
                    Some("session_meta") => payload[CARRIED_SANDBOX].as_str(),
                    _ => return,
                };
                last.folder = payload["cwd"].as_str().map(Utf8PathBuf::from);
                last.arguments = Vec::from_iter(sandbox.map(|sandbox| format!("--sandbox={sandbox}")));
                last.restricted = sandbox != Some("danger-full-access") || payload["approval_policy"] != "never";
            })?;
            let profile = |root: Utf8PathBuf| ProfileFolder::new("CODEX_HOME", Some(root.to_string()), Self { root });
            last.profile = other_root(&rollout, &self.root).map(profile);
        }
        Ok(last)
    }
}

fn is_json_lines(part: &Part) -> bool {
    part.role == Role::Transcript && part.framing == Framing::Lines
}

/// The other thread that holds a rollout's base, or that leads on to it.
///
/// A thread's first file has the thread's id. A revert's has its own, and belongs to an ancestor.
fn base_thread(rollout: &Part, own: &[Original], kept: &dyn Originals) -> Result<Option<NativeId>, KeptError> {
    let line = files::lines(kept.open(rollout)?.take(MAX_HEADER_BYTES)).next().transpose()?.unwrap_or_default();
    let Some(header) = Header::parse(&line) else { return Ok(None) };
    let Some(base) = header.base() else { return Ok(None) };
    if own.iter().any(|original| rollout_id(&original.part.path) == Some(&base.rollout)) {
        return Ok(None);
    }
    let base_thread = NativeId::new(base.rollout);
    let is_kept = !kept.parts(&base_thread)?.is_empty();
    match header.forked_from() {
        Some(parent) if !is_kept => Ok(Some(parent)),
        _ => Ok(Some(base_thread)),
    }
}
