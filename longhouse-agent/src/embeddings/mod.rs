//! The model behind recall by meaning. Recall uses it once its folder exists, and until that is deleted.
//!
//! Running it needs the cargo feature `embeddings`.

mod files;
#[cfg(feature = "embeddings")]
mod inference;

use std::io;
use std::ops::ControlFlow;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_archive::{Archive, Embedder};

pub use self::files::{MODEL_FILES, ModelFile};
use self::files::{TOKENIZER, WEIGHTS};
use crate::mask::{Mask, MaskConfig};

const NAME: &str = "all-MiniLM-L6-v2 (int8)";

/// Why the model cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// One of its files is missing, or cannot be read.
    #[error("cannot read {0}: {1}")]
    Unreadable(String, #[source] io::Error),
    /// One of its files does not have the hash that it should.
    #[error("{0} is not the file of {NAME}: its SHA-256 hash differs")]
    Altered(String),
    /// One of its files could not be saved.
    #[error("cannot write {0}: {1}")]
    Unwritable(Utf8PathBuf, #[source] io::Error),
    /// It could not be loaded.
    #[error("cannot load the embedding model: {0}")]
    Unloadable(#[source] Box<dyn std::error::Error + Send + Sync>),
    /// This build has no code to run it.
    #[error("recall by meaning needs the cargo feature `embeddings`")]
    NotBuilt,
}

/// How much of the machine the model may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    /// Every core, for someone who waits.
    Foreground,
    /// One core, at the lowest priority.
    Background,
}

/// The place of a machine's model, whether or not that is there.
#[derive(Clone, Debug)]
pub struct Model {
    folder: Utf8PathBuf,
    /// The user's own. The model gets only masked text.
    mask_patterns: Vec<String>,
}

impl Model {
    /// Whether this build can run the model.
    pub const IS_BUILT: bool = cfg!(feature = "embeddings");

    pub(crate) fn in_data_folder(data_folder: &Utf8Path, mask: &MaskConfig) -> Self {
        Self { folder: data_folder.join("model"), mask_patterns: mask.patterns.clone() }
    }

    /// The name that its vectors are stored under. With other patterns, they are made again.
    fn name(&self) -> String {
        if self.mask_patterns.is_empty() {
            return NAME.to_owned();
        }
        format!("{NAME}, mask {:.8}", blake3::hash(self.mask_patterns.join("\n").as_bytes()).to_hex().as_str())
    }

    /// Whether recall is to use it.
    pub fn is_on(&self) -> bool {
        Self::IS_BUILT && self.folder.exists()
    }

    /// Reads and checks its files. It is not kept between uses: loading is quick, and it is large.
    pub fn load(&self, priority: Priority) -> Result<Box<dyn Embedder>, ModelError> {
        let (weights, tokenizer) = (self.read(&WEIGHTS)?, self.read(&TOKENIZER)?);
        let mask = Mask::new(&self.mask_patterns).map_err(|error| ModelError::Unloadable(error.into()))?;
        #[cfg(feature = "embeddings")]
        {
            let model = inference::MiniLm::new(self.name(), mask, weights, &tokenizer, priority);
            Ok(Box::new(model.map_err(ModelError::Unloadable)?))
        }
        #[cfg(not(feature = "embeddings"))]
        {
            let _ = (weights, tokenizer, mask, priority);
            Err(ModelError::NotBuilt)
        }
    }

    /// If it is on, embeds what is new in an archive, in the background and for as long as that `is_wanted`.
    pub fn keep_current(
        &self,
        archive: &Archive,
        is_wanted: impl Fn() -> bool,
    ) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        if self.is_on() && archive.needs_embedding(&self.name())? {
            let go_on =
                |_| if is_wanted() && self.is_on() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
            archive.embed(&*self.load(Priority::Background)?, go_on)?;
        }
        Ok(())
    }
}
