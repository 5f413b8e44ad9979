//! Quota as providers report it: to a status line, and in transcripts. The reports here are composed.

use std::io::Write;
use std::process::{Command, Stdio};

use jiff::Timestamp;
use longhouse::{Environment, GetQuota, Longhouse};
use serde_json::{Value, json};

use crate::world::{Ran, World, files_under, list};

/// In 2100.
pub(crate) const FUTURE: i64 = 4_102_444_800;

pub(crate) fn with_input(mut command: Command, input: &[u8]) -> Ran {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    child.wait_with_output().unwrap().into()
}

pub(crate) fn report(session: &str, five_hour: f64) -> Value {
    json!({
        "session_id": session,
        "model": { "id": "claude-opus-4-5", "display_name": "Opus" },
        "workspace": { "current_dir": "/home/dev/shop" },
        "rate_limits": {
            "five_hour": { "used_percentage": five_hour, "resets_at": FUTURE },
            "seven_day": { "used_percentage": 41.2, "resets_at": FUTURE + 86_400 },
        },
    })
}

#[track_caller]
pub(crate) fn status_line(world: &World, report: &Value) -> String {
    let ran = with_input(world.command(&["statusline"]), report.to_string().as_bytes());
    assert_eq!((ran.code, ran.stderr.as_str()), (Some(0), ""));
    ran.stdout
}

fn windows(world: &World, filters: &[&str]) -> Value {
    let quota = list(world.json(&[&["usage"], filters].concat())["quota"].take());
    quota.iter().map(|it| json!([it["provider"], it["window_minutes"], it["used_percent"]])).collect()
}

fn rollout(world: &World, thread: u8, at: &str, limits: Value) {
    let id = format!("00000000-0000-7000-8000-00000000000{thread}");
    let header = json!({ "timestamp": at, "type": "session_meta", "payload": { "id": id, "timestamp": at } });
    let count = json!({ "type": "token_count", "info": null, "rate_limits": limits });
    let report = json!({ "timestamp": at, "type": "event_msg", "payload": count });
    let path = format!(".codex/sessions/2026/03/01/rollout-2026-03-01T10-00-00-{id}.jsonl");
    world.write(path, format!("{header}\n{report}\n"));
}

#[test]
fn a_status_line_keeps_its_quota_without_the_settings_or_the_archive() {
    let world = World::new();
    world.configure("not = [toml");
    assert_eq!(status_line(&world, &report("a", 23.0)), "Opus · shop · 5h 23% · 7d 41%\n");
    assert_eq!(files_under(&world.data_folder()).into_keys().collect::<Vec<_>>(), ["quota.json", "quota.lock"]);

    world.configure("");
    assert_eq!(windows(&world, &[]), json!([["claude", 300, 23.0], ["claude", 10_080, 41.2]]));
    let quota = world.json(&["usage"])["quota"].take();
    assert_eq!(quota[0]["resets_at"], "2100-01-01T00:00:00Z");
    assert_eq!(json!(Longhouse::open(Environment::new(world.home())).unwrap().quota(GetQuota {}).unwrap()), quota);
    assert_eq!(windows(&world, &["--provider", "codex"]), json!([]));
    assert!(world.run(&["usage"]).stdout.contains("claude five_hour"));
}

#[test]
fn an_idle_session_that_redraws_does_not_replace_a_newer_reading() {
    let world = World::new();
    for (session, used, kept) in [("idle", 10.0, 10.0), ("busy", 60.0, 60.0), ("idle", 10.0, 60.0), ("busy", 5.0, 5.0)]
    {
        status_line(&world, &report(session, used));
        assert_eq!(windows(&world, &[])[0][2], kept, "after {session} said {used}");
    }
}

#[test]
fn a_report_that_lacks_a_window_or_is_odd_changes_nothing_and_still_gives_a_line() {
    let world = World::new();
    status_line(&world, &report("a", 23.0));
    let before = windows(&world, &[]);
    let five_hour = |used, resets_at| json!({ "five_hour": { "used_percentage": used, "resets_at": resets_at } });
    for limits in [
        Value::Null,
        json!([]),
        five_hour(json!("many"), FUTURE),
        five_hour(json!(-1), FUTURE),
        five_hour(json!(99), 1_000),
    ] {
        let report = json!({ "model": { "display_name": "Op\x1b[2Jus\nX" }, "rate_limits": limits });
        assert_eq!(status_line(&world, &report), "Opus X\n");
    }
    for input in [&b""[..], b"{", b"[1]", b"\xff\xfe"] {
        let ran = with_input(world.command(&["statusline"]), input);
        assert!(ran.code == Some(0) && ran.stdout.contains("not a status line's JSON"), "{ran:?}");
    }
    assert_eq!(windows(&world, &[]), before);

    world.write(world.data_folder().join("quota.json"), "damaged");
    assert_eq!(windows(&world, &[]), json!([]));
    status_line(&world, &report("a", 250.0));
    assert_eq!(windows(&world, &[])[0][2], 100.0);
}

#[test]
fn the_latest_reading_in_the_rollouts_is_shown() {
    let world = World::new();
    for (thread, at, used) in [(1, "2026-03-01T11:00:00Z", 40), (2, "2026-03-01T10:00:00Z", 90)] {
        let window = json!({ "used_percent": used, "window_minutes": 300, "resets_at": FUTURE });
        rollout(&world, thread, at, json!({ "primary": window }));
    }
    assert_eq!(windows(&world, &[]), json!([["codex", 300, 40.0]]));
    let shown = world.run(&["usage"]).stdout;
    assert!(["codex primary", "5h", "2100-01-01 00:00", "40%"].iter().all(|fact| shown.contains(fact)), "{shown}");
}

#[test]
fn a_window_that_has_ended_is_not_shown() {
    let world = World::new();
    let reset = json!({ "used_percent": 90, "window_minutes": 300, "resets_at": 1_772_373_600 });
    let outlasted = json!({ "used_percent": 80, "window_minutes": 300 });
    rollout(&world, 1, "2026-03-01T10:00:00Z", json!({ "primary": reset, "secondary": outlasted }));
    assert_eq!(windows(&world, &[]), json!([]));

    rollout(&world, 2, &Timestamp::now().to_string(), json!({ "secondary": outlasted }));
    assert_eq!(windows(&world, &[]), json!([["codex", 300, 80.0]]));

    status_line(&world, &report("a", 23.0));
    let kept = world.data_folder().join("quota.json");
    world.write(&kept, std::fs::read_to_string(&kept).unwrap().replace("2100-01-01", "2001-01-01"));
    assert_eq!(windows(&world, &["--provider", "claude"]), json!([["claude", 10_080, 41.2]]));
}
