//! Runs a real provider CLI with no account, no tokens and none of the user's own files, unless it is
//! asked to use their account.
//!
//! A [`World`] is a throwaway home and workspace in which one CLI talks to a scripted
//! [`Model`](model::Model) on loopback. A [`Qualification`] runs the behaviour suite in such worlds, and
//! makes proofs of what it finds. This crate names no provider: each brings its own [`Profile`].
//!
//! ```no_run
//! use longhouse_qualify::model::Script;
//! use longhouse_qualify::{WithProfile, World, pinned_clis};
//! # let provider: longhouse_core::Provider = unimplemented!();
//!
//! let profile = provider.profile().ok_or("it has no profile")?;
//! let world = World::builder(profile, pinned_clis()).build()?;
//! world.model().on("Count the pears", Script::new().shell("echo $((6*7)) pears").say("Counted."));
//!
//! let finished = world.run(world.one_shot("Count the pears."))?;
//! assert!(finished.stdout.contains("Counted."));
//! world.model().wait_for("42 pears")?; // the command's output reached the model
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod harness;
pub mod model;
mod profile;
mod qualification;
mod suite;
pub mod support;
mod world;

pub use profile::{Profile, TerminalUi, WithProfile};
pub use qualification::{CheckReport, Cleanup, Qualification, QualificationReport, QualifyError};
#[cfg(feature = "qa-fault-injection")]
pub use qualification::{ControlReport, ControlVerdict};
pub use suite::{background, requirements};
pub use world::{
    AccountConfig, CliConfig, Finished, McpServerEntry, Permissions, World, WorldBuilder, WorldError, WorldSetup,
    pinned_clis,
};
