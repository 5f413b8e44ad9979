//! The operations that need a provider's CLI, on real ones with a scripted model.

use std::time::Duration;

use jiff::Timestamp;
use longhouse::core::control::Receipt;
use longhouse::providers::claude::ClaudeProfile;
use longhouse::providers::opencode::OpenCodeProfile;
use longhouse::*;
use longhouse_qualify::model::{Hold, Script};
use longhouse_qualify::{Permissions, World, pinned_clis};
use serde_json::{Value, json};

use super::recorder::Exchange;
use super::{Deployment, SIDES, Side, assert_equal_answers, blank_times_and_processes, routes_where, visit};
use crate::resume::carrying::{copy_settings, settings_of};

/// The routes of the operations that cannot succeed without one.
pub(crate) const NEED_A_CLI: [&str; 14] = [
    "POST /api/launch",
    "GET /api/sessions/{id}/wait",
    "GET /api/sessions/{id}/turn",
    "GET /api/sessions/{id}/screen",
    "POST /api/sessions/{id}/send",
    "POST /api/sessions/{id}/unqueue",
    "POST /api/sessions/{id}/steer",
    "POST /api/sessions/{id}/interrupt",
    "POST /api/sessions/{id}/terminate",
    "POST /api/sessions/{id}/inject",
    "POST /api/sessions/{id}/resume",
    "POST /api/sessions/{id}/resume-as",
    "POST /api/run",
    "POST /api/run/report",
];

const TIMEOUT: Option<Duration> = Some(Duration::from_secs(120));

/// Claude Code, which asks before it runs a command. Its answer to "Take long." is held.
pub(crate) fn claude_world() -> (World, Hold) {
    let world = World::builder(ClaudeProfile, pinned_clis()).permissions(Permissions::Asked).build().unwrap();
    copy_settings(&settings_of(&longhouse_providers::codex::CodexProfile), &world);
    let (model, hold) = (world.model(), world.model().hold());
    model.on("Count the pears.", Script::new().say("There are 42."));
    model.on("Make a file.", Script::new().shell("touch made").say("Made."));
    model.on("Take long.", Script::new().hold(&hold).say("At last."));
    model.on("And be brief.", Script::new().say("Brief."));
    model.on("Weigh the quinces.", Script::new().say("Two kilos."));
    model.on("Weigh them again.", Script::new().say("Three kilos."));
    (world, hold)
}

/// OpenCode, which alone takes injected context, with one finished session.
pub(crate) fn opencode_world() -> World {
    let world = World::builder(OpenCodeProfile, pinned_clis()).build().unwrap();
    world.model().on("First words.", Script::new().say("First reply."));
    assert!(world.run(world.one_shot("First words.")).unwrap().status.success());
    world
}

#[test]
#[ignore = "needs Claude Code and OpenCode"]
fn control_succeeds_with_the_same_answers_through_both_back_ends() {
    let began = Timestamp::now();
    let [local, remote] = SIDES.map(|side| {
        let mut exchanges = on_claude(side);
        exchanges.extend(on_opencode(side));
        blank_times_and_processes(&mut exchanges, began);
        number_the_ids(&mut exchanges);
        // A screen has clocks and animations, so the scenario checks what it shows.
        exchanges.iter_mut().filter(|it| it.route.ends_with("/screen")).for_each(|it| it.answer["text"] = "".into());
        exchanges
    });
    assert_equal_answers(&local, &remote);
    let succeeded = routes_where(&local, |exchange| exchange.error_kind.is_none());
    assert_eq!(NEED_A_CLI.iter().find(|route| !succeeded.contains(**route)), None);
}

fn on_claude(side: Side) -> Vec<Exchange> {
    let (world, hold) = claude_world();
    let deployment = Deployment::with_cli(&world);
    deployment.record(side, |longhouse| {
        let id = longhouse.launch(Launch::new("claude", world.workspace())).unwrap().id;
        let wait = |until| longhouse.wait_until(&id, &[until], TIMEOUT).unwrap().state;
        let send = |text| assert_eq!(longhouse.send(SendText::new(&id, text)).unwrap().state, Receipt::Delivered);
        assert_eq!(longhouse.send_and_wait(&id, "Count the pears.").unwrap().reply.as_deref(), Some("There are 42."));

        assert!(longhouse.screen(GetScreen::new(&id)).unwrap().text.contains("Count the pears."));

        send("Make a file.");
        assert_eq!(wait(Until::Blocked).waits.len(), 1);
        longhouse.answer(Answer { allow: Some(true), ..Answer::new(&id) }).unwrap();
        wait(Until::Idle);
        assert!(world.workspace().join("made").exists());

        send("Take long.");
        hold.wait_until_reached().unwrap();
        assert_eq!(longhouse.send(SendText::new(&id, "Too soon.")).unwrap_err().code, ErrorCode::Busy);
        longhouse.send(SendText { queue: true, ..SendText::new(&id, "Later.") }).unwrap();
        assert_eq!(longhouse.cancel_queued(CancelQueued::new(&id)).unwrap().len(), 1);
        let briefly = Some(Duration::ZERO);
        assert_eq!(longhouse.wait_until(&id, &[Until::Idle], briefly).unwrap_err().kind, ErrorKind::TimedOut);
        longhouse.interrupt(Interrupt::new(&id)).unwrap();
        assert_eq!(wait(Until::Idle).last_turn.unwrap().outcome, TurnOutcome::Interrupted);

        let second_hold = world.model().hold();
        world.model().on("Take longer.", Script::new().hold(&second_hold).say("At last."));
        send("Take longer.");
        second_hold.wait_until_reached().unwrap();
        longhouse.steer(Steer { id: id.to_string(), text: "And be brief.".into(), request_id: None }).unwrap();
        second_hold.release();
        world.model().wait_for("And be brief.").unwrap();
        wait(Until::Idle);

        longhouse.terminate(Terminate::new(&id)).unwrap();
        wait(Until::Ended);
        // With nothing running, one session must look exactly the same from both sides.
        let [here, there] = SIDES.map(|side| json!(deployment.backend(side).status(GetStatus::new(&id)).unwrap()));
        assert_eq!(here, there);
        assert!(longhouse.check_resume(CheckResume::new(&id)).unwrap().available);
        assert_eq!(longhouse.resume(Resume::new(&id)).unwrap().id, id);
        let ended = longhouse.terminate_many(TerminateMany { all: true, ..TerminateMany::default() }).unwrap();
        assert!(ended.len() == 1 && ended[0].receipt.is_some(), "{ended:?}");

        let carried = longhouse.resume_as(longhouse::ResumeAs::new(&id, "codex")).unwrap().session;
        assert_eq!(carried.summary.continued_from.as_ref(), Some(&id));
        longhouse.terminate(Terminate::new(&carried.id)).unwrap();

        run_console_turns(longhouse, &world);
    })
}

fn run_console_turns(longhouse: &Longhouse, world: &World) {
    let first = RunTurn {
        prompt: "Weigh the quinces.".into(),
        provider: Some("claude".into()),
        folder: Some(world.workspace().into()),
        request_id: Some("first".into()),
        ..RunTurn::default()
    };
    let id = longhouse.start_turn(StartTurn(first.clone())).unwrap().id;
    assert_eq!(longhouse.turn_report(first).unwrap().reply.as_deref(), Some("Two kilos."));
    let second = RunTurn { prompt: "Weigh them again.".into(), session: Some(id.to_string()), ..RunTurn::default() };
    assert_eq!(longhouse.run(second, &mut ()).unwrap().reply.as_deref(), Some("Three kilos."));
}

fn on_opencode(side: Side) -> Vec<Exchange> {
    let world = opencode_world();
    Deployment::with_cli(&world).record(side, |longhouse| {
        let id = longhouse.sessions(ListSessions::default()).unwrap()[0].id.to_string();
        let injected = longhouse.inject(Inject { id: id.clone(), text: "Pears cost 4.".into() }).unwrap();
        assert_eq!(injected.state, Receipt::Delivered);
        let last = longhouse.tail(Tail { limit: Some(1), ..Tail::new(id) }).unwrap().events.remove(0);
        assert_eq!((last.kind, last.text.as_str()), (EventKind::Context, "Pears cost 4."));
    })
}

/// Ids are random, so each is replaced by its place in the order in which they first came.
fn number_the_ids(exchanges: &mut [Exchange]) {
    let mut ids: Vec<String> = Vec::new();
    for exchange in exchanges {
        visit(&mut exchange.answer, "", &mut |name, value| {
            if value.get("native_id").is_some() {
                keep_identity_of_session(value);
            }
            let is_id = matches!(name, "id" | "locator" | "cursor") || name.ends_with("_id");
            if let Some(id) = value.as_str().filter(|id| is_id && !ids.iter().any(|known| known == id)) {
                ids.push(id.into());
            }
        });
        visit(&mut exchange.answer, "", &mut |_, value| {
            let Value::String(text) = value else { return };
            for (place, id) in ids.iter().enumerate() {
                *text = text.replace(id, &format!("<id {place}>"));
            }
        });
    }
}

/// The rest of a live session depends on how much of its transcript the CLI had written at that instant.
fn keep_identity_of_session(session: &mut Value) {
    let kept = ["id", "native_id", "provider", "machine_id", "machine", "cwd", "mode"];
    session.as_object_mut().unwrap().retain(|name, _| kept.contains(&name.as_str()));
}
