//! The `longhouse` command. It parses and prints; the libraries decide.

mod commands;
mod context;
mod failure;
mod filter;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod heap;
mod library;
mod output;
mod picker;
mod place;
mod storage;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Cli;

fn main() -> ExitCode {
    if let Some(code) = longhouse_control::run_helper(longhouse_providers::DRIVERS) {
        return code;
    }
    Cli::try_parse().unwrap_or_else(|error| failure::exit_with_usage(&error)).run()
}
