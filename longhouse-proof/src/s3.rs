//! Referenced evidence in an S3-compatible bucket.

use std::io::{self, Cursor, Read};
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use longhouse_core::Environment;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::{ClientOptions, ObjectStoreExt, RetryConfig};
use tokio::runtime::{Builder, Handle, Runtime};

use crate::{BlobSource, Digest};

const PREFIX: &str = "PROVIDER_CAPABILITY_BLOB_S3_";
const DEFAULT_REGION: &str = "us-east-1";

/// A bucket that holds evidence at [`Digest::object_key`]. Only `GetObject` is ever sent to it.
///
/// It blocks, so async code must use it from a blocking thread.
pub struct S3Blobs {
    bucket: AmazonS3,
    handle: Handle,
    runtime: Option<Runtime>,
}

/// The `PROVIDER_CAPABILITY_BLOB_S3_*` variables are set wrongly.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum S3ConfigError {
    /// Some are set, and this one is not.
    #[error("{PREFIX}{0} is not set; set it, or unset every {PREFIX}* variable")]
    Missing(&'static str),
    /// This one cannot be used.
    #[error("{PREFIX}{0} must be {1}")]
    Malformed(&'static str, &'static str),
    /// The client could not be made.
    #[error("cannot set up the evidence store: {0}")]
    Client(#[source] Box<dyn std::error::Error + Send + Sync>),
}

impl S3Blobs {
    /// The store that `PROVIDER_CAPABILITY_BLOB_S3_{ENDPOINT,BUCKET,REGION,ACCESS_KEY_ID,SECRET_ACCESS_KEY}`
    /// describe, or `None` if none of them is set. No `AWS_*` variable, profile or instance role is ever used.
    pub fn from_environment(environment: &Environment) -> Result<Option<Self>, S3ConfigError> {
        let optional = |name: &str| environment.variable(&format!("{PREFIX}{name}"));
        if ["ENDPOINT", "BUCKET", "REGION", "ACCESS_KEY_ID", "SECRET_ACCESS_KEY"].map(optional) == [None; 5] {
            return Ok(None);
        }
        // The client panics when it signs with text that does not fit in a URL or a header.
        let setting = |name, fits: fn(&str) -> bool, rule| match optional(name) {
            Some(value) if fits(value) => Ok(value),
            Some(_) => Err(S3ConfigError::Malformed(name, rule)),
            None => Err(S3ConfigError::Missing(name)),
        };
        let (name_rule, key_rule) = ("letters, digits, dots and dashes", "printable ASCII, with no spaces");
        let endpoint = origin(optional("ENDPOINT").ok_or(S3ConfigError::Missing("ENDPOINT"))?)
            .ok_or(S3ConfigError::Malformed("ENDPOINT", "http:// or https://, a host, and perhaps a port"))?;
        let region = optional("REGION").map_or(Ok(DEFAULT_REGION), |_| setting("REGION", is_name, name_rule))?;
        let client = ClientOptions::new().with_allow_http(endpoint.starts_with("http://")).with_timeout_disabled();
        let retry = RetryConfig { max_retries: 2, retry_timeout: Duration::from_secs(10), ..RetryConfig::default() };
        // With both keys set, the client looks nowhere else for credentials.
        let builder = AmazonS3Builder::new()
            .with_endpoint(endpoint)
            .with_bucket_name(setting("BUCKET", is_name, name_rule)?)
            .with_region(region)
            .with_access_key_id(setting("ACCESS_KEY_ID", is_key, key_rule)?)
            .with_secret_access_key(setting("SECRET_ACCESS_KEY", is_key, key_rule)?)
            .with_client_options(client)
            .with_retry(retry);
        let bucket = builder.build().map_err(|error| S3ConfigError::Client(error.into()))?;
        let runtime = Builder::new_multi_thread().worker_threads(1).thread_name("proof evidence").enable_all().build();
        let runtime = runtime.map_err(|error| S3ConfigError::Client(error.into()))?;
        Ok(Some(Self { bucket, handle: runtime.handle().clone(), runtime: Some(runtime) }))
    }

    fn wait<T>(&self, deadline: Instant, work: impl Future<Output = T>) -> io::Result<T> {
        let result = self.handle.block_on(async { tokio::time::timeout_at(deadline.into(), work).await });
        result.map_err(|_| io::Error::new(io::ErrorKind::TimedOut, "it did not answer in time"))
    }
}

fn is_name(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte))
}

fn is_key(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_graphic())
}

/// The endpoint without its last slash, if it is only a scheme, a host and perhaps a port.
fn origin(endpoint: &str) -> Option<String> {
    let url = url::Url::parse(endpoint).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let origin = url.origin().ascii_serialization();
    let has_plain_host = url.domain().is_none_or(is_name);
    (has_plain_host && url.as_str() == format!("{origin}/")).then_some(origin)
}

impl Drop for S3Blobs {
    fn drop(&mut self) {
        // Dropping a runtime panics in async code, where a server is likely to let go of this.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl BlobSource for S3Blobs {
    fn open(&self, digest: Digest, deadline: Instant) -> io::Result<Option<Box<dyn Read + '_>>> {
        match self.wait(deadline, self.bucket.get(&digest.object_key().into()))? {
            Ok(object) => {
                let chunks = object.into_stream().map(|chunk| chunk.map(Vec::from)).boxed();
                Ok(Some(Box::new(Download { store: self, deadline, chunks, chunk: Cursor::default() })))
            }
            // A wrong bucket or endpoint is a 404 too, and says nothing about the blob.
            Err(error @ object_store::Error::NotFound { .. }) if error.to_string().contains("NoSuchKey") => Ok(None),
            Err(error) => Err(io::Error::other(error)),
        }
    }
}

struct Download<'a> {
    store: &'a S3Blobs,
    deadline: Instant,
    chunks: BoxStream<'static, object_store::Result<Vec<u8>>>,
    chunk: Cursor<Vec<u8>>,
}

impl Read for Download<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.position() == self.chunk.get_ref().len() as u64 {
            let Some(chunk) = self.store.wait(self.deadline, self.chunks.next())? else { return Ok(0) };
            self.chunk = Cursor::new(chunk.map_err(io::Error::other)?);
        }
        self.chunk.read(buffer)
    }
}
