//! One scope's evidence as a renderer reads it: all of it, or a window, or as it was at an earlier time.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use longhouse_core::{ByteRun, Event, Kept, KeptError, NativeId, Part};

use super::Arranger;
use super::basis::Basis;
use crate::evidence::unpack;
use crate::store::{Catalog, ScopeKey, Stream, StreamKey};

pub(crate) struct View<'a> {
    pub(crate) catalog: &'a Catalog,
    pub(crate) scope: ScopeKey,
    /// It gives no further stream of a session that is listed here, and no further byte of a stream that is read.
    pub(super) limits: Option<&'a Basis>,
    /// It gives these streams from the chunk at this offset on, and none of their earlier generations.
    pub(super) starts: BTreeMap<StreamKey, u64>,
    /// The sidecars that have their place within it. `None` means all.
    pub(super) sidecars: Option<BTreeSet<(NativeId, String)>>,
    /// With it, the stored arrangements of relatives are used. They are of all the evidence, and so suit no window.
    pub(super) arranger: Option<&'a Arranger<'a>>,
    seen: RefCell<Basis>,
}

impl<'a> View<'a> {
    pub(crate) fn whole(catalog: &'a Catalog, scope: ScopeKey) -> Self {
        let (starts, seen) = Default::default();
        Self { catalog, scope, limits: None, starts, sidecars: None, arranger: None, seen }
    }

    /// What has been looked at through it.
    pub(super) fn into_basis(self) -> Basis {
        self.seen.into_inner()
    }

    fn keep_within_limits(&self, session: &NativeId, streams: &mut Vec<Stream>) {
        if let Some(listed) = self.limits.and_then(|limits| limits.listed.get(session)) {
            let listed: BTreeSet<_> = listed.iter().collect();
            streams.retain(|stream| listed.contains(&stream.key));
        }
    }

    fn read_stream(&self, stream: &Stream, each: &mut dyn FnMut(ByteRun<'_>)) -> Result<(), KeptError> {
        let start = self.starts.get(&stream.key).copied().unwrap_or(0);
        let end = self.limits.and_then(|limits| limits.read.get(&stream.key).copied()).unwrap_or(u64::MAX);
        let bookmark = (start > 0).then(|| self.catalog.bookmark_before(stream.key, start)).transpose()?;
        let mut length = 0;
        for chunk in self.catalog.chunks_from(stream.key, start)?.iter().take_while(|chunk| chunk.start < end) {
            length = chunk.end().min(end);
            let bytes = unpack(self.catalog, chunk)?;
            let bytes = &bytes[..(length - chunk.start) as usize];
            let run = ByteRun::new(&stream.generation.part, stream.generation.number, chunk.start, bytes);
            each(bookmark.as_ref().filter(|_| chunk.start == start).map_or(run, |bookmark| run.resuming(bookmark)));
        }
        self.seen.borrow_mut().read.insert(stream.key, length);
        Ok(())
    }
}

impl Kept for View<'_> {
    fn parts(&self, session: &NativeId) -> Result<Vec<Part>, KeptError> {
        let mut streams = self.catalog.streams(self.scope, session)?;
        self.keep_within_limits(session, &mut streams);
        self.seen.borrow_mut().listed.insert(session.clone(), streams.iter().map(|stream| stream.key).collect());
        let parts = streams.chunk_by(|a, b| a.generation.part.name == b.generation.part.name);
        Ok(parts.filter_map(|generations| Some(generations.last()?.generation.part.clone())).collect())
    }

    fn read(&self, part: &Part, each: &mut dyn FnMut(ByteRun<'_>)) -> Result<(), KeptError> {
        let generations = self.catalog.generations(self.scope, part)?;
        match generations.last().filter(|current| self.starts.contains_key(&current.key)) {
            Some(current) => self.read_stream(current, each),
            None => generations.iter().try_for_each(|stream| self.read_stream(stream, each)),
        }
    }

    fn abandoned_calls(&self, session: &NativeId) -> Result<Option<Vec<Event>>, KeptError> {
        let Some(arranger) = self.arranger else { return Ok(None) };
        let Some((calls, basis)) = arranger.abandoned_calls_of(session)? else { return Ok(None) };
        self.seen.borrow_mut().merge_relative(session, basis);
        Ok(Some(calls))
    }

    fn is_outside_window(&self, part: &Part) -> bool {
        self.sidecars.as_ref().is_some_and(|within| !within.contains(&(part.session.clone(), part.name.clone())))
    }
}
