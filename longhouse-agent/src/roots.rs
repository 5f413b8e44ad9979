//! A provider's further roots: those that the settings name, and those that a launch has used.
//!
//! Both lists are read at each sync, so a watcher that is running follows them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::sync::{Arc, Mutex, PoisonError};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{
    ArchiveSource, Checkpoint, Discovery, Environment, Problem, Provider, ProviderId, RecordSink, Registry, SourceError,
};

use crate::machine::config_file;
use crate::{Config, ConfigPath};

/// Adds its further roots to each provider that can have some.
pub(crate) fn with_further_roots(registry: &Registry, environment: &Environment) -> Registry {
    let environment = Arc::new(environment.clone());
    let named = Arc::new(NamedRoots { settings: config_file(&environment), parsed: Mutex::default() });
    registry.map(|provider| {
        if provider.root().is_none() {
            return provider;
        }
        let further = FurtherRoots {
            provider: provider.clone(),
            environment: environment.clone(),
            named: named.clone(),
            sources: Mutex::default(),
        };
        provider.with_extra_source(further)
    })
}

/// Has the root that `provider` uses now read from now on, whatever the variables of a later sync.
pub(crate) fn remember(provider: &Provider, environment: &Environment) -> io::Result<()> {
    let Some(root) = provider.root().filter(|root| root.is_absolute()) else { return Ok(()) };
    if remembered(provider, environment).iter().any(|known| known == root) {
        return Ok(());
    }
    fs::DirBuilder::new().recursive(true).mode(0o700).create(environment.longhouse_home().join(FOLDER))?;
    let mut list = File::options().create(true).append(true).mode(0o600).open(list_file(provider, environment))?;
    list.write_all(format!("{root}\n").as_bytes())
}

/// It has a file for each provider, with one root on each line.
const FOLDER: &str = "roots";

fn list_file(provider: &Provider, environment: &Environment) -> Utf8PathBuf {
    environment.longhouse_home().join(FOLDER).join(provider.id().as_str())
}

fn remembered(provider: &Provider, environment: &Environment) -> Vec<Utf8PathBuf> {
    let list = fs::read_to_string(list_file(provider, environment)).unwrap_or_default();
    list.lines().map(Utf8PathBuf::from).filter(|root| root.is_absolute()).collect()
}

/// The `roots` of the settings. Each provider asks at each sync, so the file is parsed only when its text has changed.
struct NamedRoots {
    settings: Utf8PathBuf,
    parsed: Mutex<(String, BTreeMap<ProviderId, Vec<ConfigPath>>)>,
}

impl NamedRoots {
    /// Invalid settings stop an import before it gets here, and are reported there.
    fn of(&self, provider: &ProviderId) -> Vec<ConfigPath> {
        let text = fs::read_to_string(&self.settings).unwrap_or_default();
        let mut parsed = self.parsed.lock().unwrap_or_else(PoisonError::into_inner);
        let (last_text, roots) = &mut *parsed;
        if *last_text != text {
            *roots = toml::from_str::<Config>(&text).unwrap_or_default().roots;
            *last_text = text;
        }
        roots.get(provider).cloned().unwrap_or_default()
    }
}

struct FurtherRoots {
    provider: Provider,
    environment: Arc<Environment>,
    named: Arc<NamedRoots>,
    /// Those of the last discovery.
    sources: Mutex<Vec<Arc<dyn ArchiveSource>>>,
}

impl FurtherRoots {
    fn owner_of(&self, path: &Utf8Path) -> Option<(Arc<dyn ArchiveSource>, Utf8PathBuf)> {
        let sources = self.sources.lock().unwrap_or_else(PoisonError::into_inner).clone();
        sources.into_iter().find_map(|source| source.source_for(path).map(|path| (source, path)))
    }
}

impl ArchiveSource for FurtherRoots {
    fn discover(&self) -> Discovery {
        let mut found = Discovery::default();
        let named = self.named.of(self.provider.id());
        let named: Vec<_> = named.iter().map(|root| root.absolute(self.environment.home())).collect();
        for missing in named.iter().filter(|root| !root.is_dir()) {
            let message = format!("is named in `roots.{}` of the settings, but is not a folder", self.provider.id());
            found.problems.push(Problem::new(missing, message));
        }

        let mut roots: Vec<_> = named.into_iter().chain(remembered(&self.provider, &self.environment)).collect();
        roots.retain(|root| Some(root.as_path()) != self.provider.root());
        if !roots.is_empty() {
            found.folders.extend(roots.iter().cloned());
            // A root that is a link to another would have its files read twice.
            let mut seen: BTreeSet<_> =
                self.provider.root().and_then(|own| own.canonicalize().ok()).into_iter().collect();
            roots.retain(|root| root.canonicalize().map_or(true, |real| seen.insert(real)));
        }
        let sources: Vec<Arc<dyn ArchiveSource>> =
            roots.iter().filter_map(|root| self.provider.source_at(root)).map(Arc::from).collect();
        for source in &sources {
            let more = source.discover();
            found.sources.extend(more.sources);
            found.problems.extend(more.problems);
            found.folders.extend(more.folders);
        }
        *self.sources.lock().unwrap_or_else(PoisonError::into_inner) = sources;
        found
    }

    fn locations(&self) -> Option<Vec<Utf8PathBuf>> {
        Some(vec![self.named.settings.clone(), list_file(&self.provider, &self.environment)])
    }

    fn source_for(&self, changed: &Utf8Path) -> Option<Utf8PathBuf> {
        self.owner_of(changed).map(|(_, path)| path)
    }

    fn read(
        &self,
        path: &Utf8Path,
        from: Option<&Checkpoint>,
        sink: &mut dyn RecordSink,
    ) -> Result<Option<Checkpoint>, SourceError> {
        let (source, _) = self.owner_of(path).ok_or_else(|| SourceError::Busy("its root is no longer named".into()))?;
        source.read(path, from, sink)
    }
}
