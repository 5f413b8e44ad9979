//! The runner under faults. A shell script stands in for a provider, and does as its prompt says.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command};

use camino::Utf8PathBuf;
use serde_json::{Value, json};

use super::{kill, report};
use crate::host::served::{SERVE, Served, token};
use crate::world::{BINARY, World, files_under, list, text, wait_until};

/// It speaks as `claude --print` does, and runs the prompt as shell commands.
const PROVIDER: &str = r#"#!/bin/sh
while [ $# -gt 0 ]; do case $1 in --resume | --session-id) id=$2 ;; esac; shift; done
init() { printf '{"type":"system","subtype":"init","session_id":"%s"}\n' "${1:-$id}"; }
done_() { printf '{"type":"result","is_error":false,"result":"%s"}' "$1"; }
hold() { until [ -e "$HOME/go" ] || [ ! -d "$HOME" ]; do sleep 0.05; done; }
mkdir -p "$HOME/.claude/projects/p" && : >>"$HOME/.claude/projects/p/$id.jsonl"
prompt=$(cat)
printf '%s\n' "$prompt" >>"$HOME/heard"
eval "$prompt"
"#;

pub(super) const HELD: &str = "init; hold; done_ late";

pub(super) struct Bench(pub(super) World);

impl Bench {
    pub(super) fn new() -> Self {
        let world = World::new();
        world.write("bin/claude", PROVIDER);
        fs::set_permissions(world.path("bin/claude"), Permissions::from_mode(0o755)).unwrap();
        Self(world)
    }

    pub(super) fn command(&self) -> Command {
        let mut command = self.0.command(&[]);
        command.env("PATH", format!("{}:/usr/bin:/bin", self.0.path("bin")));
        command
    }

    pub(super) fn start(&self, args: &[&str]) -> Child {
        super::start(self.command(), args)
    }

    pub(super) fn first(&self, prompt: &str) -> Child {
        self.start(&["run", prompt, "--provider", "claude", "--request-id", "k"])
    }

    fn thread(&self) -> String {
        text(&report(self.first("init; done_ hello"), "completed")["session"]["id"])
    }

    pub(super) fn heard(&self) -> Vec<String> {
        fs::read_to_string(self.0.path("heard")).unwrap_or_default().lines().map(String::from).collect()
    }

    /// Starts a turn that holds, and returns its caller and its status once its session is confirmed.
    pub(super) fn held(&self, prompt: &str) -> (Child, Value) {
        let caller = self.first(prompt);
        wait_until("the turn is confirmed", || !self.0.sessions().is_empty());
        let [status] = list(self.0.json(&["wall"])).try_into().unwrap();
        assert_eq!((&status["run"], &status["session"]["mode"]), (&json!("running"), &json!("console")));
        (caller, status)
    }

    /// The same, with its caller and its monitor killed.
    fn orphaned(&self) -> (String, Value) {
        let (mut caller, status) = self.held(HELD);
        caller.kill().and_then(|()| caller.wait()).unwrap();
        kill(&status["supervisor"]);
        let id = text(&status["session"]["id"]);
        wait_until("the monitor is missed", || self.0.json(&["status", &id])["note"].is_string());
        (id, status)
    }

    fn turn_file(&self, name: &str) -> Utf8PathBuf {
        let turns = self.0.data_folder().join("control/turns");
        turns.join(files_under(&turns).into_keys().next().unwrap().iter().next().unwrap()).join(name)
    }

    #[track_caller]
    fn refuses(&self, args: &[&str], code: &str) {
        let ran = crate::world::Ran::from(self.start(args).wait_with_output().unwrap());
        assert!(ran.code == Some(3) && ran.stderr.contains(code), "{ran:#?}");
    }
}

#[test]
fn a_bad_provider_fails_the_turn_with_its_cause_and_the_thread_goes_on() {
    let bench = Bench::new();
    let id = bench.thread();
    for (prompt, cause) in [
        (":", "exited with status 0 without finishing"),
        (r"printf 'not \377 json\n[1]\n'", "not \u{fffd} json"),
        ("init; echo out of credit >&2; exit 7", "status 7 without finishing the turn. It said:\nout of credit"),
        (r#"init; echo '{"type":"result","is_error":true,"result":"overloaded"}'"#, "overloaded"),
        ("init another; hold", "opened conversation another instead of"),
        ("done_ nameless", "never named its conversation"),
    ] {
        let failed = report(bench.start(&["run", prompt, "--session", &id]), "failed");
        assert!(text(&failed["cause"]).contains(cause) && failed["session"]["id"] == id, "{prompt}: {failed:#}");
    }
    let mended = report(bench.start(&["run", r"init; done_ 'half \ud83d'", "--session", &id]), "completed");
    assert_eq!(mended["reply"], "half \u{fffd}");
}

#[test]
fn a_first_turn_that_the_provider_never_confirms_makes_no_session() {
    let bench = Bench::new();
    assert_eq!(report(bench.first("exit 1"), "failed")["session"], Value::Null);
    assert_eq!(bench.0.sessions(), [] as [Value; 0]);
}

#[test]
fn many_callers_share_one_turn_and_a_changed_one_is_refused() {
    let bench = Bench::new();
    let callers = [(); 6].map(|()| bench.first(HELD));
    wait_until("it is heard", || !bench.heard().is_empty());
    bench.refuses(&["run", "other", "--provider", "claude", "--request-id", "k"], "request_conflict");
    bench.0.write("go", "");
    assert_eq!(callers.map(|caller| text(&report(caller, "completed")["reply"])), ["late"; 6]);
    assert_eq!(bench.heard(), [HELD]);
}

#[test]
fn a_refusal_leaves_the_request_id_free() {
    let bench = Bench::new();
    let (caller, status) = bench.held(HELD);
    let id = text(&status["session"]["id"]);
    let next = ["run", "init; done_ next", "--session", &id, "--request-id", "next"];
    bench.refuses(&next, "run_active");
    bench.refuses(&["send", &id, "hello"], "unsupported");
    bench.refuses(&["run", " ", "--session", &id], "empty_text");
    bench.refuses(&["run", "hello", "--session", &id, "--model=--yolo"], "bad_name");
    bench.refuses(&["run", "hello", "--session", &id, "--context", "/dev/zero"], "text_too_long");
    bench.refuses(&["run", "hello", "--provider", "pi"], "unsupported");
    bench.0.write("go", "");
    report(caller, "completed");
    assert_eq!(report(bench.start(&next), "completed")["reply"], "next");
    assert_eq!(bench.heard().len(), 2);
}

#[test]
fn a_caller_replaces_a_dead_monitor() {
    let bench = Bench::new();
    let (caller, status) = bench.held(HELD);
    kill(&status["supervisor"]);
    let id = text(&status["session"]["id"]);
    wait_until("another monitors it", || bench.0.json(&["status", &id])["supervisor"] != status["supervisor"]);
    bench.0.write("go", "");
    assert_eq!(report(caller, "completed")["reply"], "late");
    assert_eq!(bench.heard(), [HELD]);
}

#[test]
fn a_turn_that_ended_unmonitored_is_read_from_its_file() {
    let bench = Bench::new();
    let (id, _) = bench.orphaned();
    bench.refuses(&["run", "hello", "--session", &id], "run_active");
    bench.0.write("go", "");
    bench.0.run(&["wait", &id, "--until", "idle", "--timeout", "120"]);
    assert_eq!(report(bench.first(HELD), "completed")["reply"], "late");
    assert_eq!(bench.heard(), [HELD]);
}

#[test]
fn the_watcher_monitors_an_orphaned_turn_again() {
    let bench = Bench::new();
    let (id, _) = bench.orphaned();
    let mut watcher = bench.start(&["watch"]);
    wait_until("it has a monitor", || bench.0.json(&["status", &id])["note"].is_null());
    watcher.kill().and_then(|()| watcher.wait()).unwrap();
    bench.0.write("go", "");
    wait_until("it has a result", || bench.turn_file("result.json").exists());
    assert_eq!(report(bench.first(HELD), "completed")["reply"], "late");
    assert_eq!(bench.heard(), [HELD]);
}

#[test]
fn missing_evidence_fails_the_turn_and_nothing_is_replayed() {
    for (forgets_its_process, cause) in [(false, "ended without finishing"), (true, "no process was recorded")] {
        let bench = Bench::new();
        let (id, status) = bench.orphaned();
        kill(&status["processes"][0]);
        bench.0.run(&["wait", &id, "--until", "ended", "--timeout", "120"]);
        if forgets_its_process {
            let mut claim: Value = serde_json::from_slice(&fs::read(bench.turn_file("claim.json")).unwrap()).unwrap();
            claim["processes"] = json!([]);
            fs::write(bench.turn_file("claim.json"), claim.to_string()).unwrap();
        }
        assert!(text(&report(bench.first(HELD), "failed")["cause"]).contains(cause));
        assert_eq!(bench.heard(), [HELD]);
        report(bench.start(&["run", "init; done_ again", "--session", &id]), "completed");
    }
}

#[test]
fn a_turn_is_ended_with_no_monitor() {
    let bench = Bench::new();
    let (id, _) = bench.orphaned();
    assert_eq!(bench.0.json(&["terminate", &id])["state"], "delivered");
    assert_eq!(bench.0.json(&["status", &id])["end"]["reason"], "terminated");
    report(bench.first(HELD), "interrupted");
    bench.refuses(&["interrupt", &id], "ended");
}

#[test]
#[cfg(target_os = "linux")]
fn ctrl_c_ends_the_turn_and_a_tool_in_a_group_of_its_own() {
    let bench = Bench::new();
    let (caller, _) = bench.held("setsid sleep 600 & echo $! >tool; init; hold");
    assert!(Command::new("/bin/sh").args(["-c", &format!("kill -INT {}", caller.id())]).status().unwrap().success());
    report(caller, "interrupted");
    let tool = fs::read_to_string(bench.0.path("tool")).unwrap();
    let stat = fs::read_to_string(format!("/proc/{}/stat", tool.trim()));
    assert!(stat.as_ref().map_or(true, |stat| stat.contains(") Z ")), "{stat:?}");
}

#[test]
fn forgetting_a_session_removes_its_turns() {
    let bench = Bench::new();
    let id = bench.thread();
    let holds_reply = || {
        let files = files_under(&bench.0.data_folder().join("control"));
        files.values().any(|bytes| String::from_utf8_lossy(bytes).contains("hello"))
    };
    assert!(holds_reply());
    wait_until("the session is imported", || !bench.0.sessions().is_empty());
    bench.0.run(&["forget", &id, "--yes"]);
    assert!(!holds_reply());
}

#[test]
fn a_turn_that_the_host_started_outlives_it() {
    let bench = Bench::new();
    let (secret, serve) = (token(&bench.0, "owner"), || Served::run(bench.command().args(SERVE)));
    let turn = |prompt| json!({"provider": "claude", "folder": bench.0.home(), "prompt": prompt, "request_id": prompt});
    let session = serve().caller(&secret).post("/api/run", turn(HELD)).json();
    assert_eq!(session["mode"], "console");

    let host = serve();
    let owner = host.caller(&secret);
    assert_eq!(owner.post("/api/run", json!({"session": session["id"], "prompt": "Now."})).verdict(), "409 run_active");
    bench.0.write("go", "");
    let report = owner.post("/api/run/report", turn(HELD)).json();
    assert_eq!((&report["session"]["id"], &report["reply"]), (&session["id"], &json!("late")));
    assert_eq!(bench.heard(), [HELD]);

    let failed = owner.post("/api/run", turn("echo signed out >&2"));
    assert!(failed.status != 200 && failed.text.contains("signed out"), "{failed:?}");
}

#[test]
fn piped_input_is_context_if_asked_for_and_is_otherwise_mentioned() {
    let bench = Bench::new();
    bench.0.write("piped", "# quince\n");
    let run = |more: &[&str]| {
        let mut command = bench.command();
        command.stdin(fs::File::open(bench.0.path("piped")).unwrap());
        command.args(["run", "init; done_ hello; exit", "--provider", "claude"]).args(more);
        String::from_utf8(command.output().unwrap().stderr).unwrap().contains("standard input is not read")
    };
    let has_arrived = || bench.heard().contains(&"# quince".into());
    assert_eq!((run(&[]), has_arrived()), (true, false));
    assert_eq!((run(&["--context", "-"]), has_arrived()), (false, true));
}

#[test]
fn a_request_id_is_remembered_however_long_ago_its_turn_ended() {
    let bench = Bench::new();
    let id = bench.thread();
    let turn =
        bench.0.data_folder().join("control/turns").read_dir_utf8().unwrap().next().unwrap().unwrap().into_path();
    let long_ago = std::time::SystemTime::now() - std::time::Duration::from_hours(400 * 24);
    fs::File::open(turn.join("result.json")).unwrap().set_modified(long_ago).unwrap();
    report(bench.start(&["run", "init; done_ later", "--session", &id]), "completed");
    wait_until("the old turn's output is cleared away", || !turn.join("output").exists());

    assert_eq!(report(bench.first("init; done_ hello"), "completed")["reply"], "hello");
    assert_eq!(bench.heard(), ["init; done_ hello", "init; done_ later"]);
}

#[test]
fn a_failed_turn_is_failed_in_the_status_and_on_the_wall() {
    let bench = Bench::new();
    let fails = r#"init; echo '{"type":"result","is_error":true,"result":"API Error: 429 slow down"}'"#;
    let id = text(&report(bench.first(fails), "failed")["session"]["id"]);
    let failed =
        json!({"outcome": "failed", "cause": "rate_limited", "message": "API Error: 429 slow down", "reply": null});
    assert_eq!(bench.0.json(&["status", &id])["last_turn"], failed);
    assert!(bench.0.run(&["wall"]).stdout.contains(" failed "));

    report(bench.start(&["run", "init; done_ fine", "--session", &id]), "completed");
    assert_eq!(bench.0.json(&["status", &id])["last_turn"]["reply"], "fine");
    assert!(!bench.0.run(&["wall"]).stdout.contains(" failed "));
}

#[test]
fn a_host_goes_on_starting_turns_after_its_program_is_replaced() {
    let bench = Bench::new();
    let shell = |script: &str| {
        let mut shell = bench.0.program("/bin/sh");
        assert!(shell.args(["-c", script, BINARY]).env("PATH", "/usr/bin:/bin").status().unwrap().success());
    };
    shell(r#"mkdir v1 v2 && { ln "$0" v1/longhouse || cp "$0" v1; } 2>/dev/null && ln -s ../v1/longhouse bin"#);
    let mut serve = bench.0.program("longhouse");
    serve.args(SERVE).env("PATH", format!("{}:/usr/bin:/bin", bench.0.path("bin")));
    let served = Served::run(&mut serve);
    let secret = token(&bench.0, "owner");

    // One package manager puts a new file in the old one's place. Another moves a link, and deletes the old version.
    for upgrade in
        [r#"ln -sf "$0" v1/longhouse"#, r#"ln -s "$0" v2/longhouse && ln -sf ../v2/longhouse bin && rm -r v1"#]
    {
        shell(upgrade);
        let mut caller = bench.command();
        caller.args(["--host", &served.url]).env("LONGHOUSE_TOKEN", &secret);
        report(super::start(caller, &["run", "init; done_ hello", "--provider", "claude"]), "completed");
    }
}
