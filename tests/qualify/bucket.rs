//! A host whose evidence is in an S3-compatible store.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Instant;

use jiff::Timestamp;
use longhouse_proof::{BlobSource, Bundle, Digest, EvidenceTransfer, ProofOutcome};
use serde_json::json;

use super::proofs::{Host, RECEIPT, add, publisher, store_of};
use crate::servers::seaweed::{BUCKET, READER, Seaweed, WRITER};
use crate::world::{World, files_under};

fn named(prefix: &str, settings: &[(&str, &str)]) -> Vec<(String, String)> {
    settings.iter().map(|(name, value)| (format!("{prefix}{name}"), (*value).to_owned())).collect()
}

fn dedicated(endpoint: &str, secret: &str) -> Vec<(String, String)> {
    let settings =
        [("ENDPOINT", endpoint), ("BUCKET", BUCKET), ("ACCESS_KEY_ID", READER.0), ("SECRET_ACCESS_KEY", secret)];
    named("PROVIDER_CAPABILITY_BLOB_S3_", &settings)
}

#[test]
#[ignore = "needs SeaweedFS: lab/install-servers"]
fn evidence_is_published_read_tampered_with_and_deleted_with_aws_settings_unused() {
    let (mut server, machine, key) = (Seaweed::start(), publisher("the log"), Digest::of("the log").object_key());
    // These keys would work, and a request to this endpoint would be seen.
    let decoy = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", decoy.local_addr().unwrap());
    let keys = [("ACCESS_KEY_ID", WRITER.0), ("SECRET_ACCESS_KEY", WRITER.1), ("BUCKET", BUCKET)];
    let ambient = named("AWS_", &[&keys[..], &[("ENDPOINT_URL", &url), ("METADATA_ENDPOINT", &url)]].concat());
    let host_with = |settings| Host::start(World::new(), [ambient.clone(), settings].concat());
    let rejects = |host: &Host, answer: &str| {
        let ran = host.publish(&machine, &["--by-reference"]);
        assert!(ran.stderr.contains(answer), "{ran:?}");
        assert_eq!(host.json("/api/agents/provider-capability-proofs")["total"], 0);
    };
    let host = host_with(dedicated(&server.endpoint, READER.1));
    rejects(&host, "422 blob_missing");

    machine.run(&["proofs", "publish", "--stage", "staged"]);
    files_under(&machine.path("staged")).iter().for_each(|(key, bytes)| server.put(key.as_str(), bytes));
    rejects(&host_with(Vec::new()), "503 blob_store_unconfigured");
    rejects(&host_with(dedicated(&server.endpoint, "wrong")), "503 blob_store_unavailable");
    server.put(&key, b"the lag");
    rejects(&host, "422 blob_tampered");

    server.put(&key, b"the log");
    assert_eq!(host.publish(&machine, &["--by-reference"]).code, Some(0));
    assert_eq!((host.cell(), host.download("the log").1), (json!("verified"), "the log".into()));
    let seen = || (host.proof_status(), host.download("the log").0, host.audit().code);
    assert_eq!(seen(), (json!("pass"), 200, Some(0)));
    server.put(&key, b"the lag");
    assert_eq!(seen(), (json!("unacceptable_evidence"), 502, Some(1)));
    server.delete(&key);
    assert_eq!(seen(), (json!("unacceptable_evidence"), 404, Some(1)));
    server.stop();
    assert_eq!(seen(), (json!("evidence_unavailable"), 503, Some(1)));

    decoy.set_nonblocking(true).unwrap();
    assert_eq!(decoy.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

struct Objects(HashMap<Digest, Vec<u8>>);

impl BlobSource for Objects {
    fn open(&self, digest: Digest, _: Instant) -> io::Result<Option<Box<dyn Read + '_>>> {
        Ok(self.0.get(&digest).map(|bytes| Box::new(&bytes[..]) as _))
    }
}

/// Answers `GetObject` on loopback. Returns its endpoint, and the digest of each object that is asked for.
fn serve(objects: Arc<Objects>) -> (String, mpsc::Receiver<Digest>) {
    let (listener, (asked, reads)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let digest = head[0].split(' ').nth(1).unwrap().rsplit('/').next().unwrap().parse().unwrap();
            asked.send(digest).unwrap();
            let bytes = &objects.0[&digest];
            let fields = "connection: close\r\nlast-modified: Thu, 01 Jan 2026 00:00:00 GMT\r\netag: \"a\"";
            let head = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n{fields}\r\n\r\n", bytes.len());
            client.write_all(&[head.as_bytes(), bytes].concat()).unwrap();
        }
    });
    (endpoint, reads)
}

#[test]
fn of_ten_thousand_proofs_each_route_reads_only_its_candidates() {
    let log = |age: i64| format!("log {age}");
    let bundle = |ages: &[i64]| {
        let mut bundle = Bundle::new();
        for &age in ages {
            add(
                &mut bundle,
                if age == 0 { ProofOutcome::SemanticFail } else { ProofOutcome::Pass },
                age * 10,
                &log(age),
            );
        }
        bundle
    };
    let bundles: Vec<_> = Vec::from_iter(0..10_000).chunks(500).map(bundle).collect();
    let objects = || bundles.iter().flat_map(Bundle::blobs).map(|(digest, bytes)| (digest, bytes.to_vec()));
    let world = World::new();
    let mut store = store_of(&world).with_remote(Arc::new(Objects(objects().collect())));
    for bundle in &bundles {
        store.publish(bundle.to_json(EvidenceTransfer::Reference).unwrap().as_bytes(), "ci", Timestamp::now()).unwrap();
    }
    // The newest attempt failed, and the newest pass has since been tampered with.
    let (endpoint, reads) =
        serve(Arc::new(Objects(objects().chain([(Digest::of(log(1)), b"log 7".into())]).collect())));
    let host = Host::start(world, dedicated(&endpoint, READER.1));
    let assert_read = |ages: &[i64]| {
        let mut expected: Vec<_> = ages.iter().map(|&age| Digest::of(log(age))).chain([Digest::of(RECEIPT)]).collect();
        let mut read: Vec<_> = reads.try_iter().collect();
        expected.sort();
        read.sort();
        assert_eq!(read, expected);
    };

    assert_eq!(host.proof_status(), "pass");
    assert_read(&[1, 2]);
    assert_eq!(host.cell(), "verified");
    assert_read(&[1, 2]);
    assert_eq!(host.json("/api/agents/provider-capability-proofs?limit=4")["total"], 10_000);
    assert_read(&[0, 1, 2, 3]);
}
