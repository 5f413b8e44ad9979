//! What a world must know about a provider.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::ProviderId;

use super::Account;
use crate::model::{Dialect, Request};

/// How to make one provider's CLI start in an empty home, and talk to the scripted model.
pub trait Profile: Send + Sync {
    /// The provider.
    fn provider(&self) -> ProviderId;

    /// The CLI's file name.
    fn program(&self) -> &'static str;

    /// The `longhouse` command that launches it.
    fn launcher(&self) -> &'static str {
        self.program()
    }

    /// Whether the program only imitates the CLI. Its proofs then lift no cell.
    fn is_stand_in(&self) -> bool {
        false
    }

    /// Whether Longhouse asks it how it is, and so can tell when it has frozen.
    fn has_health_check(&self) -> bool {
        false
    }

    /// Whether a resumed session gives no sign of life before a prompt is typed at its terminal.
    fn is_silent_until_prompted(&self) -> bool {
        false
    }

    /// Whether a send starts a turn. If not, it is queued until the end of one that the person starts.
    fn can_be_woken(&self) -> bool {
        true
    }

    /// The CLI's own id for the turn that made a request, if it sends one.
    fn turn_of(&self, _request: &Request) -> Option<String> {
        None
    }

    /// How to use a person's own login and model instead, if that can be done.
    fn account(&self) -> Option<Account> {
        None
    }

    /// The interpreter that some distributions of the CLI look for on `PATH`.
    fn interpreter(&self) -> Option<&'static str> {
        None
    }

    /// The files and variables with which the CLI needs no onboarding, login or network.
    fn config(&self, site: &Site) -> Config;

    /// The arguments that run `prompt` as one turn, print the reply and exit.
    fn one_shot(&self, prompt: &str) -> Vec<String>;

    /// How the model is to speak to this CLI.
    fn dialect(&self, permissions: Permissions) -> Box<dyn Dialect>;
}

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
pub struct McpServer {
    /// The name by which scripts call it.
    pub name: String,
    /// Its program.
    pub program: Utf8PathBuf,
    /// The program's arguments.
    pub arguments: Vec<String>,
}

/// What a [`Profile`] configures the CLI for.
#[derive(Debug)]
#[non_exhaustive]
pub struct Site<'a> {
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
    pub mcp_servers: &'a [McpServer],
}

/// A CLI's settings.
#[derive(Debug, Default)]
#[must_use]
pub struct Config {
    pub(super) files: Vec<(Utf8PathBuf, Vec<u8>)>,
    pub(super) variables: Vec<(String, String)>,
}

impl Config {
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
