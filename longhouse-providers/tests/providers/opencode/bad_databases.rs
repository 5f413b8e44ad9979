//! Databases that are damaged, of another schema, or hold secrets.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use camino::Utf8Path;
use longhouse_core::SourceError;

use super::home::{Home, Importer, files_under, texts};

fn invalid(importer: &mut Importer) -> String {
    match importer.sync() {
        Err(SourceError::Invalid(why)) => why,
        other => panic!("expected an invalid source, got {other:?}"),
    }
}

/// What two syncs said. An archive reports it once because the words are the same.
fn standing_warning(importer: &Importer) -> &str {
    let [first, second] = &importer.warnings[..] else { panic!("{:?}", importer.warnings) };
    assert_eq!(first, second);
    first
}

#[test]
fn credentials_reach_no_part() {
    let home = Home::new();
    home.says("m1", 2000, "user", "an ordinary prompt");
    for table in ["account", "control_account", "credential", "session_share", "a_future_table"] {
        home.sql(&format!(
            "CREATE TABLE {table} (id, session_id, data); INSERT INTO {table} VALUES ('x', 'ses_a', 'CANARY')"
        ));
    }
    home.write("auth.json", "CANARY");
    home.write("mcp-auth.json", "CANARY");
    let mut importer = home.importer();
    importer.sync().unwrap();
    assert!(importer.holds("an ordinary prompt") && !importer.holds("CANARY"));
}

#[test]
fn rows_are_kept_exactly_with_columns_that_are_new() {
    let home = Home::new();
    home.sql(
        r#"ALTER TABLE part ADD COLUMN mood; INSERT INTO part VALUES
           ('p1', 'm', 'ses_a', 0, 0, '{"z": 1.50,  "type":"agent"}', x'00ff'),
           ('p2', 'm', 'ses_a', 0, 0, '{' || char(10) || '"type":"agent"} ', NULL),
           ('p3', 'm', 'ses_a', 0, 0, CAST(x'7bff' AS TEXT), NULL)"#,
    );
    let mut importer = home.importer();
    importer.sync().unwrap();
    for kept in [
        r#""data":{"z": 1.50,  "type":"agent"}"#,
        r#""mood":{"hex":"00ff"}"#,
        r#""exact":"{\n\"type\":\"agent\"} ""#,
        r#""exact":{"hex":"7bff"}"#,
    ] {
        assert!(importer.holds(kept), "{kept}");
    }
    assert_eq!(importer.warnings, [""; 0]);
}

#[test]
fn sessions_in_a_table_that_is_not_understood_are_reported() {
    for (sql, named) in [
        ("CREATE TABLE session_v3 AS SELECT 'ses_b' AS id", "(session_v3)"),
        ("CREATE TABLE \"Agent \"\" Messages\" AS SELECT 'hello' AS words", "(Agent \" Messages)"),
        ("CREATE TABLE work AS SELECT 'ses_b' AS id, '/shop' AS directory, 'Bulbs' AS title", "(work)"),
        ("INSERT INTO session_message VALUES ('m', 'ses_lost', 'user', 0, 0, 0, '{}')", "such as ses_lost"),
    ] {
        let home = Home::new();
        home.sql("CREATE TABLE session_v4 (id); CREATE TABLE session_tag AS SELECT 1");
        home.sql(sql);
        let mut importer = home.importer();
        importer.sync().unwrap();
        assert_eq!(importer.offered, ["ses_a"]);
        importer.sync().unwrap();
        assert!(standing_warning(&importer).contains(named), "{:?}", importer.warnings);
    }
}

#[test]
fn a_file_that_is_no_database_is_reported() {
    let home = Home::empty();
    home.write("opencode.db", "not a database ".repeat(100));
    assert_eq!(invalid(&mut home.importer()), "is not a SQLite database");
}

#[test]
fn a_truncated_database_is_reported_and_takes_nothing_away() {
    let home = Home::new();
    home.says("m1", 2000, "user", "hello");
    let mut importer = home.importer();
    importer.sync().unwrap();
    home.write("opencode.db", &fs::read(home.database()).unwrap()[..9000]);
    assert!(invalid(&mut importer).starts_with("is a damaged database"));
    assert!(importer.gone.is_empty());
}

#[test]
fn a_damaged_row_costs_only_its_session() {
    let home = Home::new();
    home.sql("INSERT INTO session (id) VALUES ('ses_b')");
    home.says("m1", 2000, "user", &"x".repeat(20_000));
    // Break the chain of pages that the long row runs over.
    let mut bytes = fs::read(home.database()).unwrap();
    let page = bytes.chunks_mut(4096).find(|page| page[4..].iter().all(|byte| *byte == b'x')).unwrap();
    page[..4].fill(0xff);
    home.write("opencode.db", bytes);
    let mut importer = home.importer();
    importer.sync().unwrap();
    assert_eq!(importer.offered, ["ses_b"]);
    importer.sync().unwrap();
    assert!(standing_warning(&importer).ends_with("session ses_a was not read"), "{:?}", importer.warnings);
}

#[test]
fn an_empty_database_is_mentioned_and_keeps_its_wal() {
    let home = Home::empty();
    for file in ["opencode.db", "opencode.db-shm", "opencode.db-wal"] {
        home.write(file, if file.ends_with("wal") { "left over" } else { "" });
        let (before, mut importer) = (files_under(&home.root()), home.importer());
        importer.sync().unwrap();
        assert_eq!(importer.warnings, ["is an empty database"]);
        assert_eq!(files_under(&home.root()), before);
    }
}

#[test]
fn a_database_that_is_just_being_made_is_not_mentioned() {
    let home = Home::empty();
    home.write("opencode.db", "");
    let writer = rusqlite::Connection::open(home.database()).unwrap();
    writer.execute_batch("PRAGMA journal_mode = WAL; BEGIN; CREATE TABLE session (id)").unwrap();
    let mut importer = home.importer();
    importer.sync().unwrap();
    assert_eq!(importer.warnings, [""; 0]);
}

/// A home that fails the gate, and beside its database one that passes.
fn unknown_schema() -> Home {
    let home = Home::new();
    home.says("m1", 2000, "user", "hello");
    fs::copy(home.database(), home.path().join("migrated")).unwrap();
    home.sql("ALTER TABLE part RENAME COLUMN data TO payload");
    home
}

/// Puts a stand-in for `opencode` on the path. It logs the database that it is given, then runs `script`.
fn importer_with_cli(home: &Home, script: &str) -> Importer {
    let (folder, program) = (home.path(), home.path().join("opencode"));
    fs::write(&program, format!("#!/bin/sh\ncd '{folder}'\necho \"$OPENCODE_DB\" >>runs\n{script}\n")).unwrap();
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    // Another test's child may still hold the new file open for writing, which stops it from running.
    while std::process::Command::new(&program).env("OPENCODE_DB", "/dev/null").output().is_err() {}
    fs::remove_file(folder.join("runs")).unwrap();
    Importer::new(&home.environment().with("PATH", format!("{folder}:/usr/bin:/bin")))
}

fn runs(home: &Home) -> Vec<String> {
    fs::read_to_string(home.path().join("runs")).unwrap().lines().map(str::to_owned).collect()
}

#[test]
fn an_unknown_schema_without_a_cli_names_what_it_lacks() {
    let why = invalid(&mut unknown_schema().importer());
    assert_eq!(why, "has an unknown schema (it lacks part.data), and there is no `opencode` on PATH to read it");
}

#[test]
fn the_fallback_works_on_a_copy_and_says_so() {
    let home = unknown_schema();
    let before = files_under(&home.root());
    let mut importer = importer_with_cli(&home, r#"cat migrated >"$OPENCODE_DB""#);
    importer.sync().unwrap();
    importer.sync().unwrap();
    assert_eq!(texts(&importer.sessions()[0]), ["hello"]);
    assert!(standing_warning(&importer).contains("is read through `opencode db`"));
    assert!(files_under(&home.root()) == before, "the folder changed");
    assert_eq!(runs(&home).iter().map(|copy| Utf8Path::new(copy).exists()).collect::<Vec<_>>(), [false, false]);
}

#[test]
fn a_fallback_that_does_not_help_is_tried_once() {
    for (script, why) in [("true", "a newer Longhouse may read it"), ("echo broken >&2; exit 1", ": broken")] {
        let home = unknown_schema();
        let mut importer = importer_with_cli(&home, script);
        importer.sync().unwrap();
        importer.sync().unwrap();
        assert!(standing_warning(&importer).ends_with(why), "{:?}", importer.warnings);
        assert_eq!(runs(&home).len(), 1);
        home.sql("ALTER TABLE part RENAME COLUMN payload TO data");
        importer.sync().unwrap();
        assert_eq!(importer.offered, ["ses_a"]);
    }
}
