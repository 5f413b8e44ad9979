//! omp's images. It keeps each large one in `blobs/`, named by its SHA-256, and a session only refers to it.

use std::collections::BTreeSet;
use std::io::{self, Read};

use camino::Utf8Path;
use longhouse_core::{NativeId, Part, RecordSink, SourceError};
use memchr::memmem::Finder;

use crate::common::files;

const FOLDER: &str = "blobs";
const REFERENCE: &[u8] = b"\"blob:sha256:";
const DIGEST_LENGTH: usize = 64;

pub(super) fn is_blob(part: &Part) -> bool {
    part.name.strip_prefix(FOLDER).is_some_and(|rest| rest.starts_with('/'))
}

/// Offers the images that a session's lines refer to.
pub(super) fn offer(
    session: &NativeId,
    lines: impl Read,
    root: &Utf8Path,
    sink: &mut dyn RecordSink,
) -> Result<(), SourceError> {
    if !root.join(FOLDER).is_dir() {
        return Ok(());
    }
    for digest in digests(lines)? {
        let name = format!("{FOLDER}/{digest}");
        let path = root.join(&name);
        if path.is_file() {
            files::offer(&path, &Part::sidecar(session.clone(), name), sink)?;
        }
    }
    Ok(())
}

fn digests(lines: impl Read) -> io::Result<BTreeSet<String>> {
    let finder = Finder::new(REFERENCE);
    let mut digests = BTreeSet::new();
    for line in files::lines(lines) {
        let line = line?;
        let named = finder.find_iter(&line).filter_map(|start| line[start + REFERENCE.len()..].get(..DIGEST_LENGTH));
        let valid = named.filter(|digest| digest.iter().all(u8::is_ascii_hexdigit));
        digests.extend(valid.map(|digest| String::from_utf8_lossy(digest).into_owned()));
    }
    Ok(digests)
}
