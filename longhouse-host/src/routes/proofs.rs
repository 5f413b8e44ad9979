//! Publishing proofs, and reading the levels and the evidence.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::http::header::CACHE_CONTROL;
use axum::response::IntoResponse;
use camino::Utf8PathBuf;
use jiff::Timestamp;
use longhouse_agent::Machine;
use longhouse_proof::{BlobSource, Certification, Criteria, Digest, Evaluation, MAX_LISTED, ProofStore};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::{Access, ApiError, Call, Nothing, Raw, Result, Route, attachment, json};
use crate::{Error, HostStore, OwnerId, TokenKind, lock};

const CHART_LIFETIME: Duration = Duration::from_secs(60);

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::post("/api/internal/provider-capability-proofs", Access::Local(&[TokenKind::Publisher]), publish)
            .about("Publish a bundle of proofs, whole or not at all", "Accepted")
            .too_large("bundle_too_large"),
        Route::get("/api/agents/provider-capability-proofs", Access::LOCAL_READERS, list)
            .about("The newest proofs, shared evenly among providers", "ProofListing"),
        Route::get("/api/agents/provider-capability-proofs/blobs/{sha256}", Access::LOCAL_READERS, download)
            .about("Evidence that a proof cites, checked", "application/octet-stream"),
        Route::get("/api/agents/provider-capabilities", Access::LOCAL_READERS, diagnostic)
            .about("A verdict on every requirement", "Diagnostic"),
        Route::get("/api/public/provider-certification", Access::Open, chart)
            .about("The capability chart, at most 60 seconds old", "Certification"),
        Route::post("/api/proofs/audit", Access::LOCAL_OWNER, audit).about("Hash every proof and blob again", "Audit"),
    ]
}

pub(crate) struct Proofs {
    file: Utf8PathBuf,
    criteria: Criteria,
    remote: Option<Arc<dyn BlobSource>>,
    /// A failure is kept too, so that strangers cannot make us evaluate more than once a minute.
    chart: Mutex<Option<(Instant, Result<Certification>)>>,
}

impl Proofs {
    pub(crate) fn new(machine: &Machine) -> Result<Self, Error> {
        Ok(Self {
            file: machine.proofs_file(),
            criteria: machine.criteria(),
            remote: remote(machine)?,
            chart: Mutex::default(),
        })
    }

    pub(crate) fn has_publisher(&self, store: &HostStore) -> Result<bool> {
        let now = Timestamp::now();
        Ok(store.tokens(OwnerId::LOCAL)?.iter().any(|token| token.kind == TokenKind::Publisher && token.is_valid(now)))
    }

    fn resolving(&self, store: ProofStore) -> ProofStore {
        self.remote.clone().into_iter().fold(store, ProofStore::with_remote)
    }

    fn reader(&self) -> Result<ProofStore> {
        Ok(self.resolving(ProofStore::open_to_read(&self.file)?))
    }

    fn evaluate(&self) -> Result<Evaluation> {
        Ok(self.reader()?.evaluate(&self.criteria, Timestamp::now())?)
    }
}

/// A machine's proofs, to read, with the evidence store that its variables name.
pub fn read_proofs(machine: &Machine) -> Result<ProofStore, Error> {
    let store = ProofStore::open_to_read(&machine.proofs_file()).map_err(|error| Error::Store(error.into()))?;
    Ok(Proofs::new(machine)?.resolving(store))
}

#[cfg(feature = "s3")]
fn remote(machine: &Machine) -> Result<Option<Arc<dyn BlobSource>>, Error> {
    let store = longhouse_proof::S3Blobs::from_environment(machine.environment());
    Ok(store.map_err(|error| Error::Invalid(error.to_string()))?.map(|store| Arc::new(store) as _))
}

#[cfg(not(feature = "s3"))]
fn remote(machine: &Machine) -> Result<Option<Arc<dyn BlobSource>>, Error> {
    let is_ours = |(name, value): &(&str, &str)| name.starts_with("PROVIDER_CAPABILITY_BLOB_S3_") && !value.is_empty();
    match machine.environment().variables().find(is_ours) {
        Some((name, _)) => Err(Error::Invalid(format!("{name} is set, but this build lacks the cargo feature `s3`"))),
        None => Ok(None),
    }
}

fn publish(call: &Call, Raw(body): Raw) -> Result {
    let (proofs, token) = (&call.app.proofs, call.token()?);
    let mut store = proofs.resolving(ProofStore::open(&proofs.file)?);
    let accepted = store.publish(&body, token.name.as_ref().unwrap_or(&token.id), Timestamp::now())?;
    *lock(&proofs.chart) = None;
    json(&accepted)
}

#[derive(Deserialize, JsonSchema)]
struct Listing {
    /// At most this many, and never over 512.
    limit: Option<usize>,
}

fn list(call: &Call, input: Listing) -> Result {
    json(&call.app.proofs.reader()?.list(input.limit.unwrap_or(MAX_LISTED), Timestamp::now())?)
}

fn download(call: &Call, _: Nothing) -> Result {
    let digest: Digest = call.id().parse().map_err(|_| ApiError::invalid("a SHA-256 is 64 hexadecimal digits"))?;
    attachment(&digest.to_string(), "application/octet-stream", call.app.proofs.reader()?.download(digest)?)
}

fn diagnostic(call: &Call, _: Nothing) -> Result {
    json(&call.app.proofs.evaluate()?.diagnostic)
}

fn chart(call: &Call, _: Nothing) -> Result {
    let mut cached = lock(&call.app.proofs.chart);
    cached.take_if(|(made, _)| made.elapsed() >= CHART_LIFETIME);
    let (made, chart) = cached.get_or_insert_with(|| {
        // The cause can name a path.
        let hidden = |_| ApiError::failed("the proof store failed");
        (Instant::now(), call.app.proofs.evaluate().map(|found| found.certification).map_err(hidden))
    });
    let seconds = CHART_LIFETIME.as_secs().saturating_sub(made.elapsed().as_secs());
    let chart = chart.as_ref().map_err(ApiError::clone)?;
    Ok(([(CACHE_CONTROL, format!("public, max-age={seconds}"))], json(chart)?).into_response())
}

fn audit(call: &Call, _: Nothing) -> Result {
    json(&call.app.proofs.reader()?.audit()?)
}
