//! What is read from a store of 10,000 proofs.

use jiff::SignedDuration;
use longhouse_core::ProviderId;
use longhouse_proof::ProofOutcome::{Pass, SemanticFail};
use longhouse_proof::*;

use crate::fixture::*;

const SCENARIOS: [&str; 4] = ["send", "interrupt", "answer", "resume"];

/// The log of the proof that is `age` seconds old.
fn log(age: usize) -> Digest {
    Digest::of(format!("log {age}"))
}

fn with_receipt(logs: impl IntoIterator<Item = usize>) -> Vec<Digest> {
    let mut blobs: Vec<_> = logs.into_iter().map(log).chain([Digest::of(r#"{"survivors":0}"#)]).collect();
    blobs.sort();
    blobs
}

/// The scenarios take turns. `resume` always fails, and `answer` did so last time. The oldest ten
/// proofs are another provider's.
fn ten_thousand() -> Fixture {
    let mut fixture = Fixture::new();
    for ages in Vec::from_iter(0..10_000).chunks(500) {
        let mut bundle = Bundle::new();
        for &age in ages {
            let mut attempt = attempt(if age % 4 == 3 || age == 2 { SemanticFail } else { Pass }, 0);
            attempt.claim.scenario = SCENARIOS[age % 4].into();
            attempt.generated_at -= SignedDuration::from_secs(age as i64);
            if age >= 9_990 {
                attempt.subject.provider = ProviderId::new("quiet");
            }
            bundle.add(attempt, &artifacts(&format!("log {age}"))).unwrap();
        }
        fixture.publish_bundle(&bundle);
    }
    fixture.remote.take_reads();
    fixture
}

#[test]
fn reads_touch_only_the_blobs_of_what_they_return() {
    let fixture = ten_thousand();
    fixture.remote.objects.lock().unwrap().remove(&log(1));

    // One evaluation gives the bodies of both routes.
    let evaluation = fixture.store.evaluate(&Criteria::new(SCENARIOS.map(requirement)), NOW).unwrap();
    let states = SCENARIOS.map(|name| evaluation.cell(&acme(), name).unwrap().state);
    assert_eq!(states, [CellState::Verified, CellState::Verified, CellState::Verified, CellState::Failing]);
    // send: its newest. interrupt: the damaged one and the next. answer: the pass. resume: the latest attempt.
    assert_eq!(fixture.remote.take_reads(), with_receipt([0, 1, 5, 6, 3]));

    let listing = fixture.store.list(usize::MAX, NOW).unwrap();
    assert_eq!((listing.proofs.len(), listing.total, listing.truncated), (512, 10_000, true));
    let ages: Vec<_> = (0..502).chain(9_990..10_000).collect();
    let logs: Vec<_> =
        listing.proofs.iter().map(|listed| listed.proof.as_ref().unwrap().evidence()[1].sha256).collect();
    assert_eq!(logs, ages.iter().copied().map(log).collect::<Vec<_>>());
    assert_eq!(fixture.remote.take_reads(), with_receipt(ages));

    assert_eq!(fixture.store.audit().unwrap().findings.len(), 1);
    assert_eq!(fixture.remote.take_reads(), with_receipt(0..10_000));
}
