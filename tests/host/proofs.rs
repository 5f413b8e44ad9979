//! The codes and headers of the proof routes. `qualify/` follows evidence from publication to audit.

use longhouse_proof::{Bundle, Digest, EvidenceTransfer, ProofOutcome};
use serde_json::{Value, json};

use super::served::{Served, token};
use crate::qualify::proofs::add;
use crate::world::World;

const PROOFS: &str = "/api/agents/provider-capability-proofs";
const PUBLISH: &str = "/api/internal/provider-capability-proofs";
const CHART: &str = "/api/public/provider-certification";
pub(super) const LOG: &str = "the model heard the prompt";

/// One pass, with its evidence inline.
pub(super) fn bundle(seconds_ago: i64) -> String {
    let mut bundle = Bundle::new();
    add(&mut bundle, ProofOutcome::Pass, seconds_ago, LOG);
    bundle.to_json(EvidenceTransfer::Inline).unwrap()
}

fn evidence() -> String {
    format!("{PROOFS}/blobs/{}", Digest::of(LOG))
}

#[test]
fn a_host_with_no_publisher_has_no_such_route() {
    let world = World::new();
    let host = Served::start(&world);
    for caller in [host.stranger(), host.caller(&token(&world, "owner"))] {
        assert_eq!(caller.post(PUBLISH, bundle(1)).verdict(), "404 not_found");
    }
}

#[test]
fn a_proof_is_kept_once_and_strangers_see_its_level_alone() {
    let world = World::new();
    let (host, body) = (Served::start(&world), bundle(1));
    let (publisher, reader) =
        (host.caller(&token(&world, "publisher")), host.caller(&token(&world, "machine --read-all")));
    assert!(!host.stranger().get(CHART).text.contains(r#""state":"verified""#));

    let [first, second] = [(); 2].map(|()| publisher.post(PUBLISH, &body).json()["proof_ids"][0].take());
    let listing = reader.get(PROOFS).json();
    assert_eq!(json!([second, listing["proofs"][0]["proof_id"], listing["total"]]), json!([first, first, 1]));
    let download = reader.get(&evidence());
    assert!(download.text == LOG && download.header("content-disposition").starts_with("attachment"));

    let chart = host.stranger().get(CHART);
    assert!(chart.text.contains(r#""state":"verified""#));
    assert!(chart.header("cache-control").starts_with("public, max-age="));
    let producer = listing["proofs"][0]["proof"]["producer"].as_str().unwrap();
    for private in [producer, first.as_str().unwrap(), world.home().as_str(), &Digest::of(LOG).to_string()] {
        assert!(!chart.text.contains(private), "{private}");
    }
}

#[test]
fn a_bad_bundle_gets_its_code_and_none_of_it_is_kept() {
    let world = World::new();
    let (host, whole) = (Served::start(&world), bundle(1));
    let (publisher, reader) =
        (host.caller(&token(&world, "publisher")), host.caller(&token(&world, "machine --read-all")));
    let changed = |change: fn(&mut Value)| {
        let mut bundle = serde_json::from_str(&whole).unwrap();
        change(&mut bundle);
        bundle.to_string()
    };
    for (body, verdict) in [
        (whole[..whole.len() / 2].to_owned(), "400 bundle_invalid"),
        (changed(|bundle| bundle["blobs"][0]["base64"] = json!("b3RoZXI=")), "422 blob_tampered"),
        (changed(|bundle| drop(bundle["blobs"].as_array_mut().unwrap().pop())), "422 blob_missing"),
        (changed(|bundle| bundle["proofs"][0]["producer"] = json!("another")), "422 unacceptable_evidence"),
        (bundle(-86_400), "422 unacceptable_evidence"),
    ] {
        assert_eq!(publisher.post(PUBLISH, body).verdict(), verdict);
        assert_eq!(json!([reader.get(PROOFS).json()["total"], reader.get(&evidence()).status]), json!([0, 404]));
    }
    assert_eq!(publisher.post(PUBLISH, " ".repeat((2 << 20) + 1)).verdict(), "413 bundle_too_large");
}
