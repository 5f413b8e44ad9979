//! A segment is blocks of entries, in the byte order of their tokens. An entry is, in varints:
//! how many bytes its token shares with the one before, the length of the rest, the rest, the
//! length of its list, and the list: each event's distance from the last, or from the segment's first.

use std::ops::Range;

use unsigned_varint::{decode, encode};

use crate::error::{Error, Result};
use crate::store::{Block, Catalog, Segment};

/// A lookup reads one block of each segment, from its start.
const BLOCK_BYTES: usize = 3800;

pub(super) struct SegmentWriter<'a> {
    catalog: &'a Catalog,
    segment: Segment,
    block: Block,
    previous: Vec<u8>,
    list: Vec<u8>,
}

impl<'a> SegmentWriter<'a> {
    pub(super) fn new(catalog: &'a Catalog, documents: Range<u64>) -> Result<Self> {
        let segment = catalog.add_segment(documents)?;
        Ok(Self { catalog, segment, block: Block::default(), previous: Vec::new(), list: Vec::new() })
    }

    /// Tokens and their events both come in ascending order.
    pub(super) fn push(&mut self, token: &[u8], documents: impl Iterator<Item = u64>) -> Result<()> {
        self.list.clear();
        let mut last = self.segment.documents.start;
        for document in documents {
            if document != last || self.list.is_empty() {
                write_number(&mut self.list, document - last);
            }
            last = document;
        }
        if self.list.is_empty() {
            return Ok(());
        }
        if self.block.entries.len() + self.list.len() > BLOCK_BYTES {
            self.end_block()?;
        }
        if self.block.entries.is_empty() {
            self.block.first_token = token.to_vec();
            self.previous.clear();
        }
        let shared = token.iter().zip(&self.previous).take_while(|(a, b)| a == b).count();
        write_number(&mut self.block.entries, shared as u64);
        for bytes in [&token[shared..], &self.list] {
            write_number(&mut self.block.entries, bytes.len() as u64);
            self.block.entries.extend_from_slice(bytes);
        }
        token.clone_into(&mut self.previous);
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<()> {
        self.end_block()?;
        self.catalog.set_segment_size(&self.segment)
    }

    fn end_block(&mut self) -> Result<()> {
        if !self.block.entries.is_empty() {
            self.catalog.add_block(&self.segment, &self.block)?;
            self.segment.bytes += self.block.entries.len() as u64;
            self.block.entries.clear();
        }
        Ok(())
    }
}

fn write_number(out: &mut Vec<u8>, number: u64) {
    match number {
        0..0x80 => out.push(number as u8),
        _ => out.extend_from_slice(encode::u64(number, &mut encode::u64_buffer())),
    }
}

/// A position in a segment: on one entry, or past the last.
pub(super) struct SegmentCursor<'a> {
    catalog: &'a Catalog,
    segment: &'a Segment,
    block: Option<Block>,
    token: Vec<u8>,
    /// Where the entry's list is in the block. The next entry follows it.
    list: Range<usize>,
}

impl<'a> SegmentCursor<'a> {
    /// On the first token that is not before `token`.
    pub(super) fn seek(catalog: &'a Catalog, segment: &'a Segment, token: &[u8]) -> Result<Self> {
        let block = Some(catalog.block_holding(segment, token)?.unwrap_or_default());
        let mut cursor = Self { catalog, segment, block, token: Vec::new(), list: 0..0 };
        cursor.advance()?;
        while cursor.token().is_some_and(|at| at < token) {
            cursor.advance()?;
        }
        Ok(cursor)
    }

    pub(super) fn token(&self) -> Option<&[u8]> {
        self.block.as_ref().map(|_| &self.token[..])
    }

    pub(super) fn read_documents(&self, documents: &mut Vec<u64>) -> Result<()> {
        let mut list = self.block.as_ref().map_or(&[][..], |block| &block.entries[self.list.clone()]);
        let mut document = self.segment.documents.start;
        while !list.is_empty() {
            document = document.saturating_add(read_number(&mut list)? as u64);
            documents.push(document);
        }
        Ok(())
    }

    pub(super) fn advance(&mut self) -> Result<()> {
        if let Some(spent) = self.block.take_if(|block| self.list.end == block.entries.len()) {
            self.block = self.catalog.block_after(self.segment, &spent.first_token)?;
            self.list = 0..0;
        }
        let Some(block) = &self.block else { return Ok(()) };
        let mut rest = &block.entries[self.list.end..];
        self.token.truncate(read_number(&mut rest)?);
        self.token.extend_from_slice(read_bytes(&mut rest)?);
        let length = read_bytes(&mut rest)?.len();
        let end = block.entries.len() - rest.len();
        self.list = end - length..end;
        Ok(())
    }
}

fn read_number(bytes: &mut &[u8]) -> Result<usize> {
    let (number, rest) = decode::usize(bytes).map_err(|_| damaged())?;
    *bytes = rest;
    Ok(number)
}

fn read_bytes<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8]> {
    let length = read_number(bytes)?;
    bytes.split_off(..length).ok_or_else(damaged)
}

fn damaged() -> Error {
    Error::Damaged("the word index cannot be read; a rebuild makes it again".into())
}
