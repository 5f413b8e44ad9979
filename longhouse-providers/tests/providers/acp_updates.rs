//! The decoder of ACP's updates, on a stream with no dialect.

use std::ops::ControlFlow;

use longhouse_core::{
    Bookmark, ByteRun, Cursor, Event, Evidence, KeptError, MemoryStore, NativeId, Output, Part, Provider, ProviderId,
    Record, RecordSink, Renderer, Transcript, Unreadable,
};
use longhouse_providers::acp::updates::{self, Decoder, Standard};
use serde_json::{Value, json};

use crate::scratch::{commands, shown};

struct Stream;

impl Renderer for Stream {
    const VERSION: u32 = 1;
    type State = Decoder;
    type Link = ();

    fn decode(&self, record: &Record<'_>, decoder: &mut Decoder, out: &mut Output<'_, ()>) -> Result<(), Unreadable> {
        out.facts().is_session = true;
        record.json().map(|update| decoder.decode(&update, &Standard, out))
    }

    fn arrange(&self, evidence: &Evidence<'_, Self>) -> Result<Vec<Event>, KeptError> {
        Ok(updates::join(evidence.entries(&part())?.into_iter().flat_map(|entry| entry.events)))
    }
}

fn part() -> Part {
    Part::transcript(NativeId::new("s"), "stream")
}

fn provider() -> Provider {
    Provider::new(ProviderId::new("agent"), Stream)
}

fn lines(updates: &[Value]) -> String {
    updates.iter().map(|update| format!("{update}\n")).collect()
}

fn read(updates: &[Value]) -> Transcript {
    let mut store = MemoryStore::default();
    store.file(&part(), &mut lines(updates).as_bytes()).unwrap();
    store.render(&provider()).remove(0)
}

fn chunk(side: &str, text: &str) -> Value {
    json!({"sessionUpdate": format!("{side}_chunk"), "content": {"type": "text", "text": text}})
}

#[test]
fn chunks_are_one_message_to_a_reader_to_search_and_to_a_follower() {
    let mut other = chunk("agent_message", "Quinces.");
    other["messageId"] = "another".into();
    let stream = [
        chunk("user_message", "Look"),
        json!({"sessionUpdate": "user_message_chunk", "content": {"type": "image", "data": ""}}),
        chunk("agent_thought", "Hm"),
        chunk("agent_message", "Qui"),
        json!({"sessionUpdate": "usage_update", "used": 1}),
        chunk("agent_message", "nces."),
        other,
        json!({"sessionUpdate": "hologram"}),
    ];
    let whole = read(&stream);
    let gap = r#"Gap: unknown update type "hologram""#;
    assert_eq!(shown(&whole), ["Prompt: Look\n[image]", "Reasoning: Hm", "Reply: Quinces.", "Reply: Quinces.", gap]);

    let mut indexed = Vec::new();
    provider().decode(ByteRun::new(&part(), 0, 0, lines(&stream[3..]).as_bytes()), &mut Bookmark::default(), |event| {
        indexed.extend(event.searchable.then_some(event.text));
        ControlFlow::Continue(())
    });
    assert_eq!(indexed, ["Qui", "Quinces.", "Quinces."]);

    let cursor = Cursor::after(&read(&stream[..4]).events, &[]);
    assert_eq!(cursor.taken_back(&whole.events).iter().map(|event| &event.text).collect::<Vec<_>>(), ["Qui"]);
    assert_eq!(cursor.unread(&whole.events), [2, 3, 4]);
}

#[test]
fn a_call_is_completed_by_its_updates() {
    let update = |id: &str, mut fields: Value| {
        fields["sessionUpdate"] = if fields["title"].is_null() { "tool_call_update" } else { "tool_call" }.into();
        fields["toolCallId"] = id.into();
        fields
    };
    let diff = json!([{"type": "diff", "path": "/a.txt", "oldText": "x", "newText": "y"}]);
    let session = read(&[
        update("1", json!({"title": "Shell", "kind": "execute", "rawInput": {}})),
        update("2", json!({"title": "Edit a.txt", "kind": "edit", "content": diff})),
        update("3", json!({"title": "Edit it again", "kind": "edit", "content": diff})),
        update("1", json!({"rawInput": {"command": "make"}})),
        update("1", json!({"content": [{"type": "content", "content": {"type": "text", "text": "no rule"}}]})),
        update("1", json!({"status": "completed", "rawOutput": {"exitCode": 2}})),
        update("1", json!({"status": "completed"})),
        update("2", json!({"status": "completed"})),
        update("3", json!({"status": "failed"})),
    ]);
    assert_eq!(commands(&session), [("make", Some(2))]);
    assert_eq!(
        shown(&session),
        [
            "ToolCall: command: make",
            "ToolCall: Edit a.txt",
            "ToolCall: Edit it again",
            "ToolResult!: no rule",
            "ToolResult: ",
            "FileChange: /a.txt\n@@ -1,1 +1,1 @@\n-x\n+y",
            "ToolResult!: ",
        ]
    );
}
