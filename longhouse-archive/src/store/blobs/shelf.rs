//! The archive's part of a bucket.

use std::io::{self, Read};
use std::sync::Arc;
use std::time::{Duration, Instant};

use longhouse_core::Environment;
use longhouse_store::Bucket;

use crate::error::{Error, Result};

const VARIABLES: &str = "LONGHOUSE_S3_";
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(in crate::store) struct Shelf {
    bucket: Arc<Bucket>,
    prefix: String,
}

impl Shelf {
    pub(in crate::store) fn new(url: &str, environment: &Environment) -> Result<Self> {
        let path =
            url.strip_prefix("s3://").ok_or_else(|| Error::Store("give the bucket as s3://BUCKET/PREFIX".into()))?;
        let (name, prefix) = path.split_once('/').unwrap_or((path, ""));
        let setting =
            |end: &str| if end == "BUCKET" { Some(name) } else { environment.variable(&format!("{VARIABLES}{end}")) };
        let bucket = Bucket::new(VARIABLES, setting).map_err(|error| Error::Store(error.into()))?;
        Ok(Self { bucket: Arc::new(bucket), prefix: prefix.to_owned() })
    }

    pub(super) fn put(&self, key: &str, bytes: &[u8]) -> Result<()> {
        self.bucket.put(&self.path(key), bytes.to_vec(), Instant::now() + PATIENCE).map_err(unavailable)
    }

    pub(super) fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        let object = self.bucket.get(&self.path(key), Instant::now() + PATIENCE).map_err(unavailable)?;
        let mut bytes = Vec::new();
        Ok(object.map(|mut object| object.read_to_end(&mut bytes)).transpose().map_err(unavailable)?.map(|_| bytes))
    }

    pub(super) fn delete(&self, key: &str) -> Result<()> {
        self.bucket.delete(&self.path(key), Instant::now() + PATIENCE).map_err(unavailable)
    }

    /// The client drops an empty step.
    fn path(&self, key: &str) -> String {
        format!("{}/{key}", self.prefix)
    }
}

fn unavailable(error: io::Error) -> Error {
    Error::Unavailable(error.into())
}
