use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// What a provider can do at best, by which native mechanism, and on what evidence.
///
/// The answer describes the provider, not a session: it is the same on every call.
pub trait Capability: Send + Sync {
    /// Whether `action` can be done to a session in `mode`.
    fn support(&self, mode: Mode, action: Action) -> Support;

    /// The version of the CLI that this release was tested against.
    fn tested_version(&self) -> Option<&'static str> {
        None
    }

    /// Whether a send is held until the provider can take it. Otherwise it needs an idle session.
    fn queues_sends(&self) -> bool {
        false
    }
}

impl<T: Capability + ?Sized> Capability for Arc<T> {
    fn support(&self, mode: Mode, action: Action) -> Support {
        T::support(self, mode, action)
    }

    fn tested_version(&self) -> Option<&'static str> {
        T::tested_version(self)
    }

    fn queues_sends(&self) -> bool {
        T::queues_sends(self)
    }
}

/// The capability of a provider that can only be read.
#[derive(Clone, Copy, Debug)]
pub struct Unsupported;

impl Capability for Unsupported {
    fn support(&self, _: Mode, _: Action) -> Support {
        Support::No { reason: "this provider's sessions can only be read" }
    }
}

/// Who started a session. Losing control of one never changes its mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mode {
    /// The person started it with the provider's own command. It is observed and never controlled.
    Shadow,
    /// Longhouse started it under a supervisor, which can control it while it runs.
    Helm,
    /// Longhouse runs it with one process for each turn, and no terminal.
    Console,
}

impl Mode {
    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Shadow => "shadow",
            Self::Helm => "helm",
            Self::Console => "console",
        }
    }
}

/// Something that can be done to a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    /// Start it in a terminal.
    Launch,
    /// Start it with no terminal.
    DetachedLaunch,
    /// Start a turn with a message.
    Send,
    /// Add a message to the turn that is running.
    Steer,
    /// Stop the turn that is running.
    Interrupt,
    /// Resolve a permission or question.
    Answer,
    /// Join it from another terminal.
    Reattach,
    /// Continue it after it has ended.
    Resume,
    /// End its process.
    Terminate,
    /// Run one turn in a process of its own.
    Console,
}

impl Action {
    /// Every action.
    pub const ALL: &[Self] = &[
        Self::Launch,
        Self::DetachedLaunch,
        Self::Send,
        Self::Steer,
        Self::Interrupt,
        Self::Answer,
        Self::Reattach,
        Self::Resume,
        Self::Terminate,
        Self::Console,
    ];
}

/// A [`Capability`]'s answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Support {
    /// The provider supports the action.
    Yes {
        /// The provider's own means, such as "Esc on its terminal".
        mechanism: &'static str,
        /// How well that has been shown to work.
        level: Level,
    },
    /// The provider does not support it.
    No {
        /// Why not, for a person.
        reason: &'static str,
    },
}

impl Support {
    /// The level to advertise.
    pub fn level(self) -> Level {
        match self {
            Self::Yes { level, .. } => level,
            Self::No { .. } => Level::Unsupported,
        }
    }
}

/// How well a capability has been shown to work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Level {
    /// With the real CLI and a real model.
    Certified,
    /// With the real CLI and a scripted model.
    Verified,
    /// With a stand-in only. It can be invoked, and is not advertised as working.
    Unproven,
    /// It is not supported.
    Unsupported,
}
