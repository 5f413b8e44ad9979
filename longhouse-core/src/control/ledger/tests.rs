use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Expiry::{Deadline, ExecutionEnded, ProviderContinued, Superseded};
use super::WaitOutcome::{Expired, Rejected, Resolved};
use super::*;
use crate::control::{End, Question};
use crate::{NativeId, ProviderId};

const LATER: i64 = 1_000_000;

fn time(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

/// An empty `run` names none.
fn entry(at: i64, run: &str, event: JournalEvent) -> JournalEntry {
    JournalEntry::new(time(at), (!run.is_empty()).then(|| RunId::new(run)), event)
}

fn start(at: i64, run: &str) -> JournalEntry {
    let provider = ProviderId::new("p");
    let native_id = NativeId::new("n");
    entry(at, run, JournalEvent::Started { provider, native_id, cwd: "/".into() })
}

fn exit(at: i64, run: &str) -> JournalEntry {
    entry(at, run, JournalEvent::Ended { end: End::Lost })
}

fn phase(at: i64, run: &str, phase: Phase) -> JournalEntry {
    entry(at, run, JournalEvent::Phase { phase })
}

fn ask(at: i64, run: &str, wait: Wait) -> JournalEntry {
    entry(at, run, JournalEvent::Asked { wait })
}

fn settle(at: i64, wait: &str, outcome: WaitOutcome) -> JournalEntry {
    entry(at, "", JournalEvent::Settled { wait: wait.into(), outcome })
}

fn permission(id: &str) -> Wait {
    Wait::permission(id, "shell", "ls")
}

fn question(id: &str) -> Wait {
    Wait::questions(id, vec![Question::new("Which?", Vec::new())])
}

fn ledger(entries: &[JournalEntry]) -> Ledger {
    let mut ledger = Ledger::default();
    for entry in entries.iter() {
        ledger.record(entry);
    }
    ledger
}

fn outcome(ledger: &Ledger, wait: &str) -> Option<(i64, WaitOutcome)> {
    ledger.outcome(wait, time(LATER)).map(|(at, outcome)| (at.as_second(), outcome))
}

fn pending(ledger: &Ledger) -> Vec<&str> {
    ledger.pending(time(LATER)).into_iter().map(|wait| wait.id.as_str()).collect()
}

fn ended(ledger: &Ledger) -> Vec<(String, i64)> {
    ledger.run_ends().ended.into_iter().map(|(run, at)| (run.to_string(), at.as_second())).collect()
}

#[test]
fn a_repeated_request_is_the_same_wait_and_never_reopens_it() {
    let mut ledger = ledger(&[ask(1, "a", permission("w")), ask(2, "a", permission("w"))]);
    assert_eq!(pending(&ledger), ["w"]);
    ledger.record(&settle(3, "w", Resolved));
    ledger.record(&ask(4, "a", permission("w")));
    assert_eq!((pending(&ledger), outcome(&ledger, "w")), (vec![], Some((3, Resolved))));
}

#[test]
fn the_first_answer_wins() {
    let watched = Wait { answerable: false, ..permission("watched") };
    let mut ledger = ledger(&[ask(1, "a", permission("w")), ask(1, "a", watched)]);
    assert!(ledger.answerable("w", time(2)).is_ok());
    assert_eq!(ledger.answerable("watched", time(2)), Err(Refusal::NotAnswerable));
    ledger.record(&settle(2, "w", Rejected));
    assert_eq!(ledger.answerable("w", time(3)), Err(Refusal::NotPending));
    ledger.record(&settle(3, "w", Resolved));
    assert_eq!(outcome(&ledger, "w"), Some((2, Rejected)));
}

#[test]
fn a_deadline_shows_on_reads_and_beats_a_late_allow() {
    let mut ledger = ledger(&[ask(1, "a", Wait { deadline: Some(time(5)), ..permission("w") })]);
    assert_eq!(ledger.outcome("w", time(4)), None);
    assert_eq!(ledger.answerable("w", time(5)), Err(Refusal::NotPending));
    ledger.record(&settle(6, "w", Resolved));
    assert_eq!(outcome(&ledger, "w"), Some((5, Expired(Deadline))));
}

#[test]
fn an_exit_ends_the_waits_that_its_run_held() {
    let timed = Wait { deadline: Some(time(99)), ..permission("timed") };
    let ledger = ledger(&[ask(1, "a", question("held")), ask(1, "a", timed), exit(2, "a")]);
    assert_eq!(["held", "timed"].map(|wait| outcome(&ledger, wait)), [Some((2, Expired(ExecutionEnded))); 2]);
}

#[test]
fn a_durable_question_outlasts_its_run_and_all_activity() {
    let durable = Wait { holder: Holder::Durable, ..question("durable") };
    let worked = phase(2, "a", Phase::Thinking);
    let rested = phase(3, "a", Phase::Idle);
    let ledger = ledger(&[ask(1, "a", durable), worked, rested, phase(4, "a", Phase::Unknown), exit(5, "a")]);
    assert_eq!((pending(&ledger), ledger.due(time(LATER))), (vec!["durable"], vec![]));
}

#[test]
fn silence_ends_nothing() {
    let ledger = ledger(&[start(0, "a"), ask(1, "a", question("w")), phase(2, "a", Phase::Unknown)]);
    assert_eq!((pending(&ledger), ended(&ledger)), (vec!["w"], vec![]));
}

#[test]
fn a_late_exit_touches_only_its_own_run() {
    let old = ask(1, "a", permission("old"));
    let new = ask(4, "b", permission("new"));
    let ledger = ledger(&[start(0, "a"), old, start(3, "b"), new, exit(5, "a")]);
    assert_eq!((pending(&ledger), ended(&ledger)), (vec!["new"], vec![("a".into(), 5)]));
}

#[test]
fn a_request_after_its_runs_exit_is_recorded_as_expired_and_spares_the_next_run() {
    let alone = |id| Wait { exclusive: true, ..permission(id) };
    let ledger =
        ledger(&[start(0, "a"), exit(2, "a"), start(3, "b"), ask(4, "b", alone("new")), ask(5, "a", alone("late"))]);
    assert_eq!((pending(&ledger), outcome(&ledger, "late")), (vec!["new"], Some((2, Expired(ExecutionEnded)))));
}

#[test]
fn a_nameless_exit_goes_to_the_only_run_that_could_own_it() {
    let ledger = ledger(&[start(0, "over"), exit(1, "over"), start(2, "a"), exit(3, ""), start(4, "b")]);
    assert_eq!(ended(&ledger), [("a".into(), 3), ("over".into(), 1)]);
}

#[test]
fn a_nameless_exit_with_no_owner_or_several_changes_nothing() {
    let ends = ledger(&[exit(0, ""), start(1, "a"), start(2, "b"), exit(3, "")]).run_ends();
    assert_eq!(ends, RunEnds { ended: BTreeMap::new(), unmatched: vec![time(0)], ambiguous: vec![time(3)] });
}

#[test]
fn a_wait_with_no_run_expires_only_if_last_seen_by_the_exit() {
    let seen = |at, id| ask(at, "", permission(id));
    let ledger = ledger(&[start(0, "a"), seen(1, "before"), seen(1, "after"), exit(2, "a"), seen(3, "after")]);
    assert_eq!(outcome(&ledger, "before"), Some((2, Expired(ExecutionEnded))));
    assert_eq!(pending(&ledger), ["after"]);
}

#[test]
fn a_question_expires_once_its_run_has_worked_and_gone_idle() {
    let mut ledger = ledger(&[ask(1, "a", question("q")), ask(1, "a", permission("p")), phase(2, "a", Phase::Idle)]);
    ledger.record(&phase(3, "a", Phase::Thinking));
    ledger.record(&phase(4, "b", Phase::Idle));
    assert_eq!(pending(&ledger), ["p", "q"]);
    ledger.record(&phase(5, "a", Phase::Idle));
    assert_eq!((pending(&ledger), outcome(&ledger, "q")), (vec!["p"], Some((5, Expired(ProviderContinued)))));
}

#[test]
fn only_an_exclusive_wait_of_the_same_kind_displaces_another() {
    let mut ledger =
        ledger(&[ask(1, "a", question("q")), ask(2, "a", permission("p1")), ask(3, "a", permission("p2"))]);
    assert_eq!(pending(&ledger), ["q", "p1", "p2"]);
    ledger.record(&ask(4, "a", Wait { exclusive: true, ..permission("p3") }));
    assert_eq!((pending(&ledger), outcome(&ledger, "p1")), (vec!["q", "p3"], Some((4, Expired(Superseded)))));
}

#[test]
fn what_is_due_is_dated_at_the_exit_and_applies_once() {
    let mut ledger = ledger(&[start(0, "a"), ask(1, "", permission("w")), exit(2, "a")]);
    let due = ledger.due(time(LATER));
    assert_eq!(due, [settle(2, "w", Expired(ExecutionEnded))]);
    ledger.record(&due[0]);
    ledger.record(&ask(3, "", permission("w")));
    assert_eq!((ledger.due(time(LATER)), pending(&ledger)), (vec![], vec![]));
}

#[test]
fn a_run_that_still_reports_after_its_exit_is_closed_at_the_exit() {
    let ledger = ledger(&[start(0, "a"), exit(2, "a"), phase(3, "a", Phase::Thinking), start(4, "a"), exit(9, "a")]);
    assert_eq!(ended(&ledger), [("a".into(), 2)]);
}

#[test]
fn a_report_that_points_at_a_finished_wait_is_ignored() {
    let mut ledger =
        ledger(&[ask(1, "a", permission("done")), settle(2, "done", Resolved), ask(3, "a", question("q"))]);
    ledger.record(&phase(4, "a", Phase::Blocked));
    ledger.record(&ask(4, "a", permission("done")));
    assert_eq!((pending(&ledger), ledger.answerable("done", time(5))), (vec!["q"], Err(Refusal::NotPending)));
}

/// Entries with a time of their own each, over a few runs and waits.
fn history() -> impl Strategy<Value = Vec<JournalEntry>> {
    let choice = (0..7, prop::sample::select(&["a", "b", ""][..]), prop::sample::select(&["u", "v", "w"][..]));
    prop::collection::vec(choice, 0..24).prop_map(|choices| {
        let make = |(at, (kind, run, wait))| match kind {
            0 => start(at, run),
            1 => exit(at, run),
            2 => phase(at, run, Phase::Thinking),
            3 => phase(at, run, Phase::Idle),
            4 => ask(at, run, Wait { exclusive: true, ..question(wait) }),
            5 => ask(at, run, Wait { deadline: Some(time(at + 9)), ..permission(wait) }),
            _ => settle(at, wait, Resolved),
        };
        (0..).zip(choices).map(make).collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn order_and_repeats_change_nothing(
        (ordered, shuffled) in history().prop_flat_map(|entries| {
            (Just(entries.clone()), Just([entries.clone(), entries].concat()).prop_shuffle())
        })
    ) {
        let view = |ledger: Ledger| (["u", "v", "w"].map(|wait| outcome(&ledger, wait)), ledger.run_ends(), pending(&ledger).concat(), ledger.due(time(LATER)));
        prop_assert_eq!(view(ledger(&ordered)), view(ledger(&shuffled)));
    }
}
