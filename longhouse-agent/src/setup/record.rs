//! The list of what `setup` has changed. It holds each edit, and no copy of a file, since those can hold credentials.

use std::fs::{self, File};
use std::io::{self, ErrorKind};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::ProviderId;
use serde::{Deserialize, Serialize};

use super::change::Change;
use super::service::Installed;
use super::{Mode, Obstacle, Part, SetupError};
use crate::state_file::{create_private_folder, write_in};

const FILE_NAME: &str = "setup.json";

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Entry {
    File(Box<FileEdit>),
    Service(Installed),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct FileEdit {
    pub(super) part: Part,
    pub(super) provider: Option<ProviderId>,
    pub(super) file: Utf8PathBuf,
    pub(super) description: String,
    pub(super) is_new_file: bool,
    pub(super) new_folders: Vec<Utf8PathBuf>,
    /// Takes it back byte for byte, while nothing else has changed the file.
    pub(super) reversal: Reversal,
    /// Takes it back otherwise.
    pub(super) change: Change,
}

/// Turns the text that an edit left into the text that it found.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Reversal {
    /// Of the text that the edit left.
    hash: String,
    start: usize,
    end: usize,
    replaced: String,
}

impl Reversal {
    pub(super) fn between(before: &str, after: &str) -> Self {
        let start = shared_bytes(before.chars(), after.chars());
        let tail = shared_bytes(before[start..].chars().rev(), after[start..].chars().rev());
        Self { hash: hash(after), start, end: after.len() - tail, replaced: before[start..before.len() - tail].into() }
    }

    /// `None` unless `text` is exactly what the edit left.
    pub(super) fn apply(&self, text: &str) -> Option<String> {
        let (head, tail) = (text.get(..self.start)?, text.get(self.end..)?);
        (hash(text) == self.hash).then(|| format!("{head}{}{tail}", self.replaced))
    }
}

fn shared_bytes(left: impl Iterator<Item = char>, right: impl Iterator<Item = char>) -> usize {
    left.zip(right).take_while(|(left, right)| left == right).map(|(character, _)| character.len_utf8()).sum()
}

fn hash(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_string()
}

/// The entries, oldest first. While planning, it is never written.
pub(super) struct Record {
    folder: Utf8PathBuf,
    entries: Vec<Entry>,
    /// Keeps another `setup` waiting. `None` while planning.
    lock: Option<File>,
}

impl Record {
    pub(super) fn exists(data_folder: &Utf8Path) -> bool {
        data_folder.join(FILE_NAME).exists()
    }

    pub(super) fn open(data_folder: &Utf8Path, mode: Mode) -> Result<Self, SetupError> {
        let file = data_folder.join(FILE_NAME);
        let open = || -> io::Result<Self> {
            let mut lock = None;
            if mode == Mode::Apply {
                create_private_folder(data_folder)?;
                lock.insert(File::open(data_folder)?).lock()?;
            }
            let entries = match fs::read(&file) {
                Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
                bytes => serde_json::from_slice(&bytes?)?,
            };
            Ok(Self { folder: data_folder.to_owned(), entries, lock })
        };
        open().map_err(|error| SetupError::Record(file.clone(), error))
    }

    pub(super) fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Oldest first.
    pub(super) fn changes_to(&self, file: &Utf8Path) -> Vec<&Change> {
        let changes = self.entries.iter().filter_map(|entry| match entry {
            Entry::File(edit) if edit.file == file => Some(&edit.change),
            _ => None,
        });
        changes.collect()
    }

    /// Stores the entry before `act` makes it true, so that a crash leaves no edit that is not on record.
    pub(super) fn add(&mut self, entry: Entry, act: impl FnOnce() -> Result<(), Obstacle>) -> Result<(), Obstacle> {
        self.entries.push(entry);
        let outcome = self.save().map_err(|error| Obstacle::Failed(error.to_string())).and_then(|()| act());
        if outcome.is_err() {
            self.entries.pop();
            // If it stays on record, an undo finds nothing to take back.
            let _ = self.save();
        }
        outcome
    }

    pub(super) fn remove(&mut self, index: usize) -> Result<(), SetupError> {
        self.entries.remove(index);
        self.save()
    }

    fn save(&self) -> Result<(), SetupError> {
        let file = self.folder.join(FILE_NAME);
        let saved = match self.lock {
            None => Ok(()),
            Some(_) if self.entries.is_empty() => fs::remove_file(&file),
            Some(_) => write_in(&self.folder, FILE_NAME, &self.entries),
        };
        saved.map_err(|error| SetupError::Record(file, error))
    }
}
