//! Runs a coding-agent CLI under a small supervisor process, and controls it from any other.
//!
//! This crate names no provider, never signals a process that it has not verified, and never
//! carries out one request twice. Programs use [`Control`]; providers implement [`Driver`].
//!
//! ```no_run
//! use std::process::ExitCode;
//! use std::time::Duration;
//!
//! use longhouse_control::{Control, Drivers, Launch, Until};
//! use longhouse_core::control::Command;
//! use longhouse_core::{MachineId, ProviderId};
//! # const DRIVERS: Drivers = &[];
//!
//! fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
//!     // The supervisor and the hooks are this same program, run again.
//!     if let Some(code) = longhouse_control::run_helper(DRIVERS) {
//!         return Ok(code);
//!     }
//!     let control = Control::new("/home/dev/state", MachineId::new("laptop"), DRIVERS)?;
//!     tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
//!         let launch = Launch::new(ProviderId::new("some-agent"), "/home/dev/shop");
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
#[cfg(feature = "qa-fault-injection")]
pub mod fault;
mod helper;
mod journal;
mod kept;
mod mcp;
mod own_program;
mod ownership;
mod process;
mod rebind;
mod route;
mod run;
mod socket;
mod status;
mod store;
mod supervisor;
mod terminal;
mod wire;

pub use async_trait::async_trait;
pub use client::{
    Acted, Attachment, ClosedRun, Control, Expired, ExpiredWait, Launch, Launched, Shown, Skipped, Until,
};
pub use discard::discard_content;
pub use driver::{Driver, Drivers, Injector, Sighting};
pub use error::{Error, Result};
pub use helper::run_helper;
pub use journal::with_journals;
pub use kept::{KeptOption, KeptSettings};
pub use mcp::McpServer;
pub use own_program::own_program;
pub use ownership::Contract;
pub use process::{Liveness, ProcessIdentity};
pub use route::{RouteReceipt, RouteState};
pub use run::{Bridge, Pipes, Process, Program, Run};
pub use status::{Availability, Status, TerminalState};
pub use store::random_uuid;
pub use terminal::{Departure, Key, Keyboard, Size, Terminal};

/// Writes to a helper's log, which is its standard error. `eprintln!` would panic on a full disk.
fn log(error: impl std::fmt::Display) {
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "{error}");
}

/// Locks a mutex even if a task panicked under it: a session is worth more than a strict invariant.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
