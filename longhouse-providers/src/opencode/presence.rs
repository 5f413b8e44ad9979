//! What the databases say of which sessions exist, and which may be running.

use camino::Utf8PathBuf;
use jiff::{SignedDuration, Timestamp};
use longhouse_core::{Environment, NativeId};

use super::restore::holds;
use super::source::Storage;
use crate::common::sqlite;

/// OpenCode leaves no other sign of life. A long step writes nothing, and a process that has just
/// quit has written, so this errs both ways.
const LATELY: SignedDuration = SignedDuration::from_secs(45);

/// The database that has this session.
pub(super) fn holder(environment: &Environment, session: &NativeId) -> Option<Utf8PathBuf> {
    let mut databases = Storage::new(environment).databases().sources.into_iter().map(|source| source.path);
    databases.find(|database| holds(database, session).unwrap_or(false))
}

/// The sessions, other than subagents, whose rows were written in the last 45 seconds.
pub(super) fn lately_written(environment: &Environment, now: Timestamp) -> Vec<NativeId> {
    const SQL: &str = "SELECT id FROM session WHERE parent_id IS NULL AND time_updated BETWEEN ?1 - ?2 AND ?1 + ?2";
    let bounds = (now.as_millisecond(), LATELY.as_secs() * 1000);
    let written = |database: Utf8PathBuf| {
        sqlite::read(&database, |connection| {
            connection.prepare(SQL)?.query_map(bounds, |row| row.get::<_, String>(0))?.collect::<Result<Vec<_>, _>>()
        })
    };
    let databases = Storage::new(environment).databases().sources.into_iter();
    let fresh = databases.filter(|source| source.stamp.modified_ns / 1_000_000 >= bounds.0 - bounds.1);
    fresh.filter_map(|source| written(source.path).ok()).flatten().map(NativeId::new).collect()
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
        assert_eq!(lately_written(&environment, now), [NativeId::new("recent")]);
        assert!(holder(&environment, &NativeId::new("old")).is_some());
        assert_eq!(holder(&environment, &NativeId::new("absent")), None);
    }
}
