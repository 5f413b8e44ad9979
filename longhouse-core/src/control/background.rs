use serde::{Deserialize, Serialize};

/// A session's background jobs, as its provider reports them. They are never inferred from archived
/// subagents, and a provider that has reported nothing is `unknown`, not `none`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Background {
    /// Jobs are running.
    Active {
        /// At least one.
        items: Vec<Job>,
    },
    /// The provider reported an empty list.
    None,
    /// It has reported no list, or the last one no longer holds.
    #[default]
    Unknown,
}

impl Background {
    /// The state for a provider's complete list of running jobs.
    pub fn listed(items: Vec<Job>) -> Self {
        if items.is_empty() { Self::None } else { Self::Active { items } }
    }

    /// The jobs that are known to be running.
    pub fn items(&self) -> &[Job] {
        match self {
            Self::Active { items } => items,
            _ => &[],
        }
    }
}

/// One piece of background work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Job {
    /// The provider's id for it.
    pub id: String,
    /// What it is.
    pub kind: JobKind,
    /// Its command or its task.
    pub description: String,
    /// The provider's word for its state, such as `running` or `failed`.
    pub status: String,
    /// What it last said that it was doing.
    pub progress: Option<String>,
}

impl Job {
    /// A job in the state that its provider calls `status`.
    pub fn new(
        id: impl Into<String>,
        kind: JobKind,
        description: impl Into<String>,
        status: impl Into<String>,
    ) -> Self {
        Self { id: id.into(), kind, description: description.into(), status: status.into(), progress: None }
    }
}

/// What a [`Job`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum JobKind {
    /// A shell command.
    Shell,
    /// A subagent.
    Subagent,
    /// Anything else.
    #[serde(other)]
    Other,
}
