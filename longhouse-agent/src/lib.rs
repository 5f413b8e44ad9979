//! One machine's service layer, shared by the command line, the MCP server and the web page.
//! It names no provider.

mod availability;
mod config;
mod machine;

pub use availability::Availability;
pub use config::{Config, ConfigError};
pub use machine::Machine;
