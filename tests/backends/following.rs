//! A reader sees what has just been written, and sees each event once.

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};

use super::Deployment;
use crate::mcp::Client;
use crate::transcript::Transcript;
use crate::world::{Ran, World, files_under, list, text};

const KEPT_LAST: &str = "This stays at the end.";

#[test]
fn a_read_with_host_is_current_without_a_sync() {
    let world = World::new();
    // The host then looks for changes only every two seconds.
    world.configure("[watch]\nfile_events = false\nrescan_seconds = 3600");
    let (deployment, elsewhere) = (Deployment::of(&world), World::new());
    let mut session = Transcript::new("growing").prompt("Begin");
    for turn in 0..5 {
        let word = format!("narwhal{turn}");
        session = session.reply(&word).save(&world);
        let mut search = elsewhere.command(&["--json", "--host", &deployment.host.url, "search", &word]);
        let ran = Ran::from(search.env("LONGHOUSE_TOKEN", &deployment.token).output().unwrap());
        assert_eq!(list(ran.stdout.parse().unwrap()).len(), 1, "{word}: {ran:?}");
    }
}

#[test]
fn a_cursor_neither_skips_nor_repeats_where_omp_keeps_spilled_output_last() {
    follow_as_it_is_written("omp/tools", ".jsonl", |log| log.with_extension("").join("7.bash.log"));
}

#[test]
fn a_cursor_neither_skips_nor_repeats_where_antigravity_keeps_a_document_last() {
    follow_as_it_is_written("antigravity/tools", "transcript_full.jsonl", |log| {
        log.ancestors().nth(3).unwrap().join("plan.md")
    });
}

/// Writes a fixture's log a line at a time, beside a file whose event the renderer puts after all others.
fn follow_as_it_is_written(case: &str, log_ending: &str, last_file: fn(&Utf8Path) -> Utf8PathBuf) {
    let mut files = files_under(World::new().with_fixture(case).home()).into_iter();
    let (log, bytes) = files.find(|(path, _)| path.as_str().ends_with(log_ending)).unwrap();
    let mut lines = bytes.split_inclusive(|byte| *byte == b'\n');
    let world = World::new();
    while world.sessions().is_empty() {
        world.append(&log, lines.next().unwrap());
    }
    world.write(last_file(&log), KEPT_LAST);
    let id = text(&world.sessions()[0]["id"]);

    let deployment = Deployment::of(&world);
    let catching_up = deployment.owner.clone().with(longhouse::CATCH_UP_HEADER, "true");
    let mut over_http = Follower::new(|cursor| {
        catching_up.get(&format!("/api/sessions/{id}/tail?limit=2&cursor={}", cursor.unwrap_or("start"))).json()
    });
    let roles = json!(["prompt", "reply", "reasoning", "tool_call", "tool_result", "context", "file_change", "notice"]);
    let mut client = Client::start(&world);
    let mut over_mcp = Follower::new(|cursor| {
        let limit = if cursor.is_some() { 2 } else { 100 };
        let arguments = json!({ "session_id": id, "cursor": cursor, "limit": limit, "roles": roles });
        client.call("tail", arguments)
    });
    over_http.catch_up();
    over_mcp.catch_up();
    let seen_at_first = over_http.seen.len();
    for line in lines {
        world.append(&log, line);
        over_http.catch_up();
        over_mcp.catch_up();
    }

    let mut expected = described(&world.json(&["show", &id]));
    assert!(expected.last().unwrap().contains(KEPT_LAST), "the case must keep an event last: {expected:?}");
    assert!(expected.len() > seen_at_first + 4, "events must come after it was first read: {expected:?}");
    expected.sort();
    for mut seen in [over_http.seen, over_mcp.seen] {
        seen.sort();
        assert_eq!(seen, expected);
    }
}

struct Follower<F> {
    tail: F,
    cursor: Option<String>,
    seen: Vec<String>,
}

impl<F: FnMut(Option<&str>) -> Value> Follower<F> {
    fn new(tail: F) -> Self {
        Self { tail, cursor: None, seen: Vec::new() }
    }

    fn catch_up(&mut self) {
        loop {
            let page = (self.tail)(self.cursor.as_deref());
            self.cursor = Some(text(&page["cursor"]));
            let events = described(&page);
            if events.is_empty() {
                return;
            }
            self.seen.extend(events);
            assert!(self.seen.len() < 1000, "the cursor does not advance");
        }
    }
}

/// Each event as its kind and the start of its text, since MCP cuts long ones.
fn described(page: &Value) -> Vec<String> {
    list(page["events"].clone())
        .iter()
        .map(|event| format!("{} {:.500}", event["kind"], text(&event["text"])))
        .collect()
}
