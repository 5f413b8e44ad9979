//! What anyone may ask of the host.

use std::sync::atomic::Ordering;

use axum::http::Method;
use schemars::JsonSchema;
use serde::Serialize;

use crate::http::{Access, Call, Nothing, Result, Route};

pub(super) fn routes() -> Vec<Route> {
    vec![Route::json(Method::GET, "/api/health", Access::Open, health).about("Says whether the host answers.")]
}

#[derive(Serialize, JsonSchema)]
struct HostHealth {
    /// Always `ok`.
    status: &'static str,
    /// Whether its first import is still going on.
    importing: bool,
    /// Whether its settings file is invalid. The mistake quotes the file, so only `/api/services` has it.
    settings_invalid: bool,
    /// A line that the page shows at all times.
    notice: Option<String>,
}

fn health(call: &Call, _: Nothing) -> Result<HostHealth> {
    Ok(HostHealth {
        status: "ok",
        importing: !call.app.caught_up.load(Ordering::Relaxed),
        settings_invalid: !call.app.archives.is_shared && call.app.machine.exclusions().is_err(),
        notice: call.app.notice.clone(),
    })
}
