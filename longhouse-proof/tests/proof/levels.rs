use longhouse_core::control::Level;
use longhouse_proof::ProofOutcome::{Blocked, InfrastructureError, Pass, SemanticFail, Skipped};
use longhouse_proof::{CellState as Cell, ProofStatus as Status, *};
use serde_json::json;

use crate::fixture::*;

/// Keeps these outcomes, an hour apart and oldest first.
fn after(keep: fn(&mut Fixture, Attempt, &str) -> Digest, outcomes: &[ProofOutcome]) -> (Status, Cell) {
    let mut fixture = Fixture::new();
    for (index, &outcome) in outcomes.iter().enumerate() {
        keep(&mut fixture, attempt(outcome, 10 - index as i64), "log");
    }
    let (verdict, state) = fixture.judge(&criteria());
    assert_eq!(verdict.latest.map(|latest| latest.outcome), outcomes.last().copied());
    (verdict.proof_status, state)
}

#[test]
fn it_takes_two_published_failures_in_a_row_to_revoke_a_pass() {
    for (outcomes, expected) in [
        (&[][..], (Status::NeverProven, Cell::Unproven)),
        (&[Pass], (Status::Pass, Cell::Verified)),
        (&[Pass, SemanticFail], (Status::Pass, Cell::Verified)),
        (&[Pass, SemanticFail, Pass, SemanticFail], (Status::Pass, Cell::Verified)),
        (&[Pass, Blocked, Skipped, SemanticFail], (Status::Pass, Cell::Verified)),
        (&[Pass, SemanticFail, SemanticFail], (Status::SemanticFail, Cell::Failing)),
        (&[Pass, SemanticFail, Skipped, InfrastructureError], (Status::SemanticFail, Cell::Failing)),
        (&[Pass, InfrastructureError, InfrastructureError], (Status::InfrastructureError, Cell::Unproven)),
        (&[SemanticFail, SemanticFail, Pass], (Status::Pass, Cell::Verified)),
        (&[SemanticFail], (Status::SemanticFail, Cell::Failing)),
        (&[InfrastructureError], (Status::InfrastructureError, Cell::Unproven)),
        (&[Blocked], (Status::Blocked, Cell::Unproven)),
        (&[Skipped], (Status::Skipped, Cell::Unproven)),
    ] {
        assert_eq!(after(Fixture::publish, outcomes), expected, "{outcomes:?}");
    }
}

#[test]
fn one_local_semantic_failure_shows_at_once() {
    assert_eq!(after(Fixture::record, &[Pass, SemanticFail]), (Status::SemanticFail, Cell::Failing));
    assert_eq!(after(Fixture::record, &[Pass, SemanticFail, Skipped]), (Status::SemanticFail, Cell::Failing));
    assert_eq!(after(Fixture::record, &[Pass, InfrastructureError]), (Status::Pass, Cell::Verified));
    assert_eq!(after(Fixture::record, &[SemanticFail, Pass]), (Status::Pass, Cell::Verified));
}

#[test]
fn a_pass_goes_stale_after_seven_days() {
    for (hours, expected) in [(168, (Status::Pass, Cell::Verified)), (169, (Status::Stale, Cell::Stale))] {
        let mut fixture = Fixture::new();
        fixture.record(attempt(Pass, hours), "log");
        let (verdict, state) = fixture.judge(&criteria());
        assert_eq!((verdict.proof_status, state), expected);
    }
}

#[test]
fn a_proof_that_is_not_what_is_required_is_unacceptable() {
    let mut fixture = Fixture::new();
    let id = fixture.publish(attempt(Pass, 1), "log");
    let asking = |change: fn(&mut Requirement)| {
        let mut requirement = requirement("send");
        change(&mut requirement);
        Criteria::new([requirement])
    };
    let reasons = |fixture: &Fixture, criteria| {
        let (verdict, state) = fixture.judge(&criteria);
        assert_eq!((verdict.proof_status, state), (Status::UnacceptableEvidence, Cell::Unproven));
        verdict.reasons
    };
    assert_eq!(reasons(&fixture, asking(|asked| asked.minimum_revision = 2)), [Reason::RevisionTooOld]);
    let only_real_models = asking(|asked| asked.accepted = vec![EvidenceClass::LiveToken]);
    assert_eq!(reasons(&fixture, only_real_models), [Reason::ClassNotAccepted]);
    assert_eq!(reasons(&fixture, criteria().pin_build("build-2")), [Reason::BuildMismatch]);
    assert_eq!(reasons(&fixture, criteria().pin_adapter(acme(), Digest::of("other"))), [Reason::AdapterMismatch]);
    let pinned = criteria().pin_build("build-1").pin_adapter(acme(), Digest::of("adapter"));
    assert_eq!(fixture.judge(&pinned).0.proof_id, Some(id));
    assert_eq!(fixture.judge(&pinned).1, Cell::Verified);
    assert_eq!(fixture.judge(&asking(|asked| asked.variant = Some("tui".into()))).0.proof_status, Status::NeverProven);

    let earlier = fixture.store.evaluate(&criteria(), attempt(Pass, 2).generated_at).unwrap();
    assert_eq!(earlier.diagnostic.capabilities[0].reasons, [Reason::FutureDated]);
    fixture.damage("DELETE FROM origins");
    assert_eq!(reasons(&fixture, criteria()), [Reason::NotPublished]);
}

#[test]
fn a_failure_cannot_be_edited_into_a_pass() {
    let mut fixture = Fixture::new();
    fixture.record(attempt(SemanticFail, 1), "log");
    fixture.damage("UPDATE proofs SET record = replace(record, 'semantic_fail', 'pass'), is_semantic_fail = 0");
    let (verdict, state) = fixture.judge(&criteria());
    assert_eq!((verdict.reasons, state), (vec![Reason::RecordAltered], Cell::Unproven));
}

#[test]
fn damaged_evidence_gives_way_to_an_older_pass() {
    let mut fixture = Fixture::new();
    let older = fixture.record(attempt(Pass, 2), "older");
    let newer = fixture.publish(attempt(Pass, 1), "newer");
    assert_eq!(fixture.judge(&criteria()).0.proof_id, Some(newer));

    fixture.remote.objects.lock().unwrap().insert(Digest::of("newer"), b"never".into());
    assert_eq!(fixture.judge(&criteria()).0.proof_id, Some(older));

    fixture.damage(&format!("DELETE FROM blobs WHERE sha256 = '{}'", Digest::of("older")));
    let (verdict, _) = fixture.judge(&criteria());
    assert_eq!((verdict.proof_status, verdict.reasons), (Status::UnacceptableEvidence, vec![Reason::BlobTampered]));
}

#[test]
fn an_unreachable_store_is_neither_a_pass_nor_damage_and_is_asked_once() {
    let mut fixture = Fixture::new();
    for (hours, outcome) in [(5, SemanticFail), (4, SemanticFail), (3, Pass), (2, Pass), (1, SemanticFail)] {
        fixture.publish(attempt(outcome, hours), &format!("log {hours}"));
    }
    *fixture.remote.is_down.lock().unwrap() = true;
    fixture.remote.take_reads();

    let (verdict, state) = fixture.judge(&criteria());
    assert_eq!((verdict.proof_status, state), (Status::EvidenceUnavailable, Cell::Unproven));
    assert_eq!(fixture.remote.take_reads().len(), 1);

    *fixture.remote.is_down.lock().unwrap() = false;
    assert_eq!(fixture.judge(&criteria()).1, Cell::Verified);
    fixture.store = ProofStore::open(&fixture.path).unwrap();
    assert_eq!(fixture.judge(&criteria()).0.reasons, [Reason::BlobStoreUnconfigured]);
}

#[test]
fn a_stand_in_never_lifts_a_cell_or_hides_the_real_cli() {
    let stand_in = |hours| with(attempt(Pass, hours), |attempt| attempt.evidence_class = EvidenceClass::Hermetic);
    let mut lenient = requirement("send");
    lenient.accepted.push(EvidenceClass::Hermetic);
    let criteria = Criteria::new([lenient]);
    let mut fixture = Fixture::new();
    let standing = |fixture: &Fixture| (fixture.judge(&criteria).0.proof_status, fixture.judge(&criteria).1);

    fixture.record(stand_in(500), "log");
    assert_eq!(standing(&fixture), (Status::Stale, Cell::Unproven));
    fixture.record(stand_in(1), "log");
    assert_eq!(standing(&fixture), (Status::Pass, Cell::Unproven));
    fixture.record(attempt(SemanticFail, 2), "log");
    assert_eq!(standing(&fixture), (Status::SemanticFail, Cell::Failing));
}

#[test]
fn a_cell_is_as_good_as_its_weakest_requirement() {
    let criteria = Criteria::new([requirement("send"), Requirement::new(acme(), "send", "send", "once")]);
    let real_model = |attempt| with(attempt, |attempt| attempt.evidence_class = EvidenceClass::LiveToken);
    let second = |outcome, hours| with(attempt(outcome, hours), |attempt| attempt.claim.assertion = "once".into());
    let mut fixture = Fixture::new();
    for (attempt, expected) in [
        (real_model(attempt(Pass, 5)), Cell::Unproven),
        (second(Pass, 500), Cell::Stale),
        (second(SemanticFail, 4), Cell::Failing),
        (second(Pass, 3), Cell::Verified),
        (real_model(second(Pass, 2)), Cell::Certified),
    ] {
        fixture.record(attempt, "log");
        assert_eq!(fixture.judge(&criteria).1, expected);
    }
}

#[test]
fn no_proof_lifts_what_is_unsupported_and_no_requirement_proves_nothing() {
    let mut fixture = Fixture::new();
    fixture.record(with(attempt(Pass, 1), |attempt| attempt.claim.scenario = "steer".into()), "log");
    let criteria = Criteria::new([requirement("steer")]).provider(acme(), &Declared);
    let evaluation = fixture.store.evaluate(&criteria, NOW).unwrap();
    assert_eq!(evaluation.cell(&acme(), "steer").unwrap().state, Cell::Unsupported);
    assert_eq!(evaluation.cell(&acme(), "detached_launch").unwrap().state, Cell::Unproven);
}

#[test]
fn a_proof_speaks_for_its_version_alone_and_the_release_level_stands_until_then() {
    let mut fixture = Fixture::new();
    fixture.record(attempt(InfrastructureError, 1), "log");
    let on = |version| fixture.store.evaluate(&criteria().installed(acme(), version), NOW).unwrap();

    assert_eq!(on("1.0").cell(&acme(), "send").unwrap().release_level, None);
    assert_eq!(on("1.1").cell(&acme(), "send").unwrap().release_level, Some(Level::Verified));
    let verdict = &on("1.1").diagnostic.capabilities[0];
    assert_eq!((verdict.proof_status, &verdict.reasons[..]), (Status::NeverProven, &[Reason::OtherVersion][..]));
}

#[test]
fn the_two_routes_have_these_bodies() {
    let mut fixture = Fixture::new();
    let pass = fixture.publish(attempt(Pass, 2), "log");
    let failure = fixture.publish(attempt(SemanticFail, 1), "log");
    let evaluation = fixture.store.evaluate(&Criteria::new([requirement("send")]), NOW).unwrap();
    assert_eq!(
        json!(evaluation.diagnostic),
        json!({"schema_version": 1, "generated_at": "2027-01-15T08:00:00Z", "capabilities": [{
            "provider": "acme", "capability": "send", "scenario": "send", "assertion": "heard", "variant": null,
            "proof_status": "pass", "reasons": [], "proof_id": pass, "proven_at": "2027-01-15T06:00:00Z",
            "provider_version": "1.0", "longhouse_build": "build-1", "evidence_class": "live_no_token",
            "latest": {"proof_id": failure, "outcome": "semantic_fail", "at": "2027-01-15T07:00:00Z"},
        }]})
    );
    assert_eq!(
        json!(evaluation.certification),
        json!({"schema_version": 1, "generated_at": "2027-01-15T08:00:00Z", "providers": [{
            "provider": "acme",
            "capabilities": {"send": {"state": "verified", "requirements": [{
                "scenario": "send", "assertion": "heard", "variant": null, "proof_status": "pass",
                "latest_outcome": "semantic_fail", "proven_at": "2027-01-15T06:00:00Z", "provider_version": "1.0",
                "longhouse_build": "build-1", "max_age_seconds": 604_800,
            }]}},
        }]})
    );
}
