use camino::Utf8PathBuf;
use longhouse_archive::{Archive, Error, Prices, Pricing};
use longhouse_core::{Environment, Registry};

use crate::{Config, ConfigError, Mask};

/// One user's Longhouse on this machine: where its data is, its settings and its providers.
#[derive(Clone, Debug)]
pub struct Machine {
    environment: Environment,
    registry: Registry,
    config: Config,
    pricing: Pricing,
}

impl Machine {
    /// Reads the settings from `$XDG_CONFIG_HOME/longhouse/config.toml`.
    pub fn new(environment: Environment, registry: Registry) -> Result<Self, ConfigError> {
        let path = config_file(&environment);
        let config = Config::load(&path)?;
        let pricing = pricing(&config, &environment, &registry).map_err(|message| ConfigError::new(&path, message))?;
        Ok(Self { environment, registry, config, pricing })
    }

    /// The same machine, with its settings read again.
    pub fn reloaded(&self) -> Result<Self, ConfigError> {
        Self::new(self.environment.clone(), self.registry.clone())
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

    /// The prices and billing that the settings give.
    pub fn pricing(&self) -> &Pricing {
        &self.pricing
    }

    /// `$LONGHOUSE_HOME`, or else `$XDG_DATA_HOME/longhouse`.
    pub fn data_folder(&self) -> Utf8PathBuf {
        let default = || self.environment.folder("XDG_DATA_HOME", ".local/share").join("longhouse");
        self.environment.variable("LONGHOUSE_HOME").map_or_else(default, Utf8PathBuf::from)
    }

    /// Opens the archive, with the settings that bear on it. It does not sync.
    pub fn archive(&self) -> Result<Archive, Error> {
        let mut archive = Archive::open(&self.data_folder(), self.registry.clone())?;
        // A provider may record a folder as it was typed, or with its links followed.
        let written = self.config.exclude.iter().map(|folder| folder.absolute(self.environment.home()));
        let folders = written.flat_map(|folder| [folder.canonicalize_utf8().ok(), Some(folder)]).flatten();
        archive.exclude(&folders.collect::<Vec<_>>())?;
        Ok(archive.with_pricing(self.pricing.clone()))
    }
}

pub(crate) fn config_file(environment: &Environment) -> Utf8PathBuf {
    environment.folder("XDG_CONFIG_HOME", ".config").join("longhouse/config.toml")
}

fn pricing(config: &Config, environment: &Environment, registry: &Registry) -> Result<Pricing, String> {
    if let Some(unknown) = config.billing.keys().find(|provider| registry.get(provider).is_none()) {
        let known: Vec<_> = registry.iter().map(|provider| provider.id().as_str()).collect();
        return Err(format!("`billing.{unknown}` names no provider; give one of: {}", known.join(", ")));
    }
    let mut pricing = Pricing::default();
    pricing.billing = config.billing.clone();
    if let Some(file) = &config.prices {
        pricing.prices = Prices::load(&file.absolute(environment.home())).map_err(|error| error.to_string())?;
    }
    Ok(pricing)
}
