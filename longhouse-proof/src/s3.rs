//! Referenced evidence in an S3-compatible bucket.

use std::io::{self, Read};
use std::time::Instant;

use longhouse_core::Environment;
use longhouse_store::Bucket;
pub use longhouse_store::BucketError as S3ConfigError;

use crate::{BlobSource, Digest};

const PREFIX: &str = "PROVIDER_CAPABILITY_BLOB_S3_";

/// A bucket that holds evidence at [`Digest::object_key`]. Only `GetObject` is ever sent to it.
///
/// It blocks, so async code must use it from a blocking thread.
pub struct S3Blobs(Bucket);

impl S3Blobs {
    /// The store that `PROVIDER_CAPABILITY_BLOB_S3_{ENDPOINT,BUCKET,REGION,ACCESS_KEY_ID,SECRET_ACCESS_KEY}`
    /// describe, or `None` if none of them is set. No `AWS_*` variable, profile or instance role is ever used.
    pub fn from_environment(environment: &Environment) -> Result<Option<Self>, S3ConfigError> {
        let setting = |name: &str| environment.variable(&format!("{PREFIX}{name}"));
        let is_set = Bucket::SETTINGS.iter().any(|name| setting(name).is_some());
        is_set.then(|| Bucket::new(PREFIX, setting).map(Self)).transpose()
    }
}

impl BlobSource for S3Blobs {
    fn open(&self, digest: Digest, deadline: Instant) -> io::Result<Option<Box<dyn Read + '_>>> {
        Ok(self.0.get(&digest.object_key(), deadline)?.map(|object| Box::new(object) as _))
    }
}
