//! Outputs that were too large for their rows, and lie in files under the data folder.
//!
//! Only the last components of a path are taken from a row, so a row cannot have any other file read.

use std::fs::File;

use camino::Utf8Path;
use longhouse_core::{NativeId, Part, RecordSink, SourceError};

/// In OpenCode 2, a command's cut output ends with these words, a path and a bracket.
pub(super) const SHELL_NOTE: &str = "; full output saved to ";

/// The name of the part for a file in `tool-output/`.
pub(super) fn of_tool(path: &str) -> Option<String> {
    let name = path.rsplit(['/', '\\']).next().filter(|name| name.starts_with("tool_"))?;
    Some(format!("tool-output/{name}"))
}

/// The name of the part for the file in `shell/<project>/` that a cut output names.
pub(super) fn of_shell(output: &str) -> Option<String> {
    let path = output.trim_end().strip_suffix(']')?.rsplit_once(SHELL_NOTE)?.1;
    let mut components = path.rsplit(['/', '\\']);
    let name = components.next().filter(|name| name.starts_with("sh_") && name.ends_with(".out"))?;
    let project = components.next().filter(|project| !project.is_empty() && !project.starts_with('.'))?;
    Some(format!("shell/{project}/{name}"))
}

pub(super) fn offer(
    session: &NativeId,
    name: &str,
    root: &Utf8Path,
    sink: &mut dyn RecordSink,
) -> Result<(), SourceError> {
    let path = root.join(name);
    // OpenCode deletes these after a week, and never makes one a link.
    if path.symlink_metadata().is_ok_and(|file| file.is_file()) {
        match File::open(&path) {
            Ok(mut file) => sink.file(&Part::sidecar(session.clone(), name), &mut file)?,
            Err(error) => sink.warn(&format!("names {path}, which cannot be read: {error}")),
        }
    }
    Ok(())
}
