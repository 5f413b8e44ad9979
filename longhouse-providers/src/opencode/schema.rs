//! The tables that are read, and the check for them. `user_version` is always 0, so it cannot serve.
//!
//! Of all other tables, only one time in `kv` is ever selected. `account`, `control_account`,
//! `credential` and `session_share` hold secrets.

use std::io;
use std::process::Command;
use std::time::Duration;

use camino::Utf8Path;
use rusqlite::{Connection, OptionalExtension};

use super::flavour::Flavour;
use super::rows::Table;
use crate::common::process;
use crate::common::sqlite::{PrivateCopy, has_columns};

const MIGRATION_TIMEOUT: Duration = Duration::from_secs(60);

/// Whether a database has the tables and columns that are read.
pub(super) enum SchemaCheck {
    Readable(Schema),
    /// It has no tables, as for a moment when OpenCode first starts.
    Empty,
    /// It lacks these tables and columns.
    Lacks(String),
}

/// What a database has. That of 1.2.27 has the first three tables, a fresh one of OpenCode 2 has the
/// other four, and an upgraded one has them all.
pub(super) struct Schema {
    pub(super) tables: Vec<Table>,
    pub(super) has_log: bool,
    /// When OpenCode 2 finished copying the sessions of 1.x.
    pub(super) migrated_at: Option<i64>,
}

impl Schema {
    pub(super) fn has(&self, table: Table) -> bool {
        self.tables.contains(&table)
    }
}

fn needed_columns(table: Table) -> &'static [&'static str] {
    match table {
        Table::Session => &["id", "parent_id", "directory", "title", "revert", "time_created", "time_updated"],
        Table::SessionV2 => &["id", "directory", "time_created"],
        Table::Message => &["id", "session_id", "time_created", "time_updated", "data"],
        Table::Part => &["id", "message_id", "session_id", "time_updated", "data"],
        Table::SessionMessage => &["id", "session_id", "type", "time_created", "time_updated", "data"],
        Table::SessionPart => &["message_id", "session_id", "ordinal", "time_updated", "data"],
        Table::SessionInbox => &["id", "session_id", "type", "payload"],
    }
}

pub(super) fn check(connection: &Connection) -> rusqlite::Result<SchemaCheck> {
    if connection.query_row("SELECT count(*) = 0 FROM sqlite_schema", [], |row| row.get(0))? {
        return Ok(SchemaCheck::Empty);
    }
    let mut schema = Schema { tables: Vec::new(), has_log: false, migrated_at: None };
    for table in Table::ALL {
        if has_columns(connection, table.name(), &[])? {
            schema.tables.push(table);
        }
    }
    let is_v2 = schema.has(Table::SessionV2);
    let has_v1_messages = schema.has(Table::Message) || schema.has(Table::Part);
    let is_needed = |table| match table {
        Table::Session => !is_v2,
        Table::Message | Table::Part => !is_v2 && (has_v1_messages || !schema.has(Table::SessionMessage)),
        Table::SessionMessage => is_v2,
        _ => false,
    };
    let mut lacking = Vec::new();
    for table in Table::ALL.into_iter().filter(|table| schema.has(*table) || is_needed(*table)) {
        lacking.extend(lacks(connection, table.name(), needed_columns(table))?);
    }
    if !lacking.is_empty() {
        return Ok(SchemaCheck::Lacks(lacking.join(", ")));
    }
    schema.has_log = has_columns(connection, "event", &["aggregate_id", "seq", "type", "data"])?
        && has_columns(connection, "event_sequence", &["aggregate_id", "seq"])?;
    if is_v2 && has_columns(connection, "kv", &["key", "time_updated"])? {
        let sql = "SELECT CAST(time_updated AS INTEGER) FROM kv WHERE key = 'migration.v1-v2'";
        schema.migrated_at = connection.query_row(sql, [], |row| row.get(0)).optional()?.flatten();
    }
    Ok(SchemaCheck::Readable(schema))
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
    let is_v1 =
        has_columns(connection, "session", &["id", "project_id"])? && has_columns(connection, "part", &["message_id"])?;
    Ok(is_v1 || has_columns(connection, "session_message", &["session_id", "seq", "data"])?)
}

/// Has the installed OpenCode bring a copy up to its own schema, which `opencode db` does on opening.
///
/// It gets an empty home, so it sees none of the person's settings, plugins or credential files.
pub(super) fn migrate(flavour: Flavour, program: &Utf8Path, search_path: &str, copy: &PrivateCopy) -> io::Result<()> {
    let home = tempfile::tempdir()?;
    let switches = ["DISABLE_AUTOUPDATE", "DISABLE_MODELS_FETCH", "DISABLE_DEFAULT_PLUGINS"];
    let mut command = Command::new(program);
    command.args(["db", "--format", "json", "SELECT count(*) FROM sqlite_schema"]).current_dir(&home).env_clear();
    command.env("PATH", search_path).env(flavour.variable("DB"), copy.path());
    command
        .envs(["HOME", "TMPDIR"].map(|name| (name, home.path())))
        .envs(switches.map(|name| (flavour.variable(name), "1")));
    process::output(&mut command, MIGRATION_TIMEOUT).map(drop)
}
