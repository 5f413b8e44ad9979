//! Whether a session's folder lets it leave this machine.

use std::collections::BTreeSet;

use crate::ExcludedFolders;
use crate::error::Result;
use crate::store::{Catalog, SessionKey};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Clearance {
    Clear,
    /// Folders are excluded, and it may be in one.
    FolderUnknown,
    Excluded,
}

/// A subagent goes by the folders of the sessions above it too, and needs none of its own.
///
/// Tombstones alone would not do: an import commits as it goes, and writes some only at its end.
pub(super) fn clearance(catalog: &Catalog, excluded: &ExcludedFolders, session: SessionKey) -> Result<Clearance> {
    if excluded.is_empty() {
        return Ok(Clearance::Clear);
    }
    let (mut next, mut seen, mut topmost_folder) = (Some(session), BTreeSet::new(), None);
    while let Some(session) = next.filter(|session| seen.insert(*session)) {
        (topmost_folder, next) = catalog.folder_and_spawner(session)?;
        if topmost_folder.as_deref().is_some_and(|folder| excluded.cover(folder.into())) {
            return Ok(Clearance::Excluded);
        }
    }
    Ok(if topmost_folder.is_some() { Clearance::Clear } else { Clearance::FolderUnknown })
}
