//! The projection of each chunk, and the word indexes.

use std::collections::BTreeSet;

use longhouse_core::{Bookmark, Response};

use super::{Catalog, ChunkKey, Json, ScopeKey, SessionKey, StreamKey, json};
use crate::error::Result;
use crate::search::Needs;

/// What a renderer made of one chunk.
#[derive(Debug, Default)]
pub(crate) struct Projection {
    /// A line of tokens for each searchable event.
    pub(crate) documents: String,
    /// How much a match in each of those events counts.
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
    /// Each one's position among the chunk's searchable events, and its weight.
    pub(crate) documents: Vec<(usize, u8)>,
}

impl Catalog {
    pub(crate) fn add_projection(
        &self,
        session: SessionKey,
        stream: StreamKey,
        chunk: ChunkKey,
        projection: &Projection,
    ) -> Result<()> {
        let first: i64 = self.one("SELECT next_document FROM counters WHERE rowid = 1", [], |row| row.get(0))?;
        self.run("UPDATE counters SET next_document = ? WHERE rowid = 1", [first + projection.weights.len() as i64])?;
        self.run(
            "INSERT INTO projections VALUES (?, ?, ?, ?, ?, ?)",
            (chunk, session, stream, first, &projection.weights, Json(&projection.bookmark)),
        )?;
        let mut add_words = self.db.prepare_cached("INSERT INTO event_words (rowid, words) VALUES (?, ?)")?;
        for document in (first..).zip(projection.documents.split_terminator('\n')) {
            add_words.execute(document)?;
        }
        for (path, changed) in &projection.files {
            self.run("INSERT OR IGNORE INTO file_uses VALUES (?, ?, ?)", (session, path, changed))?;
        }
        Ok(())
    }

    pub(super) fn remove_projection(&self, chunk: ChunkKey) -> Result<()> {
        let sql = "DELETE FROM projections WHERE chunk = ? RETURNING first_document, length(weights)";
        let (first, count): (i64, i64) = self.first(sql, [chunk], |row| row.try_into())?.unwrap_or_default();
        (first..first + count).try_for_each(|id| self.run("DELETE FROM event_words WHERE rowid = ?", [id]).map(drop))
    }

    /// Removes all that was projected from these scopes' evidence.
    pub(crate) fn clear_projections(&self, scopes: &[ScopeKey]) -> Result<()> {
        let theirs = "session IN (SELECT id FROM sessions WHERE scope IN (SELECT value FROM json_each(?)))";
        if self.first(&format!("SELECT 1 FROM projections WHERE NOT {theirs}"), [Json(scopes)], |_| Ok(()))?.is_some() {
            let sql = format!("SELECT chunk FROM projections WHERE {theirs} ORDER BY first_document");
            let chunks: Vec<ChunkKey> = self.all(&sql, [Json(scopes)], |row| row.get(0))?;
            chunks.into_iter().try_for_each(|chunk| self.remove_projection(chunk))?;
        } else {
            self.run("INSERT INTO event_words (event_words) VALUES ('delete-all')", [])?;
        }
        for table in ["projections", "responses", "file_uses"] {
            self.run(&format!("DELETE FROM {table} WHERE {theirs}"), [Json(scopes)])?;
        }
        Ok(())
    }

    /// Where decoding stood before the chunk that begins at `start`, or at the end if there is none.
    pub(crate) fn bookmark_before(&self, stream: StreamKey, start: u64) -> Result<Bookmark> {
        let sql = "SELECT bookmark FROM chunks c JOIN projections p ON p.chunk = c.id
                   WHERE c.stream = ? AND start < ? ORDER BY start DESC LIMIT 1";
        let start = i64::try_from(start).unwrap_or(i64::MAX);
        Ok(self.first(sql, (stream, start), |row| json(row, 0))?.unwrap_or_default())
    }

    /// Sets the tokens by which a session's title is found.
    pub(super) fn index_title(&self, session: SessionKey, tokens: &str) -> Result<()> {
        self.run("INSERT OR REPLACE INTO title_words (rowid, words) VALUES (?, ?)", (session, tokens)).map(drop)
    }

    pub(crate) fn titles_with(&self, needs: &Needs) -> Result<BTreeSet<SessionKey>> {
        self.all("SELECT rowid FROM title_words WHERE title_words MATCH ?", [expression(needs)], |row| row.get(0))
    }

    pub(crate) fn events_with(&self, needs: &Needs) -> Result<Vec<Postings>> {
        let sql = "SELECT rowid FROM event_words WHERE event_words MATCH ? ORDER BY rowid";
        let documents: Vec<i64> = self.all(sql, [expression(needs)], |row| row.get(0))?;
        let mut rest = &documents[..];
        let mut found = Vec::new();
        while let Some(document) = rest.first() {
            let sql = "SELECT first_document, weights, session, stream, chunk FROM projections
                       WHERE first_document <= ? AND weights <> x'' ORDER BY first_document DESC LIMIT 1";
            let postings = self.one(sql, [document], |row| {
                let (first, weights): (i64, _) = (row.get(0)?, row.get_ref(1)?.as_blob()?);
                let positions = rest.iter().map(|document| (document - first) as usize);
                let documents = positions.map_while(|position| Some((position, *weights.get(position)?))).collect();
                Ok(Postings { session: row.get(2)?, stream: row.get(3)?, chunk: row.get(4)?, documents })
            })?;
            rest = &rest[postings.documents.len().max(1)..];
            found.push(postings);
        }
        Ok(found)
    }
}

/// Tokens hold only letters and digits, so quoting them is enough to keep them from being syntax.
fn expression(needs: &Needs) -> String {
    let one_of = |spellings: &Vec<Vec<String>>| {
        let all_of = |tokens: &Vec<String>| {
            let quoted = tokens.iter().map(|token| match token.strip_suffix('*') {
                Some(stem) => format!("\"{stem}\" *"),
                None => format!("\"{token}\""),
            });
            format!("({})", quoted.collect::<Vec<_>>().join(" AND "))
        };
        format!("({})", spellings.iter().map(all_of).collect::<Vec<_>>().join(" OR "))
    };
    needs.words.iter().map(one_of).collect::<Vec<_>>().join(" AND ")
}
