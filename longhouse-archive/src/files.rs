//! Which sessions touched a file.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::project::Place;
use crate::{Archive, Filter, Session};

/// What one session did to a file, or to the files in a folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FileHit {
    /// The session.
    pub session: Session,
    /// Whether it changed any.
    pub changed: bool,
    /// Whether it read any.
    pub read: bool,
    /// The files. They are absolute wherever the session's folder is known.
    #[schemars(with = "BTreeSet<String>")]
    pub paths: BTreeSet<Utf8PathBuf>,
}

impl Archive {
    /// The sessions that changed or read a file, or any in a folder, newest activity first. Subagents are among them.
    ///
    /// `spellings` are names for one file, as through a link. A relative one starts from each session's
    /// own folder, or is the end of a file's path. They are compared as text, so the file need not exist any more. A file of a repository
    /// is also looked for in that repository's other worktrees and clones.
    pub fn files(&self, spellings: &[Utf8PathBuf], filter: &Filter) -> Result<Vec<FileHit>> {
        self.catalog.snapshot(|| {
            let mut uses = BTreeMap::<_, BTreeSet<(Utf8PathBuf, bool)>>::new();
            let mut by_name = BTreeMap::<String, BTreeSet<Utf8PathBuf>>::new();
            for spelling in spellings {
                for wanted in self.same_file_elsewhere(spelling)? {
                    let name = resolve("".into(), &wanted).file_name().map(str::to_owned).unwrap_or_default();
                    by_name.entry(name).or_default().insert(wanted);
                }
            }
            for (name, wanted) in &by_name {
                for (session, cwd, path, changed) in self.catalog.file_uses_naming(name)? {
                    let cwd = Utf8Path::new(cwd.as_deref().unwrap_or_default());
                    let path = resolve(cwd, path.as_str().into());
                    if wanted.iter().any(|wanted| path.starts_with(resolve(cwd, wanted)) || is_end_of(&path, wanted)) {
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

    /// The path itself, its counterpart in each working tree of its project, and each of those before any move.
    fn same_file_elsewhere(&self, path: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
        if path.is_relative() {
            return Ok(vec![path.to_owned()]);
        }
        let path = resolve("".into(), path);
        let mut paths = vec![path.clone()];
        let place = Place::observe(&path, None);
        // With git's files gone, the nearest folder in which a session ran stands for the working tree.
        for checkout in path.ancestors().filter(|above| !place.is_observed || *above == place.checkout) {
            let root = if place.is_observed { place.root() } else { checkout };
            let clone = self.catalog.known_clone(root.as_str())?;
            let others = self.catalog.checkouts_beside(clone.as_deref().map_or(root, Utf8Path::new), checkout)?;
            let within = path.strip_prefix(checkout).unwrap_or(&path);
            paths.extend(others.iter().map(|other| other.join(within)));
            if !others.is_empty() {
                break;
            }
        }
        let moves = self.catalog.moves()?;
        let former: Vec<_> = paths.iter().flat_map(|path| moves.former(path)).collect();
        paths.extend(former);
        Ok(paths)
    }
}

/// Whether `path` ends with these whole names. A spelling that starts with `.` says where it starts, and is no end.
fn is_end_of(path: &Utf8Path, end: &Utf8Path) -> bool {
    matches!(end.components().next(), Some(Utf8Component::Normal(_))) && path.ends_with(end)
}

/// `path` as seen from `folder`, without `.` and `..`.
pub(crate) fn resolve(folder: &Utf8Path, path: &Utf8Path) -> Utf8PathBuf {
    let mut resolved = Utf8PathBuf::new();
    let joined = if has_drive(path) { path.to_owned() } else { folder.join(path) };
    // Windows takes either slash, and its drive in either case.
    let joined = match joined.as_str() {
        text if has_drive(&joined) => (text[..1].to_ascii_uppercase() + &text[1..].replace('\\', "/")).into(),
        _ => joined,
    };
    for step in joined.components() {
        match step {
            Utf8Component::CurDir => {}
            Utf8Component::ParentDir if resolved.file_name().is_some() || resolved.has_root() => drop(resolved.pop()),
            step => resolved.push(step),
        }
    }
    resolved
}

/// Whether a path is an absolute one of Windows, as in a history that was copied from there.
fn has_drive(path: &Utf8Path) -> bool {
    matches!(path.as_str().as_bytes(), [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic())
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
            ("c:/a", r"b\..\c", "C:/a/c"),
            ("/a", r"c:\b", "C:/b"),
        ] {
            assert_eq!(super::resolve(folder.into(), path.into()).as_str(), resolved);
        }
    }
}
