//! Offers the sessions of a database that changed since the last read.

use std::collections::BTreeSet;

use camino::Utf8Path;
use longhouse_core::{Checkpoint, NativeId, RecordSink, SourceError};
use serde::{Deserialize, Serialize};

use super::digests::{self, Depth, Digests, Scan};
use super::rows::{self, DATABASE_PREFIX, V2_SUFFIX};
use super::schema::{self, Schema, Verdict};
use super::{tables, unknown_tables};
use crate::common::process;
use crate::common::sqlite::{self, Database, PrivateCopy};

/// What a checkpoint holds.
#[derive(Default, Serialize, Deserialize)]
struct Progress {
    /// The outline of each session, when it was last offered.
    sessions: Digests,
    /// The content of each session that has not been offered since its content was hashed.
    #[serde(default)]
    contents: Digests,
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
    /// Whether there is time to hash every byte, which finds a rewrite that kept a row's time and size.
    pub(super) is_thorough: bool,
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
            Verdict::Readable(schema) => self.offer_changes(&mut database, &schema, progress, sink)?,
            Verdict::Lacks(lacking) => {
                progress.refusal = match earlier.filter(|earlier| earlier.lacking == lacking) {
                    None => self.fall_back(lacking, progress, sink)?,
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
        progress: &mut Progress,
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
            return self.offer_changes(&mut database, &schema, progress, sink).map(|()| None);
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
        schema: &Schema,
        progress: &mut Progress,
        sink: &mut dyn RecordSink,
    ) -> Result<(), SourceError> {
        let Scan { digests: mut outlines, unlisted } = digests::take(database, schema, Depth::Outline)?;
        let contents = match self.is_thorough.then(|| digests::take(database, schema, Depth::Content)) {
            // A row is damaged. Each session is loaded, so that it costs only its own.
            Some(Err(SourceError::Invalid(_))) => Some(Digests::new()),
            scan => scan.transpose()?.map(|scan| scan.digests),
        };
        for (id, outline) in &mut outlines {
            let is_rewritten = contents.as_ref().is_some_and(|contents| {
                contents.get(id).is_none_or(|content| progress.contents.get(id) != Some(content))
            });
            if progress.sessions.get(id) == Some(outline) && !is_rewritten {
                continue;
            }
            progress.contents.remove(id);
            match database.read(|connection| tables::session(connection, schema, id)) {
                Ok(session) => self.offer(session, &NativeId::new(id), sink)?,
                Err(SourceError::Invalid(damage)) => {
                    sink.warn(&format!("{damage}; session {id} was not read"));
                    // It is tried again at the next read.
                    *outline = !*outline;
                }
                Err(error) => return Err(error),
            }
        }
        progress.sessions.keys().filter(|id| !outlines.contains_key(*id)).for_each(|id| sink.gone(&NativeId::new(id)));
        progress.contents.retain(|id, _| outlines.contains_key(id));
        progress.contents.extend(contents.unwrap_or_default());
        progress.sessions = outlines;
        report_unread(database, schema, &unlisted, sink)
    }

    fn offer(&self, session: tables::SessionRows, id: &NativeId, sink: &mut dyn RecordSink) -> Result<(), SourceError> {
        let name = format!("{DATABASE_PREFIX}{}", self.path.file_name().unwrap_or_default());
        rows::offer(session.v1, id, &name, self.root, sink)?;
        rows::offer(session.v2, id, &format!("{name}{V2_SUFFIX}"), self.root, sink)
    }
}

/// Warns of sessions that the database holds where they are not read.
fn report_unread(
    database: &mut Database,
    schema: &Schema,
    unlisted: &BTreeSet<String>,
    sink: &mut dyn RecordSink,
) -> Result<(), SourceError> {
    const WAY_OUT: &str = "a newer Longhouse may read them";
    let tables = database.read(unknown_tables::find)?;
    if !tables.is_empty() {
        let names = tables.join(", ");
        sink.warn(&format!("has sessions or messages in tables that are not understood ({names}); {WAY_OUT}"));
        return Ok(());
    }
    for session in unlisted {
        // A session that began during the scan is listed by now.
        if database.read(|connection| unknown_tables::is_unlisted(connection, schema, session))? {
            sink.warn(&format!("has messages of sessions that no known table lists, such as {session}; {WAY_OUT}"));
            break;
        }
    }
    Ok(())
}
