//! Small files of state in the data folder.

use std::fs::DirBuilder;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;

use camino::Utf8Path;
use serde::Serialize;

use crate::Machine;

/// Replaces a small private file in the data folder, so that a reader sees all of the old one or the new.
pub(crate) fn write_state(machine: &Machine, name: &str, value: &impl Serialize) -> io::Result<()> {
    write_in(&machine.data_folder(), name, value)
}

/// The same, for a caller that has only the folder.
pub(crate) fn write_in(folder: &Utf8Path, name: &str, value: &impl Serialize) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(&serde_json::to_vec(value)?)?;
    draft.persist(folder.join(name)).map(drop).map_err(|failure| failure.error)
}

pub(crate) fn create_private_folder(folder: &Utf8Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}
