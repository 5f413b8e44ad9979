//! A session on its way out of the archive.

use longhouse_agent::Export;
use longhouse_agent::restore::{Plan, RestoreError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::http::{Access, ApiError, Call, Result, Route, attachment, json};

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/api/sessions/{id}/export", Access::READERS, export).about("It as a file, masked", "*/*"),
        Route::get("/api/sessions/{id}/handoff", Access::READERS, handoff)
            .about("A brief for another agent", "Handoff"),
        Route::post("/api/sessions/{id}/restore", Access::LOCAL_OWNER, restore)
            .about("Put it back where its provider looks", "RestorePlan"),
    ]
}

fn load(call: &Call, unmasked: bool) -> Result<Export> {
    let mask = if unmasked { None } else { Some(call.machine()?.mask()?) };
    call.session(|archive, session| match &mask {
        Some(mask) => Ok(Export::masked(archive, &session, mask)?),
        None => Ok(Export::unmasked(archive, &session)?),
    })
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Format {
    #[default]
    Md,
    Html,
    Json,
}

#[derive(Deserialize, JsonSchema)]
struct Exporting {
    /// What to write; Markdown by default.
    #[serde(default)]
    format: Format,
    /// Include what was rewound or undone.
    #[serde(default)]
    branches: bool,
    /// Leave keys, tokens and passwords in.
    #[serde(default)]
    unmasked: bool,
}

fn export(call: &Call, input: Exporting) -> Result {
    let export = load(call, input.unmasked)?;
    let export = if input.branches { export } else { export.live_only() };
    let (ending, media_type, document) = match input.format {
        Format::Md => ("md", "text/markdown; charset=utf-8", export.markdown()),
        Format::Html => ("html", "text/html; charset=utf-8", export.html()),
        Format::Json => ("json", "application/json", serde_json::to_string(&export).map_err(ApiError::failed)?),
    };
    attachment(&format!("longhouse-{}.{ending}", export.session().id), media_type, document)
}

#[derive(Deserialize, JsonSchema)]
struct Handoff {
    /// The most bytes to write, from 2000 to 100000; 12000 by default.
    budget: Option<usize>,
    /// Leave keys, tokens and passwords in.
    #[serde(default)]
    unmasked: bool,
}

fn handoff(call: &Call, input: Handoff) -> Result {
    let budget = input.budget.unwrap_or(12_000);
    if !(2_000..=100_000).contains(&budget) {
        return Err(ApiError::invalid("`budget` must be from 2000 to 100000"));
    }
    let export = load(call, input.unmasked)?;
    json(&json!({ "session": export.session(), "brief": export.handoff(budget) }))
}

#[derive(Deserialize, JsonSchema)]
struct Restore {
    /// Say what would be done, and write nothing.
    #[serde(default)]
    dry_run: bool,
}

fn restore(call: &Call, input: Restore) -> Result {
    let mut archive = call.own_archive()?;
    let mut plan = Plan::new(&archive, &archive.session(call.id())?, None)?;
    plan.check().map_err(RestoreError::from)?;
    if !input.dry_run && !plan.is_empty() {
        plan.apply(&archive)?;
        archive.sync()?;
        plan.session = archive.session(plan.session.id.as_str())?;
    }
    json(&plan)
}
