use std::io;

use camino::Utf8PathBuf;
use longhouse_core::{KeptError, ProviderId, SessionId};

use crate::Session;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

pub(crate) type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why the archive could not do what was asked. What it held before is unharmed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or folder could not be used.
    #[error("cannot use {path}: {source}")]
    Io {
        /// The file or folder.
        path: Utf8PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// The archive could not be written, as when the disk is full.
    #[error("cannot write to the archive: {0}")]
    Unwritable(#[source] Cause),
    /// The archive's database failed.
    #[error("the archive's database failed: {0}")]
    Store(#[source] Cause),
    /// The archive's database or bucket cannot be reached just now. Trying again later may work.
    #[error("the archive's store cannot be reached: {0}")]
    Unavailable(#[source] Cause),
    /// A shipment is not as its sender says. Nothing of it was kept.
    #[error("the shipment is refused: {0}")]
    BadShipment(#[source] Cause),
    /// The archive holds only what other machines have shipped to it.
    #[error("this archive has no machine of its own; connect one with `longhouse connect`")]
    NoLocalMachine,
    /// Something that the archive holds is not as it was written.
    #[error("the archive is damaged: {0}")]
    Damaged(#[source] Cause),
    /// The archive's file was deleted, or another was put in its place. It has to be opened again.
    #[error("{0} was deleted or replaced while it was open")]
    Replaced(Utf8PathBuf),
    /// A later release wrote the archive. It has not been touched.
    #[error("the archive has format {found}, and this release reads formats up to {supported}")]
    Newer {
        /// Its format.
        found: u32,
        /// The latest format that this release knows.
        supported: u32,
    },
    /// No session has this id, or an id that starts with it.
    #[error("no session has the id {0:?}")]
    NotFound(String),
    /// Several sessions have an id that starts with this, or this title.
    #[error("{count} sessions have {} {prefix:?}", if *by_title { "the title" } else { "an id that starts with" })]
    Ambiguous {
        /// What was asked for.
        prefix: String,
        /// Whether it is their title.
        by_title: bool,
        /// How many sessions match.
        count: usize,
        /// The first few of them.
        examples: Vec<Session>,
    },
    /// The session's provider is not in the registry, so only its raw bytes can be had.
    #[error("this build cannot render sessions of {0}")]
    NoRenderer(ProviderId),
    /// Sessions were removed, but [`scrub`](crate::Archive::scrub) did not finish.
    #[error("the archive's file may still hold traces of what was removed: {0}")]
    Unscrubbed(#[source] Box<Error>),
    /// Longhouse ran this session, and this archive has no [way to remove](crate::Archive::with_run_eraser) the
    /// records of that. Nothing was forgotten.
    #[error("session {0} has records of its runs outside the archive; `Longhouse::forget` removes both")]
    HasRuns(SessionId),
    /// The [run eraser](crate::Archive::with_run_eraser) failed with this error. Nothing left the archive.
    #[error("{0}")]
    RunsNotErased(#[source] Cause),
    /// The [`Embedder`](crate::Embedder) failed with this error.
    #[error("the embedding model failed: {0}")]
    Embedder(#[source] Cause),
    /// The work was [cancelled](crate::Cancellation).
    #[error("the request was cancelled")]
    Cancelled,
    /// Writing here would replace something.
    #[error("{0} already exists")]
    Exists(Utf8PathBuf),
}

impl From<longhouse_store::Error> for Error {
    fn from(error: longhouse_store::Error) -> Self {
        use longhouse_store::Error as Store;
        match error {
            Store::Unwritable(cause) => Self::Unwritable(cause),
            Store::Damaged(cause) => Self::Damaged(cause),
            Store::Unavailable(cause) => Self::Unavailable(cause),
            Store::Newer { found, supported } => Self::Newer { found, supported },
            Store::Other(cause) => Self::Store(cause),
        }
    }
}

impl Error {
    /// Whether the archive itself failed, as when it is damaged or its disk is full, whatever was asked of it.
    pub fn is_storage_failure(&self) -> bool {
        matches!(
            self,
            Self::Io { .. }
                | Self::Unwritable(_)
                | Self::Store(_)
                | Self::Unavailable(_)
                | Self::Damaged(_)
                | Self::Replaced(_)
        )
    }

    pub(crate) fn io(path: impl Into<Utf8PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { path: path.into(), source }
    }

    /// Unwraps an archive error that a renderer passed on in a box.
    pub(crate) fn from_kept(error: KeptError) -> Self {
        error.downcast().map_or_else(Self::Store, |error| *error)
    }
}

/// An error that says what was being done, and keeps its cause.
pub(crate) fn with_context(context: impl Into<String>, source: impl Into<Cause>) -> Cause {
    #[derive(Debug, thiserror::Error)]
    #[error("{context}: {source}")]
    struct Contextual {
        context: String,
        source: Cause,
    }
    Box::new(Contextual { context: context.into(), source: source.into() })
}
