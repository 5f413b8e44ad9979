//! Tells which sessions changed, without loading their messages.
//!
//! No single column does. A part changes without its message or session being touched, older
//! releases and other programs write no event, and no `time_updated` is indexed. So each row's
//! time and size are summed up, which reads the start of every row and none of its overflow pages.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hasher};

use longhouse_core::SourceError;
use rusqlite::Connection;
use rusqlite::types::ValueRef;

use super::schema::Schema;
use crate::common::sqlite::Database;

/// A digest for each session, by id. A build that hashes differently only reads everything once more.
pub(super) type Digests = BTreeMap<String, u64>;

/// Bounds how long a transaction holds up OpenCode's checkpoints.
const ROWS_PER_TRANSACTION: usize = 10_000;

const SESSIONS: &str = "id, time_updated, title, directory, parent_id, revert FROM session";
const MESSAGES: &str = "session_id, time_updated, octet_length(data) FROM message";
const PARTS: &str = "session_id, time_updated, octet_length(data) FROM part";
const API_TURNS: &str = "session_id, time_updated, octet_length(data) FROM session_message";
/// This tells apart two writes of one size in one millisecond.
const LOGS: &str = "aggregate_id, seq FROM event_sequence";

pub(super) fn take(database: &mut Database, schema: Schema) -> Result<Digests, SourceError> {
    let mut digests = Digests::new();
    scan(database, SESSIONS, |session, digest| {
        digests.insert(session, digest);
    })?;
    let others = [(MESSAGES, true), (PARTS, true), (API_TURNS, schema.has_api_turns), (LOGS, schema.has_log)];
    for (selection, _) in others.into_iter().filter(|(_, present)| *present) {
        scan(database, selection, |session, digest| {
            digests.entry(session).and_modify(|sum| *sum = sum.wrapping_add(digest));
        })?;
    }
    Ok(digests)
}

fn scan(database: &mut Database, selection: &str, mut each: impl FnMut(String, u64)) -> Result<(), SourceError> {
    let sql = format!("SELECT rowid, {selection} WHERE rowid > ?1 ORDER BY rowid LIMIT {ROWS_PER_TRANSACTION}");
    let mut resume = Some(i64::MIN);
    while let Some(after) = resume {
        let slice = database.read(|connection| Slice::read(connection, &sql, after))?;
        slice.runs.into_iter().for_each(|(session, digest)| each(session, digest));
        resume = slice.last_rowid;
    }
    Ok(())
}

/// Consecutive rows of a table. Neighbours mostly share a session, and are summed on the spot.
#[derive(Default)]
struct Slice {
    runs: Vec<(String, u64)>,
    last_rowid: Option<i64>,
}

impl Slice {
    fn read(connection: &Connection, sql: &str, after: i64) -> rusqlite::Result<Self> {
        let mut slice = Self::default();
        let mut statement = connection.prepare_cached(sql)?;
        let width = statement.column_count();
        let mut rows = statement.query([after])?;
        while let Some(row) = rows.next()? {
            let rowid = row.get(0)?;
            slice.last_rowid = Some(rowid);
            let Ok(session) = row.get_ref(1)?.as_str() else { continue };
            let mut hasher = DefaultHasher::new();
            hasher.write_i64(rowid);
            (2..width).try_for_each(|column| row.get_ref(column).map(|value| feed(&mut hasher, value)))?;
            match slice.runs.last_mut() {
                Some((last, sum)) if last == session => *sum = sum.wrapping_add(hasher.finish()),
                _ => slice.runs.push((session.to_owned(), hasher.finish())),
            }
        }
        Ok(slice)
    }
}

fn feed(hasher: &mut DefaultHasher, value: ValueRef<'_>) {
    match value {
        ValueRef::Null => hasher.write_u8(0),
        ValueRef::Integer(number) => hasher.write_i64(number),
        ValueRef::Real(number) => hasher.write_u64(number.to_bits()),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => hasher.write(bytes),
    }
}
