//! The settings file. It is optional, and so is each key in it.

use std::collections::BTreeMap;
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_archive::{Billing, Moves, Tripwires};
use longhouse_core::ProviderId;
use serde::Deserialize;

/// What `config.toml` says.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// Further agents that speak the Agent Client Protocol.
    pub acp: BTreeMap<crate::AcpName, crate::AcpConfig>,
    /// What is masked besides the common forms of secret.
    pub mask: crate::MaskConfig,
    /// Folders whose sessions are not imported.
    pub exclude: Vec<ConfigPath>,
    /// Providers whose files are not read.
    pub exclude_providers: Vec<ProviderId>,
    /// Further folders in which each provider keeps sessions, such as a second profile's.
    pub roots: BTreeMap<ProviderId, Vec<ConfigPath>>,
    /// The new place of each folder that has moved.
    pub moved: BTreeMap<ConfigPath, ConfigPath>,
    /// Whether a Helm launch is given our MCP server. By default it is.
    pub helm_mcp: Option<bool>,
    /// Whether the MCP server reads every project, and not only its agent's repository.
    pub mcp_all_projects: bool,
    /// A table of prices that is asked before the shipped one.
    pub prices: Option<ConfigPath>,
    /// How each provider is paid for.
    pub billing: BTreeMap<ProviderId, Billing>,
    /// Where notifications go.
    pub notify: crate::notification::NotifyConfig,
    /// Where a host may send Web Push.
    pub push: crate::notification::PushConfig,
    /// Limits on tracked dollars.
    pub tripwires: Tripwires,
    /// How the watcher notices changes.
    pub watch: crate::watch::WatchOptions,
}

/// A path that is absolute, or starts from the home folder as `~`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct ConfigPath(Utf8PathBuf);

impl TryFrom<String> for ConfigPath {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        match Utf8PathBuf::from(path) {
            // Taken literally, it would exclude nothing, and what is private would be imported.
            path if path.as_str().contains('*') => Err(format!("{path:?} has a wildcard; write each path in full")),
            path if path.is_absolute() || path.starts_with("~") => Ok(Self(path)),
            path => Err(format!("{path:?} is relative; give a path that starts with / or ~/")),
        }
    }
}

impl ConfigPath {
    /// The absolute path, for the user with this home folder.
    pub fn absolute(&self, home: &Utf8Path) -> Utf8PathBuf {
        home.join(self.0.strip_prefix("~").unwrap_or(&self.0))
    }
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
    /// The folders that have moved, for the user with this home folder.
    pub fn moves(&self, home: &Utf8Path) -> Moves {
        self.moved.iter().map(|(old, new)| (old.absolute(home), new.absolute(home))).collect()
    }

    /// Reads a settings file. One that does not exist gives the defaults.
    pub fn load(path: &Utf8Path) -> Result<Self, ConfigError> {
        match fs::read_to_string(path) {
            Ok(text) => toml::from_str(&text).map_err(|error| ConfigError::new(path, error)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(ConfigError::new(path, error)),
        }
    }
}
