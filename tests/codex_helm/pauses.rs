//! Each kind of wait, answered through us and at the terminal.

use longhouse_control::Until;
use longhouse_core::control::{Command, Phase, Wait, WaitKind};
use longhouse_providers::codex::CodexProfile;
use longhouse_qualify::Permissions;
use longhouse_qualify::model::{Request, Script, Speaker};
use serde_json::json;

use crate::rig::{Rig, eventually, refusal, said};

const PLAN_DIALOG: &str = "Implement this plan?";

fn asking() -> Rig {
    Rig::real_with(&CodexProfile, |world| world.permissions(Permissions::Asked))
}

fn allow(wait: &Wait) -> Command {
    Command::Allow { wait: wait.id.clone() }
}

fn deny(wait: &Wait, reason: Option<&str>) -> Command {
    Command::Deny { wait: wait.id.clone(), reason: reason.map(Into::into) }
}

#[test]
#[ignore = "needs Codex"]
fn the_first_answer_wins_whether_it_is_ours_or_the_terminals() {
    let rig = asking();
    let session = rig.session(&[]);
    let ask = |file: &str| {
        rig.on(&format!("make {file}"), Script::new().shell(format!("touch {file}")));
        session.send(&format!("make {file}"));
        session.pause()
    };
    let settled = |wait: &Wait, file| {
        assert_eq!(session.wait(Until::Idle).waits, []);
        assert_eq!(refusal(session.act(allow(wait))), "not_pending");
        (session.outcome(wait), rig.file(file).exists())
    };

    // The UI comes after the question, and is asked it again.
    let wait = ask("first");
    let person = session.attach();
    person.chooses("y", "Yes, proceed");
    assert_eq!(settled(&wait, "first"), (json!("resolved"), true));

    let wait = ask("second");
    person.chooses("\x1b", "Yes, proceed");
    assert_eq!(settled(&wait, "second"), (json!("rejected"), false));

    let wait = ask("third");
    person.sees("Yes, proceed");
    session.deliver(allow(&wait));
    assert_eq!(settled(&wait, "third"), (json!("resolved"), true));
    eventually("the dialog to close", || (!person.screen().contains("Yes, proceed")).then_some(()));

    let wait = ask("fourth");
    session.deliver(Command::Interrupt);
    assert_eq!(settled(&wait, "fourth"), (json!({"expired": "provider_continued"}), false));

    rig.on("ask me", Script::new().ask("Which crate?", &["Teal", "Amber"]));
    session.send("ask me");
    let wait = session.pause();
    person.chooses("2", "2. Amber");
    rig.heard(r#"["Amber"]"#);
    assert_eq!(session.outcome(&wait), "resolved");
}

#[test]
#[ignore = "needs Codex"]
fn a_patch_more_permissions_and_an_mcp_tool_are_shown_and_answered() {
    let rig = asking();
    let server = format!(
        r#"mcp_servers.theirs={{command="{}",args=["mcp"],required=true,default_tools_approval_mode="prompt"}}"#,
        crate::rig::LONGHOUSE
    );
    let session = rig.session(&["--enable", "request_permissions_tool", "-c", &server]);
    let answered = |prompt: &str, script: Script, shown: &str, answer: fn(&Wait) -> Command| {
        rig.on(prompt, script);
        session.send(prompt);
        let wait = session.pause();
        assert!(wait.kind == WaitKind::Permission && wait.prompt.contains(shown), "{wait:?}");
        session.deliver(answer(&wait));
        session.wait(Until::Idle);
        said(&rig.world.model().requests().pop().unwrap(), Speaker::Tool).concat()
    };
    let code = |call: String| Script::new().call("exec", json!(format!("text(await tools.{call})")));

    let patch = json!("*** Begin Patch\n*** Add File: note.txt\n+nine gulls\n*** End Patch");
    let added = "note.txt\n@@ -0,0 +1,1 @@\n+nine gulls";
    answered("patch once", code(format!("apply_patch({patch})")), added, |wait| deny(wait, None));
    assert!(!rig.file("note.txt").exists());
    answered("patch again", code(format!("apply_patch({patch})")), added, allow);
    assert!(rig.file("note.txt").exists());

    let network = || Script::new().call("request_permissions", json!({"permissions": {"network": {"enabled": true}}}));
    assert!(answered("go online", network(), "network", allow).contains(r#""enabled":true"#));
    assert!(!answered("stay offline", network(), "network", |wait| deny(wait, None)).contains(r#""enabled":true"#));

    let search = || Script::new().mcp("theirs", "search_sessions", json!({"project": "egret"}));
    assert!(answered("search not", search(), "egret", |wait| deny(wait, None)).contains("rejected"));
    assert!(answered("search now", search(), "egret", allow).contains("sessions"));
}

#[test]
#[ignore = "needs Codex"]
fn the_file_and_network_permissions_that_come_with_a_command_are_shown() {
    let rig = asking();
    let session = rig.session(&["--enable", "exec_permission_approvals"]);
    let outside = rig.world.home().join("outside");
    std::fs::create_dir(&outside).unwrap();
    let call = json!({
        "cmd": "true", "sandbox_permissions": "with_additional_permissions", "justification": "It fetches",
        "additional_permissions": {"network": {"enabled": true}, "file_system": {"write": [outside]}},
    });
    rig.on("fetch", Script::new().call("exec", json!(format!("text(await tools.exec_command({call}))"))));
    session.send("fetch");
    let wait = session.pause();
    assert_eq!(wait.grants, ["network access".to_owned(), format!("write to {outside}")], "{wait:?}");
    assert_eq!(wait.folder.as_deref(), Some(rig.world.workspace().as_str()));
}

#[test]
#[ignore = "needs Codex"]
fn a_plan_is_a_wait_although_the_server_asks_nothing() {
    let rig = Rig::real(&CodexProfile);
    let (status, person) = rig.start_in_terminal(rig.launch());
    let session = rig.join(status.unwrap());
    let is_planning = |request: Request| {
        let mode = request.messages.iter().rfind(|message| message.text.starts_with("<collaboration_mode>"));
        mode.unwrap().text.contains("# Plan Mode")
    };
    let plan = |name: &str| Script::new().say(format!("<proposed_plan>\n{name}\n</proposed_plan>"));
    let proposed = |name: &str| {
        let wait = session.pause();
        assert_eq!(
            (wait.kind, wait.prompt.trim(), session.status().phase),
            (WaitKind::PlanApproval, name, Phase::Blocked)
        );
        wait
    };
    let begin = |prompt: &str, name: &str| {
        rig.on(prompt, plan(name));
        super::submit(&person, &format!("/plan {prompt}"));
        proposed(name)
    };
    let approvals = || rig.world.model().times_heard("Implement the plan.");

    let first = begin("plan a shed", "A shed");
    rig.on("make it a barn", plan("A barn"));
    session.deliver(deny(&first, Some("make it a barn")));
    assert!(is_planning(rig.heard("make it a barn")));
    let second = proposed("A barn");
    session.deliver(allow(&second));
    assert!(!is_planning(rig.heard("Implement the plan.")));
    session.wait(Until::Idle);
    assert_eq!([session.outcome(&first), session.outcome(&second)], ["rejected", "resolved"]);

    // If the dialog were still open, this Enter would approve the plan again.
    let third = begin("plan a fence", "A fence");
    assert_eq!(approvals(), 1);
    person.chooses("3", PLAN_DIALOG);
    assert_eq!(session.outcome(&third), "rejected");

    let fourth = begin("plan a gate", "A gate");
    person.chooses("\r", PLAN_DIALOG);
    assert_eq!(session.outcome(&fourth), "resolved");
    session.wait(Until::Idle);
    assert_eq!(approvals(), 2);
}
