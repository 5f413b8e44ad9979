//! A chunk as blobs. Long runs of base64, mostly images that providers repeat, are cut out and kept once.

use std::ops::Range;

use blake3::Hash;
use zstd::bulk::Compressor;

use crate::error::{Error, Result};
use crate::store::{Blob, Catalog, Chunk, Piece};

const MIN_PAYLOAD_BYTES: usize = 32 << 10;
/// Well over the largest that is made. A damaged length must not decide how much memory is asked for.
const MAX_CHUNK_BYTES: u64 = 4 * longhouse_core::MAX_RECORD_BYTES as u64;
/// Level 3 saves 6% of the bytes, and makes an import a tenth slower.
const FRAME_LEVEL: i32 = 2;
/// Base64 has no repeats to find, so the cheapest level packs it as well as any.
const PAYLOAD_LEVEL: i32 = 1;

#[derive(Debug)]
pub(crate) struct Packed {
    pub(crate) length: u64,
    pub(crate) hash: Hash,
    pub(crate) pieces: Vec<(Piece, Blob)>,
}

pub(crate) struct Packer {
    frames: Compressor<'static>,
    payloads: Compressor<'static>,
}

impl Packer {
    pub(crate) fn new() -> Self {
        let compressor = |level| Compressor::new(level).expect("zstd has this level");
        Self { frames: compressor(FRAME_LEVEL), payloads: compressor(PAYLOAD_LEVEL) }
    }

    pub(crate) fn pack(&mut self, bytes: &[u8]) -> Packed {
        let hash = blake3::hash(bytes);
        let mut pieces = Vec::new();
        let mut frame = Vec::new();
        let mut copied = 0;
        for payload in payloads(bytes) {
            frame.extend_from_slice(&bytes[copied..payload.start]);
            copied = payload.end;
            let payload = &bytes[payload];
            pieces.push(piece(&mut self.payloads, Some(frame.len()), payload, blake3::hash(payload)));
        }
        if pieces.is_empty() {
            pieces.push(piece(&mut self.frames, None, bytes, hash));
        } else {
            frame.extend_from_slice(&bytes[copied..]);
            pieces.push(piece(&mut self.frames, None, &frame, blake3::hash(&frame)));
        }
        Packed { length: bytes.len() as u64, hash, pieces }
    }
}

fn piece(compressor: &mut Compressor, place: Option<usize>, plain: &[u8], hash: Hash) -> (Piece, Blob) {
    let mut compressed = compressor.compress(plain).expect("zstd can compress any bytes");
    compressed.shrink_to_fit();
    (Piece { place, blob: hash }, Blob { hash, compressed })
}

/// The long runs of base64. It probes every [`MIN_PAYLOAD_BYTES`], so it cannot miss one that is long enough.
fn payloads(bytes: &[u8]) -> Vec<Range<usize>> {
    let is_base64 = |byte: &&u8| BASE64[usize::from(**byte)];
    let mut found = Vec::new();
    let mut probe = MIN_PAYLOAD_BYTES - 1;
    while probe < bytes.len() {
        let start = probe - bytes[..probe].iter().rev().take_while(is_base64).count();
        let end = probe + bytes[probe..].iter().take_while(is_base64).count();
        if end - start >= MIN_PAYLOAD_BYTES {
            found.push(start..end);
        }
        probe = end + MIN_PAYLOAD_BYTES;
    }
    found
}

const BASE64: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=');
        byte += 1;
    }
    table
};

/// A chunk's bytes, checked against its hash.
pub(crate) fn unpack(catalog: &Catalog, chunk: &Chunk) -> Result<Vec<u8>> {
    FetchedChunk::new(catalog, chunk)?.unpack()
}

/// A chunk's blobs, out of the store, so that any thread can unpack them.
pub(crate) struct FetchedChunk {
    chunk: Chunk,
    /// The frame, which has no place, and then the payloads.
    pieces: Vec<(Option<usize>, Vec<u8>)>,
}

impl FetchedChunk {
    pub(crate) fn new(catalog: &Catalog, chunk: &Chunk) -> Result<Self> {
        let mut fetched = Self { chunk: *chunk, pieces: Vec::new() };
        if chunk.length > MAX_CHUNK_BYTES {
            return Err(fetched.damaged("are more than a chunk can hold"));
        }
        for piece in catalog.pieces(chunk.key)? {
            let compressed = catalog.blobs().get(&piece.blob)?.ok_or_else(|| fetched.damaged("are missing"))?;
            fetched.pieces.push((piece.place, compressed));
        }
        Ok(fetched)
    }

    pub(crate) fn start(&self) -> u64 {
        self.chunk.start
    }

    pub(crate) fn length(&self) -> u64 {
        self.chunk.length
    }

    /// Its bytes without the payloads. They are not checked.
    pub(crate) fn frame(&self) -> Result<Vec<u8>> {
        let frame = self.pieces.iter().find(|(place, _)| place.is_none());
        frame.map_or(Ok(Vec::new()), |(_, compressed)| self.decompress(compressed))
    }

    /// Its bytes, checked against its hash.
    pub(crate) fn unpack(&self) -> Result<Vec<u8>> {
        let frame = self.frame()?;
        let mut bytes = Vec::new();
        let mut copied = 0;
        for (place, compressed) in self.pieces.iter().filter_map(|(place, compressed)| Some(((*place)?, compressed))) {
            bytes.extend_from_slice(frame.get(copied..place).ok_or_else(|| self.damaged("do not fit together"))?);
            bytes.extend(self.decompress(compressed)?);
            copied = place;
        }
        if bytes.is_empty() {
            bytes = frame;
        } else {
            bytes.extend_from_slice(&frame[copied..]);
        }
        let is_sound = bytes.len() as u64 == self.chunk.length && blake3::hash(&bytes) == self.chunk.hash;
        if is_sound { Ok(bytes) } else { Err(self.damaged("do not match their hash")) }
    }

    fn decompress(&self, compressed: &[u8]) -> Result<Vec<u8>> {
        zstd::bulk::decompress(compressed, self.chunk.length as usize).map_err(|_| self.damaged("cannot be unpacked"))
    }

    fn damaged(&self, fault: &str) -> Error {
        Error::Damaged(format!("bytes {} to {} of a part {fault}", self.chunk.start, self.chunk.end()).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_payload_is_found_wherever_it_lies() {
        for before in [0, 1, MIN_PAYLOAD_BYTES - 1, MIN_PAYLOAD_BYTES, MIN_PAYLOAD_BYTES + 1] {
            let run = |length| [vec![b' '; before], vec![b'A'; length]].concat();
            let second = before * 2 + MIN_PAYLOAD_BYTES + 1;
            let twice = [run(MIN_PAYLOAD_BYTES), vec![b'"'], run(MIN_PAYLOAD_BYTES)].concat();
            assert_eq!(payloads(&twice), [before..before + MIN_PAYLOAD_BYTES, second..second + MIN_PAYLOAD_BYTES]);
            assert!(payloads(&run(MIN_PAYLOAD_BYTES - 1)).is_empty());
        }
    }
}
