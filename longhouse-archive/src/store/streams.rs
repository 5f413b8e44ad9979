//! Evidence: each generation of each part, as a list of chunks.

use blake3::Hash;
use camino::Utf8PathBuf;
use longhouse_core::{NativeId, Part};
use longhouse_store::Row;

use super::{Catalog, ChunkKey, Json, Read, ScopeKey, SessionKey, StreamKey};
use crate::error::Result;

const STREAMS: &str = "SELECT st.id, st.session, generation, precedence, origin, part FROM streams st";
const FRAME_PLACE: i64 = -1;

/// One version of a part, between rewrites.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Generation {
    pub(crate) part: Part,
    pub(crate) number: u32,
    /// The highest is the current generation.
    pub(crate) precedence: i64,
    /// The source that last offered it.
    pub(crate) origin: Utf8PathBuf,
}

/// A generation that is kept.
#[derive(Clone, Debug)]
pub(crate) struct Stream {
    pub(crate) key: StreamKey,
    pub(crate) session: SessionKey,
    pub(crate) generation: Generation,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Chunk {
    pub(crate) key: ChunkKey,
    pub(crate) start: u64,
    pub(crate) length: u64,
    pub(crate) hash: Hash,
}

impl Chunk {
    pub(crate) fn end(&self) -> u64 {
        self.start.saturating_add(self.length)
    }
}

/// A blob that a chunk is made of.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Piece {
    /// Where in the frame a payload was cut out. The frame itself has `None`.
    pub(crate) place: Option<usize>,
    pub(crate) blob: Hash,
}

fn stream(row: &Row) -> Read<Stream> {
    let origin = row.get::<String>(4)?.into();
    let generation = Generation { number: row.get(2)?, precedence: row.get(3)?, origin, part: row.json(5)? };
    Ok(Stream { key: row.get(0)?, session: row.get(1)?, generation })
}

fn chunk(row: &Row) -> Read<Chunk> {
    Ok(Chunk { key: row.get(0)?, start: row.get(1)?, length: row.get(2)?, hash: Hash::from_bytes(row.get(3)?) })
}

impl Catalog {
    /// A session's streams by name, and each part's current generation last.
    pub(crate) fn streams(&self, scope: ScopeKey, session: &NativeId) -> Result<Vec<Stream>> {
        let sql = format!(
            "{STREAMS} JOIN sessions s ON s.id = st.session WHERE scope = ? AND native_id = ?
             ORDER BY name, precedence, generation"
        );
        self.all(&sql, (scope, session.as_str()), stream)
    }

    /// A part's generations, the current one last.
    pub(crate) fn generations(&self, scope: ScopeKey, part: &Part) -> Result<Vec<Stream>> {
        let sql = format!(
            "{STREAMS} JOIN sessions s ON s.id = st.session WHERE scope = ? AND native_id = ? AND name = ?
             ORDER BY precedence, generation"
        );
        self.all(&sql, (scope, part.session.as_str(), &part.name), stream)
    }

    pub(crate) fn streams_in(&self, scope: ScopeKey) -> Result<Vec<Stream>> {
        self.all(
            &format!("{STREAMS} JOIN sessions s ON s.id = st.session WHERE scope = ? ORDER BY st.id"),
            [scope],
            stream,
        )
    }

    pub(crate) fn stream(&self, key: StreamKey) -> Result<Stream> {
        self.one(&format!("{STREAMS} WHERE id = ?"), [key], stream)
    }

    /// Adds the generation, or brings what is noted about it up to date.
    pub(crate) fn put_stream(&self, session: SessionKey, generation: &Generation) -> Result<StreamKey> {
        let Generation { part, number, precedence, origin } = generation;
        let sql = "SELECT id FROM streams WHERE session = ? AND name = ? AND generation = ?";
        let Some(key) = self.first(sql, (session, &part.name, number), |row| row.get(0))? else {
            let sql =
                "INSERT INTO streams (session, name, generation, precedence, origin, part) VALUES (?, ?, ?, ?, ?, ?)";
            return self
                .insert(sql, (session, &part.name, number, precedence, origin.as_str(), Json(part)))
                .map(StreamKey);
        };
        let sql = "UPDATE streams SET precedence = ?, origin = ?, part = ? WHERE id = ?";
        self.defer(sql, (precedence, origin.as_str(), Json(part), key))?;
        Ok(key)
    }

    pub(crate) fn chunks(&self, stream: StreamKey) -> Result<Vec<Chunk>> {
        self.chunks_from(stream, 0)
    }

    /// The chunks that begin at `start` or later.
    pub(crate) fn chunks_from(&self, stream: StreamKey, start: u64) -> Result<Vec<Chunk>> {
        let sql = "SELECT id, start, length, hash FROM chunks WHERE stream = ? AND start >= ? ORDER BY start";
        self.all(sql, (stream, start), chunk)
    }

    /// The last chunk that begins before `offset`.
    pub(crate) fn chunk_before(&self, stream: StreamKey, offset: u64) -> Result<Option<Chunk>> {
        let sql =
            "SELECT id, start, length, hash FROM chunks WHERE stream = ? AND start < ? ORDER BY start DESC LIMIT 1";
        self.first(sql, (stream, offset), chunk)
    }

    /// How many bytes a stream has. One that has gone has none.
    pub(crate) fn stream_length(&self, stream: StreamKey) -> Result<u64> {
        let sql = "SELECT start + length FROM chunks WHERE stream = ? ORDER BY start DESC LIMIT 1";
        Ok(self.first(sql, [stream], |row| row.get(0))?.unwrap_or(0))
    }

    pub(crate) fn chunk(&self, key: ChunkKey) -> Result<Chunk> {
        self.one("SELECT id, start, length, hash FROM chunks WHERE id = ?", [key], chunk)
    }

    /// The frame first, then the payloads in order.
    pub(crate) fn pieces(&self, chunk: ChunkKey) -> Result<Vec<Piece>> {
        self.all("SELECT place, blob FROM pieces WHERE chunk = ? ORDER BY place", [chunk], |row| {
            Ok(Piece { place: row.get::<i64>(0)?.try_into().ok(), blob: Hash::from_bytes(row.get(1)?) })
        })
    }

    pub(crate) fn add_chunk(&self, stream: StreamKey, start: u64, length: u64, hash: &Hash) -> Result<ChunkKey> {
        let sql = "INSERT INTO chunks (stream, start, length, hash) VALUES (?, ?, ?, ?)";
        self.insert(sql, (stream, start, length, hash.as_bytes())).map(ChunkKey)
    }

    pub(crate) fn add_piece(&self, chunk: ChunkKey, piece: Piece) -> Result<()> {
        let place = piece.place.map_or(FRAME_PLACE, |place| place as i64);
        self.defer("INSERT INTO pieces VALUES (?, ?, ?)", (chunk, place, piece.blob.as_bytes()))
    }

    /// Removes a chunk with its projection, and each blob that nothing else refers to.
    pub(crate) fn remove_chunk(&self, chunk: ChunkKey) -> Result<()> {
        let pieces = self.pieces(chunk)?;
        self.defer("DELETE FROM projections WHERE chunk = ?", [chunk])?;
        self.defer("DELETE FROM pieces WHERE chunk = ?", [chunk])?;
        self.defer("DELETE FROM chunks WHERE id = ?", [chunk])?;
        for piece in pieces {
            let sql =
                "SELECT 1 FROM pieces p CROSS JOIN chunks c ON c.id = p.chunk CROSS JOIN streams st ON st.id = c.stream
                       CROSS JOIN sessions s ON s.id = st.session CROSS JOIN scopes sc ON sc.id = s.scope
                       WHERE p.blob = ? AND sc.owner = ? LIMIT 1";
            if !self.any(sql, (piece.blob.as_bytes(), self.owner))? {
                self.blobs().remove(&piece.blob)?;
            }
        }
        Ok(())
    }
}
