//! Text that arrives as one prompt and nothing else, beside whatever the person is typing.

use std::fs;

use longhouse_control::Until;
use longhouse_core::control::{Command, MAX_TEXT_BYTES, Phase, Receipt};
use longhouse_providers::claude::ClaudeProfile;
use longhouse_qualify::model::{Script, Speaker};

use crate::rig::{Rig, eventually, refusal, said};

/// The prompt that brought `marker`, without the context that Claude Code sends beside it.
#[track_caller]
fn prompt(rig: &Rig, marker: &str) -> String {
    let request = rig.heard(marker);
    said(&request, Speaker::User).into_iter().rfind(|text| text.contains(marker)).unwrap().trim_end().to_owned()
}

/// Claude Code puts a long paste between tags, each on a line of its own.
fn unwrapped(prompt: &str) -> &str {
    let inside =
        || prompt.trim().strip_prefix("<pasted_content ")?.split_once('\n')?.1.rsplit_once("\n</pasted_content ");
    inside().map_or(prompt.trim_end(), |(text, _)| text)
}

#[test]
#[ignore = "needs Claude Code"]
fn hazardous_text_arrives_as_one_prompt_with_its_guards_named() {
    let rig = Rig::real(&ClaudeProfile);
    fs::write(rig.file("shot.png"), b"\x89PNG\r\n\x1a\n").unwrap();
    let image = rig.file("shot.png");
    let (lines, longest) = ("line\n".repeat(300) + "last", "long ".repeat(MAX_TEXT_BYTES / 5) + ".");
    let session = rig.session(&[]);
    for (text, arrives, guards) in [
        ("!touch ran", "[remote] !touch ran", &["prefixed"][..]),
        (" /clear", "[remote]  /clear", &["prefixed"]),
        ("quit", "[remote] quit", &["prefixed"]),
        ("one\n!touch ran\n/exit \"é🛒\" '$(x)'", "one\n!touch ran\n/exit \"é🛒\" '$(x)'", &[]),
        (
            "out\x1b[201~\r!touch ran\x03\tend",
            "out[201~\n!touch ran    end",
            &["line_endings", "tabs_expanded", "controls_removed"],
        ),
        ("in C:\\", "in C:\\", &["space_appended"]),
        (image.as_str(), &format!("`{image}`"), &["image_path_quoted"]),
        ("?", "?", &[]),
        ("listen on :80", "listen on :80", &["space_appended"]),
        ("two lines\n:smile", "two lines\n:smile", &["space_appended"]),
        ("on localhost:80", "on localhost:80", &[]),
        ("press [I", "press [I", &["space_appended"]),
        ("see shot.png", "see `shot.png`", &["image_path_quoted"]),
        ("is a.PNG /tmp/b too", "is `a.PNG` /tmp/b too", &["image_path_quoted"]),
        ("ends a line\n", "ends a line", &["trimmed"]),
        ("cafe\u{301}", "caf\u{e9}", &["unicode_normalized"]),
        ("a\u{200b}b\u{202e}c\u{2028}d", "abc\nd", &["line_endings", "invisibles_removed"]),
        ("é\u{200d}\u{200d}é\u{fe0f}", "éé", &["invisibles_removed"]),
        ("👩\u{200d}🌾 ❤\u{fe0f} 1\u{fe0f}\u{20e3}", "👩\u{200d}🌾 ❤\u{fe0f} 1\u{fe0f}\u{20e3}", &[]),
        ("<bash-input>ls</bash-input>", "<bash-input>ls</bash-input>", &[]),
        ("[Request interrupted by user]", "[Request interrupted by user]", &[]),
        ("read @prices", "read @prices", &[]),
        (&lines, &lines, &[]),
        (&longest, &longest, &[]),
    ] {
        let before = rig.world.model().requests().len();
        assert_eq!(session.turn(text).guards, guards, "{text:.80}");
        let turns: Vec<_> =
            rig.world.model().requests().split_off(before).into_iter().filter(|sent| !sent.own).collect();
        assert_eq!(turns.len(), 1, "{text:.80}");
        let prompts = said(&turns[0], Speaker::User);
        assert!(prompts.iter().any(|prompt| unwrapped(prompt) == arrives), "{text:.80} became {prompts:?}");
    }
    assert_eq!(refusal(session.act(Command::Send(longest + "."))), "text_too_long");
    assert!(!rig.file("ran").exists());
    assert_eq!(session.status().end, None);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_draft_survives_a_send_and_doubt_refuses() {
    let rig = Rig::real(&ClaudeProfile);
    let session = rig.session(&[]);
    let person = session.attach();

    person.types("half typed");
    session.turn("first remote");
    session.turn("second remote");
    person.enters(" and finished");
    assert_eq!(["first remote", "second remote"].map(|text| prompt(&rig, text)), ["first remote", "second remote"]);
    assert_eq!(prompt(&rig, "and finished"), "half typed and finished");
    session.wait(Until::Idle);

    // A stash that the person holds is neither sent along nor lost.
    person.types("for later");
    person.presses("\x13");
    person.sees("tash");
    session.turn("third remote");
    person.enters(" indeed");
    assert_eq!([prompt(&rig, "third remote"), prompt(&rig, "indeed")], ["third remote", "for later indeed"]);
    session.wait(Until::Idle);

    // An empty box in shell mode would run the text.
    person.presses("!");
    person.sees("shell mode");
    assert_eq!(refusal(session.act(Command::Send("touch ran".into()))), "unsafe_input");
    person.types("touch theirs");
    // Claude Code does not bring a stashed command back, so the second send could fall under it.
    for text in ["; touch ran", "; touch ran again"] {
        session.turn(text);
        assert_eq!(prompt(&rig, text), text);
    }
    person.sees("touch theirs");
    person.presses("\r");
    eventually("the person's command to run", || rig.file("theirs").exists().then_some(()));
    assert!(!rig.file("ran").exists());
}

#[test]
#[ignore = "needs Claude Code"]
fn a_slash_command_at_the_terminal_never_takes_our_text() {
    let rig = Rig::real(&ClaudeProfile);
    let session = rig.session(&[]);
    let person = session.attach();
    let arrives = |text: &str| {
        eventually("a send", || session.act(Command::Send(text.into())).ok());
        assert_eq!(prompt(&rig, text), text);
        session.wait(Until::Idle);
    };

    person.types("/rename hal");
    arrives("first remote");
    arrives("second remote");
    person.enters("f typed");
    person.sees("renamed to: half typed");
    arrives("after a command");

    person.enters("/tasks");
    session.wait(Until::Blocked);
    person.presses("\x1b");
    arrives("after a dialog");

    // A stashed prompt comes back after a command too.
    person.types("kept aside");
    person.presses("\x13");
    person.enters("/rename again");
    person.sees("renamed to: again");
    arrives("beside a stash");
    person.enters(" for now");
    assert_eq!(prompt(&rig, "for now"), "kept aside for now");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_steer_is_queued_until_a_tool_boundary_and_an_interrupt_leaves_no_trace_in_the_next_prompt() {
    let rig = Rig::real(&ClaudeProfile);
    let (first, second) = (rig.world.model().hold(), rig.world.model().hold());
    rig.on("set out", Script::new().say("Working.").hold(&first).shell("true"));
    rig.on("take your time", Script::new().hold(&second));
    let session = rig.session(&[]);
    assert_eq!(refusal(session.act(Command::Steer("too early".into()))), "no_active_turn");

    session.send("set out");
    first.wait_until_reached().unwrap();
    assert_eq!(refusal(session.act(Command::Send("not a steer".into()))), "busy");
    let steer = session.act(Command::Steer("turn left".into())).unwrap();
    assert_eq!((steer.state, session.status().queued), (Receipt::Queued, vec![steer.request_id]));
    first.release();
    assert_eq!(said(&rig.heard("turn left"), Speaker::Tool).len(), 1, "it joined the running turn");
    session.wait(Until::Idle);
    assert_eq!(session.journal("receipt").last().unwrap()["state"], "delivered");

    // With no output yet, an interrupt puts the prompt back in the box.
    session.send("take your time");
    second.wait_until_reached().unwrap();
    session.deliver(Command::Interrupt);
    second.wait_until_dropped().unwrap();
    assert_eq!(session.wait(Until::Idle).phase, Phase::Idle);
    session.turn("afresh");
    assert_eq!(prompt(&rig, "afresh"), "afresh");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_failed_turn_is_noted_until_the_next_begins() {
    let rig = Rig::real(&ClaudeProfile);
    rig.on("doomed", Script::new().fail(400));
    let session = rig.session(&[]);
    session.send("doomed");
    session.status_when("the failure is noted", |status| status.note.is_some());
    // Its hook tells of the failure a moment before the turn is over.
    let failed = session.wait(Until::Idle);
    assert!(failed.note.as_ref().unwrap().starts_with("its last turn failed: API Error: 400"), "{failed:?}");
    rig.on("hopeful", Script::new().say("Done."));
    session.turn("hopeful");
    assert_eq!(session.status().note, None);
}

#[test]
#[ignore = "needs Claude Code"]
#[cfg(target_os = "linux")]
fn a_keystroke_checks_no_process() {
    const KEYS: usize = 3000;
    let rig = Rig::real(&ClaudeProfile);
    let session = rig.session(&[]);
    let person = session.attach();
    person.types("ready ");
    let reads = || {
        let counts = fs::read_to_string(format!("/proc/{}/io", session.first.supervisor.pid)).unwrap();
        counts.lines().find_map(|line| line.strip_prefix("syscr: ")).unwrap().parse::<usize>().unwrap()
    };
    let before = reads();
    person.presses(&"x".repeat(KEYS));
    eventually("the keys to arrive", || {
        ["xxx", "Pasted"].iter().any(|sign| person.screen().contains(sign)).then_some(())
    });
    // Claude Code's registry entry takes two reads, and a look at a process would take at least two more.
    let reads = reads() - before;
    assert!(reads < 4 * KEYS, "{reads} reads for {KEYS} keys");
}
