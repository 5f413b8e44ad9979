//! What the cockpit shows.

use std::fs::File;

use serde_json::json;

use super::{ANSWERABLE, ESCAPE, LIVE, ask, open, recent, wait_for_all, wait_until_chosen};
use crate::terminal::Terminal;
use crate::transcript::Transcript;
use crate::world::World;

fn two_sessions() -> World {
    let world = World::new();
    recent(&world, "tax", "Work out the sales tax", "It comes to nine percent.");
    recent(&world, "leak", "Fix the pool leak", "The connection was never closed.");
    world.run(&["sync"]);
    world
}

#[test]
fn sixty_columns_without_colour_show_the_list_the_session_its_request_and_every_key() {
    let world = two_sessions();
    ask(&world, "leak", "Which branch gets the fix?", &["main", "release"]);
    let terminal = Terminal::start(world.command(&LIVE).env("NO_COLOR", "1"), 24, 60);

    let list = ["1 waiting", "Work out the sales tax", "fix/tax", "It comes to nine percent."];
    let session = ["The connection was never closed.", "Which branch gets the fix?", "2 release", ANSWERABLE, "? keys"];
    wait_for_all(&terminal, &[&list[..], &session].concat());
    wait_until_chosen(&terminal, "Fix the pool leak");
    assert!(!terminal.has_colour());
    assert!(open(&world, 24, 60).has_colour());

    terminal.press("?");
    terminal.wait_for("search the whole archive");
    terminal.press("  ");
    terminal.wait_for("leave; every session goes on");
}

#[test]
fn a_transcript_and_its_row_follow_the_session_until_it_is_scrolled() {
    let world = World::new();
    let mut transcript = recent(&world, "long", "Count to a hundred", "Starting.");
    for number in 1..=100 {
        transcript = transcript.prompt("Next").reply(&format!("Number {number}."));
    }
    let transcript = transcript.save(&world);
    let terminal = open(&world, 30, 140);
    terminal.wait_until(|screen| screen.matches("Number 100.").count() == 2);

    let transcript = transcript.prompt("And then?").reply("That is all.").save(&world);
    terminal.wait_until(|screen| screen.matches("That is all.").count() == 2);

    // The start is further back than the first read goes.
    terminal.wait_until(|screen| {
        terminal.press("b");
        screen.contains("Starting.")
    });
    transcript.prompt("Really?").reply("Nothing is left.").save(&world);
    assert_eq!(terminal.wait_for("Nothing is left.").matches("Nothing is left.").count(), 1);
    terminal.press("G");
    terminal.wait_until(|screen| screen.matches("Nothing is left.").count() == 2);
}

#[test]
fn a_search_opens_an_old_session_at_its_hit() {
    let world = two_sessions();
    let filler = |transcript: Transcript, _| transcript.prompt("Go on").reply("Still looking.");
    let before = (0..90).fold(Transcript::new("old").prompt("Tidy the orchard"), filler);
    let output = format!("{}the quince is ripe", "a plain line\n".repeat(80));
    (0..90).fold(before.tool("cat trees", &output), filler).reply("All tidy.").save(&world);
    world.run(&["sync"]);
    let terminal = open(&world, 30, 140);
    assert!(!terminal.wait_for("pool leak").contains("orchard"));

    terminal.press("/quince\r");
    let screen = wait_for_all(&terminal, &["Tidy the orchard", "the quince is ripe", "r resume"]);
    assert!(!screen.contains("All tidy.") && !screen.contains("pool leak"), "{screen}");
    terminal.press("G");
    terminal.wait_for("All tidy.");

    terminal.press(ESCAPE);
    wait_for_all(&terminal, &["search> quince", "1 hit"]);
    terminal.press(ESCAPE);
    terminal.wait_for("pool leak");
    terminal.press("oorchrd");
    wait_for_all(&terminal, &["1/3", "All tidy."]);
}

#[test]
fn escapes_in_a_title_a_branch_a_reply_a_request_and_a_paste_stay_text() {
    let hostile = |word: &str| format!("{word}-start\x1b[?1049l\x1b[2J\x1b[41m\x1b]0;x\x07\r\u{202e}{word}-end");
    let world = World::new();
    let transcript = recent(&world, "bad", &hostile("title"), "Fine.").tool("ls", &hostile("output"));
    transcript.reply(&hostile("reply")).amend("gitBranch", hostile("branch").into()).save(&world);
    super::mark_as_launched(&world, "bad");
    ask(&world, "bad", "Run\trm \x1b[8mhidden\x1b[m?", &["yes\x1b[2K"]);
    let terminal = Terminal::start(world.command(&LIVE).env("NO_COLOR", "1"), 40, 200);

    let words = ["title-end", "output-startoutput-end", "reply-startreply-end", "branch-end"];
    wait_for_all(&terminal, &words);
    wait_for_all(&terminal, &["Run    rm <U+001B>[8mhidden<U+001B>[m?", "yes<U+001B>[2K"]);
    terminal.press("s\x1b[200~pasted\x1b[41m words\x1b[201~");
    terminal.wait_for("> pasted words");
    assert!(terminal.is_on_alternate_screen() && !terminal.has_colour());
}

#[test]
fn a_message_that_is_refused_says_why_and_is_kept() {
    let world = two_sessions();
    super::mark_as_launched(&world, "leak");
    let terminal = open(&world, 24, 100);
    wait_until_chosen(&terminal, "Fix the pool leak");

    terminal.press("squit and interrupt\r");
    wait_for_all(&terminal, &["error: sending to Fix the pool leak", "only observes", "draft: quit and interrupt"]);
    terminal.press("v");
    terminal.wait_for("No screen: Longhouse did not start this session");
    terminal.press("s, please");
    terminal.wait_for("> quit and interrupt, please");
}

#[test]
fn a_warning_is_shown_in_its_place_and_not_over_the_screen() {
    let world = two_sessions();
    let mut terminal = open(&world, 24, 100);
    terminal.wait_for("pool leak");

    world.configure("exclude = [");
    recent(&world, "late", "Come too late", "Yes.");

    let screen = wait_for_all(&terminal, &["warning: ", "? keys"]);
    let last_lines: Vec<_> = screen.lines().rev().take(4).collect();
    assert!(last_lines[0].contains("? keys") && screen.starts_with("Longhouse"), "{screen}");
    assert!(last_lines.iter().any(|line| line.starts_with("warning: ")), "{screen}");
    terminal.press("q");
    assert_eq!(terminal.exit_code(), Some(0));
}

#[test]
fn the_demo_starts_no_agent() {
    let terminal = Terminal::start(&World::new().command(&["demo", "wall", "--live"]), 30, 140);
    wait_for_all(&terminal, &["This is a demo.", ANSWERABLE]);
    for keys in ["r", "c\r"] {
        terminal.press(keys);
        terminal.wait_for("the demo runs no agent");
        terminal.press("j");
        terminal.wait_until(|screen| !screen.contains("runs no agent"));
    }
}

#[test]
fn the_header_has_the_current_quota_at_any_width() {
    let world = two_sessions();
    let window = |used| json!({ "used_percentage": used, "resets_at": 4_102_444_800_u64 });
    let report = json!({ "session_id": "leak", "rate_limits": { "five_hour": window(91), "seven_day": window(40) } });
    world.write("report", report.to_string());
    let status_line = world.command(&["statusline"]).stdin(File::open(world.path("report")).unwrap()).output();
    assert!(status_line.unwrap().status.success());

    for columns in [60, 140] {
        wait_for_all(&open(&world, 24, columns), &["0 waiting, 0 running", "claude 5h 91% until 00:00 7d 40%"]);
    }
}

#[test]
fn no_message_is_begun_for_a_shadow_session_and_its_words_are_no_keys() {
    let world = World::new();
    recent(&world, "pears", "Count the pears.", "All counted.");
    let terminal = open(&world, 24, 100);
    wait_until_chosen(&terminal, "Count the pears.");

    terminal.press("squit");
    let screen = terminal.wait_for("it takes no message");
    assert!(!screen.contains("send: "), "{screen}");
    terminal.press("\r?");
    terminal.wait_for("choose a session");
}
