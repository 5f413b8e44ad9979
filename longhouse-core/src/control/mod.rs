//! The control model: what a provider can do, what is true of a session now, and the one gate that
//! puts the two together.
//!
//! ```
//! use jiff::Timestamp;
//! use longhouse_core::control::{Command, Mode, Observation, Refusal, Unsupported, authorize};
//! use longhouse_core::SessionId;
//!
//! let now = Timestamp::UNIX_EPOCH;
//! let facts = Observation::new(SessionId::new("7f3a"), Mode::Shadow, now);
//! let refusal = authorize(&Unsupported, &facts, Command::Interrupt, now).unwrap_err();
//! assert_eq!(refusal, Refusal::NotOwned);
//! ```

mod background;
mod capability;
mod gate;
mod journal;
mod ledger;
mod observation;
mod surface;
mod turn;
mod wait;

pub use background::{Background, Job, JobKind};
pub use capability::{Action, Capability, Level, Mode, Support, Unsupported};
pub use gate::{Command, MAX_TEXT_BYTES, Permit, Refusal, authorize, availability};
pub use journal::{End, JournalEntry, JournalEvent};
pub use ledger::{Ledger, RunEnds};
pub use observation::{Connection, Observation, Phase, RunState};
pub use surface::{Binding, ControlError, ControlSurface, Delivery, Hook, Probe, Receipt};
pub use turn::{FailureCause, LastTurn, TurnOutcome};
pub use wait::{Expiry, Holder, Question, Wait, WaitKind, WaitOutcome};
