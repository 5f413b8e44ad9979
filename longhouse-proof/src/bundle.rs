//! Proofs together with exactly the blobs that they cite, and the JSON in which they travel.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Artifacts, Attempt, Digest, Proof, Rejection, SCHEMA_VERSION};

/// The most JSON in one publication. A route should stop reading there.
pub const MAX_BODY_BYTES: usize = 2 << 20;
/// The most blobs in one bundle.
pub const MAX_BLOBS: usize = 512;
/// The most evidence in one bundle.
pub const MAX_EVIDENCE_BYTES: u64 = 50 << 20;

const BODY_LIMIT: &str = "2 MiB of JSON, inline evidence included";

pub(crate) type BlobMap = BTreeMap<Digest, Arc<[u8]>>;

/// Proofs and their evidence.
#[derive(Clone, Debug, Default)]
pub struct Bundle {
    pub(crate) proofs: Vec<Proof>,
    pub(crate) blobs: BlobMap,
}

/// How a publication's evidence gets to the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EvidenceTransfer {
    /// In the body. The host keeps it.
    Inline,
    /// The publisher has put each of [`Bundle::blobs`] at its [`Digest::object_key`] in the host's store.
    Reference,
}

impl Bundle {
    /// A bundle with no proofs.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes the proof of `attempt`, citing all of `artifacts`, and returns its id.
    pub fn add(&mut self, attempt: Attempt, artifacts: &Artifacts) -> Result<Digest, Rejection> {
        let proof = Proof::new(attempt, artifacts.items.iter().map(|(artifact, _)| artifact.clone()).collect())?;
        self.blobs.extend(artifacts.items.iter().map(|(artifact, bytes)| (artifact.sha256, Arc::clone(bytes))));
        let id = proof.id();
        self.proofs.push(proof);
        Ok(id)
    }

    /// Its proofs.
    pub fn proofs(&self) -> &[Proof] {
        &self.proofs
    }

    /// Its evidence, each blob once.
    pub fn blobs(&self) -> impl Iterator<Item = (Digest, &[u8])> {
        self.blobs.iter().map(|(digest, bytes)| (*digest, &bytes[..]))
    }

    /// The body of a publication, unless a host would refuse it for its size.
    pub fn to_json(&self, transfer: EvidenceTransfer) -> Result<String, Rejection> {
        self.check_size()?;
        let blob = |(sha256, bytes): (Digest, &[u8])| WireBlob {
            sha256,
            length: bytes.len() as u64,
            base64: (transfer == EvidenceTransfer::Inline).then(|| STANDARD.encode(bytes)),
        };
        let blobs: Vec<_> = self.blobs().map(blob).collect();
        let body = json!({"schema_version": SCHEMA_VERSION, "proofs": self.proofs, "blobs": blobs}).to_string();
        if body.len() > MAX_BODY_BYTES { Err(Rejection::TooLarge(BODY_LIMIT)) } else { Ok(body) }
    }

    pub(crate) fn check_size(&self) -> Result<(), Rejection> {
        check_size(self.blobs.values().map(|bytes| bytes.len() as u64))
    }
}

fn check_size(lengths: impl ExactSizeIterator<Item = u64>) -> Result<(), Rejection> {
    if lengths.len() > MAX_BLOBS {
        Err(Rejection::TooLarge("512 blobs"))
    } else if lengths.fold(0, u64::saturating_add) > MAX_EVIDENCE_BYTES {
        Err(Rejection::TooLarge("50 MiB of evidence"))
    } else {
        Ok(())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WireBundle {
    schema_version: u32,
    proofs: Vec<Value>,
    blobs: Vec<WireBlob>,
}

// Unknown fields are refused so that a publisher learns that a URL of its own is never followed.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct WireBlob {
    sha256: Digest,
    length: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    base64: Option<String>,
}

/// A publication in which all has been checked but its references.
pub(crate) struct Received {
    pub(crate) proofs: Vec<Proof>,
    pub(crate) inline: BlobMap,
    /// The length of each blob that is not inline.
    pub(crate) references: BTreeMap<Digest, u64>,
}

impl Received {
    pub(crate) fn parse(body: &[u8]) -> Result<Self, Rejection> {
        if body.len() > MAX_BODY_BYTES {
            return Err(Rejection::TooLarge(BODY_LIMIT));
        }
        let wire: WireBundle = serde_json::from_slice(body).map_err(Rejection::invalid)?;
        if wire.schema_version != SCHEMA_VERSION {
            return Err(Rejection::invalid(format!("this host reads only `schema_version` {SCHEMA_VERSION}")));
        }
        if wire.proofs.is_empty() {
            return Err(Rejection::invalid("it has no proofs"));
        }
        check_size(wire.blobs.iter().map(|blob| blob.length))?;
        let proofs = wire.proofs.into_iter().map(Proof::from_json).collect::<Result<Vec<_>, _>>()?;
        check_manifests(&proofs, &wire.blobs)?;

        let mut inline = BlobMap::new();
        let mut references = BTreeMap::new();
        for WireBlob { sha256, length, base64 } in wire.blobs {
            let Some(text) = base64 else {
                references.insert(sha256, length);
                continue;
            };
            let bytes = STANDARD.decode(text).ok();
            let bytes = bytes.filter(|bytes| bytes.len() as u64 == length && Digest::of(bytes) == sha256);
            inline.insert(sha256, bytes.ok_or(Rejection::BlobTampered(sha256))?.into());
        }
        if !inline.is_empty() && !references.is_empty() {
            return Err(Rejection::invalid("its blobs must be all inline or all by reference"));
        }
        Ok(Self { proofs, inline, references })
    }
}

fn check_manifests(proofs: &[Proof], blobs: &[WireBlob]) -> Result<(), Rejection> {
    let listed: BTreeMap<_, _> = blobs.iter().map(|blob| (blob.sha256, blob.length)).collect();
    if listed.len() < blobs.len() {
        return Err(Rejection::invalid("it lists a blob twice"));
    }
    let mut uncited: BTreeSet<_> = listed.keys().collect();
    for artifact in proofs.iter().flat_map(Proof::evidence) {
        match listed.get(&artifact.sha256) {
            None => return Err(Rejection::BlobMissing(artifact.sha256)),
            Some(&length) if length != artifact.length => return Err(Rejection::BlobTampered(artifact.sha256)),
            Some(_) => uncited.remove(&artifact.sha256),
        };
    }
    match uncited.first() {
        Some(digest) => Err(Rejection::invalid(format!("no proof cites the blob {digest}"))),
        None => Ok(()),
    }
}
