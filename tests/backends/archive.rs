//! Every operation, in a home with no provider's CLI. Those that need one are refused here, and succeed in `control`.

use std::collections::BTreeSet;
use std::fs;

use jiff::Timestamp;
use longhouse::archive::ClockRepair;
use longhouse::*;
use longhouse_proof::{Bundle, Digest, ProofOutcome};
use serde_json::json;

use super::control::NEED_A_CLI;
use super::{Deployment, SIDES, assert_equal_answers, blank_times_and_processes, routes_where};
use crate::meaning;
use crate::qualify::proofs;
use crate::transcript::Transcript;
use crate::world::{PRICE_CATALOGUE, World, files_under, fixtures};

const EVIDENCE: &str = "the model heard the prompt";
pub(crate) const NEEDS_THE_MODEL: &str = "POST /api/embed";
const FIXTURES: [&str; 5] =
    ["claude/rewind", "codex/tools", "opencode/fork", "cursor/store-and-transcript", "antigravity/tools"];

/// Gives a home the settings and files with which each operation that needs no CLI has something to do.
pub(crate) fn furnish(world: &World) {
    world
        .configure("[tripwires]\nsession_usd = 0.00001\nday_usd = 0.00001\n[notify]\ncommand = ['/bin/sh', '-c', ':']");
    let catalogue = json!({ "openai": { "models": { "novel-9": { "cost": { "input": 1, "output": 2 } } } } });
    world.write(PRICE_CATALOGUE, catalogue.to_string());
    world.write(".claude/agents/reviewer.md", "---\nname: reviewer\ndescription: Reviews\n---\nReview it.\n");
    // Otherwise a real one in a system folder could be asked for its version.
    crate::providers::install(world, ".local/bin/cursor-agent", "echo 2026.10.22-27dcf5f");
    for case in FIXTURES {
        world.add_fixture(case);
    }
    world.write("stall/README", "");
    let leak = Transcript::new("leak").in_folder(world.path("stall").as_str()).prompt("Fix the pool leak");
    leak.file_tool("Edit", "/srv/pool.rs").tool("env", "DB_PASSWORD=hunter2").reply("The leak is fixed.").save(world);
    Transcript::new("helper").prompt("Look").save_under("leak", world);
    Transcript::new("twin-1").on("2026-03-02").prompt("Another leak, 泄漏").reply("Found.").save(world);
    Transcript::new("twin-2").on("2026-03-03").prompt("Water the basil").reply("Watered.").save(world);
}

#[test]
fn every_operation_gives_the_same_answer_through_both_back_ends() {
    // Both homes start with a copy of one empty archive, so that their sessions have the same ids.
    let seed = World::new();
    seed.run(&["sync"]);
    let mut bundle = Bundle::new();
    proofs::add(&mut bundle, ProofOutcome::Pass, 60, EVIDENCE);
    proofs::store_of(&seed).record(&bundle, Timestamp::now()).unwrap();

    let began = Timestamp::now();
    let mut operations = BTreeSet::new();
    let [local, remote] = SIDES.map(|side| {
        let world = World::new();
        for (path, bytes) in files_under(seed.home()) {
            world.write(path, bytes);
        }
        furnish(&world);
        let deployment = Deployment::of(&world);
        operations = deployment.operations();
        let mut exchanges = deployment.record(side, |longhouse| {
            for part in [list, read, search, code, cost, control, machine, mistakes, upkeep, change, move_files] {
                part(longhouse, &world);
            }
        });
        blank_times_and_processes(&mut exchanges, began);
        exchanges
    });
    assert_equal_answers(&local, &remote);

    assert_eq!(routes_where(&local, |_| true), operations, "every operation needs a step in this scenario");
    let succeeded = routes_where(&local, |exchange| exchange.error_kind.is_none());
    let never_succeeded: BTreeSet<_> = operations.difference(&succeeded).map(String::as_str).collect();
    assert_eq!(never_succeeded, NEED_A_CLI.into_iter().chain([NEEDS_THE_MODEL]).collect());
}

#[test]
#[ignore = "needs the embedding model"]
fn recall_by_meaning_gives_the_same_answer_through_both_back_ends() {
    let seed = World::new();
    seed.run(&["sync"]);
    let [local, remote] = SIDES.map(|side| {
        let world = World::new();
        files_under(seed.home()).into_iter().for_each(|(path, bytes)| world.write(path, bytes));
        meaning::embed(&world);
        meaning::write_history(&world);
        Deployment::of(&world).record(side, |longhouse| {
            longhouse.embed(Embed {}).unwrap();
            let found = longhouse.recall(Recall::new(meaning::VAGUE_QUESTION)).unwrap();
            assert_eq!(found.passages[0].session.summary.native_id.as_str(), "login");
        })
    });
    assert_equal_answers(&local, &remote);
}

#[test]
fn every_fixture_reads_the_same_through_both_back_ends() {
    let world = World::new();
    let deployment = Deployment::of(&world);
    for case in fixtures() {
        world.add_fixture(&case);
        world.run(&["sync"]);
    }
    let [local, remote] = SIDES.map(|side| {
        deployment.record(side, |longhouse| {
            let sessions = longhouse.sessions(all_sessions()).unwrap();
            assert!(sessions.len() >= fixtures().len() / 2, "{}", sessions.len());
            for session in sessions {
                longhouse.show(Show { branches: true, ..Show::new(&session.id) }).unwrap();
            }
        })
    });
    assert_equal_answers(&local, &remote);
}

fn all_sessions() -> ListSessions {
    ListSessions { all: true, filters: Filters { limit: Some(0), ..Filters::default() }, ..ListSessions::default() }
}

fn since(time: &str) -> Filters {
    Filters { since: Some(time.into()), ..Filters::default() }
}

fn of_provider(name: &str) -> Filters {
    Filters { provider: Some(name.into()), ..Filters::default() }
}

fn only_session_of(longhouse: &Longhouse, provider: &str) -> Session {
    longhouse.sessions(ListSessions { filters: of_provider(provider), ..ListSessions::default() }).unwrap().remove(0)
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T>, kind: ErrorKind, code: ErrorCode) {
    let Err(error) = outcome else { panic!("it succeeded") };
    assert_eq!((error.kind, &error.code), (kind, &code), "{error}");
}

fn list(longhouse: &Longhouse, _: &World) {
    let sessions = longhouse.sessions(all_sessions()).unwrap();
    assert_eq!(longhouse.sessions(ListSessions { offset: 2, ..all_sessions() }).unwrap(), sessions[2..]);
    let filters = Filters { until: Some("2026-03-02".into()), zone: Some("+05:30".into()), ..since("2026-03-02") };
    assert_eq!(longhouse.sessions(ListSessions { filters, ..ListSessions::default() }).unwrap().len(), 1);

    let leak = longhouse.session(GetSession::new("leak")).unwrap();
    assert_eq!(longhouse.children(ListChildren::new(&leak.id)).unwrap().len(), 1);
    assert_eq!(longhouse.family(ListFamily::new(&leak.id)).unwrap().len(), 2);
    for request in [GetShortIds::default(), GetShortIds::of(&sessions)] {
        assert!(leak.id.as_str().starts_with(longhouse.short_ids(request).unwrap().of(&leak)));
    }
    assert!(!longhouse.projects(ListProjects {}).unwrap().is_empty());
}

fn read(longhouse: &Longhouse, world: &World) {
    let events = longhouse.show(Show::new("leak")).unwrap().events;
    let last_two = longhouse.tail(Tail { limit: Some(2), ..Tail::new("leak") }).unwrap();
    assert_eq!(json!(last_two.events), json!(events[events.len() - 2..]));
    assert!(longhouse.tail(Tail { cursor: Some(last_two.cursor), ..Tail::new("leak") }).unwrap().events.is_empty());
    let from_the_start = Tail { limit: Some(2), cursor: Some(Cursor::default()), ..Tail::new("leak") };
    assert_eq!(json!(longhouse.tail(from_the_start).unwrap().events), json!(events[..2]));

    let around = Some(events[2].locator.to_string());
    assert_eq!(
        longhouse.events(GetEventPage { around, limit: Some(1), ..GetEventPage::new("leak") }).unwrap().start,
        2
    );
    let prompts = FindEvents { text: "POOL le".into(), kinds: vec![EventKind::Prompt], ..FindEvents::new("leak") };
    assert_eq!(longhouse.find_events(prompts).unwrap()[0].locator, events[0].locator);
    assert!(longhouse.handoff(Handoff::new("leak")).unwrap().brief.contains("Fix the pool leak"));

    let session = Transcript::new("growing").on("2026-02-01").prompt("First").save(world);
    let mut batches = longhouse.follow("growing", 0).unwrap();
    assert_eq!(batches.next().unwrap().unwrap()[0].text, "First");
    let mut wall = longhouse.wall_changes(&Wall::default()).unwrap();
    session.reply("Second").save(world);
    wall.wait().unwrap();
    assert_eq!(batches.next().unwrap().unwrap()[0].text, "Second");
}

fn search(longhouse: &Longhouse, _: &World) {
    for (query, hits) in [("leak", 2), ("泄漏", 1), ("\"pool leak\" fix*", 1), ("a&b=c+d %20", 0)] {
        assert_eq!(longhouse.search(Search::new(query)).unwrap().len(), hits, "{query}");
    }
    longhouse.search(Search::new("")).unwrap();
    assert_eq!(longhouse.suggest(Suggest { query: "fixde".into(), ..Suggest::default() }).unwrap()[0].nearest, "fixed");
    assert!(!longhouse.recall(Recall::new("how was the leak fixed")).unwrap().passages.is_empty());
    assert_eq!(longhouse.files(FindFile { path: "/srv/pool.rs".into(), ..FindFile::default() }).unwrap().len(), 1);

    let arguments = json!({ "session_id": "leak" }).as_object().unwrap().clone();
    let detail = CallTool { tool: "get_session_detail".into(), arguments, ..CallTool::default() };
    let reply = longhouse.call_tool(detail).unwrap();
    assert!(reply.text.contains("The leak is fixed.") && !reply.text.contains("hunter2"), "{}", reply.text);
    assert!(longhouse.call_tool(CallTool { tool: "absent".into(), ..CallTool::default() }).unwrap().is_error);
}

fn code(longhouse: &Longhouse, _: &World) {
    let changes = serde_json::from_value(json!([{ "files": [{ "path": "pool.rs" }] }])).unwrap();
    assert_eq!(longhouse.attribute(Attribute { changes, ..Attribute::default() }).unwrap().len(), 1);
    assert!(!longhouse.diff(GetDiff::new(only_session_of(longhouse, "codex").id)).unwrap().diff.files.is_empty());
    let report = longhouse.report(GetReport { filters: since("2026-01-01"), ..GetReport::default() }).unwrap();
    assert!(!report.projects.is_empty());
}

fn cost(longhouse: &Longhouse, world: &World) {
    for by in [Grouping::Day, Grouping::Session, Grouping::Model] {
        assert!(!longhouse.usage(GetUsage { by, ..GetUsage::default() }).unwrap().rows.is_empty());
    }
    assert!(!longhouse.tripwires(CheckTripwires { filters: since("2026-01-01") }).unwrap().is_empty());
    longhouse.quota(GetQuota {}).unwrap();
    assert!(longhouse.spending_limits(GetSpendingLimits {}).unwrap().is_set());

    let usage = json!({ "input_tokens": 1_000_000, "output_tokens": 0 });
    Transcript::new("novel").prompt("Go").spending("2026-02-02T00:00:00Z", "novel-9", usage).save(world);
    let dollars = || longhouse.session(GetSession::new("novel")).unwrap().cost.tracked_usd;
    assert_eq!(dollars(), None);
    let sources = longhouse.prices(ListPrices {}).unwrap().len();
    assert_eq!(longhouse.update_prices(UpdatePrices {}).unwrap().len(), sources + 1);
    assert_eq!(longhouse.prices(ListPrices {}).unwrap().len(), sources + 1);
    assert_eq!(dollars(), Some(1.0));
}

fn control(longhouse: &Longhouse, world: &World) {
    assert!(!longhouse.wall(Wall { filters: since("2026-01-01") }).unwrap().is_empty());
    assert!(!longhouse.status(GetStatus::new("leak")).unwrap().state.is_live());
    assert!(!longhouse.check_resume(CheckResume::new("leak")).unwrap().available);

    let question = Ask { id: "leak".into(), prompt: "Which?".into(), request_key: Some("k".into()), ..Ask::default() };
    longhouse.ask(question).unwrap();
    let answer = Answer { answers: Some(vec!["Teal".into()]), request_id: Some("a".into()), ..Answer::new("leak") };
    longhouse.answer(answer).unwrap();
    assert_eq!(longhouse.questions(ListQuestions::new("leak")).unwrap()[0].answer.as_deref(), Some("Teal"));

    let send = || longhouse.send(SendText::new("leak", "Go on"));
    longhouse.close(Close::new("leak")).unwrap();
    assert_fails(send(), ErrorKind::Refused, ErrorCode::Closed);
    longhouse.reopen(Reopen::new("leak")).unwrap();

    let (id, text) = (String::from("leak"), String::from("Go on"));
    for outcome in [
        send(),
        longhouse.steer(Steer { id: id.clone(), text: text.clone(), request_id: None }),
        longhouse.interrupt(Interrupt::new(&id)),
        longhouse.terminate(Terminate::new(&id)),
    ] {
        assert_fails(outcome, ErrorKind::Refused, ErrorCode::NotOwned);
    }
    assert_fails(longhouse.wait_until(&id, &[Until::Idle], None), ErrorKind::Refused, ErrorCode::NotOwned);
    let turn_of_a_send = WaitForTurn { id: id.clone(), request_id: "a".into(), timeout_ms: Some(0) };
    assert_fails(longhouse.wait_for_turn(turn_of_a_send), ErrorKind::Refused, ErrorCode::NotOwned);
    assert_fails(longhouse.cancel_queued(CancelQueued::new(&id)), ErrorKind::Refused, ErrorCode::NotOwned);
    assert_fails(longhouse.screen(GetScreen::new(&id)), ErrorKind::Refused, ErrorCode::NotOwned);
    let several = TerminateMany { sessions: vec![id.clone()], ..TerminateMany::default() };
    let error = longhouse.terminate_many(several).unwrap().remove(0).error.unwrap();
    assert_eq!((error.kind, error.code), (ErrorKind::Refused, ErrorCode::NotOwned));
    assert_fails(longhouse.inject(Inject { id, text }), ErrorKind::Refused, ErrorCode::Unsupported);

    // The folders of the other sessions do not exist.
    let folders = longhouse.launch_choices(longhouse::GetLaunchChoices::default()).unwrap().folders;
    assert_eq!(Vec::from_iter(folders.into_iter().map(|folder| folder.path)), [world.path("stall")]);
    assert_fails(longhouse.launch(Launch::new("claude", world.home())), ErrorKind::Failed, ErrorCode::Failed);
    assert_fails(longhouse.resume(Resume::new("leak")), ErrorKind::Refused, ErrorCode::ProviderIncompatible);
    let elsewhere = longhouse::ResumeAs::new("leak", "codex");
    assert_fails(longhouse.resume_as(elsewhere), ErrorKind::Refused, ErrorCode::ProviderIncompatible);
    let turn = RunTurn {
        prompt: "Go on".into(),
        provider: Some("pi".into()),
        folder: Some(world.home().into()),
        ..RunTurn::default()
    };
    assert_fails(longhouse.start_turn(StartTurn(turn.clone())), ErrorKind::Refused, ErrorCode::Unsupported);
    assert_fails(longhouse.turn_report(turn.clone()), ErrorKind::Refused, ErrorCode::Unsupported);
    assert_fails(longhouse.run(turn, &mut ()), ErrorKind::Refused, ErrorCode::Unsupported);
}

fn machine(longhouse: &Longhouse, world: &World) {
    assert_eq!(longhouse.providers(ListProviders {}).unwrap().len(), registry(&world.environment()).iter().count());
    let agents = longhouse.agents(ListAgents { provider: Some("claude".into()), folder: None }).unwrap();
    assert!(agents.iter().any(|found| found.agent.name == "reviewer"));
    longhouse.services(GetServices {}).unwrap();
    assert!(!longhouse.doctor(Diagnose {}).unwrap().is_empty());
    longhouse.notify(SendTrialNotification {}).unwrap();
    assert_eq!(json!(longhouse.proofs(ListProofs::default()).unwrap())["total"], 1);
    longhouse.audit_proofs(AuditProofs {}).unwrap();
    assert_eq!(longhouse.proof_evidence(Digest::of(EVIDENCE)).unwrap(), EVIDENCE.as_bytes());
}

fn mistakes(longhouse: &Longhouse, world: &World) {
    for absent in ["absent", "a/b?c#d", "..", "é %41", ""] {
        assert_fails(longhouse.session(GetSession::new(absent)), ErrorKind::NotFound, ErrorCode::NoSession);
        assert_fails(longhouse.show(Show::new(absent)), ErrorKind::NotFound, ErrorCode::NoSession);
        assert_fails(longhouse.close(Close::new(absent)), ErrorKind::NotFound, ErrorCode::NoSession);
        assert_fails(longhouse.export_raw(absent, &world.path("out")), ErrorKind::NotFound, ErrorCode::NoSession);
    }
    assert_fails(longhouse.session(GetSession::new("twin")), ErrorKind::Invalid, ErrorCode::AmbiguousId);
    assert_eq!(longhouse.proof_evidence(Digest::of("absent")).unwrap_err().kind, ErrorKind::NotFound);

    let list = |filters| longhouse.sessions(ListSessions { filters, ..ListSessions::default() }).map(drop);
    let wait = |until, timeout_ms| longhouse.wait(Wait { id: "leak".into(), until, timeout_ms }).map(drop);
    let invalid = [
        list(of_provider("cloud")),
        list(since("whenever")),
        list(Filters { zone: Some("Mars/Olympus".into()), ..since("2026-03-01") }),
        wait(Vec::new(), None),
        wait(vec![Until::Idle, Until::Ended], Some(31_000)),
        longhouse.recall(Recall { budget: Some(1), ..Recall::new("leak") }).map(drop),
        longhouse.handoff(Handoff { budget: Some(1), ..Handoff::new("leak") }).map(drop),
        longhouse.events(GetEventPage { before: Some(1), after: Some(1), ..GetEventPage::new("leak") }).map(drop),
        longhouse.change(ChangeSession { title: Some("x".repeat(501)), ..ChangeSession::new("leak") }).map(drop),
        longhouse.answer(Answer::new("leak")).map(drop),
        longhouse.launch(Launch::new("claude", "relative")).map(drop),
        longhouse.turn_report(RunTurn::default()).map(drop),
        longhouse.forget(Forget { sessions: vec!["leak".into()], yes: false }).map(drop),
    ];
    for outcome in invalid {
        assert_fails(outcome, ErrorKind::Invalid, ErrorCode::InvalidRequest);
    }
}

fn upkeep(longhouse: &Longhouse, _: &World) {
    longhouse.sync(Import { full: true }).unwrap();
    assert_fails(longhouse.embed(Embed {}).map(drop), ErrorKind::Failed, ErrorCode::Failed);
    longhouse.verify(Verify {}).unwrap();
    assert_ne!(longhouse.rebuild(Rebuild {}).unwrap().sessions, 0);
    longhouse.expire_due(ExpireDue { dry_run: Some(false), ..ExpireDue::default() }).unwrap();

    let chat = only_session_of(longhouse, "cursor");
    let earlier = chat.summary.started_at.map(|at| at - jiff::SignedDuration::from_hours(1));
    let repair = ClockRepair {
        session_id: chat.id.to_string(),
        expected_started_at: chat.summary.started_at,
        expected_last_activity_at: chat.summary.last_activity_at,
        source_started_at: earlier,
        source_last_activity_at: chat.summary.last_activity_at,
    };
    longhouse.repair_clock(RepairClock { repair, now: None, dry_run: Some(false) }).unwrap();
    assert_eq!(only_session_of(longhouse, "cursor").summary.started_at, earlier);
    assert_eq!(longhouse.repair_clocks(RepairClocks::default()).unwrap().len(), 1);
}

fn change(longhouse: &Longhouse, _: &World) {
    let change = ChangeSession { title: Some("Renamed".into()), hidden: Some(true), ..ChangeSession::new("twin-1") };
    longhouse.change(change).unwrap();
    let hidden = longhouse.sessions(ListSessions { hidden: true, ..ListSessions::default() }).unwrap();
    assert_eq!(hidden[0].summary.title.as_deref(), Some("Renamed"));

    assert_eq!(longhouse.forget(Forget { sessions: vec!["twin-2".into()], yes: true }).unwrap().sessions.len(), 1);
    assert!(longhouse.search(Search::new("\"water the basil\"")).unwrap().is_empty());
}

fn move_files(longhouse: &Longhouse, world: &World) {
    let source = world.path(Transcript::new("twin-1").path());
    let original = fs::read(&source).unwrap();
    let [copy] = longhouse.export_raw("twin-1", &world.path("out")).unwrap().try_into().unwrap();
    assert_eq!(fs::read(copy).unwrap(), original);
    assert!(longhouse.export_raw("twin-1", &world.path("out")).unwrap_err().message.contains("already exists"));

    fs::remove_file(&source).unwrap();
    assert!(!longhouse.restore(Restore { dry_run: true, ..Restore::new("twin-1") }).unwrap().is_empty());
    assert!(!source.exists());
    longhouse.restore(Restore::new("twin-1")).unwrap();
    assert_eq!(fs::read(&source).unwrap(), original);
}
