//! Writing a session's exact bytes out again.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use longhouse_core::Provider;

use crate::error::{Error, Result};
use crate::evidence::unpack;
use crate::store::{SessionKey, Stream};
use crate::{Archive, Session};

impl Archive {
    /// Writes the files of a session and its subagents into `folder`, as the provider laid them out.
    ///
    /// What a file held before a rewrite goes under `earlier/`. A compressed file comes out plain, and
    /// a database as a log of its rows, without any credential that the provider keeps in them. If any file exists
    /// already, nothing is written.
    pub fn export_raw(&self, session: &Session, folder: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
        self.catalog.snapshot(|| {
            let files = self.layout(session)?;
            let files: Vec<_> = files.into_iter().map(|(path, stream)| (folder.join(path), stream)).collect();
            if let Some((taken, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
                return Err(Error::Exists(taken.clone()));
            }
            let provider = self.registry.get(&session.summary.provider);
            for (path, stream) in &files {
                self.write_out(provider, stream, path)?;
            }
            Ok(files.into_iter().map(|(path, _)| path).collect())
        })
    }

    /// A session and, through any number of steps, its subagents.
    pub(crate) fn family(&self, session: SessionKey) -> Result<Vec<SessionKey>> {
        let mut family = vec![session];
        let mut seen = BTreeSet::from([session]);
        let mut next = 0;
        while let Some(&member) = family.get(next) {
            family.extend(self.catalog.subagents(member)?.into_iter().filter(|child| seen.insert(*child)));
            next += 1;
        }
        Ok(family)
    }

    fn layout(&self, session: &Session) -> Result<BTreeMap<Utf8PathBuf, Stream>> {
        let mut files = BTreeMap::new();
        for member in self.family(self.require(&session.id)?.key)? {
            let (scope, native_id) = self.catalog.identity(member)?;
            let streams = self.catalog.streams(scope, &native_id)?;
            for generations in streams.chunk_by(|a, b| a.generation.part.name == b.generation.part.name) {
                for (age, stream) in generations.iter().rev().enumerate() {
                    let own = confined(&stream.generation.part.path);
                    let wanted = if age == 0 { own } else { Utf8Path::new("earlier").join(age.to_string()).join(own) };
                    // Sessions of one family can each have their share of one index file.
                    let mut path = wanted.clone();
                    let mut copy = 1;
                    while files.contains_key(&path) {
                        copy += 1;
                        path = Utf8Path::new("also").join(copy.to_string()).join(&wanted);
                    }
                    files.insert(path, stream.clone());
                }
            }
        }
        Ok(files)
    }

    fn write_out(&self, provider: Option<&Provider>, stream: &Stream, path: &Utf8Path) -> Result<()> {
        let mut file = create_private(path)?;
        for chunk in self.catalog.chunks(stream.key)? {
            let mut bytes = unpack(&self.catalog, &chunk)?;
            if let Some(provider) = provider {
                bytes = provider.without_credentials(&stream.generation.part, bytes);
            }
            file.write_all(&bytes).map_err(Error::io(path))?;
        }
        Ok(())
    }
}

/// Makes a new file, and the folders above it, that only its owner can read.
pub(crate) fn create_private(path: &Utf8Path) -> Result<File> {
    if let Some(folder) = path.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(Error::io(folder))?;
    }
    File::options().write(true).create_new(true).mode(0o600).open(path).map_err(|error| match error.kind() {
        std::io::ErrorKind::AlreadyExists => Error::Exists(path.to_owned()),
        _ => Error::io(path)(error),
    })
}

/// A part's path can hold an id from a transcript, and must not lead out of the folder.
fn confined(path: &Utf8Path) -> Utf8PathBuf {
    let names = path.components().filter(|step| matches!(step, Utf8Component::Normal(_)));
    let path: Utf8PathBuf = names.collect();
    if path.as_str().is_empty() { "unnamed".into() } else { path }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_path_cannot_climb_out() {
        assert_eq!(super::confined("/../a/../../b".into()), "a/b");
    }
}
