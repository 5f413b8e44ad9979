use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

use camino::Utf8Path;
use walkdir::WalkDir;

use crate::record::CLEANUP_ROLE;
use crate::{Artifact, Digest, MAX_BLOBS, MAX_EVIDENCE_BYTES};

/// The evidence of one run, with its bytes. A proof's manifest lists all of it.
#[derive(Clone, Debug)]
pub struct Artifacts {
    pub(crate) items: Vec<(Artifact, Arc<[u8]>)>,
}

impl Artifacts {
    /// Begins with the receipt that says, in JSON, how the run was cleared away.
    pub fn new(cleanup_receipt: &serde_json::Value) -> Self {
        let mut artifacts = Self { items: Vec::new() };
        artifacts.add(CLEANUP_ROLE, "application/json", cleanup_receipt.to_string().into_bytes());
        artifacts
    }

    /// Adds one artifact, under a role that no other has.
    pub fn add(&mut self, role: impl Into<String>, media_type: impl Into<String>, bytes: impl Into<Arc<[u8]>>) {
        let role = role.into();
        let media_type = media_type.into();
        let bytes = bytes.into();
        self.items.push((Artifact { role, sha256: Digest::of(&bytes), length: bytes.len() as u64, media_type }, bytes));
    }

    /// Adds every file below `folder`, with its relative path as its role.
    ///
    /// Nothing is skipped: a link, a socket or more than a bundle can hold is an error, and then
    /// nothing is added.
    pub fn add_folder(&mut self, folder: &Utf8Path) -> io::Result<()> {
        let mut found = self.clone();
        let mut room = MAX_EVIDENCE_BYTES.saturating_sub(self.items.iter().map(|(artifact, _)| artifact.length).sum());
        for entry in WalkDir::new(folder).sort_by_file_name() {
            let entry = entry?;
            let refuse = |why| io::Error::other(format!("cannot keep {} as evidence: {why}", entry.path().display()));
            if entry.path() == folder && folder.is_dir() || entry.file_type().is_dir() {
                continue;
            }
            if !entry.file_type().is_file() {
                return Err(refuse("it is not a plain file"));
            }
            let role = entry.path().strip_prefix(folder).ok().and_then(|path| path.to_str());
            let role = role.ok_or_else(|| refuse("its name is not UTF-8"))?;
            let mut bytes = Vec::new();
            File::open(entry.path())?.take(room + 1).read_to_end(&mut bytes)?;
            room = room.checked_sub(bytes.len() as u64).ok_or_else(|| refuse("there would be over 50 MiB"))?;
            if found.items.len() >= MAX_BLOBS {
                return Err(refuse("there would be over 512 artifacts"));
            }
            found.add(role, media_type(role), bytes);
        }
        *self = found;
        Ok(())
    }
}

fn media_type(path: &str) -> &'static str {
    match Utf8Path::new(path).extension() {
        Some("json") => "application/json",
        Some("jsonl") => "application/jsonl",
        Some("txt" | "log") => "text/plain",
        _ => "application/octet-stream",
    }
}
