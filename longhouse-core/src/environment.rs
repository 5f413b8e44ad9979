use std::collections::HashMap;
use std::ffi::OsString;

use camino::{Utf8Path, Utf8PathBuf};

/// The home folder and variables from which providers work out their roots.
///
/// It is passed in rather than read from the process, so tests and embedders can choose both.
#[derive(Clone)]
pub struct Environment {
    home: Utf8PathBuf,
    variables: HashMap<String, String>,
}

/// The process has no `HOME`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("HOME is not set")]
pub struct NoHome;

impl Environment {
    /// A user with this home folder and no variables.
    pub fn new(home: impl Into<Utf8PathBuf>) -> Self {
        Self { home: home.into(), variables: HashMap::new() }
    }

    /// The user that these variables describe, as from [`std::env::vars`]. `None` without `HOME`.
    pub fn from_variables(variables: impl IntoIterator<Item = (String, String)>) -> Option<Self> {
        let variables: HashMap<_, _> = variables.into_iter().collect();
        let home = variables.get("HOME").filter(|home| !home.is_empty())?.into();
        Some(Self { home, variables })
    }

    /// The user that this process runs for. A variable that is not UTF-8 is left out.
    pub fn from_process() -> Result<Self, NoHome> {
        let utf8 = |(name, value): (OsString, OsString)| name.into_string().ok().zip(value.into_string().ok());
        Self::from_variables(std::env::vars_os().filter_map(utf8)).ok_or(NoHome)
    }

    /// Sets one variable.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    /// The home folder.
    pub fn home(&self) -> &Utf8Path {
        &self.home
    }

    /// A variable's value. An empty one counts as unset.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Every variable, in no order, to pass on to a provider's program.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.variables.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Longhouse's own data: `$LONGHOUSE_HOME`, or else `$XDG_DATA_HOME/longhouse`.
    pub fn longhouse_home(&self) -> Utf8PathBuf {
        let default = || self.folder("XDG_DATA_HOME", ".local/share").join("longhouse");
        self.variable("LONGHOUSE_HOME").map_or_else(default, Utf8PathBuf::from)
    }

    /// The folder that a variable names, or else `default` under the home folder.
    pub fn folder(&self, variable: &str, default: &str) -> Utf8PathBuf {
        self.variable(variable).map_or_else(|| self.home.join(default), Utf8PathBuf::from)
    }
}

// Variables hold API keys, so they stay out of logs.
impl std::fmt::Debug for Environment {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Environment").field("home", &self.home).finish_non_exhaustive()
    }
}
