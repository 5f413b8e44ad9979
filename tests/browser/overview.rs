//! The home, cost and providers pages on a large history, while it changes.

use std::fs;

use serde_json::json;

use super::chromium::visit;
use crate::providers::install;
use crate::transcript::Transcript;
use crate::world::World;

const OPENCODE_DATABASE: &str = ".local/share/opencode/opencode.db";

/// At $15 for a million tokens of output.
fn spend(transcript: Transcript, at: &str, dollars: u64) -> Transcript {
    transcript.spending(at, "claude-sonnet-4-5", json!({ "input_tokens": 0, "output_tokens": dollars * 200_000 / 3 }))
}

fn install_claude(world: &World, version: &str) {
    install(world, "bin/claude", &format!("echo '{version} (Claude Code)'"));
}

#[test]
#[ignore = "needs Chromium"]
fn home_cost_and_providers_are_true_and_follow_changes() {
    let world = World::new().with_fixture("antigravity/plain");
    for number in 0..230 {
        let busy = Transcript::new(&format!("busy-{number}")).in_folder("/home/dev/busy");
        busy.on("2026-12-20").prompt(&format!("Chore {number}")).save(&world);
    }
    let quiet = Transcript::new("quiet").in_folder("/home/dev/quiet").on("2024-12-31").prompt("Prune the quince");
    spend(quiet, "2024-12-31T20:00:00Z", 6).save(&world);
    for size in ["desk", "phone"] {
        let helper = Transcript::new(size).in_folder("/home/dev/quiet").on("2024-12-31");
        helper.prompt(&format!("Fetch the {size} shears")).save_under("quiet", &world);
    }
    install_claude(&world, "2.1.358");
    world.run(&["sync"]);

    let longhouse = || {
        let mut command = world.command(&[]);
        command.env("PATH", world.path("bin"));
        command
    };
    visit("overview", longhouse, |size, cue| match cue.split_once(' ') {
        // The first is on the 15th in UTC, the host's zone, and on the 14th in the browser's.
        Some(("spend", month)) => {
            let folder = format!("/home/dev/{size}-garden");
            let session = Transcript::new(&format!("{size}-spend")).in_folder(&folder).on(&format!("{month}-14"));
            let early = spend(session.prompt("Dig"), &format!("{month}-15T05:00:00Z"), 3);
            spend(early, &format!("{month}-18T20:00:00Z"), 30).save(&world);
        }
        _ if cue == "break" => {
            install_claude(&world, "2.0.1");
            world.write(OPENCODE_DATABASE, "This is no database. ".repeat(100));
        }
        _ => {
            install_claude(&world, "2.1.358");
            fs::remove_file(world.path(OPENCODE_DATABASE)).unwrap();
        }
    });
}
