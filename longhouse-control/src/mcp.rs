use std::collections::BTreeMap;
use std::fmt;

use camino::Utf8PathBuf;
use longhouse_core::ErrorCode;
use serde::{Deserialize, Serialize};

/// A stdio MCP server that a provider is given for one launch. None of the user's settings change.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct McpServer {
    /// What the provider calls it: ASCII letters, digits, `-` and `_`.
    pub name: String,
    /// Its program.
    pub command: Utf8PathBuf,
    /// That program's arguments.
    pub args: Vec<String>,
    /// Variables for it. They may hold a token, so a driver keeps them off command lines.
    pub env: BTreeMap<String, String>,
}

impl McpServer {
    /// The program `command`, under `name`.
    pub fn new(name: impl Into<String>, command: impl Into<Utf8PathBuf>) -> Self {
        Self { name: name.into(), command: command.into(), args: Vec::new(), env: BTreeMap::new() }
    }

    /// Adds arguments.
    #[must_use]
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Sets a variable.
    #[must_use]
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Drivers put the name in keys and flags without quoting it.
    pub(crate) fn check_name(&self) -> crate::Result<()> {
        if !self.name.is_empty() && self.name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_')) {
            return Ok(());
        }
        let reason = format!("{:?} cannot name an MCP server; use letters, digits, `-` and `_`", self.name);
        Err(crate::Error::refused(ErrorCode::BadMcpServer, reason))
    }
}

impl fmt::Debug for McpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpServer").field("name", &self.name).field("command", &self.command).finish_non_exhaustive()
    }
}
