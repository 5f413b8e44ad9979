//! Whether a session's folder lets it leave this machine.

use std::collections::BTreeSet;

use crate::ExcludedFolders;
use crate::error::Result;
use crate::store::{Catalog, SessionKey};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Eligibility {
    Clear,
    /// Folders are excluded, and it may be in one.
    FolderUnknown,
    Excluded,
}

/// A subagent is excluded if any session above it is, and needs no folder of its own.
///
/// Tombstones are not enough to tell: an import commits as it goes, and writes some of them only at its end.
pub(super) fn eligibility(catalog: &Catalog, excluded: &ExcludedFolders, session: SessionKey) -> Result<Eligibility> {
    if excluded.is_empty() {
        return Ok(Eligibility::Clear);
    }
    let mut next = Some(session);
    let mut seen = BTreeSet::new();
    let mut topmost_folder = None;
    while let Some(session) = next.filter(|session| seen.insert(*session)) {
        (topmost_folder, next) = catalog.folder_and_parent(session)?;
        if topmost_folder.as_deref().is_some_and(|folder| excluded.cover(folder.into())) {
            return Ok(Eligibility::Excluded);
        }
    }
    Ok(if topmost_folder.is_some() { Eligibility::Clear } else { Eligibility::FolderUnknown })
}
