//! Exact bytes: cutting them into chunks, packing those, and reading them back.

mod chunker;
mod packing;

pub(crate) use chunker::{CHUNK_BYTES, Chunker};
pub(crate) use packing::{FetchedChunk, Packed, Packer, unpack};
