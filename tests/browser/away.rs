//! Away from the desk: TLS, pushes, Firefox, and the devices and machines in Settings.

use std::fs;

use longhouse_providers::claude::ClaudeProfile;
use longhouse_qualify::Permissions;
use longhouse_qualify::model::Script;
use serde_json::Value;

use super::chromium::{SIZES, play, take_turn, visit};
use super::nginx::Proxied;
use super::{with_a_project, with_two_sessions};
use crate::quota::with_input;
use crate::sharing::CONFIG;
use crate::transcript::Transcript;
use crate::world::{BINARY, World, list, text};

#[test]
#[ignore = "needs Chromium, Firefox, nginx and Claude Code"]
fn behind_tls_a_permission_is_pushed_and_firefox_takes_the_main_path() {
    let world = with_a_project(&ClaudeProfile, Permissions::Asked);
    let places = [SIZES[0], SIZES[1], "fox"];
    for place in places {
        let script = Script::new().shell(format!("touch {place}.mark ACME-12")).say(format!("The {place} is marked."));
        world.model().on(format!("Mark the {place}."), script);
    }
    let json = |args: &[&str]| {
        let output = world.command(BINARY).arg("--json").args(args).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        serde_json::from_slice::<Value>(&output.stdout).unwrap()
    };
    let id = text(&json(&["claude", "--detach", "--folder", world.workspace().as_str()])["id"]);

    let _turn = take_turn();
    let proxied = Proxied::start(world.command(BINARY));
    assert!(proxied.host.link.starts_with("https://"));
    play(["drive.js", "pushes"], "chromium", &proxied.host.link, |_, cue| match cue.strip_prefix("allow ") {
        Some(origin) => {
            let path = world.home().join(CONFIG);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("push.origins = ['{origin}']\nmask.patterns = ['ACME-[0-9]+']")).unwrap();
        }
        None => drop(json(&["answer", &id, "--allow"])),
    });
    play(["firefox.js", &id], "firefox-esr", &text(&json(&["token", "link"])["url"]), |_, _| {});
    for place in places {
        assert!(world.workspace().join(format!("{place}.mark")).exists(), "{place}");
        assert_eq!(world.model().times_heard(&format!("Mark the {place}.")), 1);
    }
}

#[test]
#[ignore = "needs Chromium"]
fn devices_machines_and_tokens_are_managed_in_settings() {
    let world = with_two_sessions();
    world.run(&["owner", "add", "guest"]);
    let mut laptop = World::new();
    let cues = visit(
        "settings",
        || world.command(&[]),
        |size, cue| match cue.split(' ').collect::<Vec<_>>()[..] {
            ["connect", url, token] => {
                laptop = World::new();
                Transcript::new(size).prompt(&format!("Sent for the {size}")).save(&laptop);
                let connect = laptop.command(&["connect", url, "--name", "a-laptop-with-a-long-name.internal"]);
                assert_eq!(with_input(connect, token.as_bytes()).code, Some(0));
                laptop.run(&["ship"]);
            }
            ["removed"] => {
                assert_eq!(laptop.attempt(&["ship"]).code, Some(1));
                assert!(list(world.json(&["machines"])).is_empty());
            }
            ["invite", "guest", file] => {
                fs::write(file, text(&world.json(&["token", "link", "--owner", "guest"])["url"])).unwrap()
            }
            _ => panic!("{cue}"),
        },
    );
    assert_eq!(cues.len(), 6, "{cues:?}");
}
