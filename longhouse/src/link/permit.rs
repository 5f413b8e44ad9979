//! What a machine's owner lets a host do. Only the machine's own record of it counts.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_agent::service::State;
use longhouse_control::ActionAvailability;
use longhouse_core::control::Action;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, ErrorCode, Result};

const CODE: ErrorCode = ErrorCode::RemoteControlOff;

/// Where a host may start and command sessions on a machine.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RemoteControl {
    /// Nowhere.
    #[default]
    Off,
    /// In any folder that is not excluded.
    On,
    /// In and under these folders, each with its links followed.
    Folders(#[schemars(with = "Vec<String>")] Vec<Utf8PathBuf>),
}

impl RemoteControl {
    fn reason_to_refuse(&self, folder: Option<&Utf8Path>) -> Option<&'static str> {
        let is_under = |allowed: &[Utf8PathBuf]| {
            let real = folder.filter(|folder| folder.is_absolute()).and_then(|folder| folder.canonicalize_utf8().ok());
            real.is_some_and(|real| allowed.iter().any(|allowed| real.starts_with(allowed)))
        };
        match self {
            Self::Off => Some("that machine takes no commands; `longhouse connect --control`, run there, allows them"),
            Self::Folders(allowed) if !is_under(allowed) => {
                Some("that machine takes commands only in the folders that it gave `longhouse connect --control-in`")
            }
            Self::On | Self::Folders(_) => None,
        }
    }

    pub(crate) fn require(&self, folder: Option<&Utf8Path>) -> Result<()> {
        self.reason_to_refuse(folder).map_or(Ok(()), |reason| Err(Error::refused(CODE, reason)))
    }

    /// A provider's own arguments can name any folder.
    pub(crate) fn require_any_folder(&self) -> Result<()> {
        let refusal = || Error::refused(CODE, "a machine that limits commands to folders takes no provider arguments");
        (*self == Self::On).then_some(()).ok_or_else(refusal)
    }

    /// Makes a session's verdicts those that hold for someone at the host.
    pub(crate) fn narrow(&self, state: &mut State, folder: Option<&Utf8Path>) {
        let reason_to_refuse = self.reason_to_refuse(folder);
        for (action, verdict) in &mut state.actions {
            let (code, reason) = match reason_to_refuse {
                _ if *action == Action::Reattach && *verdict == ActionAvailability::Available => {
                    (ErrorCode::OtherMachine, "its terminal is on another machine")
                }
                // It goes before a refusal such as `busy`, which would suggest that waiting helps.
                Some(reason) if *action != Action::Reattach && !is_never_possible(verdict) => (CODE, reason),
                _ => continue,
            };
            *verdict = ActionAvailability::Unavailable { code, reason: reason.into() };
        }
    }
}

/// Whether allowing commands would change nothing.
fn is_never_possible(verdict: &ActionAvailability) -> bool {
    matches!(verdict, ActionAvailability::Unavailable { code: ErrorCode::NotOwned | ErrorCode::Unsupported, .. })
}
