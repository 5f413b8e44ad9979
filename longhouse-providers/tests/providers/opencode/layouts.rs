//! Where sessions are found, in each layout.

use std::fs;

use camino::Utf8Path;
use longhouse_core::{Environment, EventKind, Registry, SourceError, Transcript};
use longhouse_providers::opencode::provider;
use serde_json::{Value, json};

use super::home::{Home, Importer, kinds, texts};

fn session_object() -> Value {
    json!({ "id": "ses_a", "title": "From files", "time": { "created": 1000 } })
}

fn write_session(home: &Home) -> camino::Utf8PathBuf {
    home.write("storage/session/global/ses_a.json", format!("{:#}", session_object()))
}

fn write_reply(home: &Home, id: &str, created: i64, words: &str) {
    let message = json!({ "id": id, "role": "assistant", "time": { "created": created }, "tokens": { "output": 5 } });
    let part = json!({ "id": format!("{id}.0"), "sessionID": "ses_a", "type": "text", "text": words });
    home.write(&format!("storage/message/ses_a/{id}.json"), format!("{message:#}"));
    home.write(&format!("storage/part/{id}/{id}.0.json"), format!("{part:#}"));
}

fn parse(path: &Utf8Path) -> Result<Vec<Transcript>, SourceError> {
    let mut registry = Registry::default();
    registry.add(provider(&Environment::new("/nowhere")));
    registry.parse(path)
}

#[test]
fn variables_and_channels_name_databases() {
    let (home, other) = (Home::new(), Home::new());
    fs::rename(home.database(), home.root().join("opencode-dev.db")).unwrap();
    home.write("mine.sqlite", "");
    let found = |name: &str, value: &str| {
        let sources = provider(&home.environment().with(name, value)).source().unwrap().discover().sources;
        sources.into_iter().map(|source| source.path).collect::<Vec<_>>()
    };
    let channel = || home.root().join("opencode-dev.db");
    assert_eq!(found("XDG_DATA_HOME", other.root().parent().unwrap().as_str()), [other.database()]);
    assert_eq!(found("OPENCODE_DATA_DIR", other.root().as_str()), [channel(), other.database()]);
    assert_eq!(found("OPENCODE_DB", other.database().as_str()), [channel(), other.database()]);
    assert_eq!(found("OPENCODE_DB", "mine.sqlite"), [channel(), home.root().join("mine.sqlite")]);
    assert_eq!(found("OPENCODE_DB", "opencode-dev.db"), [channel()]);
    assert_eq!(found("OPENCODE_DB", ":memory:"), [channel()]);
}

#[test]
fn a_database_without_the_later_tables_is_read() {
    let home = Home::new();
    home.says("m1", 2000, "user", "hello");
    home.sql("DROP TABLE session_message");
    assert_eq!(texts(&home.session()), ["hello"]);
}

#[test]
fn a_session_in_both_layouts_is_shown_and_counted_once() {
    let home = Home::new();
    write_session(&home);
    write_reply(&home, "m1", 2000, "migrated");
    write_reply(&home, "m2", 3000, "undone since");
    let reply = json!({ "role": "assistant", "tokens": { "output": 5 } });
    home.message("m1", 2000, reply, &[super::home::text("migrated")]);
    home.says("m3", 4000, "user", "new");
    home.sql("UPDATE session SET title = 'Renamed'");
    let session = home.session();
    assert_eq!(texts(&session), ["migrated", "(undone since)", "new"]);
    assert_eq!((session.summary.title.as_deref(), session.summary.usage.unwrap().output), (Some("Renamed"), 10));
}

#[test]
fn a_stale_copy_of_a_database_rolls_nothing_back() {
    let home = Home::new();
    home.says("m1", 2000, "user", "first");
    let mut importer = Importer::new(&home.environment().with("OPENCODE_DB", "stale.db"));
    fs::copy(home.database(), home.root().join("stale.db")).unwrap();
    home.says("m2", 3000, "user", "second");
    importer.sync().unwrap();
    assert_eq!(texts(&importer.sessions()[0]), ["first", "second"]);
}

#[test]
fn a_streaming_file_changes_its_sessions_stamp() {
    let home = Home::empty();
    let path = write_session(&home);
    write_reply(&home, "m1", 2000, "Hel");
    let provider = provider(&home.environment());
    let source = provider.source().unwrap();
    let before = source.discover().sources;
    let part = home.write("storage/part/m1/m1.0.json", r#"{"sessionID":"ses_a"}"#);
    assert_ne!(source.discover().sources, before);
    assert_eq!(source.source_for(&part).as_ref(), Some(&path));
    assert_eq!(source.source_for(&home.root().join("storage/message/ses_a/m2.json")), Some(path));
}

#[test]
fn a_torn_file_is_a_gap_in_its_place() {
    let home = Home::empty();
    write_session(&home);
    (1..=3).for_each(|number| write_reply(&home, &format!("m{number}"), 2000 + number, "fine"));
    home.write("storage/part/m2/m2.0.json", "{\n  \"id\": \"m2");
    assert_eq!(kinds(&home.session()), [EventKind::Reply, EventKind::Gap, EventKind::Reply]);
}

#[test]
fn loose_files_are_known_by_their_content() {
    let home = Home::new();
    home.says("m1", 2000, "user", "in a database");
    fs::rename(home.database(), home.root().join("backup")).unwrap();
    assert_eq!(texts(&parse(&home.root().join("backup")).unwrap()[0]), ["in a database"]);

    write_reply(&home, "m1", 2000, "in files");
    assert_eq!(texts(&parse(&write_session(&home)).unwrap()[0]), ["in files"]);

    let part = json!({ "id": "p1", "messageID": "m1", "type": "text", "text": "exported" });
    let messages = json!([{ "info": { "id": "m1", "role": "user" }, "parts": [part] }]);
    let export = home.write("export", format!("{:#}", json!({ "info": session_object(), "messages": messages })));
    assert_eq!(kinds(&parse(&export).unwrap()[0]), [EventKind::Prompt]);

    let info = json!({ "id": "ses_a", "location": { "directory": "/shop" } });
    let messages =
        json!([{ "id": "z", "type": "user", "text": "asked" }, { "id": "a", "type": "synthetic", "text": "told" }]);
    let export = parse(&home.write("export", json!({ "info": info, "messages": messages }).to_string())).unwrap();
    assert_eq!(
        (kinds(&export[0]), export[0].summary.cwd.as_deref()),
        (vec![EventKind::Prompt, EventKind::Context], Some("/shop"))
    );

    home.sql("CREATE TABLE blobs (id, data)");
    for foreign in [home.database(), home.write("other", r#"{"type":"user","id":"ses_a"}"#), home.write("empty", "")] {
        assert!(parse(&foreign).unwrap_err().to_string().starts_with("is not a session"), "{foreign}");
    }
}
