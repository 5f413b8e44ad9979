//! The one error of every operation, whichever back end carried it out.

use std::sync::Arc;
use std::{fmt, io};

use longhouse_agent::restore::RestoreError;
use longhouse_agent::{ConfigError, PriceUpdateError, service};
use longhouse_archive::Session;
use longhouse_core::control::Refusal;
use longhouse_core::{ErrorCode, NoHome};
use longhouse_proof::{DownloadError, StoreError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The result of an operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation did not succeed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ErrorDetails")]
#[non_exhaustive]
pub struct Error {
    /// What sort of error it is. Over HTTP, the status carries it.
    #[serde(skip)]
    pub kind: ErrorKind,
    /// The stable code.
    pub code: ErrorCode,
    /// The cause, for a person. It can quote untrusted text.
    pub message: String,
    /// The way out, where the message does not give it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// Some of the sessions that an ambiguous id could mean.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sessions: Vec<Session>,
    #[serde(skip)]
    cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// What a caller can do about an [`Error`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The request is wrong.
    Invalid,
    /// The host takes no such token.
    Unauthenticated,
    /// The token may not do this.
    Forbidden,
    /// What the request names does not exist.
    NotFound,
    /// It is not allowed as things stand, and nothing was done.
    Refused,
    /// It was tried, and failed.
    #[default]
    Failed,
    /// The archive cannot be used now. Trying again later may work.
    Unavailable,
    /// What was waited for has not come yet.
    TimedOut,
    /// The request was not sent, because the host cannot be reached.
    Unreachable,
    /// The request was sent, and no answer came. It may have been carried out.
    Unanswered,
}

impl ErrorKind {
    const HTTP_STATUSES: [(Self, u16); 7] = [
        (Self::Invalid, 400),
        (Self::Unauthenticated, 401),
        (Self::Forbidden, 403),
        (Self::NotFound, 404),
        (Self::Refused, 409),
        (Self::Unavailable, 503),
        (Self::TimedOut, 504),
    ];

    /// The status with which a host answers it.
    pub fn http_status(self) -> u16 {
        Self::HTTP_STATUSES.iter().find(|(kind, _)| *kind == self).map_or(500, |(_, status)| *status)
    }

    /// The kind that a host's status stands for.
    pub fn of_http_status(status: u16) -> Self {
        Self::HTTP_STATUSES.iter().find(|(_, known)| *known == status).map_or(Self::Failed, |(kind, _)| *kind)
    }
}

impl Error {
    /// An error with no hint or cause.
    pub fn new(kind: ErrorKind, code: ErrorCode, message: impl ToString) -> Self {
        Self { kind, code, message: message.to_string(), hint: None, sessions: Vec::new(), cause: None }
    }

    /// The request is wrong.
    pub fn invalid(message: impl ToString) -> Self {
        Self::new(ErrorKind::Invalid, ErrorCode::InvalidRequest, message)
    }

    /// What the request names does not exist.
    pub fn not_found(message: impl ToString) -> Self {
        Self::new(ErrorKind::NotFound, ErrorCode::NotFound, message)
    }

    /// It is not allowed as things stand, and nothing was done.
    pub fn refused(code: ErrorCode, message: impl ToString) -> Self {
        Self::new(ErrorKind::Refused, code, message)
    }

    /// What was waited for has not come yet.
    pub fn timed_out(message: impl ToString) -> Self {
        Self::new(ErrorKind::TimedOut, ErrorCode::TimedOut, message)
    }

    /// It was tried, and failed.
    pub fn failed(message: impl ToString) -> Self {
        Self::new(ErrorKind::Failed, ErrorCode::Failed, message)
    }

    /// An error that has the message of `cause`, and keeps it as its source.
    pub fn caused_by(kind: ErrorKind, code: ErrorCode, cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::new(kind, code, &cause).with_cause(cause)
    }

    /// Adds the way out.
    #[must_use]
    pub fn with_hint(self, hint: impl ToString) -> Self {
        Self { hint: Some(hint.to_string()), ..self }
    }

    /// Keeps the error that led to this one.
    #[must_use]
    pub fn with_cause(self, cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self { cause: Some(Arc::new(cause)), ..self }
    }

    /// The error that led to this one, if it is an `E`. An error that came from a host has none.
    pub fn cause<E: std::error::Error + 'static>(&self) -> Option<&E> {
        self.cause.as_deref()?.downcast_ref()
    }

    /// Whether this machine's archive itself failed, as when it is damaged or its disk is full.
    pub(crate) fn is_storage_failure(&self) -> bool {
        self.cause().is_some_and(longhouse_archive::Error::is_storage_failure)
    }

    pub(crate) fn is_cancellation(&self) -> bool {
        matches!(self.cause(), Some(longhouse_archive::Error::Cancelled))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.cause.as_deref().map(|cause| cause as _)
    }
}

impl From<longhouse_archive::Error> for Error {
    fn from(error: longhouse_archive::Error) -> Self {
        use longhouse_archive::Error as Archive;
        if let Archive::RunsNotErased(cause) = &error
            && let Some(refusal) = cause.downcast_ref::<longhouse_control::Error>()
        {
            return refusal.clone().into();
        }
        let (kind, code) = match &error {
            Archive::NotFound(_) => (ErrorKind::NotFound, ErrorCode::NoSession),
            Archive::Ambiguous { .. } => (ErrorKind::Invalid, ErrorCode::AmbiguousId),
            Archive::NoRenderer(_) => (ErrorKind::Refused, ErrorCode::NoRenderer),
            Archive::Damaged(_) => (ErrorKind::Failed, ErrorCode::ArchiveDamaged),
            Archive::BadShipment(_) => (ErrorKind::Invalid, ErrorCode::BadShipment),
            Archive::Store(_) | Archive::Unavailable(_) | Archive::Unwritable(_) => {
                (ErrorKind::Unavailable, ErrorCode::StoreUnavailable)
            }
            _ => (ErrorKind::Failed, ErrorCode::Failed),
        };
        let sessions = if let Archive::Ambiguous { examples, .. } = &error { examples.clone() } else { Vec::new() };
        Self { hint: hint_for(&error).map(String::from), sessions, ..Self::caused_by(kind, code, error) }
    }
}

fn hint_for(error: &longhouse_archive::Error) -> Option<&'static str> {
    use longhouse_archive::Error as Archive;
    Some(match error {
        Archive::NotFound(_) => "`longhouse sessions --all` lists the ids",
        Archive::Ambiguous { by_title: true, .. } => "give the id",
        Archive::Ambiguous { .. } => "give more of the id",
        Archive::Unwritable(_) => "is the disk full or read-only? Nothing kept is lost; free some space and sync again",
        Archive::Damaged(_) => {
            "`longhouse verify` shows how far it goes, and `longhouse salvage FOLDER` recovers the rest"
        }
        // Damage that SQLite does not notice can show as a missing row or a value of the wrong type.
        Archive::Store(_) => {
            "if it fails again, `longhouse verify` looks for damage, and `longhouse salvage FOLDER` recovers from it"
        }
        Archive::Replaced(_) => "run the command again; it reads what your agents have written meanwhile",
        Archive::Newer { .. } => "upgrade Longhouse, or set LONGHOUSE_HOME to another folder",
        Archive::NoRenderer(_) => "`longhouse export ID --format raw --out FOLDER` writes its files",
        Archive::Unscrubbed(_) => "the sessions are forgotten; run `longhouse forget --scrub` to finish",
        Archive::Exists(_) => "nothing is overwritten; choose another place",
        _ => return None,
    })
}

impl From<longhouse_control::Error> for Error {
    fn from(error: longhouse_control::Error) -> Self {
        let (kind, code) = match &error {
            longhouse_control::Error::Refused { code, .. } => (ErrorKind::Refused, code.clone()),
            longhouse_control::Error::TimedOut(_) => (ErrorKind::TimedOut, ErrorCode::TimedOut),
            _ => (ErrorKind::Failed, ErrorCode::Failed),
        };
        Self::caused_by(kind, code, error)
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::refused(refusal.code(), refusal)
    }
}

impl From<RestoreError> for Error {
    fn from(error: RestoreError) -> Self {
        match error {
            RestoreError::Archive(error) => error.into(),
            RestoreError::Refused(reason) => Self::caused_by(ErrorKind::Refused, reason.code(), reason),
            other => Self::caused_by(ErrorKind::Failed, ErrorCode::Failed, other),
        }
    }
}

impl From<service::Error> for Error {
    fn from(error: service::Error) -> Self {
        match error {
            service::Error::Control(error) => error.into(),
            service::Error::Archive(error) => error.into(),
            service::Error::Restore(error) => error.into(),
        }
    }
}

impl From<NoHome> for Error {
    fn from(error: NoHome) -> Self {
        Self::caused_by(ErrorKind::Failed, ErrorCode::Failed, error)
            .with_hint("set it to the folder that holds your agents' history")
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Self::caused_by(ErrorKind::Failed, ErrorCode::ProofStoreFailed, error)
    }
}

impl From<DownloadError> for Error {
    fn from(error: DownloadError) -> Self {
        Self::caused_by(ErrorKind::of_http_status(error.status()), error.code(), error)
    }
}

/// Errors that a caller can only report.
macro_rules! plain_failures {
    ($($cause:ty),*) => {$(
        impl From<$cause> for Error {
            fn from(cause: $cause) -> Self {
                Self::caused_by(ErrorKind::Failed, ErrorCode::Failed, cause)
            }
        }
    )*};
}

plain_failures!(ConfigError, PriceUpdateError, io::Error, serde_json::Error, jiff::Error);

/// Serde for an error within a successful response, whose HTTP status cannot carry the error's kind.
pub(crate) mod nested {
    use schemars::JsonSchema;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{Error, ErrorKind};

    /// Why one part of a request did not succeed.
    #[derive(Serialize, Deserialize, JsonSchema)]
    pub(crate) struct NestedError {
        /// The HTTP status that this error would have on its own.
        status: u16,
        #[serde(flatten)]
        error: Error,
    }

    pub(crate) fn serialize<S: Serializer>(error: &Option<Error>, serializer: S) -> Result<S::Ok, S::Error> {
        error.clone().map(|error| NestedError { status: error.kind.http_status(), error }).serialize(serializer)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Error>, D::Error> {
        let nested = Option::<NestedError>::deserialize(deserializer)?;
        Ok(nested.map(|NestedError { status, error }| Error { kind: ErrorKind::of_http_status(status), ..error }))
    }
}
