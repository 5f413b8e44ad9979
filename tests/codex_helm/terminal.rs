//! The terminal UI as one more client: it fails, moves between threads and quits.

use longhouse_control::{Liveness, Until};
use longhouse_core::control::{Command, End, Phase, RunState};
use longhouse_providers::codex::CodexProfile;
use longhouse_qualify::model::Script;

use super::submit;
use crate::rig::{Rig, Session, block_on, eventually, refusal};

#[test]
#[ignore = "needs Codex"]
fn a_killed_ui_is_a_lost_link_and_only_quitting_ends_the_run() {
    let rig = Rig::real(&CodexProfile);
    let (status, person) = rig.start_in_terminal(rig.launch());
    let session = rig.join(status.unwrap());
    let hold = rig.world.model().hold();
    rig.on("count the gulls", Script::new().hold(&hold).shell("touch counted").say("Nine."));
    submit(&person, "count the gulls");
    hold.wait_until_reached().unwrap();

    let [server, ui] = &session.status().processes[..] else { panic!("{:?}", session.status()) };
    rig.kill(ui);
    let lost = session.status_when("the UI to be missed", |status| status.note.is_some());
    assert_eq!((lost.run, lost.phase, server.liveness()), (RunState::Running, Phase::Thinking, Liveness::Alive));
    assert!(lost.note.unwrap().contains("status 137; attach"));
    hold.release();
    session.wait(Until::Idle);
    assert!(rig.file("counted").exists());

    let person = session.attach();
    person.sees("Nine.");
    submit(&person, "and the terns");
    assert!(rig.heard("and the terns").mentions("count the gulls"));
    assert_eq!(session.wait(Until::Idle).note, None);
    submit(&person, "/quit");
    assert_eq!(session.wait(Until::Ended).end, Some(End::Exited { code: 0 }));
    rig.no_process_is_left();
    assert_eq!(rig.world.model().times_heard("count the gulls"), 1);
}

#[test]
#[ignore = "needs Codex"]
fn control_follows_new_resume_and_fork_but_not_a_side_question() {
    let rig = Rig::real(&CodexProfile);
    let old = rig.session(&[]);
    old.turn("remember the heron");
    let person = old.attach();
    person.sees("remember the heron");
    let moved_from = |session: &Session<'_>| {
        let Some(End::Moved { to }) = session.wait(Until::Ended).end else { panic!("it did not move") };
        assert_eq!(refusal(session.act(Command::Send("too late".into()))), "moved");
        let next = rig.join(block_on(rig.control.status(&to)).unwrap().unwrap());
        next.wait(Until::Idle);
        next
    };
    let shown_turn = |session: &Session<'_>, prompt| {
        session.turn(prompt);
        person.sees(prompt);
        rig.heard(prompt)
    };

    submit(&person, "/new");
    let new = moved_from(&old);
    assert!(!shown_turn(&new, "in the new thread").mentions("heron"));

    submit(&person, &format!("/resume {}", old.first.session.native_id));
    let again = moved_from(&new);
    assert_eq!(again.first.session, old.first.session);
    assert!(shown_turn(&again, "in the old thread").mentions("heron"));

    submit(&person, "/fork");
    let fork = moved_from(&again);
    assert!(shown_turn(&fork, "in the fork").mentions("in the old thread"));

    submit(&person, "/side by the way");
    rig.heard("by the way");
    fork.turn("still in the fork");
    assert!(!rig.heard("still in the fork").mentions("by the way"));
    assert_eq!(rig.world.model().times_heard("too late"), 0);
}

#[test]
#[ignore = "needs Codex"]
fn terminate_ends_the_command_that_a_turn_is_running() {
    let rig = Rig::real(&CodexProfile);
    rig.on("take your time", Script::new().shell("touch begun; sleep 600"));
    let session = rig.session(&["take your time"]);
    eventually("the command to run", || rig.file("begun").exists().then_some(()));
    session.deliver(Command::Terminate);
    rig.no_process_is_left();
}
