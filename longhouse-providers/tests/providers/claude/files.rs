//! Which files are read, and how they make up sessions.

use longhouse_core::{Checkpoint, Content, Part, RecordSink, Registry, Row, SourceError};

use super::*;

fn ids(sessions: &[Transcript]) -> Vec<&str> {
    sessions.iter().map(|session| session.summary.native_id.as_str()).collect()
}

fn by_agent(record: Value) -> Value {
    with(record, json!({"isSidechain": true, "agentId": "x"}))
}

fn preview(file: &str) -> Value {
    result("t", format!("<persisted-output>\nToo large. Full output saved to: /elsewhere/s/tool-results/{file}\n\nwho"))
}

fn typed(session: &str, text: &str) -> Value {
    json!({"display": text, "timestamp": 1_800_000_000_000_u64, "project": "/home/dev/shop", "sessionId": session})
}

#[test]
fn the_root_can_be_moved() {
    let home = Home::new();
    home.write("work/projects/p/moved.jsonl", lines(&[user("a", "", "one")]));
    home.records("s.jsonl", &[user("a", "", "one")]);
    let environment = Environment::new(home.path()).with("CLAUDE_CONFIG_DIR", home.path().join("work"));
    assert_eq!(ids(&testing::read_all(&provider(&environment))), ["moved"]);
}

#[test]
fn the_former_root_and_the_desktop_apps_tasks_are_found() {
    let home = Home::new();
    let roots = [
        ("former", ".config/claude"),
        ("linux", ".config/Claude/local-agent-mode-sessions/account/org/local_1/.claude"),
        ("macos", "Library/Application Support/Claude/local-agent-mode-sessions/account/org/agent/local_2/.claude"),
    ];
    for (session, root) in roots {
        home.write(&format!("{root}/projects/p/{session}.jsonl"), lines(&[user("a", "", "one")]));
    }
    let own_file = ".config/Claude/local-agent-mode-sessions/account/org/local_1/outputs/.claude/projects/p/no.jsonl";
    home.write(own_file, lines(&[user("a", "", "one")]));
    assert_eq!(ids(&home.sessions()), ["former", "linux", "macos"]);
    testing::conformance(home.path(), provider);
}

#[test]
fn a_former_root_that_links_to_the_main_one_is_read_once() {
    let home = Home::new();
    home.records("s.jsonl", &[user("a", "", "one")]);
    fs::create_dir(home.path().join(".config")).unwrap();
    std::os::unix::fs::symlink("../.claude", home.path().join(".config/claude")).unwrap();
    assert_eq!(home.provider().source().unwrap().discover().sources.len(), 1);
}

#[test]
fn a_transcript_that_was_set_aside_is_history_of_its_session() {
    let home = Home::new();
    let timed = |record, minute| with(record, json!({"timestamp": at(minute)}));
    let [one, reply] = [timed(user("a", "", "one"), 1), timed(assistant("b", "a", "1"), 2)];
    home.records("s.jsonl.superseded-17", &[timed(user("z", "", "earlier"), 0)]);
    home.records("s.orphaned-18-ab.jsonl", &[one.clone(), reply.clone()]);
    home.records("s.jsonl", &[one, reply, timed(user("c", "b", "two"), 3)]);
    home.records("s/subagents/agent-x.jsonl.superseded-19", &[by_agent(user("a", "", "task"))]);
    let sessions = home.sessions();
    assert_eq!(ids(&sessions), ["s", "s/agent-x"]);
    assert_eq!(shown(&sessions[0].events), ["Prompt: earlier", "Prompt: one", "Reply: 1", "Prompt: two"]);
    assert_eq!(sessions[0].responses.len(), 1);
}

#[test]
fn what_looks_like_a_session_but_is_not_read_is_reported() {
    let home = Home::new();
    let strangers = [
        ".claude/projects/p/s.jsonl.gz",
        ".claude/projects/p/s/teammates/t.jsonl",
        ".claude/projects/s.jsonl",
        ".config/Claude/local-agent-mode-sessions/account/org/local_1/audit.jsonl",
    ];
    let strangers = strangers.map(|path| home.write(path, "{}"));
    for harmless in ["memory/log.jsonl", "s.jsonl.compact.tmp.1", "sessions-index.json"] {
        home.records(harmless, &[json!({})]);
    }
    let found = home.provider().source().unwrap().discover();
    let mut reported: Vec<_> = found.problems.into_iter().map(|problem| problem.path).collect();
    reported.sort_by(|a, b| a.as_str().cmp(b.as_str()));
    assert_eq!((reported.as_slice(), found.sources.len()), (&strangers[..], 0));
}

#[test]
fn keys_credentials_and_other_files_are_never_sources() {
    let home = Home::new();
    let provider = home.provider();
    let source = provider.source().unwrap();
    let in_project = ["memory/notes.md", "sessions-index.json", "s/subagents/x.key"].map(|f| format!("projects/p/{f}"));
    let in_root = [".credentials.json", "settings.json", "sessions/7.ab.key", "paste-cache/1.txt"];
    for name in in_project.iter().map(String::as_str).chain(in_root) {
        let path = home.write(&format!(".claude/{name}"), "secret");
        assert_eq!(source.source_for(&path), None);
        assert!(source.read(&path, None, &mut Offered::default()).is_err());
    }
    assert_eq!(source.discover().sources, []);
}

#[test]
fn ledgers_and_bookkeeping_are_kept_but_are_not_sessions() {
    let home = Home::new();
    home.records("s.jsonl", &[json!({"type": "summary", "summary": "x", "leafUuid": "z"})]);
    home.records("s/subagents/workflows/wf_1/journal.jsonl", &[json!({"type": "launched"})]);
    home.records("s/subagents/model-calls/calls.jsonl.record", &[by_agent(user("a", "", "summarise"))]);
    assert_eq!(home.provider().source().unwrap().discover().sources.len(), 3);
    assert_eq!(home.sessions(), []);
}

#[test]
fn subagents_find_their_parents_in_every_layout() {
    let home = Home::new();
    for file in ["agent-flat.jsonl", "s/subagents/agent-inner.jsonl", "s/subagents/agent-outer.jsonl"] {
        home.records(file, &[by_agent(user("a", "", "task"))]);
    }
    home.records("s/subagents/agent-inner.meta.json", &[json!({"parentAgentId": "outer"})]);
    let sessions = home.sessions();
    let parents: Vec<_> = sessions.iter().map(|s| s.summary.parent_native_id.as_ref().unwrap().as_str()).collect();
    assert_eq!(ids(&sessions), ["s/agent-flat", "s/agent-inner", "s/agent-outer"]);
    assert_eq!(parents, ["s", "s/agent-outer", "s"]);
    testing::conformance(home.path(), provider);
}

#[test]
fn a_persons_title_beats_a_generated_one() {
    let home = Home::new();
    let (prompt, generated) = (user("a", "", "one"), json!({"type": "ai-title", "aiTitle": "Generated"}));
    home.records("s/custom-title.json", &[json!({"customTitle": "From the file"})]);
    home.records("s.jsonl", &[prompt.clone(), generated.clone()]);
    assert_eq!(home.sessions()[0].summary.title.as_deref(), Some("From the file"));
    home.records("s.jsonl", &[prompt, json!({"type": "custom-title", "customTitle": "Renamed"}), generated]);
    assert_eq!(home.sessions()[0].summary.title.as_deref(), Some("Renamed"));
}

#[test]
fn spilled_output_replaces_its_preview_in_the_session_its_subagents_and_its_forks() {
    let home = Home::new();
    home.write(&format!("{FOLDER}/s/tool-results/own.txt"), "whole");
    home.records("s/tool-results/agents.json", &[json!([{"type": "text", "text": "a\nb"}])]);
    home.records("s.jsonl", &[user("a", "", preview("own.txt"))]);
    home.records("s/subagents/agent-x.jsonl", &[by_agent(user("a", "", preview("agents.json")))]);
    home.records("t.jsonl", &[user("a", "", preview("own.txt"))]);
    let sessions = home.sessions();
    assert_eq!(shown(&sessions[0].events), ["ToolResult: whole", "(ToolResult: a\nb)"]);
    assert_eq!(shown(&sessions[1].events), ["ToolResult: a\nb"]);
    assert_eq!(shown(&sessions[2].events), ["ToolResult: whole"]);
}

#[test]
fn the_path_in_a_preview_is_never_opened() {
    let home = Home::new();
    let text = format!("<persisted-output>\nFull output saved to: {}\n", home.write("private.txt", "secret"));
    home.records("s.jsonl", &[user("a", "", result("t", text.as_str()))]);
    assert_eq!(home.sessions()[0].events[0].text, text);
}

#[test]
fn the_prompt_index_stands_in_only_for_a_missing_transcript() {
    let home = Home::new();
    let history = [typed("deleted", "two"), typed("s", "one"), typed("idle", "/exit"), typed("deleted", "!ls")];
    home.write(".claude/history.jsonl", lines(&history));
    home.records("s.jsonl", &[user("a", "", "one")]);
    let sessions = home.sessions();
    assert_eq!(ids(&sessions), ["deleted", "s"]);
    assert_eq!([shown(&sessions[0].events), shown(&sessions[1].events)], [["Prompt: two"], ["Prompt: one"]]);
    assert_eq!(sessions[0].summary.cwd.as_deref(), Some("/home/dev/shop"));
}

/// Each session that was offered, and its bytes.
#[derive(Default)]
struct Offered(Vec<(String, String)>);

impl RecordSink for Offered {
    fn file(&mut self, part: &Part, content: &mut dyn Content) -> Result<(), SourceError> {
        self.0.push((part.session.to_string(), std::io::read_to_string(content.read_from(0)?)?));
        Ok(())
    }

    fn rows(&mut self, _: &Part, _: &[Row]) -> Result<(), SourceError> {
        unreachable!("Claude Code has no database")
    }
}

#[test]
fn an_append_to_the_prompt_index_offers_one_session_and_a_rewrite_offers_all() {
    let home = Home::new();
    let mut checkpoint: Option<Checkpoint> = None;
    let mut read = |history: &[Value]| {
        let (path, mut offered) = (home.write(".claude/history.jsonl", lines(history)), Offered::default());
        checkpoint = home.provider().source().unwrap().read(&path, checkpoint.as_ref(), &mut offered).unwrap();
        offered.0
    };
    let mut history = vec![typed("a", "one"), typed("b", "two")];
    assert_eq!(read(&history).len(), 2);
    history.push(typed("a", r#"what is "sessionId":"b"?"#));
    assert_eq!(read(&history), [("a".into(), lines(&[history[0].clone(), history[2].clone()]))]);
    history[1] = typed("b", "TWO");
    assert_eq!(read(&history).len(), 2);
}

#[test]
fn a_transcript_is_recognised_anywhere_and_nothing_else_is() {
    let home = Home::new();
    let mut registry = Registry::default();
    registry.add(home.provider());
    let parse = |records: &[Value]| registry.parse(&home.write("copy.txt", lines(records)));
    assert_eq!(ids(&parse(&[json!({"type": "mode"}), user("a", "", "one")]).unwrap()), ["s"]);
    assert_eq!(ids(&parse(&[by_agent(user("a", "", "task"))]).unwrap()), ["s/agent-x"]);
    assert!(parse(&[with(by_agent(user("a", "", "x")), json!({"agentId": "model-calls"}))]).is_err());
    assert!(parse(&[json!({"type": "user", "message": {"content": "another program's"}})]).is_err());
    assert!(parse(&[]).is_err());

    home.write(&format!("{FOLDER}/s/tool-results/own.txt"), "whole");
    let in_place = registry.parse(&home.records("s.jsonl", &[user("a", "", preview("own.txt"))])).unwrap();
    assert_eq!(shown(&in_place[0].events), ["ToolResult: whole"]);
}
