//! What the command line shows of a request.

use longhouse_core::Edit;
use longhouse_core::control::{Question, Wait};
use serde_json::json;

use super::recorded::{LONG_AGO, Recorded};
use crate::world::World;

const INCOMPLETE: &str = "not shown whole";

/// What `status` and `wall` print.
fn shown(wait: &Wait) -> [String; 2] {
    let world = World::new();
    let session = Recorded::new(&world).alive(false);
    session.note_at(LONG_AGO, json!({ "type": "asked", "wait": wait }));
    [world.run(&["status", &session.id]).stdout, world.run(&["wall"]).stdout]
}

#[test]
fn the_part_of_a_command_inside_an_escape_sequence_is_not_hidden() {
    let [status, wall] = shown(&Wait::permission("w", "Bash", "echo hi \x1b]; rm -r build \x07"));
    assert!(status.contains("  echo hi <U+001B>]; rm -r build <U+0007>\n"), "{status}");
    assert!(wall.contains(INCOMPLETE) && !wall.contains('\x1b'), "{wall}");
}

#[test]
fn status_shows_each_further_grant_and_the_wall_says_that_there_is_more() {
    let mut wait = Wait::permission("w", "shell", "make");
    assert!(!shown(&wait)[1].contains(INCOMPLETE));
    wait.grants = vec!["network access".into(), "write to /srv".into()];
    let [status, wall] = shown(&wait);
    assert!(status.contains("also grants  network access\nalso grants  write to /srv\n"), "{status}");
    assert!(wall.contains(INCOMPLETE), "{wall}");
}

#[test]
fn status_shows_an_edit_as_a_diff_and_what_each_option_means() {
    let [status, _] = shown(&Wait::editing("w", "Edit", vec![Edit::between("/srv/a", "x\n", "y\n")]));
    assert!(status.contains("  change /srv/a\n  @@ -1,1 +1,1 @@\n  -x\n  +y\n"), "{status}");
    let options = [("Wipe".into(), "Drops every table".into()), ("Keep".into(), String::new())];
    let [status, _] = shown(&Wait::questions("w", vec![Question::described("Which?", options).with_multiple(true)]));
    assert!(status.contains("  Which? (pick one or more)\n  - Wipe: Drops every table\n  - Keep\n"), "{status}");
}
