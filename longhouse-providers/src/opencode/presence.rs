//! What the databases say of which sessions exist, and which may be running.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use jiff::{SignedDuration, Timestamp};
use longhouse_core::{Environment, NativeId};

use super::flavour::{Flavour, OPENCODE};
use super::restore::listed;
use super::rows::Table;
use super::source::Storage;
use crate::common::sqlite;

/// A recent write is the only sign that OpenCode runs. A long step writes nothing, and a process
/// that has just quit has written, so the guess can be wrong either way.
const RECENT_WRITE: SignedDuration = SignedDuration::from_secs(45);

const SESSION_TABLES: [Table; 2] = [Table::Session, Table::SessionV2];

/// The database that has this session.
pub(super) fn database_of(environment: &Environment, session: &NativeId) -> Option<Utf8PathBuf> {
    OPENCODE.database_of(environment, session)
}

/// The database that has this session in one of these tables.
pub(super) fn database_with(environment: &Environment, tables: &[Table], session: &NativeId) -> Option<Utf8PathBuf> {
    OPENCODE.database_with(environment, tables, session)
}

impl Flavour {
    /// The database of this flavour that has this session.
    pub(crate) fn database_of(self, environment: &Environment, session: &NativeId) -> Option<Utf8PathBuf> {
        self.database_with(environment, &SESSION_TABLES, session)
    }

    fn database_with(self, environment: &Environment, tables: &[Table], session: &NativeId) -> Option<Utf8PathBuf> {
        let mut databases = Storage::of(self, environment).databases().sources.into_iter().map(|source| source.path);
        databases
            .find(|database| tables.iter().any(|table| matches!(listed(database, *table, session), Ok(Some(true)))))
    }
}

/// The agent of the last prompt of a session of 1.x. A subagent's own kind cannot lead a turn.
pub(super) fn last_agent(environment: &Environment, session: &NativeId) -> Option<String> {
    const SQL: &str = "
        SELECT data ->> 'agent' FROM message JOIN session ON session.id = session_id
        WHERE session_id = ?1 AND parent_id IS NULL AND json_valid(data) AND data ->> 'role' = 'user'
        ORDER BY message.time_created DESC, message.id DESC LIMIT 1";
    let database = database_with(environment, &[Table::Session], session)?;
    sqlite::read(&database, |connection| connection.query_row(SQL, [session.as_str()], |row| row.get(0))).ok()
}

/// The sessions, other than subagents, whose rows were written in the last 45 seconds.
pub(super) fn recently_written(environment: &Environment, now: Timestamp) -> Vec<NativeId> {
    const RECENT: &str = "parent_id IS NULL AND time_updated BETWEEN ?1 - ?2 AND ?1 + ?2";
    let bounds = (now.as_millisecond(), RECENT_WRITE.as_secs() * 1000);
    let written = |database: &Utf8PathBuf, table: Table| {
        let sql = format!("SELECT id FROM {} WHERE {RECENT}", table.name());
        sqlite::read(database, |connection| {
            connection.prepare(&sql)?.query_map(bounds, |row| row.get::<_, String>(0))?.collect::<Result<Vec<_>, _>>()
        })
    };
    let databases = Storage::of(OPENCODE, environment).databases().sources.into_iter();
    let fresh = databases.filter(|source| source.stamp.modified_ns / 1_000_000 >= bounds.0 - bounds.1);
    let lists = fresh.flat_map(|source| SESSION_TABLES.map(|table| written(&source.path, table).unwrap_or_default()));
    lists.flatten().collect::<BTreeSet<_>>().into_iter().map(NativeId::new).collect()
}

#[cfg(test)]
mod tests {
    use camino::Utf8Path;

    use super::*;

    #[test]
    fn a_session_counts_as_running_for_45_seconds_after_a_write() {
        let home = tempfile::tempdir().unwrap();
        let home = Utf8Path::from_path(home.path()).unwrap();
        let environment = Environment::new(home).with("XDG_DATA_HOME", home.as_str());
        std::fs::create_dir(home.join("opencode")).unwrap();
        let database = rusqlite::Connection::open(home.join("opencode/opencode.db")).unwrap();
        database.execute("CREATE TABLE session (id, parent_id, time_updated)", []).unwrap();
        let now = Timestamp::now();
        for (id, parent, age) in [("recent", None, 44), ("old", None, 46), ("child", Some("recent"), 1)] {
            let row = (id, parent, now.as_millisecond() - age * 1000);
            database.execute("INSERT INTO session VALUES (?, ?, ?)", row).unwrap();
        }
        assert_eq!(recently_written(&environment, now), [NativeId::new("recent")]);
        database.execute("ALTER TABLE session RENAME TO session_v2", []).unwrap();
        assert_eq!(recently_written(&environment, now), [NativeId::new("recent")]);
        assert!(database_of(&environment, &NativeId::new("old")).is_some());
        assert_eq!(database_of(&environment, &NativeId::new("absent")), None);
    }
}
