//! Publishing proofs, and reading the levels and the evidence.

use std::time::{Duration, Instant};

use axum::http::Method;
use axum::http::header::CACHE_CONTROL;
use axum::response::IntoResponse;
use jiff::Timestamp;
use longhouse::{AuditProofs, Error, ErrorCode, ListProofs, Local, Perform};
use longhouse_proof::{Accepted, Certification, Diagnostic, Digest, Evaluation, ProofStore};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::{Access, ApiError, Call, Content, Nothing, Raw, Result, Route, attachment, json};
use crate::{TokenKind, lock};

const CHART_LIFETIME: Duration = Duration::from_secs(60);
const BYTES: &str = "application/octet-stream";

pub(super) fn routes() -> Vec<Route> {
    let evidence = "/api/agents/provider-capability-proofs/blobs/{sha256}";
    vec![
        Route::handled_by::<ListProofs>(Access::LOCAL_READERS, |call, request| Ok(own_machine(call).perform(request)?)),
        Route::handled_by::<AuditProofs>(Access::LOCAL_OWNER, |call, request| Ok(own_machine(call).perform(request)?)),
        Route::json(
            Method::POST,
            "/api/internal/provider-capability-proofs",
            Access::Local(&[TokenKind::Publisher]),
            publish,
        )
        .about("Publishes a bundle of proofs, whole or not at all.")
        .too_large(ErrorCode::BundleTooLarge),
        Route::custom(Method::GET, evidence, Access::LOCAL_READERS, Content::MediaType(BYTES), download)
            .about("Gives evidence that a proof cites, checked."),
        Route::json(Method::GET, "/api/agents/provider-capabilities", Access::LOCAL_READERS, diagnostic)
            .about("Gives a verdict on every requirement."),
        Route::custom(
            Method::GET,
            "/api/public/provider-certification",
            Access::Open,
            Content::json::<Certification>(),
            chart,
        )
        .about("Gives the capability chart, at most 60 seconds old."),
    ]
}

/// Proofs are the host's own, even where it keeps its archives in a shared database.
fn own_machine(call: &Call) -> Local {
    Local::new(call.app.machine.clone())
}

fn evaluate(call: &Call) -> Result<Evaluation, Error> {
    Ok(own_machine(call).proof_store()?.evaluate(&call.app.machine.criteria(), Timestamp::now())?)
}

fn publish(call: &Call, Raw(body): Raw) -> Result<Accepted> {
    let token = call.token()?;
    let mut store = own_machine(call).with_evidence_store(ProofStore::open(&call.app.machine.proofs_file())?)?;
    let accepted = store.publish(&body, token.name.as_ref().unwrap_or(&token.id), Timestamp::now());
    *lock(&call.app.chart) = None;
    accepted.map_err(|rejection| ApiError::numbered(rejection.status(), rejection.code(), rejection))
}

#[derive(Deserialize, JsonSchema)]
struct Evidence {
    sha256: String,
}

fn download(call: &Call, request: Evidence) -> Result {
    let digest: Digest = request.sha256.parse().map_err(|_| ApiError::invalid("a SHA-256 is 64 hexadecimal digits"))?;
    let bytes = own_machine(call).proof_store()?.download(digest);
    let bytes = bytes.map_err(|error| ApiError::numbered(error.status(), error.code(), error))?;
    attachment(&digest.to_string(), BYTES, bytes)
}

fn diagnostic(call: &Call, _: Nothing) -> Result<Diagnostic> {
    Ok(evaluate(call)?.diagnostic)
}

fn chart(call: &Call, _: Nothing) -> Result {
    let mut cached = lock(&call.app.chart);
    cached.take_if(|(made, _)| made.elapsed() >= CHART_LIFETIME);
    let (made, chart) = cached.get_or_insert_with(|| {
        // The cause can name a path.
        let hidden = |_| Error::failed("the proof store failed");
        (Instant::now(), evaluate(call).map(|found| found.certification).map_err(hidden))
    });
    let seconds = CHART_LIFETIME.as_secs().saturating_sub(made.elapsed().as_secs());
    let chart = chart.as_ref().map_err(Error::clone)?;
    Ok(([(CACHE_CONTROL, format!("public, max-age={seconds}"))], json(chart)?).into_response())
}
