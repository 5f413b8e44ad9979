use std::fs;
use std::io::Write;
use std::ops::ControlFlow;

use camino::{Utf8Path, Utf8PathBuf};
use flate2::write::GzEncoder;
use longhouse_core::{
    Billing, Bookmark, ByteRun, Environment, Kept, MemoryStore, NativeId, Part, Relation, Response, Speed, Transcript,
    Usage, testing,
};
use longhouse_providers::omp::{pi_provider, provider};
use serde_json::{Value, json};
use tempfile::TempDir;

const PROJECT: &str = ".omp/agent/sessions/-shop";
const STEM: &str = "2026-12-01T10-00-00-000Z_top";

struct Home(TempDir);

impl Home {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self) -> &Utf8Path {
        self.0.path().try_into().unwrap()
    }

    fn put(&self, name: &str, bytes: impl AsRef<[u8]>) -> Utf8PathBuf {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    fn environment(&self) -> Environment {
        Environment::new(self.path())
    }

    fn read(&self) -> Vec<Transcript> {
        testing::read_all(&provider(&self.environment()))
    }
}

fn file(id: &str, parent: Option<&str>, records: &[Value]) -> String {
    let header = json!({"type": "session", "id": id, "timestamp": "2026-12-01T10:00:00Z", "cwd": "/shop", "parentSession": parent});
    [header].iter().chain(records).map(|record| format!("{record}\n")).collect()
}

fn omp_file(id: &str, parent: Option<&str>, records: &[Value]) -> String {
    format!("{}\n{}", json!({"type": "title", "title": ""}), file(id, parent, records))
}

/// An empty `parent` makes a root.
fn record(id: &str, parent: &str, mut fields: Value) -> Value {
    fields["id"] = json!(id);
    fields["parentId"] = json!(Some(parent).filter(|parent| !parent.is_empty()));
    fields["timestamp"] = json!("2026-12-01T10:00:05Z");
    fields
}

fn message(id: &str, parent: &str, message: Value) -> Value {
    record(id, parent, json!({"type": "message", "message": message}))
}

fn prompt(id: &str, parent: &str, text: &str) -> Value {
    message(id, parent, json!({"role": "user", "content": text}))
}

fn reply(id: &str, parent: &str, text: &str) -> Value {
    let content = json!([{"type": "text", "text": text}]);
    let usage = json!({"input": 10, "output": 1});
    message(
        id,
        parent,
        json!({"role": "assistant", "content": content, "model": "big", "responseId": id, "usage": usage}),
    )
}

fn session_of(text: &str) -> Transcript {
    let home = Home::new();
    home.put(&format!("{PROJECT}/{STEM}.jsonl"), text);
    home.read().remove(0)
}

fn session(records: &[Value]) -> Transcript {
    session_of(&omp_file("top", None, records))
}

/// Each event as `Kind text`, with `~` before an abandoned one, and only its reason for a gap.
fn shown(session: &Transcript) -> Vec<String> {
    let line = |event: &longhouse_core::Event| match event.reason {
        Some(reason) => format!("{reason:?}"),
        None => format!("{}{:?} {}", if event.live { "" } else { "~" }, event.kind, event.text),
    };
    session.events.iter().map(line).collect()
}

#[test]
fn the_last_record_chooses_the_branch_and_every_branch_is_counted() {
    let mut records = vec![
        prompt("a", "", "Pick one"),
        reply("b", "a", "Tea"),
        prompt("c", "b", "Green"),
        reply("d", "c", "Sencha"),
        record("e", "b", json!({"type": "branch_summary", "summary": "Tried green"})),
        prompt("f", "e", "Black"),
    ];
    let found = session(&records);
    assert_eq!(
        shown(&found),
        ["Prompt Pick one", "Reply Tea", "~Prompt Green", "~Reply Sencha", "Context Tried green", "Prompt Black"]
    );
    assert_eq!(found.summary.usage, Some(Usage::new(20, 2, 0)));

    records.push(record("g", "d", json!({"type": "label"})));
    assert_eq!(
        shown(&session(&records))[2..],
        ["Prompt Green", "Reply Sencha", "~Context Tried green", "~Prompt Black"]
    );
    records.push(prompt("h", "", "Start over"));
    assert_eq!(session(&records).events.iter().filter(|event| event.live).count(), 1);
}

#[test]
fn a_missing_parent_or_a_cycle_is_a_break_that_hides_nothing() {
    let found = session(&[prompt("a", "b", "One"), reply("b", "a", "Two"), prompt("c", "lost", "Three")]);
    assert_eq!(shown(&found), ["BrokenLink", "Prompt One", "Reply Two", "BrokenLink", "Prompt Three"]);
}

#[test]
fn odd_records_are_gaps_that_keep_their_place_in_the_tree() {
    let blocks = json!([{"type": "hologram"}, {"type": "redactedThinking"}, {"type": "text", "text": "Hi"}]);
    let found = session(&[
        prompt("a", "", "One"),
        prompt("x", "a", "Undone"),
        record("b", "a", json!({"type": "message", "message": 7})),
        record("c", "b", json!({"type": "telepathy"})),
        message("d", "c", json!({"role": "assistant", "content": blocks, "usage": "lots", "model": 4})),
    ]);
    assert_eq!(
        shown(&found),
        ["Prompt One", "~Prompt Undone", "Malformed", "UnknownKind", "UnknownKind", "Encrypted", "Reply Hi"]
    );
}

#[test]
fn a_damaged_header_and_half_an_emoji_cost_only_themselves() {
    let line = prompt("a", "", "cut HALF").to_string().replace("HALF", r"\ud83d");
    let found = session_of(&format!("{{\"type\":\"sess\n{line}\n"));
    assert_eq!(found.summary.native_id.as_str(), "top");
    assert_eq!(shown(&found), ["Malformed", "Prompt cut \u{fffd}"]);
}

#[test]
fn only_what_a_person_typed_is_a_prompt() {
    let skill = "<skill name=\"tidy\" location=\"/s\">\nBe neat.\n</skill>\n\nthe shed";
    let image = json!([{"type": "text", "text": "Look"}, {"type": "image", "data": "QUJD"}]);
    let found = session(&[
        message("a", "", json!({"role": "user", "content": "Go on", "synthetic": true})),
        message("b", "a", json!({"role": "user", "content": "Budget", "attribution": "agent"})),
        message("c", "b", json!({"role": "bashExecution", "command": "ls", "output": "shed"})),
        prompt("d", "c", skill),
        record("e", "d", json!({"type": "compaction", "summary": "So far"})),
        message("f", "e", json!({"role": "user", "content": image})),
    ]);
    let injected = ["Context Go on", "Context Budget", "Command !ls", "Context shed"];
    let rest = ["Command /skill:tidy the shed", "Context Be neat.", "Compaction So far", "Prompt Look\n[image]"];
    assert_eq!(shown(&found), [injected, rest].concat());
    assert_eq!(found.summary.title.as_deref(), Some("Look [image]"));
}

#[test]
fn side_calls_hour_long_cache_writes_and_billed_cost_are_counted() {
    let pi = json!({"cacheWrite": 10, "cacheWrite1h": 4, "cost": {"total": 0.5, "totalFromProvider": true}});
    let omp = json!({"cacheWrite": 100, "cttl": {"ephemeral1h": 30}, "cost": {"total": 9.0}});
    let found = session(&[
        reply("a", "", "Hi"),
        record("b", "a", json!({"type": "usage", "model": "small", "usage": pi})),
        record("c", "b", json!({"type": "model_usage", "model": "small", "usage": omp})),
    ]);
    assert_eq!(found.summary.usage, Some(Usage::new(10, 1, 0).with_cache_writes(76, 34)));
    assert_eq!((found.billed_usd, found.summary.model.as_deref()), (Some(0.5), Some("big")));
}

#[test]
fn a_fork_whose_parent_is_gone_still_counts_only_its_own_tokens() {
    let mut copied = reply("a", "", "Old");
    copied["timestamp"] = json!("2026-11-30T10:00:00Z");
    let summary = session_of(&omp_file("top", Some("elder"), &[copied, reply("b", "a", "New")])).summary;
    assert_eq!((summary.parent_native_id.unwrap().as_str(), summary.relation), ("elder", Some(Relation::Fork)));
    assert_eq!(summary.usage, Some(Usage::new(10, 1, 0)));
}

#[test]
fn a_version_one_file_is_one_thread() {
    let said = |role, text| json!({"type": "message", "message": {"role": role, "content": text}});
    assert_eq!(shown(&session(&[said("user", "One"), said("assistant", "Two")])), ["Prompt One", "Reply Two"]);
}

#[test]
fn only_edits_that_succeeded_change_files() {
    let call = |id, name, path| json!({"type": "toolCall", "id": id, "name": name, "arguments": {"path": path}});
    let calls = [call("1", "read", "a.rs:10-20"), call("2", "edit", "b.rs"), call("3", "edit", "c.rs")];
    let result = |call, failed| json!({"role": "toolResult", "toolCallId": call, "toolName": "edit", "isError": failed, "details": {"diff": "+x"}});
    let found = session(&[
        message("a", "", json!({"role": "assistant", "content": calls})),
        message("b", "a", result("2", true)),
        message("c", "b", result("3", false)),
    ]);
    let files: Vec<_> =
        found.events.iter().flat_map(|event| &event.files).map(|file| (&*file.path, file.changed)).collect();
    assert_eq!(files, [("a.rs", false), ("c.rs", true)]);
    assert_eq!(shown(&found).last().unwrap(), "FileChange c.rs\n@@ -0,0 +1,1 @@\n+x");
}

#[test]
fn subagents_link_at_any_depth() {
    let home = Home::new();
    let task = [message("a", "", json!({"role": "user", "content": "Count", "attribution": "agent"}))];
    let top = home.put(&format!("{PROJECT}/{STEM}.jsonl"), omp_file("top", None, &[]));
    let child = home.put(&format!("{PROJECT}/{STEM}/A.jsonl"), omp_file("child", Some(top.as_str()), &task));
    home.put(&format!("{PROJECT}/{STEM}/A/A.B.jsonl"), omp_file("grandchild", Some(child.as_str()), &task));
    home.put(&format!("{PROJECT}/{STEM}/local/data.jsonl"), "{\"not\":\"a session\"}\n");
    let found = home.read();
    assert_eq!(found.len(), 3);
    for (session, parent) in found.iter().zip(["top", "child"]) {
        assert_eq!(session.summary.parent_native_id.as_ref().unwrap().as_str(), parent);
        assert_eq!(session.summary.relation, Some(Relation::Subagent));
        assert_eq!(shown(session), ["Prompt Count"]);
    }
}

#[test]
fn a_compressed_session_reads_with_its_spilled_output() {
    let cut = message("a", "", json!({"role": "toolResult", "toolName": "bash", "content": "See artifact://12"}));
    let mut packed = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(omp_file("top", None, &[cut, reply("b", "a", "Long")]).as_bytes()).unwrap();
    let home = Home::new();
    home.put(&format!(".omp/agent/archive/sessions/-shop/{STEM}.jsonl.gz"), packed.finish().unwrap());
    home.put(&format!(".omp/agent/archive/sessions/-shop/{STEM}/12.bash.log"), "all of it");
    assert_eq!(shown(&home.read()[0]), ["ToolResult See artifact://12", "ToolResult all of it", "Reply Long"]);
}

#[test]
fn in_a_folder_that_both_programs_use_each_session_has_one_provider() {
    let home = Home::new();
    let files = [("omp", omp_file("omp", None, &[])), ("pi", file("pi", None, &[]))];
    let paths = files.map(|(name, text)| home.put(&format!("moved/sessions/x/{name}.jsonl"), text));
    for (variable, folder) in
        [("PI_CODING_AGENT_DIR", "~/moved"), ("PI_CODING_AGENT_SESSION_DIR", "~/moved/sessions/x")]
    {
        let environment = home.environment().with(variable, folder);
        for (provider, own) in [provider(&environment), pi_provider(&environment)].iter().zip(&paths) {
            let ids: Vec<_> =
                testing::read_all(provider).iter().map(|found| found.summary.native_id.to_string()).collect();
            assert_eq!(ids, [provider.id().as_str()]);
            for path in &paths {
                assert_eq!(
                    provider.source().unwrap().read_loose(path, &mut MemoryStore::default()).unwrap(),
                    path == own
                );
            }
        }
    }
}

#[test]
fn omp_follows_its_other_variables() {
    for (variable, value, root) in [
        ("PI_CONFIG_DIR", ".other", ".other/agent"),
        ("XDG_DATA_HOME", "HOME/data", "data/omp"),
        ("XDG_DATA_HOME", "HOME/data", "data/omp/profiles/work"),
    ] {
        let home = Home::new();
        home.put(&format!("{root}/sessions/-shop/{STEM}.jsonl"), omp_file("top", None, &[]));
        let environment = home.environment().with(variable, value.replace("HOME", home.path().as_str()));
        assert_eq!((home.read().len(), testing::read_all(&provider(&environment)).len()), (0, 1), "{variable}");
    }
}

#[test]
fn a_file_that_is_no_session_is_reported_but_an_empty_one_is_not() {
    let home = Home::new();
    let omp = provider(&home.environment());
    let read = |text| {
        omp.source().unwrap().read(&home.put(&format!("{PROJECT}/x.jsonl"), text), None, &mut MemoryStore::default())
    };
    assert_eq!(read("garbage\n").unwrap_err().to_string(), "has no session header");
    assert!(read("").is_ok());
}

/// A session in which each call is made, and then each is answered by a result with these fields.
fn calls_and_results(tool: &str, exchanges: &[(Value, Value)]) -> Transcript {
    let call = |(arguments, _): &(Value, Value)| json!({"type": "toolCall", "id": "same", "name": tool, "arguments": arguments});
    let calls = json!({"role": "assistant", "content": exchanges.iter().map(call).collect::<Vec<_>>()});
    let results = exchanges.iter().map(|(_, fields)| {
        let mut result = fields.clone();
        (result["role"], result["toolCallId"], result["toolName"]) = (json!("toolResult"), json!("same"), json!(tool));
        result
    });
    session(
        &[calls]
            .into_iter()
            .chain(results)
            .map(|message| json!({"type": "message", "message": message}))
            .collect::<Vec<_>>(),
    )
}

fn responses(records: &[Value]) -> Vec<Response> {
    let (part, text) = (Part::transcript(NativeId::new("top"), "transcript"), file("top", None, records));
    let run = ByteRun::new(&part, 0, 0, text.as_bytes());
    provider(&Environment::new("/nowhere")).decode(run, &mut Bookmark::default(), |_| ControlFlow::Continue(()))
}

#[test]
fn a_command_has_its_exit_code_and_only_its_own_output() {
    let found = calls_and_results(
        "bash",
        &[
            (json!({"command": "a"}), json!({"content": "fine"})),
            (
                json!({"command": "b"}),
                json!({"content": "no\n\nWall time: 1 seconds\n\nCommand exited with code 3", "isError": true}),
            ),
            (json!({"command": "c"}), json!({"content": "Command aborted", "isError": true})),
            (json!({"command": "d"}), json!({"content": "later", "details": {"async": {"state": "running"}}})),
        ],
    );
    let results: Vec<_> =
        found.events[4..].iter().map(|e| (e.command.as_deref().unwrap(), e.exit_code, &*e.text)).collect();
    assert_eq!(
        results,
        [("a", Some(0), "fine"), ("b", Some(3), "no"), ("c", None, "Command aborted"), ("d", None, "later")]
    );
    assert_eq!(found.events[0].input.as_ref().unwrap().value(), json!({"command": "a"}));
}

#[test]
fn every_record_of_an_edit_gives_a_unified_diff() {
    let details = |details| json!({"details": details});
    let found = calls_and_results(
        "edit",
        &[
            (
                json!({"path": "a"}),
                details(json!({"diff": "    ...\n  8 x\n- 9 y\n+ 9 z\n+10 w\n    ...\n 30 p\n-31 q"})),
            ),
            (json!({"path": "b"}), details(json!({"diff": "-2|y\n+2|z", "move": "c"}))),
            (json!({"path": "d"}), details(json!({"diff": "+1 z", "patch": "--- d\n+++ d\n@@ -5 +5 @@\n-y\n+z\n"}))),
            (json!({"path": "e", "edits": [{"oldText": "y", "newText": "z"}]}), json!({})),
            (json!({"path": "f", "content": "z\n"}), json!({})),
        ],
    );
    let edits = found.events.iter().filter_map(|event| event.edit.as_deref());
    assert_eq!(
        edits.map(|edit| (&*edit.path, &*edit.diff)).collect::<Vec<_>>(),
        [
            ("a", "@@ -8,2 +8,3 @@\n x\n-y\n+z\n+w\n@@ -30,2 +31,1 @@\n p\n-q"),
            ("c", "@@ -2,1 +2,1 @@\n-y\n+z"),
            ("d", "@@ -5 +5 @@\n-y\n+z"),
            ("e", "@@ -1,1 +1,1 @@\n-y\n+z"),
            ("f", "@@ -0,0 +1,1 @@\n+z"),
        ]
    );
}

#[test]
fn a_summarys_tokens_belong_to_the_model_in_force() {
    let summary = |id| record(id, "", json!({"type": "compaction", "usage": {"input": "7", "output": 2.0}}));
    let found = responses(&[
        record("a", "", json!({"type": "model_change", "provider": "openai-codex", "modelId": "one"})),
        summary("b"),
        reply("c", "", "Hi"),
        summary("d"),
        record("e", "", json!({"type": "model_change", "model": "router/vendor/two"})),
        record("f", "", json!({"type": "model_change", "model": "router/small", "role": "smol"})),
        summary("g"),
    ]);
    let models: Vec<_> = found.iter().map(|response| response.model.as_deref().unwrap()).collect();
    assert_eq!(models, ["one", "big", "big", "vendor/two"]);
    assert_eq!(
        (found[0].usage, found[0].billing, found[3].billing),
        (Usage::new(7, 2, 0), Some(Billing::Subscription), None)
    );
}

#[test]
fn a_tier_applies_to_its_own_family_unless_the_server_refused_it() {
    let answer = |service, disabled: &[&str]| {
        let usage = json!({"input": 1, "server": {"webSearch": 2}});
        message(
            "b",
            "",
            json!({"role": "assistant", "provider": service, "model": "m", "usage": usage, "disabledFeatures": disabled}),
        )
    };
    let tiers = record("a", "", json!({"type": "service_tier_change", "serviceTier": {"anthropic": "priority"}}));
    let found =
        responses(&[tiers, answer("anthropic", &[]), answer("anthropic", &["priority"]), answer("openai", &[])]);
    assert_eq!(
        found.iter().map(|response| response.speed).collect::<Vec<_>>(),
        [Speed::Fast, Speed::Standard, Speed::Standard]
    );
    assert_eq!(found[0].searches, 2);
}

#[test]
fn a_servers_search_is_a_call_with_a_result() {
    let blocks = [
        json!({"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "kale"}}),
        json!({"type": "web_search_tool_result", "tool_use_id": "s", "content": [{"title": "Kale", "url": "u"}]}),
    ];
    let content = blocks.map(|block| json!({"type": "anthropicServerTool", "block": block}));
    let found = session(&[message("a", "", json!({"role": "assistant", "content": content}))]);
    assert_eq!(shown(&found), ["ToolCall query: kale", "ToolResult Kale\nu"]);
}

#[test]
fn a_stale_exit_note_is_no_rewind_and_a_settings_lost_parent_no_gap() {
    let found = session(&[
        prompt("a", "", "One"),
        record("b", "never written", json!({"type": "thinking_level_change"})),
        reply("c", "b", "Two"),
        record("d", "a", json!({"type": "custom", "customType": "session_exit"})),
    ]);
    assert_eq!(shown(&found), ["Prompt One", "Reply Two"]);
}

#[test]
fn an_attached_file_is_not_the_title() {
    let found = session(&[prompt("a", "", "<file name=\"/a.md\">\nNotes\n</file>\nSum this up")]);
    assert_eq!(shown(&found), ["Context /a.md\nNotes", "Prompt Sum this up"]);
    assert_eq!(found.summary.title.as_deref(), Some("Sum this up"));
}

#[test]
fn any_profile_is_found_with_the_images_that_its_sessions_name() {
    let (home, root) = (Home::new(), ".omp/profiles/work/agent");
    let omp = provider(&home.environment());
    let [named, other] = ["a", "b"].map(|digit| format!("blobs/{}", digit.repeat(64)));
    let image = json!([{"type": "image", "data": named.replace("blobs/", "blob:sha256:")}]);
    let text = omp_file("top", None, &[message("a", "", json!({"role": "user", "content": image}))]);
    let path = home.put(&format!("{root}/sessions/-shop/{STEM}.jsonl"), text);
    for blob in [&named, &other] {
        home.put(&format!("{root}/{blob}"), "pixels");
    }
    let (source, mut kept) = (omp.source().unwrap(), MemoryStore::default());
    assert_eq!(source.discover().sources.iter().map(|found| &found.path).collect::<Vec<_>>(), [&path]);
    source.read(&path, None, &mut kept).unwrap();
    let parts = kept.parts(&NativeId::new("top")).unwrap();
    assert_eq!(parts.iter().map(|part| &*part.name).collect::<Vec<_>>(), [&*named, "transcript"]);
    assert_eq!(shown(&kept.render(&omp)[0]), ["Prompt [image]"]);
}

#[test]
fn a_session_in_an_unknown_format_is_reported() {
    let home = Home::new();
    home.put(&format!("{PROJECT}/{STEM}.jsonl.zst"), "x");
    home.put(&format!("{PROJECT}/{STEM}.jsonl.lock"), "x");
    let errors = crate::fixtures::read_errors(&provider(&home.environment()));
    assert!(errors.len() == 1 && errors[0].contains("does not read"), "{errors:?}");
}
