use std::fs;
use std::io::Write;

use camino::{Utf8Path, Utf8PathBuf};
use flate2::write::GzEncoder;
use longhouse_core::{Environment, MemoryStore, Relation, Transcript, Usage, testing};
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
fn omp_fixtures_read_as_scripted() {
    crate::fixtures::check_all("omp", provider);
}

#[test]
fn pi_fixtures_read_as_scripted() {
    crate::fixtures::check_all("pi", pi_provider);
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
    assert_eq!(shown(&found).last().unwrap(), "FileChange c.rs\n+x");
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
        ("OMP_PROFILE", "work", ".omp/profiles/work/agent"),
        ("XDG_DATA_HOME", "HOME/data", "data/omp"),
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
