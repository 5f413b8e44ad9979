//! Offers the sessions of a database that changed since the last read.

use std::collections::BTreeSet;

use camino::Utf8Path;
use longhouse_core::{Checkpoint, NativeId, RecordSink, SourceError};
use serde::{Deserialize, Serialize};

use super::digests::{self, Depth, Digests, Scan};
use super::flavour::Flavour;
use super::rows::{self, DATABASE_PREFIX, V2_SUFFIX};
use super::schema::{self, Schema, SchemaCheck};
use super::{tables, unknown_tables};
use crate::common::process;
use crate::common::sqlite::{self, Database, PrivateCopy};

/// What a checkpoint holds.
#[derive(Default, Serialize, Deserialize)]
struct ReadProgress {
    /// Each session's [`Depth::Outline`] digest, from when it was last offered.
    sessions: Digests,
    /// The [`Depth::Content`] digest of each session that has not been offered since that digest was taken.
    #[serde(default)]
    contents: Digests,
    /// The fallback takes seconds, so one that failed is not tried again on the same schema.
    refusal: Option<FailedFallback>,
}

#[derive(Serialize, Deserialize)]
struct FailedFallback {
    lacking: String,
    message: String,
}

pub(super) struct Reader<'a> {
    pub(super) flavour: Flavour,
    pub(super) path: &'a Utf8Path,
    /// The data folder, which holds the full outputs.
    pub(super) root: &'a Utf8Path,
    /// Where to look for its program.
    pub(super) search_path: &'a str,
    /// Whether there is time to hash every byte, which finds a rewrite that kept a row's time and size.
    pub(super) hashes_content: bool,
}

impl Reader<'_> {
    pub(super) fn read(&self, from: Option<&Checkpoint>, sink: &mut dyn RecordSink) -> Result<Checkpoint, SourceError> {
        let mut progress = from.and_then(|from| serde_json::from_slice(&from.0).ok()).unwrap_or_default();
        self.advance(&mut progress, sink)?;
        Ok(Checkpoint(serde_json::to_vec(&progress).expect("progress serialises to JSON")))
    }

    /// Reads every session, with no checkpoint. No later read will follow, so an unknown schema is an error
    /// and not a warning.
    pub(super) fn read_whole(&self, sink: &mut dyn RecordSink) -> Result<(), SourceError> {
        let mut progress = ReadProgress::default();
        self.advance(&mut progress, sink)?;
        match progress.refusal {
            Some(refusal) => Err(SourceError::Invalid(refusal.message)),
            None => Ok(()),
        }
    }

    fn advance(&self, progress: &mut ReadProgress, sink: &mut dyn RecordSink) -> Result<(), SourceError> {
        let earlier = progress.refusal.take();
        let mut database = Database::new(self.path);
        match database.read(schema::check)? {
            SchemaCheck::Readable(schema) => self.offer_changes(&mut database, &schema, progress, sink)?,
            SchemaCheck::Lacks(lacking) => {
                progress.refusal = match earlier.filter(|earlier| earlier.lacking == lacking) {
                    None => self.fall_back(lacking, progress, sink)?,
                    Some(unchanged) => Some(unchanged),
                };
                if let Some(refusal) = &progress.refusal {
                    sink.warn(&refusal.message);
                }
            }
            SchemaCheck::Empty => {
                // At its first start, OpenCode makes the file some time before the tables.
                if !sqlite::wait_for_writer(self.path) {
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
        progress: &mut ReadProgress,
        sink: &mut dyn RecordSink,
    ) -> Result<Option<FailedFallback>, SourceError> {
        let problem = format!("has an unknown schema (it lacks {lacking})");
        let name = self.flavour.name;
        let program = process::find(name, self.search_path)
            .ok_or_else(|| SourceError::Invalid(format!("{problem}, and there is no `{name}` on PATH to read it")))?;
        let copy = PrivateCopy::of(self.path)?;
        let mut database = Database::new(copy.path());
        let why = if let Err(error) = schema::migrate(self.flavour, &program, self.search_path, &copy) {
            error.to_string()
        } else if let SchemaCheck::Readable(schema) = database.read(schema::check)? {
            sink.warn(&format!("{problem}, so it is read through `{name} db`, on a private copy"));
            return self.offer_changes(&mut database, &schema, progress, sink).map(|()| None);
        } else {
            "did not change that; a newer Longhouse may read it".to_owned()
        };
        let message = format!("{problem} and was not read: `{name} db`, on a private copy, {why}");
        Ok(Some(FailedFallback { lacking, message }))
    }

    /// The digests are taken before the rows, so a write in between is at worst read twice.
    fn offer_changes(
        &self,
        database: &mut Database,
        schema: &Schema,
        progress: &mut ReadProgress,
        sink: &mut dyn RecordSink,
    ) -> Result<(), SourceError> {
        let Scan { digests: mut outlines, unlisted } = digests::compute(database, schema, Depth::Outline)?;
        let contents = self.content_digests(database, schema)?;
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
                    // A digest that cannot match makes the next read try this session again.
                    *outline = !*outline;
                }
                Err(error) => return Err(error),
            }
        }
        for id in progress.sessions.keys().filter(|id| !outlines.contains_key(*id)) {
            sink.gone(&NativeId::new(id));
        }
        progress.contents.retain(|id, _| outlines.contains_key(id));
        progress.contents.extend(contents.unwrap_or_default());
        progress.sessions = outlines;
        report_unread(self.flavour, database, schema, &unlisted, sink)
    }

    /// A digest of every byte of each session, or `None` if this read does not hash contents.
    fn content_digests(&self, database: &mut Database, schema: &Schema) -> Result<Option<Digests>, SourceError> {
        if !self.hashes_content {
            return Ok(None);
        }
        match digests::compute(database, schema, Depth::Content) {
            Ok(scan) => Ok(Some(scan.digests)),
            // A row is damaged. With no digests every session is read, and only the damaged one fails.
            Err(SourceError::Invalid(_)) => Ok(Some(Digests::new())),
            Err(error) => Err(error),
        }
    }

    fn offer(
        &self,
        mut session: tables::SessionRows,
        id: &NativeId,
        sink: &mut dyn RecordSink,
    ) -> Result<(), SourceError> {
        let name = format!("{DATABASE_PREFIX}{}", self.path.file_name().unwrap_or_default());
        if self.flavour.adds_subagent_costs {
            rows::separate_subagent_costs(&mut session.v1);
        }
        rows::offer(session.v1, id, &name, self.root, sink)?;
        rows::offer(session.v2, id, &format!("{name}{V2_SUFFIX}"), self.root, sink)
    }
}

/// Warns of sessions that the database holds where they are not read.
fn report_unread(
    flavour: Flavour,
    database: &mut Database,
    schema: &Schema,
    unlisted: &BTreeSet<String>,
    sink: &mut dyn RecordSink,
) -> Result<(), SourceError> {
    const HINT: &str = "a newer Longhouse may read them";
    let mut tables = database.read(unknown_tables::find)?;
    tables.retain(|table| !flavour.own_tables.contains(&table.as_str()));
    if !tables.is_empty() {
        let names = tables.join(", ");
        sink.warn(&format!("has sessions or messages in tables that are not understood ({names}); {HINT}"));
        return Ok(());
    }
    for session in unlisted {
        // A session that began during the scan is listed by now.
        if database.read(|connection| unknown_tables::is_unlisted(connection, schema, session))? {
            sink.warn(&format!("has messages of sessions that no known table lists, such as {session}; {HINT}"));
            break;
        }
    }
    Ok(())
}
