//! Finds the files of each app's conversations and offers them.

use std::fs::{self, File};
use std::io::{self, Read};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{ArchiveSource, Checkpoint, Discovery, Problem, RecordSink, SourceError};

use super::layout::{APPS, GENERATED, HISTORY, Kind, Place, SUMMARIES};
use super::{database, log};
use crate::common::{files, shared_log, sqlite};

/// How much of a loose file is searched for a step.
const SNIFFED_BYTES: u64 = 1 << 20;

pub(super) struct Folders {
    pub(super) root: Utf8PathBuf,
}

impl Folders {
    fn place<'a>(&self, path: &'a Utf8Path) -> Option<Place<'a>> {
        Place::of(path.strip_prefix(&self.root).ok()?).filter(|place| place.kind != Kind::Metadata)
    }

    fn walk(&self, folder: &Utf8Path, depth: usize, found: &mut Discovery) {
        files::walk(folder, depth, &|path| self.place(&folder.join(path)).is_some(), found);
    }

    /// Each conversation's folder is entered by name, since its `scratch` can hold a whole project.
    fn walk_brain(&self, brain: &Utf8Path, found: &mut Discovery) -> io::Result<()> {
        for entry in brain.read_dir_utf8()? {
            match entry {
                Ok(conversation) => {
                    self.walk(conversation.path(), 1, found);
                    self.walk(&conversation.path().join(GENERATED), 3, found);
                }
                Err(error) => found.problems.push(Problem::new(brain, SourceError::from(error))),
            }
        }
        Ok(())
    }
}

impl ArchiveSource for Folders {
    fn discover(&self) -> Discovery {
        let mut found = Discovery::default();
        for app in APPS.map(|app| self.root.join(app)) {
            files::single(app.join(SUMMARIES), &mut found);
            files::single(app.join(HISTORY), &mut found);
            self.walk(&app.join("conversations"), 1, &mut found);
            self.walk(&app.join("implicit"), 1, &mut found);
            let brain = app.join("brain");
            found.folders.push(brain.clone());
            if brain.is_dir()
                && let Err(error) = self.walk_brain(&brain, &mut found)
            {
                found.problems.push(Problem::new(brain, SourceError::from(error)));
            }
        }
        found.sources.iter_mut().filter(|source| source.path.extension() == Some("db")).for_each(sqlite::restamp);
        found
    }

    fn source_for(&self, changed: &Utf8Path) -> Option<Utf8PathBuf> {
        [changed.to_owned(), sqlite::database_of(changed)].into_iter().find(|path| self.place(path).is_some())
    }

    fn read(
        &self,
        path: &Utf8Path,
        from: Option<&Checkpoint>,
        sink: &mut dyn RecordSink,
    ) -> Result<Option<Checkpoint>, SourceError> {
        let place = self.place(path).ok_or_else(|| SourceError::Invalid("is not one of Antigravity's files".into()))?;
        if place.kind == Kind::Encrypted && has_only_empty_logs(path) {
            sink.warn("is encrypted and its conversation's log is empty, so it is kept but cannot be shown");
        }
        match place.kind {
            Kind::Summaries => database::offer_summaries(path, &place, from, sink).map(Some),
            Kind::History => {
                shared_log::offer(&fs::read(path)?, &place.part().name, "conversationId", from, sink).map(Some)
            }
            Kind::Database => database::offer_conversation(path, &place.part(), sink).map(|()| None),
            _ => files::offer(path, &place.part(), sink).map(|()| None),
        }
    }

    fn read_loose(&self, path: &Utf8Path, sink: &mut dyn RecordSink) -> Result<bool, SourceError> {
        let stem = path.file_stem().unwrap_or_default();
        let usual = if sqlite::is_database(path)? {
            if !database::is_conversation(path) {
                return Ok(false);
            }
            format!("{}/conversations/_.db", APPS[0])
        } else {
            // A log can begin in the middle of a line.
            let mut opening = files::lines(File::open(path)?.take(SNIFFED_BYTES)).take(3).map_while(Result::ok);
            if !opening.any(|line| log::is_step(&line)) {
                return Ok(false);
            }
            let name = if stem == "transcript" { stem } else { "transcript_full" };
            format!("{}/brain/_/{GENERATED}/logs/{name}.jsonl", APPS[0])
        };
        // A conversation's id is only in its path. Away from there, the file's name stands in.
        let absolute = path.canonicalize_utf8().unwrap_or_else(|_| path.to_owned());
        let folder = absolute.iter().rev().skip_while(|name| *name != GENERATED).nth(1);
        let Some(place) = Place::of(usual.as_ref()) else { return Ok(false) };
        let part = place.part_for(folder.unwrap_or(stem));
        match place.kind {
            Kind::Database => database::offer_conversation(path, &part, sink)?,
            _ => files::offer(path, &part, sink)?,
        }
        Ok(true)
    }
}

/// Whether the conversation whose state is at `state` has a log, but nothing in it.
fn has_only_empty_logs(state: &Utf8Path) -> bool {
    let (Some(app), Some(id)) = (state.ancestors().nth(2), state.file_stem()) else { return false };
    let size =
        |name| fs::metadata(app.join(format!("brain/{id}/{GENERATED}/logs/{name}.jsonl"))).ok().map(|log| log.len());
    size("transcript_full").max(size("transcript")) == Some(0)
}
