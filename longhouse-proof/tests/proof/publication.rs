use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::Instant;
use std::{fs, thread};

use camino::Utf8Path;
use longhouse_core::ErrorCode;
use longhouse_proof::ProofOutcome::{Blocked, Pass};
use longhouse_proof::*;
use serde_json::{Value, json};

use crate::fixture::*;

/// Two proofs, so that a rejection of the second shows whether the first was kept.
fn pair() -> Bundle {
    let mut bundle = bundle(attempt(Pass, 2), "first");
    bundle.add(attempt(Pass, 1), &artifacts("second")).unwrap();
    bundle
}

fn body(transfer: EvidenceTransfer) -> Value {
    serde_json::from_str(&pair().to_json(transfer).unwrap()).unwrap()
}

fn second_blob(body: &mut Value) -> &mut Value {
    body["blobs"].as_array_mut().unwrap().iter_mut().find(|blob| blob["sha256"] == json!(Digest::of("second"))).unwrap()
}

/// Changes the second proof as an honest publisher would, with a new id.
fn rewrite(body: &mut Value, change: impl FnOnce(&mut Value)) {
    let proof = &mut body["proofs"][1];
    proof.as_object_mut().unwrap().remove("id");
    change(proof);
    proof.sort_all_objects();
    proof["id"] = json!(Digest::of(proof.to_string()));
}

fn rejection(fixture: &mut Fixture, body: impl ToString) -> (u16, ErrorCode) {
    let rejection = fixture.store.publish(body.to_string().as_bytes(), "ci", NOW).unwrap_err();
    assert_eq!(fixture.rows(), 0, "{rejection}");
    (rejection.status(), rejection.code())
}

const INVALID: (u16, ErrorCode) = (400, ErrorCode::BundleInvalid);
const TOO_LARGE: (u16, ErrorCode) = (413, ErrorCode::BundleTooLarge);
const UNACCEPTABLE: (u16, ErrorCode) = (422, ErrorCode::UnacceptableEvidence);
const MISSING: (u16, ErrorCode) = (422, ErrorCode::BlobMissing);
const TAMPERED: (u16, ErrorCode) = (422, ErrorCode::BlobTampered);

#[test]
fn an_id_is_the_digest_of_sorted_json_without_whitespace() {
    let mut bundle = Bundle::new();
    let id = bundle.add(attempt(Pass, 0), &Artifacts::new(&json!({}))).unwrap();
    let [adapter, receipt, executable, oracle] = ["adapter", "{}", "executable", "oracle"].map(Digest::of);
    let canonical = format!(
        r#"{{"adapter_digest":"{adapter}","assertion":"heard","evidence":[{{"length":2,"media_type":"application/json",
        "role":"cleanup","sha256":"{receipt}"}}],"evidence_class":"live_no_token","executable_digest":"{executable}",
        "generated_at":"2027-01-15T08:00:00Z","invocation_id":"run-1","longhouse_build":"build-1","mode":"helm",
        "oracle_digest":"{oracle}","outcome":"pass","platform":"linux-x86_64","producer":"devbox-qualifier",
        "provider":"acme","provider_version":"1.0","scenario":"send","scenario_revision":1,"schema_version":1,
        "variant":null}}"#
    );
    assert_eq!(id, Digest::of(canonical.split_whitespace().collect::<String>()));
}

#[test]
fn local_proofs_go_inline_to_a_host_with_no_remote_store_and_twice_is_once() {
    let (mut machine, mut host) = (Fixture::new(), Fixture::new());
    host.store = ProofStore::open(&host.path).unwrap();
    let kept = machine.store.record(&pair(), NOW).unwrap();
    let body = machine.store.bundle(&kept.proof_ids).unwrap().to_json(EvidenceTransfer::Inline).unwrap();

    for _ in 0..2 {
        assert_eq!(host.store.publish(body.as_bytes(), "ci", NOW).unwrap(), kept);
        assert_eq!(host.rows(), machine.rows());
    }
    assert_eq!(host.store.download(Digest::of("second")).unwrap(), b"second");
    assert_eq!(host.judge(&criteria()).1, CellState::Verified);
}

#[test]
fn another_producers_spelling_and_fields_are_kept() {
    let mut body = body(EvidenceTransfer::Inline);
    rewrite(&mut body, |proof| {
        proof["generated_at"] = json!("2027-01-15T08:30:00.000+01:00");
        proof["note"] = json!("nightly");
    });
    let mut fixture = Fixture::new();
    fixture.store.publish(format!("{body:#}").as_bytes(), "ci", NOW).unwrap();
    assert_eq!(json!(fixture.store.list(1, NOW).unwrap().proofs[0].proof), body["proofs"][1]);
}

#[test]
fn a_bad_bundle_is_rejected_whole() {
    type Spoil = fn(&mut Value);
    let cases: [(Spoil, _); 22] = [
        (|body| second_blob(body)["base64"] = json!("c2Vj"), TAMPERED),
        (|body| second_blob(body)["base64"] = json!("c2Vjb25l"), TAMPERED),
        (|body| second_blob(body)["base64"] = json!("c2Vjb25kZWQ="), TAMPERED),
        (|body| second_blob(body)["base64"] = json!("not base64"), TAMPERED),
        (|body| second_blob(body)["length"] = json!(7), TAMPERED),
        (|body| drop(body["blobs"].as_array_mut().unwrap().pop()), MISSING),
        (|body| body["proofs"][1]["outcome"] = json!("skipped"), UNACCEPTABLE),
        (|body| rewrite(body, |proof| proof["generated_at"] = json!("2027-01-15T08:05:01Z")), UNACCEPTABLE),
        (|body| second_blob(body)["length"] = json!(MAX_EVIDENCE_BYTES), TOO_LARGE),
        (|body| second_blob(body)["length"] = json!(u64::MAX), TOO_LARGE),
        (|body| second_blob(body)["base64"] = json!("A".repeat(MAX_BODY_BYTES)), TOO_LARGE),
        (|body| body["blobs"] = json!(vec![body["blobs"][0].clone(); MAX_BLOBS + 1]), TOO_LARGE),
        (|body| rewrite(body, |proof| proof["note"] = json!("a".repeat(256 << 10))), TOO_LARGE),
        (|body| rewrite(body, |proof| proof["provider_version"] = json!("1".repeat(513))), INVALID),
        (|body| second_blob(body)["base64"] = Value::Null, INVALID),
        (|body| second_blob(body)["url"] = json!("http://blob.invalid/"), INVALID),
        (|body| drop(body["proofs"].as_array_mut().unwrap().pop()), INVALID),
        (|body| *body = json!({"schema_version": 1, "proofs": [], "blobs": []}), INVALID),
        (|body| body["schema_version"] = json!(2), INVALID),
        (|body| rewrite(body, |proof| proof["evidence"][0]["role"] = json!("other")), INVALID),
        (|body| rewrite(body, |proof| proof["provider_version"] = Value::Null), INVALID),
        (|body| rewrite(body, |proof| proof["provider_version"] = json!("1.0\u{1b}[2J")), INVALID),
    ];
    let mut fixture = Fixture::new();
    for (index, (spoil, expected)) in cases.into_iter().enumerate() {
        let mut body = body(EvidenceTransfer::Inline);
        spoil(&mut body);
        assert_eq!(rejection(&mut fixture, body), expected, "case {index}");
    }
    assert_eq!(rejection(&mut fixture, &body(EvidenceTransfer::Inline).to_string()[..500]), INVALID);
}

#[test]
fn each_reference_is_checked_and_only_the_attestation_is_kept() {
    let (mut fixture, body) = (Fixture::new(), body(EvidenceTransfer::Reference));
    let remote = fixture.remote.clone();
    remote.upload(&pair());
    for object in ["sec", "secone", "seconded"] {
        remote.objects.lock().unwrap().insert(Digest::of("second"), object.into());
        assert_eq!(rejection(&mut fixture, &body), TAMPERED);
    }
    remote.objects.lock().unwrap().remove(&Digest::of("second"));
    assert_eq!(rejection(&mut fixture, &body), MISSING);
    *remote.is_down.lock().unwrap() = true;
    assert_eq!(rejection(&mut fixture, &body), (503, ErrorCode::BlobStoreUnavailable));
    *remote.is_down.lock().unwrap() = false;

    fixture.publish_bundle(&pair());
    assert_eq!(fixture.store.download(Digest::of("second")).unwrap(), b"second");
    remote.objects.lock().unwrap().clear();
    assert_eq!(fixture.store.download(Digest::of("second")).unwrap_err().status(), 404);
}

#[test]
fn a_reference_is_rejected_where_there_is_no_remote_store() {
    let mut fixture = Fixture::new();
    fixture.store = ProofStore::open(&fixture.path).unwrap();
    assert_eq!(rejection(&mut fixture, body(EvidenceTransfer::Reference)), (503, ErrorCode::BlobStoreUnconfigured));
}

#[test]
fn an_endless_object_is_not_read_to_its_end() {
    struct Endless;
    impl BlobSource for Endless {
        fn open(&self, _: Digest, _: Instant) -> io::Result<Option<Box<dyn Read + '_>>> {
            Ok(Some(Box::new(io::repeat(b'x'))))
        }
    }
    let mut fixture = Fixture::new();
    fixture.store = ProofStore::open(&fixture.path).unwrap().with_remote(Arc::new(Endless));
    assert_eq!(rejection(&mut fixture, body(EvidenceTransfer::Reference)), TAMPERED);
}

#[test]
fn a_download_serves_only_what_is_cited_and_intact() {
    let mut fixture = Fixture::new();
    fixture.publish(attempt(Pass, 1), "log");
    let status = |text| fixture.store.download(Digest::of(text)).unwrap_err().status();
    fixture.remote.objects.lock().unwrap().extend([(Digest::of("log"), b"fog".into()), (Digest::of("x"), b"x".into())]);
    assert_eq!((status("x"), status("log")), (404, 502));
    *fixture.remote.is_down.lock().unwrap() = true;
    assert_eq!((status("x"), status("log")), (404, 503));
}

#[test]
fn an_absent_cli_has_a_proof_but_never_a_pass() {
    let absent = |outcome| with(attempt(outcome, 1), |attempt| attempt.subject.executable_digest = None);
    assert!(Bundle::new().add(absent(Blocked), &artifacts("log")).is_ok());
    assert_eq!(Bundle::new().add(absent(Pass), &artifacts("log")).unwrap_err().code(), ErrorCode::BundleInvalid);
}

#[test]
fn a_manifest_lists_every_file_of_a_folder_or_none() {
    let folder = tempfile::tempdir().unwrap();
    let folder = Utf8Path::from_path(folder.path()).unwrap();
    fs::create_dir(folder.join("native")).unwrap();
    for (path, text) in [(".hidden", ""), ("native/session.jsonl", "{}\n")] {
        fs::write(folder.join(path), text).unwrap();
    }
    let mut artifacts = Artifacts::new(&json!({}));
    let mut fails_with = |words| assert!(artifacts.add_folder(folder).unwrap_err().to_string().contains(words));
    std::os::unix::fs::symlink(".hidden", folder.join("odd")).unwrap();
    fails_with("not a plain file");
    fs::remove_file(folder.join("odd")).unwrap();
    fs::File::create(folder.join("odd")).unwrap().set_len(MAX_EVIDENCE_BYTES).unwrap();
    fails_with("over 50 MiB");
    fs::remove_file(folder.join("odd")).unwrap();

    artifacts.add_folder(folder).unwrap();
    let mut bundle = Bundle::new();
    bundle.add(attempt(Pass, 1), &artifacts).unwrap();
    let manifest: Vec<_> = bundle.proofs()[0].evidence().iter().map(|entry| (&*entry.role, entry.length)).collect();
    assert_eq!(manifest, [("cleanup", 2), (".hidden", 0), ("native/session.jsonl", 3)]);
}

#[test]
fn racing_first_writers_share_one_private_store() {
    let folder = tempfile::tempdir().unwrap();
    let path = Utf8Path::from_path(folder.path()).unwrap().join("data/proofs.db");
    assert_eq!(ProofStore::open_to_read(&path).unwrap().list(1, NOW).unwrap().total, 0);
    assert!(!path.exists());

    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| ProofStore::open(&path).unwrap().record(&pair(), NOW).unwrap());
        }
    });

    let mut reader = ProofStore::open_to_read(&path).unwrap();
    assert_eq!(reader.list(9, NOW).unwrap().total, 2);
    assert_eq!(reader.record(&pair(), NOW).unwrap_err().status(), 500);
    let mode = |path: &Utf8Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&path), mode(path.parent().unwrap())), (0o600, 0o700));
}
