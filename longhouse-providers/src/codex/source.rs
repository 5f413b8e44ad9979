//! Where Codex keeps its sessions. Its databases are only an index of these files, and are not read.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{ArchiveSource, Checkpoint, Discovery, RecordSink, SourceError};

use super::rollout_file::{Identity, RolloutFile, UUID_LENGTH, is_rollout, part_without_header};
use crate::common::uuid::is_uuid;
use crate::common::{files, shared_log, unknown_format};

pub(super) const TITLES: &str = "session_index.jsonl";
pub(super) const HISTORY: &str = "history.jsonl";
/// The files that all sessions share, and the field that names a line's session.
const SHARED: [(&str, &str); 2] = [(TITLES, "id"), (HISTORY, "session_id")];
const FOLDERS: [&str; 2] = ["sessions", "archived_sessions"];
/// `YYYY/MM/DD/rollout-….jsonl`.
const DEPTH: usize = 4;

pub(super) struct Home {
    root: Utf8PathBuf,
}

impl Home {
    pub(super) fn new(root: Utf8PathBuf) -> Self {
        Self { root }
    }

    /// The latest file of a thread, wherever it lies.
    #[cfg(feature = "control")]
    pub(super) fn newest_rollout(&self, thread: &longhouse_core::NativeId) -> Option<Utf8PathBuf> {
        let is_of_thread =
            |path: &Utf8Path| is_rollout(path) && super::rollout_file::thread_id(path) == Some(thread.as_str());
        let mut found = Discovery::default();
        FOLDERS.iter().for_each(|folder| files::walk(&self.root.join(folder), DEPTH, &is_of_thread, &mut found));
        found.sources.into_iter().map(|source| source.path).max_by(|a, b| a.file_name().cmp(&b.file_name()))
    }

    /// The path from the root, if it is that of a file which may be read.
    fn locate<'a>(&self, path: &'a Utf8Path) -> Option<&'a Utf8Path> {
        let relative = path.strip_prefix(&self.root).ok()?;
        let in_folder = |folder| relative.strip_prefix(folder).is_ok_and(|rest| rest.iter().count() <= DEPTH);
        let is_shared = SHARED.iter().any(|(name, _)| relative == *name);
        (is_shared || (may_hold_a_session(relative) && FOLDERS.iter().any(in_folder))).then_some(relative)
    }
}

/// A rollout, or a file that is reported because it looks like one in another format.
fn may_hold_a_session(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let names_a_thread = || (0..name.len()).filter_map(|start| name.get(start..start + UUID_LENGTH)).any(is_uuid);
    is_rollout(path) || (name.starts_with("rollout-") || names_a_thread()) && !unknown_format::is_auxiliary(path)
}

impl ArchiveSource for Home {
    fn discover(&self) -> Discovery {
        let mut found = Discovery::default();
        for folder in FOLDERS {
            files::walk(&self.root.join(folder), DEPTH, &may_hold_a_session, &mut found);
        }
        for (name, _) in SHARED {
            files::add_file(self.root.join(name), &mut found);
        }
        found
    }

    fn locations(&self) -> Option<Vec<Utf8PathBuf>> {
        Some(vec![self.root.clone()])
    }

    fn source_for(&self, changed: &Utf8Path) -> Option<Utf8PathBuf> {
        self.locate(changed).map(|_| changed.to_owned())
    }

    fn read(
        &self,
        path: &Utf8Path,
        from: Option<&Checkpoint>,
        sink: &mut dyn RecordSink,
    ) -> Result<Option<Checkpoint>, SourceError> {
        let relative = self.locate(path).ok_or_else(|| SourceError::Invalid("is not a Codex session file".into()))?;
        if let Some((name, key)) = SHARED.iter().find(|(name, _)| relative == *name) {
            return shared_log::offer(&fs::read(path)?, name, key, from, sink).map(Some);
        }
        if !is_rollout(relative) {
            return Err(unknown_format::error());
        }
        let mut file = RolloutFile::open(path)?;
        file.check_expansion()?;
        match file.identify(relative)? {
            Identity::Known(part) => sink.file(&part, &mut file)?,
            Identity::NoHeader => sink.file(&part_without_header(relative)?, &mut file)?,
            Identity::Pending => {}
        }
        Ok(None)
    }

    fn read_loose(&self, path: &Utf8Path, sink: &mut dyn RecordSink) -> Result<bool, SourceError> {
        let mut file = RolloutFile::open(path)?;
        let Identity::Known(part) = file.identify(path.file_name().unwrap_or_default().into())? else {
            return Ok(false);
        };
        file.check_expansion()?;
        sink.file(&part, &mut file).map(|()| true)
    }
}
