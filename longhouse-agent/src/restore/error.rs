use std::io;

use camino::Utf8PathBuf;
use longhouse_core::{ErrorCode, ProviderId, RestorerError, SessionId};

/// Why a session was not restored or made ready. Each message reads well after "cannot restore it:".
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RestoreError {
    /// It was refused before anything was written.
    #[error(transparent)]
    Refused(#[from] RestoreRefusal),
    /// A file could not be used. Those written before it stay, and a second try finishes the work.
    #[error("cannot use {path}: {source}")]
    Io {
        /// The file.
        path: Utf8PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// The provider's restorer failed.
    #[error(transparent)]
    Provider(RestorerError),
    /// The archive could not be read.
    #[error(transparent)]
    Archive(#[from] longhouse_archive::Error),
}

/// Why a restore or a resume was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RestoreRefusal {
    /// These files exist, and do not hold what was kept.
    #[error("other content is in the way, at {}", .0.iter().map(|path| path.as_str()).collect::<Vec<_>>().join(", "))]
    Collision(Vec<Utf8PathBuf>),
    /// The folder that it ran in no longer exists.
    #[error("its folder, {0}, is gone")]
    FolderGone(Utf8PathBuf),
    /// Its evidence names no folder.
    #[error("its folder is not known")]
    FolderUnknown,
    /// The folder that was named in place of its own does not exist.
    #[error("{0} is not a folder")]
    NotAFolder(Utf8PathBuf),
    /// Only the session that started a subagent can go on.
    #[error("it is a subagent")]
    Subagent {
        /// That session, if it is in the archive.
        parent: Option<SessionId>,
    },
    /// The provider's CLI was not found.
    #[error("the CLI of {0} is not installed")]
    NotInstalled(ProviderId),
    /// It can never be done for this session.
    #[error("{0}")]
    Impossible(String),
}

impl RestoreError {
    pub(super) fn io(path: impl Into<Utf8PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { path: path.into(), source }
    }
}

impl From<RestorerError> for RestoreError {
    fn from(error: RestorerError) -> Self {
        match error {
            RestorerError::Impossible(why) => RestoreRefusal::Impossible(why).into(),
            error => Self::Provider(error),
        }
    }
}

impl RestoreRefusal {
    /// A stable code for scripts.
    pub fn code(&self) -> ErrorCode {
        match self {
            Self::Collision(_) => ErrorCode::RestoreCollision,
            Self::FolderGone(_) | Self::FolderUnknown | Self::NotAFolder(_) => ErrorCode::WorkspaceMissing,
            Self::Subagent { .. } => ErrorCode::Subagent,
            Self::NotInstalled(_) => ErrorCode::ProviderIncompatible,
            Self::Impossible(_) => ErrorCode::Unsupported,
        }
    }
}
