//! Proofs of what a provider's CLI can do, their store, and the one evaluation that turns them into
//! levels. This crate names no provider, runs no CLI, reads no wall clock and changes no proof.
//!
//! | to | use |
//! | --- | --- |
//! | keep what a qualification found | [`Bundle::add`], [`ProofStore::record`] |
//! | send it to a host | [`ProofStore::bundle`], [`Bundle::to_json`], [`ProofStore::publish`] |
//! | show levels | [`ProofStore::evaluate`] |
//! | refuse what is known to be broken | [`ProofStore::restrict`] |
//! | look at proofs | [`ProofStore::list`], [`ProofStore::download`], [`ProofStore::audit`] |
//!
//! Every call blocks. Authentication is the caller's job.

mod artifacts;
mod audit;
mod bundle;
mod digest;
mod error;
mod evaluate;
mod evidence;
mod listing;
mod publish;
mod record;
mod requirement;
#[cfg(feature = "s3")]
mod s3;
mod store;
mod withdrawal;

pub use artifacts::Artifacts;
pub use audit::{Audit, Finding};
pub use bundle::{Bundle, EvidenceTransfer, MAX_BLOBS, MAX_BODY_BYTES, MAX_EVIDENCE_BYTES};
pub use digest::Digest;
pub use error::{DownloadError, Rejection, StoreError};
pub use evaluate::{
    Cell, CellRequirement, CellState, Certification, Diagnostic, Evaluation, Latest, ProofStatus, ProviderChart,
    Reason, Verdict,
};
pub use evidence::BlobSource;
pub use listing::{Listed, Listing, MAX_LISTED};
pub use publish::Accepted;
pub use record::{Artifact, Attempt, Claim, EvidenceClass, Proof, ProofOutcome, SCHEMA_VERSION, Subject};
pub use requirement::{Criteria, Requirement, capability_name};
#[cfg(feature = "s3")]
pub use s3::{S3Blobs, S3ConfigError};
pub use store::ProofStore;
pub use withdrawal::Restricted;
