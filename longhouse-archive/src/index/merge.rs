//! Keeps segments few.

use std::collections::BTreeMap;

use super::segment::{SegmentCursor, SegmentWriter};
use crate::error::Result;
use crate::store::{Catalog, Segment};

/// This many segments of one size class become one of the next. A lookup in a segment costs
/// microseconds, so many are cheaper than frequent merges.
const FAN_IN: u64 = 32;

pub(super) fn merge_full_classes(catalog: &Catalog) -> Result<()> {
    loop {
        let mut classes = BTreeMap::<u32, Vec<Segment>>::new();
        for segment in catalog.segments()? {
            classes.entry((segment.bytes >> 8).max(1).ilog(FAN_IN)).or_default().push(segment);
        }
        match classes.values().find(|class| class.len() as u64 >= FAN_IN) {
            Some(crowded) => merge(catalog, crowded)?,
            None => return Ok(()),
        }
    }
}

/// Writes the index again, so that it holds no token of an event that has gone.
pub(crate) fn compact(catalog: &Catalog) -> Result<()> {
    merge(catalog, &catalog.segments()?)
}

fn merge(catalog: &Catalog, segments: &[Segment]) -> Result<()> {
    let spans = segments.iter().map(|segment| segment.documents.clone());
    let Some(span) = spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)) else { return Ok(()) };
    let mut is_live = vec![false; (span.end - span.start) as usize];
    for live in catalog.live_documents(span.clone())? {
        is_live[(live.start - span.start) as usize..(live.end.min(span.end) - span.start) as usize].fill(true);
    }

    let mut merged = SegmentWriter::new(catalog, span.clone())?;
    let mut cursors =
        segments.iter().map(|segment| SegmentCursor::seek(catalog, segment, b"")).collect::<Result<Vec<_>>>()?;
    let mut documents = Vec::new();
    while let Some(token) = cursors.iter().filter_map(SegmentCursor::token).min().map(<[u8]>::to_vec) {
        for cursor in cursors.iter_mut().filter(|cursor| cursor.token() == Some(&token)) {
            cursor.read_documents(&mut documents)?;
            cursor.advance()?;
        }
        documents.sort_unstable();
        let live = documents.drain(..).filter(|document| is_live.get((document - span.start) as usize) == Some(&true));
        merged.push(&token, live)?;
    }
    merged.finish()?;
    segments.iter().try_for_each(|segment| catalog.remove_segment(segment))
}
