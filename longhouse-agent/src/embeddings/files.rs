//! The model's files: which they are, and keeping them. None is stored or used unless its hash is right.

use std::fs::File;
use std::io::{self, Read};

use camino::{Utf8Path, Utf8PathBuf};
use sha2::{Digest, Sha256};

use super::{Model, ModelError};
use crate::state_file::write_durably;

const REPOSITORY: &str = "Xenova/all-MiniLM-L6-v2/resolve/751bff37182d3f1213fa05d7196b954e230abad9";

pub(super) const WEIGHTS: ModelFile = ModelFile {
    path: "onnx/model_quantized.onnx",
    bytes: 22_972_370,
    sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
};
pub(super) const TOKENIZER: ModelFile = ModelFile {
    path: "tokenizer.json",
    bytes: 711_661,
    sha256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
};

/// The files that the model consists of.
pub const MODEL_FILES: [ModelFile; 2] = [TOKENIZER, WEIGHTS];

/// One file of the model.
#[derive(Clone, Copy, Debug)]
pub struct ModelFile {
    /// Its path in the model's repository.
    pub path: &'static str,
    /// Its size.
    pub bytes: u64,
    sha256: &'static str,
}

impl ModelFile {
    /// Where a Hugging Face hub has it.
    pub fn url(&self, hub: &str) -> String {
        format!("{}/{REPOSITORY}/{}", hub.trim_end_matches('/'), self.path)
    }

    /// Where a copy of the model has it: as in the repository, or else with no subfolder.
    pub fn path_in(&self, copy: &Utf8Path) -> Utf8PathBuf {
        Some(copy.join(self.path)).filter(|path| path.exists()).unwrap_or_else(|| copy.join(self.name()))
    }

    fn name(&self) -> &'static str {
        self.path.rsplit('/').next().unwrap_or(self.path)
    }

    fn read_checked(&self, origin: &str, source: io::Result<impl Read>) -> Result<Vec<u8>, ModelError> {
        let mut bytes = Vec::with_capacity(self.bytes as usize + 1);
        let read = source.and_then(|source| source.take(self.bytes + 1).read_to_end(&mut bytes));
        read.map_err(|error| ModelError::Unreadable(origin.to_owned(), error))?;
        let is_genuine = hex::encode(Sha256::digest(&bytes)) == self.sha256;
        if is_genuine { Ok(bytes) } else { Err(ModelError::Altered(origin.to_owned())) }
    }
}

impl Model {
    /// Gets each file that it lacks, or that has been altered, from `open`, which also names where that is from.
    /// Nothing is written unless all of them are right.
    pub fn install<R: Read>(
        &self,
        mut open: impl FnMut(&ModelFile) -> (String, io::Result<R>),
    ) -> Result<(), ModelError> {
        let mut fetched = Vec::new();
        for file in MODEL_FILES.iter().filter(|file| self.read(file).is_err()) {
            let (origin, source) = open(file);
            fetched.push((file.name(), file.read_checked(&origin, source)?));
        }
        for (name, bytes) in fetched {
            let written = write_durably(&self.folder, name, &bytes);
            written.map_err(|error| ModelError::Unwritable(self.folder.join(name), error))?;
        }
        Ok(())
    }

    /// Fails if a file is missing or altered.
    pub fn check(&self) -> Result<(), ModelError> {
        MODEL_FILES.iter().try_for_each(|file| self.read(file).map(drop))
    }

    pub(super) fn read(&self, file: &ModelFile) -> Result<Vec<u8>, ModelError> {
        let path = self.folder.join(file.name());
        file.read_checked(path.as_str(), File::open(&path))
    }
}
