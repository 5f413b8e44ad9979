//! Files that lie where sessions do, in a format that no reader knows.

use camino::Utf8Path;
use longhouse_core::SourceError;

/// Whether the name is that of a hidden file, a lock, a backup, a temporary copy or a SQLite log.
/// These should not be reported.
pub fn is_auxiliary(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.starts_with('.')
        || ["~", "-wal", "-shm", "-journal"].iter().any(|end| name.ends_with(end))
        || name.split('.').skip(1).any(|suffix| suffix.starts_with("tmp") || matches!(suffix, "lock" | "bak" | "swp"))
}

/// The error to return from [`ArchiveSource::read`](longhouse_core::ArchiveSource::read) for a file of unknown format.
pub fn error() -> SourceError {
    SourceError::Invalid("may hold a session, but in a format that this version of Longhouse does not read".into())
}
