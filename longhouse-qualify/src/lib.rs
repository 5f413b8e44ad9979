//! Runs a real provider CLI with no account, no tokens and none of the user's own files, unless it is
//! asked to use their account.
//!
//! A [`World`] is a throwaway home and workspace in which one CLI talks to a scripted
//! [`Model`](model::Model) on loopback. A [`Qualification`] runs the behaviour suite in such worlds, and
//! makes proofs of what it finds. Only [`profiles`] names a provider.
//!
//! ```no_run
//! use longhouse_qualify::model::Script;
//! use longhouse_qualify::{World, pinned_clis, profiles};
//!
//! let world = World::builder(&profiles::Claude, pinned_clis()).build()?;
//! world.model().on("Count the pears", Script::new().shell("echo $((6*7)) pears").say("Counted."));
//!
//! let finished = world.run(world.one_shot("Count the pears."))?;
//! assert!(finished.stdout.contains("Counted."));
//! world.model().wait_for("42 pears")?; // the command's output reached the model
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod model;
pub mod profiles;
mod qualification;
mod rig;
mod suite;
mod world;

pub use qualification::{Cleanup, Finding, Qualification, QualifyError, Report};
#[cfg(feature = "qa-fault-injection")]
pub use qualification::{ControlReport, ControlVerdict};
pub use suite::requirements;
pub use world::{
    Account, Config, Finished, McpServer, Permissions, Profile, Site, World, WorldBuilder, WorldError, pinned_clis,
};
