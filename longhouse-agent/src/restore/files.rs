//! Looking at a place in a provider's folders, and filling it without replacing anything.

use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};

use camino::{Utf8Component, Utf8Path};

const BLOCK_BYTES: u64 = 256 << 10;

/// A part's path can hold an id from a transcript, and must not lead out of the provider's folder.
pub(super) fn is_confined(path: &Utf8Path) -> bool {
    path.file_name().is_some() && path.components().all(|step| matches!(step, Utf8Component::Normal(_)))
}

/// What stands in the way of a new file at `path`: anything there, or a non-folder above it.
pub(super) fn blocking_path(path: &Utf8Path) -> io::Result<Option<&Utf8Path>> {
    for place in path.ancestors() {
        match place.symlink_metadata() {
            Ok(_) => return Ok((place == path || !place.is_dir()).then_some(place)),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(None)
}

/// Whether the file starts with all of `kept`. It may have grown since the last sync.
pub(super) fn starts_with(path: &Utf8Path, mut kept: impl Read) -> io::Result<bool> {
    if !path.is_file() {
        return Ok(false);
    }
    let mut file = File::open(path)?;
    let (mut wanted, mut found) = (Vec::new(), Vec::new());
    while kept.by_ref().take(BLOCK_BYTES).read_to_end(&mut wanted)? > 0 {
        file.by_ref().take(wanted.len() as u64).read_to_end(&mut found)?;
        if wanted != found {
            return Ok(false);
        }
        wanted.clear();
        found.clear();
    }
    Ok(true)
}

/// Makes a file that only its owner can read. It appears whole or not at all, and fails if one is there.
///
/// Its modification time is the present, so a provider that clears out old files leaves it alone.
pub(super) fn create(root: &Utf8Path, path: &Utf8Path, mut content: impl Read) -> io::Result<()> {
    let folder = path.parent().unwrap_or(root);
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    // In a session's own folder, a sync could take the temporary file for one of the session's files.
    let temporary_folder = if root.metadata()?.dev() == folder.metadata()?.dev() { root } else { folder };
    let mut temporary = tempfile::Builder::new().prefix(".longhouse-").tempfile_in(temporary_folder)?;
    io::copy(&mut content, &mut temporary)?;
    temporary.as_file().sync_all()?;
    temporary.persist_noclobber(path).map(drop).map_err(|failure| failure.error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_cannot_climb_out() {
        assert!(is_confined("projects/shop/a.jsonl".into()));
        for path in ["", "/etc/passwd", "../a", "a/../../b"] {
            assert!(!is_confined(path.into()), "{path}");
        }
    }

    #[test]
    fn a_file_that_appears_after_the_plan_is_not_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let root = Utf8Path::from_path(folder.path()).unwrap();
        std::fs::write(root.join("a"), "theirs").unwrap();

        let error = create(root, &root.join("a"), &b"ours"[..]).unwrap_err();

        assert_eq!(error.kind(), ErrorKind::AlreadyExists);
        assert_eq!(std::fs::read_to_string(root.join("a")).unwrap(), "theirs");
        assert_eq!(root.read_dir().unwrap().count(), 1);
    }
}
