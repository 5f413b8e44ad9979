//! One archive and one control model for every coding-agent CLI.
//!
//! [`Longhouse::open`] gives the person's own history, with their settings and exclusions:
//!
//! ```no_run
//! use longhouse::{Environment, Longhouse, Search};
//!
//! let longhouse = Longhouse::open(Environment::from_process()?)?;
//! for found in longhouse.search(Search::new("pool leak"))? {
//!     println!("{}: {:?}", found.hit.session.id, found.hit.snippet);
//! }
//! # Ok::<(), longhouse::Error>(())
//! ```
//!
//! Each operation is a method of [`Backend`], with one request type and one response type. The command line, the
//! host's routes and the MCP tools all call these. [`Local`] carries them out on this machine, and `Remote` asks a
//! host. Requests gain fields, so build one with `new` or end it with `..Default::default()`.
//!
//! Every call blocks, and needs no async runtime. In async code, call it from a thread that may block. Warnings, such
//! as a source that cannot be read, go to [`tracing`](https://docs.rs/tracing). This crate never prints or exits.
//!
//! | feature | gives |
//! | --- | --- |
//! | `all-providers` (default), or single ones such as `claude` | their readers |
//! | `control` | launching and steering them; `main` must then begin with [`run_helper`] |
//! | `remote` | `Longhouse::connect`, and a machine's link to a host |
//! | `embeddings` | recall by meaning, with the code that runs its model |
//! | `mcp` | the MCP server |
//! | `testing` | the conformance suite, for a provider of your own |

mod api;
mod blame;
mod error;
mod export;
mod follow;
mod handle;
#[cfg(feature = "remote")]
pub mod link;
mod local;
pub mod mcp;
pub mod order;
mod registry;
#[cfg(feature = "remote")]
mod remote;
mod runtime;
mod session_reader;
#[cfg(feature = "remote")]
mod uplink;
mod wait_many;

pub use longhouse_agent::service::{State, Status, TurnReport};
pub use longhouse_agent::{Export, ExportFormat, Machine, Mask, Selection};
pub use longhouse_archive::{Cancellation, Correction, Field, Grouping, Hit, Quota, Session};
pub use longhouse_control::{HeldMessage, HeldState, Until};
pub use longhouse_core::control::{LastTurn, TurnOutcome};
pub use longhouse_core::{Cursor, Environment, ErrorCode, Event, EventKind, Provider, Registry, SessionId};
pub use {
    longhouse_agent as agent, longhouse_archive as archive, longhouse_control as control, longhouse_core as core,
    longhouse_providers as providers,
};

pub use self::api::*;
pub use self::blame::{Blame, BlamedLine};
pub use self::error::{Error, ErrorKind, Result};
pub use self::follow::Follow;
pub use self::handle::Longhouse;
pub use self::local::{HostServices, Local, OwnCommand, PlannedCarry, PlannedResume, Progress, TerminalExit};
pub use self::registry::registry;
#[cfg(feature = "remote")]
pub use self::remote::{CATCH_UP_HEADER, PlainHttp, PublicUrl, Remote};
pub use self::session_reader::SessionReader;
#[cfg(feature = "remote")]
pub use self::uplink::Uplink;

/// Acts as a session's supervisor or hook if this process was started as one, and otherwise returns `None` at once.
///
/// A program that launches sessions calls this first in `main`, and exits with the code that it returns. For providers
/// of your own, call [`control::run_helper`] with them.
#[must_use]
pub fn run_helper() -> Option<std::process::ExitCode> {
    control::run_helper(registry)
}
