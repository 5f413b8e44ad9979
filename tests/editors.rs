//! The chats of editors: what must not be kept, what a change costs, and leaving a provider out.

use std::fs;

use longhouse_core::{Checkpoint, Content, Part, ProviderId, RecordSink, Row, SourceError};
use rusqlite::Connection;
use serde_json::json;

use crate::world::{World, files_under, list, text};

const CURSOR: &str = ".config/Cursor/User/globalStorage/state.vscdb";

#[test]
fn nothing_of_cursors_keys_is_kept() {
    let holds_secret = |bytes: &[u8]| String::from_utf8_lossy(bytes).contains("made-up-secret");
    let world = World::new().with_fixture("cursor_editor/plain");
    let id = text(&world.sessions()[0]["native_id"]);
    let torn = r#"{"type":2,"blobEncryptionKey":"made-up-secret"#;
    let database = Connection::open(world.path(CURSOR)).unwrap();
    database.execute("INSERT INTO cursorDiskKV VALUES (?, ?)", [&format!("bubbleId:{id}:torn"), torn]).unwrap();
    drop(database);
    assert!(holds_secret(&fs::read(world.path(CURSOR)).unwrap()));

    // What is shipped is the evidence itself, and not an export of it.
    let mut offers = Offers::default();
    read_cursor(&world, None, &mut offers);
    assert!(offers.text.contains("wrong band") && !holds_secret(offers.text.as_bytes()), "{}", offers.text);
    let shown = world.json(&["show", &id, "--branches"]);
    assert_eq!(list(shown["events"].clone()).iter().filter(|event| event["kind"] == "gap").count(), 1);
}

#[derive(Default)]
struct Offers {
    chats: Vec<String>,
    text: String,
}

impl RecordSink for Offers {
    fn file(&mut self, part: &Part, _: &mut dyn Content) -> Result<(), SourceError> {
        panic!("{} was offered whole", part.path)
    }

    fn rows(&mut self, part: &Part, rows: &[Row]) -> Result<(), SourceError> {
        self.chats.push(part.session.to_string());
        self.text += &String::from_utf8(longhouse_core::RowLog::default().changes(rows)).unwrap();
        Ok(())
    }

    fn gone(&mut self, session: &longhouse_core::NativeId) {
        self.chats.push(format!("{session} is gone"));
    }
}

fn read_cursor(world: &World, from: Option<&Checkpoint>, offers: &mut Offers) -> Checkpoint {
    let registry = longhouse::registry(&world.environment());
    let source = registry.get(&ProviderId::new("cursor_editor")).unwrap().source().unwrap();
    source.read(&world.path(CURSOR), from, offers).unwrap().unwrap()
}

#[test]
fn only_the_chats_that_cursor_changed_are_read_again() {
    let world = World::new().with_fixture("cursor_editor/inline");
    let database = Connection::open(world.path(CURSOR)).unwrap();
    for number in 0..9 {
        let chat = json!({"name": "Pears", "fullConversationHeadersOnly": [{"bubbleId": "m"}]});
        for (key, value) in [
            (format!("composerData:c{number}"), chat),
            (format!("bubbleId:c{number}:m"), json!({"type": 1, "text": "one"})),
        ] {
            database.execute("INSERT INTO cursorDiskKV VALUES (?, ?)", [key, value.to_string()]).unwrap();
        }
    }
    let mut checkpoint = read_cursor(&world, None, &mut Offers::default());
    let mut read_after = |sql: &str| {
        database.execute_batch(sql).unwrap();
        let mut offers = Offers::default();
        checkpoint = read_cursor(&world, Some(&checkpoint), &mut offers);
        offers.chats
    };

    assert_eq!(read_after("INSERT INTO ItemTable VALUES ('layout', 'wide')"), [""; 0]);
    let in_place = |key: &str, old: &str, new: &str| {
        format!("UPDATE cursorDiskKV SET value = replace(value, '{old}', '{new}') WHERE key = '{key}'")
    };
    assert_eq!(read_after(&in_place("bubbleId:c8:m", "one", "two")), ["c8"]);
    assert_eq!(read_after(&in_place("composerData:c1", "Pears", "Quinces")), ["c1"]);
    assert_eq!(read_after("UPDATE cursorDiskKV SET value = NULL WHERE key = 'composerData:c2'"), ["c2 is gone"]);
    assert!(read_after(r#"INSERT INTO cursorDiskKV VALUES ('bubbleId:c0:m', '{"type":1}')"#).contains(&"c0".into()));
}

#[test]
fn a_log_of_vs_code_reads_the_same_in_pieces_with_odd_lines_and_once_it_is_compacted() {
    let whole = World::new().with_fixture("vscode/change-log");
    let (path, log) = files_under(whole.home()).into_iter().max_by_key(|(_, bytes)| bytes.len()).unwrap();
    let id = path.file_stem().unwrap();
    let said = |world: &World| {
        let events = list(world.json(&["show", id, "--branches"])["events"].take());
        events.iter().map(|event| json!([event["kind"], event["text"], event["live"]])).collect::<Vec<_>>()
    };
    let log = String::from_utf8(log).unwrap();

    let world = World::new();
    for line in log.lines() {
        world.append(&path, format!("{line}\r\n\n"));
        assert_eq!(world.run(&["sync"]).stderr, "");
    }
    world.append(&path, r#"{"kind":2,"k":["requ"#);
    assert_eq!(said(&world), said(&whole));
    assert_eq!(world.json(&["usage"])["total"], whole.json(&["usage"])["total"]);

    world.append(&path, "\n{\"kind\":1,\"k\":[\"requests\",99,\"result\"],\"v\":1}\n");
    assert!(world.run(&["sync"]).stderr.contains("2 of its changes cannot be applied"));

    let snapshot = json!({"kind": 0, "v": {"requests": [{"requestId": "new", "message": {"text": "Start again."}}]}});
    world.write(&path, format!("\u{feff}{snapshot}\n"));
    assert_eq!(world.texts(id, "prompt"), ["Start again."]);
    assert_eq!(world.found("parcel"), [id]);
}

#[test]
fn an_editor_is_shown_as_unproven_and_a_setting_leaves_it_out() {
    let world = World::new().with_fixture("vscode/document").with_fixture("cursor_editor/plain");
    let kept = || world.sessions().iter().map(|session| text(&session["provider"])).collect::<Vec<_>>();
    world.configure("exclude_providers = ['vscode', 'cursor_editor']");
    assert_eq!(kept(), [""; 0]);
    world.configure("exclude_providers = ['cursor_editor']");
    assert_eq!(kept(), ["vscode"]);

    let printed = world.run(&["providers"]).stdout;
    assert!(printed.lines().any(|line| line.starts_with("vscode") && line.contains("reader unproven")), "{printed}");
    world.configure("exclude_providers = ['vs-code']");
    let refused = world.attempt(&["sync"]);
    assert!(refused.code != Some(0) && refused.stderr.contains("names no provider"), "{refused:?}");
}
