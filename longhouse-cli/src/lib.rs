//! The whole `longhouse` command line, as a library. It parses and prints; the `longhouse` crate decides.
//!
//! A program with providers of its own is the same command with another registry:
//!
//! ```no_run
//! # fn my_provider(_: &longhouse::Environment) -> longhouse::Provider { unimplemented!() }
//! fn main() -> std::process::ExitCode {
//!     longhouse_cli::main(|environment| {
//!         let mut providers = longhouse::registry(environment);
//!         providers.add(my_provider(environment));
//!         providers
//!     })
//! }
//! ```

mod cockpit;
mod commands;
mod context;
mod failure;
mod filter;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod heap;
mod limit;
mod output;
mod place;
mod storage;

use std::process::ExitCode;

use longhouse::{Environment, Registry};

/// Makes the providers of the person whom an environment describes.
pub type Providers = fn(&Environment) -> Registry;

/// Runs the command that this process's arguments name, with these providers. Call it as all of `main`: the same
/// program is also each session's supervisor.
pub fn main(providers: Providers) -> ExitCode {
    if let Some(code) = longhouse_control::run_helper(providers) {
        return code;
    }
    output::start_logging();
    if let Some(code) = commands::alias::run(providers) {
        return code;
    }
    commands::Cli::parse(providers, std::env::args_os()).unwrap_or_else(|error| failure::exit_with_usage(&error)).run()
}
