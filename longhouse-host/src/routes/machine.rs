//! The host itself, and what its machine has installed.

use std::sync::atomic::Ordering;

use camino::Utf8PathBuf;
use longhouse_core::{Agent, ProviderId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::filters;
use crate::http::{self, Access, ApiError, Call, Nothing, Result, Route, json};

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/api/health", Access::Open, health).about("Whether the host answers", "Health"),
        Route::get("/api/openapi.json", Access::READERS, openapi).about("This document", "application/json"),
        Route::get("/api/providers", Access::LOCAL_READERS, providers)
            .about("Each provider's storage, CLI and capabilities", "[Provider]"),
        Route::get("/api/services", Access::LOCAL_READERS, services)
            .about("The builds, processes and adapters of its machine", "Services"),
        Route::get("/api/agents", Access::LOCAL_READERS, agents)
            .about("The agents that providers can run as", "[Agent]"),
    ]
}

fn health(call: &Call, _: Nothing) -> Result {
    json(&json!({
        "status": "ok",
        "importing": !call.app.caught_up.load(Ordering::Relaxed),
        // Anyone may ask this, so only `/api/services` has the mistake, which quotes the file.
        "settings_invalid": !call.app.archives.is_shared && call.app.machine.exclusions().is_err(),
        "notice": call.app.notice,
    }))
}

fn openapi(_: &Call, _: Nothing) -> Result {
    json(&http::document(&super::all()).map_err(ApiError::failed)?)
}

fn providers(call: &Call, _: Nothing) -> Result {
    json(&call.machine()?.availability())
}

/// The client is whoever asks, and the host does not know its build.
fn services(call: &Call, _: Nothing) -> Result {
    let mut health = call.service(async |service| Ok(service.health().await))?;
    health.client = None;
    json(&health)
}

#[derive(Deserialize, JsonSchema)]
struct Agents {
    /// Only this provider's.
    provider: Option<String>,
    /// The folder that the session would start in; the home folder by default.
    folder: Option<String>,
}

#[derive(Serialize)]
struct Listed<'a> {
    provider: &'a ProviderId,
    #[serde(flatten)]
    agent: &'a Agent,
}

fn agents(call: &Call, input: Agents) -> Result {
    let only = input.provider.map(|name| filters::provider(call, &name)).transpose()?;
    let folder = folder(input.folder.as_deref().unwrap_or(call.machine()?.environment().home().as_str()))?;
    let found = call.machine()?.agents(&folder, only.as_ref());
    let listed = found.iter().flat_map(|(provider, found)| found.agents.iter().map(|agent| Listed { provider, agent }));
    json(&listed.collect::<Vec<_>>())
}

/// A folder of this machine, with its links followed.
pub(crate) fn folder(path: &str) -> Result<Utf8PathBuf> {
    let real =
        Some(Utf8PathBuf::from(path)).filter(|path| path.is_absolute()).and_then(|path| path.canonicalize_utf8().ok());
    let bad = || ApiError::invalid(format!("{path:.200?} is not the absolute path of a folder on this machine"));
    real.filter(|path| path.is_dir()).ok_or_else(bad)
}
