use std::fs;
use std::io::Read;

use longhouse_core::EventKind::{Gap, Prompt, Reply, ToolCall, ToolResult};
use longhouse_core::{Checkpoint, Content, Environment, Part, RecordSink, Registry, Row, SourceError, testing};
use longhouse_providers::codex::provider;
use serde_json::json;

use super::{Home, header, id, jsonl, reply, rollout_path, shown, time, user};

/// Each part that is offered, with its bytes from `offset`.
#[derive(Default)]
struct Offers {
    offset: u64,
    parts: Vec<(Part, String)>,
}

impl RecordSink for Offers {
    fn file(&mut self, part: &Part, content: &mut dyn Content) -> Result<(), SourceError> {
        let mut text = String::new();
        content.read_from(self.offset)?.read_to_string(&mut text)?;
        self.parts.push((part.clone(), text));
        Ok(())
    }

    fn rows(&mut self, _: &Part, _: &[Row]) -> Result<(), SourceError> {
        unreachable!("Codex has no rows")
    }
}

fn greeting() -> String {
    jsonl(&[header(1, json!({})), user("Hi"), reply("Hello.")])
}

fn compressed(text: &str) -> Vec<u8> {
    zstd::encode_all(text.as_bytes(), 1).unwrap()
}

fn typed(thread: u32, text: &str) -> String {
    jsonl(&[json!({"session_id": id(thread), "ts": 1_772_359_200, "text": text})])
}

#[test]
fn a_part_keeps_its_name_and_bytes_when_archived_and_compressed() {
    let home = Home::new();
    let plain = home.write(&rollout_path(1), greeting());
    let archived = format!("archived_sessions/{}", plain.file_name().unwrap());
    let packed = home.write(&format!("{archived}.zst"), compressed(&greeting()));
    let mut offers = Offers { offset: 30, ..Offers::default() };
    for path in [plain, packed] {
        home.provider().source().unwrap().read(&path, None, &mut offers).unwrap();
    }
    let [(before, plain), (after, unpacked)] = &offers.parts[..] else { panic!("two parts") };
    assert_eq!((&before.name, after.path.as_str()), (&after.name, &*archived));
    assert_eq!([plain, unpacked], [&greeting()[30..]; 2]);
    assert_eq!(shown(&home.session(1)), [(Prompt, "Hi"), (Reply, "Hello.")]);
}

#[test]
fn a_damaged_compressed_file_is_an_error() {
    let home = Home::new();
    let bytes = compressed(&greeting());
    let path = home.write(&format!("{}.zst", rollout_path(1)), &bytes[..bytes.len() / 2]);
    let read = home.provider().source().unwrap().read(&path, None, &mut Offers::default());
    assert!(matches!(read, Err(SourceError::Io(_))), "{read:?}");
}

#[test]
fn the_header_and_not_the_file_name_says_whose_a_file_is() {
    let home = Home::new();
    home.write(&rollout_path(2), format!("\u{feff}\r\n{}", header(1, json!({"session_id": id(3)}))));
    let ids: Vec<_> = home.sessions().iter().map(|session| session.summary.native_id.to_string()).collect();
    assert_eq!(ids, [id(1)]);
}

#[test]
fn a_half_written_header_is_held_back() {
    let home = Home::new();
    for length in [0, 1, 40] {
        let path = home.write(&rollout_path(1), &greeting()[..length]);
        let mut offers = Offers::default();
        home.provider().source().unwrap().read(&path, None, &mut offers).unwrap();
        assert!(offers.parts.is_empty(), "{length} bytes");
    }
}

#[test]
fn a_corrupt_header_falls_back_on_the_file_name_and_not_on_a_copied_header() {
    let home = Home::new();
    home.write(&rollout_path(2), format!("{{\"timest\0\0\n{}", jsonl(&[header(1, json!({"cwd": "/a"})), user("Hi")])));
    let session = home.session(2);
    assert_eq!(session.events.iter().map(|event| event.kind).collect::<Vec<_>>(), [Gap, Prompt]);
    assert_eq!(session.summary.cwd, None);
}

#[test]
fn only_named_files_under_codex_home_are_sources() {
    let home = Home::new();
    let wanted = [home.write("history.jsonl", ""), home.write(&rollout_path(1), greeting())];
    let others = ["auth.json", "state_5.sqlite", "sessions/notes.jsonl", "packages/rollout-a.jsonl"];
    let others = others.map(|name| home.write(name, greeting()));
    let moved = provider(&Environment::new("/nowhere").with("CODEX_HOME", home.path().join(".codex")));
    let source = moved.source().unwrap();
    let mut found: Vec<_> = source.discover().sources.into_iter().map(|found| found.path).collect();
    found.sort();
    assert_eq!(found, wanted);
    assert!(wanted.iter().all(|path| source.source_for(path).as_ref() == Some(path)));
    for path in others {
        assert!(source.source_for(&path).is_none() && source.read(&path, None, &mut Offers::default()).is_err());
    }
}

#[test]
fn a_loose_file_is_recognised_by_its_content() {
    let home = Home::new();
    let mut registry = Registry::default();
    registry.add(home.provider());
    let parse = |bytes: &[u8]| registry.parse(&home.write("elsewhere.txt", bytes));
    for bytes in [greeting().into_bytes(), compressed(&greeting())] {
        assert_eq!(shown(&parse(&bytes).unwrap()[0]), [(Prompt, "Hi"), (Reply, "Hello.")]);
    }
    let foreign = json!({"type": "session", "id": id(1), "timestamp": time(0)}).to_string();
    for bytes in [foreign.as_bytes(), b"", b"{\"session\":3}", b"SQLite format 3\0\xff"] {
        assert!(matches!(parse(bytes), Err(SourceError::Invalid(_))));
    }
}

#[test]
fn the_typescript_clis_document_is_a_session() {
    let home = Home::new();
    let document = json!({
        "session": {"id": id(1), "timestamp": time(5), "instructions": ""},
        "items": [
            {"role": "user", "content": [{"type": "input_text", "text": "List it."}]},
            {"type": "function_call", "name": "shell", "call_id": "c", "arguments": r#"{"command":["ls"]}"#},
            7,
            {"type": "function_call_output", "call_id": "c", "output": r#"{"output":"no","metadata":{"exit_code":2}}"#},
        ],
    });
    home.write("sessions/rollout-2025-04-20-a.json", format!("{document:#}"));
    let session = home.session(1);
    assert_eq!(session.events.iter().map(|event| event.kind).collect::<Vec<_>>(), [Prompt, ToolCall, Gap, ToolResult]);
    assert!(session.events[3].is_error);
    assert_eq!(session.summary.started_at, time(5).parse().ok());
}

#[test]
fn the_prompt_history_is_shown_only_for_a_thread_without_a_rollout() {
    let home = Home::new();
    home.write(&rollout_path(1), greeting());
    home.write("history.jsonl", [typed(1, "Hi"), typed(2, "/etc/hosts is wrong"), typed(3, "/quit")].concat());
    home.write("session_index.jsonl", jsonl(&[json!({"id": id(4), "thread_name": "Deleted"})]));
    let sessions = testing::read_all(&home.provider());
    let expected: [&[_]; 2] = [&[(Prompt, "Hi"), (Reply, "Hello.")], &[(Prompt, "/etc/hosts is wrong")]];
    assert_eq!(sessions.iter().map(shown).collect::<Vec<_>>(), expected);
}

#[test]
fn an_append_to_the_history_offers_one_session_and_a_rewrite_all() {
    let home = Home::new();
    let path = home.write("history.jsonl", "");
    let mut checkpoint: Option<Checkpoint> = None;
    let mut offered = |lines: &[&str]| {
        fs::write(&path, lines.concat()).unwrap();
        let mut offers = Offers::default();
        checkpoint = home.provider().source().unwrap().read(&path, checkpoint.as_ref(), &mut offers).unwrap();
        offers.parts.into_iter().map(|(_, text)| text).collect::<Vec<_>>()
    };
    let (a, b, c) = (typed(1, "a"), typed(2, "b"), typed(1, &format!(r#"{{"session_id":"{}"}}"#, id(2))));
    assert_eq!(offered(&[&a, &b, &c[..9]]), [&*a, &b]);
    assert_eq!(offered(&[&a, &b, &c]), [format!("{a}{c}")]);
    assert_eq!(offered(&[&b, &c]), [&*c, &b]);
}

#[test]
fn a_session_in_an_unknown_format_is_reported() {
    let home = Home::new();
    home.write(&format!("{}.xz", rollout_path(1)), "x");
    home.write(&format!("sessions/thread-{}.cbor", id(2)), "x");
    home.write(&format!("{}.tmp", rollout_path(3)), "x");
    let errors = crate::fixtures::read_errors(&home.provider());
    assert!(errors.len() == 2 && errors.iter().all(|error| error.contains("does not read")), "{errors:?}");
}
