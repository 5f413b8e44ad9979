//! The path by which this program starts itself again.

use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

use camino::Utf8PathBuf;

use crate::{Error, Result};

/// A path that starts this program, and after an upgrade the program that has replaced it.
///
/// A package manager may delete the folder of the running version, and keep only the link on the
/// `PATH`. So the name that the program was started under is preferred to the file behind it. The
/// first answer is remembered, since only until an upgrade can that name be checked.
pub fn own_program() -> Result<Utf8PathBuf> {
    static FOUND: OnceLock<Result<Utf8PathBuf>> = OnceLock::new();
    FOUND.get_or_init(find).clone()
}

fn find() -> Result<Utf8PathBuf> {
    let running = std::env::current_exe()?;
    let path = name_of(&running).unwrap_or(running);
    let path = Utf8PathBuf::try_from(path).map_err(Error::of("control needs paths in UTF-8"))?;
    // Linux marks the path of a program whose file has been replaced.
    Ok(match path.as_str().strip_suffix(" (deleted)") {
        Some(replaced) if !path.exists() => replaced.into(),
        _ => path,
    })
}

/// The name that this process was started under, as an absolute path, if it leads to `running`.
fn name_of(running: &Path) -> Option<PathBuf> {
    let name = PathBuf::from(std::env::args_os().next()?);
    let running = running.canonicalize().ok()?;
    let candidates: Vec<_> = if name.components().count() > 1 {
        vec![std::path::absolute(&name).ok()?]
    } else {
        std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(&name)).collect()
    };
    // A path with `..` in it lasts only as long as the folder that it passes through.
    let is_direct = |path: &PathBuf| path.is_absolute() && path.components().all(|part| part != Component::ParentDir);
    candidates.into_iter().filter(is_direct).find(|path| path.canonicalize().is_ok_and(|real| real == running))
}
