//! Which sessions touched a file.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::{Archive, Filter, Session};

/// What one session did to a file, or to the files in a folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FileHit {
    /// The session.
    pub session: Session,
    /// Whether it changed any.
    pub changed: bool,
    /// Whether it read any.
    pub read: bool,
    /// The files. They are absolute wherever the session's folder is known.
    pub paths: BTreeSet<Utf8PathBuf>,
}

impl Archive {
    /// The sessions that changed or read a file, or any in a folder, newest activity first. Subagents are among them.
    ///
    /// `spellings` are names for one file, as through a link. A relative one starts from each session's
    /// own folder. They are compared as text, so the file need not exist any more.
    pub fn files(&self, spellings: &[Utf8PathBuf], filter: &Filter) -> Result<Vec<FileHit>> {
        self.catalog.snapshot(|| {
            let mut uses = BTreeMap::<_, BTreeSet<(Utf8PathBuf, bool)>>::new();
            for wanted in spellings {
                let name = resolve("".into(), wanted).file_name().map(str::to_owned).unwrap_or_default();
                for (session, cwd, path, changed) in self.catalog.file_uses_naming(&name)? {
                    let cwd = Utf8Path::new(cwd.as_deref().unwrap_or_default());
                    let path = resolve(cwd, path.as_str().into());
                    if path.starts_with(resolve(cwd, wanted)) {
                        uses.entry(session).or_default().insert((path, changed));
                    }
                }
            }
            let sessions = self.catalog.candidates(filter, &uses.keys().copied().collect::<Vec<_>>())?;
            let hits = sessions.into_iter().take(filter.limit.unwrap_or(usize::MAX)).map(|found| {
                let uses = &uses[&found.key];
                Ok(FileHit {
                    session: self.load(found.key)?,
                    changed: uses.iter().any(|(_, changed)| *changed),
                    read: uses.iter().any(|(_, changed)| !changed),
                    paths: uses.iter().map(|(path, _)| path.clone()).collect(),
                })
            });
            hits.collect()
        })
    }
}

/// `path` as seen from `folder`, without `.` and `..`.
pub(crate) fn resolve(folder: &Utf8Path, path: &Utf8Path) -> Utf8PathBuf {
    let mut resolved = Utf8PathBuf::new();
    for step in folder.join(path).components() {
        match step {
            Utf8Component::CurDir => {}
            Utf8Component::ParentDir if resolved.file_name().is_some() || resolved.has_root() => drop(resolved.pop()),
            step => resolved.push(step),
        }
    }
    resolved
}

#[cfg(test)]
mod tests {
    #[test]
    fn dots_are_resolved_as_text() {
        for (folder, path, resolved) in [
            ("/a/b", "./c/../d/", "/a/b/d"),
            ("/a/b", "../../../c", "/c"),
            ("/a", "/b//c", "/b/c"),
            ("", "../../a", "../../a"),
        ] {
            assert_eq!(super::resolve(folder.into(), path.into()).as_str(), resolved);
        }
    }
}
