//! One machine's service layer, shared by the command line, the MCP server and the web page.
//! It names no provider.

mod availability;
mod config;
pub mod doctor;
mod engine;
mod export;
mod levels;
mod machine;
pub mod markup;
mod mask;
mod mcp;
pub mod notification;
pub mod restore;
pub mod service;
mod text;
pub mod time;
pub mod watch;

pub use availability::Availability;
pub use config::{Config, ConfigError, ConfigPath};
pub use engine::Build;
pub use export::Export;
pub use machine::Machine;
pub use mask::{Mask, MaskConfig, PatternError};
pub use mcp::{ToolReply, serve_mcp, serve_mcp_from};
pub use service::Service;
pub use text::{harmless, shell_line};
