//! What a profile is told about its world, and the settings that it returns.

use camino::{Utf8Path, Utf8PathBuf};

/// Whether the CLI asks before it runs a scripted shell command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permissions {
    /// It never asks.
    Allowed,
    /// It asks for each one.
    Asked,
}

/// A stdio MCP server for the CLI's own settings.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct McpServerEntry {
    /// The name by which scripts call it.
    pub name: String,
    /// Its program.
    pub program: Utf8PathBuf,
    /// The program's arguments.
    pub arguments: Vec<String>,
}

/// What a [`Profile`](crate::Profile) configures the CLI for.
#[derive(Debug)]
#[non_exhaustive]
pub struct WorldSetup<'a> {
    /// The CLI.
    pub program: &'a Utf8Path,
    /// The folder to trust.
    pub workspace: &'a Utf8Path,
    /// The folder that `TMPDIR` names.
    pub temporary: &'a Utf8Path,
    /// The scripted model's base URL, without `/v1`.
    pub model_url: &'a str,
    /// Whether to ask before shell commands.
    pub permissions: Permissions,
    /// The MCP servers to start.
    pub mcp_servers: &'a [McpServerEntry],
}

/// A CLI's settings.
#[derive(Debug, Default)]
#[must_use]
pub struct CliConfig {
    pub(super) files: Vec<(Utf8PathBuf, Vec<u8>)>,
    pub(super) variables: Vec<(String, String)>,
}

impl CliConfig {
    /// Adds a file, at a path within the home folder.
    pub fn file(mut self, path: impl Into<Utf8PathBuf>, content: impl ToString) -> Self {
        self.files.push((path.into(), content.to_string().into_bytes()));
        self
    }

    /// Adds an environment variable.
    pub fn variable(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }
}
