//! Recovers deleted messages and parts from the event log.
//!
//! The prompt after an undo deletes the undone rows, perhaps before any import saw them. Each
//! event holds a whole row, so the last one for an id that the tables lack is that row as it ended.

use std::collections::{BTreeMap, HashSet};

use rusqlite::Connection;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::rows::{Table, TableRow};

// Types end in a version, as in `message.removed.1`. Each test is a range in an index.
const REMOVALS: &str = "
    SELECT (SELECT count(*) FROM event WHERE aggregate_id = ?1 AND type GLOB 'message.removed*')
        + (SELECT count(*) FROM event WHERE aggregate_id = ?1 AND type GLOB 'message.part.removed*')";
const UPDATES: &str = "SELECT data FROM event WHERE aggregate_id = ?1 AND type GLOB 'message.*updated*' ORDER BY seq";

#[derive(Deserialize)]
struct Update<'a> {
    #[serde(borrow)]
    info: Option<&'a RawValue>,
    #[serde(borrow)]
    part: Option<&'a RawValue>,
}

/// How many deletions the log has for a session.
pub(super) fn removals(connection: &Connection, session: &str) -> rusqlite::Result<i64> {
    connection.prepare_cached(REMOVALS)?.query_row([session], |row| row.get(0))
}

pub(super) fn recover(connection: &Connection, session: &str, present: &[TableRow]) -> rusqlite::Result<Vec<TableRow>> {
    if removals(connection, session)? == 0 {
        return Ok(Vec::new());
    }
    let present: HashSet<String> = present.iter().map(TableRow::key).collect();
    let mut removed = BTreeMap::new();
    let mut statement = connection.prepare_cached(UPDATES)?;
    let mut events = statement.query([session])?;
    while let Some(event) = events.next()? {
        if let Some(mut row) = event.get_ref(0)?.as_bytes().ok().and_then(updated_row)
            && !present.contains(&row.key())
        {
            row.removed = true;
            removed.insert(row.key(), row);
        }
    }
    Ok(removed.into_values().collect())
}

fn updated_row(event: &[u8]) -> Option<TableRow> {
    let Update { info, part } = serde_json::from_slice(event).ok()?;
    let (table, object) = info.map(|info| (Table::Message, info)).or(part.map(|part| (Table::Part, part)))?;
    Some(TableRow::from_object(table, object.get().as_bytes()))
}
