//! The blocks of the word index. Their content is [`crate::index`]'s business.

use std::ops::Range;

use longhouse_store::Row;

use super::{Catalog, Read};
use crate::error::Result;

/// Each owner numbers events in a range of its own, so that owners can write at the same time.
const DOCUMENT_BITS: u32 = 36;

#[derive(Debug)]
pub(crate) struct Segment {
    key: i64,
    /// The numbers of its events lie in this range.
    pub(crate) documents: Range<u64>,
    pub(crate) bytes: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Block {
    pub(crate) first_token: Vec<u8>,
    pub(crate) entries: Vec<u8>,
}

fn block(row: &Row) -> Read<Block> {
    Ok(Block { first_token: row.get(0)?, entries: row.get(1)? })
}

impl Catalog {
    pub(crate) fn segments(&self) -> Result<Vec<Segment>> {
        let sql =
            "SELECT id, first_document, end_document, bytes FROM segments WHERE owner = ? ORDER BY first_document";
        self.all(sql, [self.owner], |row| {
            Ok(Segment { key: row.get(0)?, documents: row.get(1)?..row.get(2)?, bytes: row.get(3)? })
        })
    }

    /// The number after that of every event that the owner's index has ever held.
    pub(crate) fn next_document(&self) -> Result<u64> {
        let sql = "SELECT coalesce(max(end_document), ?2) FROM segments WHERE owner = ?1";
        self.one(sql, (self.owner, (self.owner - 1) << DOCUMENT_BITS), |row| row.get(0))
    }

    pub(crate) fn add_segment(&self, documents: Range<u64>) -> Result<Segment> {
        let sql = "INSERT INTO segments (owner, first_document, end_document, bytes) VALUES (?, ?, ?, 0)";
        let key = self.insert(sql, (self.owner, documents.start, documents.end))?;
        Ok(Segment { key, documents, bytes: 0 })
    }

    pub(crate) fn set_segment_size(&self, segment: &Segment) -> Result<()> {
        self.defer("UPDATE segments SET bytes = ? WHERE id = ?", (segment.bytes, segment.key))
    }

    pub(crate) fn remove_segment(&self, segment: &Segment) -> Result<()> {
        self.defer("DELETE FROM blocks WHERE segment = ?", [segment.key])?;
        self.defer("DELETE FROM segments WHERE id = ?", [segment.key])
    }

    pub(crate) fn add_block(&self, segment: &Segment, block: &Block) -> Result<()> {
        self.defer("INSERT INTO blocks VALUES (?, ?, ?)", (segment.key, &block.first_token, &block.entries))
    }

    /// The last block that starts at or before `token`.
    pub(crate) fn block_holding(&self, segment: &Segment, token: &[u8]) -> Result<Option<Block>> {
        let sql = "SELECT first_token, entries FROM blocks WHERE segment = ? AND first_token <= ?
                   ORDER BY first_token DESC LIMIT 1";
        self.first(sql, (segment.key, token), block)
    }

    pub(crate) fn block_after(&self, segment: &Segment, token: &[u8]) -> Result<Option<Block>> {
        let sql = "SELECT first_token, entries FROM blocks WHERE segment = ? AND first_token > ?
                   ORDER BY first_token LIMIT 1";
        self.first(sql, (segment.key, token), block)
    }
}
