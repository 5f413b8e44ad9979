//! The vocabulary of Longhouse, the traits that a provider implements, and the rules that need no
//! I/O. This crate opens no file or socket, reads no clock and names no provider.
//!
//! A provider is a [`Renderer`], which says what its records mean, and an [`ArchiveSource`], which
//! says where they are. Here is a renderer for a log with one prompt on each line:
//!
//! ```
//! use longhouse_core::{
//!     EventKind, MemoryStore, NativeId, Output, Part, Provider, ProviderId, Record, RecordSink,
//!     Renderer, Unreadable,
//! };
//!
//! struct Notes;
//!
//! impl Renderer for Notes {
//!     const VERSION: u32 = 1;
//!     type State = ();
//!     type Link = ();
//!
//!     fn decode(&self, record: &Record, _: &mut (), out: &mut Output<()>) -> Result<(), Unreadable> {
//!         let prompt: String = record.json()?;
//!         out.facts().is_session = true;
//!         out.event(EventKind::Prompt, prompt);
//!         Ok(())
//!     }
//! }
//!
//! let provider = Provider::new(ProviderId::new("notes"), Notes);
//! let part = Part::transcript(NativeId::new("monday"), "monday.jsonl");
//! let mut store = MemoryStore::default();
//! store.file(&part, &mut &b"\"Fix the pool leak\"\n{torn\n"[..])?;
//!
//! let sessions = store.render(&provider);
//! assert_eq!(sessions[0].summary.title.as_deref(), Some("Fix the pool leak"));
//! assert_eq!(sessions[0].events[1].kind, EventKind::Gap); // odd input is output, not failure
//! # Ok::<(), longhouse_core::SourceError>(())
//! ```
//!
//! Steering a running session is in [`control`].

mod carried;
pub mod control;
mod cursor;
mod edit;
mod environment;
mod error_code;
mod event;
mod facts;
mod id;
mod installation;
mod locator;
mod memory;
mod opening;
mod outline;
mod part;
mod provider;
mod render;
mod restore;
mod rewrites;
mod rows;
#[cfg(feature = "schema")]
pub mod schema;
mod source;
mod step;
mod stored_event;
#[cfg(feature = "testing")]
pub mod testing;
mod ties;
mod tool_input;
mod usage;

pub use carried::CarriedFrom;
pub use cursor::{Cursor, InvalidCursor};
pub use edit::{Edit, EditAction};
pub use environment::{Environment, NoHome};
pub use error_code::ErrorCode;
pub use event::{Event, EventKind, FileUse, GapReason};
pub use facts::{Facts, LinkBasis, Parent, Relation, Summary};
pub use id::{MachineId, NativeId, ProviderId, RequestId, RunId, SessionId};
pub use installation::{Agent, AgentOrigin, AgentSource, Agents, Installation};
pub use locator::{InvalidLocator, Locator};
pub use memory::{MemoryStore, Transcript};
pub use outline::{EventStub, Outline};
pub use part::{Framing, Part, Role};
pub use provider::{Provider, Registry};
pub use render::{
    Bookmark, ByteRun, Entry, Evidence, Kept, KeptError, MAX_RECORD_BYTES, Output, Record, Renderer, Unreadable,
};
pub use restore::{Invocation, LastRun, Original, Originals, ProfileFolder, RestoreStep, Restorer, RestorerError};
pub use rows::{LogEnd, Row, RowLog};
pub use source::{ArchiveSource, Checkpoint, Content, Discovery, Problem, RecordSink, Source, SourceError, Stamp};
pub use step::Step;
pub use stored_event::StoredEvent;
pub use ties::{Tie, resolve_ties};
pub use tool_input::ToolInput;
pub use usage::{Billing, QuotaWindow, Response, Speed, Tier, Usage};
