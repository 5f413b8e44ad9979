//! One machine's service layer, shared by the command line, the MCP server and the web page.
//! It names no provider.
//!
//! A [`Machine`] holds the person's settings, and opens their archive. A [`Service`] over it controls sessions.
//!
//! ```
//! use longhouse_agent::{Export, Machine};
//! use longhouse_archive::Filter;
//! use longhouse_core::{Environment, Registry};
//!
//! # let temporary = tempfile::tempdir()?;
//! # let home = temporary.path().to_str().unwrap();
//! let registry = Registry::default(); // or `longhouse_providers::registry(&environment)`
//! let machine = Machine::new(Environment::new(home), registry)?;
//! let (mut archive, mask) = (machine.archive()?, machine.mask()?);
//! archive.sync()?;
//! for session in archive.sessions(&Filter::default())? {
//!     println!("{}", Export::masked(&archive, &session, &mask)?.live_only().markdown());
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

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
mod prices;
pub mod restore;
mod roots;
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
pub use mcp::{ToolReply, ToolScope, serve_mcp, serve_mcp_from};
pub use prices::PriceUpdateError;
pub use service::Service;
pub use text::{harmless, shell_line};
