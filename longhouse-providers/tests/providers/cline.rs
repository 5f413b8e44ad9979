//! Cline, on composed files.

use std::collections::BTreeMap;
use std::fs::File;
use std::time::SystemTime;

use longhouse_core::{Content, EditAction, MemoryStore, Part, RecordSink, Row, RowLog, SourceError, Usage};
use longhouse_providers::cline::provider;
use longhouse_providers::registry;
use serde_json::{Value, json};

use crate::scratch::{Scratch, assert_pears_were_put_up, commands, edits, first_recorded, shown};

const MESSAGES: &str = ".cline/data/sessions/1_a/1_a.messages.json";

/// A store that also shows the log which it keeps of each part.
#[derive(Default)]
struct Offered {
    store: MemoryStore,
    logs: BTreeMap<String, Vec<u8>>,
}

impl RecordSink for Offered {
    fn file(&mut self, part: &Part, _: &mut dyn Content) -> Result<(), SourceError> {
        panic!("{} would be kept whole at each change", part.name)
    }

    fn rows(&mut self, part: &Part, rows: &[Row]) -> Result<(), SourceError> {
        let bytes = self.logs.entry(part.name.clone()).or_default();
        let mut log = RowLog::default();
        log.replay(bytes);
        bytes.extend(log.changes(rows));
        self.store.rows(part, rows)
    }
}

fn document(messages: &[Value]) -> String {
    let messages = serde_json::to_string_pretty(messages).unwrap().replace('\n', "\n  ");
    let (now, prompt) = (messages.len(), "Be good. ".repeat(500));
    format!(
        r#"{{"updated_at": {now}, "agent": "lead", "sessionId": "1_a", "messages": {messages}, "system_prompt": "{prompt}"}}"#
    )
}

fn turn(number: usize) -> [Value; 2] {
    let metrics = json!({"inputTokens": 10, "outputTokens": 1, "cacheReadTokens": 3, "cacheWriteTokens": 2});
    [
        json!({"role": "user", "content": format!("Step {number}: {}", "go on ".repeat(200))}),
        json!({"id": format!("msg_{number}"), "role": "assistant", "content": "Done.", "metrics": metrics}),
    ]
}

#[test]
fn recorded_calls_have_their_commands_and_edits() {
    assert_pears_were_put_up(&first_recorded("cline/tools", provider));
}

#[test]
fn a_document_that_is_written_again_at_each_turn_is_kept_and_counted_once() {
    let home = Scratch::new();
    let (provider, mut store) = (provider(&home.environment()), Offered::default());
    let (mut messages, mut history, mut sizes) = (Vec::new(), Vec::new(), Vec::new());
    for number in 0..30 {
        messages.extend(turn(number));
        history.push(json!({"ref": "0".repeat(40), "runCount": number}));
        let manifest = json!({"metadata": {"checkpoint": {"history": history}}}).to_string();
        for path in [home.put(MESSAGES, document(&messages)), home.put(&MESSAGES.replace(".messages", ""), manifest)] {
            provider.source().unwrap().read(&path, None, &mut store).unwrap();
        }
        sizes.push(store.logs.values().map(Vec::len).sum::<usize>());
    }
    let (early, late) = (sizes[11] - sizes[10], sizes[29] - sizes[28]);
    assert!(late <= early + 8 && late < 2500, "a turn added {early} bytes, and later {late}");
    let session = store.store.render(&provider).remove(0);
    assert_eq!(session.events.iter().map(|event| event.live).collect::<Vec<_>>(), [true; 60]);
    assert_eq!(session.summary.usage, Some(Usage::new(150, 30, 90).with_cache_writes(60, 0)));
}

#[test]
fn a_half_written_document_waits_and_one_that_stays_so_gives_its_whole_messages() {
    let home = Scratch::new();
    let whole = document(&[turn(0), turn(1)].concat());
    let path = home.put(MESSAGES, &whole[..whole.find("Step 1").unwrap()]);
    let file = File::options().write(true).open(&path).unwrap();
    let read = provider(&home.environment()).source().unwrap().read(&path, None, &mut MemoryStore::default());
    assert!(matches!(read, Err(SourceError::Busy(_))), "{read:?}");

    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let salvaged = shown(&home.read(provider)[0]);
    home.put(MESSAGES, format!("\u{feff}{}", whole.replace('\n', "\r\n")));
    assert_eq!(salvaged, shown(&home.read(provider)[0])[..2]);
}

#[test]
fn wrappers_are_taken_off_and_each_shape_of_call_is_read() {
    let user = |text: &str| json!({"role": "user", "content": [{"type": "text", "text": text}]});
    let call = |id: &str, name: &str, input: Value| json!({"type": "tool_use", "id": id, "name": name, "input": input});
    let result = |id: &str, name: &str, content: Value| json!({"type": "tool_result", "tool_use_id": id, "name": name, "content": content});
    let patch = "*** Begin Patch\n*** Add File: b\n+z\n*** End Patch";
    let failure = json!({"result": "", "error": "Command exited with code 2", "success": false});
    let messages = [
        user(r#"<user_input mode="plan"><mode_notice>Now planning.</mode_notice>What is </user_input>?</user_input>"#),
        user(r#"<user_command slash="review">the cart</user_command>"#),
        json!({"role": "user", "content": "Carry on.", "metadata": {"userRunSpan": 0}}),
        json!({"role": "assistant", "content": [
            call("1", "run_commands", json!({"commands": ["ls", {"command": "make", "args": ["all"]}]})),
            call("2", "apply_patch", json!({"input": patch})),
            call("3", "editor", json!({"path": "c", "old_text": "x", "new_text": "y"})),
        ]}),
        json!({"role": "user", "content": [
            result("1", "run_commands", json!([{"result": "a", "success": true}, failure])),
            result("2", "apply_patch", json!(r#"{"result": "Applied", "success": true}"#)),
            result("3", "editor", json!(r#"{"result": "", "error": "Not found", "success": false}"#)),
        ]}),
    ];
    let home = Scratch::new();
    let session = registry(&home.environment()).parse(&home.put("any.json", document(&messages))).unwrap().remove(0);
    let typed = ["Prompt: What is </user_input>?", "Command: /review the cart"];
    assert_eq!(shown(&session)[..4], ["Context: Now planning.", typed[0], typed[1], "Context: Carry on."]);
    assert_eq!(commands(&session), [("ls\nmake all", Some(2))]);
    assert_eq!(edits(&session), [("b", EditAction::Created, Some(1), Some(0))]);
    assert_eq!(shown(&session).last().unwrap(), "ToolResult!: Not found");
}
