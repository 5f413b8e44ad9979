/// What a driver reported.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

/// The result of using a database.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a database could not do what was asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It cannot be written, as when the disk is full.
    #[error(transparent)]
    Unwritable(Cause),
    /// It is not as it was written.
    #[error(transparent)]
    Damaged(Cause),
    /// It cannot be reached just now.
    #[error(transparent)]
    Unavailable(Cause),
    /// A later release wrote it.
    #[error("it has format {found}, and this release reads formats up to {supported}")]
    Newer {
        /// Its format.
        found: u32,
        /// The latest that this release knows.
        supported: u32,
    },
    /// Anything else.
    #[error(transparent)]
    Other(Cause),
}
