//! Limits on what a compressed transcript may unpack to, so that a small file cannot make a large job.

use std::io::{BufRead, BufReader, Read};

use longhouse_core::SourceError;

/// Any file may unpack to this much, which has room for the largest record.
const BYTES_ALWAYS_ALLOWED: u64 = 256 << 20;
const MAX_RATIO: u64 = 500;
/// Past this many, a file may have one line for each of its compressed bytes. A record's id and time take several.
const LINES_ALWAYS_ALLOWED: u64 = 1_000_000;
const BUFFER_BYTES: usize = 128 << 10;

/// Unpacks a file of `packed_bytes` and keeps nothing, to refuse it as soon as it is past a limit.
///
/// Damage is left for the reader to report, once it has kept what comes before.
pub(crate) fn check_expansion(plain: impl Read, packed_bytes: u64) -> Result<(), SourceError> {
    let max_bytes = packed_bytes.saturating_mul(MAX_RATIO).max(BYTES_ALWAYS_ALLOWED);
    let max_lines = packed_bytes.max(LINES_ALWAYS_ALLOWED);
    let mut plain = BufReader::with_capacity(BUFFER_BYTES, plain);
    let mut bytes = 0;
    let mut lines = 0;
    while let Ok(buffer @ [_, ..]) = plain.fill_buf() {
        let length = buffer.len();
        bytes += length as u64;
        lines += memchr::memchr_iter(b'\n', buffer).count() as u64;
        plain.consume(length);
        if bytes > max_bytes {
            return Err(refusal(packed_bytes, &format!("{} MiB", max_bytes >> 20)));
        }
        if lines > max_lines {
            return Err(refusal(packed_bytes, &format!("{max_lines} lines")));
        }
    }
    Ok(())
}

fn refusal(packed_bytes: u64, limit: &str) -> SourceError {
    SourceError::Invalid(format!(
        "was not read: its {packed_bytes} bytes unpack to more than {limit}; if it is a real session, unpack it in place"
    ))
}
