//! Copies a person's own login and choice of model into a world.

use camino::Utf8Path;
use longhouse_core::Environment;
use serde_json::Value;

use super::{CliConfig, WorldSetup};

/// The variables that a CLI may need to reach the network.
const NETWORK: &[&str] =
    &["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "ALL_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"];

/// A provider's settings for a real model. It reads the person's files and never writes to them.
pub type AccountConfig = fn(setup: &WorldSetup, person: &Environment) -> CliConfig;

impl CliConfig {
    /// Adds a copy of the person's file `original`, if there is one, at a path within the home folder.
    pub fn copy(mut self, path: &str, original: &Utf8Path) -> Self {
        if let Ok(bytes) = std::fs::read(original) {
            self.files.push((path.into(), bytes));
        }
        self
    }

    /// Adds each of the person's variables whose name is `wanted`.
    pub fn inherit(mut self, person: &Environment, wanted: impl Fn(&str) -> bool) -> Self {
        for (name, value) in person.variables().filter(|(name, _)| wanted(name)) {
            self = self.variable(name, value);
        }
        self
    }

    /// Drops each variable whose name is `unwanted`.
    pub fn without(mut self, unwanted: impl Fn(&str) -> bool) -> Self {
        self.variables.retain(|(name, _)| !unwanted(name));
        self
    }

    /// In the JSON file at `path`, gives each of `keys` the value that it has in `theirs`, or else none.
    pub fn copy_keys(mut self, path: &str, theirs: &Value, keys: &[&str]) -> Self {
        for (_, content) in self.files.iter_mut().filter(|(known, _)| known == path) {
            let mut settings: serde_json::Map<_, _> = serde_json::from_slice(content).unwrap_or_default();
            settings.retain(|key, _| !keys.contains(&key.as_str()));
            settings.extend(keys.iter().filter_map(|&key| Some((key.to_owned(), theirs.get(key)?.clone()))));
            *content = Value::Object(settings).to_string().into_bytes();
        }
        self
    }

    pub(super) fn with_network_of(self, person: &Environment) -> Self {
        self.inherit(person, |name| NETWORK.contains(&name.to_ascii_uppercase().as_str()))
    }
}
