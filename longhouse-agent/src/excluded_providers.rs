//! Providers that the settings leave out. The list is read at each sync, so a watcher that is running follows it.

use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{ArchiveSource, Checkpoint, Discovery, Environment, Provider, RecordSink, Registry, SourceError};

use crate::Config;
use crate::machine::config_file;

/// Makes each provider find nothing while `exclude_providers` names it.
pub(crate) fn unless_excluded(registry: &Registry, environment: &Environment) -> Registry {
    let settings: Arc<Utf8Path> = config_file(environment).into();
    registry.map(|provider| {
        if provider.source().is_none() {
            return provider;
        }
        let source = UnlessExcluded { provider: provider.clone(), settings: settings.clone() };
        provider.with_source(source)
    })
}

struct UnlessExcluded {
    provider: Provider,
    settings: Arc<Utf8Path>,
}

impl UnlessExcluded {
    fn source(&self) -> &dyn ArchiveSource {
        self.provider.source().expect("only a provider that has a source is wrapped")
    }
}

impl ArchiveSource for UnlessExcluded {
    fn discover(&self) -> Discovery {
        // Invalid settings stop an import before it gets here, and are reported there.
        let config = Config::load(&self.settings).unwrap_or_default();
        if config.exclude_providers.contains(self.provider.id()) {
            Discovery::default()
        } else {
            self.source().discover()
        }
    }

    fn source_for(&self, changed: &Utf8Path) -> Option<Utf8PathBuf> {
        self.source().source_for(changed)
    }

    fn read(
        &self,
        path: &Utf8Path,
        from: Option<&Checkpoint>,
        sink: &mut dyn RecordSink,
    ) -> Result<Option<Checkpoint>, SourceError> {
        self.source().read(path, from, sink)
    }

    fn read_loose(&self, path: &Utf8Path, sink: &mut dyn RecordSink) -> Result<bool, SourceError> {
        self.source().read_loose(path, sink)
    }
}
