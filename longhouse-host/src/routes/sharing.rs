//! A session as a file to save.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use axum::http::Method;
use camino::{Utf8Path, Utf8PathBuf};
use longhouse::{Backend, ExportFormat, GetSession, Longhouse, Selection, Streaming};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::{Access, ApiError, Call, Content, Result, Route, attachment, streamed};

const TAR: &str = "application/x-tar";
const MAX_BYTES_IN_MEMORY: usize = 4 << 20;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::custom(Method::GET, "/api/sessions/{id}/export", Access::READERS, Content::MediaType("*/*"), export)
            .about("Gives a session as a file, masked."),
        Route::custom(Method::GET, "/api/sessions/{id}/raw", Access::READERS, Content::MediaType(TAR), raw)
            .about("Gives the provider's exact files, never masked."),
    ]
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
struct ExportRequest {
    id: String,
    /// What to write; Markdown by default.
    #[serde(default)]
    format: Format,
    #[serde(flatten)]
    selection: Selection,
    /// Leave keys, tokens and passwords in.
    #[serde(default)]
    unmasked: bool,
}

/// A large document passes through a file with no name. A slow client then holds no archive, and a failure half way is
/// still answered as one.
fn export(call: &Call, request: ExportRequest) -> Result {
    let backend = call.backend()?;
    let mask = if request.unmasked { None } else { Some(backend.machine().mask()?) };
    let home = backend.machine().environment().home().to_owned();
    let (format, ending, media_type) = match request.format {
        Format::Md => (ExportFormat::Markdown, "md", "text/markdown; charset=utf-8"),
        Format::Html => (ExportFormat::Html, "html", "text/html; charset=utf-8"),
        Format::Json => (ExportFormat::Json, "json", "application/json"),
    };
    let id = backend.session(GetSession::new(request.id))?.id;
    let mut document =
        BufWriter::new(tempfile::spooled_tempfile_in(MAX_BYTES_IN_MEMORY, call.app.machine.data_folder()));
    let longhouse = Longhouse::new(backend.catching_up(false));
    let out = |piece: &str| {
        call.cancellation.check().map_err(io::Error::other)?;
        document.write_all(piece.as_bytes())
    };
    longhouse.write_export(&id, &request.selection, mask.as_ref(), format, Some(&home), out)?;
    let mut document = document.into_inner().map_err(io::IntoInnerError::into_error)?;
    document.rewind()?;
    attachment(&format!("longhouse-{id}.{ending}"), media_type, streamed(document))
}

/// The files can be larger than memory, so they pass through the host's data folder.
fn raw(call: &Call, request: GetSession) -> Result {
    let backend = call.backend()?;
    let id = backend.session(request)?.id;
    let scratch = tempfile::tempdir_in(call.app.machine.data_folder())?;
    let folder = <&Utf8Path>::try_from(scratch.path()).map_err(ApiError::failed)?;
    let packed = pack(folder, &backend.export_raw(id.as_str(), folder)?)?;
    attachment(&format!("longhouse-{id}.tar"), TAR, streamed(packed))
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
