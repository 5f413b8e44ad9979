//! Adding our hooks to a JSON file of the user's, for a CLI that cannot be given any for one launch.

use std::io::{self, Write};

use camino::Utf8Path;
use longhouse_control::{Error, Result};
use serde_json::{Map, Value};

/// Applies `edit` to the JSON object in the file, which is created if it is missing. `edit` returns
/// `None` if the object does not have the layout that it expects, and that becomes an error.
///
/// A file that is damaged, or that the edit leaves equal, is not written. Any other is replaced
/// whole, through a link if it is one, and keeps its permissions.
pub fn install(path: &Utf8Path, edit: impl FnOnce(&mut Map<String, Value>) -> Option<()>) -> Result<()> {
    let failure = |why: &dyn std::fmt::Display| Error::Failed(format!("hooks cannot be added to {path}: {why}"));
    let text = match std::fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => String::new(),
        read => read.map_err(|error| failure(&error))?,
    };
    let text = text.trim_start_matches('\u{feff}').trim();
    let before: Map<_, _> = serde_json::from_str(if text.is_empty() { "{}" } else { text })
        .map_err(|error| failure(&format!("{error}; make it an object in plain JSON")))?;
    let mut after = before.clone();
    edit(&mut after).ok_or_else(|| failure(&"it is not laid out as a file of hooks"))?;
    if after == before {
        return Ok(());
    }
    replace(path, &format!("{:#}\n", Value::Object(after))).map_err(|error| failure(&error))
}

fn replace(path: &Utf8Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize_utf8().unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    std::fs::create_dir_all(folder)?;
    let mut temporary = tempfile::NamedTempFile::new_in(folder)?;
    temporary.write_all(text.as_bytes())?;
    if let Ok(old) = path.metadata() {
        temporary.as_file().set_permissions(old.permissions())?;
    }
    temporary.as_file().sync_all()?;
    temporary.persist(&path).map(drop).map_err(|error| error.error)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn add(hooks: &mut Map<String, Value>) -> Option<()> {
        hooks.insert("ours".into(), 1.into());
        Some(())
    }

    #[test]
    fn a_link_and_its_targets_permissions_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        let [link, target] = ["link", "target"].map(|name| Utf8Path::from_path(folder.path()).unwrap().join(name));
        fs::write(&target, "\u{feff}{}\r\n").unwrap();
        fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
        std::os::unix::fs::symlink(&target, &link).unwrap();
        install(&link, add).unwrap();
        assert!(link.is_symlink() && fs::read_to_string(&target).unwrap().contains("ours"));
        assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    }

    #[test]
    fn a_damaged_file_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = Utf8Path::from_path(folder.path()).unwrap().join("hooks.json");
        for damaged in ["{\"theirs\": 1,", "[]", "// a comment\n{}"] {
            fs::write(&path, damaged).unwrap();
            assert!(install(&path, add).unwrap_err().to_string().contains("plain JSON"));
            assert_eq!(fs::read_to_string(&path).unwrap(), damaged);
        }
    }
}
