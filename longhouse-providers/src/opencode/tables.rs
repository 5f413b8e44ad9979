//! Copies one session's rows out of the database.

use std::collections::{BTreeSet, HashMap, HashSet};

use rusqlite::types::ValueRef;
use rusqlite::{Connection, params_from_iter};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::rows::{self, Table, TableRow};
use super::schema::Schema;
use super::undone;

/// Rows of a session, with every column, known or not. A session that was migrated has both sets.
#[derive(Default)]
pub(super) struct SessionRows {
    pub(super) v1: Vec<TableRow>,
    pub(super) v2: Vec<TableRow>,
}

impl SessionRows {
    pub(super) fn iter(&self) -> impl Iterator<Item = &TableRow> {
        self.v1.iter().chain(&self.v2)
    }

    /// The messages that OpenCode 2 may have copied, if the session has both sets.
    pub(super) fn originals(&self) -> Originals {
        if self.v2.is_empty() { Originals::default() } else { Originals::among(&self.v1) }
    }
}

/// The ids and the times of a session's messages of 1.x.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Originals {
    ids: BTreeSet<String>,
    times: BTreeSet<i64>,
}

impl Originals {
    fn among(rows: &[TableRow]) -> Self {
        let messages = rows.iter().filter(|row| row.table == Table::Message);
        let (ids, times) = messages.map(|message| (message.id().to_owned(), message.number("time_created"))).unzip();
        Self { ids, times }
    }

    /// The migration keeps a message's id. The injected texts of a prompt get a new id, and keep its time.
    fn is_duplicate(&self, turn: &TableRow) -> bool {
        let is_split_off = turn.text("type") == "synthetic" && self.times.contains(&turn.number("time_created"));
        is_split_off || self.ids.contains(turn.id())
    }
}

/// There are no rows if the session has just been deleted.
pub(super) fn session(connection: &Connection, schema: &Schema, id: &str) -> rusqlite::Result<SessionRows> {
    let mut rows = Vec::new();
    for &table in &schema.tables {
        rows.extend(select(connection, Selection { table, session: id, only: None })?);
    }
    if schema.has_log && rows.iter().any(|row| row.table == Table::Session) {
        rows.extend(undone::recover(connection, id, &rows)?);
    }
    let originals = Originals::among(&rows);
    Ok(divide(rows, schema, &originals))
}

/// Divides rows of one session between its two sets. They include its rows in the tables that list sessions.
pub(super) fn divide(mut rows: Vec<TableRow>, schema: &Schema, originals: &Originals) -> SessionRows {
    let mut rows_of = |table| rows.extract_if(.., |row| row.table == table).collect::<Vec<_>>();
    let mut v1 = rows_of(Table::Session);
    let mut v2 = rows_of(Table::SessionV2);
    if v1.is_empty() && v2.is_empty() {
        return SessionRows::default();
    }
    let mut turns = rows_of(Table::SessionMessage);
    attach_parts(&mut turns, rows_of(Table::SessionPart));
    // No release writes these for a session of OpenCode 2, but they are a conversation if one does.
    let set = if v1.is_empty() { &mut v2 } else { &mut v1 };
    set.extend(rows_of(Table::Message));
    set.extend(rows_of(Table::Part));
    let Some(session) = v2.first_mut() else {
        v1.extend(turns);
        return SessionRows { v1, v2 };
    };
    session.migrated_at = schema.migrated_at;
    if !v1.is_empty() {
        turns.iter_mut().for_each(|turn| turn.duplicate = originals.is_duplicate(turn));
    }
    let delivered: HashSet<String> = turns.iter().map(TableRow::key).collect();
    v2.extend(turns);
    v2.extend(rows_of(Table::SessionInbox).into_iter().filter(|waiting| !delivered.contains(&waiting.key())));
    SessionRows { v1, v2 }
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

/// Rows of one session in one table.
#[derive(Clone, Copy)]
pub(super) struct Selection<'a> {
    pub(super) table: Table,
    pub(super) session: &'a str,
    /// A column, and the value that it must have.
    pub(super) only: Option<(&'static str, &'a str)>,
}

impl Selection<'_> {
    /// Passes `each` these `columns` of each row.
    pub(super) fn query(
        self,
        connection: &Connection,
        columns: &str,
        mut each: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<()>,
    ) -> rusqlite::Result<()> {
        let session = self.table.session_column();
        let condition = match self.only {
            // The sign keeps SQLite from the index of the session's rows, and so from reading them all.
            Some((column, _)) => format!("+{session} = ?1 AND {column} = ?2"),
            None => format!("{session} = ?1"),
        };
        let mut statement =
            connection.prepare_cached(&format!("SELECT {columns} FROM {} WHERE {condition}", self.table.name()))?;
        let values = [self.session].into_iter().chain(self.only.map(|(_, value)| value));
        let mut rows = statement.query(params_from_iter(values))?;
        while let Some(row) = rows.next()? {
            each(row)?;
        }
        Ok(())
    }
}

pub(super) fn select(connection: &Connection, selection: Selection<'_>) -> rusqlite::Result<Vec<TableRow>> {
    let mut rows = Vec::new();
    selection.query(connection, "*", |row| copy(selection.table, row).map(|row| rows.push(row)))?;
    Ok(rows)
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
