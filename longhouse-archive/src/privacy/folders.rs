//! Whether a folder is excluded, under any of its names.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use camino::{Utf8Path, Utf8PathBuf};

use crate::files::resolve;

/// Links may form a loop.
const MAX_LINKS: usize = 32;
/// No system opens a longer path.
const MAX_PATH_BYTES: usize = 4096;

/// Folders whose sessions are not kept. It remembers where links led, so make one for each piece of work.
#[derive(Clone, Debug, Default)]
pub struct ExcludedFolders {
    pub(crate) folders: BTreeSet<Utf8PathBuf>,
    real_paths: RefCell<HashMap<Utf8PathBuf, Utf8PathBuf>>,
}

impl ExcludedFolders {
    /// These absolute folders, and those that their links lead to.
    pub fn new(folders: impl IntoIterator<Item = Utf8PathBuf>) -> Self {
        let both_names = |folder: Utf8PathBuf| [resolve("/".into(), &folder), real_path(&folder)];
        Self::exactly(folders.into_iter().flat_map(both_names).collect())
    }

    pub(crate) fn exactly(folders: BTreeSet<Utf8PathBuf>) -> Self {
        Self { folders, real_paths: RefCell::default() }
    }

    /// Whether nothing is excluded.
    pub fn is_empty(&self) -> bool {
        self.folders.is_empty()
    }

    /// Whether `folder` is in or under one of them, as it is written or with its links followed.
    pub fn cover(&self, folder: &Utf8Path) -> bool {
        self.enclosing_folder(folder).is_some()
    }

    pub(crate) fn enclosing_folder(&self, folder: &Utf8Path) -> Option<&Utf8Path> {
        if self.is_empty() {
            return None;
        }
        let over = |path: &Utf8Path| self.folders.iter().map(Utf8PathBuf::as_path).find(|over| path.starts_with(over));
        over(&resolve("".into(), folder)).or_else(|| {
            over(self.real_paths.borrow_mut().entry(folder.to_owned()).or_insert_with(|| real_path(folder)))
        })
    }
}

/// `path` with its links followed, also where it or a link's target no longer exists.
fn real_path(path: &Utf8Path) -> Utf8PathBuf {
    let mut path = path.to_owned();
    if path.is_relative() || path.as_str().len() > MAX_PATH_BYTES {
        return path;
    }
    for _ in 0..MAX_LINKS {
        let Some(existing) = path.ancestors().find(|above| above.symlink_metadata().is_ok()) else { break };
        let rest = path.strip_prefix(existing).unwrap_or(&path);
        if let Ok(real) = existing.canonicalize_utf8() {
            return resolve(&real, rest);
        }
        let (Some(parent), Ok(target)) = (existing.parent(), existing.read_link_utf8()) else { break };
        path = parent.join(target).join(rest).components().collect();
    }
    resolve("/".into(), &path)
}
