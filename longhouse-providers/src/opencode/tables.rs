//! Copies one session's rows out of the database.

use rusqlite::Connection;
use rusqlite::types::ValueRef;
use serde_json::Value;

use super::rows::{self, Table, TableRow};
use super::schema::Schema;
use super::undone;

/// Every row of a session, with every column, known or not. None, if it has just been deleted.
pub(super) fn session(connection: &Connection, schema: Schema, id: &str) -> rusqlite::Result<Vec<TableRow>> {
    let mut rows = select(connection, Table::Session, "id", id)?;
    if rows.is_empty() {
        return Ok(rows);
    }
    rows.extend(select(connection, Table::Message, "session_id", id)?);
    rows.extend(select(connection, Table::Part, "session_id", id)?);
    if schema.has_api_turns {
        rows.extend(select(connection, Table::SessionMessage, "session_id", id)?);
    }
    if schema.has_log {
        rows.extend(undone::recover(connection, id, &rows)?);
    }
    Ok(rows)
}

fn select(connection: &Connection, table: Table, owner: &'static str, id: &str) -> rusqlite::Result<Vec<TableRow>> {
    let mut statement = connection.prepare_cached(&format!("SELECT * FROM {} WHERE {owner} = ?1", table.name()))?;
    statement.query_map([id], |row| copy(table, row))?.collect()
}

fn copy(table: Table, row: &rusqlite::Row<'_>) -> rusqlite::Result<TableRow> {
    let mut copy = TableRow::new(table);
    for index in 0..row.as_ref().column_count() {
        match (row.as_ref().column_name(index)?, row.get_ref(index)?) {
            ("data", ValueRef::Text(bytes)) => copy.set_data(bytes),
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
