//! The Runtime Host: one HTTP API and a web page over a machine's archive and its sessions.
//!
//! This crate names no provider and keeps no token in the clear. It carries the operations of the `longhouse` crate
//! over HTTP, and decides only who may call each.
//!
//! ```no_run
//! # fn run(machine: longhouse::Machine) -> Result<(), longhouse_host::Error> {
//! use longhouse_host::{Host, HostOptions};
//!
//! let host = Host::bind(machine, HostOptions::default())?;
//! println!("{}", host.sign_in_link()?.url);
//! host.run()
//! # }
//! ```

mod address;
pub mod admin;
mod app;
mod archives;
mod caller;
mod connections;
mod error;
mod feed;
mod http;
mod intake;
mod limits;
mod options;
mod order_queue;
mod push;
mod routes;
mod server;
mod sign_in;
mod storage;
mod store;
mod user_agent;

pub use error::Error;
pub use options::HostOptions;
pub use server::Host;
pub use sign_in::{Reach, SignInLink};
pub use storage::Storage;
pub use store::{HostStore, IssuedToken, LinkedMachine, OwnerAccount, OwnerId, Token, TokenKind};

/// A request that panicked must not take the others with it.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
