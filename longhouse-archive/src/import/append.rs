//! Turns bytes that continue a generation into chunks, whether a source or another machine brings them.

use std::io::{self, Read};

use longhouse_core::{Bookmark, Framing, Provider};

use super::projector::{ChunkInput, Gaps, Projector};
use super::writer::NewChunk;
use crate::error::{Error, Result};
use crate::evidence::{CHUNK_BYTES, Chunker, Packer, unpack};
use crate::store::{Catalog, Chunk, Generation, Stream};

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(transparent)]
    Source(#[from] io::Error),
    #[error(transparent)]
    Archive(#[from] Error),
}

pub(super) struct Appender<'a> {
    pub(super) catalog: &'a Catalog,
    pub(super) packer: &'a mut Packer,
    pub(super) projector: &'a mut Projector,
    pub(super) provider: &'a Provider,
    pub(super) gaps: &'a mut Gaps,
}

/// The kept chunks that an append makes again, and the state of decoding before them.
#[derive(Default)]
struct Tail {
    start: u64,
    bookmark: Bookmark,
    chunks: Vec<Chunk>,
    bytes: Vec<u8>,
}

impl Appender<'_> {
    /// Appends `rest` to a generation that so far has `chunks`. `keep` gets each new chunk, or `None`
    /// if there is none and only what is noted about the generation has changed.
    pub(super) fn append(
        &mut self,
        generation: &Generation,
        stream: Option<&Stream>,
        chunks: &[Chunk],
        rest: impl Read,
        mut keep: impl FnMut(Option<Box<NewChunk>>) -> Result<()>,
    ) -> Result<(), Failure> {
        let mut chunker = Chunker::new(rest, generation.part.framing);
        let incoming = chunker.peek()?;
        if incoming == 0 {
            if stream.is_some_and(|stream| stream.generation != *generation) {
                keep(None)?;
            }
            return Ok(());
        }

        let mut tail = stream.map_or(Ok(Tail::default()), |stream| self.tail(stream, chunks, incoming))?;
        chunker.prepend(&tail.bytes);
        while let Some(bytes) = chunker.next()? {
            let redone = std::mem::take(&mut tail.bytes);
            let whole_records = memchr::memrchr(b'\n', &redone).filter(|_| generation.part.framing != Framing::Whole);
            let seen = whole_records.map_or(0, |line_end| line_end + 1);
            let input = ChunkInput { provider: self.provider, generation, start: tail.start, bytes, seen };
            let chunk = NewChunk {
                replaces: tail.chunks.drain(..).map(|chunk| chunk.key).collect(),
                start: tail.start,
                new_bytes: (bytes.len() - redone.len()) as u64,
                packed: self.packer.pack(bytes),
                projection: self.projector.project(input, &mut tail.bookmark, self.gaps),
            };
            tail.start += bytes.len() as u64;
            keep(Some(Box::new(chunk)))?;
        }
        Ok(())
    }

    /// The last chunks, to be made again together with what comes in: one that ends inside a record,
    /// and small ones. Sizes at least double with each merge, so a byte is redone only a few times.
    fn tail(&self, stream: &Stream, chunks: &[Chunk], incoming: usize) -> Result<Tail> {
        let catalog = self.catalog;
        let mut start = chunks.last().map_or(0, Chunk::end);
        let mut unfinished = catalog.bookmark_before(stream.key, start)?.is_provisional();
        let mut merged = Vec::new();
        let mut size = incoming as u64;
        for chunk in chunks.iter().rev() {
            let small = chunk.length <= 2 * size && chunk.length + size <= CHUNK_BYTES as u64;
            if !(std::mem::take(&mut unfinished) || small) {
                break;
            }
            start = chunk.start;
            size += chunk.length;
            merged.insert(0, *chunk);
        }
        let bytes = merged.iter().map(|chunk| unpack(catalog, chunk)).collect::<Result<Vec<_>>>()?.concat();
        Ok(Tail { bookmark: catalog.bookmark_before(stream.key, start)?, start, chunks: merged, bytes })
    }
}
