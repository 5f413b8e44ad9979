//! Follows large sessions row by row, so that a changed row is read without the rest of its session.
//!
//! The result is exactly what reading the whole session would log. A change that could bear on rows other than
//! those of its own message is not followed, and the session is then read whole: a deleted row, a shell command
//! that the person ran, and a migration.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use camino::Utf8Path;
use longhouse_core::{LogEnd, Part, Row, Stamp};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::digests::{self, Depth};
use super::flavour::Flavour;
use super::rows::{self, Announcements, Offer, Table, TableRow};
use super::schema::Schema;
use super::tables::{self, Originals, Selection, SessionRows};
use super::undone;

/// A smaller session is read whole in milliseconds.
const MIN_BYTES: usize = 1 << 20;
/// Each takes about 40 bytes a row in the checkpoint, which is written at every read.
const MAX_SESSIONS: usize = 8;

/// The large sessions that changed last, by id.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct TrackedSessions {
    /// Counts the reads of the database.
    reads: u64,
    /// Each with the number of the read that last found it changed.
    sessions: BTreeMap<String, (u64, TrackedSession)>,
}

impl TrackedSessions {
    pub(super) fn is_empty(&self) -> bool {
        self.sessions.is_empty()
    }

    /// Starts a read of a database that now has the sessions for which `exists` holds.
    pub(super) fn begin_read(&mut self, exists: impl Fn(&str) -> bool) {
        self.reads += 1;
        self.sessions.retain(|id, _| exists(id));
    }

    pub(super) fn take(&mut self, id: &str) -> Option<TrackedSession> {
        self.sessions.remove(id).map(|(_, session)| session)
    }

    pub(super) fn keep(&mut self, id: &str, session: TrackedSession) {
        self.sessions.insert(id.to_owned(), (self.reads, session));
        if self.sessions.len() > MAX_SESSIONS
            && let Some((oldest, _)) = self.sessions.iter().min_by_key(|(_, (read, session))| (*read, session.updated))
        {
            self.sessions.remove(&oldest.clone());
        }
    }
}

/// A session as it was last offered.
#[derive(Serialize, Deserialize)]
pub(super) struct TrackedSession {
    /// By the hash of the row's key.
    rows: BTreeMap<u64, RowDigests>,
    /// Where the log of each of its parts ends, by the part's name.
    ends: BTreeMap<String, LogEnd>,
    /// Each file that a row names, as it was when it was last offered.
    full_outputs: BTreeMap<String, Option<Stamp>>,
    removals: i64,
    announcements: Announcements,
    originals: Originals,
    /// The latest `time_updated` when it was last read whole.
    updated: i64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct RowDigests {
    outline: u64,
    content: u64,
    /// Of its line in the log.
    line: u64,
}

/// The tables' rows that make one row of the log.
struct ScannedRow {
    table: Table,
    id: String,
    digest: u64,
}

/// By the hash of the row's key.
type ScannedRows = HashMap<u64, ScannedRow>;

/// One session in one transaction. Two scans can still disagree if the database is read with no lock, and the
/// result is then thrown away.
#[derive(Clone, Copy)]
pub(super) struct StoredSession<'a> {
    pub(super) connection: &'a Connection,
    pub(super) schema: &'a Schema,
    pub(super) flavour: Flavour,
    pub(super) id: &'a str,
}

/// What has changed in a tracked session.
pub(super) struct Changes {
    /// The rows that changed, and those that they depend on or that depend on them.
    pub(super) rows: SessionRows,
    pub(super) digests: ChangedDigests,
}

/// The new outline and content digests of the rows that changed, by the hash of their keys.
pub(super) struct ChangedDigests(BTreeMap<u64, (u64, u64)>);

impl TrackedSession {
    /// Starts to track a session of which `rows` are all, if it is large.
    pub(super) fn begin(stored: StoredSession<'_>, rows: &SessionRows) -> rusqlite::Result<Option<Self>> {
        if rows.iter().map(TableRow::data_bytes).sum::<usize>() < MIN_BYTES {
            return Ok(None);
        }
        let outlines = stored.scan(Depth::Outline)?;
        let digests = stored.scan(Depth::Content)?.into_iter().filter_map(|(key, content)| {
            Some((key, RowDigests { outline: outlines.get(&key)?.digest, content: content.digest, line: 0 }))
        });
        Ok(Some(Self {
            rows: digests.collect(),
            ends: BTreeMap::new(),
            full_outputs: BTreeMap::new(),
            removals: stored.removals()?,
            announcements: rows::announcements(rows.iter()),
            originals: rows.originals(),
            updated: rows.iter().map(|row| row.number("time_updated")).max().unwrap_or_default(),
        }))
    }

    pub(super) fn announcements(&self) -> &Announcements {
        &self.announcements
    }

    /// Reads what has changed, or returns `None` if the session has to be read whole.
    ///
    /// `content` is the session's [`Depth::Content`] digest, if one was just taken.
    pub(super) fn changes(&self, stored: StoredSession<'_>, content: Option<u64>) -> rusqlite::Result<Option<Changes>> {
        let outlines = stored.scan(Depth::Outline)?;
        if stored.removals()? != self.removals || self.rows.keys().any(|key| !outlines.contains_key(key)) {
            return Ok(None);
        }
        let digests = self.changed_digests(stored, &outlines, content)?;
        let changed: Vec<&ScannedRow> = digests.0.keys().map(|key| &outlines[key]).collect();
        let has_new_set =
            digests.0.keys().any(|key| outlines[key].table.lists_sessions() && !self.rows.contains_key(key));
        let has_changed_original = self.ends.len() > 1 && changed.iter().any(|row| row.table == Table::Message);
        if has_new_set || has_changed_original {
            return Ok(None);
        }
        let Some(rows) = stored.read_with_relatives(&changed)? else { return Ok(None) };

        let announcements = rows::announcements(&rows);
        let mut parts = rows.iter().filter(|row| row.table == Table::Part);
        if parts.any(|part| announcements.get(part.id()) != self.announcements.get(part.id())) {
            return Ok(None);
        }
        let rows = tables::divide(rows, stored.schema, &self.originals);
        let keys: BTreeSet<u64> = rows.iter().map(|row| hash(&row.key())).collect();
        Ok(digests.0.keys().all(|key| keys.contains(key)).then_some(Changes { rows, digests }))
    }

    /// Every byte of the session is hashed only if the rows whose outlines changed do not explain its change.
    fn changed_digests(
        &self,
        stored: StoredSession<'_>,
        outlines: &ScannedRows,
        content: Option<u64>,
    ) -> rusqlite::Result<ChangedDigests> {
        let mut changed = BTreeMap::new();
        let mut sum = digests::of_event_sequence(stored.connection, stored.schema, stored.id)?;
        for (key, row) in outlines {
            let content = match self.rows.get(key) {
                Some(before) if before.outline == row.digest => before.content,
                _ => changed.entry(*key).or_insert((row.digest, stored.content_digest(row)?)).1,
            };
            sum = sum.wrapping_add(content);
        }
        let is_explained = content.map_or(!changed.is_empty(), |content| content == sum);
        if !is_explained {
            for (key, row) in stored.scan(Depth::Content)? {
                if self.rows.get(&key).is_some_and(|before| before.content != row.digest)
                    && let Some(outline) = outlines.get(&key)
                {
                    changed.insert(key, (outline.digest, row.digest));
                }
            }
        }
        Ok(ChangedDigests(changed))
    }

    /// Whether the log ends with this version of the row.
    pub(super) fn is_logged(&self, row: &Row) -> bool {
        self.rows.get(&hash(row.key())).is_some_and(|digests| digests.line == hash(row))
    }

    pub(super) fn end_of(&self, part: &Part) -> Option<LogEnd> {
        self.ends.get(&part.name).copied()
    }

    /// Notes that the sink has taken all of a part's rows.
    pub(super) fn note_whole(&mut self, offer: &Offer, end: LogEnd) {
        for row in &offer.rows {
            self.rows.entry(hash(row.key())).and_modify(|digests| digests.line = hash(row));
        }
        self.note_part(offer, end);
    }

    /// Notes that the sink has taken the rows that differ. Follow it with [`note_digests`](Self::note_digests).
    pub(super) fn note_changed(&mut self, offer: &Offer, end: LogEnd) {
        for row in &offer.rows {
            // A row that was read only as a relative may have been rewritten too, so its content is now unknown.
            let digests = self.rows.entry(hash(row.key())).or_default();
            digests.line = hash(row);
            digests.content = 0;
        }
        self.note_part(offer, end);
    }

    pub(super) fn note_digests(&mut self, changed: ChangedDigests) {
        for (key, (outline, content)) in changed.0 {
            self.rows.entry(key).and_modify(|digests| *digests = RowDigests { outline, content, ..*digests });
        }
    }

    fn note_part(&mut self, offer: &Offer, end: LogEnd) {
        self.ends.insert(offer.part.name.clone(), end);
        for name in &offer.full_outputs {
            self.full_outputs.entry(name.clone()).or_default();
        }
    }

    /// The full outputs under `root` that have appeared or changed since the last call.
    pub(super) fn changed_full_outputs(&mut self, root: &Utf8Path) -> BTreeSet<String> {
        let mut changed = BTreeSet::new();
        for (name, before) in &mut self.full_outputs {
            let now = root.join(name).symlink_metadata().ok().map(|file| Stamp::from(&file));
            if std::mem::replace(before, now) != now {
                changed.insert(name.clone());
            }
        }
        changed
    }
}

impl StoredSession<'_> {
    fn removals(self) -> rusqlite::Result<i64> {
        if self.schema.has_log { undone::removals(self.connection, self.id) } else { Ok(0) }
    }

    fn scan(self, depth: Depth) -> rusqlite::Result<ScannedRows> {
        let mut rows = ScannedRows::new();
        for &table in &self.schema.tables {
            let selection = Selection { table, session: self.id, only: None };
            digests::each_row(self.connection, selection, depth, |id, digest| {
                let new = || ScannedRow { table: table.logged_as(), id: id.to_owned(), digest: 0 };
                let row = rows.entry(hash(&table.key(id))).or_insert_with(new);
                row.digest = row.digest.wrapping_add(digest);
            })?;
        }
        Ok(rows)
    }

    /// Selects the tables' rows that make one row of the log.
    fn selections<'a>(&'a self, logged_as: Table, id: &'a str) -> impl Iterator<Item = Selection<'a>> {
        let tables = self.schema.tables.iter().filter(move |table| table.logged_as() == logged_as);
        tables.map(move |&table| Selection { table, session: self.id, only: Some((table.id_column(), id)) })
    }

    fn content_digest(self, row: &ScannedRow) -> rusqlite::Result<u64> {
        let mut sum = 0u64;
        for selection in self.selections(row.table, &row.id) {
            digests::each_row(self.connection, selection, Depth::Content, |_, digest| sum = sum.wrapping_add(digest))?;
        }
        Ok(sum)
    }

    fn read(self, logged_as: Table, id: &str) -> rusqlite::Result<Vec<TableRow>> {
        let mut rows = Vec::new();
        for selection in self.selections(logged_as, id) {
            rows.extend(tables::select(self.connection, selection)?);
        }
        Ok(rows)
    }

    /// These rows, the session's own, each part's message, and the parts that say or decide something of a message
    /// that may have changed. `None` if a part has no message.
    fn read_with_relatives(self, changed: &[&ScannedRow]) -> rusqlite::Result<Option<Vec<TableRow>>> {
        let ids_in = |table| changed.iter().filter(move |row| row.table == table).map(|row| row.id.as_str());
        let mut rows = self.read(Table::Session, self.id)?;
        rows.extend(self.read(Table::SessionV2, self.id)?);
        for id in ids_in(Table::SessionMessage) {
            rows.extend(self.read(Table::SessionMessage, id)?);
        }
        let mut parts = Vec::new();
        for id in ids_in(Table::Part) {
            parts.extend(self.read(Table::Part, id)?);
        }

        let mut with_all_parts: BTreeSet<String> = ids_in(Table::Message).map(str::to_owned).collect();
        let mut messages = with_all_parts.clone();
        messages.extend(parts.iter().map(|part| part.text("message_id").to_owned()));
        if self.flavour.adds_subagent_costs {
            with_all_parts.clone_from(&messages);
        }
        rows.extend(parts.into_iter().filter(|part| !with_all_parts.contains(part.text("message_id"))));
        for id in &messages {
            let message = self.read(Table::Message, id)?;
            if message.is_empty() {
                return Ok(None);
            }
            rows.extend(message);
            if with_all_parts.contains(id) && self.schema.has(Table::Part) {
                let selection = Selection { table: Table::Part, session: self.id, only: Some(("message_id", id)) };
                rows.extend(tables::select(self.connection, selection)?);
            }
        }
        Ok(Some(rows))
    }
}

fn hash(value: &(impl Hash + ?Sized)) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
