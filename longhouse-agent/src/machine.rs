use camino::Utf8PathBuf;
use longhouse_archive::{Archive, Error};
use longhouse_core::{Environment, Registry};

use crate::{Config, ConfigError, Mask};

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
        let config = Config::load(&config_file(&environment))?;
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

    /// The masking rule, with the user's own patterns. They are compiled here, and not at every start.
    pub fn mask(&self) -> Result<Mask, ConfigError> {
        Mask::new(&self.config.mask.patterns).map_err(|error| ConfigError::new(&config_file(&self.environment), error))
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

pub(crate) fn config_file(environment: &Environment) -> Utf8PathBuf {
    environment.folder("XDG_CONFIG_HOME", ".config").join("longhouse/config.toml")
}
