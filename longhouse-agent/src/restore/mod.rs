//! Putting a session back where its provider looks, and getting it ready to go on.
//!
//! [`RestorePlan::new`] only looks, and [`RestorePlan::apply`] writes. Nothing is ever overwritten.
//! [`ResumePlan`] adds the folder and the command, and leaves starting it to the caller.
//!
//! ```no_run
//! use longhouse_agent::Machine;
//! use longhouse_agent::restore::ResumePlan;
//!
//! # fn example(machine: &Machine) -> Result<(), Box<dyn std::error::Error>> {
//! let mut archive = machine.archive()?;
//! archive.sync()?;
//! let resume = ResumePlan::new(&archive, &archive.session("7f3a")?, None)?;
//! let command = resume.prepare(&archive)?;
//! command.to_command().status()?;
//! # Ok(())
//! # }
//! ```

mod continuation;
mod error;
mod files;
mod plan;
mod resume;

pub(crate) use continuation::Continuation;
pub use error::{RestoreError, RestoreRefusal};
pub use plan::{Omission, RestorePlan};
pub(crate) use plan::{store_new, working_folder};
pub use resume::{ResumeCommand, ResumePlan};
