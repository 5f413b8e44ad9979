//! The projection of each chunk.

use std::collections::BTreeSet;
use std::ops::Range;

use longhouse_core::{Bookmark, Response};

use super::{Catalog, ChunkKey, Json, MAX_KEY_BYTES, OWN_SCOPES, ScopeKey, SessionKey, StreamKey};
use crate::error::Result;
use crate::tokens::Batch;

/// Documents that lie less far apart than this, on average, are in most chunks. Their chunks are then read in order,
/// so many at a time, which is cheaper than finding each.
const DENSE_DISTANCE: u64 = 64;
const DENSE_ROWS: usize = 512;

/// What a renderer made of one chunk.
#[derive(Debug, Default)]
pub(crate) struct Projection {
    /// The tokens of each searchable event.
    pub(crate) documents: Batch,
    /// The [class](crate::search::EventClass) of each of those events, which holds its weight.
    pub(crate) weights: Vec<u8>,
    pub(crate) responses: Vec<Response>,
    /// Each file that was used, and whether it was changed.
    pub(crate) files: BTreeSet<(String, bool)>,
    /// Where decoding stood after the chunk.
    pub(crate) bookmark: Bookmark,
}

/// The documents of one chunk that hold a term.
#[derive(Debug)]
pub(crate) struct Postings {
    pub(crate) session: SessionKey,
    pub(crate) stream: StreamKey,
    pub(crate) chunk: ChunkKey,
    /// Each one's position among the chunk's searchable events, and its class.
    pub(crate) documents: Vec<(usize, u8)>,
}

/// A session, its folder, a path, and whether the file was changed.
type FileUseRow = (SessionKey, Option<String>, String, bool);

impl Catalog {
    /// Stores all of a projection but its tokens and responses. Its documents are numbered from `first`.
    pub(crate) fn add_projection(
        &self,
        session: SessionKey,
        stream: StreamKey,
        chunk: ChunkKey,
        first: u64,
        projection: &Projection,
    ) -> Result<()> {
        self.defer(
            "INSERT INTO projections VALUES (?, ?, ?, ?, ?, ?)",
            (chunk, session, stream, first, &projection.weights, Json(&projection.bookmark)),
        )?;
        for (path, changed) in projection.files.iter().filter(|(path, _)| path.len() <= MAX_KEY_BYTES) {
            self.defer("INSERT INTO file_uses VALUES (?, ?, ?) ON CONFLICT DO NOTHING", (session, path, changed))?;
        }
        Ok(())
    }

    /// Removes all that was projected from these scopes' evidence.
    pub(crate) fn clear_projections(&self, scopes: &[ScopeKey]) -> Result<()> {
        let theirs = "session IN (SELECT id FROM sessions WHERE scope IN (SELECT value FROM json_each(?)))";
        for table in ["projections", "responses", "ledgers", "file_uses"] {
            self.run(&format!("DELETE FROM {table} WHERE {theirs}"), [Json(scopes)])?;
        }
        scopes.iter().try_for_each(|scope| self.remove_arrangements(*scope))?;
        if !self.any("SELECT 1 FROM projections LIMIT 1", ())? {
            self.segments()?.iter().try_for_each(|segment| self.remove_segment(segment))?;
        }
        Ok(())
    }

    /// Where decoding stood before the chunk that begins at `start`, or at the end if there is none.
    pub(crate) fn bookmark_before(&self, stream: StreamKey, start: u64) -> Result<Bookmark> {
        let sql = "SELECT bookmark FROM chunks c JOIN projections p ON p.chunk = c.id
                   WHERE c.stream = ? AND start < ? ORDER BY start DESC LIMIT 1";
        let start = i64::try_from(start).unwrap_or(i64::MAX);
        Ok(self.first(sql, (stream, start), |row| row.json(0))?.unwrap_or_default())
    }

    /// Each use of a file with `name` in its path or in its session's folder.
    pub(crate) fn file_uses_naming(&self, name: &str) -> Result<Vec<FileUseRow>> {
        let sql = format!(
            "SELECT s.id, s.cwd, path, changed FROM sessions s CROSS JOIN file_uses ON session = s.id
             WHERE s.scope IN ({OWN_SCOPES}) AND (instr(path, ?2) > 0 OR instr(s.cwd, ?2) > 0)"
        );
        self.all(&sql, (self.owner, name), |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?)))
    }

    /// Finds the chunks of documents, which come in ascending order. Those whose chunk has gone are left out.
    pub(crate) fn locate(&self, mut documents: &[u64]) -> Result<Vec<Postings>> {
        let sql = "SELECT first_document, weights, session, stream, chunk FROM projections
                   WHERE length(weights) > 0 AND first_document >= (
                       SELECT first_document FROM projections WHERE first_document <= ? AND length(weights) > 0
                       ORDER BY first_document DESC LIMIT 1)
                   ORDER BY first_document LIMIT ?";
        let mut found = Vec::new();
        while let [next, .., last] | [next @ last] = *documents {
            let is_dense = documents.len() > 1 && (last - next) / (documents.len() as u64) < DENSE_DISTANCE;
            let rows = if is_dense { DENSE_ROWS.min(documents.len()) } else { 1 };
            let left = documents.len();
            let chunks: Vec<Postings> = self.all(sql, [next, rows as u64], |row| {
                let first = row.get::<u64>(0)?;
                let weights = row.get::<&[u8]>(1)?;
                documents = &documents[documents.partition_point(|document| *document < first)..];
                let positions = documents.iter().map(|document| (document - first) as usize);
                let held: Vec<_> = positions.map_while(|position| Some((position, *weights.get(position)?))).collect();
                documents = &documents[held.len()..];
                Ok(Postings { session: row.get(2)?, stream: row.get(3)?, chunk: row.get(4)?, documents: held })
            })?;
            if documents.len() == left {
                documents = &documents[1..];
            }
            for postings in chunks {
                // Even a count of the others would show in the scores.
                if !postings.documents.is_empty() && self.can_see(postings.session)? {
                    found.push(postings);
                }
            }
        }
        Ok(found)
    }

    /// The documents of each chunk whose first lies in `span`.
    pub(crate) fn live_documents(&self, span: Range<u64>) -> Result<Vec<Range<u64>>> {
        let sql = "SELECT first_document, first_document + length(weights) FROM projections
                   WHERE first_document >= ? AND first_document < ? AND length(weights) > 0";
        self.all(sql, [span.start, span.end], |row| Ok(row.get(0)?..row.get(1)?))
    }
}
