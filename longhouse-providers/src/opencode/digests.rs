//! Tells which sessions changed, without parsing their messages.
//!
//! No single column does. A part changes without its message or session being touched, older
//! releases and other programs write no event, and no `time_updated` is indexed. So every row is
//! hashed, and the hashes are summed for each session.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hasher};

use longhouse_core::SourceError;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension};

use super::rows::Table;
use super::schema::Schema;
use super::tables::Selection;
use crate::common::sqlite::Database;

/// A digest for each session, by id. A build that hashes differently only reads everything once more.
pub(super) type Digests = BTreeMap<String, u64>;

/// Bounds how long a transaction holds up OpenCode's checkpoints.
const ROWS_PER_TRANSACTION: usize = 10_000;

/// How much of a message is hashed.
#[derive(Clone, Copy)]
pub(super) enum Depth {
    /// Its time and size, which reads none of its overflow pages. Every write of OpenCode's changes them.
    Outline,
    /// Every byte.
    Content,
}

impl Depth {
    fn columns(self, table: Table) -> &'static str {
        let is_small = table.lists_sessions() || table == Table::SessionInbox;
        if is_small || matches!(self, Self::Content) { "*" } else { "time_updated, octet_length(data)" }
    }
}

/// A session's latest event number, which tells apart two writes of one size in one millisecond.
const EVENT_SEQUENCES: &str = "aggregate_id, seq FROM event_sequence";

pub(super) struct Scan {
    pub(super) digests: Digests,
    /// Sessions that have messages, but had no row of their own when the scan began.
    pub(super) unlisted: BTreeSet<String>,
}

pub(super) fn compute(database: &mut Database, schema: &Schema, depth: Depth) -> Result<Scan, SourceError> {
    let mut digests = Digests::new();
    let mut unlisted = BTreeSet::new();
    // The tables that list sessions come first.
    for &table in &schema.tables {
        let selection = format!("{}, {} FROM {}", table.session_column(), depth.columns(table), table.name());
        scan(database, &selection, |session, digest| match digests.get_mut(&session) {
            Some(sum) => *sum = sum.wrapping_add(digest),
            None if table.lists_sessions() => {
                digests.insert(session, digest);
            }
            None => {
                unlisted.insert(session);
            }
        })?;
    }
    if schema.has_log {
        scan(database, EVENT_SEQUENCES, |session, digest| {
            digests.entry(session).and_modify(|sum| *sum = sum.wrapping_add(digest));
        })?;
    }
    Ok(Scan { digests, unlisted })
}

/// Passes `each` the [id](Table::id_column) and the digest of each of these rows.
pub(super) fn each_row(
    connection: &Connection,
    selection: Selection<'_>,
    depth: Depth,
    mut each: impl FnMut(&str, u64),
) -> rusqlite::Result<()> {
    let columns = format!("rowid, {}, {}", selection.table.id_column(), depth.columns(selection.table));
    selection.query(connection, &columns, |row| {
        each(row.get_ref(1)?.as_str().unwrap_or_default(), digest(row)?);
        Ok(())
    })
}

/// What a session's digest holds besides the sum of its rows' digests.
pub(super) fn of_event_sequence(connection: &Connection, schema: &Schema, session: &str) -> rusqlite::Result<u64> {
    if !schema.has_log {
        return Ok(0);
    }
    let sql = format!("SELECT rowid, {EVENT_SEQUENCES} WHERE aggregate_id = ?1");
    Ok(connection.prepare_cached(&sql)?.query_row([session], digest).optional()?.unwrap_or_default())
}

fn scan(database: &mut Database, selection: &str, mut each: impl FnMut(String, u64)) -> Result<(), SourceError> {
    let sql = format!("SELECT rowid, {selection} WHERE rowid > ?1 ORDER BY rowid LIMIT {ROWS_PER_TRANSACTION}");
    let mut resume = Some(i64::MIN);
    while let Some(after) = resume {
        let batch = database.read(|connection| Batch::read(connection, &sql, after))?;
        for (session, digest) in batch.runs {
            each(session, digest);
        }
        resume = batch.last_rowid;
    }
    Ok(())
}

/// Consecutive rows of a table. Neighbouring rows mostly belong to one session, so each such run has one sum.
#[derive(Default)]
struct Batch {
    runs: Vec<(String, u64)>,
    last_rowid: Option<i64>,
}

impl Batch {
    fn read(connection: &Connection, sql: &str, after: i64) -> rusqlite::Result<Self> {
        let mut batch = Self::default();
        let mut statement = connection.prepare_cached(sql)?;
        let mut rows = statement.query([after])?;
        while let Some(row) = rows.next()? {
            batch.last_rowid = Some(row.get(0)?);
            let Ok(session) = row.get_ref(1)?.as_str() else { continue };
            let digest = digest(row)?;
            match batch.runs.last_mut() {
                Some((last, sum)) if last == session => *sum = sum.wrapping_add(digest),
                _ => batch.runs.push((session.to_owned(), digest)),
            }
        }
        Ok(batch)
    }
}

/// Of a rowid and the columns from the third on. The second says what the digest belongs to.
fn digest(row: &rusqlite::Row<'_>) -> rusqlite::Result<u64> {
    let mut hasher = DefaultHasher::new();
    hasher.write_i64(row.get(0)?);
    for column in 2..row.as_ref().column_count() {
        hash_value(&mut hasher, row.get_ref(column)?);
    }
    Ok(hasher.finish())
}

fn hash_value(hasher: &mut DefaultHasher, value: ValueRef<'_>) {
    match value {
        ValueRef::Null => hasher.write_u8(0),
        ValueRef::Integer(number) => hasher.write_i64(number),
        ValueRef::Real(number) => hasher.write_u64(number.to_bits()),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => hasher.write(bytes),
    }
}
