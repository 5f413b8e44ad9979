//! Routines that several providers need, and that know nothing of any of them.

pub(crate) mod apply_patch;
pub(crate) mod arguments;
#[cfg(feature = "control")]
pub(crate) mod calls;
#[cfg(feature = "control")]
pub(crate) mod console;
pub(crate) mod files;
#[cfg(feature = "control")]
pub(crate) mod hook_file;
pub(crate) mod installation;
pub(crate) mod json;
pub(crate) mod last_run;
pub(crate) mod process;
pub(crate) mod protobuf;
pub(crate) mod readable;
pub(crate) mod shared_log;
#[cfg(any(feature = "antigravity", feature = "cursor", feature = "opencode"))]
pub(crate) mod sqlite;
#[cfg(feature = "control")]
pub(crate) mod typed;
pub(crate) mod unknown_format;
#[cfg(any(feature = "antigravity", feature = "cursor"))]
pub(crate) mod uri;
pub(crate) mod uuid;
pub(crate) mod wire;
