//! Checks blobs against what is cited, wherever they are.

use std::collections::HashMap;
use std::io::{self, Read};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::{Artifact, Digest, DownloadError, Proof, ProofStore, Reason, StoreError};

/// How long one read of the store may spend on referenced blobs.
pub(crate) const READ_TIMEOUT: Duration = Duration::from_secs(30);
/// How long one blob may take, where there is no limit for all of them.
const BLOB_TIMEOUT: Duration = Duration::from_secs(90);

/// A read-only store of evidence that was published by reference. It is not trusted: all that it
/// gives is checked.
pub trait BlobSource: Send + Sync {
    /// The blob's bytes, or `None` only if the store says that it has no such blob. Opening and
    /// reading must end, with an error if need be, by `deadline`.
    fn open(&self, digest: Digest, deadline: Instant) -> io::Result<Option<Box<dyn Read + '_>>>;
}

/// What is wrong with a blob, or with getting at it.
#[derive(Clone, Debug)]
pub(crate) enum BlobFault {
    Missing,
    Tampered,
    Unconfigured,
    Unavailable(Arc<io::Error>),
}

impl BlobFault {
    pub(crate) fn reason(&self) -> Reason {
        match self {
            Self::Missing => Reason::BlobMissing,
            Self::Tampered => Reason::BlobTampered,
            Self::Unconfigured => Reason::BlobStoreUnconfigured,
            Self::Unavailable(_) => Reason::BlobStoreUnavailable,
        }
    }
}

/// The blob checks of one request. Each blob is read at most once, and nothing outlives the request.
pub(crate) struct BlobChecker<'a> {
    store: &'a ProofStore,
    deadline: Option<Instant>,
    checked: HashMap<(Digest, u64), Result<(), BlobFault>>,
    /// Why the remote store failed. It is not asked again, or each blob would wait out a timeout.
    outage: Option<Arc<io::Error>>,
}

impl<'a> BlobChecker<'a> {
    pub(crate) fn new(store: &'a ProofStore, timeout: Option<Duration>) -> Self {
        let deadline = timeout.map(|timeout| Instant::now() + timeout);
        Self { store, deadline, checked: HashMap::new(), outage: None }
    }

    /// All that is wrong with a proof's evidence.
    pub(crate) fn reasons(&mut self, proof: &Proof) -> Result<Vec<Reason>, StoreError> {
        let mut reasons = Vec::new();
        for artifact in proof.evidence() {
            let key = (artifact.sha256, artifact.length);
            if !self.checked.contains_key(&key) {
                let result = self.read(artifact, None)?;
                self.checked.insert(key, result);
            }
            reasons.extend(self.checked[&key].as_ref().err().map(BlobFault::reason));
        }
        reasons.sort();
        reasons.dedup();
        Ok(reasons)
    }

    pub(crate) fn fetch(&mut self, artifact: &Artifact) -> Result<Result<Vec<u8>, BlobFault>, StoreError> {
        let mut bytes = Vec::new();
        Ok(self.read(artifact, Some(&mut bytes))?.map(|()| bytes))
    }

    fn read(&mut self, artifact: &Artifact, keep: Option<&mut Vec<u8>>) -> Result<Result<(), BlobFault>, StoreError> {
        let Artifact { sha256, length, .. } = *artifact;
        Ok(match self.store.inline_blob(sha256)? {
            Some(bytes) => verify(&bytes[..], sha256, length, keep),
            None if self.store.is_attested(sha256)? => self.remote(sha256, length, keep),
            None => Err(BlobFault::Missing),
        })
    }

    pub(crate) fn remote(&mut self, digest: Digest, length: u64, keep: Option<&mut Vec<u8>>) -> Result<(), BlobFault> {
        let source = self.store.remote().ok_or(BlobFault::Unconfigured)?;
        if let Some(why) = &self.outage {
            return Err(BlobFault::Unavailable(why.clone()));
        }
        let result = match source.open(digest, self.deadline.unwrap_or_else(|| Instant::now() + BLOB_TIMEOUT)) {
            Ok(Some(reader)) => verify(reader, digest, length, keep),
            Ok(None) => Err(BlobFault::Missing),
            Err(error) => Err(BlobFault::Unavailable(error.into())),
        };
        if let Err(BlobFault::Unavailable(why)) = &result {
            self.outage = Some(why.clone());
        }
        result
    }
}

/// Reads one byte more than is cited at most, however large the blob has become.
pub(crate) fn verify(
    reader: impl Read,
    digest: Digest,
    length: u64,
    keep: Option<&mut Vec<u8>>,
) -> Result<(), BlobFault> {
    let mut reader = reader.take(length.saturating_add(1));
    let found = match keep {
        Some(bytes) => reader.read_to_end(bytes).map(|read| (Digest::of(bytes), read as u64)),
        None => Digest::of_reader(reader),
    };
    match found {
        Ok(found) if found == (digest, length) => Ok(()),
        Ok(_) => Err(BlobFault::Tampered),
        // A transfer that breaks off says nothing about the blob.
        Err(error) => Err(BlobFault::Unavailable(error.into())),
    }
}

impl ProofStore {
    /// The checked bytes of a blob that an intact proof cites.
    ///
    /// They are a transcript's, so untrusted: serve them as an attachment, and only to an owner-capable token.
    pub fn download(&self, digest: Digest) -> Result<Vec<u8>, DownloadError> {
        let artifact = self.citation(digest)?.ok_or(DownloadError::Missing)?;
        BlobChecker::new(self, Some(READ_TIMEOUT)).fetch(&artifact)?.map_err(|fault| match fault {
            BlobFault::Missing => DownloadError::Missing,
            BlobFault::Tampered => DownloadError::Tampered,
            BlobFault::Unconfigured => DownloadError::Unconfigured,
            BlobFault::Unavailable(why) => DownloadError::Unavailable(why),
        })
    }
}
