//! Helpers for [`Restorer::last_run`](longhouse_core::Restorer::last_run), which says where and how a session last ran.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{KeptError, NativeId, Original, Originals, Role};
use memchr::memmem;
use serde::de::DeserializeOwned;

use super::files;

/// The transcripts of a session, in the order of their names.
pub fn transcripts(session: &NativeId, kept: &dyn Originals) -> Result<Vec<Original>, KeptError> {
    Ok(kept.parts(session)?.into_iter().filter(|original| original.part.role == Role::Transcript).collect())
}

/// The folder that `original` was read from, if it still exists and is not `current`.
pub fn other_root(original: &Original, current: &Utf8Path) -> Option<Utf8PathBuf> {
    original.root().filter(|root| *root != current && root.is_dir()).map(Utf8Path::to_owned)
}

/// Calls `visit` with each line of a transcript that contains one of `needles` and parses as a `T`.
/// The needles only save parsing the other lines.
pub fn scan<T: DeserializeOwned>(
    transcript: &Original,
    kept: &dyn Originals,
    needles: &[&str],
    mut visit: impl FnMut(T),
) -> Result<(), KeptError> {
    for line in files::lines(kept.open(&transcript.part)?) {
        let line = line?;
        if needles.iter().any(|needle| memmem::find(&line, needle.as_bytes()).is_some())
            && let Ok(record) = serde_json::from_slice(&line)
        {
            visit(record);
        }
    }
    Ok(())
}
