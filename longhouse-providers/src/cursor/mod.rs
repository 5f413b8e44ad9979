//! Cursor's agent: the CLI's chat stores, and the transcripts that the CLI and the IDE both write.
//!
//! A chat can have a store, a transcript or both. Both are kept and only one is shown: the store
//! when it can be read, since a transcript has no tool results, reasoning or exact times.

#[cfg(feature = "agents")]
mod agents;
mod arrange;
mod blob;
mod clock;
#[cfg(feature = "control")]
mod console;
#[cfg(feature = "control")]
mod create_chat;
mod graph;
#[cfg(feature = "control")]
mod helm;
mod installation;
mod layout;
mod message;
mod metadata;
mod plain_text;
mod prompt;
mod restore;
mod source;
#[cfg(feature = "qualify")]
mod stand_in;
mod store;
mod thinking;
mod tokens;
mod tools;
mod transcript;
mod turns;

use jiff::Timestamp;
#[cfg(feature = "control")]
use longhouse_control::WithDriver;
use longhouse_core::{
    Billing, Environment, Event, Evidence, KeptError, Output, Provider, ProviderId, Record, Renderer, Row, Unreadable,
};
use serde::{Deserialize, Serialize};

#[cfg(feature = "control")]
pub use self::helm::CursorDriver;
#[cfg(feature = "qualify")]
pub use self::stand_in::CursorStandIn;
use graph::BlobId;
use layout::Kind;

/// The Cursor provider. It looks in `~/.cursor`, `~/.config/cursor`, and wherever `CURSOR_CONFIG_DIR`,
/// `CURSOR_DATA_DIR` and `XDG_CONFIG_HOME` point.
pub fn provider(environment: &Environment) -> Provider {
    let provider =
        Provider::new(ProviderId::new("cursor"), Cursor).with_clock_repair().with_billing(Billing::Subscription);
    #[cfg(feature = "agents")]
    let provider = provider.with_agents(agents::Modes);
    #[cfg(feature = "control")]
    let provider = provider.with_driver(CursorDriver);
    provider
        .with_installation(installation::Program::new(environment))
        .with_source(source::Chats::new(environment))
        .with_roots(layout::config_root(environment), source::Chats::at)
        .with_restorer(restore::Restore::new(environment))
}

struct Cursor;

/// What decoding remembers within one store or transcript.
#[derive(Default, Serialize, Deserialize)]
struct State {
    /// The store names no root: the chat was opened and never prompted.
    unused: bool,
    /// When the chat was created.
    created_at: Option<Timestamp>,
    edits: tools::PendingEdits,
    meter: tokens::Meter,
}

/// What a record is to the thread.
enum Link {
    /// The store's metadata, with the root that it names.
    Head { root: Option<BlobId> },
    /// A blob that is a message. A prompt shares its `request` with its turn.
    Message { id: BlobId, request: Option<String> },
    /// A blob that is protobuf. What kind depends on the field that names it.
    Node { id: BlobId, bytes: Vec<u8> },
    /// Any other blob, such as an image or the text of a file.
    Opaque { id: BlobId },
    /// A transcript's end-of-turn marker.
    TurnEnd,
}

type Out<'a> = Output<'a, Link>;

impl Renderer for Cursor {
    const VERSION: u32 = 2;
    type State = State;
    type Link = Link;

    fn decode(&self, record: &Record<'_>, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
        match Kind::of_part(record.part) {
            Some(Kind::Store) => store::decode(record, state, out),
            Some(Kind::Transcript) => transcript::decode(record, state, out),
            Some(Kind::PlainText) => plain_text::decode(record, state, out),
            Some(Kind::Metadata) => metadata::decode_file(record, out),
            Some(Kind::PromptHistory) | None => Ok(()),
        }
    }

    fn arrange(&self, evidence: &Evidence<'_, Self>) -> Result<Vec<Event>, KeptError> {
        arrange::session(evidence)
    }

    fn row_without_credentials(&self, row: &Record<'_>) -> Option<Row> {
        store::without_key(row)
    }
}
