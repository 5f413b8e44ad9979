//! `resume` with no id, which is the cockpit's list of all sessions, through a pseudo-terminal.

use std::fs;

use super::{stand_in, with_stand_ins, write_session};
use crate::terminal::Terminal;
use crate::world::World;

const DOWN: &str = "\x1b[B";

/// Three sessions, newest first, and a CLI that says how it was started and then reads a line.
fn world() -> World {
    let world = World::new();
    let shop = world.path("shop");
    fs::create_dir(&shop).unwrap();
    write_session(&world, "leak", shop.as_str(), 12, "Fix the pool leak", "The connection was never closed.");
    write_session(&world, "docs", shop.as_str(), 11, "Translate 连接池 docs", "Done \x1b[2J\x1b[?1049lin three files.");
    write_session(&world, "tax", shop.as_str(), 10, "Work out the sales tax", "It comes to nine percent.");
    stand_in(&world, "claude", r#"echo "started with $*"; read -r line; echo "heard [$line]""#);
    world
}

fn open(world: &World, args: &[&str]) -> Terminal {
    let terminal = Terminal::start(&with_stand_ins(world, &[args, &["--unmanaged"]].concat()), 24, 100);
    terminal.wait_for("enter resume");
    terminal
}

#[test]
fn typing_narrows_the_list_and_enter_restores_and_resumes() {
    let world = world();
    world.run(&["sync"]);
    fs::remove_file(world.path(".claude/projects/p/tax.jsonl")).unwrap();
    let mut terminal = open(&world, &["resume"]);
    let screen = terminal.wait_for("The connection was never closed.");
    assert!(screen.contains("3/3") && screen.contains("[gone] Work out the sales tax"), "{screen}");

    terminal.press("slstx");
    let screen = terminal.wait_for("It comes to nine percent.");
    assert!(screen.contains("1/3") && !screen.contains("pool leak"), "{screen}");
    terminal.press("\r");

    terminal.wait_for("started with --resume tax");
    assert!(world.path(".claude/projects/p/tax.jsonl").exists());
    // Only a terminal that has left raw mode erases a character and turns a return into a line end.
    terminal.press("okx\x7f\r");
    terminal.wait_for("heard [ok]");
    assert_eq!(terminal.exit_code(), Some(0));
}

#[test]
fn the_preview_follows_the_cursor_and_stays_text() {
    let world = world();
    let terminal = open(&world, &["resume"]);

    terminal.press(DOWN);

    let screen = terminal.wait_for("Done in three files.");
    assert!(screen.contains("Fix the pool leak") && terminal.is_on_alternate_screen(), "{screen}");
    terminal.press(&format!("{DOWN}{DOWN}{DOWN}\r"));
    terminal.wait_for("started with --resume tax");
}

#[test]
fn enter_does_nothing_without_a_match_and_escape_starts_nothing() {
    let world = world();
    let mut terminal = open(&world, &["resume"]);

    terminal.press("zzz\r");
    terminal.wait_for("0/3");
    terminal.press("\x15连池");
    terminal.wait_for("1/3");
    terminal.press("\x1b");

    assert_eq!(terminal.exit_code(), Some(0));
    let screen = terminal.wait_until(|_| !terminal.is_on_alternate_screen());
    assert!(!screen.contains("started"), "{screen}");
}

#[test]
fn a_resize_is_drawn_and_a_tiny_window_still_picks() {
    let world = world();
    let terminal = open(&world, &["resume"]);
    terminal.wait_for("never closed");

    terminal.resize(4, 24);
    terminal.wait_for("▌ Fix the pool leak");
    terminal.press(&format!("{DOWN}{DOWN}"));
    terminal.wait_for("▌ Work out the sales");
    terminal.resize(24, 100);
    terminal.wait_for("nine percent");
}

#[test]
fn filters_narrow_it() {
    let world = world();
    let screen = open(&world, &["resume", "--until", "2026-03-14T10:30:00Z"]).wait_for("nine percent");
    assert!(screen.contains("1/1"), "{screen}");
}

#[test]
fn it_needs_a_terminal() {
    let ran = world().attempt(&["resume"]);
    assert_eq!(ran.code, Some(2));
    assert!(ran.stderr.contains("needs a terminal"), "{}", ran.stderr);
}
