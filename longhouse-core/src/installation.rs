//! What is installed of a provider: its program, and the agents that it can run as.

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::Problem;

/// Finds a provider's CLI. Where to look is passed to its constructor.
///
/// An implementer gives any program that it runs a deadline, and keeps it from the person's sessions.
pub trait Installation: Send + Sync {
    /// The absolute path of the program, if it is installed.
    fn program(&self) -> Option<Utf8PathBuf>;

    /// Asks that program for its version, such as `2.1.358`.
    fn version(&self, program: &Utf8Path) -> Result<String, Problem>;
}

/// Lists the agents that a provider can run as.
pub trait AgentSource: Send + Sync {
    /// The agents of a session that starts in `folder`, which is absolute. No two have the same name.
    fn agents(&self, folder: &Utf8Path) -> Agents;
}

/// What [`AgentSource::agents`] found.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Agents {
    /// The agents.
    pub agents: Vec<Agent>,
    /// Each definition, folder or program that could not be read.
    pub problems: Vec<Problem>,
}

/// A named set of instructions and permissions that a provider can run as. Its text is untrusted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Agent {
    /// What the provider calls it.
    pub name: String,
    /// Where it comes from.
    pub origin: AgentOrigin,
    /// What it is for.
    pub description: Option<String>,
    /// The model that it asks for.
    pub model: Option<String>,
    /// The provider's word for how it may be used, such as `subagent`.
    pub mode: Option<String>,
    /// The file that defines it.
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    pub path: Option<Utf8PathBuf>,
}

impl Agent {
    /// An agent of which nothing more is known.
    pub fn new(name: impl Into<String>, origin: AgentOrigin) -> Self {
        Self { name: name.into(), origin, description: None, model: None, mode: None, path: None }
    }
}

/// Where an [`Agent`] comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AgentOrigin {
    /// The project's files.
    Project,
    /// The person's own files.
    User,
    /// It ships with the provider.
    Builtin,
    /// The provider's CLI listed it, without saying where it is defined.
    Cli,
}
