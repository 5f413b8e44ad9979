//! What a session that Longhouse did not start waits for, and where.

#![cfg(target_os = "linux")]

use longhouse_providers::claude::ClaudeProfile;
use longhouse_qualify::model::Script;
use longhouse_qualify::{Permissions, World};
use serde_json::{Value, json};

use super::world_of;
use crate::drivers::Person;
use crate::terminal::Terminal;
use crate::world::{BINARY, text};

fn waiting_world() -> World {
    let world = world_of(&ClaudeProfile, Permissions::Asked);
    world.model().on("Pick them.", Script::new().shell("touch picked").ask("Which crate?", &["Teal", "Amber"]));
    world
}

fn asking_to_pick(world: &World) -> (String, Value) {
    let id = world.running_besides("");
    let status = world.status_when(&id, |status| status["waits"][0]["prompt"] == "touch picked");
    (id, status)
}

#[test]
#[ignore = "needs Claude Code"]
fn its_request_and_its_terminal_are_shown_and_it_is_never_answered() {
    let world = waiting_world();
    let mut claude = world.cli();
    claude.arg("Pick them.");
    let terminal = Terminal::start(&claude, 40, 120);
    let (id, status) = asking_to_pick(&world);
    let device = std::fs::read_link(format!("/proc/{}/fd/0", status["processes"][0]["pid"])).unwrap();
    assert_eq!(
        json!([status["session"]["mode"], status["waits"][0]["answerable"], status["terminal_location"]]),
        json!(["shadow", false, device])
    );
    for command in [&["answer", &id, "--allow"][..], &["send", &id, "Go on.", "--queue"], &["unqueue", &id]] {
        world.is_refused(command, "not_owned");
    }
    assert_eq!(world.json(&["terminate", "--all"]), json!([]));
    let mut wall = world.command(BINARY);
    wall.arg("wall");
    let wall = world.run(wall).unwrap().stdout;
    assert!(wall.contains("touch picked") && wall.contains(device.to_str().unwrap()), "{wall}");
    assert!(!world.workspace().join("picked").exists());

    // A dialog ignores keys in its first moments, so a person presses again.
    terminal.wait_for("Do you want to proceed?");
    let asked = world.status_when(&id, |status| {
        if !world.workspace().join("picked").exists() && terminal.screen().contains("Do you want to proceed?") {
            terminal.press("\r");
            std::thread::sleep(std::time::Duration::from_secs(2));
        }
        status["waits"][0]["prompt"] == "Which crate?"
    });
    assert_eq!(asked["waits"][0]["options"], json!(["Teal", "Amber"]));
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn its_tmux_pane_is_named() {
    let world = waiting_world();
    let socket = world.home().join("tmux.sock");
    let tmux = |args: &[&str]| {
        let mut command = world.command("tmux");
        command.args(["-S", socket.as_str(), "-f", "/dev/null"]).args(args);
        String::from_utf8(command.output().unwrap().stdout).unwrap()
    };
    let format = "#{pane_tty}, tmux pane #{pane_id}";
    let place =
        tmux(&["new-session", "-d", "-x", "120", "-y", "40", "-PF", format, world.program().as_str(), "Pick them."]);
    let (_, status) = asking_to_pick(&world);
    tmux(&["kill-server"]);
    assert_eq!(text(&status["terminal_location"]), place.trim());
}
