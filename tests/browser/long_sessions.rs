//! Getting around a long session, and the search and report pages. `long-sessions.js` plays the visitor.

use std::ops::Range;

use serde_json::json;

use super::chromium::visit;
use crate::transcript::Transcript;
use crate::world::World;

fn rows(transcript: Transcript, rows: Range<u32>) -> Transcript {
    rows.fold(transcript, |all, row| {
        all.prompt(&format!("Hoe row {row}.")).tool(&format!("hoe {row}"), "done").reply(&format!("Row {row} is hoed."))
    })
}

/// Over 600 events, so that its start, its rewind and its end are on different pages.
fn long_session() -> Transcript {
    let lines =
        |word: &str| (0..300).map(|line| format!("{word} line {line} of the planting list\n")).collect::<String>();
    let start = Transcript::new("aa11")
        .prompt("Tend the orchard")
        .reply("Gladly.")
        .prompt("2*3*4 in __init__.py, src/*.tmp\n    if ripe:\n\tpick(`all`) # <b>")
        .edit("/home/dev/shop/plan/list.txt", Some(&lines("old")), &lines("new"))
        .edit("/home/dev/shop/trees.sql", Some("-- comment\n-- comment two\nselect 1;\n"), "select 1;\n")
        .tool("git commit -am 'Replant the list'", "[main 4be71c0] Replant the list")
        .reply(&format!("```js\nconst trees = [{}medlar(1)]\n```", "'pear', ".repeat(60)))
        .tool("ls orchard", &format!("{}a Medlar(1), and a last medlar(1)", "a pear\n".repeat(2000)));
    let rewound = rows(start, 0..70).prompt("Fell the walnut.").reply("It is felled.").rewind(2, "Spare the walnut.");
    rows(rewound, 70..150)
}

#[test]
#[ignore = "needs Chromium"]
fn a_visitor_gets_around_a_long_session_searches_with_filters_and_reads_a_report() {
    let world = World::new().with_fixture("codex/tools");
    long_session().save(&world);
    let tides = |id: &str| Transcript::new(id).in_folder("/home/dev/tides");
    let asking = tides("bb22").on("2026-02-25").prompt("Chart the walnut harbour").reply("Which harbour do you mean?");
    asking.amend("gitBranch", json!("charts")).save(&world);
    for buoy in 0..21 {
        tides(&format!("buoy{buoy}")).on("2026-01-05").prompt(&format!("Paint buoy {buoy}")).save(&world);
    }
    world.run(&["sync"]);
    let settings = |cue: &str| if cue == "break" { "[mask]\npatterns = ['(']" } else { "" };
    let cues = visit("longSessions", || world.command(&[]), |_, cue| world.configure(settings(cue)));
    assert_eq!(cues, ["desk break", "desk mend", "phone break", "phone mend"]);
}
