//! Sessions that Longhouse did not start, and the wall.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::recorded::{NATIVE_ID, Recorded};
use super::{assert_refused, block_on, register, service, this_process};
use crate::resume::{stand_in, with_stand_ins};
use crate::terminal::Terminal;
use crate::transcript::Transcript;
use crate::world::{Ran, World, list, text};

fn recent(id: &str) -> Transcript {
    Transcript::new(id).prompt(&format!("About {id}")).amend("timestamp", Timestamp::now().to_string().into())
}

fn wall(world: &World, flags: &[&str]) -> Vec<String> {
    list(world.json(&[&["wall"], flags].concat())).iter().map(|row| text(&row["session"]["native_id"])).collect()
}

fn dimensions(status: &Value) -> Value {
    json!([status["session"]["mode"], status["run"], status["phase"], status["connection"]])
}

#[test]
fn a_shadow_session_refuses_all_control_even_while_it_runs() {
    let world = World::new();
    Transcript::new("leak").prompt("Fix it").save(&world);
    register(&world, "leak", "busy", this_process().started);
    for command in [
        &["send", "leak", "hello"][..],
        &["steer", "leak", "hello"],
        &["interrupt", "leak"],
        &["terminate", "leak"],
        &["answer", "leak", "--allow"],
        &["attach", "leak"],
        &["wait", "leak", "--until", "idle"],
    ] {
        assert_refused(&world.attempt(command), "not_owned");
    }
    assert_eq!(world.json(&["status", "leak"])["actions"]["steer"]["state"], "unavailable");
    assert_eq!(world.attempt(&["send", "nobody", "hello"]).code, Some(1));
}

#[cfg(target_os = "linux")]
#[test]
fn liveness_comes_from_the_registry_and_a_stale_entry_is_no_evidence() {
    let world = World::new();
    Transcript::new("leak").prompt("Fix it").save(&world);
    let status = || dimensions(&world.json(&["status", "leak"]));
    assert_eq!(status(), json!(["shadow", "unknown", "unknown", null]));

    register(&world, "leak", "busy", this_process().started);
    assert_eq!(status(), json!(["shadow", "running", "thinking", null]));

    register(&world, "leak", "busy", this_process().started - 1);
    assert_eq!(status(), json!(["shadow", "unknown", "unknown", null]));
}

#[test]
fn a_wall_that_is_kept_open_does_not_run_cursors_cli_at_every_look() {
    let world = World::new();
    world.write(".cursor/chats/README", "");
    let asked = world.path("asked");
    stand_in(&world, "cursor-agent", &format!("[ $1 = persist ] && echo $2 >>{asked}; echo 2026.10.22-27dcf5f"));
    std::fs::rename(world.path("bin"), world.path(".cursor/bin")).unwrap();
    let service = service(&world);
    for _ in 0..3 {
        block_on(service.wall(&Default::default())).unwrap();
    }
    assert_eq!(std::fs::read_to_string(asked).unwrap(), "list\n");
}

#[test]
fn a_session_that_runs_elsewhere_is_not_resumed_in_any_way() {
    let world = World::new();
    Transcript::new("leak").in_folder(world.home().as_str()).prompt("Fix it").save(&world);
    stand_in(&world, "claude", r#": >"$HOME/started""#);
    register(&world, "leak", "idle", this_process().started);
    for flag in ["--detach", "--unmanaged", "--print"] {
        let ran: Ran = with_stand_ins(&world, &["resume", "leak", flag]).output().unwrap().into();
        assert_refused(&ran, "run_active");
        assert!(ran.stderr.contains(&format!("process {}", std::process::id())), "{}", ran.stderr);
    }
    assert!(!world.path("started").exists());
}

#[test]
fn the_wall_has_what_waits_then_what_runs_then_the_last_week() {
    let world = World::new();
    Transcript::new("old").prompt("Long ago").save(&world);
    Transcript::new("running").in_folder("/home/dev/garden").prompt("Still going").save(&world);
    register(&world, "running", "busy", this_process().started);
    recent("earlier").save(&world);
    recent("later").save(&world);
    let waiting = Recorded::new(&world).alive(false);
    waiting.ask("w1", "rm -r \x1b[2Jbuild", None);

    assert_eq!(wall(&world, &[]), [NATIVE_ID, "running", "later", "earlier"]);
    assert_eq!(wall(&world, &["--limit", "2"]), [NATIVE_ID, "running"]);
    assert_eq!(wall(&world, &["--project", "garden", "--limit", "1"]), ["running"]);
    assert_eq!(wall(&world, &["--provider", "codex"]), [""; 0]);
    assert!(wall(&world, &["--since", "2026-01-01"]).contains(&"old".to_owned()));
    assert!(world.run(&["wall"]).stdout.contains("↳ permission for Bash: rm -r build\n"));

    world.run(&["hide", "running"]);
    assert_eq!(wall(&world, &[]), [NATIVE_ID, "later", "earlier"]);
}

#[test]
fn the_live_wall_follows_changes_until_it_is_left() {
    let world = World::new();
    recent("pears").save(&world);
    let mut terminal = Terminal::start(&world.command(&["wall", "--live"]), 20, 120);
    assert!(terminal.wait_for("About pears").contains("0 waiting, 0 running"));

    recent("quinces").save(&world);
    register(&world, "quinces", "waiting", this_process().started);
    terminal.wait_until(|screen| screen.contains("1 waiting, 1 running") && screen.contains("About quinces"));

    terminal.press("q");
    assert_eq!(terminal.exit_code(), Some(0));
    terminal.wait_until(|_| !terminal.is_on_alternate_screen());
}

#[test]
fn a_journal_makes_a_session_helm_and_losing_control_never_makes_it_shadow() {
    let world = World::new();
    let session = Recorded::new(&world);
    assert_eq!(dimensions(&world.json(&["status", NATIVE_ID])), json!(["helm", "ended", "unknown", "disconnected"]));

    std::fs::remove_dir_all(world.data_folder().join("control")).unwrap();
    world.run(&["rebuild"]);
    assert_eq!(world.sessions()[0]["mode"], "helm");
    assert_eq!(dimensions(&world.json(&["status", &session.id])), json!(["helm", "unknown", "unknown", "unknown"]));
}

#[test]
fn a_running_session_that_the_archive_lacks_is_described_from_its_record() {
    let world = World::new();
    let session = Recorded::new(&world).alive(false);
    std::fs::remove_file(world.path(session.transcript.path())).unwrap();
    world.database().execute_batch("UPDATE sessions SET public_id = 'other', native_id = 'other'").unwrap();

    let status = world.json(&["status", "--no-sync", &session.id[..6]]);
    assert_eq!((&status["session"]["project"], &status["run"]), (&json!("shop"), &json!("running")));
    assert_eq!(wall(&world, &["--no-sync"]), [NATIVE_ID]);
}

#[test]
fn a_wait_that_runs_out_of_time_exits_4_and_one_that_cannot_come_true_exits_3() {
    let world = World::new();
    let session = Recorded::new(&world);
    assert_refused(&world.attempt(&["wait", &session.id, "--until", "idle"]), "ended");
    assert_eq!(world.json(&["wait", &session.id, "--until", "ended"])["run"], "ended");

    let session = session.alive(false);
    assert_eq!(world.attempt(&["wait", &session.id, "--until", "ended", "--timeout", "0.05"]).code, Some(4));
    assert_eq!(world.attempt(&["wait", &session.id, "--until", "ended", "--timeout", "NaN"]).code, Some(2));
}

#[test]
fn text_is_checked_before_it_goes_anywhere() {
    let world = World::new();
    let session = Recorded::new(&world);
    let send = |bytes: &[u8]| -> Ran {
        world.write("input", bytes);
        let input = std::fs::File::open(world.path("input")).unwrap();
        world.command(&["send", &session.id, "-"]).stdin(input).output().unwrap().into()
    };
    assert_refused(&send(" \n".as_bytes()), "empty_text");
    assert_refused(&send("é".repeat(40_000).as_bytes()), "text_too_long");
    assert_refused(&send(format!("{}\n", "a".repeat(64 << 10)).as_bytes()), "ended");
    assert_eq!(send(b"\xff").code, Some(2));
}

#[test]
fn a_launch_needs_a_terminal_or_detach_and_a_cli() {
    let world = World::new();
    let ran = world.attempt(&["claude"]);
    assert!(ran.code == Some(2) && ran.stderr.contains("--detach"), "{ran:?}");

    let ran = world.attempt(&["claude", "--detach"]);
    assert!(ran.code != Some(0) && ran.stderr.contains("claude") && ran.stderr.contains("PATH"), "{ran:?}");
    assert_eq!(wall(&world, &[]), [""; 0]);
}
