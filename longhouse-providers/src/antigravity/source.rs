//! Finds the files of each app's conversations and offers them.

use std::fs::{self, File};
use std::io::{self, Read};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{ArchiveSource, Checkpoint, Discovery, Problem, RecordSink, SourceError};

use super::layout::{APPS, GENERATED, HISTORY, Kind, KnownFile, SUMMARIES};
use super::{database, log};
use crate::common::{files, shared_log, sqlite, unknown_format};

/// How much of a loose file is searched for a step.
const SNIFFED_BYTES: u64 = 1 << 20;

pub(super) struct Folders {
    pub(super) root: Utf8PathBuf,
}

impl Folders {
    fn classify<'a>(&self, path: &'a Utf8Path) -> Option<KnownFile<'a>> {
        KnownFile::of(path.strip_prefix(&self.root).ok()?).filter(|file| file.kind != Kind::Metadata)
    }

    fn walk(&self, folder: &Utf8Path, depth: usize, found: &mut Discovery) {
        let wanted = |path: &Utf8Path| self.classify(path).is_some() || self.owner_of_unknown(path).is_some();
        files::walk(folder, depth, &|path| wanted(&folder.join(path)), found);
    }

    /// The app's folder and the conversation of a file that lies among states or logs, but has an unknown name.
    fn owner_of_unknown<'a>(&self, path: &'a Utf8Path) -> Option<(Utf8PathBuf, &'a str)> {
        let names: Vec<&str> = path.strip_prefix(&self.root).ok()?.iter().collect();
        let (app, id) = match names[..] {
            _ if unknown_format::is_auxiliary(path) => return None,
            [app, "conversations", file] => (app, file.split('.').next()?),
            [app, "brain", id, GENERATED, "logs", _] => (app, id),
            _ => return None,
        };
        Some((self.root.join(app), id))
    }

    /// Warns if a log or an encrypted state is all there is of a conversation, and nothing in it can be shown.
    fn warn_if_lost(&self, path: &Utf8Path, file: &KnownFile<'_>, sink: &mut dyn RecordSink) {
        let part = file.part();
        let app = self.root.join(part.path.iter().next().unwrap_or_default());
        let id = part.session.as_str();
        let state = app.join(format!("conversations/{id}.pb"));
        let message = match file.kind {
            Kind::Encrypted if path == state => {
                "is encrypted and its conversation has no log, so it is kept but cannot be shown"
            }
            // The state says it where there is one, and otherwise the fuller log.
            Kind::ShortLog if path.with_file_name("transcript_full.jsonl").exists() => return,
            Kind::FullLog | Kind::ShortLog if !state.exists() => {
                "is empty and no database has its steps, so its conversation cannot be shown"
            }
            _ => return,
        };
        if !has_steps(&app, id) {
            sink.warn(message);
        }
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
            files::add_file(app.join(SUMMARIES), &mut found);
            files::add_file(app.join(HISTORY), &mut found);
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
        found.sources.iter_mut().filter(|source| source.path.extension() == Some("db")).for_each(sqlite::include_wal);
        found
    }

    fn locations(&self) -> Option<Vec<Utf8PathBuf>> {
        Some(vec![self.root.clone()])
    }

    fn source_for(&self, changed: &Utf8Path) -> Option<Utf8PathBuf> {
        [changed.to_owned(), sqlite::database_of(changed)].into_iter().find(|path| self.classify(path).is_some())
    }

    fn read(
        &self,
        path: &Utf8Path,
        from: Option<&Checkpoint>,
        sink: &mut dyn RecordSink,
    ) -> Result<Option<Checkpoint>, SourceError> {
        let Some(file) = self.classify(path) else {
            return match self.owner_of_unknown(path) {
                Some((app, id)) if has_steps(&app, id) => Ok(None),
                Some(_) => Err(unknown_format::error()),
                None => Err(SourceError::Invalid("is not one of Antigravity's files".into())),
            };
        };
        self.warn_if_lost(path, &file, sink);
        match file.kind {
            Kind::Summaries => database::offer_summaries(path, &file, from, sink).map(Some),
            Kind::History => {
                shared_log::offer(&fs::read(path)?, &file.part().name, "conversationId", from, sink).map(Some)
            }
            Kind::Database => database::offer_conversation(path, &file.part(), sink).map(|()| None),
            _ => files::offer(path, &file.part(), sink).map(|()| None),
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
        let Some(file) = KnownFile::of(usual.as_ref()) else { return Ok(false) };
        let part = file.part_for(folder.unwrap_or(stem));
        match file.kind {
            Kind::Database => database::offer_conversation(path, &part, sink)?,
            _ => files::offer(path, &part, sink)?,
        }
        Ok(true)
    }
}

/// Whether a conversation has a log with something in it, or a database with steps.
fn has_steps(app: &Utf8Path, id: &str) -> bool {
    let log = |name| app.join(format!("brain/{id}/{GENERATED}/logs/{name}.jsonl"));
    let is_written = |name| fs::metadata(log(name)).is_ok_and(|log| log.len() > 0);
    let database = app.join(format!("conversations/{id}.db"));
    is_written("transcript_full")
        || is_written("transcript")
        || database.is_file() && database::may_have_steps(&database)
}
