use camino::Utf8PathBuf;
use longhouse_archive::{Archive, Error};
use longhouse_core::{Environment, Registry};

use crate::{Config, ConfigError};

/// One user's Longhouse on this machine: where its data is, its settings and its providers.
#[derive(Clone, Debug)]
pub struct Machine {
    environment: Environment,
    registry: Registry,
    config: Config,
}

impl Machine {
    /// Reads the settings from `$XDG_CONFIG_HOME/longhouse/config.toml`.
    pub fn new(environment: Environment, registry: Registry) -> Result<Self, ConfigError> {
        let config = Config::load(&environment.folder("XDG_CONFIG_HOME", ".config").join("longhouse/config.toml"))?;
        Ok(Self { environment, registry, config })
    }

    /// The user's home folder and variables.
    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// The providers.
    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    /// The settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// `$LONGHOUSE_HOME`, or else `$XDG_DATA_HOME/longhouse`.
    pub fn data_folder(&self) -> Utf8PathBuf {
        let default = || self.environment.folder("XDG_DATA_HOME", ".local/share").join("longhouse");
        self.environment.variable("LONGHOUSE_HOME").map_or_else(default, Utf8PathBuf::from)
    }

    /// Opens the archive, with the settings that bear on it. It does not sync.
    pub fn archive(&self) -> Result<Archive, Error> {
        Archive::open(&self.data_folder(), self.registry.clone())
    }
}
