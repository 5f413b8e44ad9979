//! Offers the sessions of a database that changed since the last read.

use camino::Utf8Path;
use longhouse_core::{Checkpoint, NativeId, RecordSink, SourceError};
use serde::{Deserialize, Serialize};

use super::digests::{self, Digests};
use super::rows::{self, DATABASE_PREFIX};
use super::schema::{self, Schema, Verdict};
use super::tables;
use crate::common::process;
use crate::common::sqlite::{self, Database, PrivateCopy};

/// What a checkpoint holds.
#[derive(Default, Serialize, Deserialize)]
struct Progress {
    sessions: Digests,
    /// The fallback takes seconds, so one that failed is not tried again on the same schema.
    refusal: Option<Refusal>,
}

#[derive(Serialize, Deserialize)]
struct Refusal {
    lacking: String,
    message: String,
}

pub(super) struct Reader<'a> {
    pub(super) path: &'a Utf8Path,
    /// The data folder, which holds the spilled outputs.
    pub(super) root: &'a Utf8Path,
    /// Where to look for `opencode`.
    pub(super) search_path: &'a str,
}

impl Reader<'_> {
    pub(super) fn read(&self, from: Option<&Checkpoint>, sink: &mut dyn RecordSink) -> Result<Checkpoint, SourceError> {
        let mut progress = from.and_then(|from| serde_json::from_slice(&from.0).ok()).unwrap_or_default();
        self.advance(&mut progress, sink)?;
        Ok(Checkpoint(serde_json::to_vec(&progress).expect("progress serialises to JSON")))
    }

    /// Reads once, with no later chance, so a schema that stays unknown is an error.
    pub(super) fn read_whole(&self, sink: &mut dyn RecordSink) -> Result<(), SourceError> {
        let mut progress = Progress::default();
        self.advance(&mut progress, sink)?;
        progress.refusal.map_or(Ok(()), |refusal| Err(SourceError::Invalid(refusal.message)))
    }

    fn advance(&self, progress: &mut Progress, sink: &mut dyn RecordSink) -> Result<(), SourceError> {
        let earlier = progress.refusal.take();
        let mut database = Database::new(self.path);
        match database.read(schema::check)? {
            Verdict::Readable(schema) => self.offer_changes(&mut database, schema, &mut progress.sessions, sink)?,
            Verdict::Lacks(lacking) => {
                progress.refusal = match earlier.filter(|earlier| earlier.lacking == lacking) {
                    None => self.fall_back(lacking, &mut progress.sessions, sink)?,
                    standing => standing,
                };
                progress.refusal.iter().for_each(|refusal| sink.warn(&refusal.message));
            }
            Verdict::Empty => {
                // At its first start, OpenCode makes the file some time before the tables.
                if !sqlite::gains_a_writer(self.path) {
                    sink.warn("is an empty database");
                }
                std::mem::take(&mut progress.sessions).into_keys().for_each(|id| sink.gone(&NativeId::new(id)));
            }
        }
        Ok(())
    }

    /// Reads a copy that OpenCode has migrated, or says why that did not work.
    fn fall_back(
        &self,
        lacking: String,
        known: &mut Digests,
        sink: &mut dyn RecordSink,
    ) -> Result<Option<Refusal>, SourceError> {
        let problem = format!("has an unknown schema (it lacks {lacking})");
        let program = process::find("opencode", self.search_path)
            .ok_or_else(|| SourceError::Invalid(format!("{problem}, and there is no `opencode` on PATH to read it")))?;
        let copy = PrivateCopy::of(self.path)?;
        let mut database = Database::new(copy.path());
        let why = if let Err(error) = schema::migrate(&program, self.search_path, &copy) {
            error.to_string()
        } else if let Verdict::Readable(schema) = database.read(schema::check)? {
            sink.warn(&format!("{problem}, so it is read through `opencode db`, on a private copy"));
            return self.offer_changes(&mut database, schema, known, sink).map(|()| None);
        } else {
            "did not change that; a newer Longhouse may read it".to_owned()
        };
        let message = format!("{problem} and was not read: `opencode db`, on a private copy, {why}");
        Ok(Some(Refusal { lacking, message }))
    }

    /// The digests are taken before the rows, so a write in between is at worst read twice.
    fn offer_changes(
        &self,
        database: &mut Database,
        schema: Schema,
        known: &mut Digests,
        sink: &mut dyn RecordSink,
    ) -> Result<(), SourceError> {
        let mut present = digests::take(database, schema)?;
        let name = format!("{DATABASE_PREFIX}{}", self.path.file_name().unwrap_or_default());
        for (id, digest) in present.iter_mut().filter(|(id, digest)| known.get(*id) != Some(digest)) {
            match database.read(|connection| tables::session(connection, schema, id)) {
                Ok(session) => rows::offer(session, &NativeId::new(id), &name, self.root, sink)?,
                Err(SourceError::Invalid(damage)) => {
                    sink.warn(&format!("{damage}; session {id} was not read"));
                    // It is tried again at the next read.
                    *digest = !*digest;
                }
                Err(error) => return Err(error),
            }
        }
        known.keys().filter(|id| !present.contains_key(*id)).for_each(|id| sink.gone(&NativeId::new(id)));
        *known = present;
        Ok(())
    }
}
