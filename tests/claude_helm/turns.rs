//! How turns end, and sends that Claude Code does not confirm in time.

use std::fs;

use longhouse_control::Until;
use longhouse_core::RequestId;
use longhouse_core::control::{Command, FailureCause, LastTurn, Receipt, TurnOutcome};
use longhouse_providers::claude::ClaudeProfile;
use longhouse_qualify::Profile;
use longhouse_qualify::model::{Script, Speaker};
use serde_json::{Value, json};

use crate::rig::{Rig, Session, block_on, eventually, refusal, said};

/// A turn completes, fails and is interrupted. Each time, the outcome is there once the session is idle.
pub(crate) fn each_turn_has_its_outcome(profile: &'static dyn Profile, status: u16, cause: FailureCause) {
    let rig = Rig::real(profile);
    let hold = rig.world.model().hold();
    rig.on("hopeful", Script::new().say("Looking.").shell("true").say("All well."));
    rig.on("doomed", Script::new().fail(status));
    rig.on("endless", Script::new().hold(&hold));
    let session = rig.session(&[]);
    assert_eq!(session.first.last_turn, None);
    let outcome = || session.wait(Until::Idle).last_turn.unwrap();

    session.send("doomed");
    let failed = outcome();
    assert_eq!((failed.outcome, failed.cause, failed.reply), (TurnOutcome::Failed, Some(cause), None));
    session.send("hopeful");
    assert_eq!(outcome(), LastTurn::completed(Some("All well.")));
    session.send("endless");
    hold.wait_until_reached().unwrap();
    session.deliver(Command::Interrupt);
    assert_eq!(outcome(), LastTurn::interrupted());

    let journalled: Vec<_> =
        session.journal("turn_ended").into_iter().map(|mut entry| entry["outcome"].take()).collect();
    assert_eq!(journalled, ["failed", "completed", "interrupted"]);
}

/// The reply is in the provider's own file by the time that the session is idle.
pub(crate) fn each_reply_is_written_before_idle(profile: &'static dyn Profile) {
    let rig = Rig::real(profile);
    let session = rig.session(&[]);
    let providers = longhouse::registry(&longhouse::Environment::new("/"));
    let driver = providers.get(&profile.provider()).and_then(longhouse_control::WithDriver::driver).unwrap();
    for round in 10..22 {
        rig.on(&format!("riddle {round}"), Script::new().say(format!("solution {round}")));
        session.turn(&format!("riddle {round}"));
        let file = driver.native_state(&rig.world.environment(), &session.first.session.native_id).unwrap();
        assert!(fs::read_to_string(file).unwrap().contains(&format!("solution {round}")), "round {round}");
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn a_turn_is_completed_failed_or_interrupted() {
    each_turn_has_its_outcome(&ClaudeProfile, 400, FailureCause::BadRequest);
}

#[test]
#[ignore = "needs Claude Code"]
fn idle_means_that_the_reply_can_be_read() {
    each_reply_is_written_before_idle(&ClaudeProfile);
}

fn signal(rig: &Rig, session: &Session<'_>, name: &str) {
    let process = &session.first.processes[0];
    let sent = rig.world.command("/bin/sh").args(["-c", &format!("kill -{name} {}", process.pid)]).status();
    assert!(sent.unwrap().success());
    eventually("the signal to act", || (process.is_stopped() == (name == "STOP")).then_some(()));
}

#[track_caller]
fn arrived_alone(rig: &Rig, text: &str) {
    let request = rig.heard(text);
    assert_eq!(said(&request, Speaker::User).into_iter().rfind(|said| said.contains(text)).unwrap().trim_end(), text);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_late_confirmation_settles_a_send_and_the_persons_draft_comes_back() {
    let rig = Rig::real(&ClaudeProfile);
    let session = rig.session(&[]);
    let person = session.attach();
    session.turn("first");
    person.types("half typed");
    let send = || {
        let (command, request) = (Command::Send("stalled".into()), Some(RequestId::new("k")));
        block_on(rig.control.act(&session.first.session.id, command, request)).unwrap().state
    };

    signal(&rig, &session, "STOP");
    assert_eq!(send(), Receipt::Unconfirmed);
    assert!(session.status().note.unwrap().contains("is stopped"));
    assert_eq!(refusal(session.act(Command::Send("too soon".into()))), "unsafe_input");
    signal(&rig, &session, "CONT");
    eventually("the receipt to be settled", || (send() == Receipt::Delivered).then_some(()));
    session.wait(Until::Idle);

    session.turn("afterwards");
    person.enters(" and finished");
    ["stalled", "afterwards", "half typed and finished"].iter().for_each(|text| arrived_alone(&rig, text));
    assert_eq!(rig.world.model().times_heard("stalled"), 1);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_send_that_stays_in_the_box_is_cleared_away_by_the_next() {
    // It swallows the first Enter that follows a paste, as a menu would.
    const SWALLOW: &str = r#"#!/usr/bin/python3
import os, pty, sys
seen = []
def keys(fd):
    data = os.read(fd, 65536)
    if not seen and data.endswith(b"\x1b[201~\r"):
        seen.append(True)
        return data[:-1]
    return data
if not os.isatty(0):
    os.execv(sys.argv[0] + ".real", sys.argv)
pty.spawn([sys.argv[0] + ".real", *sys.argv[1:]], stdin_read=keys)
"#;
    let rig = Rig::real(&ClaudeProfile);
    let folder = rig.world.home().join("wrapper");
    fs::create_dir(&folder).unwrap();
    std::os::unix::fs::symlink(rig.world.program(), folder.join("claude.real")).unwrap();
    let mut install = rig.world.command("/bin/sh");
    install.args(["-c", r#"printf %s "$1" >"$0" && chmod +x "$0""#, folder.join("claude").as_str(), SWALLOW]);
    assert!(install.status().unwrap().success());
    let mut variables = rig.world.variables().clone();
    variables.insert("PATH".into(), format!("{folder}:{}", variables["PATH"]));
    let session = rig.join(rig.start(rig.launch().environment(variables)).unwrap());

    assert_eq!(session.act(Command::Send("stale\nkumquat".into())).unwrap().state, Receipt::Unconfirmed);
    for text in ["second try", "third try"] {
        session.turn(text);
        arrived_alone(&rig, text);
    }
    assert_eq!(rig.world.model().times_heard("kumquat"), 0);
}

#[test]
#[ignore = "needs Claude Code"]
fn in_vim_mode_one_interrupt_stops_the_turn_and_sends_arrive_in_either_mode() {
    let rig = Rig::real(&ClaudeProfile);
    let path = rig.world.home().join(".claude/settings.json");
    let mut settings: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    settings["editorMode"] = json!("vim");
    fs::write(path, settings.to_string()).unwrap();
    let hold = rig.world.model().hold();
    rig.on("dawdle", Script::new().say("Working.").hold(&hold));
    let session = rig.session(&[]);
    let person = session.attach();

    session.send("dawdle");
    hold.wait_until_reached().unwrap();
    session.deliver(Command::Interrupt);
    hold.wait_until_dropped().unwrap();
    session.wait(Until::Idle);
    session.turn("add a damson");
    arrived_alone(&rig, "add a damson");

    person.sees("-- INSERT --");
    person.presses("\x1b");
    eventually("normal mode", || (!person.screen().contains("-- INSERT --")).then_some(()));
    session.turn("dd is text");
    arrived_alone(&rig, "dd is text");
    // In normal mode `k` recalls the history, which may hold a shell command.
    person.presses("k");
    eventually("the history", || (person.screen().matches("dd is text").count() > 1).then_some(()));
    assert_eq!(refusal(session.act(Command::Send("under it".into()))), "unsafe_input");
}
