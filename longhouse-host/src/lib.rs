//! The Runtime Host: one HTTP API and a web page over a machine's archive and its sessions.
//!
//! This crate names no provider, keeps no token in the clear, and decides nothing that the command
//! line decides too: both make the same library calls.
//!
//! ```no_run
//! # fn run(machine: longhouse_agent::Machine) -> Result<(), longhouse_host::Error> {
//! use longhouse_host::{Host, HostOptions};
//!
//! let host = Host::bind(machine, HostOptions::default())?;
//! println!("{}", host.sign_in_link()?.url);
//! host.run(|trouble| eprintln!("{trouble}"))
//! # }
//! ```

mod address;
mod app;
mod archives;
pub mod client;
mod error;
mod feed;
mod http;
mod limits;
pub mod link;
mod routes;
mod server;
mod sign_in;
mod storage;
mod store;

pub use address::PublicUrl;
pub use error::Error;
pub use routes::read_proofs;
pub use server::{Host, HostOptions};
pub use sign_in::SignInLink;
pub use storage::Storage;
pub use store::{HostStore, IssuedToken, Owner, OwnerId, Token, TokenKind};

/// A request that panicked must not take the others with it.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
