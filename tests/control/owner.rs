//! Closing a session, durable questions, and forgetting what a run left.

use longhouse_agent::service::NewQuestion;
use longhouse_core::control::{Expiry, WaitOutcome};
use serde_json::json;

use super::recorded::{LONG_AGO, Recorded};
use super::{assert_refused, block_on, service};
use crate::transcript::Transcript;
use crate::world::{World, files_under, list};

fn question(key: &str) -> NewQuestion {
    let mut question = NewQuestion::new("Which colour?");
    (question.options, question.request_key) = (vec!["Teal".into(), "Red".into()], Some(key.into()));
    question
}

#[test]
fn a_durable_question_outlives_its_run_and_the_first_answer_wins() {
    let world = World::new();
    let (id, service) = (Recorded::new(&world).id, service(&world));
    let asked = block_on(service.ask(&id, question("colour"))).unwrap();
    world.run(&["repair", "interactions", "--apply"]);
    world.run(&["rebuild"]);

    let [row] = list(world.json(&["wall"])).try_into().unwrap();
    assert_eq!((&row["run"], &row["waits"][0]["options"]), (&json!("ended"), &json!(["Teal", "Red"])));
    assert_eq!(row["actions"]["answer"]["state"], "available");
    assert_refused(&world.attempt(&["answer", &id, "--allow"]), "needs_answers");

    let reply = ["answer", &id, "Dark", "teal", "--request-id", "k"];
    assert_eq!(world.json(&reply)["state"], "delivered");
    assert_eq!(
        world.json(&["answer", &id, "Dark teal", "--request-id", "k", "--wait", &asked.wait.id])["state"],
        "delivered"
    );
    let late = world.attempt(&["answer", &id, "Red", "--wait", &asked.wait.id]);
    assert_refused(&late, "not_pending");
    assert!(late.stderr.contains(r#"already answered with "Dark teal""#), "{late:?}");

    let again = block_on(service.ask(&id, question("colour"))).unwrap();
    assert_eq!((again.outcome, again.answer.as_deref()), (Some(WaitOutcome::Resolved), Some("Dark teal")));
    assert_eq!(world.json(&["status", &id])["waits"], json!([]));
}

#[test]
fn of_answers_that_race_one_wins() {
    let world = World::new();
    Transcript::new("leak").prompt("Fix it").save(&world);
    let service = service(&world);
    let wait = block_on(service.ask("leak", question("colour"))).unwrap().wait.id;
    let answers = ["Teal", "Red", "Blue", "Green"];
    let racers = answers.map(|answer| {
        let mut command = world.command(&["answer", "leak", answer, "--wait", &wait]);
        command.stdout(std::process::Stdio::null()).stderr(std::process::Stdio::null()).spawn().unwrap()
    });
    let codes = racers.map(|mut racer| racer.wait().unwrap().code().unwrap());

    assert_eq!(codes.iter().filter(|code| **code == 3).count(), 3, "{codes:?}");
    let winner = answers[codes.iter().position(|code| *code == 0).unwrap()];
    assert_eq!(block_on(service.questions("leak")).unwrap()[0].answer.as_deref(), Some(winner));
}

#[test]
fn a_deadline_holds_before_any_repair_and_the_repair_records_it_once() {
    let world = World::new();
    Transcript::new("leak").prompt("Fix it").save(&world);
    let mut late = question("late");
    late.deadline = Some(LONG_AGO.parse().unwrap());
    let asked = block_on(service(&world).ask("leak", late)).unwrap();

    assert_eq!(asked.outcome, Some(WaitOutcome::Expired(Expiry::Deadline)));
    assert_refused(&world.attempt(&["answer", "leak", "Teal", "--wait", &asked.wait.id]), "not_pending");
    let applied = world.json(&["repair", "interactions", "--apply"]);
    assert_eq!(applied["interactions"][0]["reason"], "deadline");
    assert_eq!(world.json(&["repair", "interactions", "--apply"])["interactions"], json!([]));
}

#[test]
fn several_waits_must_be_told_apart_and_a_bad_question_is_refused() {
    let world = World::new();
    Transcript::new("leak").prompt("Fix it").save(&world);
    let service = service(&world);
    for key in ["a", "b"] {
        block_on(service.ask("leak", question(key))).unwrap();
    }
    assert_refused(&world.attempt(&["answer", "leak", "Teal"]), "several_waits");

    let refusal = |question| block_on(service.ask("leak", question)).unwrap_err().code().unwrap().to_string();
    assert_eq!(refusal(NewQuestion::new(" ")), "empty_text");
    assert_eq!(refusal(NewQuestion::new("a".repeat(70_000))), "text_too_long");
    assert_eq!(refusal(question("")), "bad_question");
    assert_eq!(refusal(question(&"k".repeat(201))), "bad_question");
    let mut crowded = question("crowded");
    crowded.options = (0..33).map(|number| format!("Colour {number}")).collect();
    assert_eq!(refusal(crowded), "bad_question");

    for pending in 2..32 {
        block_on(service.ask("leak", question(&format!("more-{pending}")))).unwrap();
    }
    assert_eq!(refusal(question("last")), "too_many_questions");
}

#[test]
fn closing_dismisses_questions_and_refuses_input_but_ends_nothing() {
    let world = World::new();
    let (id, service) = (Recorded::new(&world).alive(false).id, service(&world));
    block_on(service.ask(&id, question("colour"))).unwrap();

    world.run(&["close", &id]);

    let status = world.json(&["status", &id]);
    assert_eq!(json!([status["disposition"], status["run"], status["waits"]]), json!(["closed", "running", []]));
    assert_eq!(status["actions"]["send"]["code"], "closed");
    assert_refused(&world.attempt(&["send", &id, "hello"]), "closed");
    assert_eq!(block_on(service.ask(&id, question("more"))).unwrap_err().code(), Some(longhouse::ErrorCode::Closed));
    assert_eq!(world.json(&["reopen", &id])["disposition"], "open");
    assert_refused(&world.attempt(&["send", &id, "hello"]), "not_connected");
}

#[test]
fn a_closed_session_leaves_the_wall_and_stays_in_the_listing() {
    let world = World::new();
    Transcript::new("leak").prompt("Fix it").save(&world);
    let rows = || list(world.json(&["wall", "--since", "2026-01-01"])).len();
    assert_eq!(rows(), 1);
    world.run(&["close", "leak"]);
    assert_eq!((rows(), world.sessions().len()), (0, 1));
}

#[test]
fn forgetting_removes_the_journal_and_the_questions_but_not_while_it_runs() {
    let world = World::new();
    let session = Recorded::new(&world).alive(false);
    session.ask("w1", "cat narwhal", None);
    block_on(service(&world).ask(&session.id, NewQuestion::new("Which narwhal?"))).unwrap();
    let has_trace =
        || files_under(&world.data_folder()).values().any(|bytes| bytes.windows(7).any(|word| word == b"narwhal"));

    assert_refused(&world.attempt(&["forget", &session.id, "--yes"]), "run_active");
    assert!(has_trace());

    session.amend(|record| record["processes"] = json!([]));
    world.run(&["forget", &session.id, "--yes"]);
    assert!(!has_trace());
    assert_eq!(world.attempt(&["status", &session.id]).code, Some(1));
}
