//! What a machine's owner lets a host do. Only the machine's own record of it counts.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_agent::service::State;
use longhouse_control::Availability;
use longhouse_core::control::{Action, Refusal};
use serde::{Deserialize, Serialize};

use crate::http::{ApiError, Result};

const CODE: &str = "remote_control_off";

/// Where a host may start and command sessions on a machine.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RemoteControl {
    /// Nowhere.
    #[default]
    Off,
    /// In any folder that is not excluded.
    On,
    /// In and under these folders, each with its links followed.
    Folders(Vec<Utf8PathBuf>),
}

impl RemoteControl {
    fn objection(&self, folder: Option<&Utf8Path>) -> Option<&'static str> {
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

    pub(super) fn require(&self, folder: Option<&Utf8Path>) -> Result<()> {
        self.objection(folder).map_or(Ok(()), |reason| Err(ApiError::refused(CODE, reason)))
    }

    /// A provider's own arguments can name any folder.
    pub(super) fn require_free_rein(&self) -> Result<()> {
        let refusal =
            || ApiError::refused(CODE, "a machine that limits commands to folders takes no provider arguments");
        (*self == Self::On).then_some(()).ok_or_else(refusal)
    }

    /// Makes a session's verdicts those that hold for someone at the host.
    pub(super) fn narrow(&self, state: &mut State, folder: Option<&Utf8Path>) {
        let objection = self.objection(folder);
        for (action, verdict) in &mut state.actions {
            let (code, reason) = match objection {
                _ if *action == Action::Reattach && *verdict == Availability::Available => {
                    (longhouse_agent::service::OTHER_MACHINE, "its terminal is on another machine")
                }
                // It goes before a refusal such as `busy`, which would suggest that waiting helps.
                Some(reason) if *action != Action::Reattach && !is_never_possible(verdict) => (CODE, reason),
                _ => continue,
            };
            *verdict = Availability::Unavailable { code: code.into(), reason: reason.into() };
        }
    }
}

/// Whether allowing commands would change nothing.
fn is_never_possible(verdict: &Availability) -> bool {
    let lasting = [Refusal::NotOwned.code(), Refusal::Unsupported("").code()];
    matches!(verdict, Availability::Unavailable { code, .. } if lasting.contains(&code.as_str()))
}
