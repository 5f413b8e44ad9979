//! Files that lie where sessions do, in a format that no reader knows.

use camino::Utf8Path;
use longhouse_core::SourceError;

/// Whether a file only serves another for a while, as a lock, a temporary copy or SQLite's log does.
pub(crate) fn is_auxiliary(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.starts_with('.')
        || ["~", "-wal", "-shm", "-journal"].iter().any(|end| name.ends_with(end))
        || name.split('.').skip(1).any(|suffix| suffix.starts_with("tmp") || matches!(suffix, "lock" | "bak" | "swp"))
}

/// What the person is told of such a file.
pub(crate) fn error() -> SourceError {
    SourceError::Invalid("may hold a session, but in a format that this version of Longhouse does not read".into())
}
