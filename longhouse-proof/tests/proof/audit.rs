use longhouse_proof::ProofOutcome::Pass;
use longhouse_proof::*;

use crate::fixture::*;

/// An old inline proof and an old referenced one, which no evaluation would look at, and a new one.
fn history() -> (Fixture, Digest, Digest) {
    let mut fixture = Fixture::new();
    let (inline, referenced) =
        (fixture.record(attempt(Pass, 900), "inline"), fixture.publish(attempt(Pass, 800), "far"));
    fixture.record(attempt(Pass, 1), "new");
    let audit = fixture.store.audit().unwrap();
    assert!(audit.is_clean() && (audit.proofs, audit.blobs) == (3, 4), "{audit:?}");
    (fixture, inline, referenced)
}

#[test]
fn each_kind_of_local_damage_is_found_and_keeping_the_proof_again_repairs_it() {
    let (_, id, _) = history();
    let (blob, name) = (Digest::of("inline"), || id.to_string());
    let altered = || Finding::AlteredRecord { proof_id: name() };
    let orphan = || Finding::OrphanedBlob { sha256: blob.to_string(), intact: true };
    let tampered = || Finding::TamperedEvidence { sha256: blob, proof_id: id };
    let (this_proof, this_blob) = (format!("WHERE id = '{id}'"), format!("WHERE sha256 = '{blob}'"));
    for (damage, expected) in [
        (
            format!("UPDATE proofs SET record = replace(record, 'run-1', 'run-2') {this_proof}"),
            vec![altered(), orphan()],
        ),
        (format!("UPDATE proofs SET record = substr(record, 1, 99) {this_proof}"), vec![altered(), orphan()]),
        (format!("UPDATE proofs SET record = CAST(x'ff' AS TEXT) {this_proof}"), vec![altered(), orphan()]),
        (format!("UPDATE proofs SET generated_at = generated_at + 1 {this_proof}"), vec![altered(), orphan()]),
        (format!("DELETE FROM citations {this_blob}"), vec![altered()]),
        (format!("DELETE FROM proofs {this_proof}"), vec![Finding::MissingRecord { proof_id: name() }, orphan()]),
        (
            format!("DELETE FROM origins WHERE proof_id = '{id}'"),
            vec![Finding::MissingPublication { proof_id: name() }],
        ),
        (format!("DELETE FROM blobs {this_blob}"), vec![Finding::MissingEvidence { sha256: blob, proof_id: id }]),
        (format!("UPDATE blobs SET bytes = CAST('online' AS BLOB) {this_blob}"), vec![tampered()]),
        (format!("UPDATE blobs SET bytes = substr(bytes, 1, 3) {this_blob}"), vec![tampered()]),
    ] {
        let (mut fixture, ..) = history();
        fixture.damage(&damage);
        let reader = ProofStore::open_to_read(&fixture.path).unwrap().with_remote(fixture.remote.clone());
        assert_eq!(reader.audit().unwrap().findings, expected, "{damage}");

        fixture.record(attempt(Pass, 900), "inline");
        assert!(reader.audit().unwrap().is_clean(), "{damage}");
    }
}

#[test]
fn a_blob_that_nothing_cites_is_an_orphan() {
    let (fixture, ..) = history();
    let stray = Digest::of("stray");
    fixture.damage(&format!("INSERT INTO blobs VALUES ('{stray}', x'00'), ('junk', x'00')"));
    let orphan = |sha256| Finding::OrphanedBlob { sha256, intact: false };
    assert_eq!(fixture.store.audit().unwrap().findings, [orphan(stray.to_string()), orphan("junk".into())]);
}

#[test]
fn referenced_evidence_is_rehashed_too() {
    let (fixture, _, proof_id) = history();
    let sha256 = Digest::of("far");
    fixture.remote.objects.lock().unwrap().insert(sha256, b"fur".into());
    assert_eq!(fixture.store.audit().unwrap().findings, [Finding::TamperedEvidence { sha256, proof_id }]);
    fixture.remote.objects.lock().unwrap().remove(&sha256);
    assert_eq!(fixture.store.audit().unwrap().findings, [Finding::MissingEvidence { sha256, proof_id }]);
}

#[test]
fn an_unreachable_store_leaves_the_audit_unfinished_and_finds_no_damage() {
    let (fixture, ..) = history();
    *fixture.remote.is_down.lock().unwrap() = true;
    let audit = fixture.store.audit().unwrap();
    assert!(
        !audit.is_clean() && audit.findings.is_empty() && audit.unchecked.contains(&Digest::of("far")),
        "{audit:?}"
    );
}

#[test]
fn the_listing_says_what_is_wrong_with_each_proof() {
    let (fixture, inline, _) = history();
    fixture.damage(&format!("UPDATE proofs SET record = '{{}}' WHERE id = '{inline}'"));
    fixture.remote.objects.lock().unwrap().remove(&Digest::of("far"));
    let listing = fixture.store.list(usize::MAX, NOW).unwrap();
    let reasons: Vec<_> = listing.proofs.into_iter().map(|listed| listed.reasons).collect();
    assert_eq!(reasons, [vec![], vec![Reason::BlobMissing], vec![Reason::RecordAltered]]);
    assert!(!listing.truncated);
}
