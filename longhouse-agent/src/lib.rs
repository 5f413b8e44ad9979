//! One machine's settings, watcher and async service layer. The `longhouse` crate builds its operations on
//! these, and is the one to embed. This crate names no provider.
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
//!     let events = archive.events(&session)?;
//!     println!("{}", Export::new(session, events, Some(&mask)).live_only().markdown());
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod acp_config;
mod availability;
mod build;
mod config;
pub mod doctor;
pub mod embeddings;
mod export;
mod heartbeat;
mod levels;
mod machine;
pub mod markup;
mod mask;
pub mod notification;
mod prices;
mod problems;
mod quota;
pub mod report;
pub mod restore;
mod roots;
pub mod service;
pub mod setup;
mod state_file;
mod text;
pub mod time;
pub mod watch;

pub use acp_config::{AcpConfig, AcpName};
pub use availability::Availability;
pub use build::Build;
pub use config::{Config, ConfigError, ConfigPath};
pub use export::{Export, ExportFormat, ExportPart, ExportParts, RangeError, Selected, Selection, write_json_array};
pub use machine::{Machine, config_file, control_folder};
pub use mask::{Mask, MaskConfig, PatternError};
pub use prices::PriceUpdateError;
pub use problems::log_problems;
pub use quota::keep_quota;
pub use service::Service;
pub use text::{cut, harmless, shell_line};
