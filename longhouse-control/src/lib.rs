//! Runs a coding-agent CLI under a small supervisor process, and controls it from any other.
//!
//! This crate names no provider, never signals a process that it has not verified, and never
//! carries out one request twice. Programs use [`Control`]; providers implement [`Driver`], and attach
//! it with [`WithDriver`].
//!
//! ```no_run
//! use std::process::ExitCode;
//! use std::time::Duration;
//!
//! use longhouse_control::{Control, LaunchOptions, Until};
//! use longhouse_core::control::Command;
//! use longhouse_core::{Environment, MachineId, ProviderId};
//! # fn providers(_: &Environment) -> longhouse_core::Registry { Default::default() }
//!
//! fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
//!     // The supervisor and the hooks are this same program, run again.
//!     if let Some(code) = longhouse_control::run_helper(providers) {
//!         return Ok(code);
//!     }
//!     let registry = providers(&Environment::from_process()?);
//!     let control = Control::new("/home/dev/state", MachineId::new("laptop"), &registry)?;
//!     tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
//!         let launch = LaunchOptions::new(ProviderId::new("some-agent"), "/home/dev/shop");
//!         let id = control.launch(launch).await?.ready().await?.session.id;
//!         control.act(&id, Command::Send("Fix the pool leak".into()), None).await?;
//!         control.wait(&id, &[Until::Idle], Some(Duration::from_secs(600))).await?;
//!         Ok(ExitCode::SUCCESS)
//!     })
//! }
//! ```

#![warn(clippy::print_stderr)]

mod claims;
mod client;
pub mod console;
mod discard;
mod driver;
mod error;
mod exit_status;
#[cfg(feature = "qa-fault-injection")]
pub mod fault;
mod forget;
mod helper;
mod journal;
mod kept;
mod logging;
mod mcp;
mod own_program;
mod ownership;
mod process;
mod queue;
mod rebind;
mod route;
mod run;
mod sent_turns;
mod session_writer;
mod socket;
mod status;
mod store;
mod streams;
mod supervisor;
mod terminal;
mod user_settings;
mod wire;

pub use async_trait::async_trait;
pub use client::{
    Acted, Attachment, AttachmentEvent, ClosedRun, Control, Expired, ExpiredWait, LaunchOptions, Launched, Skipped,
    Until,
};
pub use discard::discard_content;
pub use driver::{Driver, Injector, LiveSession, WithDriver};
pub use error::{Error, Result};
pub use exit_status::exit_code_of_signal;
pub use forget::forget_runs;
pub use helper::run_helper;
pub use journal::with_journals;
pub use kept::{KeptOption, KeptSettings};
pub use mcp::McpServer;
pub use own_program::own_program;
pub use ownership::Contract;
pub use process::{Liveness, ProcessIdentity};
pub use queue::{HeldMessage, HeldState};
pub use route::{RouteReceipt, RouteState};
pub use run::{Bridge, ChildProcess, Pipes, Program, Run};
pub use session_writer::{NewSession, PlainMessage, SessionWriter};
pub use socket::SocketFolder;
pub use status::{ActionAvailability, RunStatus, TerminalState};
pub use store::{named_uuid, random_uuid};
pub use streams::Streams;
pub use terminal::{AttachmentEnd, Key, Keyboard, Size, Terminal};
pub use user_settings::{StatusLine, StatusReport, Syntax, UserSetting};

/// Locks a mutex even if it is poisoned, so that one task's panic does not end the session.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
