use std::io;
use std::net::SocketAddr;

use longhouse::{ErrorCode, ErrorKind};

/// Why the host could not start, or its store could not be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The address is taken, or is not this machine's.
    #[error("cannot listen on {address}: {source}")]
    Listen {
        /// The address.
        address: SocketAddr,
        /// The cause.
        source: io::Error,
    },
    /// A setting or an argument cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// A token or a machine is enrolled otherwise.
    #[error("{0}")]
    Taken(String),
    /// No token has this id.
    #[error("no token has the id {0:?}")]
    NoSuchToken(String),
    /// No owner has this name.
    #[error("there is no owner {0:?}")]
    NoSuchOwner(String),
    /// The host's own store failed.
    #[error("the host's store failed: {0}")]
    Store(#[source] Box<dyn std::error::Error + Send + Sync>),
    /// The archive cannot be used.
    #[error(transparent)]
    Archive(#[from] longhouse_archive::Error),
    /// The sessions cannot be observed.
    #[error(transparent)]
    Service(#[from] longhouse_agent::service::Error),
    /// An operation failed.
    #[error(transparent)]
    Operation(#[from] longhouse::Error),
    /// The system refused a thread, a socket or random bytes.
    #[error(transparent)]
    System(#[from] io::Error),
}

impl From<longhouse_store::Error> for Error {
    fn from(error: longhouse_store::Error) -> Self {
        Self::Store(error.into())
    }
}

impl From<Error> for longhouse::Error {
    fn from(error: Error) -> Self {
        let (kind, code, hint) = match error {
            Error::Archive(error) => return error.into(),
            Error::Service(error) => return error.into(),
            Error::Operation(error) => return error,
            Error::Invalid(_) => (ErrorKind::Invalid, ErrorCode::InvalidRequest, None),
            Error::Taken(_) => (ErrorKind::Refused, ErrorCode::EnrolledOtherwise, None),
            Error::NoSuchToken(_) => {
                (ErrorKind::NotFound, ErrorCode::NotFound, Some("`longhouse token list` shows the ids"))
            }
            Error::NoSuchOwner(_) => {
                (ErrorKind::NotFound, ErrorCode::NotFound, Some("`longhouse owner list` shows the names"))
            }
            Error::Store(_) => (ErrorKind::Unavailable, ErrorCode::StoreUnavailable, None),
            Error::Listen { .. } => {
                (ErrorKind::Failed, ErrorCode::Failed, Some("choose another with --listen, as in 127.0.0.1:8081"))
            }
            Error::System(_) => (ErrorKind::Failed, ErrorCode::Failed, None),
        };
        let mut converted = Self::caused_by(kind, code, error);
        converted.hint = hint.map(String::from);
        converted
    }
}
