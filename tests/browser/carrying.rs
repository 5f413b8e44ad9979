//! Going on in another provider from the page, on the real Codex and Claude Code.

use longhouse_providers::claude::ClaudeProfile;
use longhouse_providers::codex::CodexProfile;
use longhouse_qualify::model::Script;

use super::chromium::{SIZES, visit};
use crate::resume::carrying::{copy_settings, settings_of};
use crate::world::BINARY;

#[test]
#[ignore = "needs Chromium, Claude Code and Codex"]
fn a_session_that_has_hit_a_limit_goes_on_in_another_provider() {
    let (world, codex) = (settings_of(&ClaudeProfile), settings_of(&CodexProfile));
    copy_settings(&codex, &world);
    let longhouse = |args: &[&str]| world.command(BINARY).args(args).output().unwrap();
    for size in SIZES {
        let (title, prompt) = (format!("Orchard {size}"), format!("Count the {size} pears."));
        codex.model().on(&prompt, Script::new().fail(429));
        world.model().on(format!("Go on at the {size}."), Script::new().say(format!("The {size} pears are counted.")));
        assert!(longhouse(&["codex", "--detach", "--title", &title]).status.success());
        assert_eq!(longhouse(&["send", &title, &prompt, "--wait"]).status.code(), Some(1));
    }

    visit("afterALimit", || world.command(BINARY), |_, _| {});

    for size in SIZES {
        let request = world.model().wait_for(&format!("Go on at the {size}.")).unwrap();
        assert!(request.mentions(&format!("Count the {size} pears.")));
    }
}
