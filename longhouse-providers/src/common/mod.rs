//! Routines that several providers need, and that know nothing of any of them.

pub(crate) mod arguments;
#[cfg(feature = "control")]
pub(crate) mod calls;
pub(crate) mod files;
pub(crate) mod installation;
pub(crate) mod json;
pub(crate) mod process;
pub(crate) mod protobuf;
pub(crate) mod shared_log;
#[cfg(any(feature = "antigravity", feature = "cursor", feature = "opencode"))]
pub(crate) mod sqlite;
#[cfg(any(feature = "antigravity", feature = "cursor"))]
pub(crate) mod uri;
pub(crate) mod wire;
#[cfg(feature = "control")]
pub(crate) mod console;
