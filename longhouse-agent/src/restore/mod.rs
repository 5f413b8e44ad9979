//! Putting a session back where its provider looks, and getting it ready to go on.
//!
//! [`Plan::new`] only looks, and [`Plan::apply`] writes. Nothing is ever overwritten.
//! [`Resume`] adds the folder and the command, and leaves starting it to the caller.
//!
//! ```no_run
//! use longhouse_agent::Machine;
//! use longhouse_agent::restore::Resume;
//!
//! # fn example(machine: &Machine) -> Result<(), Box<dyn std::error::Error>> {
//! let mut archive = machine.archive()?;
//! archive.sync()?;
//! let resume = Resume::plan(&archive, &archive.session("7f3a")?, None)?;
//! let launch = resume.prepare(&archive)?;
//! launch.command().status()?;
//! # Ok(())
//! # }
//! ```

mod continuation;
mod error;
mod files;
mod plan;
mod resume;

pub(crate) use continuation::Continuation;
pub use error::{Reason, RestoreError};
pub use plan::{Omission, Plan};
pub use resume::{Launch, Resume};
