//! One rollout on disk: what its name says, whose it is, and its plain bytes.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};

use camino::Utf8Path;
use longhouse_core::{Content, Framing, MAX_RECORD_BYTES, NativeId, Part, SourceError};

use super::header::Header;
use super::wire::Document;
use crate::common::compressed;
use crate::common::uuid::is_uuid;

pub(super) const UUID_LENGTH: usize = 36;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xB5, 0x2F, 0xFD];
const BOM: &[u8] = b"\xEF\xBB\xBF";
/// Headers run to some 20 KB, most of it instructions. This bounds the cost of a file that has none.
pub(super) const MAX_HEADER_BYTES: u64 = 4 << 20;

pub(super) fn is_rollout(path: &Utf8Path) -> bool {
    let name = without_zst(path).file_name().unwrap_or_default();
    name.starts_with("rollout-") && (name.ends_with(".jsonl") || name.ends_with(".json"))
}

/// The path that a rollout has when it is not compressed.
fn without_zst(path: &Utf8Path) -> &Utf8Path {
    path.as_str().strip_suffix(".zst").map_or(path, Utf8Path::new)
}

/// The last UUID in the name. A revert's file is `…-<thread id>_<rollout id>.jsonl`.
pub(super) fn rollout_id(path: &Utf8Path) -> Option<&str> {
    final_uuid(without_zst(path).file_stem()?)
}

pub(super) fn thread_id(path: &Utf8Path) -> Option<&str> {
    final_uuid(without_zst(path).file_stem()?.split('_').next()?)
}

fn final_uuid(text: &str) -> Option<&str> {
    text.get(text.len().checked_sub(UUID_LENGTH)?..).filter(|end| is_uuid(end))
}

/// An open rollout, compressed or not.
pub(super) struct RolloutFile {
    file: File,
    compressed: bool,
}

/// What the start of a file says of it.
pub(super) enum Identity {
    Known(Part),
    /// Its first line is still being written.
    Pending,
    NoHeader,
}

impl RolloutFile {
    pub(super) fn open(path: &Utf8Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let mut magic = Vec::new();
        (&file).take(ZSTD_MAGIC.len() as u64).read_to_end(&mut magic)?;
        Ok(Self { file, compressed: magic == ZSTD_MAGIC })
    }

    /// Refuses a compressed file that unpacks to far more than a rollout would.
    pub(super) fn check_expansion(&mut self) -> Result<(), SourceError> {
        if !self.compressed {
            return Ok(());
        }
        let packed_bytes = self.file.metadata()?.len();
        compressed::check_expansion(self.read_from(0)?, packed_bytes)
    }

    /// Reads the header. `path` is where the part is said to lie.
    pub(super) fn identify(&mut self, path: &Utf8Path) -> io::Result<Identity> {
        let mut reader = BufReader::new(self.read_from(0)?.take(MAX_HEADER_BYTES));
        let mut head = Vec::new();
        let mut line_start = 0;
        while reader.read_until(b'\n', &mut head)? > 0 && trimmed(&head[line_start..]).is_empty() {
            line_start = head.len();
        }
        let complete = head.ends_with(b"\n") || head.len() as u64 == MAX_HEADER_BYTES;
        if let Some(header) = Header::parse(trimmed(&head)) {
            return Ok(Identity::Known(part(&header, path)));
        }
        reader.get_mut().set_limit(MAX_RECORD_BYTES as u64);
        if trimmed(&head) == b"{" {
            reader.read_until(b'\n', &mut head)?;
        }
        let first_key = trimmed(&head).strip_prefix(b"{").unwrap_or_default().trim_ascii_start();
        if first_key.starts_with(br#""session""#) || first_key.starts_with(br#""items""#) {
            reader.read_to_end(&mut head)?;
            if let Ok(Document { session, .. }) = serde_json::from_slice(trimmed(&head))
                && !session.id.is_empty()
            {
                return Ok(Identity::Known(part(&session, path).framed(Framing::Whole)));
            }
        }
        Ok(if complete && !trimmed(&head).is_empty() { Identity::NoHeader } else { Identity::Pending })
    }
}

fn trimmed(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BOM).unwrap_or(bytes).trim_ascii()
}

/// A part is named for the time in its header, which survives a move and puts a thread's files in order.
fn part(header: &Header<'_>, path: &Utf8Path) -> Part {
    let name = header.opened_at().map_or_else(|| name_from(path), |at| format!("rollout-{at:.3}"));
    Part::transcript(NativeId::new(&*header.id), name).at(without_zst(path))
}

/// The part of a file whose header is damaged. Only its name can say whose it is.
pub(super) fn part_without_header(path: &Utf8Path) -> Result<Part, SourceError> {
    let invalid = || SourceError::Invalid("has no readable header, and no thread id in its name".into());
    let framing = if without_zst(path).extension() == Some("json") { Framing::Whole } else { Framing::Lines };
    let session = NativeId::new(thread_id(path).ok_or_else(invalid)?);
    Ok(Part::transcript(session, name_from(path)).at(without_zst(path)).framed(framing))
}

fn name_from(path: &Utf8Path) -> String {
    without_zst(path).file_stem().unwrap_or("rollout").to_owned()
}

impl Content for RolloutFile {
    fn read_from(&mut self, offset: u64) -> io::Result<Box<dyn Read + '_>> {
        if !self.compressed {
            return self.file.read_from(offset);
        }
        self.file.rewind()?;
        let mut plain = zstd::Decoder::new(&self.file)?;
        io::copy(&mut plain.by_ref().take(offset), &mut io::sink())?;
        Ok(Box::new(plain))
    }
}
