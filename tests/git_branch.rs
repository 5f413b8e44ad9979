//! The git branch that a session is filed under, where its provider does not record it throughout.

use serde_json::{Value, json};

use crate::world::{World, list, text};

const COMMITTED: &str = "[tax 4be71c0] Add tax\n 1 file changed\n";

/// A version 7 UUID. A higher number is a later one.
fn id(number: u32) -> String {
    format!("{number:08x}-0000-7000-8000-000000000000")
}

fn line(kind: &str, payload: Value) -> Value {
    json!({"timestamp": "2026-03-01T10:00:00Z", "type": kind, "payload": payload})
}

fn header(thread: u32, mut fields: Value) -> Value {
    fields["id"] = id(thread).into();
    fields["timestamp"] = "2026-03-01T10:00:00Z".into();
    line("session_meta", fields)
}

fn item(payload: Value) -> Value {
    line("response_item", payload)
}

fn report(payload: Value) -> Value {
    line("event_msg", payload)
}

fn turn(number: u32) -> Value {
    report(json!({"type": "task_started", "turn_id": id(number)}))
}

fn jsonl(lines: &[Value]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

fn shell(arguments: Value, output: &str) -> Vec<Value> {
    let arguments = arguments.to_string();
    vec![
        item(json!({"type": "function_call", "call_id": "c", "name": "exec_command", "arguments": arguments})),
        item(json!({"type": "function_call_output", "call_id": "c", "output": output})),
    ]
}

/// A home with the Codex thread 5, which began on `main` and then has these lines.
fn codex_world(mut fields: Value, lines: Vec<Value>) -> World {
    fields["cwd"] = "/home/dev/my shop".into();
    fields["git"] = json!({"branch": "main"});
    let world = World::new();
    let path = format!(".codex/sessions/2026/03/01/rollout-2026-03-01T10-00-00-{}.jsonl", id(5));
    world.write(path, jsonl(&[vec![header(5, fields)], lines].concat()));
    world
}

fn branch_of(fields: Value, lines: Vec<Value>) -> String {
    text(&codex_world(fields, lines).sessions()[0]["branch"])
}

fn branch_after(lines: Vec<Value>) -> String {
    branch_of(json!({}), lines)
}

#[test]
fn it_is_the_last_that_git_printed() {
    for (command, output) in [
        ("git commit -m 'Add tax'", COMMITTED),
        ("git add . && A=1 git -c user.name=dev commit -m x", "[tax (root-commit) 4be71c0] x"),
        ("cd . && git -C . --no-pager cherry-pick 1234567", COMMITTED),
        ("git switch -c tax", "Switched to a new branch 'tax'\n"),
        ("git checkout other; git checkout tax", "Switched to branch 'other'\r\nSwitched to branch 'tax'\r\n"),
        ("git status", "On branch tax\nnothing to commit\n"),
        ("git status --short --branch", "## tax...origin/tax [ahead 1]\n M cart.py\n"),
        ("git branch --show-current", "tax\n"),
    ] {
        assert_eq!(branch_after(shell(json!({"cmd": command}), output)), "tax", "{command}");
    }
    let here = shell(json!({"cmd": "git commit", "workdir": "/home/dev/my shop/"}), COMMITTED);
    assert_eq!(branch_after(here.clone()), "tax");
    let back = shell(json!({"cmd": "git switch -"}), "Switched to branch 'main'");
    assert_eq!(branch_after([here, back].concat()), "main");
}

#[test]
fn another_folder_a_detached_head_and_quoted_output_change_nothing() {
    for (command, output) in [
        ("cd ../docs && git commit -m x", COMMITTED),
        ("(cd vendor/lib; git commit -m x)", COMMITTED),
        ("git -C /tmp/trial commit -m x", COMMITTED),
        ("GIT_DIR=/tmp/trial git commit -m x", COMMITTED),
        ("git commit -m x", "[detached HEAD 4be71c0] x"),
        ("git status -sb", "## HEAD (no branch)"),
        ("git branch --show-current", "fatal: not a git repository"),
        ("grep -h tax git commit.log", COMMITTED),
        ("git show HEAD:notes.txt", "On branch tax\nSwitched to branch 'tax'\n[tax 4be71c0] x"),
        ("cat README.md; git status -s", "## Usage"),
    ] {
        assert_eq!(branch_after(shell(json!({"cmd": command}), output)), "main", "{command}");
    }
    assert_eq!(branch_after(shell(json!({"cmd": "git commit", "workdir": "/tmp/trial"}), COMMITTED)), "main");
}

#[test]
fn the_commands_of_a_script_count_with_or_without_their_reports() {
    let reported = |cwd: &str| {
        vec![report(json!({
            "type": "exec_command_end", "call_id": "exec-1", "command": ["/bin/sh", "-lc", "git commit"],
            "cwd": cwd, "exit_code": 0, "aggregated_output": COMMITTED,
        }))]
    };
    assert_eq!(branch_after(reported("file:///home/dev/my%20shop")), "tax");
    assert_eq!(branch_after(reported("file:///home/dev/my%20docs")), "main");

    for (more, branch) in [("", "tax"), (", workdir: '/tmp'", "main"), (", workdir", "main")] {
        let source = format!("text(await tools.exec_command({{cmd: 'git commit'{more}}}))");
        let printed = json!({"exit_code": 0, "output": COMMITTED}).to_string();
        let lines = vec![
            item(json!({"type": "custom_tool_call", "call_id": "s", "name": "exec", "input": source})),
            item(json!({"type": "custom_tool_call_output", "call_id": "s", "output": printed})),
        ];
        assert_eq!(branch_after(lines), branch, "{source}");
    }
}

#[test]
fn a_fork_is_not_moved_by_the_history_that_it_copied() {
    let fork = json!({"forked_from_id": id(1)});
    let commit = shell(json!({"cmd": "git commit"}), COMMITTED);
    let copied = [vec![header(1, json!({})), turn(2)], commit.clone()].concat();
    assert_eq!(branch_of(fork.clone(), copied.clone()), "main");
    assert_eq!(branch_of(fork, [copied, vec![turn(6)], commit].concat()), "tax");
}

#[test]
fn filters_and_reports_go_by_it() {
    let world = codex_world(json!({}), shell(json!({"cmd": "git commit"}), COMMITTED));
    assert_eq!(["tax", "main"].map(|branch| list(world.json(&["sessions", "--branch", branch])).len()), [1, 0]);
    assert!(world.run(&["report", "--since", "2026-03-01"]).stdout.contains("### `tax`"));
}

#[test]
fn pi_has_one_once_git_prints_it_in_the_sessions_folder() {
    for (cwd, branch) in [("/shop", json!("tax")), ("/other", Value::Null)] {
        let arguments = json!({"command": "git commit", "cwd": cwd});
        let call = json!([{"type": "toolCall", "id": "c", "name": "bash", "arguments": arguments}]);
        let output = json!([{"type": "text", "text": COMMITTED}]);
        let result = json!({"role": "toolResult", "toolCallId": "c", "toolName": "bash", "content": output});
        let records = [
            json!({"type": "session", "id": "top", "timestamp": "2026-03-01T10:00:00Z", "cwd": "/shop"}),
            json!({"type": "message", "id": "a", "parentId": null, "message": {"role": "assistant", "content": call}}),
            json!({"type": "message", "id": "b", "parentId": "a", "message": result}),
        ];
        let world = World::new();
        world.write(".pi/agent/sessions/--shop--/2026-03-01T10-00-00-000Z_top.jsonl", jsonl(&records));
        assert_eq!(world.sessions()[0]["branch"], branch);
    }
}

#[test]
fn opencode_has_one_once_git_prints_it_in_the_sessions_folder() {
    for (workdir, branch) in [("/home/dev/shop", json!("tax")), ("/other", Value::Null)] {
        let world = World::new().with_fixture("opencode/tools");
        let state =
            json!({"status": "completed", "input": {"command": "git commit", "workdir": workdir}, "output": COMMITTED});
        let database = rusqlite::Connection::open(world.path(".local/share/opencode/opencode.db")).unwrap();
        let change = "UPDATE part SET data = json_set(data, '$.state', json(?1)) WHERE data ->> 'tool' = 'bash'";
        assert!(database.execute(change, [state.to_string()]).unwrap() > 0);
        drop(database);
        assert_eq!(world.sessions()[0]["branch"], branch);
    }
}
