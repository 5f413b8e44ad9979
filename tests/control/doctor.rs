//! `doctor`: each thing that is missing or wrong, with its way out.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::recorded::Recorded;
use super::this_process;
use crate::resume::{stand_in, with_stand_ins};
use crate::watch::Watching;
use crate::world::{Ran, World, text};

#[derive(Debug)]
struct Report {
    code: Option<i32>,
    findings: Vec<Value>,
}

fn doctor(world: &World) -> Report {
    let mut command = with_stand_ins(world, &["doctor", "--json"]);
    let ran = Ran::from(command.env("PATH", world.path("bin")).output().unwrap());
    Report { code: ran.code, findings: serde_json::from_str(&ran.stdout).unwrap() }
}

impl Report {
    /// The way out of the finding that has these words.
    #[track_caller]
    fn way_out(&self, severity: &str, topic: &str, words: &str) -> String {
        let matches = |found: &&Value| {
            found["severity"] == severity && found["topic"] == topic && text(&found["message"]).contains(words)
        };
        let found = self.findings.iter().find(matches).unwrap_or_else(|| panic!("no {words:?} in {self:#?}"));
        found["way_out"].as_str().unwrap_or_default().to_owned()
    }
}

#[test]
fn an_empty_home_has_nothing_wrong_and_points_to_the_demo() {
    let world = World::new();
    let report = doctor(&world);
    assert!(report.way_out("note", "archive", "no session").contains("longhouse demo"));
    assert!(report.way_out("note", "providers", "claude, codex, opencode").contains("PATH"));
    assert!(report.way_out("note", "watcher", "none is running").contains("longhouse watch"));
    assert!(world.run(&["doctor"]).stdout.ends_with("Nothing is wrong.\n"));
}

#[test]
fn each_provider_is_judged_by_itself() {
    let world = World::new().with_fixture("claude/plain");
    assert!(doctor(&world).way_out("note", "claude", "not on the PATH").contains("install it"));

    stand_in(&world, "claude", "echo '2.0.99 (a stand-in)'");
    stand_in(&world, "codex", "exit 7");
    stand_in(&world, "opencode", "echo 1.10.0");
    let report = doctor(&world);
    assert_eq!(report.way_out("warning", "claude", "too old"), "update it to 2.1.213 or later");
    assert!(report.way_out("warning", "codex", "--version").contains("install it again"));
    report.way_out("ok", "opencode", "1.10.0");
    report.way_out("ok", "archive", "1 session");
    assert_eq!(report.code, Some(0));
}

#[test]
fn bad_settings_are_a_failure_and_nothing_is_imported_past_them() {
    let world = World::new().with_fixture("claude/plain");
    world.configure("exclude = ['~/secret']\ncolour = true");
    let report = doctor(&world);
    report.way_out("failure", "settings", "colour");
    assert_eq!((report.code, world.data_folder().exists()), (Some(1), false));

    world.configure("mask.patterns = ['(']");
    assert!(doctor(&world).way_out("failure", "settings", "config.toml").contains("pattern"));

    let homeless = Ran::from(world.command(&["doctor"]).env_remove("HOME").output().unwrap());
    assert!(homeless.code == Some(1) && homeless.stdout.contains("HOME is not set"), "{homeless:?}");
}

#[test]
fn settings_that_are_valid_and_cannot_work_are_warned_of() {
    let world = World::new();
    world.configure("exclude = ['~/secert']\nnotify.command = ['tell-me']");
    let report = doctor(&world);
    assert!(report.way_out("warning", "settings", "secert").contains("spelling"));
    assert!(report.way_out("warning", "settings", "tell-me").contains("longhouse notify"));
    report.way_out("warning", "watcher", "no notification is sent");

    stand_in(&world, "tell-me", "");
    world.write("secert/README", "");
    let _watching = Watching::start(&world, "exclude = ['~/secert']\nnotify.command = ['tell-me']");
    let report = doctor(&world);
    report.way_out("ok", "watcher", "running as process");
    assert!(report.findings.iter().all(|found| found["severity"] != "warning"), "{report:#?}");
}

#[test]
fn an_archive_that_cannot_be_opened_is_a_failure_and_the_providers_are_still_looked_at() {
    let world = World::new().with_fixture("claude/plain");
    world.write(world.data_folder().join("archive.db"), "not a database ".repeat(500));
    let report = doctor(&world);
    assert!(report.way_out("failure", "archive", "damaged").contains("keep a copy"));
    report.way_out("note", "claude", "its history");
    assert_eq!(report.code, Some(1));
}

#[test]
fn an_unreadable_source_is_named_every_time_and_so_is_an_open_folder() {
    let world = World::new();
    world.write(".local/share/opencode/opencode.db", "not a database ".repeat(500));
    world.run(&["sync"]);
    fs::set_permissions(world.data_folder(), Permissions::from_mode(0o755)).unwrap();
    let report = doctor(&world);
    assert!(report.way_out("warning", "sources", "opencode.db").contains("sync --full"));
    assert!(report.way_out("warning", "archive", "mode 755").contains("700"));
}

#[test]
fn a_lost_supervisor_a_failed_command_and_an_old_watcher_each_have_a_way_out() {
    let world = World::new();
    let id = Recorded::new(&world).alive(false).id;
    let receipt = json!({ "at": Timestamp::now(), "action": "send", "failure": "no answer" });
    world.write(world.data_folder().join("control/routes/codex.json"), receipt.to_string());
    let build = json!({ "version": "0.0.1", "commit": null });
    let beat = json!({ "build": build, "process": this_process(), "program": null, "at": Timestamp::now() });
    world.write(world.data_folder().join("engine.json"), beat.to_string());
    let report = doctor(&world);
    assert!(report.way_out("warning", "sessions", &id).contains(&format!("longhouse terminate {id}")));
    assert!(report.way_out("warning", "codex", "no answer").contains("longhouse qualify codex"));
    assert!(report.way_out("warning", "watcher", "0.0.1").starts_with("restart"));
}

#[test]
fn a_run_that_died_with_no_word_points_to_the_repair() {
    let world = World::new();
    Recorded::new(&world);
    assert!(doctor(&world).way_out("note", "sessions", "not yet recorded").contains("repair interactions"));
    world.run(&["repair", "interactions", "--apply"]);
    assert!(doctor(&world).findings.iter().all(|found| found["topic"] != "sessions"));
}
