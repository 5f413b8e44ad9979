use std::fs;
use std::ops::ControlFlow;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{
    Bookmark, Content, EditAction, Environment, Event, EventKind, Kept, MemoryStore, NativeId, Part, Provider,
    RecordSink, Row, SourceError, Transcript, Usage, testing,
};
use longhouse_providers::antigravity::provider;
use rusqlite::{Connection, params};
use serde_json::{Value, json};
use tempfile::TempDir;

const FULL: &str = "brain/c/.system_generated/logs/transcript_full.jsonl";
const SHORT: &str = "brain/c/.system_generated/logs/transcript.jsonl";
const SUMMARIES: &str = "conversation_summaries.db";

struct Home(TempDir);

impl Home {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn provider(&self) -> Provider {
        provider(&Environment::new(self.0.path().to_str().unwrap()))
    }

    fn path(&self, name: &str) -> Utf8PathBuf {
        let path = Utf8Path::from_path(self.0.path()).unwrap().join(".gemini/antigravity-cli").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn put(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn log(&self, name: &str, steps: &[Value]) {
        self.put(name, &lines(steps));
    }

    fn sql(&self, name: &str, sql: &str) -> Connection {
        let connection = Connection::open(self.path(name)).unwrap();
        connection.execute_batch(sql).unwrap();
        connection
    }

    fn summary(&self, id: &str, uris: &str, parent: &str) {
        let schema = "CREATE TABLE IF NOT EXISTS conversation_summaries
            (conversation_id PRIMARY KEY, workspace_uris, parent_conversation_id, added_later)";
        let insert = "REPLACE INTO conversation_summaries VALUES (?, ?, ?, x'ff')";
        self.sql(SUMMARIES, schema).execute(insert, [id, uris, parent]).unwrap();
    }

    fn database(&self, payloads: &[Vec<u8>]) -> Connection {
        let schema = "PRAGMA journal_mode = WAL;
            CREATE TABLE steps (idx INTEGER PRIMARY KEY, step_type, status, step_payload);
            CREATE TABLE trajectory_metadata_blob (data);";
        let connection = self.sql("conversations/c.db", schema);
        for (index, payload) in (0..).zip(payloads) {
            connection.execute("INSERT INTO steps VALUES (?, 99, 3, ?)", params![index, payload]).unwrap();
        }
        connection
    }

    fn read(&self) -> Vec<Transcript> {
        testing::read_all(&self.provider())
    }

    /// Each event as `Kind text`, with `~` before an abandoned one, and only its reason for a gap.
    fn shown(&self) -> Vec<String> {
        let line = |event: &Event| match event.reason {
            Some(reason) => format!("{reason:?}"),
            None => format!("{}{:?} {}", if event.live { "" } else { "~" }, event.kind, event.text),
        };
        self.read()[0].events.iter().map(line).collect()
    }
}

/// Records what is offered, by part.
#[derive(Default)]
struct Offers {
    parts: Vec<Part>,
    gone: Vec<String>,
    warnings: Vec<String>,
}

impl RecordSink for Offers {
    fn file(&mut self, part: &Part, _: &mut dyn Content) -> Result<(), SourceError> {
        self.rows(part, &[])
    }

    fn rows(&mut self, part: &Part, _: &[Row]) -> Result<(), SourceError> {
        self.parts.push(part.clone());
        Ok(())
    }

    fn gone(&mut self, session: &NativeId) {
        self.gone.push(session.to_string());
    }

    fn warn(&mut self, message: &str) {
        self.warnings.push(message.to_owned());
    }
}

fn lines(steps: &[Value]) -> String {
    steps.iter().map(|step| format!("{step}\n")).collect()
}

fn step(index: u64, second: u8, kind: &str, content: &str) -> Value {
    let at = format!("2026-11-02T09:00:{second:02}Z");
    json!({"step_index": index, "source": "MODEL", "type": kind, "created_at": at, "content": content})
}

fn with(mut step: Value, key: &str, value: Value) -> Value {
    step[key] = value;
    step
}

fn prompt(index: u64, second: u8, text: &str) -> Value {
    step(index, second, "USER_INPUT", &format!("<USER_REQUEST>\n{text}\n</USER_REQUEST>"))
}

fn reply(index: u64, second: u8, text: &str) -> Value {
    with(step(index, second, "PLANNER_RESPONSE", text), "output_tokens", json!(1))
}

fn writes(index: u64, paths: &[&str]) -> Value {
    let calls = paths.iter().map(|path| json!({"name": "write_file", "args": {"Path": path}}));
    with(reply(index, 1, ""), "tool_calls", calls.collect())
}

/// A length-delimited protobuf field of under 128 bytes.
fn field(number: u16, value: impl AsRef<[u8]>) -> Vec<u8> {
    let tag = number << 3 | 2;
    let tag = if tag < 128 { vec![tag as u8] } else { vec![tag as u8 | 128, (tag >> 7) as u8] };
    [&tag[..], &[value.as_ref().len() as u8], value.as_ref()].concat()
}

#[test]
fn each_step_comes_once_from_the_fullest_log_that_has_it() {
    let steps = [prompt(0, 0, "One"), reply(1, 1, "A<truncated 3 bytes>"), prompt(2, 2, "Two"), reply(3, 3, "B")];
    let home = Home::new();
    home.log(SHORT, &steps);
    home.put(FULL, "");
    assert_eq!(home.shown(), ["Prompt One", "Reply A<truncated 3 bytes>", "Prompt Two", "Reply B"]);

    home.put(FULL, &format!("id-line\"}}\n{}", lines(&[reply(1, 1, "A whole")])));
    assert_eq!(home.shown(), ["Prompt One", "Malformed", "Reply A whole", "Prompt Two", "Reply B"]);
    assert_eq!(home.read()[0].summary.usage, Some(Usage::new(0, 2, 0)));
}

#[test]
fn a_rewind_is_seen_across_logs_that_each_hold_one_side() {
    let (before, after) = ([prompt(0, 0, "Old"), reply(1, 1, "A")], [prompt(0, 2, "New"), reply(1, 3, "B")]);
    for (first, second) in [(FULL, SHORT), (SHORT, FULL)] {
        let home = Home::new();
        home.log(first, &before);
        home.log(second, &after);
        assert_eq!(home.shown(), ["~Prompt Old", "~Reply A", "Prompt New", "Reply B"]);
    }
}

#[test]
fn repeated_lines_are_no_rewind_and_add_no_tokens() {
    let home = Home::new();
    let turn = [prompt(0, 0, "One"), reply(1, 1, "A")];
    home.log(FULL, &[&turn[..], &[prompt(2, 2, "Two")], &turn].concat());
    assert_eq!(home.shown(), ["Prompt One", "Reply A", "Prompt Two"]);
    assert_eq!(home.read()[0].summary.usage, Some(Usage::new(0, 1, 0)));
}

#[test]
fn a_late_step_keeps_its_place_through_several_rewinds() {
    let home = Home::new();
    let late = step(1, 9, "CHECKPOINT", "Late");
    let steps = [prompt(0, 0, "A"), prompt(2, 1, "B"), prompt(3, 2, "C"), prompt(3, 3, "D"), prompt(2, 4, "E"), late];
    home.log(FULL, &steps);
    assert_eq!(home.shown(), ["Prompt A", "Compaction Late", "~Prompt B", "~Prompt C", "~Prompt D", "Prompt E"]);
}

#[test]
fn whatever_stands_in_a_results_place_is_that_result() {
    let home = Home::new();
    home.log(
        FULL,
        &[
            step(1, 2, "GENERIC", "early"),
            step(2, 2, "NEW_KIND", "early and unknown"),
            writes(0, &["a", "b", "c", "d", "e"]),
            step(3, 2, "ERROR_MESSAGE", "refused"),
            step(4, 2, "NEW_KIND", "Created At: now\nunknown"),
            with(step(5, 2, "GENERIC", ""), "status", json!("ERROR")),
            step(5, 3, "ERROR_MESSAGE", "quota"),
            step(6, 3, "NEW_KIND", "stray"),
        ],
    );
    let results = ["ToolResult early", "ToolResult early and unknown", "ToolResult refused", "ToolResult unknown"];
    assert_eq!(home.shown()[5], "FileChange a");
    assert_eq!(home.shown()[6..], [results, ["FileChange d", "ToolResult ", "Notice quota", "UnknownKind"]].concat());
    let events = home.read().remove(0).events;
    assert_eq!(events.iter().flat_map(|event| &event.files).map(|file| &file.path).collect::<Vec<_>>(), ["a", "d"]);
}

#[test]
fn half_an_emoji_is_replaced() {
    let home = Home::new();
    home.put(FULL, &lines(&[reply(0, 0, "cut HALF")]).replace("HALF", r"\ud83d"));
    assert_eq!(home.shown(), ["Reply cut \u{fffd}"]);
}

#[test]
fn the_database_supplies_what_the_logs_lack() {
    let call = field(7, [field(2, "list_dir"), field(3, r#"{"Path":"."}"#)].concat());
    let home = Home::new();
    let _running = home.database(&[
        field(19, field(2, "Stored")),
        field(77, "never logged"),
        field(20, [field(1, "Looking"), call].concat()),
        field(140, field(2, field(1, "shed"))),
        b"\x12\x05ab".to_vec(),
    ]);
    home.put(FULL, "");
    let turn = ["Reply Looking", "ToolCall Path: .", "ToolResult shed", "Malformed"];
    assert_eq!(home.shown(), [&["Prompt Stored", "UnknownKind"][..], &turn].concat());

    home.log(FULL, &[prompt(0, 0, "Logged"), reply(2, 1, "Logged too")]);
    assert_eq!(home.shown(), ["Prompt Logged", "Reply Logged too", "ToolResult shed", "Malformed"]);
}

#[test]
fn the_folder_comes_from_the_summary_then_the_history_then_the_database() {
    let home = Home::new();
    let cwd = || home.read().remove(0).summary.cwd;
    home.log(FULL, &[prompt(0, 0, "One")]);
    assert_eq!(cwd(), None);
    let metadata = field(1, field(1, "file:///stored"));
    home.database(&[]).execute("INSERT INTO trajectory_metadata_blob VALUES (?)", [metadata]).unwrap();
    assert_eq!(cwd().unwrap(), "/stored");
    let typed = |folder, id| json!({"display": "x", "workspace": folder, "conversationId": id});
    home.log("history.jsonl", &[typed("/first", "c"), typed("/last", "c"), typed("/other", "no log")]);
    assert_eq!((cwd().unwrap(), home.read().len()), ("/last".into(), 1));
    home.summary("c", r#"["file:///my%20shop"]"#, "");
    assert_eq!(cwd().unwrap(), "/my shop");
}

#[test]
fn a_child_links_by_any_one_claim_unless_another_disputes_it() {
    let claim = |home: &Home, parent: &str| {
        home.put(&format!("brain/{parent}/.system_generated/subagents/c.json"), r#"{"conversationId":"c"}"#);
    };
    let result = [step(1, 1, "INVOKE_SUBAGENT", r#"Created: { "conversationId": "c" }"#)];
    let claims: [&dyn Fn(&Home); 3] = [&|home| claim(home, "p"), &|home| home.summary("c", "[]", "p"), &|home| {
        home.log(&SHORT.replace("/c/", "/p/"), &result)
    }];
    for make_claim in claims {
        let home = Home::new();
        ["/c/", "/p/", "/q/"].iter().for_each(|id| home.log(&FULL.replace("/c/", id), &[prompt(0, 0, "Hi")]));
        make_claim(&home);
        assert_eq!(home.read()[0].summary.parent_native_id, Some(NativeId::new("p")));
        claim(&home, "q");
        assert_eq!(home.read()[0].summary.parent_native_id, None);
    }
}

#[test]
fn output_files_commands_and_plans_take_their_places() {
    let home = Home::new();
    home.log(FULL, &[step(2, 0, "GENERIC", "running"), reply(3, 9, "Done")]);
    home.put("brain/c/.system_generated/tasks/task-2.log", "318 prices");
    home.put("brain/c/plan.md", "Renew");
    let command = json!({"display": "/model", "type": "slash_command", "timestamp": 1_793_610_005_000_i64, "conversationId": "c"});
    home.log("history.jsonl", &[command]);
    assert_eq!(
        home.shown(),
        ["ToolResult running", "ToolResult 318 prices", "Command /model", "Reply Done", "Context plan.md\nRenew"]
    );
}

#[test]
fn only_named_files_are_sources_in_each_app() {
    let home = Home::new();
    let named = [FULL, "conversations/c.pb", "../antigravity/history.jsonl", "../antigravity-ide/brain/c/task.md"];
    let chunk = "brain/c/.system_generated/logs/chunks/transcript/00000000.jsonl";
    let others = [chunk, "brain/c/scratch/data.jsonl", "antigravity-oauth-token", "../oauth_creds.json"];
    named.iter().chain(&others).for_each(|name| home.put(name, "x"));
    let found = home.provider().source().unwrap().discover().sources;
    let mut found: Vec<_> = found.iter().map(|source| source.path.file_name().unwrap()).collect();
    found.sort_unstable();
    assert_eq!(found, ["c.pb", "history.jsonl", "task.md", "transcript_full.jsonl"]);
}

#[test]
fn only_changed_summaries_are_offered_again() {
    let home = Home::new();
    ["a", "b", "c"].iter().for_each(|id| home.summary(id, "[]", ""));
    let (provider, path) = (home.provider(), home.path(SUMMARIES));
    let source = provider.source().unwrap();
    let checkpoint = source.read(&path, None, &mut Offers::default()).unwrap();
    home.summary("b", r#"["file:///moved"]"#, "");
    home.sql(SUMMARIES, "DELETE FROM conversation_summaries WHERE conversation_id = 'c'");

    let mut offers = Offers::default();
    source.read(&path, checkpoint.as_ref(), &mut offers).unwrap();
    assert_eq!(offers.parts.iter().map(|part| part.session.as_str()).collect::<Vec<_>>(), ["b"]);
    assert_eq!(offers.gone, ["c"]);
    assert_eq!(source.source_for(format!("{path}-wal").as_ref()), Some(path));
}

#[test]
fn a_corrupt_empty_or_newer_database_says_what_is_wrong() {
    for name in [SUMMARIES, "conversations/c.db"] {
        let home = Home::new();
        let provider = home.provider();
        let error = || provider.source().unwrap().read(&home.path(name), None, &mut Offers::default()).unwrap_err();
        home.put(name, &"garbage ".repeat(100));
        assert_eq!(error().to_string(), "is not a SQLite database");
        home.put(name, "");
        assert!(error().to_string().starts_with("has no table"), "{}", error());
        home.sql(name, "CREATE TABLE steps (renamed); CREATE TABLE conversation_summaries (renamed)");
        assert!(error().to_string().ends_with("from a newer Antigravity"), "{}", error());
    }
}

#[test]
fn a_loose_file_is_recognised_by_its_content() {
    let home = Home::new();
    home.log(FULL, &[prompt(0, 0, "One")]);
    home.log("copy.txt", &[prompt(0, 0, "One")]);
    home.log("other.jsonl", &[json!({"type": "session", "id": "x"})]);
    home.database(&[field(19, field(2, "One"))]);
    home.sql("other.db", "CREATE TABLE blobs (id)");
    let parse = |name| {
        let (provider, mut store) = (home.provider(), MemoryStore::default());
        let recognised = provider.source().unwrap().read_loose(&home.path(name), &mut store).unwrap();
        recognised.then(|| store.render(&provider).remove(0).summary.native_id.to_string())
    };
    let ids = [FULL, "copy.txt", "conversations/c.db", "other.jsonl", "other.db"].map(parse);
    assert_eq!(ids.each_ref().map(Option::as_deref), [Some("c"), Some("copy"), Some("c"), None, None]);
}

#[test]
fn encrypted_state_is_kept_and_reported_when_its_log_is_empty() {
    let home = Home::new();
    home.put("conversations/c.pb", "ciphertext");
    for (log, warnings) in [(String::new(), 1), (lines(&[prompt(0, 0, "One")]), 0)] {
        home.put(SHORT, &log);
        let mut offers = Offers::default();
        home.provider().source().unwrap().read(&home.path("conversations/c.pb"), None, &mut offers).unwrap();
        assert_eq!((offers.parts.len(), offers.warnings.len()), (1, warnings));
    }
}

fn calls(index: u64, tool: &str, arguments: Value) -> Value {
    with(reply(index, 1, ""), "tool_calls", json!([{"name": tool, "args": arguments}]))
}

#[test]
fn a_command_has_its_exit_code_however_that_is_recorded() {
    let run = |index| calls(index, "run_command", json!({"CommandLine": "make"}));
    let ended = "<SYSTEM_MESSAGE>\nsender=c/task-5 content=Task id \"c/task-5\" finished with result:\n\n\
                 Command exited with code 4.\n</SYSTEM_MESSAGE>";
    let home = Home::new();
    home.log(
        FULL,
        &[
            run(0),
            with(step(1, 1, "RUN_COMMAND", "fine"), "exit_code", json!(0)),
            run(2),
            step(3, 1, "GENERIC", "Created At: now\nCommand exited with code 2.\n\nCommand output:\n  no"),
            run(4),
            step(5, 1, "GENERIC", "running"),
            step(6, 1, "SYSTEM_MESSAGE", ended),
        ],
    );
    let events = home.read().remove(0).events;
    let results = events.iter().filter(|event| event.kind == EventKind::ToolResult);
    let results: Vec<_> = results.map(|e| (e.command.as_deref().unwrap(), e.exit_code.unwrap(), &*e.text)).collect();
    assert_eq!(results, [("make", 0, "fine"), ("make", 2, "  no"), ("make", 4, "running")]);
}

#[test]
fn edits_have_diffs_unless_the_short_log_cut_their_text() {
    let twice = |text: &str| json!(text).to_string();
    let chunks = json!([{"TargetContent": "y", "ReplacementContent": "z"}]);
    let home = Home::new();
    home.log(
        SHORT,
        &[
            calls(
                0,
                "write_to_file",
                json!({"TargetFile": twice("a"), "CodeContent": twice("z\n"), "Overwrite": "false"}),
            ),
            step(1, 1, "CODE_ACTION", "Created file file:///a"),
            calls(
                2,
                "multi_replace_file_content",
                json!({"TargetFile": twice("b"), "ReplacementChunks": chunks.to_string()}),
            ),
            step(3, 1, "CODE_ACTION", "Changed"),
            calls(4, "replace_file_content", json!({"TargetFile": twice("c")})),
            step(5, 1, "CODE_ACTION", "Changed\n[diff_block_start]\n@@ -7 +7 @@\n-y\n+z\n[diff_block_end]"),
            calls(6, "write_to_file", json!({"TargetFile": twice("d"), "CodeContent": twice("x<truncated 9 bytes>y")})),
            step(7, 1, "CODE_ACTION", "Written"),
        ],
    );
    let events = home.read().remove(0).events;
    let edits: Vec<_> = events.iter().filter_map(|event| event.edit.as_deref()).collect();
    let diffs: Vec<_> = edits.iter().map(|edit| &*edit.diff).collect();
    assert_eq!(diffs, ["@@ -0,0 +1,1 @@\n+z", "@@ -1,1 +1,1 @@\n-y\n+z", "@@ -7 +7 @@\n-y\n+z", ""]);
    assert_eq!(edits[0].action, EditAction::Created);
    assert_eq!(
        events[0].input.as_ref().unwrap().value(),
        json!({"TargetFile": "a", "CodeContent": "z\n", "Overwrite": false})
    );
}

#[test]
fn the_databases_tokens_count_once_beside_a_log_that_has_them_too() {
    let generation = |id: &str| {
        let usage = field(4, [&b"\x10\x64\x18\x09\x28\x32"[..], &field(11, id)].concat());
        field(1, [usage, field(19, "internal"), field(21, "Claude Opus 4.6 (Thinking)")].concat())
    };
    let home = Home::new();
    let database = home.database(&[]);
    database.execute_batch("CREATE TABLE gen_metadata (idx, data)").unwrap();
    for (index, id) in (0..).zip(["one", "two", "two"]) {
        database.execute("INSERT INTO gen_metadata VALUES (?, ?)", params![index, generation(id)]).unwrap();
    }
    home.log(FULL, &[prompt(0, 0, "One")]);
    let summary = home.read().remove(0).summary;
    assert_eq!((summary.usage, summary.model.as_deref()), (Some(Usage::new(200, 18, 100)), Some("claude-opus-4-6")));

    let counts = [("input_tokens", json!("100")), ("output_tokens", json!(9.0)), ("cache_read_tokens", json!(50))];
    home.log(FULL, &[counts.into_iter().fold(reply(1, 1, "A"), |step, (name, count)| with(step, name, count))]);
    assert_eq!(home.read()[0].summary.usage, Some(Usage::new(200, 18, 100)));
}

#[test]
fn database_steps_that_a_log_has_or_never_holds_give_no_gap_at_import_or_later() {
    let home = Home::new();
    home.database(&[]).execute_batch("INSERT INTO steps VALUES (1, 7, 3, x''), (3, 23, 3, x'')").unwrap();
    home.log(FULL, &[prompt(0, 0, "One"), step(1, 1, "GREP_SEARCH", "found"), reply(2, 2, "A")]);
    assert_eq!(home.shown(), ["Prompt One", "ToolResult found", "Reply A"]);

    let (provider, mut kept) = (home.provider(), MemoryStore::default());
    provider.source().unwrap().read(&home.path("conversations/c.db"), None, &mut kept).unwrap();
    let mut decoded = Vec::new();
    kept.read(&kept.parts(&NativeId::new("c")).unwrap()[0], &mut |run| {
        provider.decode(run, &mut Bookmark::default(), |event| {
            decoded.push(event);
            ControlFlow::Continue(())
        });
    })
    .unwrap();
    assert_eq!(decoded, []);
}

#[test]
fn a_windows_folder_begins_with_its_drive() {
    for uri in ["file:///c:/dev/shop", "file:///c%3A/dev/shop"] {
        let home = Home::new();
        home.log(FULL, &[prompt(0, 0, "One")]);
        home.summary("c", &json!([uri]).to_string(), "");
        assert_eq!(home.read()[0].summary.cwd.as_deref(), Some("c:/dev/shop"));
    }
}

#[test]
fn a_conversation_that_cannot_be_shown_is_reported_once() {
    let reports = |files: &[(&str, &str)]| {
        let (home, mut offers) = (Home::new(), Offers::default());
        files.iter().for_each(|(name, text)| home.put(name, text));
        let provider = home.provider();
        let source = provider.source().unwrap();
        let found = source.discover().sources;
        found.iter().filter(|found| source.read(&found.path, None, &mut offers).is_err()).count()
            + offers.warnings.len()
    };
    assert_eq!(reports(&[(FULL, ""), (SHORT, "")]), 1);
    assert_eq!(reports(&[("conversations/c.pb", "x")]), 1);
    assert_eq!(reports(&[("conversations/c.newer", "x")]), 1);
    assert_eq!(reports(&[("brain/c/.system_generated/logs/steps.cbor", "x")]), 1);
    assert_eq!(reports(&[(FULL, ""), (SHORT, "x"), ("conversations/c.newer", "x"), ("implicit/d.pb", "x")]), 0);
}
