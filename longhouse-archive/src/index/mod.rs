//! Which searchable events hold which tokens.
//!
//! Events are numbered as they are projected. Each batch of them becomes an immutable segment of
//! sorted tokens, and segments of like size are merged. An event whose chunk has gone is passed over
//! when it is looked up, and dropped at the next merge.
//!
//! This is not FTS5 because that does its work on the writer's thread, once for each token of each
//! event, and took a third of an import. Here workers do it, and segments fit any store.

mod merge;
mod near;
mod segment;

pub(crate) use self::merge::compact;
pub(crate) use self::near::tokens_near;
use self::segment::{SegmentCursor, SegmentWriter};
use crate::error::Result;
use crate::store::{Catalog, Postings, Segment};
use crate::tokens::{Batch, TokenQuery};

/// Stores a batch whose first event has the number `first`.
pub(crate) fn add(catalog: &Catalog, batch: &Batch, first: u64) -> Result<()> {
    let mut segment = SegmentWriter::new(catalog, first..first + u64::from(batch.documents()))?;
    batch.try_for_each_token(|token, documents| {
        segment.push(token.as_bytes(), documents.iter().map(|document| first + u64::from(*document)))
    })?;
    segment.finish()?;
    merge::merge_full_classes(catalog)
}

/// The events that hold what a term needs, chunk by chunk.
pub(crate) fn events_with(catalog: &Catalog, needs: &TokenQuery) -> Result<Vec<Postings>> {
    let mut documents = Vec::new();
    for segment in catalog.segments()? {
        let spelled = |tokens: &Vec<String>| all_of(tokens, |token| with_token(catalog, &segment, token));
        let spelled_any_way = |spellings: &Vec<Vec<String>>| {
            Ok(sorted(spellings.iter().map(spelled).collect::<Result<Vec<_>>>()?.concat()))
        };
        documents.extend(all_of(&needs.words, spelled_any_way)?);
    }
    catalog.locate(&sorted(documents))
}

fn with_token(catalog: &Catalog, segment: &Segment, token: &str) -> Result<Vec<u64>> {
    let (stem, is_prefix) = token.strip_suffix('*').map_or((token.as_bytes(), false), |stem| (stem.as_bytes(), true));
    let mut cursor = SegmentCursor::seek(catalog, segment, stem)?;
    let mut documents = Vec::new();
    while cursor.token().is_some_and(|token| token == stem || is_prefix && token.starts_with(stem)) {
        cursor.read_documents(&mut documents)?;
        cursor.advance()?;
    }
    Ok(sorted(documents))
}

fn all_of<T>(items: &[T], documents: impl Fn(&T) -> Result<Vec<u64>>) -> Result<Vec<u64>> {
    let mut common = items.first().map_or(Ok(Vec::new()), &documents)?;
    for item in items.iter().skip(1) {
        if !common.is_empty() {
            let others = documents(item)?;
            common.retain(|document| others.binary_search(document).is_ok());
        }
    }
    Ok(common)
}

fn sorted(mut documents: Vec<u64>) -> Vec<u64> {
    let (Some(&first), Some(&last)) = (documents.iter().min(), documents.iter().max()) else { return documents };
    // The lists of a short prefix name most documents many times over, and marking them beats sorting.
    if last - first < documents.len() as u64 {
        let mut is_named = vec![false; (last - first) as usize + 1];
        documents.iter().for_each(|document| is_named[(document - first) as usize] = true);
        return (first..).zip(is_named).filter_map(|(document, is_named)| is_named.then_some(document)).collect();
    }
    documents.sort_unstable();
    documents.dedup();
    documents
}
