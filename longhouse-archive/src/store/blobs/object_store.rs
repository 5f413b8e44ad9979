//! The archive's part of a bucket.

use std::io::{self, Read};
use std::sync::Arc;
use std::time::{Duration, Instant};

use longhouse_core::Environment;
use longhouse_store::Bucket;

use crate::error::{Error, Result};

const VARIABLES: &str = "LONGHOUSE_S3_";
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(in crate::store) struct ObjectStore {
    bucket: Arc<Bucket>,
    prefix: String,
}

impl ObjectStore {
    pub(in crate::store) fn new(url: &str, environment: &Environment) -> Result<Self> {
        let path =
            url.strip_prefix("s3://").ok_or_else(|| Error::Store("give the bucket as s3://BUCKET/PREFIX".into()))?;
        let (name, prefix) = path.split_once('/').unwrap_or((path, ""));
        let setting =
            |end: &str| if end == "BUCKET" { Some(name) } else { environment.variable(&format!("{VARIABLES}{end}")) };
        let bucket = Bucket::new(VARIABLES, setting).map_err(|error| Error::Store(error.into()))?;
        Ok(Self { bucket: Arc::new(bucket), prefix: prefix.to_owned() })
    }

    /// Takes keys with their content.
    pub(super) fn put_all(&self, objects: impl IntoIterator<Item = (String, Vec<u8>)>) -> Result<()> {
        let objects = objects.into_iter().map(|(key, bytes)| (self.path(&key), bytes));
        self.bucket.put_all(objects, REQUEST_TIMEOUT).map_err(unavailable)
    }

    pub(super) fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        let found = self.bucket.get(&self.path(key), Instant::now() + REQUEST_TIMEOUT).map_err(unavailable)?;
        let Some(mut object) = found else { return Ok(None) };
        let mut bytes = Vec::new();
        object.read_to_end(&mut bytes).map_err(unavailable)?;
        Ok(Some(bytes))
    }

    pub(super) fn delete(&self, key: &str) -> Result<()> {
        self.bucket.delete(&self.path(key), Instant::now() + REQUEST_TIMEOUT).map_err(unavailable)
    }

    /// An empty prefix gives a leading slash, which the client drops.
    fn path(&self, key: &str) -> String {
        format!("{}/{key}", self.prefix)
    }
}

fn unavailable(error: io::Error) -> Error {
    Error::Unavailable(error.into())
}
