//! Turning kept bytes into events, in two steps.
//!
//! [`Renderer::decode`] reads one record at a time and resumes from a small state, so an import
//! costs what was appended. [`Renderer::arrange`] sees the whole session when someone opens it, and
//! decides what is live, because an append can retire turns that came before.

mod decoder;
mod evidence;
mod generations;
mod joined;
mod output;
mod pairing;
mod record;
mod stops;
mod versions;

use std::ops::ControlFlow;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use decoder::{Bookmark, ByteRun, MAX_RECORD_BYTES};
pub use evidence::{Entry, Evidence, Kept, KeptError};
pub use output::Output;
pub use record::{Record, Unreadable};

use crate::{Event, Framing, NativeId, Part, Response, Row};

/// Says what a provider's records mean. It is a pure function of the kept bytes and needs no roots.
pub trait Renderer: Send + Sync + Sized + 'static {
    /// Raise it whenever `decode` or `arrange` gives another result for the same bytes. Archives then
    /// project this provider's evidence afresh.
    const VERSION: u32;

    /// What `decode` remembers between the records of one part. It is stored often: keep it small.
    type State: Default + Serialize + DeserializeOwned;

    /// What `decode` tells `arrange` about a record, such as its place in a tree.
    type Link;

    /// Decodes one record.
    ///
    /// An error becomes a gap. A record with invalid UTF-8 or half a surrogate pair is offered once
    /// more, repaired, so change `state` only when nothing more can fail.
    fn decode(
        &self,
        record: &Record<'_>,
        state: &mut Self::State,
        out: &mut Output<'_, Self::Link>,
    ) -> Result<(), Unreadable>;

    /// Puts a session's events in order and marks the abandoned ones. By default, each part follows
    /// the one before it by name.
    fn arrange(&self, evidence: &Evidence<'_, Self>) -> Result<Vec<Event>, KeptError> {
        let mut events = Vec::new();
        for part in evidence.parts(evidence.session())? {
            events.extend(evidence.entries(&part)?.into_iter().flat_map(|entry| entry.events));
        }
        Ok(events)
    }

    /// Whether `arrange` needs nothing from before this window of a part in order to place its `new` entries, which
    /// follow the `old` ones, and whether they leave all that came before it as it was.
    ///
    /// If so, a large session that has grown is brought up to date by arranging only the window. If not, a wider one is
    /// offered, and in the end the whole session is arranged. Results are paired with their calls in either case.
    fn appends_locally(&self, _old: &[Entry<Self::Link>], _new: &[Entry<Self::Link>]) -> bool {
        false
    }

    /// Whether the text of a part's events stands in its bytes as plain text or JSON, and not in another encoding.
    /// A search for a phrase of common words then scans the bytes before it decodes them.
    fn holds_plain_text(&self, part: &Part) -> bool {
        part.framing != Framing::Rows
    }

    /// What a raw export has in place of this version of a row, if the row holds a credential of the provider's own.
    fn row_without_credentials(&self, _row: &Record<'_>) -> Option<Row> {
        None
    }
}

/// A [`Renderer`] without its associated types, so that a registry can hold several.
pub(crate) trait AnyRenderer: Send + Sync {
    fn version(&self) -> u32;
    fn decode_run(
        &self,
        run: ByteRun<'_>,
        bookmark: &mut Bookmark,
        each: &mut dyn FnMut(Event) -> ControlFlow<()>,
    ) -> Vec<Response>;
    fn timeline(&self, session: &NativeId, kept: &dyn Kept) -> Result<Vec<Event>, KeptError>;
    fn appends_locally(&self, part: &Part, kept: &dyn Kept, new_from: u64) -> Result<bool, KeptError>;
    fn holds_plain_text(&self, part: &Part) -> bool;
    fn row_without_credentials(&self, row: &Record<'_>) -> Option<Row>;
}

impl<R: Renderer> AnyRenderer for R {
    fn version(&self) -> u32 {
        R::VERSION
    }

    fn decode_run(
        &self,
        run: ByteRun<'_>,
        bookmark: &mut Bookmark,
        each: &mut dyn FnMut(Event) -> ControlFlow<()>,
    ) -> Vec<Response> {
        decoder::decode_run(self, run, bookmark, |entry| entry.events.into_iter().try_for_each(&mut *each))
    }

    fn timeline(&self, session: &NativeId, kept: &dyn Kept) -> Result<Vec<Event>, KeptError> {
        let mut events = self.arrange(&Evidence::new(self, session, kept))?;
        pairing::pair(&mut events);
        stops::mark(&mut events, session, kept)?;
        Ok(events)
    }

    fn appends_locally(&self, part: &Part, kept: &dyn Kept, new_from: u64) -> Result<bool, KeptError> {
        let entries = Evidence::new(self, &part.session, kept).entries(part)?;
        let is_new = |entry: &Entry<R::Link>| !entry.superseded && entry.locator.offset() >= new_from;
        let (old, new) = entries.split_at(entries.iter().position(is_new).unwrap_or(entries.len()));
        Ok(Renderer::appends_locally(self, old, new))
    }

    fn holds_plain_text(&self, part: &Part) -> bool {
        Renderer::holds_plain_text(self, part)
    }

    fn row_without_credentials(&self, row: &Record<'_>) -> Option<Row> {
        Renderer::row_without_credentials(self, row)
    }
}
