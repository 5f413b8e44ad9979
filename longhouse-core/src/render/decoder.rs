//! Divides bytes into records and folds a renderer over them.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::record::repaired;
use super::versions::RowMark;
use super::{Entry, Output, Record, Renderer, Unreadable};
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
pub struct Run<'a> {
    part: &'a Part,
    pub(crate) generation: u32,
    offset: u64,
    bytes: &'a [u8],
}

impl<'a> Run<'a> {
    /// The `bytes` that begin at `offset`.
    pub fn new(part: &'a Part, generation: u32, offset: u64, bytes: &'a [u8]) -> Self {
        Self { part, generation, offset, bytes }
    }
}

/// How far decoding has come in one part. The default is its start.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Bookmark {
    facts: Facts,
    state: serde_json::Value,
    in_oversized_record: bool,
    provisional: bool,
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
    run: Run<'_>,
    bookmark: &mut Bookmark,
    mut each: impl FnMut(Entry<R::Link>) -> ControlFlow<()>,
) -> Vec<Response> {
    let mut state: R::State = serde_json::from_value(bookmark.state.take()).unwrap_or_default();
    let mut responses = Vec::new();
    let origin = Locator::start_of(run.part, run.generation);
    let lines = run.part.framing != Framing::Whole;
    let mut start = 0;
    while start < run.bytes.len() {
        let rest = &run.bytes[start..];
        let newline = if lines { memchr::memchr(b'\n', rest) } else { None };
        let bytes = &rest[..newline.unwrap_or(rest.len())];
        let version = (run.part.framing == Framing::Rows).then(|| Version::parse(bytes)).flatten();
        let position = version.as_ref().map_or(run.offset + start as u64, |_| Version::position(bytes));
        let mut out = Output::new(origin.at(position), &mut bookmark.facts, &mut responses);
        start += bytes.len() + 1;

        let oversized = bookmark.in_oversized_record || bytes.len() > MAX_RECORD_BYTES;
        if !oversized {
            let bytes = bytes.strip_prefix(BOM).unwrap_or(bytes);
            let record = match &version {
                Some(version) => Record { part: run.part, key: Some(&version.key), bytes: version.bytes() },
                None => Record { part: run.part, key: None, bytes: if lines { bytes.trim_ascii() } else { bytes } },
            };
            if let Err(unreadable) = decode_record(renderer, record, &mut state, &mut out) {
                out.clear();
                let still_being_written = lines && newline.is_none();
                if !still_being_written {
                    out.gap(unreadable.reason, unreadable.detail);
                }
            }
        } else if !bookmark.in_oversized_record {
            out.gap(GapReason::TooLarge, format!("a record is larger than {} MiB", MAX_RECORD_BYTES >> 20));
        }
        bookmark.in_oversized_record = oversized && newline.is_none();
        bookmark.provisional = !oversized && newline.is_none();

        let mut entry = out.finish();
        entry.row = version.map(|version| RowMark { removed: version.row.is_none(), key: version.key.into_owned() });
        if (entry.link.is_some() || entry.row.is_some() || !entry.events.is_empty()) && each(entry).is_break() {
            break;
        }
    }
    bookmark.state = serde_json::to_value(state).expect("a renderer's state serialises to JSON");
    responses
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
            (response.tier, response.at) = (Tier::TurnEnded, Some(entry.at));
        }
        entry.tell(out.facts());
        return Ok(());
    }
    renderer.decode(&record, state, out).or_else(|unreadable| {
        let bytes = repaired(record.bytes).ok_or(unreadable)?;
        out.clear();
        renderer.decode(&Record { bytes: &bytes, ..record }, state, out)
    })
}
