//! An S3-compatible bucket, reached with its own keys and never with ambient ones.

use std::io::{self, Cursor, Read};
use std::time::{Duration, Instant};

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::{ClientOptions, ObjectStoreExt, RetryConfig};
use tokio::runtime::{Builder, Handle, Runtime};

use crate::Cause;

const DEFAULT_REGION: &str = "us-east-1";
const PUTS_AT_ONCE: usize = 16;

/// One bucket. Any number of threads can share it.
pub struct Bucket {
    client: AmazonS3,
    handle: Handle,
    runtime: Option<Runtime>,
}

/// The variables that describe a bucket are set wrongly.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BucketError {
    /// This one is needed.
    #[error("{0} is not set; the store needs an endpoint, a bucket and both keys")]
    Missing(String),
    /// This one cannot be used.
    #[error("{0} must be {1}")]
    Malformed(String, &'static str),
    /// The client could not be made.
    #[error("cannot set up the store: {0}")]
    Client(#[source] Cause),
}

impl Bucket {
    /// The ends of the variables' names. The region may be left out.
    pub const SETTINGS: [&str; 5] = ["ENDPOINT", "BUCKET", "REGION", "ACCESS_KEY_ID", "SECRET_ACCESS_KEY"];

    /// The bucket that these [`SETTINGS`](Self::SETTINGS) describe. Errors name them with `prefix`.
    pub fn new<'a>(prefix: &str, optional: impl Fn(&str) -> Option<&'a str>) -> Result<Self, BucketError> {
        // The client panics when it signs with text that does not fit in a URL or a header.
        let setting = |name, fits: fn(&str) -> bool, rule| match optional(name) {
            Some(value) if fits(value) => Ok(value),
            Some(_) => Err(BucketError::Malformed(format!("{prefix}{name}"), rule)),
            None => Err(BucketError::Missing(format!("{prefix}{name}"))),
        };
        let name_rule = "letters, digits, dots and dashes";
        let key_rule = "printable ASCII, with no spaces";
        let endpoint = setting("ENDPOINT", is_origin, "http:// or https://, a host, and perhaps a port")?;
        let region = optional("REGION").map_or(Ok(DEFAULT_REGION), |_| setting("REGION", is_name, name_rule))?;
        let options = ClientOptions::new().with_allow_http(endpoint.starts_with("http://")).with_timeout_disabled();
        let retry = RetryConfig { max_retries: 2, retry_timeout: Duration::from_secs(10), ..RetryConfig::default() };
        // With both keys set, the client looks nowhere else for credentials.
        let builder = AmazonS3Builder::new()
            .with_endpoint(endpoint.trim_end_matches('/'))
            .with_bucket_name(setting("BUCKET", is_name, name_rule)?)
            .with_region(region)
            .with_access_key_id(setting("ACCESS_KEY_ID", is_key, key_rule)?)
            .with_secret_access_key(setting("SECRET_ACCESS_KEY", is_key, key_rule)?)
            // Otherwise even one object is removed by `DeleteObjects`, which some stores lack.
            .with_disable_bulk_delete(true)
            .with_client_options(options)
            .with_retry(retry);
        let client = builder.build().map_err(|error| BucketError::Client(error.into()))?;
        let runtime = Builder::new_multi_thread().worker_threads(1).thread_name("bucket").enable_all().build();
        let runtime = runtime.map_err(|error| BucketError::Client(error.into()))?;
        Ok(Self { client, handle: runtime.handle().clone(), runtime: Some(runtime) })
    }

    /// The content of an object, or `None` if the bucket says that it has none.
    pub fn get(&self, key: &str, deadline: Instant) -> io::Result<Option<impl Read + use<'_>>> {
        match self.wait(deadline, self.client.get(&key.into()))? {
            Ok(object) => {
                let chunks = object.into_stream().map(|chunk| chunk.map(Vec::from)).boxed();
                Ok(Some(Download { bucket: self, deadline, chunks, chunk: Cursor::default() }))
            }
            Err(error) if is_absent(&error) => Ok(None),
            Err(error) => Err(io::Error::other(error)),
        }
    }

    /// Writes an object. It is durable when this returns.
    pub fn put(&self, key: &str, content: Vec<u8>, deadline: Instant) -> io::Result<()> {
        self.wait(deadline, self.client.put(&key.into(), content.into()))?.map(drop).map_err(io::Error::other)
    }

    /// Writes objects, given as keys with their content, several at a time. Each has `timeout` from its start.
    /// All are durable when this returns `Ok`.
    pub fn put_all(&self, objects: impl IntoIterator<Item = (String, Vec<u8>)>, timeout: Duration) -> io::Result<()> {
        let put = |(key, content): (String, Vec<u8>)| async move {
            let key = key.into();
            let answer = by_deadline(Instant::now() + timeout, self.client.put(&key, content.into())).await?;
            answer.map(drop).map_err(io::Error::other)
        };
        self.handle.block_on(stream::iter(objects).map(put).buffer_unordered(PUTS_AT_ONCE).try_collect())
    }

    /// Removes an object, if it is there.
    pub fn delete(&self, key: &str, deadline: Instant) -> io::Result<()> {
        match self.wait(deadline, self.client.delete(&key.into()))? {
            Ok(()) => Ok(()),
            Err(error) if is_absent(&error) => Ok(()),
            Err(error) => Err(io::Error::other(error)),
        }
    }

    fn wait<T>(&self, deadline: Instant, work: impl Future<Output = T>) -> io::Result<T> {
        self.handle.block_on(by_deadline(deadline, work))
    }
}

async fn by_deadline<T>(deadline: Instant, work: impl Future<Output = T>) -> io::Result<T> {
    let result = tokio::time::timeout_at(deadline.into(), work).await;
    result.map_err(|_| io::Error::new(io::ErrorKind::TimedOut, "it did not answer in time"))
}

/// A wrong bucket or endpoint is a 404 too, and says nothing about the object. The client gives
/// S3's error code only as a part of its message.
fn is_absent(error: &object_store::Error) -> bool {
    matches!(error, object_store::Error::NotFound { .. }) && error.to_string().contains("NoSuchKey")
}

fn is_name(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte))
}

fn is_key(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_graphic())
}

/// Whether it is only a scheme, a host and perhaps a port.
fn is_origin(endpoint: &str) -> bool {
    is_key(endpoint)
        && url::Url::parse(endpoint).is_ok_and(|url| {
            let is_bare = url.as_str() == format!("{}/", url.origin().ascii_serialization());
            matches!(url.scheme(), "http" | "https") && url.domain().is_none_or(is_name) && is_bare
        })
}

impl Drop for Bucket {
    fn drop(&mut self) {
        // Dropping a runtime panics in async code, where a server is likely to let go of this.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl std::fmt::Debug for Bucket {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Bucket").finish_non_exhaustive()
    }
}

struct Download<'a> {
    bucket: &'a Bucket,
    deadline: Instant,
    chunks: BoxStream<'static, object_store::Result<Vec<u8>>>,
    chunk: Cursor<Vec<u8>>,
}

impl Read for Download<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.position() == self.chunk.get_ref().len() as u64 {
            let Some(chunk) = self.bucket.wait(self.deadline, self.chunks.next())? else { return Ok(0) };
            self.chunk = Cursor::new(chunk.map_err(io::Error::other)?);
        }
        self.chunk.read(buffer)
    }
}
