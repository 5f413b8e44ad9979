//! Finds the documents of each session, in `sessions/<id>/`. The databases beside them are never opened.

use std::fs::{self, File};
use std::io::Read;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{ArchiveSource, Checkpoint, Discovery, Framing, NativeId, Part, RecordSink, Row, SourceError};
use memchr::memmem;

use super::decode::Header;
use super::document;
use crate::common::files;

pub(super) const TRANSCRIPT: &str = "messages";
pub(super) const MANIFEST: &str = "manifest";
pub(super) const COMPACTION: &str = "compaction";

/// A document that is not whole this soon after a write is still being written.
const WRITE_TIME: Duration = Duration::from_secs(5);
/// Enough of a document to hold the fields before its messages.
const START_BYTES: u64 = 2 << 10;

#[derive(Clone)]
pub(super) struct Data {
    pub(super) root: Utf8PathBuf,
    pub(super) sessions: Utf8PathBuf,
}

impl Data {
    pub(super) fn at(root: &Utf8Path) -> Self {
        Self { root: root.to_owned(), sessions: root.join("sessions") }
    }

    fn part_at(&self, path: &Utf8Path) -> Option<Part> {
        part_for(path.strip_prefix(&self.sessions).ok()?)
    }
}

/// The part that a path under `sessions` holds. A subagent's messages lie in its top session's folder.
fn part_for(relative: &Utf8Path) -> Option<Part> {
    let [id, name] = relative.iter().collect::<Vec<_>>()[..] else { return None };
    let part = match (name.strip_prefix(id), name.strip_suffix(".messages.json")) {
        (Some(".json"), _) => Part::sidecar(NativeId::new(id), MANIFEST).framed(Framing::Rows),
        (Some(".compaction.json"), _) => Part::sidecar(NativeId::new(id), COMPACTION),
        (Some(".messages.json"), _) => transcript(id),
        (_, Some(agent)) => transcript(&format!("{id}__{agent}")),
        _ => return None,
    };
    Some(part.at(Utf8Path::new("sessions").join(relative)))
}

fn transcript(id: &str) -> Part {
    Part::transcript(NativeId::new(id), TRANSCRIPT).framed(Framing::Rows)
}

impl ArchiveSource for Data {
    fn discover(&self) -> Discovery {
        let mut found = Discovery::default();
        files::walk(&self.sessions, 2, &|relative| part_for(relative).is_some(), &mut found);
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
        let mut part = self.part_at(path).ok_or_else(|| SourceError::Invalid("is not a file of a session".into()))?;
        if part.framing == Framing::Whole {
            return files::offer(path, &part, sink).map(|()| None);
        }
        let is_subagent = part.path.iter().nth(1) != Some(part.session.as_str());
        let (rows, header) = rows_of(path, is_subagent.then(|| folder_in_manifest(path)).flatten(), sink)?;
        // The id of a teammate's task is not the one that its file's name suggests.
        if let Some(id) = header.session_id.filter(|id| is_subagent && id.contains("__")) {
            part.session = NativeId::new(id);
        }
        sink.rows(&part, &rows).map(|()| None)
    }

    fn read_loose(&self, path: &Utf8Path, sink: &mut dyn RecordSink) -> Result<bool, SourceError> {
        let mut start = Vec::new();
        File::open(path)?.take(START_BYTES).read_to_end(&mut start)?;
        let has_field = |name| memmem::find(&start, format!("\"{name}\":").as_bytes()).is_some();
        if !["updated_at", "agent", "sessionId", "messages"].into_iter().all(has_field) {
            return Ok(false);
        }
        let (rows, header) = rows_of(path, folder_in_manifest(path), sink)?;
        let Some(id) = header.session_id else { return Ok(false) };
        sink.rows(&transcript(&id), &rows).map(|()| true)
    }
}

fn rows_of(path: &Utf8Path, cwd: Option<String>, sink: &mut dyn RecordSink) -> Result<(Vec<Row>, Header), SourceError> {
    let bytes = fs::read(path)?;
    let text = String::from_utf8_lossy(&bytes);
    let (rows, outline) = document::split(&text, cwd.clone()).or_else(|error| {
        // Offered now, the messages that are not yet written again would be kept a second time.
        if fs::metadata(path)?.modified()?.elapsed().is_ok_and(|age| age < WRITE_TIME) {
            return Err(SourceError::Busy("is being written".into()));
        }
        let closed = document::close_after_last_message(&text).filter(|_| error.is_eof());
        let salvaged = closed.and_then(|closed| document::split(&closed, cwd).ok());
        let salvaged =
            salvaged.ok_or_else(|| SourceError::Invalid(format!("is not a whole JSON document: {error}")))?;
        sink.warn("was cut short, and is read up to its last whole message");
        Ok(salvaged)
    })?;
    Ok((rows, Header::parse(&outline).unwrap_or_default()))
}

fn folder_in_manifest(messages: &Utf8Path) -> Option<String> {
    let id = messages.parent()?.file_name()?;
    Header::parse(&fs::read_to_string(messages.with_file_name(format!("{id}.json"))).ok()?).ok()?.cwd
}
