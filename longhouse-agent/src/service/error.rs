use longhouse_core::ErrorCode;
use longhouse_core::control::Refusal;

use crate::restore::RestoreError;

/// The result of a [`Service`](super::Service)'s method.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a [`Service`](super::Service) did not do something.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It was refused, it failed or it timed out.
    #[error(transparent)]
    Control(#[from] longhouse_control::Error),
    /// The id names no session or several, or the archive failed.
    #[error(transparent)]
    Archive(#[from] longhouse_archive::Error),
    /// The session could not be put back for its provider.
    #[error(transparent)]
    Restore(#[from] RestoreError),
}

impl Error {
    pub(super) fn refused(code: ErrorCode, reason: impl Into<String>) -> Self {
        longhouse_control::Error::refused(code, reason).into()
    }

    /// The stable code of a refusal. Any other error has none.
    pub fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Control(error) => error.code().cloned(),
            Self::Restore(RestoreError::Refused(reason)) => Some(reason.code()),
            _ => None,
        }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::Control(refusal.into())
    }
}
