//! From a chunk's bytes to what is stored about it.

use std::ops::ControlFlow;

use longhouse_core::{Bookmark, ByteRun, Event, GapReason, Provider};

use crate::search::EventClass;
use crate::store::{Generation, Projection};
use crate::tokens::Tokenizer;

/// Raise it when this crate projects the same events differently, as after a change to the tokenizer.
const VERSION: u32 = 4;

pub(crate) fn projection_version(provider: &Provider) -> String {
    format!("{VERSION}.{}", provider.render_version())
}

/// The records of one source that were kept but not understood.
#[derive(Debug, Default)]
pub(super) struct Gaps {
    count: usize,
    first: Option<String>,
}

impl Gaps {
    fn note(&mut self, event: &Event) {
        if event.reason.is_some_and(|reason| reason != GapReason::Encrypted) {
            self.count += 1;
            self.first.get_or_insert_with(|| event.text.clone());
        }
    }

    pub(super) fn message(&self) -> Option<String> {
        let first = self.first.as_ref()?;
        Some(match self.count {
            1 => format!("{first}; it is kept, and shown as a gap"),
            count => format!("{count} records are kept, and shown as gaps; the first: {first}"),
        })
    }
}

/// Bytes to project.
pub(super) struct ChunkInput<'a> {
    pub(super) provider: &'a Provider,
    pub(super) generation: &'a Generation,
    pub(super) start: u64,
    pub(super) bytes: &'a [u8],
    /// How many of the bytes are whole records that were decoded before. Their gaps have been reported, and
    /// their responses stored.
    pub(super) seen: usize,
}

#[derive(Default)]
pub(super) struct Projector {
    tokenizer: Tokenizer,
}

impl Projector {
    pub(super) fn project(&mut self, input: ChunkInput<'_>, bookmark: &mut Bookmark, gaps: &mut Gaps) -> Projection {
        let ChunkInput { provider, generation, start, bytes, seen } = input;
        let mut projection = Projection::default();
        for (offset, bytes, is_new) in [(0, &bytes[..seen], false), (seen, &bytes[seen..], true)] {
            let run = ByteRun::new(&generation.part, generation.number, start + offset as u64, bytes);
            let responses = provider.decode(run, bookmark, |event| {
                if is_new {
                    gaps.note(&event);
                }
                self.add(event, &mut projection);
                ControlFlow::Continue(())
            });
            if is_new {
                projection.responses = responses;
            }
        }
        projection.documents = self.tokenizer.take();
        projection.bookmark = bookmark.clone();
        projection
    }

    fn add(&mut self, event: Event, projection: &mut Projection) {
        if event.searchable {
            self.tokenizer.add_document(&event.text);
            projection.weights.push(EventClass::of(&event).byte());
        }
        projection.files.extend(event.files.into_iter().map(|file| (file.path, file.changed)));
    }
}
