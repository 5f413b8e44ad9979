//! Copies one session's rows out of the database.

use std::collections::{HashMap, HashSet};

use rusqlite::Connection;
use rusqlite::types::ValueRef;
use serde_json::Value;

use super::rows::{self, Table, TableRow};
use super::schema::Schema;
use super::undone;

/// Every row of a session, with every column, known or not. A session that was migrated has both sets.
#[derive(Default)]
pub(super) struct SessionRows {
    pub(super) v1: Vec<TableRow>,
    pub(super) v2: Vec<TableRow>,
}

/// There are no rows if the session has just been deleted.
pub(super) fn session(connection: &Connection, schema: &Schema, id: &str) -> rusqlite::Result<SessionRows> {
    let rows_of = |table| if schema.has(table) { select(connection, table, id) } else { Ok(Vec::new()) };
    let mut v1 = rows_of(Table::Session)?;
    let mut v2 = rows_of(Table::SessionV2)?;
    if v1.is_empty() && v2.is_empty() {
        return Ok(SessionRows::default());
    }
    let mut turns = rows_of(Table::SessionMessage)?;
    attach_parts(&mut turns, rows_of(Table::SessionPart)?);
    if !v1.is_empty() {
        v1.extend(rows_of(Table::Message)?);
        v1.extend(rows_of(Table::Part)?);
        if schema.has_log {
            v1.extend(undone::recover(connection, id, &v1)?);
        }
    }
    let Some(session) = v2.first_mut() else {
        v1.extend(turns);
        return Ok(SessionRows { v1, v2 });
    };
    session.migrated_at = schema.migrated_at;
    if v1.is_empty() {
        // No release writes these for a session of OpenCode 2, but they are a conversation if one does.
        v2.extend(rows_of(Table::Message)?);
        v2.extend(rows_of(Table::Part)?);
    } else {
        mark_duplicates(&mut turns, &v1);
    }
    let delivered: HashSet<String> = turns.iter().map(TableRow::key).collect();
    v2.extend(turns);
    v2.extend(rows_of(Table::SessionInbox)?.into_iter().filter(|waiting| !delivered.contains(&waiting.key())));
    Ok(SessionRows { v1, v2 })
}

fn attach_parts(turns: &mut [TableRow], mut parts: Vec<TableRow>) {
    parts.sort_by_key(|part| part.number("ordinal"));
    let mut by_message: HashMap<String, Vec<TableRow>> = HashMap::new();
    for part in parts {
        by_message.entry(part.text("message_id").to_owned()).or_default().push(part);
    }
    for turn in turns {
        turn.parts = by_message.remove(turn.id()).unwrap_or_default();
    }
}

/// The migration keeps a message's id. The injected texts of a prompt get a new id, and keep its time.
fn mark_duplicates(turns: &mut [TableRow], originals: &[TableRow]) {
    let messages = || originals.iter().filter(|row| row.table == Table::Message);
    let ids: HashSet<&str> = messages().map(TableRow::id).collect();
    let times: HashSet<i64> = messages().map(|message| message.number("time_created")).collect();
    for turn in turns {
        let is_split_off = turn.text("type") == "synthetic" && times.contains(&turn.number("time_created"));
        turn.duplicate = is_split_off || ids.contains(turn.id());
    }
}

fn select(connection: &Connection, table: Table, id: &str) -> rusqlite::Result<Vec<TableRow>> {
    let sql = format!("SELECT * FROM {} WHERE {} = ?1", table.name(), table.session_column());
    connection.prepare_cached(&sql)?.query_map([id], |row| copy(table, row))?.collect()
}

fn copy(table: Table, row: &rusqlite::Row<'_>) -> rusqlite::Result<TableRow> {
    let mut copy = TableRow::new(table);
    for index in 0..row.as_ref().column_count() {
        match (row.as_ref().column_name(index)?, row.get_ref(index)?) {
            (name, ValueRef::Text(bytes)) if name == table.data_column() => copy.set_data(bytes),
            (name, value) => copy.set(name, json(value)),
        }
    }
    Ok(copy)
}

fn json(value: ValueRef<'_>) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(bytes) => rows::exact_text(bytes),
        ValueRef::Blob(bytes) => rows::hex(bytes),
    }
}
