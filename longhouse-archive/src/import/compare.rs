//! Compares what a source offers with a generation that is kept.

use std::io::{self, Read};

use longhouse_core::Content;

use super::append::Failure;
use crate::evidence::unpack;
use crate::store::{Catalog, Chunk};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Comparison {
    /// It starts with all that is kept.
    Extends,
    /// It is the start of what is kept, and so holds nothing new.
    Truncated,
    Differs,
}

/// Whether the first and last chunks are still in place, as they are in a file that only grew.
pub(super) fn ends_match(chunks: &[Chunk], content: &mut dyn Content) -> io::Result<bool> {
    let mut buffer = Vec::new();
    for chunk in chunks.first().into_iter().chain(chunks.iter().skip(1).next_back()) {
        if !matches(chunk, &mut content.read_from(chunk.start)?, &mut buffer)? {
            return Ok(false);
        }
    }
    Ok(true)
}

pub(super) fn compare(catalog: &Catalog, chunks: &[Chunk], content: &mut dyn Content) -> Result<Comparison, Failure> {
    let mut reader = content.read_from(0)?;
    let mut buffer = Vec::new();
    for chunk in chunks {
        if !matches(chunk, &mut reader, &mut buffer)? {
            let truncated = (buffer.len() as u64) < chunk.length && unpack(catalog, chunk)?.starts_with(&buffer);
            return Ok(if truncated { Comparison::Truncated } else { Comparison::Differs });
        }
    }
    Ok(Comparison::Extends)
}

fn matches(chunk: &Chunk, reader: &mut dyn Read, buffer: &mut Vec<u8>) -> io::Result<bool> {
    buffer.clear();
    buffer.reserve(chunk.length as usize);
    reader.take(chunk.length).read_to_end(buffer)?;
    Ok(blake3::hash(buffer) == chunk.hash)
}
