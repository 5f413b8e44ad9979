//! Lends a person's own login and choice of model to a world.

use camino::Utf8Path;
use longhouse_core::Environment;
use serde_json::Value;

use super::{Config, Site};

/// How to reach the network at all.
const NETWORK: &[&str] =
    &["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "ALL_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"];

/// A provider's settings for a real model. It reads the person's files and never writes to them.
pub type Account = fn(site: &Site, person: &Environment) -> Config;

impl Config {
    /// Adds a copy of the person's file `original`, if there is one, at a path within the home folder.
    pub fn copy(mut self, path: &str, original: &Utf8Path) -> Self {
        self.files.extend(std::fs::read(original).map(|bytes| (path.into(), bytes)));
        self
    }

    /// Adds each of the person's variables whose name is `wanted`.
    pub fn inherit(self, person: &Environment, wanted: impl Fn(&str) -> bool) -> Self {
        let variables = person.variables().filter(|(name, _)| wanted(name));
        variables.fold(self, |config, (name, value)| config.variable(name, value))
    }

    /// Drops each variable whose name is `unwanted`.
    pub fn without(mut self, unwanted: impl Fn(&str) -> bool) -> Self {
        self.variables.retain(|(name, _)| !unwanted(name));
        self
    }

    /// In the JSON file at `path`, gives each of `keys` the value that it has in `theirs`, or else none.
    pub fn adopt(mut self, path: &str, theirs: &Value, keys: &[&str]) -> Self {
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

/// A file of settings in JSON or YAML. One that is absent or cannot be read sets nothing.
pub(crate) fn read_settings(path: &Utf8Path) -> Value {
    let text = std::fs::read_to_string(path).unwrap_or_default();
    serde_json::from_str(&text).ok().or_else(|| serde_saphyr::from_str(&text).ok()).unwrap_or_default()
}
