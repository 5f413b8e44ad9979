use std::io::{ErrorKind, Read, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, thread};

use longhouse_core::{Environment, ErrorCode};
use longhouse_proof::ProofOutcome::Pass;
use longhouse_proof::*;

use crate::fixture::*;
use crate::seaweed::{BUCKET, READER, Seaweed, WRITER};

fn set(environment: Environment, name: &str, value: &str) -> Environment {
    environment.with(format!("PROVIDER_CAPABILITY_BLOB_S3_{name}"), value)
}

fn settings(base: Environment, endpoint: &str) -> Environment {
    [("ENDPOINT", endpoint), ("BUCKET", BUCKET), ("ACCESS_KEY_ID", READER.0), ("SECRET_ACCESS_KEY", READER.1)]
        .iter()
        .fold(base, |environment, (name, value)| set(environment, name, value))
}

fn reader_at(endpoint: &str) -> Environment {
    settings(Environment::new("/nowhere"), endpoint)
}

fn host(environment: &Environment) -> Fixture {
    let mut fixture = Fixture::new();
    fixture.store = ProofStore::open(&fixture.path).unwrap();
    if let Some(bucket) = S3Blobs::from_environment(environment).unwrap() {
        fixture.store = fixture.store.with_remote(Arc::new(bucket));
    }
    fixture
}

fn publish(host: &mut Fixture, bundle: &Bundle) -> Result<(), ErrorCode> {
    let body = bundle.to_json(EvidenceTransfer::Reference).unwrap();
    host.store.publish(body.as_bytes(), "ci", NOW).map(drop).map_err(|rejection| rejection.code())
}

#[test]
fn half_a_configuration_is_an_error_that_names_the_variable() {
    assert!(S3Blobs::from_environment(&Environment::new("/nowhere")).unwrap().is_none());
    for (name, value) in [
        ("SECRET_ACCESS_KEY", ""),
        ("ACCESS_KEY_ID", ""),
        ("ACCESS_KEY_ID", "two\nlines"),
        ("ENDPOINT", ""),
        ("ENDPOINT", "127.0.0.1:9"),
        ("ENDPOINT", "http://user:password@127.0.0.1:9"),
        ("BUCKET", "a/b"),
        ("REGION", "far away"),
    ] {
        let error = S3Blobs::from_environment(&set(reader_at("http://127.0.0.1:9"), name, value)).err().unwrap();
        assert!(error.to_string().starts_with(&format!("PROVIDER_CAPABILITY_BLOB_S3_{name} ")), "{error}");
    }
}

#[test]
fn a_silent_store_is_given_up_at_the_deadline() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let environment = reader_at(&format!("http://{}", silent.local_addr().unwrap()));
    let bucket = S3Blobs::from_environment(&environment).unwrap().unwrap();
    let error = bucket.open(Digest::of("log"), Instant::now() + Duration::from_millis(200)).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::TimedOut);
}

#[test]
fn a_transfer_that_breaks_off_is_not_tampering() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut host = host(&reader_at(&format!("http://{}", server.local_addr().unwrap())));
    thread::spawn(move || {
        let (mut client, _) = server.accept().unwrap();
        assert!(client.read(&mut [0; 4096]).unwrap() > 0);
        let head =
            "HTTP/1.1 200 OK\r\ncontent-length: 3\r\nlast-modified: Fri, 15 Jan 2027 08:00:00 GMT\r\netag: \"a\"";
        client.write_all(format!("{head}\r\n\r\nl").as_bytes()).unwrap();
    });
    assert_eq!(publish(&mut host, &bundle(attempt(Pass, 1), "log")), Err(ErrorCode::BlobStoreUnavailable));
}

#[test]
#[ignore = "needs SeaweedFS: lab/install-servers"]
fn evidence_is_published_read_tampered_with_and_deleted_on_a_real_server() {
    let mut server = Seaweed::start();
    let mut host = host(&reader_at(&server.endpoint));
    // Too large to go inline, and to arrive in one piece.
    let log = "a line of the log\n".repeat(200_000);
    let (bundle, sha256) = (bundle(attempt(Pass, 1), &log), Digest::of(&log));
    let (proof_id, key) = (bundle.proofs()[0].id(), sha256.object_key());
    assert_eq!(bundle.to_json(EvidenceTransfer::Inline).unwrap_err().code(), ErrorCode::BundleTooLarge);

    assert_eq!(publish(&mut host, &bundle), Err(ErrorCode::BlobMissing));
    bundle.blobs().for_each(|(digest, bytes)| server.put(&digest.object_key(), bytes));
    for wrong in [&log[1..], &log.replacen('a', "A", 1), &format!("{log}\n")] {
        server.put(&key, wrong.as_bytes());
        assert_eq!(publish(&mut host, &bundle), Err(ErrorCode::BlobTampered));
    }
    assert_eq!(host.rows(), 0);

    server.put(&key, log.as_bytes());
    assert_eq!(publish(&mut host, &bundle), Ok(()));
    assert_eq!(host.judge(&criteria()).1, CellState::Verified);
    assert!(host.store.download(sha256).unwrap() == log.as_bytes());
    assert!(host.store.audit().unwrap().is_clean());

    let seen = |host: &Fixture| {
        let download = host.store.download(sha256).unwrap_err().status();
        (host.judge(&criteria()).0.proof_status, download, host.store.audit().unwrap().findings)
    };
    server.put(&key, log.to_uppercase().as_bytes());
    let tampered = Finding::TamperedEvidence { sha256, proof_id };
    assert_eq!(seen(&host), (ProofStatus::UnacceptableEvidence, 502, vec![tampered]));
    server.delete(&key);
    let missing = Finding::MissingEvidence { sha256, proof_id };
    assert_eq!(seen(&host), (ProofStatus::UnacceptableEvidence, 404, vec![missing]));

    let mut misdirected = self::host(&set(reader_at(&server.endpoint), "BUCKET", "no-such-bucket"));
    assert_eq!(publish(&mut misdirected, &bundle), Err(ErrorCode::BlobStoreUnavailable));
    server.stop();
    assert_eq!(seen(&host), (ProofStatus::EvidenceUnavailable, 503, vec![]));
    assert_eq!(publish(&mut host, &bundle), Err(ErrorCode::BlobStoreUnavailable));
}

/// Runs itself again in a process whose AWS variables hold keys that would work.
#[test]
#[ignore = "needs SeaweedFS: lab/install-servers"]
fn ambient_aws_settings_are_never_used() {
    let bundle = bundle(attempt(Pass, 1), "log");
    if let Ok(endpoint) = env::var("SEAWEED_UNDER_TEST") {
        let ambient = Environment::from_variables(env::vars()).unwrap();
        let dedicated = settings(ambient.clone(), &endpoint);
        assert_eq!(publish(&mut host(&ambient), &bundle), Err(ErrorCode::BlobStoreUnconfigured));
        let wrong_key = set(dedicated.clone(), "SECRET_ACCESS_KEY", "wrong");
        assert_eq!(publish(&mut host(&wrong_key), &bundle), Err(ErrorCode::BlobStoreUnavailable));
        assert!(S3Blobs::from_environment(&set(dedicated.clone(), "SECRET_ACCESS_KEY", "")).is_err());
        assert_eq!(publish(&mut host(&dedicated), &bundle), Ok(()));
        return;
    }
    let server = Seaweed::start();
    bundle.blobs().for_each(|(digest, bytes)| server.put(&digest.object_key(), bytes));
    let decoy = TcpListener::bind("127.0.0.1:0").unwrap();
    let decoy_url = format!("http://{}", decoy.local_addr().unwrap());
    let urls =
        ["AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_METADATA_ENDPOINT", "AWS_CONTAINER_CREDENTIALS_FULL_URI"];

    let output = Command::new(env::current_exe().unwrap())
        .args(["--ignored", "--exact", "s3::ambient_aws_settings_are_never_used"])
        .env_clear()
        .envs([("HOME", "/nowhere"), ("SEAWEED_UNDER_TEST", &server.endpoint), ("AWS_BUCKET", BUCKET)])
        .envs([("AWS_ACCESS_KEY_ID", WRITER.0), ("AWS_SECRET_ACCESS_KEY", WRITER.1)])
        .envs(urls.map(|name| (name, &decoy_url)))
        .output()
        .unwrap();

    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
    decoy.set_nonblocking(true).unwrap();
    assert_eq!(decoy.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}
