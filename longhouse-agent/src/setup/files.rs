//! Reading and replacing the person's files. While planning, what is written stays in memory.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;

use camino::{Utf8Path, Utf8PathBuf};
use rustix::fs::Access;

use super::{Mode, Obstacle};

pub(super) struct Files {
    pub(super) mode: Mode,
    /// `None` for a file that the plan removes.
    planned: BTreeMap<Utf8PathBuf, Option<String>>,
}

impl Files {
    pub(super) fn new(mode: Mode) -> Self {
        Self { mode, planned: BTreeMap::new() }
    }

    /// `None` if there is no such file.
    pub(super) fn read(&self, file: &Utf8Path) -> Result<Option<String>, Obstacle> {
        if let Some(planned) = self.planned.get(file) {
            return Ok(planned.clone());
        }
        let unusable = |why: &str| Err(Obstacle::Unusable(format!("{why}; mend that and run this again")));
        // Opening a pipe would wait for ever.
        if file.exists() && !file.is_file() {
            return unusable("it is not a regular file");
        }
        match fs::read_to_string(file) {
            Ok(text) => Ok(Some(text)),
            Err(error) if error.kind() == ErrorKind::NotFound && file.is_symlink() => {
                unusable("it is a link to a file that does not exist")
            }
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => unusable(&format!("it cannot be read: {error}")),
        }
    }

    /// A rename would replace even a read-only file, which a person or their dotfile manager has made so on purpose.
    pub(super) fn require_writable(&self, file: &Utf8Path) -> Result<(), Obstacle> {
        let Ok(metadata) = file.metadata() else { return Ok(()) };
        if metadata.permissions().readonly() || rustix::fs::access(file.as_std_path(), Access::WRITE_OK).is_err() {
            return Err(Obstacle::Unusable("it is read-only; make it writable, or make this change yourself".into()));
        }
        Ok(())
    }

    pub(super) fn write(&mut self, file: &Utf8Path, text: &str) -> Result<(), Obstacle> {
        if self.mode == Mode::Plan {
            self.plan(file, Some(text));
            return Ok(());
        }
        replace(file, text).map_err(|error| Obstacle::Failed(format!("it cannot be written: {error}")))
    }

    /// Also removes those of `folders` that are then empty.
    pub(super) fn remove(&mut self, file: &Utf8Path, folders: &[Utf8PathBuf]) -> Result<(), Obstacle> {
        if self.mode == Mode::Plan {
            self.plan(file, None);
            return Ok(());
        }
        fs::remove_file(file).map_err(|error| Obstacle::Failed(format!("it cannot be removed: {error}")))?;
        remove_empty(folders);
        Ok(())
    }

    /// Has later reads give this text, or no file.
    pub(super) fn plan(&mut self, file: &Utf8Path, text: Option<&str>) {
        self.planned.insert(file.to_owned(), text.map(str::to_owned));
    }
}

/// The folders that writing `file` would create, innermost first.
pub(super) fn missing_folders(file: &Utf8Path) -> Vec<Utf8PathBuf> {
    file.ancestors().skip(1).take_while(|folder| !folder.exists()).map(Into::into).collect()
}

pub(super) fn remove_empty(folders: &[Utf8PathBuf]) {
    for folder in folders {
        // One that is not empty is in use.
        let _ = fs::remove_dir(folder);
    }
}

/// A link stays a link, and the file keeps its permissions. A new one is private.
fn replace(file: &Utf8Path, text: &str) -> io::Result<()> {
    let existing = file.metadata().ok();
    let target = if existing.is_some() { file.canonicalize()? } else { file.into() };
    // A rename would part it from its other names.
    if existing.as_ref().is_some_and(|existing| existing.nlink() > 1) {
        return fs::write(target, text);
    }
    let folder = target.parent().ok_or(ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(text.as_bytes())?;
    if let Some(existing) = existing {
        // Only root can give a file away, and only root needs to.
        let _ = std::os::unix::fs::fchown(draft.as_file(), Some(existing.uid()), Some(existing.gid()));
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.as_file().sync_all()?;
    draft.persist(&target).map(drop).map_err(|failure| failure.error)
}
