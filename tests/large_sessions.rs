//! A large session's stored arrangement gives what arranging all of it gives, and spares a read the rest of it.

use longhouse_archive::{Archive, Error, Session};
use longhouse_core::{Event, Outline};
use serde_json::{Value, json};

use crate::transcript::Transcript;
use crate::world::World;

const THREAD: &str = "01900000-0000-7000-8000-000000000001";

/// Text with no words, which costs an import little.
fn padding(kilobytes: usize) -> String {
    ".".repeat(kilobytes << 10)
}

struct Reader {
    world: World,
    archive: Archive,
}

impl Reader {
    fn new(world: World) -> Self {
        let archive = Archive::open(&world.data_folder(), longhouse::registry(&world.environment())).unwrap();
        Self { world, archive }
    }

    fn session(&mut self, id: &str) -> Session {
        assert_eq!(self.archive.sync().unwrap().problems, []);
        self.archive.session(id).unwrap()
    }

    fn in_parts(&mut self, id: &str) -> Result<(Outline, Vec<Event>), Error> {
        let session = self.session(id);
        self.archive.with_timeline(&session, |timeline| {
            Ok((timeline.outline().clone(), timeline.events(0..timeline.outline().len())?))
        })
    }

    fn check(&mut self, id: &str, after: &str) -> Vec<Event> {
        let (outline, events) = self.in_parts(id).unwrap();
        let whole = self.archive.events(&self.archive.session(id).unwrap()).unwrap();
        let differing = events.iter().zip(&whole).position(|(one, other)| one != other);
        assert_eq!((events.len(), differing), (whole.len(), None), "after {after}");
        assert!(outline == Outline::of(&whole), "after {after}");
        events
    }

    fn count(&self, table: &str) -> i64 {
        self.world.database().query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0)).unwrap()
    }

    /// Runs `read` while the second chunk of every stream is damaged, so that it fails if it arranges a whole session.
    fn without_early_evidence<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let move_pieces = |world: &World, sign: &str| {
            let second = "SELECT id FROM chunks WHERE start BETWEEN 1 AND 600000";
            let sql = format!("UPDATE pieces SET chunk = -chunk WHERE {sign}chunk IN ({second})");
            assert!(world.database().execute(&sql, []).unwrap() > 0);
        };
        move_pieces(&self.world, "");
        let outcome = read(self);
        move_pieces(&self.world, "-");
        outcome
    }

    /// Checks, and also that the read needed only the end of the evidence.
    fn check_locally(&mut self, id: &str, after: &str) -> Vec<Event> {
        self.without_early_evidence(|reader| reader.in_parts(id).map(drop))
            .unwrap_or_else(|error| panic!("after {after}: {error}"));
        self.check(id, after)
    }
}

fn claude_session(megabytes: usize) -> Transcript {
    (0..megabytes * 16).fold(Transcript::new("big").prompt("Begin."), |transcript, turn| {
        transcript.prompt(&format!("Turn {turn}.")).tool("make", &padding(64)).reply("Made.")
    })
}

fn preview(name: &str) -> String {
    format!("<persisted-output>\nFull output saved to: /home/dev/big/tool-results/{name}\n</persisted-output>")
}

fn save_output(world: &World, name: &str) {
    world.write(format!(".claude/projects/-home-dev-shop/big/tool-results/{name}"), format!("All of {name}."));
}

#[test]
fn a_growing_claude_session_is_arranged_from_its_end() {
    let mut reader = Reader::new(World::new());
    let start = Transcript::new("big").prompt("Begin.").tool("make", &preview("early.txt"));
    let slow_call = json!([{ "type": "tool_use", "id": "slow", "name": "Bash", "input": { "command": "sleep" } }]);
    let start = start.reply("").amend("message", json!({ "id": "m", "role": "assistant", "content": slow_call }));
    let mut big = (0..70).fold(start, |big, _| big.tool("make", &padding(64)).reply("Made.").prompt("Again."));
    for name in ["early.txt", "stray.txt"] {
        save_output(&reader.world, name);
    }
    big = big.save(&reader.world);
    reader.check("big", "the import");
    assert_eq!(reader.count("arrangements"), 1);

    big = big.reply("One.").prompt("Two.").tool("ls", "pear").save(&reader.world);
    reader.check_locally("big", "a turn");
    big = big.prompt("Three.").reply("Four.").rewind(2, "Not three.").save(&reader.world);
    let events = reader.check_locally("big", "a rewind");
    assert!(events.iter().any(|event| event.text == "Three." && !event.live));

    save_output(&reader.world, "late.txt");
    reader.check_locally("big", "an output");
    big = big.tool("make", &preview("late.txt")).tool("make", &padding(300)).save(&reader.world);
    let events = reader.check_locally("big", "its preview");
    assert_eq!(events.iter().filter(|event| event.text == "All of late.txt.").count(), 1);

    big = big.prompt("Half written.").tool("make", &padding(300));
    let text = big.text();
    reader.world.write(big.path(), &text[..text.len() - 20]);
    reader.check_locally("big", "half a line");
    big = big.save(&reader.world);
    reader.check_locally("big", "the rest of it");

    let result = json!([{ "type": "tool_result", "tool_use_id": "slow", "content": "Exit code 3", "is_error": true }]);
    big = big.prompt("").amend("message", json!({ "role": "user", "content": result })).save(&reader.world);
    reader.check("big", "the result of an early call");
    let end_of_branch = format!("big-{}", big.lines.len() - 1);
    let records = big.lines.len() - 7;
    big = big.rewind(records, "From near the start.").tool("make", &padding(700)).save(&reader.world);
    let events = reader.check("big", "a far rewind");
    assert!(events.iter().filter(|event| !event.live).count() > 250);
    big = big.reply("Local again.").save(&reader.world);
    reader.check_locally("big", "a line on the new branch");
    big = big.reply("A second process.").amend("parentUuid", end_of_branch.into()).save(&reader.world);
    reader.check("big", "a line on the old branch");

    big.lines.drain(20..30);
    big.save(&reader.world);
    reader.check("big", "a rewrite");
}

#[test]
fn a_subagent_is_read_without_its_large_parent_until_it_may_be_abandoned() {
    let mut reader = Reader::new(World::new());
    let big = claude_session(5).prompt("Delegate.").call("Task", json!({ "prompt": "Look." }));
    let big = big.amend("toolUseResult", json!({ "agentId": "scout" })).reply("Done.").save(&reader.world);
    Transcript::new("scout").prompt("Look.").reply("Seen.").save_under("big", &reader.world);
    let parent = reader.session("big");
    let scout = reader.archive.children(&parent).unwrap().remove(0).id.to_string();
    reader.check("big", "the import");
    assert!(reader.check_locally(&scout, "the import").iter().all(|event| event.live));
    big.rewind(4, "Do it yourself.").save(&reader.world);
    assert!(reader.check(&scout, "a rewind").iter().all(|event| !event.live));
    reader.world.run(&["rebuild"]);
    assert!(reader.check(&scout, "a rebuild").iter().all(|event| !event.live));
}

fn rollout_line(kind: &str, payload: Value) -> String {
    json!({ "timestamp": "2026-03-01T10:00:00Z", "type": kind, "payload": payload }).to_string() + "\n"
}

fn codex_turn(number: usize, kilobytes: usize) -> String {
    let (prompt, id) = (format!("Turn {number}."), format!("call-{number}"));
    let item = |payload| rollout_line("response_item", payload);
    [
        item(json!({ "type": "message", "role": "user", "content": [{ "type": "input_text", "text": prompt }] })),
        rollout_line("event_msg", json!({ "type": "user_message", "message": prompt })),
        item(json!({ "type": "function_call", "name": "look", "call_id": id, "arguments": "{}" })),
        item(json!({ "type": "function_call_output", "call_id": id, "output": padding(kilobytes) })),
    ]
    .concat()
}

#[test]
fn a_growing_codex_session_is_arranged_from_its_end() {
    let mut reader = Reader::new(World::new());
    let path = format!(".codex/sessions/2026/03/01/rollout-2026-03-01T10-00-00-{THREAD}.jsonl");
    let header = json!({ "id": THREAD, "timestamp": "2026-03-01T10:00:00Z", "cwd": "/home/dev/shop" });
    let turns: String = (0..70).map(|number| codex_turn(number, 64)).collect();
    reader.world.write(&path, rollout_line("session_meta", header) + &turns);
    reader.check(THREAD, "the import");

    for line in codex_turn(70, 300).split_inclusive('\n') {
        reader.world.append(&path, line);
        reader.check_locally(THREAD, &line[..90]);
    }
    reader.world.append(&path, rollout_line("event_msg", json!({ "type": "thread_rolled_back", "num_turns": 60 })));
    let events = reader.check(THREAD, "a rollback");
    assert_eq!(events.iter().filter(|event| !event.live).count(), 180);
    reader.world.append(&path, codex_turn(71, 1));
    reader.check(THREAD, "a turn after it");
}

#[test]
fn a_very_large_session_is_arranged_at_import_and_every_partial_read_uses_that() {
    let mut reader = Reader::new(World::new());
    save_output(&reader.world, "stray.txt");
    claude_session(65).prompt("Where is the quince?").reply("In the shed.").save(&reader.world);
    reader.session("big");
    assert_eq!(reader.count("arrangements"), 1);
    reader.without_early_evidence(|Reader { world, .. }| {
        assert_eq!(world.json(&["tail", "big", "-n", "1"])[0]["text"], "In the shed.");
        assert!(world.run(&["recall", "quince"]).stdout.contains("In the shed."));
    });
    reader.check("big", "the import");
}

#[test]
fn a_long_ledger_that_is_amended_equals_one_made_afresh() {
    let world = World::new();
    let spending = |big: Transcript, model: &str, output: u64| {
        big.spending("2026-03-01T11:00:00Z", model, json!({ "input_tokens": 1, "output_tokens": output }))
    };
    let mut big = (0..300).fold(Transcript::new("big").prompt("Begin."), |big, _| big.reply("One.")).save(&world);
    world.run(&["sync"]);
    big = spending(big, "claude-opus-4-5", 7).save(&world);
    world.run(&["sync"]);
    // A later line of the same response has its final count.
    let mut message = serde_json::from_str::<Value>(big.lines.last().unwrap()).unwrap()["message"].take();
    message["usage"]["output_tokens"] = 70.into();
    big = big.reply("").amend("message", message).save(&world);
    world.run(&["sync"]);
    big.prompt("More.").save(&world);
    assert_eq!(world.sessions()[0]["usage"]["output"], 300 * 5 + 70);

    let ledger = || {
        let read = |row: &rusqlite::Row| Ok((row.get::<_, String>(0)?, row.get::<_, Vec<u8>>(1)?));
        world.database().query_row("SELECT models, spends FROM ledgers", [], read).unwrap()
    };
    let amended = ledger();
    world.run(&["rebuild"]);
    assert!(amended == ledger());
}

#[test]
fn a_stored_arrangement_can_be_lost_and_leaves_with_its_session() {
    let mut reader = Reader::new(World::new());
    claude_session(5).save(&reader.world);
    reader.check("big", "the import");
    reader.world.database().execute("UPDATE arrangements SET outline = x'00'", []).unwrap();
    reader.check("big", "damage to its outline");
    reader.world.database().execute("UPDATE event_pages SET events = x'00'", []).unwrap();
    assert!(reader.in_parts("big").unwrap_err().to_string().contains("a rebuild makes them again"));
    reader.world.run(&["rebuild"]);
    reader.check("big", "a rebuild");

    assert!(reader.count("event_pages") > 0);
    reader.world.run(&["forget", "big", "--yes"]);
    assert_eq!(["arrangements", "event_pages"].map(|table| reader.count(table)), [0, 0]);
}
