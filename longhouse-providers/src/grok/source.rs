//! Finds the files of each session, in `sessions/<encoded folder>/<id>/`.

use std::fs::File;
use std::io::Read;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{ArchiveSource, Checkpoint, Discovery, Framing, NativeId, Part, RecordSink, SourceError};

use super::tokens;
use super::wire::Line;
use crate::common::files;

pub(super) const UPDATES: &str = "updates.jsonl";
pub(super) const SUMMARY: &str = "summary.json";
pub(super) const CHECKPOINTS: &str = "compaction_checkpoints";
/// What the model is sent. It says nothing new, but Grok resumes from it.
const CHAT_HISTORY: &str = "chat_history.jsonl";

/// How much of a file is searched for a first record, to tell whether the file is Grok's.
const START_BYTES: u64 = 1 << 20;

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

/// The part that a path under `sessions` holds, if it is one that is kept.
fn part_for(relative: &Utf8Path) -> Option<Part> {
    let part = match relative.iter().collect::<Vec<_>>()[..] {
        [_, id, UPDATES] => Part::transcript(NativeId::new(id), UPDATES),
        [_, id, CHAT_HISTORY] => Part::sidecar(NativeId::new(id), CHAT_HISTORY).framed(Framing::Lines),
        [_, id, name @ (SUMMARY | "plan.md" | "plan.json" | "plan_mode.json")] => {
            Part::sidecar(NativeId::new(id), name)
        }
        [_, id, CHECKPOINTS, name] if name.ends_with(".json") => {
            Part::sidecar(NativeId::new(id), format!("{CHECKPOINTS}/{name}"))
        }
        _ => return None,
    };
    Some(part.at(Utf8Path::new("sessions").join(relative)))
}

impl ArchiveSource for Home {
    fn discover(&self) -> Discovery {
        let mut found = Discovery::default();
        files::walk(&self.sessions, 4, &|relative| part_for(relative).is_some(), &mut found);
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
        from: Option<&Checkpoint>,
        sink: &mut dyn RecordSink,
    ) -> Result<Option<Checkpoint>, SourceError> {
        let part = self.part_at(path).ok_or_else(|| SourceError::Invalid("is not a file of a session".into()))?;
        files::offer(path, &part, sink)?;
        (part.name == UPDATES).then(|| tokens::offer_shared_turns(path, from, &part, &self.sessions, sink)).transpose()
    }

    fn read_loose(&self, path: &Utf8Path, sink: &mut dyn RecordSink) -> Result<bool, SourceError> {
        let Some(first) = files::lines(File::open(path)?.take(START_BYTES)).next().transpose()? else {
            return Ok(false);
        };
        // A bare stream of ACP has no `timestamp`.
        let line = serde_json::from_slice::<Line>(&first).ok().filter(|line| line.timestamp.0.is_some());
        let Some(session) = line.and_then(|line| line.params?.session_id) else { return Ok(false) };
        files::offer(path, &Part::transcript(NativeId::new(session), UPDATES), sink).map(|()| true)
    }
}
