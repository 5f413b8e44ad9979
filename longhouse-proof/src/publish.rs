//! The ways in and out of a store. A bundle is kept whole or not at all.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::time::Duration;

use jiff::Timestamp;
use longhouse_core::ProviderId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::bundle::Received;
use crate::evidence::{BlobChecker, BlobFault};
use crate::store::Origin;
use crate::{Bundle, Digest, Proof, ProofStore, Rejection};

/// How long the references of one publication may take to check.
const REFERENCES_TIMEOUT: Duration = Duration::from_secs(90);

/// The receipt for a bundle. Sending the bundle again gives the same one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Accepted {
    /// Its proofs, in order.
    pub proof_ids: Vec<Digest>,
}

impl ProofStore {
    /// The proof that was last made on this machine of each claim, failures too, for every provider or
    /// `only` one. Proofs that share their evidence share a bundle.
    pub fn newest_local(&self, only: Option<&ProviderId>) -> Result<Vec<Bundle>, Rejection> {
        let mut proofs = self.last_made_here()?;
        proofs.retain(|proof| only.is_none_or(|only| *only == proof.attempt().subject.provider));
        let bundle = |alike: &[crate::Proof]| self.bundle(&alike.iter().map(|proof| proof.id()).collect::<Vec<_>>());
        proofs.chunk_by(|a, b| a.evidence() == b.evidence()).map(bundle).collect()
    }

    /// Keeps proofs that were made on this machine. They count here without publication.
    pub fn record(&mut self, bundle: &Bundle, now: Timestamp) -> Result<Accepted, Rejection> {
        bundle.check_size()?;
        let accepted = accept(&bundle.proofs, now)?;
        self.insert(&bundle.proofs, &bundle.blobs, &BTreeMap::new(), Origin::Local, now)?;
        Ok(accepted)
    }

    /// Checks and keeps the body of a publication, from a `publisher` that the caller has authenticated.
    ///
    /// Publishing a bundle again also restores what has been damaged of it here.
    pub fn publish(&mut self, body: &[u8], publisher: &str, now: Timestamp) -> Result<Accepted, Rejection> {
        let received = Received::parse(body)?;
        let accepted = accept(&received.proofs, now)?;
        let mut checker = BlobChecker::new(self, Some(REFERENCES_TIMEOUT));
        for (&digest, &length) in &received.references {
            checker.remote(digest, length, None).map_err(|fault| rejection(fault, digest))?;
        }
        self.insert(&received.proofs, &received.inline, &received.references, Origin::Publisher(publisher), now)?;
        Ok(accepted)
    }

    /// The stored proofs with these ids and their evidence, checked, for publishing elsewhere.
    pub fn bundle(&self, ids: &[Digest]) -> Result<Bundle, Rejection> {
        let mut bundle = Bundle::new();
        let mut checker = BlobChecker::new(self, Some(REFERENCES_TIMEOUT));
        for &id in ids {
            let stored = self.proof(id)?.ok_or_else(|| Rejection::invalid(format!("there is no proof {id}")))?;
            let proof = stored.proof.ok_or(Rejection::Altered(id))?;
            for artifact in proof.evidence() {
                if let Entry::Vacant(place) = bundle.blobs.entry(artifact.sha256) {
                    let bytes = checker.fetch(artifact)?.map_err(|fault| rejection(fault, artifact.sha256))?;
                    place.insert(bytes.into());
                }
            }
            bundle.proofs.push(proof);
            bundle.check_size()?;
        }
        Ok(bundle)
    }
}

fn accept(proofs: &[Proof], now: Timestamp) -> Result<Accepted, Rejection> {
    match proofs.iter().find(|proof| proof.is_future_dated(now)) {
        Some(proof) => Err(Rejection::FutureDated(proof.id())),
        None => Ok(Accepted { proof_ids: proofs.iter().map(Proof::id).collect() }),
    }
}

fn rejection(fault: BlobFault, digest: Digest) -> Rejection {
    match fault {
        BlobFault::Missing => Rejection::BlobMissing(digest),
        BlobFault::Tampered => Rejection::BlobTampered(digest),
        BlobFault::Unconfigured => Rejection::BlobStoreUnconfigured,
        BlobFault::Unavailable(why) => Rejection::BlobStoreUnavailable(why),
    }
}
