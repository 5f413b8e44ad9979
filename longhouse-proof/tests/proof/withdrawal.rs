use longhouse_core::SessionId;
use longhouse_core::control::{Action, Capability, Command, Mode, Observation, Refusal, authorize};
use longhouse_proof::ProofOutcome::{InfrastructureError, Pass, SemanticFail};
use longhouse_proof::*;

use crate::fixture::*;

fn restricted(fixture: &Fixture, version: &str) -> Restricted {
    let requirements = [requirement("send"), requirement("interrupt")];
    ProofStore::open_to_read(&fixture.path).unwrap().restrict(&Declared, &acme(), version, &requirements).unwrap()
}

fn can_send(fixture: &Fixture) -> bool {
    restricted(fixture, "1.0").support(Mode::Helm, Action::Send) == Declared.support(Mode::Helm, Action::Send)
}

#[test]
fn a_semantic_failure_withdraws_exactly_that_action_on_that_version() {
    let mut fixture = Fixture::new();
    fixture.record(attempt(SemanticFail, 1), "log");

    let capability = restricted(&fixture, "1.0");
    let facts = Observation::new(SessionId::new("7f3a"), Mode::Helm, NOW);
    let refusal = authorize(&capability, &facts, Command::Send("hi".into()), NOW).unwrap_err();
    assert!(matches!(refusal, Refusal::Unsupported(reason) if reason.contains("longhouse qualify")));
    for &action in Action::ALL.iter().filter(|&&action| action != Action::Send) {
        assert_eq!(capability.support(Mode::Helm, action), Declared.support(Mode::Helm, action));
    }
    assert!(restricted(&fixture, "1.1").withdrawn().is_empty());
}

#[test]
fn only_an_intact_local_pass_on_the_real_cli_gives_it_back() {
    let mut fixture = Fixture::new();
    fixture.record(attempt(SemanticFail, 900), "log");
    fixture.record(attempt(InfrastructureError, 5), "log");
    fixture.record(with(attempt(Pass, 4), |attempt| attempt.evidence_class = EvidenceClass::Hermetic), "log");
    fixture.publish(attempt(Pass, 3), "log");
    fixture.record(attempt(Pass, 2), "lost");
    fixture.damage(&format!("DELETE FROM blobs WHERE sha256 = '{}'", Digest::of("lost")));
    assert!(!can_send(&fixture));

    // It was kept last, though a clock that was set back dates it first.
    fixture.record(attempt(Pass, 1000), "log");
    assert!(can_send(&fixture));
}

#[test]
fn nothing_else_withdraws() {
    let mut fixture = Fixture::new();
    fixture.publish(attempt(SemanticFail, 4), "log");
    fixture.record(attempt(InfrastructureError, 3), "log");
    fixture.record(with(attempt(SemanticFail, 2), |attempt| attempt.evidence_class = EvidenceClass::Hermetic), "log");
    fixture.record(with(attempt(SemanticFail, 1), |attempt| attempt.claim.scenario_revision = 0), "log");
    assert!(can_send(&fixture));
}

#[test]
fn damage_to_the_failure_gives_nothing_back() {
    let mut fixture = Fixture::new();
    fixture.record(attempt(SemanticFail, 1), "log");
    fixture.damage("UPDATE proofs SET record = replace(record, 'semantic_fail', 'pass')");
    assert!(!can_send(&fixture));
}
