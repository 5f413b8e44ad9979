//! How much of a forgotten session's evidence its forks need.
//!
//! Some forks hold no copy of their history, and point into their parent's files. Only the renderer
//! understands such pointers, so it is asked: each part is cut as short as it can be while every fork
//! still renders the same events.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use longhouse_core::{ByteRun, Event, Framing, Kept, KeptError, NativeId, Part, Provider};

use crate::Archive;
use crate::error::{Error, Result};
use crate::evidence::unpack;
use crate::store::{Catalog, ScopeKey, SessionKey, SessionRef, Stream, StreamKey};

type Lengths = BTreeMap<StreamKey, u64>;

#[derive(Debug, Default)]
pub(super) struct ForkHistory {
    lengths: Lengths,
    /// The sessions for which anything is kept.
    pub(super) dependent_forks: BTreeSet<SessionKey>,
}

impl ForkHistory {
    /// What `forks` need of the sessions in `forgotten`.
    pub(super) fn compute(
        archive: &Archive,
        forgotten: &BTreeSet<SessionKey>,
        forks: BTreeSet<SessionKey>,
    ) -> Result<Self> {
        let mut fork_history = Self::default();
        let mut forgotten_streams = Vec::new();
        for &gone in forgotten {
            let (scope, native_id) = archive.catalog.identity(gone)?;
            forgotten_streams.extend(archive.catalog.streams(scope, &native_id)?.iter().map(|stream| stream.key));
        }
        for fork in forks {
            let SessionRef { scope, provider, native_id: session, .. } = archive.catalog.session_ref(fork)?;
            let provider = archive.provider(&provider)?;
            let mut view = TruncatedEvidence {
                catalog: &archive.catalog,
                scope,
                lengths: Lengths::new(),
                read: RefCell::default(),
            };
            let events = view.render(provider, &session)?;

            let borrowed = view.read.take().into_values().filter(|stream| forgotten.contains(&stream.session));
            let borrowed: Vec<_> = borrowed.collect();
            // A stream that was not read is about to go too, and must not stand in for one that was.
            let unread = forgotten_streams.iter().filter(|key| borrowed.iter().all(|read| read.key != **key));
            view.lengths.extend(unread.map(|key| (*key, 0)));
            for stream in borrowed {
                let length = view.shorten(&stream, |view| Ok(view.render(provider, &session)? == events))?;
                fork_history.lengths.insert(stream.key, length.max(fork_history.length_of(stream.key)));
                if length > 0 {
                    fork_history.dependent_forks.insert(fork);
                }
            }
        }
        Ok(fork_history)
    }

    pub(super) fn length_of(&self, stream: StreamKey) -> u64 {
        self.lengths.get(&stream).copied().unwrap_or(0)
    }
}

/// A scope's evidence as it would be with some streams cut. It notes which are read.
struct TruncatedEvidence<'a> {
    catalog: &'a Catalog,
    scope: ScopeKey,
    lengths: Lengths,
    read: RefCell<BTreeMap<StreamKey, Stream>>,
}

impl TruncatedEvidence<'_> {
    fn render(&self, provider: &Provider, session: &NativeId) -> Result<Vec<Event>> {
        provider.timeline(session, self).map_err(Error::from_kept)
    }

    /// Cuts a stream at the earliest record boundary for which `enough` holds, and returns its length.
    fn shorten(&mut self, stream: &Stream, enough: impl Fn(&Self) -> Result<bool>) -> Result<u64> {
        let ends = self.record_ends(stream)?;
        let mut low = 0;
        let mut high = ends.len() - 1;
        while low < high {
            let middle = low.midpoint(high);
            self.lengths.insert(stream.key, ends[middle]);
            if enough(self)? { high = middle } else { low = middle + 1 }
        }
        self.lengths.insert(stream.key, ends[high]);
        Ok(ends[high])
    }

    /// The offsets at which a stream can be cut, from 0 to its length.
    fn record_ends(&self, stream: &Stream) -> Result<Vec<u64>> {
        let chunks = self.catalog.chunks(stream.key)?;
        let mut ends = vec![0];
        for chunk in chunks.iter().filter(|_| stream.generation.part.framing != Framing::Whole) {
            let bytes = unpack(self.catalog, chunk)?;
            ends.extend(memchr::memchr_iter(b'\n', &bytes).map(|at| chunk.start + at as u64 + 1));
        }
        ends.extend(chunks.last().map(|chunk| chunk.end()));
        ends.dedup();
        Ok(ends)
    }

    fn length_of(&self, stream: &Stream) -> u64 {
        self.lengths.get(&stream.key).copied().unwrap_or(u64::MAX)
    }
}

impl Kept for TruncatedEvidence<'_> {
    fn parts(&self, session: &NativeId) -> Result<Vec<Part>, KeptError> {
        let mut streams = self.catalog.streams(self.scope, session)?;
        streams.retain(|stream| self.length_of(stream) > 0);
        let parts = streams.chunk_by(|a, b| a.generation.part.name == b.generation.part.name);
        Ok(parts.filter_map(|generations| Some(generations.last()?.generation.part.clone())).collect())
    }

    fn read(&self, part: &Part, each: &mut dyn FnMut(ByteRun<'_>)) -> Result<(), KeptError> {
        for stream in self.catalog.generations(self.scope, part)? {
            let length = self.length_of(&stream);
            for chunk in self.catalog.chunks(stream.key)?.into_iter().take_while(|chunk| chunk.start < length) {
                let bytes = unpack(self.catalog, &chunk)?;
                let bytes = &bytes[..(chunk.end().min(length) - chunk.start) as usize];
                each(ByteRun::new(&stream.generation.part, stream.generation.number, chunk.start, bytes));
            }
            self.read.borrow_mut().insert(stream.key, stream);
        }
        Ok(())
    }
}
