//! Divides bytes into records and passes each to a renderer.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::record::{is_too_deep, repaired};
use super::versions::RowMark;
use super::{Entry, Output, Record, Renderer, Unreadable, joined};
use crate::control::{JournalEntry, JournalEvent};
use crate::rows::Version;
use crate::{Facts, Framing, GapReason, Locator, Part, Response, Role, Tier};

/// The largest record that is decoded: 128 MiB. A larger one is kept, and shown as a gap.
pub const MAX_RECORD_BYTES: usize = 128 << 20;

const BOM: &[u8] = b"\xEF\xBB\xBF";

/// Consecutive bytes of one generation of a part.
///
/// A run ends at the end of a record, at the end of the part, or more than [`MAX_RECORD_BYTES`]
/// into a record.
#[derive(Clone, Copy, Debug)]
pub struct ByteRun<'a> {
    part: &'a Part,
    pub(crate) generation: u32,
    pub(super) offset: u64,
    pub(super) bytes: &'a [u8],
    pub(super) resumes: Option<&'a Bookmark>,
}

impl<'a> ByteRun<'a> {
    /// The `bytes` that begin at `offset`.
    pub fn new(part: &'a Part, generation: u32, offset: u64, bytes: &'a [u8]) -> Self {
        Self { part, generation, offset, bytes, resumes: None }
    }

    /// Says where decoding stood before it. [`Kept`](crate::Kept) gives this with a first run that is not the start.
    #[must_use]
    pub fn resuming(self, bookmark: &'a Bookmark) -> Self {
        Self { resumes: Some(bookmark), ..self }
    }
}

/// How far decoding has come in one part. The default is its start.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Bookmark {
    facts: Facts,
    state: serde_json::Value,
    in_oversized_record: bool,
    provisional: bool,
    /// Why the last record could not be read, if it could not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    last_unreadable: Option<GapReason>,
}

impl Bookmark {
    /// What the part has said about its session up to here.
    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    /// Whether the last record may still grow. If it does, decode its run again rather than go on from here.
    pub fn is_provisional(&self) -> bool {
        self.provisional
    }
}

pub(super) fn decode_run<R: Renderer>(
    renderer: &R,
    run: ByteRun<'_>,
    bookmark: &mut Bookmark,
    mut each: impl FnMut(Entry<R::Link>) -> ControlFlow<()>,
) -> Vec<Response> {
    let mut decoder = Decoder {
        renderer,
        part: run.part,
        origin: Locator::start_of(run.part, run.generation),
        state: serde_json::from_value(bookmark.state.take()).unwrap_or_default(),
        bookmark,
        responses: Vec::new(),
        each: &mut each,
    };
    let mut start = 0;
    while start < run.bytes.len() {
        let rest = &run.bytes[start..];
        let newline = if run.part.framing == Framing::Whole { None } else { memchr::memchr(b'\n', rest) };
        let bytes = &rest[..newline.unwrap_or(rest.len())];
        if decoder.line(run.offset + start as u64, bytes, newline.is_some()).is_break() {
            break;
        }
        start += bytes.len() + 1;
    }
    decoder.bookmark.state = serde_json::to_value(decoder.state).expect("a renderer's state serialises to JSON");
    decoder.responses
}

struct Decoder<'a, R: Renderer> {
    renderer: &'a R,
    part: &'a Part,
    origin: Locator,
    state: R::State,
    bookmark: &'a mut Bookmark,
    responses: Vec<Response>,
    each: &'a mut dyn FnMut(Entry<R::Link>) -> ControlFlow<()>,
}

/// One record's entry, which is a gap if the record is `unreadable`.
struct Decoded<L> {
    entry: Entry<L>,
    unreadable: Option<GapReason>,
}

impl<R: Renderer> Decoder<'_, R> {
    /// Decodes one line, or all of a part that is one record.
    fn line(&mut self, offset: u64, bytes: &[u8], is_ended: bool) -> ControlFlow<()> {
        let was_oversized = self.bookmark.in_oversized_record;
        let is_oversized = was_oversized || bytes.len() > MAX_RECORD_BYTES;
        self.bookmark.in_oversized_record = is_oversized && !is_ended;
        self.bookmark.provisional = !is_oversized && !is_ended;
        if was_oversized {
            return ControlFlow::Continue(());
        }
        if self.part.framing == Framing::Rows
            && let Some(version) = Version::parse(bytes)
        {
            return self.row(Version::position(bytes), &version, is_oversized);
        }
        if is_oversized {
            let gap = self.too_large(offset);
            return self.emit(gap);
        }

        let bytes = bytes.strip_prefix(BOM).unwrap_or(bytes);
        if self.part.framing == Framing::Whole {
            let decoded = self.decode(offset, None, bytes);
            return self.emit(decoded.entry);
        }
        let bytes = bytes.trim_ascii();
        if bytes.is_empty() {
            return ControlFlow::Continue(());
        }
        let decoded = self.decode(offset, None, bytes);
        let Some(pieces) = decoded.unreadable.and_then(|_| joined::pieces(bytes)) else {
            return self.emit_from_line(decoded, is_ended);
        };
        for piece in pieces {
            let offset = offset + piece.start as u64;
            let is_last = piece.end == bytes.len();
            let decoded = self.decode(offset, None, bytes[piece].trim_ascii());
            self.emit_from_line(decoded, is_ended || !is_last)?;
        }
        ControlFlow::Continue(())
    }

    fn row(&mut self, position: u64, version: &Version<'_>, is_oversized: bool) -> ControlFlow<()> {
        let mut entry = if is_oversized {
            self.too_large(position)
        } else {
            self.decode(position, Some(&version.key), version.bytes()).entry
        };
        entry.row = Some(RowMark { removed: version.row.is_none(), key: version.key.to_string() });
        self.emit(entry)
    }

    fn output(&mut self, position: u64) -> Output<'_, R::Link> {
        Output::new(self.origin.at(position), &mut self.bookmark.facts, &mut self.responses)
    }

    /// An unreadable record becomes a gap, which keeps any time and link that the renderer had set.
    fn decode(&mut self, position: u64, key: Option<&str>, bytes: &[u8]) -> Decoded<R::Link> {
        let mut out = Output::new(self.origin.at(position), &mut self.bookmark.facts, &mut self.responses);
        let record = Record { part: self.part, key, bytes };
        let unreadable = decode_record(self.renderer, record, &mut self.state, &mut out).err();
        if let Some(Unreadable { reason, detail }) = &unreadable {
            out.clear();
            out.gap(*reason, detail.as_str());
        }
        Decoded { entry: out.finish(), unreadable: unreadable.map(|unreadable| unreadable.reason) }
    }

    fn too_large(&mut self, position: u64) -> Entry<R::Link> {
        let Unreadable { reason, detail } = Unreadable::too_large();
        let mut out = self.output(position);
        out.gap(reason, detail);
        out.finish()
    }

    /// A run of lines that are unreadable for one reason is one gap, since there can be millions of them.
    /// A record that has not ended is still being written, and is no gap.
    fn emit_from_line(&mut self, decoded: Decoded<R::Link>, is_ended: bool) -> ControlFlow<()> {
        let Decoded { mut entry, unreadable } = decoded;
        if unreadable.is_some() && !is_ended {
            entry.events.clear();
            return self.emit(entry);
        }
        // A record with a link has a place in the thread, and so a gap of its own.
        let mergeable = unreadable.filter(|_| entry.link.is_none());
        let previous = std::mem::replace(&mut self.bookmark.last_unreadable, mergeable);
        if mergeable.is_some() && mergeable == previous {
            entry.events.clear();
            entry.extends_gap = true;
            return (self.each)(entry);
        }
        self.emit(entry)
    }

    fn emit(&mut self, entry: Entry<R::Link>) -> ControlFlow<()> {
        if entry.link.is_none() && entry.row.is_none() && entry.events.is_empty() {
            return ControlFlow::Continue(());
        }
        (self.each)(entry)
    }
}

fn decode_record<R: Renderer>(
    renderer: &R,
    record: Record<'_>,
    state: &mut R::State,
    out: &mut Output<'_, R::Link>,
) -> Result<(), Unreadable> {
    if record.bytes.is_empty() {
        return Ok(());
    }
    if record.part.role == Role::Journal {
        // A line torn by a crash costs only itself.
        let Ok(entry) = record.json::<JournalEntry>() else { return Ok(()) };
        if let JournalEvent::Spent { response, model, usage } = &entry.event {
            let response = out.response(response, model.as_deref(), *usage);
            response.tier = Tier::TurnEnded;
            response.at = Some(entry.at);
        }
        entry.tell(out.facts());
        return Ok(());
    }
    let decoded = renderer.decode(&record, state, out).or_else(|unreadable| {
        let bytes = repaired(record.bytes).ok_or(unreadable)?;
        out.clear();
        renderer.decode(&Record { bytes: &bytes, ..record }, state, out)
    });
    decoded.map_err(|unreadable| if is_too_deep(record.bytes) { Unreadable::too_deep() } else { unreadable })
}
