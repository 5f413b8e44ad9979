//! However it ends, the cockpit leaves the terminal as it was.

use std::io::Read;

use super::{ANSWERABLE, LIVE, ask, recent, wait_for_all};
use crate::terminal::Terminal;
use crate::world::{BINARY, World, wait_until};

/// The cockpit, started by a shell that has printed a line.
fn after_a_line(world: &World) -> Terminal {
    recent(world, "leak", "Fix the pool leak", "The connection was never closed.");
    let mut shell = world.program("/bin/sh");
    shell.args(["-c", r#"echo before; exec "$0" "$@""#, BINARY]).args(LIVE);
    let terminal = Terminal::start(&shell, 30, 140);
    terminal.wait_for("never closed");
    assert!(!terminal.is_as_a_shell_left_it());
    terminal
}

#[track_caller]
fn assert_as_it_was(terminal: &Terminal) {
    terminal.wait_until(|screen| screen.trim() == "before" && terminal.is_as_a_shell_left_it());
}

#[test]
fn every_size_is_drawn_and_leaving_gives_the_terminal_back() {
    let world = World::new();
    let mut terminal = after_a_line(&world);
    ask(&world, "leak", "Which branch gets the fix?", &["main"]);

    for (rows, columns) in [(24, 60), (2, 7), (12, 100), (5, 20), (50, 200)] {
        terminal.resize(rows, columns);
        let rule = "─".repeat(columns.into());
        terminal.wait_until(|screen| screen.lines().nth(1) == Some(&rule));
    }
    wait_for_all(&terminal, &["never closed", ANSWERABLE]);
    terminal.press("q");

    assert_eq!(terminal.exit_code(), Some(0));
    assert_as_it_was(&terminal);
}

#[test]
fn a_signal_gives_the_terminal_back() {
    for (signal, status) in [("HUP", 129), ("INT", 130), ("TERM", 143)] {
        let world = World::new();
        let mut terminal = after_a_line(&world);
        terminal.signal(signal);
        assert_eq!(terminal.exit_code(), Some(status));
        assert_as_it_was(&terminal);
    }
}

#[test]
fn a_terminal_that_closes_ends_it_even_with_no_signal() {
    let world = World::new();
    let (mut pty, device) = pty_process::blocking::open().unwrap();
    pty.resize(pty_process::Size::new(24, 80)).unwrap();
    // The shell leads the terminal's session, so it alone is signalled.
    let mut shell = pty_process::blocking::Command::new("/bin/sh")
        .args(["-c", r#"trap '' HUP; "$0" wall --live; echo $? >status"#, BINARY])
        .current_dir(world.home())
        .env_clear()
        .env("HOME", world.home())
        .spawn(device)
        .unwrap();
    let mut shown = Vec::new();
    while !String::from_utf8_lossy(&shown).contains("Nothing") {
        let mut bytes = [0; 4096];
        let length = pty.read(&mut bytes).unwrap();
        shown.extend(&bytes[..length]);
    }

    drop(pty);

    wait_until("it has ended", || shell.try_wait().unwrap().is_some());
    assert_eq!(std::fs::read_to_string(world.path("status")).unwrap(), "129\n");
}

#[test]
fn a_bad_filter_is_an_error_on_the_shells_screen() {
    let world = World::new();
    let mut terminal = Terminal::start(&world.command(&["wall", "--live", "--provider", "nobody"]), 24, 120);
    assert_eq!(terminal.exit_code(), Some(2));
    terminal.wait_until(|screen| screen.contains("there is no provider") && terminal.is_as_a_shell_left_it());
}
