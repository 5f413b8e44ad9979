//! Permissions, questions and plans, answered by us or at the terminal.

use std::fs;

use longhouse_control::Until;
use longhouse_core::control::{Background, Command, Wait, WaitKind};
use longhouse_qualify::Permissions;
use longhouse_qualify::model::{Role, Script};
use longhouse_qualify::profiles::Claude;
use serde_json::json;

use crate::rig::{Rig, eventually, refusal, said};

const PERMISSION_DIALOG: &str = "Do you want to proceed?";

fn asking() -> Rig {
    Rig::real_with(&Claude, |world| world.permissions(Permissions::Asked))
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
    assert_eq!(said(&rig.heard("not today"), Role::Tool).len(), 1);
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
    assert_eq!(said(&rig.heard("Ochre"), Role::Tool).len(), 1);
    assert_eq!(settled(&wait), (vec![], json!("resolved")));

    rig.on("pick size", Script::new().ask("Which size?", &["Tiny", "Vast"]));
    session.send("pick size");
    let wait = session.pause();
    person.chooses("\r", "enter to select");
    assert_eq!(said(&rig.heard("Tiny"), Role::Tool).len(), 1);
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
fn an_edit_is_shown_as_a_diff_and_a_pick_several_question_takes_several() {
    let rig = asking();
    let (session, path) = (rig.session(&[]), rig.file("list.txt"));
    fs::write(&path, "fig\noat\nfig\n").unwrap();
    let edit = json!({"file_path": path, "old_string": "fig", "new_string": "yam", "replace_all": true});
    let options =
        ["Olives", "Basil", "Capers"].map(|label| json!({"label": label, "description": format!("With {label}")}));
    let asked = json!({"question": "Which toppings?", "header": "Top", "multiSelect": true, "options": options});
    let script = Script::new().call("Read", json!({"file_path": path})).call("Edit", edit);
    rig.on("shop", script.call("AskUserQuestion", json!({"questions": [asked]})));
    session.send("shop");

    let wait = session.pause();
    assert_eq!(wait.edits[0].diff, "@@ -1,3 +1,3 @@\n-fig\n+yam\n oat\n-fig\n+yam");
    let answer = |words: &[&str]| {
        let mut command = rig.world.command(crate::rig::LONGHOUSE);
        let ran = command.args(["answer", session.status().session.id.as_str()]).args(words).output().unwrap();
        assert!(ran.status.success(), "{ran:?}");
        String::from_utf8(ran.stderr).unwrap()
    };
    let confirmation = answer(&["--allow"]);
    assert!(confirmation.contains(&format!("change {path}")) && confirmation.contains("+yam"), "{confirmation}");

    let wait = eventually("the question", || Some(session.pause()).filter(|wait| wait.kind == WaitKind::Question));
    assert_eq!(fs::read_to_string(&path).unwrap(), "yam\noat\nyam\n");
    assert_eq!((wait.questions[0].multiple, &*wait.questions[0].descriptions[1]), (true, "With Basil"));
    answer(&["Olives", "Capers"]);
    assert_eq!(said(&rig.heard("Olives, Capers"), Role::Tool).len(), 1);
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
