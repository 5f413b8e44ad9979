//! Finds sessions that lie in a table which is not read, so that they are reported.
//!
//! Such a table is only asked whether it has a row. None of its values is selected.

use rusqlite::Connection;

use super::rows::Table;
use super::schema::Schema;
use crate::common::sqlite::has_columns;

/// A table that holds conversations is named for them, as `session_v3` or `agent_messages` would be.
const CONVERSATION_WORDS: [&str; 8] =
    ["session", "message", "part", "thread", "conversation", "chat", "turn", "transcript"];
const VERSION_WORDS: [&str; 5] = ["new", "next", "old", "legacy", "archive"];

/// The names of the tables that seem to hold conversations, are not empty, and are not read.
pub(super) fn find(connection: &Connection) -> rusqlite::Result<Vec<String>> {
    let sql = "SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0 ORDER BY name";
    let names: Vec<String> = connection.prepare(sql)?.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    let mut found = Vec::new();
    for name in names.into_iter().filter(|name| Table::ALL.iter().all(|table| table.name() != name)) {
        if is_named_for_conversations(&name) || has_columns(connection, &name, &["id", "directory", "title"])? {
            let any_row = format!("SELECT EXISTS (SELECT 1 FROM \"{}\")", name.replace('"', "\"\""));
            if connection.query_row(&any_row, [], |row| row.get(0))? {
                found.push(name);
            }
        }
    }
    Ok(found)
}

/// Whether a session has messages, and no row in a table of sessions that is read.
pub(super) fn is_unlisted(connection: &Connection, schema: &Schema, session: &str) -> rusqlite::Result<bool> {
    // The tables that list sessions come first.
    for table in &schema.tables {
        let sql = format!("SELECT EXISTS (SELECT 1 FROM {} WHERE {} = ?1)", table.name(), table.session_column());
        if connection.prepare_cached(&sql)?.query_row([session], |row| row.get(0))? {
            return Ok(!table.lists_sessions());
        }
    }
    Ok(false)
}

/// The last word tells what a table holds: `session_share` holds shares.
fn is_named_for_conversations(table: &str) -> bool {
    let table = table.to_ascii_lowercase();
    let mut words = table.split(|character: char| !character.is_ascii_alphabetic());
    let last = words.rfind(|word| !matches!(*word, "" | "v") && !VERSION_WORDS.contains(word));
    last.is_some_and(|word| CONVERSATION_WORDS.contains(&word.trim_end_matches('s')))
}
