//! Permissions, questions and plans, answered by us or at the terminal.

use std::fs;

use longhouse_control::Until;
use longhouse_core::control::{Background, Command, Wait, WaitKind};
use longhouse_providers::claude::ClaudeProfile;
use longhouse_qualify::Permissions;
use longhouse_qualify::model::{Script, Speaker};
use serde_json::json;

use crate::rig::{Rig, eventually, refusal, said};

const PERMISSION_DIALOG: &str = "Do you want to proceed?";

fn asking() -> Rig {
    Rig::real_with(&ClaudeProfile, |world| world.permissions(Permissions::Asked))
}

fn allow(wait: &Wait) -> Command {
    Command::Allow { wait: wait.id.clone() }
}

fn deny(wait: &Wait, reason: &str) -> Command {
    Command::Deny { wait: wait.id.clone(), reason: Some(reason.into()) }
}

#[test]
#[ignore = "needs Claude Code"]
fn a_permission_is_settled_by_whoever_answers_first() {
    let rig = asking();
    let session = rig.session(&[]);
    let person = session.attach();
    let ask = |file: &str| {
        rig.on(&format!("make {file}"), Script::new().shell(format!("touch {file}")));
        session.send(&format!("make {file}"));
        let wait = session.pause();
        assert_eq!((wait.kind, &wait.prompt), (WaitKind::Permission, &format!("touch {file}")));
        wait
    };
    let check = |wait: &Wait, file: &str, outcome: &str| {
        assert_eq!(session.wait(Until::Idle).waits, []);
        assert_eq!((session.outcome(wait), rig.file(file).exists()), (json!(outcome), outcome == "resolved"), "{file}");
        assert_eq!(refusal(session.act(allow(wait))), "not_pending");
    };

    let wait = ask("ours");
    assert_eq!(refusal(session.act(Command::Send("yes".into()))), "blocked");
    assert_eq!(refusal(session.act(Command::Steer("yes".into()))), "blocked");
    session.deliver(allow(&wait));
    check(&wait, "ours", "resolved");

    let wait = ask("denied");
    session.deliver(deny(&wait, "not today"));
    assert_eq!(said(&rig.heard("not today"), Speaker::Tool).len(), 1);
    check(&wait, "denied", "rejected");

    let wait = ask("theirs");
    person.chooses("\r", PERMISSION_DIALOG);
    check(&wait, "theirs", "resolved");

    let wait = ask("escaped");
    person.chooses("\x1b", PERMISSION_DIALOG);
    check(&wait, "escaped", "rejected");

    let wait = ask("interrupted");
    person.sees(PERMISSION_DIALOG);
    session.deliver(Command::Interrupt);
    check(&wait, "interrupted", "rejected");

    let wait = ask("ended");
    session.deliver(Command::Terminate);
    assert_eq!(session.outcome(&wait), json!({"expired": "execution_ended"}));
    assert!(!rig.file("ended").exists());
}

#[test]
#[ignore = "needs Claude Code"]
fn questions_and_plans_are_answered_by_us_or_at_the_terminal() {
    let rig = asking();
    let session = rig.session(&["--permission-mode", "plan"]);
    let person = session.attach();
    let settled = |wait: &Wait| (session.wait(Until::Idle).waits, session.outcome(wait));

    rig.on("pick paint", Script::new().ask("Which colour?", &["Teal", "Red"]));
    session.send("pick paint");
    let wait = session.pause();
    assert_eq!(
        (wait.kind, &*wait.prompt, &wait.options),
        (WaitKind::Question, "Which colour?", &vec!["Teal".into(), "Red".into()])
    );
    assert_eq!(refusal(session.act(allow(&wait))), "needs_answers");
    session.deliver(Command::Answer { wait: wait.id.clone(), answers: vec!["Ochre".into()] });
    assert_eq!(said(&rig.heard("Ochre"), Speaker::Tool).len(), 1);
    assert_eq!(settled(&wait), (vec![], json!("resolved")));

    rig.on("pick size", Script::new().ask("Which size?", &["Tiny", "Vast"]));
    session.send("pick size");
    let wait = session.pause();
    person.chooses("\r", "enter to select");
    assert_eq!(said(&rig.heard("Tiny"), Speaker::Tool).len(), 1);
    assert_eq!(settled(&wait), (vec![], json!("resolved")));

    // The plan that is shown is the one in the file that Claude Code named to the model.
    let (told, plans) = (rig.heard("pick paint").body.to_string(), rig.world.home().join(".claude/plans/"));
    let name = told.split_once(plans.as_str()).and_then(|(_, rest)| rest.split_once(".md")).unwrap().0;
    fs::create_dir_all(&plans).unwrap();
    let propose = |plan: &str| {
        fs::write(plans.join(format!("{name}.md")), plan).unwrap();
        rig.on(&format!("propose {plan}"), Script::new().call("ExitPlanMode", json!({})));
        session.send(&format!("propose {plan}"));
        let wait = session.pause();
        assert_eq!((wait.kind, &*wait.prompt), (WaitKind::PlanApproval, plan));
        wait
    };
    let approvals = || rig.world.model().times_heard("User has approved");
    let wait = propose("a moat");
    session.deliver(deny(&wait, "too wet"));
    rig.heard("too wet");
    assert_eq!((settled(&wait), approvals()), ((vec![], json!("rejected")), 0));

    let wait = propose("a wall");
    session.deliver(allow(&wait));
    assert_eq!((settled(&wait), approvals()), ((vec![], json!("resolved")), 1));

    rig.on("plan again", Script::new().call("EnterPlanMode", json!({})));
    session.turn("plan again");
    let wait = propose("a gate");
    person.chooses("\r", "❯ 1. Yes");
    assert_eq!((settled(&wait), approvals()), ((vec![], json!("resolved")), 2));
}

#[test]
#[ignore = "needs Claude Code"]
fn a_background_subagents_permission_is_never_kept_from_a_person() {
    let rig = asking();
    let session = rig.session(&[]);
    let delegate = |file: &str| {
        let task = format!("child makes {file}");
        rig.on(&task, Script::new().shell(format!("touch {file}")));
        let agent = json!({"description": "Child", "prompt": task, "subagent_type": "general-purpose"});
        rig.on(&format!("delegate {file}"), Script::new().call("Agent", agent));
        eventually("a send", || session.act(Command::Send(format!("delegate {file}"))).ok());
        session.pause()
    };
    let made = |file: &str, wait: &Wait| {
        eventually(file, || rig.file(file).exists().then_some(()));
        assert_eq!(session.outcome(wait), "resolved");
        session.status_when("the child to end", |status| status.background == Background::None);
    };

    let wait = delegate("ours");
    session.deliver(allow(&wait));
    made("ours", &wait);

    // Its dialog shows only once our hook lets go, as it must when someone comes.
    let withheld = delegate("theirs");
    let person = session.attach();
    person.sees(PERMISSION_DIALOG);
    assert_eq!(session.outcome(&withheld), json!({"expired": "superseded"}));
    let wait = session.pause();
    assert_eq!(refusal(session.act(allow(&wait))), "not_answerable");
    person.chooses("\r", PERMISSION_DIALOG);
    made("theirs", &wait);
}
