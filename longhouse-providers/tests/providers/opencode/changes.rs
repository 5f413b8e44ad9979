//! Rows change and vanish between imports.

use std::time::{Duration, SystemTime};

use longhouse_core::Stamp;
use rusqlite::Connection;
use serde_json::json;

use super::home::{Home, text, texts};

#[test]
fn only_the_session_whose_row_changed_is_offered() {
    let home = Home::new();
    // Enough rows to take several transactions to scan.
    home.sql(
        r#"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 12000)
           INSERT INTO part SELECT 'p' || i, 'm', 'ses_' || (i % 50), 0, 0, '{"type":"step-start"}' FROM n;
           INSERT INTO session (id) SELECT DISTINCT session_id FROM part;
           CREATE INDEX by_session ON part (session_id);"#,
    );
    let mut importer = home.importer();
    importer.sync().unwrap();
    assert_eq!(importer.offered.len(), 51);
    for (write, offered) in [
        ("SELECT 1", &[][..]),
        ("UPDATE part SET time_updated = 1 WHERE id = 'p11007'", &["ses_7"]),
        ("UPDATE part SET data = data || ' ' WHERE id = 'p8'", &["ses_8"]),
        ("UPDATE part SET data = replace(data, 'start', 'begin') WHERE id = 'p3'", &["ses_3"]),
        ("DELETE FROM part WHERE id = 'p10000'", &["ses_0"]),
        ("UPDATE session SET title = 'Renamed' WHERE id = 'ses_9'", &["ses_9"]),
        ("INSERT INTO message VALUES ('m', 'ses_1', 0, 0, '{}')", &["ses_1"]),
        ("INSERT INTO session_message VALUES ('m', 'ses_2', 'user', 0, 0, 0, '{}')", &["ses_2"]),
    ] {
        home.sql(write);
        importer.sync().unwrap();
        assert_eq!(importer.offered, offered, "{write}");
    }
}

#[test]
fn a_rewrite_that_keeps_time_and_size_is_found_in_a_large_database_once_it_is_quiet() {
    let home = Home::new();
    home.says("m1", 2000, "user", "radish");
    home.sql("CREATE TABLE ballast AS SELECT zeroblob(17 << 20)");
    let mut importer = home.importer();
    importer.sync().unwrap();
    home.sql("UPDATE part SET data = replace(data, 'radish', 'turnip')");
    let provider = longhouse_providers::opencode::provider(&home.environment());
    let stamp = || provider.source().unwrap().discover().sources[0].stamp;
    let on_disk = || Stamp::from(&home.database().metadata().unwrap());
    importer.sync().unwrap();
    assert!(importer.offered.is_empty());
    assert_ne!(stamp(), on_disk(), "the stamp must change when it goes quiet, or it is not read again");

    let file = std::fs::File::options().write(true).open(home.database()).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(11)).unwrap();
    assert_eq!(stamp(), on_disk());
    importer.sync().unwrap();
    assert_eq!(texts(&importer.sessions()[0]), ["(radish)", "turnip"]);
}

#[test]
fn deleted_turns_and_sessions_are_kept() {
    let home = Home::new();
    home.says("m1", 2000, "user", "kept");
    home.says("m2", 3000, "user", "undone");
    let mut importer = home.importer();
    importer.sync().unwrap();
    home.sql("DELETE FROM message WHERE id = 'm2'; DELETE FROM part WHERE message_id = 'm2'");
    home.says("m3", 4000, "user", "instead");
    importer.sync().unwrap();
    assert!(importer.gone.is_empty());
    home.sql("DELETE FROM session; DELETE FROM message; DELETE FROM part");
    importer.sync().unwrap();
    assert_eq!(importer.gone, ["ses_a"]);
    assert_eq!(texts(&importer.sessions()[0]), ["kept", "(undone)", "instead"]);
}

#[test]
fn an_undo_can_start_within_a_message_and_be_cancelled() {
    let home = Home::new();
    home.message("m1", 2000, json!({ "role": "assistant" }), &[text("one"), text("two")]);
    home.says("m2", 3000, "user", "three");
    let mut importer = home.importer();
    for (mark, shown) in [
        (r#"'{"messageID":"m1","partID":"m1.1"}'"#, ["one", "(two)", "(three)"]),
        (r#"'{"messageID":"elsewhere"}'"#, ["one", "two", "three"]),
        (r#"'{"messageID":"m1"}'"#, ["(one)", "(two)", "(three)"]),
        ("NULL", ["one", "two", "three"]),
    ] {
        home.sql(&format!("UPDATE session SET revert = {mark}"));
        importer.sync().unwrap();
        assert_eq!(texts(&importer.sessions()[0]), shown);
    }
}

#[test]
fn a_late_write_to_an_old_answer_does_not_change_the_model() {
    let home = Home::new();
    let answer = |model, output| json!({ "role": "assistant", "modelID": model, "tokens": { "output": output } });
    home.message("m1", 2000, answer("old", 1), &[]);
    home.message("m2", 3000, answer("new", 1), &[]);
    let mut importer = home.importer();
    importer.sync().unwrap();
    home.message("m1", 2000, answer("old", 20), &[]);
    importer.sync().unwrap();
    let summary = importer.sessions().remove(0).summary;
    assert_eq!((summary.model.as_deref(), summary.usage.unwrap().output), (Some("new"), 21));
}

/// Each recording's event log is the series of writes that the real CLI made.
#[test]
fn importing_after_each_recorded_write_equals_importing_once() {
    for case in ["aborted", "compaction", "fork", "revert-committed", "revert-staged", "subagent", "tools"] {
        let home = Home::from_fixture(case);
        let recorded = home.sessions();
        let connection = home.connect();
        connection
            .execute_batch(
                "CREATE TEMP TABLE script AS SELECT * FROM event ORDER BY rowid;
                 DELETE FROM event; DELETE FROM part; DELETE FROM message;",
            )
            .unwrap();
        let writes: i64 = connection.query_row("SELECT count(*) FROM script", [], |row| row.get(0)).unwrap();
        let mut importer = home.importer();
        for write in 1..=writes {
            replay(&connection, write);
            importer.sync().unwrap();
        }
        assert_eq!(importer.sessions(), home.sessions(), "{case}");
        let thread = |sessions: &[_]| sessions.iter().map(texts).collect::<Vec<_>>();
        assert_eq!(thread(&importer.sessions()), thread(&recorded), "{case}");
    }
}

fn replay(connection: &Connection, write: i64) {
    let event = |kind: &str| format!("FROM script WHERE rowid = {write} AND type GLOB '{kind}*'");
    let (message, part, removal) = (event("message.updated"), event("message.part.updated"), event("message.removed"));
    let (session, any) = (event("session."), event(""));
    let sql = format!(
        "INSERT INTO event SELECT * {any};
         UPDATE event_sequence SET seq = (SELECT seq {any}) WHERE aggregate_id = (SELECT aggregate_id {any});
         UPDATE session SET (title, revert) = (SELECT data ->> '$.info.title', data ->> '$.info.revert' {session})
             WHERE id = (SELECT aggregate_id {session});
         INSERT INTO message SELECT data ->> '$.info.id', aggregate_id, data ->> '$.info.time.created', 0,
             data -> '$.info' {message} ON CONFLICT DO UPDATE SET data = excluded.data;
         INSERT INTO part SELECT data ->> '$.part.id', data ->> '$.part.messageID', aggregate_id, 0, 0,
             data -> '$.part' {part} ON CONFLICT DO UPDATE SET data = excluded.data;
         DELETE FROM part WHERE message_id = (SELECT data ->> '$.messageID' {removal});
         DELETE FROM message WHERE id = (SELECT data ->> '$.messageID' {removal});"
    );
    connection.execute_batch(&sql).unwrap();
}
