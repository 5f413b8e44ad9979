//! The cockpit with `--host`, from a home that has no sessions of its own.

use super::{ANSWERABLE, LIVE, answers, ask, recent, wait_for_all};
use crate::host::served::{Served, token};
use crate::terminal::Terminal;
use crate::world::{World, wait_until};

fn open(here: &World, host: &World, served: &Served) -> Terminal {
    let mut command = here.command(&[&["--host", &served.url][..], &LIVE].concat());
    Terminal::start(command.env("LONGHOUSE_TOKEN", token(host, "owner")), 30, 120)
}

#[test]
fn it_follows_answers_and_searches_a_host_and_refuses_to_attach() {
    let (here, host) = (World::new(), World::new());
    let transcript = recent(&host, "leak", "Fix the pool leak", "The connection was never closed.");
    let served = Served::start(&host);
    let terminal = open(&here, &host, &served);
    wait_for_all(&terminal, &["on the host", "never closed"]);

    transcript.prompt("Add a test.").reply("The quince test passes.").save(&host);
    terminal.wait_until(|screen| screen.matches("The quince test passes.").count() == 2);
    ask(&host, "leak", "Which branch gets the fix?", &["main", "release"]);
    terminal.wait_for(ANSWERABLE);
    terminal.press("2");
    wait_until("it is answered", || answers(&host, "leak") == [Some("release".into())]);

    terminal.press("a");
    terminal.wait_for("not with --host");
    terminal.press("/quince");
    wait_for_all(&terminal, &["1 hit", "─ match"]);
    assert!(!here.data_folder().join("archive.db").exists());
}

#[test]
fn a_host_that_drops_is_shown_as_such_and_followed_again_when_it_is_back() {
    let (here, host) = (World::new(), World::new());
    recent(&host, "leak", "Fix the pool leak", "The connection was never closed.");
    super::mark_as_launched(&host, "leak");
    let served = Served::start(&host);
    let address = served.address().to_owned();
    let mut terminal = open(&here, &host, &served);
    terminal.wait_until(|screen| screen.matches("never closed").count() == 2);

    drop(served);
    wait_for_all(&terminal, &["Out of date", "Fix the pool leak", "never closed"]);
    terminal.press("sGo on.\r");
    wait_for_all(&terminal, &["error: sending to", "draft: Go on."]);

    let served = Served::run(&mut host.command(&["serve", "--json", "--listen", &address]));
    terminal.wait_until(|screen| screen.contains("? keys") && !screen.contains("Out of date"));
    recent(&host, "tax", "Work out the sales tax", "It comes to nine percent.");
    terminal.wait_for("nine percent");

    drop(served);
    terminal.wait_for("Out of date");
    terminal.press("q");
    assert_eq!(terminal.exit_code(), Some(0));
    terminal.wait_until(|screen| screen.trim().is_empty() && terminal.is_as_a_shell_left_it());
}
