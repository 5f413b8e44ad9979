//! Which files are found, and what is kept of them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use longhouse_core::{Content, Environment, Kept, MemoryStore, NativeId, Part, RecordSink, Row, RowLog, SourceError};
use serde_json::{Value, json};

use super::compose::*;

#[test]
fn every_root_is_scanned_for_named_files_only() {
    let home = Home::new();
    let wanted = [
        ".config/cursor/chats/h/a/store.db",
        ".cursor/acp-sessions/b/meta.json",
        ".cursor/chats/h/c/prompt_history.json",
        ".cursor/projects/p/agent-transcripts/d.jsonl",
        "config/chats/h/e/store.db",
        "data/projects/p/agent-transcripts/f/f.txt",
        "xdg/cursor/chats/h/g/store.db",
    ];
    let unwanted = [
        ".config/cursor/auth.json",
        ".cursor/chats/h/c/token.json",
        ".cursor/projects/p/mcp-auth.json",
        ".cursor/projects/p/terminals/1.txt",
        ".cursor/projects/p/agent-transcripts/d/notes.txt",
        "elsewhere/chats/h/z/store.db",
    ];
    for path in wanted.iter().chain(&unwanted) {
        home.write(path, "");
    }
    let variables = [("CURSOR_CONFIG_DIR", "config"), ("CURSOR_DATA_DIR", "data"), ("XDG_CONFIG_HOME", "xdg")];
    let environment = variables
        .iter()
        .fold(Environment::new(home.root()), |so_far, (name, folder)| so_far.with(*name, home.path(folder)));
    let provider = longhouse_providers::cursor::provider(&environment);
    let source = provider.source().unwrap();

    let mut found: Vec<_> = source.discover().sources.into_iter().map(|found| found.path).collect();
    found.sort();
    assert_eq!(found, wanted.map(|path| home.path(path)));
    assert_eq!(unwanted.map(|path| source.source_for(&home.path(path))), [const { None }; 6]);
    assert_eq!(source.source_for(&home.path(&format!("{}-wal", wanted[0]))), Some(home.path(wanted[0])));
}

#[test]
fn a_write_to_the_wal_alone_changes_the_stamp_and_is_read() {
    let home = Home::new();
    let mut store = Store::of(&[user("a")]);
    home.store(STORE, &store);
    let cli = rusqlite::Connection::open(home.path(STORE)).unwrap();
    cli.execute_batch("PRAGMA journal_mode = WAL; SELECT * FROM meta").unwrap();
    let stamp = || home.provider().source().unwrap().discover().sources[0].stamp;
    let (before, database) = (stamp(), std::fs::read(home.path(STORE)).unwrap());

    let list = store.list(&[user("a"), reply("b")]);
    home.store(STORE, store.root(list));
    assert_eq!(std::fs::read(home.path(STORE)).unwrap(), database);
    assert_ne!(stamp(), before);
    assert_eq!(shown(&home.session().events), ["Prompt: a", "Reply: b"]);
}

#[test]
fn exact_bytes_are_kept_and_other_tables_are_not() {
    let mut store = Store::of(&[user("a")]);
    store.put([0xff, 0, b'\n']);
    store.put("\u{feff} spaced\r\n");
    let (home, mut kept) = (Home::new(), MemoryStore::default());
    home.store(STORE, &store).sql(STORE, "CREATE TABLE auth (token); INSERT INTO auth VALUES ('hunter2')");
    home.read(STORE, &mut kept).unwrap();
    let [part] = kept.parts(&NativeId::new("chat")).unwrap().try_into().unwrap();
    assert_eq!(part.path, "chats/0a1b/chat/store.db");

    let mut rows = Rows::default();
    home.provider().source().unwrap().read(&home.path(STORE), None, &mut rows).unwrap();
    let mut expected: Vec<_> =
        store.blobs.iter().map(|(id, data)| (format!("blobs/{}", hex::encode(id)), data.clone())).collect();
    expected.push(("meta/0".into(), hex::encode(store.meta.to_string()).into_bytes()));
    expected.sort();
    rows.0.sort();
    assert_eq!(rows.0, expected);
}

/// The key and the bytes of each row that is offered.
#[derive(Default)]
struct Rows(Vec<(String, Vec<u8>)>);

impl RecordSink for Rows {
    fn file(&mut self, part: &Part, _: &mut dyn Content) -> Result<(), SourceError> {
        panic!("{} was offered as a file", part.path)
    }

    fn rows(&mut self, _: &Part, rows: &[Row]) -> Result<(), SourceError> {
        for line in serde_json::Deserializer::from_slice(&RowLog::default().changes(rows)).into_iter::<Value>() {
            let line = line.unwrap();
            let bytes = match line["row"]["text"].as_str() {
                Some(text) => text.into(),
                None => STANDARD.decode(line["row"]["base64"].as_str().unwrap()).unwrap(),
            };
            self.0.push((line["key"].as_str().unwrap().into(), bytes));
        }
        Ok(())
    }
}

#[test]
fn a_chat_that_was_never_prompted_is_no_session_and_hides_none() {
    let home = Home::new();
    let mut opened = Store::new();
    opened.list(&[said("user", "<user_info>dev</user_info>")]);
    home.store(".cursor/chats/0a1b/opened/store.db", &opened).write(META, r#"{"hasConversation":false}"#);
    home.store(".cursor/chats/ffff/chat/store.db", &Store::new());
    assert_eq!(home.sessions(), []);
    assert_eq!(shown(&home.store(STORE, &Store::of(&[user("a")])).session().events), ["Prompt: a"]);
}

#[test]
fn stray_files_are_known_by_their_content() {
    let home = Home::new();
    home.store("one", &Store::of(&[user("a")])).transcript("two.log", &[json!({"type": "metadata"}), line(user("a"))]);
    let ids = ["one", "two.log"].map(|path| home.parse(path).unwrap()[0].summary.native_id.to_string());
    assert_eq!(ids, ["chat", "two"]);

    home.transcript("typed", &[json!({"type": "user", "message": {"role": "user", "content": "a"}})]);
    home.transcript("bare", &[user("a")]).write("notes", "user:\nroot\n").write("empty", "");
    home.sql("other.db", "CREATE TABLE session (id)");
    for path in ["typed", "bare", "notes", "empty", "other.db"] {
        assert_eq!(home.parse(path), None, "{path}");
    }
}
