//! Finds session files and offers them.
//!
//! ```text
//! session-state/<id>/events.jsonl    a session, with its subagents
//! session-state/<id>/workspace.yaml  its name, folder and branch
//! session-state/<id>/plan.md         the plan that the model keeps
//! session-state/<id>.jsonl           a session, before each had a folder
//! ```

use std::fs::File;
use std::io::Read;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{ArchiveSource, Checkpoint, Discovery, NativeId, Part, RecordSink, SourceError};

use super::wire::{Data, Line};
use crate::common::files;
use crate::common::wire::try_parse;

const SESSIONS: &str = "session-state";
const EVENTS: &str = "events.jsonl";
pub(super) const WORKSPACE: &str = "workspace.yaml";
const PLAN: &str = "plan.md";
const MAX_HEADER_BYTES: u64 = 64 << 10;

/// One of the CLI's folders.
#[derive(Clone)]
pub(super) struct Store {
    pub(super) root: Utf8PathBuf,
}

impl Store {
    pub(super) fn at(root: &Utf8Path) -> Self {
        Self { root: root.to_owned() }
    }

    fn part_at(&self, path: &Utf8Path) -> Option<Part> {
        part(path.strip_prefix(self.root.join(SESSIONS)).ok()?)
    }
}

/// The part at this path within `session-state`.
fn part(relative: &Utf8Path) -> Option<Part> {
    let part = match relative.iter().collect::<Vec<_>>()[..] {
        [first, ..] if first.starts_with('.') => return None,
        [id, EVENTS] => Part::transcript(NativeId::new(id), EVENTS),
        [id, name @ (WORKSPACE | PLAN)] => Part::sidecar(NativeId::new(id), name),
        [name] => Part::transcript(NativeId::new(name.strip_suffix(".jsonl")?), EVENTS),
        _ => return None,
    };
    Some(part.at(Utf8Path::new(SESSIONS).join(relative)))
}

impl ArchiveSource for Store {
    fn discover(&self) -> Discovery {
        let mut found = Discovery::default();
        files::walk(&self.root.join(SESSIONS), 2, &|relative| part(relative).is_some(), &mut found);
        found
    }

    fn locations(&self) -> Option<Vec<Utf8PathBuf>> {
        Some(vec![self.root.clone()])
    }

    fn source_for(&self, changed: &Utf8Path) -> Option<Utf8PathBuf> {
        self.part_at(changed).map(|_| changed.to_owned())
    }

    fn read(
        &self,
        path: &Utf8Path,
        _from: Option<&Checkpoint>,
        sink: &mut dyn RecordSink,
    ) -> Result<Option<Checkpoint>, SourceError> {
        let part = self.part_at(path).ok_or_else(|| SourceError::Invalid("is not a session's file".into()))?;
        files::offer(path, &part, sink).map(|()| None)
    }

    fn read_loose(&self, path: &Utf8Path, sink: &mut dyn RecordSink) -> Result<bool, SourceError> {
        let first = files::lines(File::open(path)?.take(MAX_HEADER_BYTES)).next().transpose()?;
        let Some(session) = first.as_deref().and_then(started_session) else { return Ok(false) };
        files::offer(path, &Part::transcript(session, EVENTS), sink).map(|()| true)
    }
}

fn started_session(line: &[u8]) -> Option<NativeId> {
    let line = serde_json::from_slice::<Line>(line).ok().filter(|line| &*line.kind == "session.start")?;
    try_parse::<String>(try_parse::<Data>(line.data)?.session_id).filter(|id| !id.is_empty()).map(NativeId::new)
}
