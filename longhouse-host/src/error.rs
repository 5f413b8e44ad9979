use std::io;
use std::net::SocketAddr;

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
    /// The system refused a thread, a socket or random bytes.
    #[error(transparent)]
    System(#[from] io::Error),
}

impl From<longhouse_store::Error> for Error {
    fn from(error: longhouse_store::Error) -> Self {
        Self::Store(error.into())
    }
}
