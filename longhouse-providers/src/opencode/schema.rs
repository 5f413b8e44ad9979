//! The tables that are read, and the gate that checks them. `user_version` is always 0.
//!
//! No other table is ever queried: `account`, `control_account`, `credential` and `session_share`
//! hold secrets. All SQL is built from the constants here, and never from what a database says.

use std::io;
use std::process::Command;
use std::time::Duration;

use camino::Utf8Path;
use rusqlite::Connection;

use super::rows::Table;
use crate::common::process;
use crate::common::sqlite::{PrivateCopy, has_columns};

const NEEDED: [(Table, &[&str]); 4] = [
    (Table::Session, &["id", "parent_id", "directory", "title", "revert", "time_created", "time_updated"]),
    (Table::Message, &["id", "session_id", "time_created", "time_updated", "data"]),
    (Table::Part, &["id", "message_id", "session_id", "time_updated", "data"]),
    (Table::SessionMessage, &["id", "session_id", "type", "time_created", "time_updated", "data"]),
];

const MIGRATION_DEADLINE: Duration = Duration::from_secs(60);

/// What the gate made of a database.
pub(super) enum Verdict {
    Readable(Schema),
    /// It has no tables, as for a moment when OpenCode first starts.
    Empty,
    /// It lacks these tables and columns.
    Lacks(String),
}

/// Which of the later tables a database has. That of 1.2.27 has neither.
#[derive(Clone, Copy)]
pub(super) struct Schema {
    pub(super) has_api_turns: bool,
    pub(super) has_log: bool,
}

pub(super) fn check(connection: &Connection) -> rusqlite::Result<Verdict> {
    if connection.query_row("SELECT count(*) = 0 FROM sqlite_schema", [], |row| row.get(0))? {
        return Ok(Verdict::Empty);
    }
    let has_api_turns = has_columns(connection, Table::SessionMessage.name(), &[])?;
    let mut lacking = Vec::new();
    for (table, columns) in NEEDED.into_iter().filter(|(table, _)| has_api_turns || *table != Table::SessionMessage) {
        lacking.extend(lacks(connection, table.name(), columns)?);
    }
    if !lacking.is_empty() {
        return Ok(Verdict::Lacks(lacking.join(", ")));
    }
    let has_log = has_columns(connection, "event", &["aggregate_id", "seq", "type", "data"])?
        && has_columns(connection, "event_sequence", &["aggregate_id", "seq"])?;
    Ok(Verdict::Readable(Schema { has_api_turns, has_log }))
}

fn lacks(connection: &Connection, table: &str, columns: &[&str]) -> rusqlite::Result<Vec<String>> {
    let mut lacking = Vec::new();
    if !has_columns(connection, table, &[])? {
        lacking.push(format!("the table {table}"));
    } else if !has_columns(connection, table, columns)? {
        for column in columns {
            if !has_columns(connection, table, &[column])? {
                lacking.push(format!("{table}.{column}"));
            }
        }
    }
    Ok(lacking)
}

/// Whether a database from anywhere is OpenCode's, of any version.
pub(super) fn is_opencode(connection: &Connection) -> rusqlite::Result<bool> {
    Ok(has_columns(connection, "session", &["id", "project_id"])? && has_columns(connection, "part", &["message_id"])?)
}

/// Has the installed OpenCode bring a copy up to its own schema, which `opencode db` does on opening.
///
/// It gets an empty home, so it sees none of the person's settings, plugins or credential files.
pub(super) fn migrate(program: &Utf8Path, search_path: &str, copy: &PrivateCopy) -> io::Result<()> {
    let home = tempfile::tempdir()?;
    let switches = ["OPENCODE_DISABLE_AUTOUPDATE", "OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_DISABLE_DEFAULT_PLUGINS"];
    let mut command = Command::new(program);
    command.args(["db", "--format", "json", "SELECT count(*) FROM sqlite_schema"]).current_dir(&home).env_clear();
    command.env("PATH", search_path).env("OPENCODE_DB", copy.path());
    command.envs(["HOME", "TMPDIR"].map(|name| (name, home.path()))).envs(switches.map(|name| (name, "1")));
    process::output(&mut command, MIGRATION_DEADLINE).map(drop)
}
