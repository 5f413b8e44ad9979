//! The full check.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::evidence::{BlobChecker, BlobFault, verify};
use crate::{Digest, ProofStore, StoreError};

/// What an audit found.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Audit {
    /// How many records were rehashed.
    pub proofs: usize,
    /// How many blobs they cite.
    pub blobs: usize,
    /// The damage.
    pub findings: Vec<Finding>,
    /// The cited blobs that could not be reached, which is not damage.
    pub unchecked: Vec<Digest>,
    /// Why they could not.
    pub unchecked_because: Option<String>,
}

impl Audit {
    /// Whether everything was checked, and is intact.
    pub fn is_clean(&self) -> bool {
        self.findings.is_empty() && self.unchecked.is_empty()
    }
}

/// One piece of damage. A name that is read from a damaged store is text, and may be no digest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "AuditFinding")]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields only name what is damaged")]
pub enum Finding {
    /// A record does not give its id, or is not indexed as what it says.
    AlteredRecord { proof_id: String },
    /// A proof came here, and its record is gone.
    MissingRecord { proof_id: String },
    /// Nothing says that a proof was made or published here.
    MissingPublication { proof_id: String },
    /// A cited blob is gone. `proof_id` is the first proof that cites it.
    MissingEvidence { sha256: Digest, proof_id: Digest },
    /// A cited blob has changed. `proof_id` is the first proof that cites it.
    TamperedEvidence { sha256: Digest, proof_id: Digest },
    /// No intact proof cites a local blob.
    OrphanedBlob { sha256: String, intact: bool },
}

/// The first proof that cites each blob, by the blob's digest and length.
type Cited = BTreeMap<(Digest, u64), Digest>;

impl ProofStore {
    /// Rehashes every record and every blob, however old. It changes nothing.
    pub fn audit(&self) -> Result<Audit, StoreError> {
        self.snapshot(|| {
            let mut audit = Audit::default();
            let cited = self.audit_records(&mut audit)?;
            self.audit_cited_blobs(&cited, &mut audit)?;
            self.audit_other_blobs(&cited, &mut audit)?;
            Ok(audit)
        })
    }

    fn audit_records(&self, audit: &mut Audit) -> Result<Cited, StoreError> {
        let mut cited = Cited::new();
        self.each_proof(|stored| {
            audit.proofs += 1;
            let mut is_intact = stored.proof.is_some();
            if let Some(proof) = &stored.proof {
                for artifact in proof.evidence() {
                    cited.entry((artifact.sha256, artifact.length)).or_insert(proof.id());
                    is_intact &= self.is_indexed(artifact.sha256, proof.id())?;
                }
            }
            if !is_intact {
                audit.findings.push(Finding::AlteredRecord { proof_id: stored.id.clone() });
            }
            if !stored.is_local && !stored.is_published {
                audit.findings.push(Finding::MissingPublication { proof_id: stored.id });
            }
            Ok(())
        })?;
        audit.findings.extend(self.lost_proofs()?.into_iter().map(|proof_id| Finding::MissingRecord { proof_id }));
        Ok(cited)
    }

    fn audit_cited_blobs(&self, cited: &Cited, audit: &mut Audit) -> Result<(), StoreError> {
        audit.blobs = cited.len();
        let mut checker = BlobChecker::new(self, None);
        for (&(sha256, length), &proof_id) in cited {
            // A blob may be both inline and in the remote store. Readers need one; an audit checks both.
            let inline = self.inline_blob(sha256)?.map(|bytes| verify(&bytes[..], sha256, length, None));
            let remote = self.is_attested(sha256)?.then(|| checker.remote(sha256, length, None));
            let nowhere = (inline.is_none() && remote.is_none()).then_some(Err(BlobFault::Missing));
            for fault in [inline, remote, nowhere].into_iter().flatten().filter_map(Result::err) {
                let mut unchecked = |why| {
                    audit.unchecked.push(sha256);
                    audit.unchecked_because = Some(why);
                };
                match fault {
                    BlobFault::Missing => audit.findings.push(Finding::MissingEvidence { sha256, proof_id }),
                    BlobFault::Tampered => audit.findings.push(Finding::TamperedEvidence { sha256, proof_id }),
                    BlobFault::Unconfigured => unchecked("no evidence store is configured".to_owned()),
                    BlobFault::Unavailable(cause) => unchecked(cause.to_string()),
                }
            }
        }
        Ok(())
    }

    fn audit_other_blobs(&self, cited: &Cited, audit: &mut Audit) -> Result<(), StoreError> {
        for name in self.inline_blob_names()? {
            let intact = match name.parse::<Digest>() {
                Ok(digest) if cited.range((digest, 0)..=(digest, u64::MAX)).next().is_some() => continue,
                Ok(digest) => self.inline_blob(digest)?.is_some_and(|bytes| Digest::of(bytes) == digest),
                Err(_) => false,
            };
            audit.findings.push(Finding::OrphanedBlob { sha256: name, intact });
        }
        Ok(())
    }
}
