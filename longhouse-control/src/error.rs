use std::fmt::Display;
use std::io;

use longhouse_core::ErrorCode;
use longhouse_core::control::{ControlError, Refusal};
use serde::{Deserialize, Serialize};

/// The result of a control operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something was not done. It crosses between processes, so its cause is part of its text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Error {
    /// It is not allowed as things stand. Nothing reached the provider.
    #[error("{reason}")]
    Refused {
        /// A stable code for scripts.
        code: ErrorCode,
        /// The cause, and what to do about it.
        reason: String,
    },
    /// It was tried, and failed.
    #[error("{0}")]
    Failed(String),
    /// What was waited for did not come.
    #[error("{0}")]
    TimedOut(String),
}

impl Error {
    /// A refusal.
    pub fn refused(code: ErrorCode, reason: impl Into<String>) -> Self {
        Self::Refused { code, reason: reason.into() }
    }

    /// The code of a refusal.
    pub fn code(&self) -> Option<&ErrorCode> {
        match self {
            Self::Refused { code, .. } => Some(code),
            _ => None,
        }
    }

    /// For `map_err`: a failure of `what`, such as a path.
    pub fn of<E: Display>(what: impl Display) -> impl FnOnce(E) -> Self {
        move |cause| Self::Failed(format!("{what}: {cause}"))
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::refused(refusal.code(), refusal.to_string())
    }
}

impl From<ControlError> for Error {
    fn from(error: ControlError) -> Self {
        match error {
            ControlError::Refused(refusal) => refusal.into(),
            ControlError::Unsafe(reason) => Self::refused(ErrorCode::UnsafeInput, reason),
            ControlError::Rejected(reason) => Self::refused(ErrorCode::Rejected, reason),
            other => Self::Failed(other.to_string()),
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}
