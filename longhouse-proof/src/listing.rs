use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::evaluate::integrity;
use crate::evidence::{BlobChecker, READ_TIMEOUT};
use crate::{Proof, ProofStore, Reason, SCHEMA_VERSION, StoreError};

/// The most proofs in a [`Listing`].
pub const MAX_LISTED: usize = 512;

/// The newest proofs.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ProofListing")]
#[non_exhaustive]
pub struct Listing {
    /// [`SCHEMA_VERSION`].
    pub schema_version: u32,
    /// Newest first.
    pub proofs: Vec<Listed>,
    /// How many are stored.
    pub total: usize,
    /// Whether some are left out.
    pub truncated: bool,
}

/// A stored proof, checked.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ListedProof")]
#[non_exhaustive]
pub struct Listed {
    /// The id that it is stored under.
    pub proof_id: String,
    /// The proof, unless it has been altered.
    pub proof: Option<Proof>,
    /// Whether it was made on this machine.
    pub local: bool,
    /// Whether it was published to this machine.
    pub published: bool,
    /// What is wrong with it or its evidence.
    pub reasons: Vec<Reason>,
}

impl ProofStore {
    /// The newest proofs, at most `limit` and [`MAX_LISTED`], shared evenly among providers so that
    /// a busy one hides no other. Only their evidence is read.
    pub fn list(&self, limit: usize, now: Timestamp) -> Result<Listing, StoreError> {
        let (rows, total) = self.snapshot(|| Ok((self.newest_by_provider(limit.min(MAX_LISTED))?, self.count()?)))?;
        let mut checker = BlobChecker::new(self, Some(READ_TIMEOUT));
        let mut proofs = Vec::with_capacity(rows.len());
        for stored in rows {
            let mut reasons = integrity(&stored, now);
            if let Some(proof) = &stored.proof {
                reasons.extend(checker.reasons(proof)?);
            }
            let local = stored.is_local;
            let published = stored.is_published;
            proofs.push(Listed { proof_id: stored.id, proof: stored.proof, local, published, reasons });
        }
        Ok(Listing { schema_version: SCHEMA_VERSION, truncated: proofs.len() < total, proofs, total })
    }
}
