//! Small files of state in the data folder.

use std::io::{self, Write};

use serde::Serialize;

use crate::Machine;

/// Replaces a small private file in the data folder, so that a reader sees all of the old one or the new.
pub(crate) fn write_state(machine: &Machine, name: &str, value: &impl Serialize) -> io::Result<()> {
    let folder = machine.data_folder();
    let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
    draft.write_all(&serde_json::to_vec(value)?)?;
    draft.persist(folder.join(name)).map(drop).map_err(|failure| failure.error)
}
