//! Small files of state in the data folder.

use std::fs::DirBuilder;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;

use camino::Utf8Path;
use serde::Serialize;
use tempfile::NamedTempFile;

use crate::Machine;

/// Replaces a small private file in the data folder, so that a reader sees all of the old one or the new.
pub(crate) fn write_state(machine: &Machine, name: &str, value: &impl Serialize) -> io::Result<()> {
    write_in(&machine.data_folder(), name, value)
}

/// The same, for a caller that has only the folder.
pub(crate) fn write_in(folder: &Utf8Path, name: &str, value: &impl Serialize) -> io::Result<()> {
    draft_of(folder, &serde_json::to_vec(value)?)?.persist(folder.join(name))?;
    Ok(())
}

/// Like [`write_in`], for bytes that must outlast a power cut. It makes the folder if there is none.
pub(crate) fn write_durably(folder: &Utf8Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    create_private_folder(folder)?;
    let draft = draft_of(folder, bytes)?;
    draft.as_file().sync_all()?;
    draft.persist(folder.join(name))?;
    Ok(())
}

fn draft_of(folder: &Utf8Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(bytes)?;
    Ok(draft)
}

pub(crate) fn create_private_folder(folder: &Utf8Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}
