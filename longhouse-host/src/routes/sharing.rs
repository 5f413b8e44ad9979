//! A session on its way out of the archive.

use std::fs::File;
use std::io::{self, Seek};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_agent::Export;
use longhouse_agent::restore::{Plan, RestoreError};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::http::{Access, ApiError, Call, Nothing, Result, Route, attachment, json, streamed};

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/api/sessions/{id}/export", Access::READERS, export).about("It as a file, masked", "*/*"),
        Route::get("/api/sessions/{id}/raw", Access::READERS, raw)
            .about("The provider's exact files, never masked", "application/x-tar"),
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

/// The files can be larger than memory, so they pass through the host's data folder.
fn raw(call: &Call, _: Nothing) -> Result {
    let (archive, data_folder) = (call.own_archive()?, call.app.machine.data_folder());
    let session = archive.session(call.id())?;
    let scratch = tempfile::tempdir_in(&data_folder).map_err(ApiError::failed)?;
    let folder = <&Utf8Path>::try_from(scratch.path()).map_err(ApiError::failed)?;
    let packed = pack(folder, &archive.export_raw(&session, folder)?).map_err(ApiError::failed)?;
    attachment(&format!("longhouse-{}.tar", session.id), "application/x-tar", streamed(packed))
}

/// The tar has no name, so it is gone once it has been sent.
fn pack(folder: &Utf8Path, files: &[Utf8PathBuf]) -> io::Result<File> {
    let mut tar = tar::Builder::new(tempfile::tempfile_in(folder)?);
    for file in files {
        tar.append_path_with_name(file, file.strip_prefix(folder).map_err(io::Error::other)?)?;
    }
    let mut packed = tar.into_inner()?;
    packed.rewind()?;
    Ok(packed)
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
