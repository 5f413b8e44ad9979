//! A JSON Lines file that all sessions append to, divided into a part for each.

use std::collections::BTreeMap;

use longhouse_core::{Checkpoint, NativeId, Part, RecordSink, SourceError};
use memchr::memmem::Finder;

/// Offers the lines of each session that has gained some since `from`, as that session's part `name`.
///
/// `bytes` is the whole file, and `key` is the JSON field that holds a line's session id. Return the
/// checkpoint from [`ArchiveSource::read`](longhouse_core::ArchiveSource::read), to get it back as `from`.
pub fn offer(
    bytes: &[u8],
    name: &str,
    key: &str,
    from: Option<&Checkpoint>,
    sink: &mut dyn RecordSink,
) -> Result<Checkpoint, SourceError> {
    let key = Finder::new(&format!("\"{key}\"")).into_owned();
    let seen_length = from.and_then(|from| unchanged_length(bytes, from)).unwrap_or(0);
    let (seen, added) = bytes.split_at(seen_length);
    let mut changed: BTreeMap<_, Vec<u8>> =
        lines_by_session(added, &key).map(|(session, _)| (session, Vec::new())).collect();
    for (session, line) in lines_by_session(seen, &key).chain(lines_by_session(added, &key)) {
        if let Some(lines) = changed.get_mut(session) {
            lines.extend_from_slice(line);
        }
    }
    for (session, lines) in changed {
        sink.file(&Part::index(NativeId::new(session), name), &mut lines.as_slice())?;
    }
    let end_of_last_line = memchr::memrchr(b'\n', bytes).map_or(0, |newline| newline + 1);
    Ok(checkpoint(&bytes[..end_of_last_line]))
}

/// The length and hash of the whole lines that have been offered.
fn checkpoint(lines: &[u8]) -> Checkpoint {
    Checkpoint([&(lines.len() as u64).to_le_bytes()[..], blake3::hash(lines).as_bytes()].concat())
}

fn unchanged_length(bytes: &[u8], from: &Checkpoint) -> Option<usize> {
    let length = usize::try_from(u64::from_le_bytes(*from.0.first_chunk()?)).ok()?;
    (checkpoint(bytes.get(..length)?) == *from).then_some(length)
}

/// Each line that names a session, with its line ending.
///
/// Quotes within a JSON string are escaped, so the key cannot be mistaken. Finding it is much faster
/// than parsing, and keeps a damaged line with its session.
fn lines_by_session<'a>(bytes: &'a [u8], key: &Finder<'_>) -> impl Iterator<Item = (&'a str, &'a [u8])> {
    bytes.split_inclusive(|byte| *byte == b'\n').filter_map(|line| {
        let session = key.find_iter(line).find_map(|start| string_after_key(&line[start + key.needle().len()..]))?;
        Some((session, line))
    })
}

fn string_after_key(rest: &[u8]) -> Option<&str> {
    let value = rest.trim_ascii_start().strip_prefix(b":")?.trim_ascii_start().strip_prefix(b"\"")?;
    str::from_utf8(&value[..memchr::memchr(b'"', value)?]).ok().filter(|text| !text.is_empty())
}
