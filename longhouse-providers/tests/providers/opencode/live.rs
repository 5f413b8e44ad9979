//! Reading beside an owner that is running, has stopped, or was killed.

use std::fs;

use longhouse_core::{SourceError, Stamp};
use longhouse_providers::opencode::provider;

use super::home::{Home, files_under, texts};
use super::writer::Writer;

fn prompt(number: usize) -> String {
    format!(r#"BEGIN; INSERT INTO message VALUES ('m{number}', 'ses_a', 2000 + {number}, 0, '{{"role":"user"}}'); "#)
        + &format!(
            r#"INSERT INTO part VALUES ('p{number}', 'm{number}', 'ses_a', 0, 0, '{{"type":"text","text":"{number}"}}'); COMMIT"#
        )
}

/// A home whose only prompt is in the WAL.
fn running() -> (Home, Writer) {
    let home = Home::new();
    let mut writer = Writer::start(&home.database());
    writer.run(&prompt(1));
    (home, writer)
}

fn stamp(home: &Home) -> Stamp {
    provider(&home.environment()).source().unwrap().discover().sources[0].stamp
}

#[track_caller]
fn assert_read_untouched(home: &Home, files: &[&str]) {
    let (before, stamped) = (files_under(&home.root()), stamp(home));
    assert_eq!(before.keys().collect::<Vec<_>>(), files);
    assert_eq!(texts(&home.session()), ["1"]);
    assert!(files_under(&home.root()) == before, "the folder changed");
    assert_eq!(stamp(home), stamped);
}

#[test]
fn every_state_reads_the_same_and_is_left_as_it_was() {
    let (home, writer) = running();
    assert_read_untouched(&home, &["opencode.db", "opencode.db-shm", "opencode.db-wal"]);
    drop(writer);
    assert_read_untouched(&home, &["opencode.db", "opencode.db-shm", "opencode.db-wal"]);
    fs::remove_file(home.root().join("opencode.db-shm")).unwrap();
    assert_read_untouched(&home, &["opencode.db", "opencode.db-wal"]);
    home.sql("SELECT * FROM session");
    assert_read_untouched(&home, &["opencode.db"]);
}

#[test]
fn a_linked_database_is_read_with_its_wal() {
    let (real, mut writer) = running();
    let home = Home::empty();
    std::os::unix::fs::symlink(real.database(), home.database()).unwrap();
    let before = stamp(&home);
    writer.run(&prompt(2));
    assert_ne!(stamp(&home), before);
    assert_eq!(texts(&home.session()), ["1", "2"]);
}

#[test]
fn the_stamp_follows_the_wal_and_not_its_index() {
    let (home, mut writer) = running();
    let before = stamp(&home);
    writer.run(&prompt(2));
    let after = stamp(&home);
    assert_ne!(after, before);
    drop(writer);
    home.write("opencode.db-shm", "another index");
    assert_eq!(stamp(&home), after);
}

#[test]
fn a_change_to_a_log_belongs_to_its_database() {
    let home = Home::empty();
    let provider = provider(&home.environment());
    let source_for = |name| provider.source().unwrap().source_for(&home.root().join(name));
    assert_eq!(["opencode.db-wal", "opencode.db-shm"].map(source_for), [Some(home.database()), Some(home.database())]);
    assert_eq!(["auth.json", "log/opencode.db"].map(source_for), [None, None]);
}

#[test]
fn an_open_write_is_not_seen_and_does_not_block() {
    let (home, mut writer) = running();
    writer.run("BEGIN IMMEDIATE; DELETE FROM part");
    assert_eq!(texts(&home.session()), ["1"]);
}

#[test]
fn a_locked_database_is_busy_until_it_is_released() {
    let (home, mut writer) = running();
    writer.run(&format!("PRAGMA locking_mode = EXCLUSIVE; {}", prompt(2)));
    let mut importer = home.importer();
    assert!(matches!(importer.sync(), Err(SourceError::Busy(why)) if why.contains("locked")));
    drop(writer);
    importer.sync().unwrap();
    assert_eq!(texts(&importer.sessions()[0]), ["1", "2"]);
}

#[test]
fn no_transaction_is_open_while_the_sink_works() {
    let (home, mut writer) = running();
    let (mut importer, wal) = (home.importer(), home.root().join("opencode.db-wal"));
    // A reader's open transaction would stop this checkpoint from emptying the WAL.
    importer.meanwhile = Box::new(move || writer.run("PRAGMA wal_checkpoint(TRUNCATE)"));
    importer.sync().unwrap();
    assert_eq!(fs::metadata(wal).unwrap().len(), 0);
}

#[test]
fn an_owner_that_starts_during_a_read_is_noticed() {
    let home = Home::new();
    home.sql("INSERT INTO session (id) VALUES ('ses_b')");
    let (mut importer, mut writer) = (home.importer(), Writer::start(&home.database()));
    importer.meanwhile = Box::new(move || writer.run("UPDATE session SET title = 'Late' WHERE id = 'ses_b'"));
    importer.sync().unwrap();
    assert_eq!(importer.sessions()[1].summary.title.as_deref(), Some("Late"));
}

#[test]
fn importing_during_writes_equals_importing_afterwards() {
    let (home, mut writer) = running();
    let mut importer = home.importer();
    let writing = std::thread::spawn(move || {
        for number in 2..=200 {
            writer.run(&prompt(number));
            writer.run(if number % 20 == 0 { "PRAGMA wal_checkpoint(TRUNCATE)" } else { "SELECT 1" });
        }
    });
    while !writing.is_finished() {
        importer.sync().unwrap();
    }
    writing.join().unwrap();
    importer.sync().unwrap();
    assert_eq!(importer.sessions()[0].events.len(), 200);
    assert_eq!(importer.sessions(), home.sessions());
}
