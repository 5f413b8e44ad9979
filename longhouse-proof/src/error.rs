//! Errors. Those that a route can answer with have a stable code and an HTTP status.

use std::io;
use std::sync::Arc;

use camino::Utf8PathBuf;
use longhouse_core::ErrorCode;

use crate::Digest;

/// The local store could not be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// Its file or folder could not be made.
    #[error("cannot open the proof store {0}: {1}")]
    Open(Utf8PathBuf, #[source] io::Error),
    /// A later release wrote it.
    #[error("the proof store has format {0}, which is newer than this release; upgrade Longhouse")]
    TooNew(u32),
    /// SQLite failed.
    #[error("the proof store failed: {0}")]
    Database(#[source] Box<dyn std::error::Error + Send + Sync>),
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Database(error.into())
    }
}

/// Why a proof or a bundle was refused. Nothing of it was kept.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Rejection {
    /// It is not well formed.
    #[error("the bundle is not valid: {0}")]
    Invalid(#[source] Box<dyn std::error::Error + Send + Sync>),
    /// It is past a limit.
    #[error("a bundle may have at most {0}; split it, or keep less evidence")]
    TooLarge(&'static str),
    /// A proof's id is not the digest of its content.
    #[error("proof {0} has been altered: its content does not give its id")]
    Altered(Digest),
    /// A proof is dated after now.
    #[error("proof {0} is dated in the future; check the clock of the machine that made it")]
    FutureDated(Digest),
    /// A cited blob is not in the bundle, or not in the store that it refers to.
    #[error("evidence {0} is missing; include or upload it, and publish again")]
    BlobMissing(Digest),
    /// A blob has another length or digest than is cited.
    #[error("evidence {0} does not have the length and SHA-256 that are cited")]
    BlobTampered(Digest),
    /// The bundle has references, and there is no store to resolve them in.
    #[error("this host has no evidence store; publish inline, or set PROVIDER_CAPABILITY_BLOB_S3_* there")]
    BlobStoreUnconfigured,
    /// The store did not answer, or refused.
    #[error("the evidence store is unavailable, so try again later: {0}")]
    BlobStoreUnavailable(#[source] Arc<io::Error>),
    /// The local store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Rejection {
    /// A stable code for scripts.
    pub fn code(&self) -> ErrorCode {
        match self {
            Self::Invalid(_) => ErrorCode::BundleInvalid,
            Self::TooLarge(_) => ErrorCode::BundleTooLarge,
            Self::Altered(_) | Self::FutureDated(_) => ErrorCode::UnacceptableEvidence,
            Self::BlobMissing(_) => ErrorCode::BlobMissing,
            Self::BlobTampered(_) => ErrorCode::BlobTampered,
            Self::BlobStoreUnconfigured => ErrorCode::BlobStoreUnconfigured,
            Self::BlobStoreUnavailable(_) => ErrorCode::BlobStoreUnavailable,
            Self::Store(_) => ErrorCode::ProofStoreFailed,
        }
    }

    /// The HTTP status to answer with.
    pub fn status(&self) -> u16 {
        match self {
            Self::Invalid(_) => 400,
            Self::TooLarge(_) => 413,
            Self::Altered(_) | Self::FutureDated(_) => 422,
            Self::BlobMissing(_) => 422,
            Self::BlobTampered(_) => 422,
            Self::BlobStoreUnconfigured => 503,
            Self::BlobStoreUnavailable(_) => 503,
            Self::Store(_) => 500,
        }
    }

    pub(crate) fn invalid(why: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Invalid(why.into())
    }
}

/// Why evidence cannot be handed out.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DownloadError {
    /// No intact proof cites it, or it is gone.
    #[error("there is no such evidence")]
    Missing,
    /// It has changed.
    #[error("the stored evidence does not have the length and SHA-256 that are cited")]
    Tampered,
    /// It was published by reference, and there is no store now.
    #[error("the evidence is in a store that is not configured; set PROVIDER_CAPABILITY_BLOB_S3_*")]
    Unconfigured,
    /// The store did not answer, or refused.
    #[error("the evidence store is unavailable, so try again later: {0}")]
    Unavailable(#[source] Arc<io::Error>),
    /// The local store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl DownloadError {
    /// A stable code for scripts.
    pub fn code(&self) -> ErrorCode {
        match self {
            Self::Missing => ErrorCode::BlobMissing,
            Self::Tampered => ErrorCode::BlobTampered,
            Self::Unconfigured => ErrorCode::BlobStoreUnconfigured,
            Self::Unavailable(_) => ErrorCode::BlobStoreUnavailable,
            Self::Store(_) => ErrorCode::ProofStoreFailed,
        }
    }

    /// The HTTP status to answer with.
    pub fn status(&self) -> u16 {
        match self {
            Self::Missing => 404,
            Self::Tampered => 502,
            Self::Unconfigured => 503,
            Self::Unavailable(_) => 503,
            Self::Store(_) => 500,
        }
    }
}
