use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_archive::{Archive, Error, ExcludedFolders, Exclusions, Location, Owner, Prices, Pricing};
use longhouse_control::{forget_runs, with_journals};
use longhouse_core::{Environment, MachineId, Provider, ProviderId, Registry};
use longhouse_proof::Requirement;

use crate::embeddings::Model;
use crate::{Build, Config, ConfigError, Mask};

/// One user's Longhouse on this machine: where its data is, its settings and its providers.
#[derive(Clone, Debug)]
pub struct Machine {
    environment: Environment,
    registry: Registry,
    config: Config,
    pricing: Pricing,
    model: Model,
    build: Build,
    program: Option<Utf8PathBuf>,
    requirements: Arc<[Requirement]>,
    /// Whose archive a guest has, and where.
    guest: Option<(Location, Owner)>,
    /// The only machine whose sessions a guest can see.
    confined_to: Option<MachineId>,
}

impl Machine {
    /// Reads the settings from `$XDG_CONFIG_HOME/longhouse/config.toml`.
    pub fn new(environment: Environment, registry: Registry) -> Result<Self, ConfigError> {
        let (config, pricing) = settings(&environment, &registry)?;
        let registry = crate::roots::with_further_roots(&registry, &environment);
        let machine = Self {
            model: Model::in_data_folder(&environment.longhouse_home(), &config.mask),
            environment,
            registry,
            config,
            pricing,
            build: Build::of_library(),
            program: None,
            requirements: Arc::default(),
            guest: None,
            confined_to: None,
        };
        Ok(Self { registry: with_journals(&machine.registry, &machine.control_folder()), ..machine })
    }

    /// A machine for an archive that only other machines fill. It renders, masks, prices and embeds as this
    /// one does, and has none of its sources, programs, variables, sessions or other settings.
    #[must_use]
    pub fn for_guest(&self, location: Location, owner: Owner) -> Self {
        // Nothing is ever written there.
        let data_folder = self.data_folder().join("guest");
        let registry = self.registry.map(Provider::without_machine);
        let mut pricing = Pricing::default();
        pricing.prices = self.pricing.prices.clone();
        Self {
            guest: Some((location, owner)),
            confined_to: None,
            requirements: Arc::default(),
            environment: Environment::new(&data_folder).with("LONGHOUSE_HOME", data_folder),
            registry,
            config: Config { mask: self.config.mask.clone(), ..Config::default() },
            pricing,
            model: self.model.clone(),
            build: self.build.clone(),
            program: None,
        }
    }

    /// Like [`for_guest`](Self::for_guest), for a guest that can see only the sessions of `machine`.
    #[must_use]
    pub fn for_confined_guest(&self, location: Location, owner: Owner, machine: MachineId) -> Self {
        Self { confined_to: Some(machine), ..self.for_guest(location, owner) }
    }

    /// Says which build this program is. By default it is this library's version, with no commit.
    #[must_use]
    pub fn with_build(self, build: Build) -> Self {
        Self { build, ..self }
    }

    /// Says that this program is `longhouse` itself, started from this path.
    #[must_use]
    pub fn with_program(self, program: Option<Utf8PathBuf>) -> Self {
        Self { program, ..self }
    }

    /// The build of this program.
    pub fn build(&self) -> &Build {
        &self.build
    }

    pub(crate) fn program(&self) -> Option<&Utf8Path> {
        self.program.as_deref()
    }

    /// Says what has to be proved of the providers. With none, proofs change no level and withdraw no action.
    #[must_use]
    pub fn with_requirements(self, requirements: Vec<Requirement>) -> Self {
        Self { requirements: requirements.into(), ..self }
    }

    /// What has to be proved.
    pub fn requirements(&self) -> &[Requirement] {
        &self.requirements
    }

    /// Where supervisors keep their records, sockets and journals.
    pub(crate) fn control_folder(&self) -> Utf8PathBuf {
        control_folder(&self.environment)
    }

    /// The same machine, with its settings read again.
    pub fn reloaded(&self) -> Result<Self, ConfigError> {
        let (config, pricing) = settings(&self.environment, &self.registry)?;
        Ok(Self { config, pricing, ..self.clone() })
    }

    /// The same, keeping the settings that it has while the file is invalid.
    #[must_use]
    pub fn with_latest_settings(&self) -> Self {
        self.reloaded().unwrap_or_else(|_| self.clone())
    }

    /// Whether it is [for a guest](Self::for_guest), and so has no sources or runs of its own.
    pub fn is_guest(&self) -> bool {
        self.guest.is_some()
    }

    /// Where a program is, given by its name or its absolute path.
    pub(crate) fn find_on_path(&self, program: &str) -> Option<Utf8PathBuf> {
        let folders = self.environment.variable("PATH").unwrap_or_default().split(':');
        folders.map(|folder| Utf8Path::new(folder).join(program)).find(|path| path.is_absolute() && path.is_file())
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

    /// The model behind recall by meaning.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// `$LONGHOUSE_HOME`, or else `$XDG_DATA_HOME/longhouse`.
    pub fn data_folder(&self) -> Utf8PathBuf {
        self.environment.longhouse_home()
    }

    /// Opens the archive, with the settings that bear on it. It does not sync. Forgetting through it
    /// also removes the records of runs.
    ///
    /// Each sync reads what is excluded from the settings file again, and imports nothing while that is invalid.
    pub fn archive(&self) -> Result<Archive, Error> {
        if let Some((location, owner)) = &self.guest {
            let archive = Archive::open_at(location, *owner, self.registry.clone())?.with_pricing(self.pricing.clone());
            return match &self.confined_to {
                Some(machine) => archive.confined_to(machine),
                None => Ok(archive),
            };
        }
        let mut archive = Archive::open(&self.data_folder(), self.registry.clone())?;
        match archive.set_moves(&self.config.moves(self.environment.home())) {
            // It can still be read.
            Err(Error::Unwritable(_)) => {}
            outcome => outcome?,
        }
        let environment = self.environment.clone();
        archive.follow_exclusions(move || exclusions(&environment).map_err(|error| error.to_string()))?;
        let archive = archive.with_pricing(self.pricing.clone());
        // With no machine of its own, it has no runs either.
        let Ok(machine_id) = archive.machine_id() else { return Ok(archive) };
        let control_folder = self.control_folder();
        Ok(archive.with_run_eraser(move |sessions| {
            let ids: Vec<_> = sessions.iter().map(|session| session.id.clone()).collect();
            Ok(forget_runs(&control_folder, &machine_id, &ids)?)
        }))
    }

    /// The folders that the settings file excludes now. Nothing is imported or shipped while this fails.
    pub fn exclusions(&self) -> Result<ExcludedFolders, ConfigError> {
        if self.guest.is_some() { Ok(ExcludedFolders::default()) } else { Ok(exclusions(&self.environment)?.folders) }
    }

    /// The providers that the settings file excludes now. Invalid settings stop an import, and are reported there.
    pub(crate) fn excluded_providers(&self) -> Vec<ProviderId> {
        Config::load(&config_file(&self.environment)).unwrap_or_default().exclude_providers
    }

    /// Removes the journals, logs and Console output of the ended runs in excluded folders. It blocks.
    pub fn discard_excluded_runs(&self) -> Result<(), longhouse_control::Error> {
        match self.exclusions() {
            Ok(excluded) if !excluded.is_empty() => {
                longhouse_control::discard_content(&self.control_folder(), |folder| excluded.cover(folder))
            }
            _ => Ok(()),
        }
    }

    /// Has every later sync read the root in which `provider` keeps its sessions now. Launches call it.
    pub fn remember_root(&self, provider: &ProviderId) -> std::io::Result<()> {
        self.registry.get(provider).map_or(Ok(()), |provider| crate::roots::remember(provider, &self.environment))
    }

    /// The folders whose sessions are not imported, each as it was typed and with its links followed.
    pub fn excluded_folders(&self) -> Vec<Utf8PathBuf> {
        let written = self.config.exclude.iter().map(|folder| folder.absolute(self.environment.home()));
        written.flat_map(|folder| [folder.canonicalize_utf8().ok(), Some(folder)]).flatten().collect()
    }
}

/// Where this person's supervisors keep their records, sockets and journals.
pub fn control_folder(environment: &Environment) -> Utf8PathBuf {
    environment.longhouse_home().join("control")
}

/// This person's settings file, which need not exist.
pub fn config_file(environment: &Environment) -> Utf8PathBuf {
    environment.folder("XDG_CONFIG_HOME", ".config").join("longhouse/config.toml")
}

fn exclusions(environment: &Environment) -> Result<Exclusions, ConfigError> {
    let config = Config::load(&config_file(environment))?;
    let moves = config.moves(environment.home());
    let folders: Vec<_> = config.exclude.iter().map(|folder| folder.absolute(environment.home())).collect();
    // The sessions of a folder that has moved name its old place.
    let former: Vec<_> = folders.iter().flat_map(|folder| moves.former(folder)).collect();
    let mut exclusions = Exclusions::default();
    exclusions.folders = ExcludedFolders::new(folders.into_iter().chain(former));
    exclusions.providers = config.exclude_providers;
    Ok(exclusions)
}

fn settings(environment: &Environment, registry: &Registry) -> Result<(Config, Pricing), ConfigError> {
    let path = config_file(environment);
    let config = Config::load(&path)?;
    require_known_providers(&config, registry).map_err(|message| ConfigError::new(&path, message))?;
    let pricing = pricing(&config, environment).map_err(|message| ConfigError::new(&path, message))?;
    Ok((config, pricing))
}

fn require_known_providers(config: &Config, registry: &Registry) -> Result<(), String> {
    let of_billing = config.billing.keys().map(|provider| ("billing", provider));
    let excluded = config.exclude_providers.iter().map(|provider| ("exclude_providers", provider));
    let mut named = of_billing.chain(config.roots.keys().map(|provider| ("roots", provider))).chain(excluded);
    let Some((table, unknown)) = named.find(|(_, provider)| registry.get(provider).is_none()) else { return Ok(()) };
    let known: Vec<_> = registry.iter().map(|provider| provider.id().as_str()).collect();
    Err(format!("`{table}.{unknown}` names no provider; give one of: {}", known.join(", ")))
}

fn pricing(config: &Config, environment: &Environment) -> Result<Pricing, String> {
    let mut pricing = Pricing::default();
    pricing.billing = config.billing.clone();
    if let Some(file) = &config.prices {
        pricing.prices = Prices::load(&file.absolute(environment.home())).map_err(|error| error.to_string())?;
    }
    pricing.prices = pricing.prices.with_update(environment.longhouse_home().join(crate::prices::UPDATE_FILE));
    Ok(pricing)
}
