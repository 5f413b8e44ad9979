//! Offers the sessions of a database that changed since the last read.

use std::collections::BTreeSet;

use camino::Utf8Path;
use longhouse_core::{Checkpoint, NativeId, RecordSink, SourceError};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::digests::{self, Depth, Digests, Scan};
use super::flavour::Flavour;
use super::rows::{self, Announcements, DATABASE_PREFIX, Offer, V2_SUFFIX};
use super::schema::{self, Schema, SchemaCheck};
use super::tables::{self, SessionRows};
use super::tracking::{Changes, StoredSession, TrackedSession, TrackedSessions};
use super::{full_output, unknown_tables};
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
    #[serde(skip)]
    tracked: TrackedSessions,
}

/// Stands between a checkpoint's JSON and its tracked sessions, which are many numbers and so are in postcard.
/// Raise its number when their layout changes.
const TRACKED_MARK: &[u8] = b"\n1";

impl ReadProgress {
    /// What cannot be understood is left out, and so is read again.
    fn load(Checkpoint(bytes): &Checkpoint) -> Self {
        let (json, rest) = bytes.split_at(memchr::memchr(b'\n', bytes).unwrap_or(bytes.len()));
        let tracked = rest.strip_prefix(TRACKED_MARK).and_then(|tracked| postcard::from_bytes(tracked).ok());
        Self { tracked: tracked.unwrap_or_default(), ..serde_json::from_slice(json).unwrap_or_default() }
    }

    fn save(&self) -> Checkpoint {
        let mut bytes = serde_json::to_vec(self).expect("progress serialises to JSON");
        if !self.tracked.is_empty() {
            bytes.extend(TRACKED_MARK);
            bytes = postcard::to_extend(&self.tracked, bytes).expect("tracked sessions serialise");
        }
        Checkpoint(bytes)
    }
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
        let mut progress = from.map(ReadProgress::load).unwrap_or_default();
        self.advance(&mut progress, sink)?;
        Ok(progress.save())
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
        progress.tracked.begin_read(|id| outlines.contains_key(id));
        for (id, outline) in &mut outlines {
            let is_rewritten = contents.as_ref().is_some_and(|contents| {
                contents.get(id).is_none_or(|content| progress.contents.get(id) != Some(content))
            });
            if progress.sessions.get(id) == Some(outline) && !is_rewritten {
                continue;
            }
            progress.contents.remove(id);
            let session = NativeId::new(id.as_str());
            if let Some(mut tracked) = progress.tracked.take(id) {
                let content = contents.as_ref().map(|contents| contents.get(id).copied().unwrap_or_default());
                let changes = database.read(|connection| tracked.changes(self.stored(connection, schema, id), content));
                // After an error the session is read whole, which reports it if it lasts.
                if let Ok(Some(changes)) = changes
                    && self.offer_changed_rows(changes, &mut tracked, &session, sink)?
                {
                    progress.tracked.keep(id, tracked);
                    continue;
                }
            }
            let whole = database.read(|connection| {
                let rows = tables::session(connection, schema, id)?;
                Ok((TrackedSession::begin(self.stored(connection, schema, id), &rows)?, rows))
            });
            match whole {
                Ok((tracked, rows)) => {
                    if let Some(tracked) = self.offer_whole(rows, tracked, &session, sink)? {
                        progress.tracked.keep(id, tracked);
                    }
                }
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

    fn stored<'a>(&self, connection: &'a Connection, schema: &'a Schema, id: &'a str) -> StoredSession<'a> {
        StoredSession { connection, schema, flavour: self.flavour, id }
    }

    /// One for each of the session's two sets that has rows.
    fn offers(&self, mut rows: SessionRows, announcements: &Announcements, session: &NativeId) -> Vec<Offer> {
        let name = format!("{DATABASE_PREFIX}{}", self.path.file_name().unwrap_or_default());
        if self.flavour.adds_subagent_costs {
            rows::separate_subagent_costs(&mut rows.v1);
        }
        let sets = [(rows.v1, ""), (rows.v2, V2_SUFFIX)].into_iter().filter(|(rows, _)| !rows.is_empty());
        sets.map(|(rows, suffix)| Offer::new(rows, announcements, session, &format!("{name}{suffix}"))).collect()
    }

    /// Gives `tracked` back, up to date, if the sink will take its changed rows.
    fn offer_whole(
        &self,
        rows: SessionRows,
        mut tracked: Option<TrackedSession>,
        session: &NativeId,
        sink: &mut dyn RecordSink,
    ) -> Result<Option<TrackedSession>, SourceError> {
        let announcements = rows::announcements(rows.iter());
        let mut full_outputs = BTreeSet::new();
        for offer in self.offers(rows, &announcements, session) {
            match (sink.track_rows(&offer.part, &offer.rows)?, &mut tracked) {
                (Some(end), Some(tracked)) => tracked.note_whole(&offer, end),
                _ => tracked = None,
            }
            full_outputs.extend(offer.full_outputs);
        }
        if let Some(tracked) = &mut tracked {
            full_outputs = tracked.changed_full_outputs(self.root);
        }
        self.offer_full_outputs(&full_outputs, session, sink)?;
        Ok(tracked)
    }

    /// Returns false if the sink's logs are not as `tracked` has them, so that it needs every row.
    fn offer_changed_rows(
        &self,
        Changes { rows, digests }: Changes,
        tracked: &mut TrackedSession,
        session: &NativeId,
        sink: &mut dyn RecordSink,
    ) -> Result<bool, SourceError> {
        for mut offer in self.offers(rows, tracked.announcements(), session) {
            offer.rows.retain(|row| !tracked.is_logged(row));
            let Some(since) = tracked.end_of(&offer.part) else { return Ok(false) };
            let Some(end) = sink.changed_rows(&offer.part, since, &offer.rows)? else { return Ok(false) };
            tracked.note_changed(&offer, end);
        }
        tracked.note_digests(digests);
        self.offer_full_outputs(&tracked.changed_full_outputs(self.root), session, sink)?;
        Ok(true)
    }

    fn offer_full_outputs(
        &self,
        names: &BTreeSet<String>,
        session: &NativeId,
        sink: &mut dyn RecordSink,
    ) -> Result<(), SourceError> {
        names.iter().try_for_each(|name| full_output::offer(session, name, self.root, sink))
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
