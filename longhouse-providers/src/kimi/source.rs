//! Finds the files of each session, in `sessions/<workspace>/<id>/`.
//!
//! The agent `main` is the session. Any other is a subagent, with the id `<session>/<agent>`.

use std::fs::File;
use std::io::Read;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{ArchiveSource, Checkpoint, Discovery, NativeId, Part, RecordSink, SourceError};

use super::wire::Line;
use crate::common::files;

pub(super) const WIRE: &str = "wire.jsonl";
pub(super) const STATE: &str = "state.json";

/// Enough of a file to hold the record with which a log begins.
const START_BYTES: u64 = 4 << 10;

pub(super) struct Home {
    pub(super) root: Utf8PathBuf,
    sessions: Utf8PathBuf,
}

impl Home {
    pub(super) fn at(root: &Utf8Path) -> Self {
        Self { root: root.to_owned(), sessions: root.join("sessions") }
    }

    fn part_at(&self, path: &Utf8Path) -> Option<Part> {
        part_for(path.strip_prefix(&self.sessions).ok()?)
    }
}

fn agent_id(session: &str, agent: &str) -> NativeId {
    NativeId::new(if agent == "main" { session.to_owned() } else { format!("{session}/{agent}") })
}

/// The part that a path under `sessions` holds, if it is one that is kept.
fn part_for(relative: &Utf8Path) -> Option<Part> {
    let part = match relative.iter().collect::<Vec<_>>()[..] {
        [_, session, STATE] => Part::sidecar(NativeId::new(session), STATE),
        [_, session, "agents", agent, WIRE] => Part::transcript(agent_id(session, agent), WIRE),
        // Images, plans and long outputs, which the log only names.
        [_, session, "agents", agent, folder @ ("blobs" | "plans" | "tool-results"), name] => {
            Part::sidecar(agent_id(session, agent), format!("{folder}/{name}"))
        }
        _ => return None,
    };
    Some(part.at(Utf8Path::new("sessions").join(relative)))
}

impl ArchiveSource for Home {
    fn discover(&self) -> Discovery {
        let mut found = Discovery::default();
        files::walk(&self.sessions, 6, &|relative| part_for(relative).is_some(), &mut found);
        found
    }

    fn locations(&self) -> Option<Vec<Utf8PathBuf>> {
        Some(vec![self.sessions.clone()])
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
        let part = self.part_at(path).ok_or_else(|| SourceError::Invalid("is not a file of a session".into()))?;
        files::offer(path, &part, sink).map(|()| None)
    }

    /// A log does not hold its session's id. Out of its folder, it goes by the time at which it was begun.
    fn read_loose(&self, path: &Utf8Path, sink: &mut dyn RecordSink) -> Result<bool, SourceError> {
        let first = files::lines(File::open(path)?.take(START_BYTES)).next().transpose()?.unwrap_or_default();
        let header = serde_json::from_slice::<Line>(&first).ok().filter(|line| &*line.kind == "metadata");
        let Some(created) = header.and_then(|header| header.protocol_version.and(header.created_at)) else {
            return Ok(false);
        };
        let session = match path.iter().collect::<Vec<_>>()[..] {
            [.., session, "agents", agent, WIRE] => agent_id(session, agent),
            _ => NativeId::new(format!("wire-{created}")),
        };
        files::offer(path, &Part::transcript(session, WIRE), sink).map(|()| true)
    }
}
