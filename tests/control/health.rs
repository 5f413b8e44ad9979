//! `services`: three builds, and route receipts.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::this_process;
use crate::resume::{stand_in, with_stand_ins};
use crate::watch::Watching;
use crate::world::{World, list};

fn health(world: &World) -> Value {
    serde_json::from_slice(&with_stand_ins(world, &["health", "--json"]).output().unwrap().stdout).unwrap()
}

fn ago(seconds: i64) -> Timestamp {
    Timestamp::now() - SignedDuration::from_secs(seconds)
}

#[test]
fn the_running_build_is_a_verified_watchers_and_goes_with_it() {
    let world = World::new();
    let watching = Watching::start(&world, "");
    let report = health(&world);
    assert_eq!(report["client"]["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!((&report["installed"], &report["running"]), (&report["client"], &report["client"]));
    assert_eq!(json!([report["restart_pending"], report["processes"][0]["pid"]]), json!([false, watching.0.id()]));

    drop(watching);
    let report = health(&world);
    assert_eq!(json!([report["running"], report["restart_pending"], report["processes"]]), json!([null, null, []]));
}

#[test]
fn a_restart_is_judged_on_installed_and_running_alone() {
    let world = World::new();
    let pending = |installed: &str, age: i64| {
        stand_in(&world, "longhouse", &format!("echo '{installed}'"));
        let build = json!({ "version": "9.0.0", "commit": "aaa" });
        let beat = json!({ "build": build, "process": this_process(), "program": null, "at": ago(age) });
        world.write(world.data_folder().join("engine.json"), beat.to_string());
        health(&world)["restart_pending"].take()
    };
    assert_eq!(pending("longhouse 9.0.0 (aaa)", 0), false);
    assert_eq!(pending("longhouse 9.0.0 (bbb)", 0), true);
    assert_eq!(pending("longhouse 9.0.1 (aaa)", 0), true);
    assert_eq!(pending("cannot execute", 0), Value::Null);
    assert_eq!(pending("longhouse 9.0.1 (bbb)", 121), Value::Null);
}

#[test]
fn a_fresh_receipt_decides_a_route_and_a_stale_one_is_unknown() {
    let world = World::new();
    let route = || {
        list(health(&world)["adapters"].take()).into_iter().find(|row| row["provider"] == "codex").unwrap()["route"]
            .take()
    };
    assert_eq!(route(), "unknown");
    for (age, failure, expected) in [
        (5, None, "ok"),
        (5, Some("no answer"), "failing"),
        (4000, None, "unknown"),
        (4000, Some("no answer"), "unknown"),
    ] {
        let receipt = json!({ "at": ago(age), "action": "send", "failure": failure });
        world.write(world.data_folder().join("control/routes/codex.json"), receipt.to_string());
        assert_eq!(route(), expected, "{receipt}");
    }
}
