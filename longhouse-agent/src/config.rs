//! The settings file. It is optional, and so is each key in it.

use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

/// What `config.toml` says.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// What is masked besides the common forms of secret.
    pub mask: crate::MaskConfig,
}

/// A settings file that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{path}: {message}")]
#[non_exhaustive]
pub struct ConfigError {
    /// The file.
    pub path: Utf8PathBuf,
    /// The mistake, and what would be accepted.
    pub message: String,
}

impl ConfigError {
    pub(crate) fn new(path: &Utf8Path, message: impl ToString) -> Self {
        Self { path: path.to_owned(), message: message.to_string().trim_end().to_owned() }
    }
}

impl Config {
    /// Reads a settings file. One that does not exist gives the defaults.
    pub fn load(path: &Utf8Path) -> Result<Self, ConfigError> {
        match fs::read_to_string(path) {
            Ok(text) => toml::from_str(&text).map_err(|error| ConfigError::new(path, error)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(ConfigError::new(path, error)),
        }
    }
}
