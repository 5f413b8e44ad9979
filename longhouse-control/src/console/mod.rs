//! Console turns: one provider process for each turn, run at most once, whatever dies.
//!
//! A caller hands a turn to a small **monitor** process, which claims it, starts the provider and
//! reads what that writes. All that they know is in the turn's folder, so any process can follow a
//! turn, stop it, or start another monitor for it.
//!
//! A provider implements [`Console`], and offers it from its [`Driver`](crate::Driver).

mod caller;
mod dialogue;
mod files;
mod monitor;
mod provider;
mod reading;
mod request;
mod start;
mod status;

pub use longhouse_core::control::TurnOutcome;

pub use self::caller::Turn;
pub(crate) use self::dialogue::run as hold_dialogue;
pub use self::dialogue::{Dialogue, MonitorLink};
pub(crate) use self::files::discard_content;
pub(crate) use self::monitor::run as monitor;
pub use self::provider::{Console, Progress, TurnCommand, TurnContext, TurnUpdate};
pub use self::request::{MAX_PROMPT_BYTES, Thread, TurnRequest, TurnResult};
pub(crate) use self::start::chosen_agent;

/// How often a turn's files and process are looked at.
const POLL: std::time::Duration = std::time::Duration::from_millis(25);
