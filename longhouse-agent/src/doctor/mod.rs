//! What is missing or wrong on one machine, each with the way out. It repairs nothing.

mod processes;
mod providers;
mod settings;
mod storage;

use longhouse_archive::{Archive, Error, SyncReport};
use longhouse_core::ProviderId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Machine, Service};

/// One thing that was looked at. Its texts can quote file names, so they are untrusted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Finding {
    /// What it is about: `settings`, `archive`, a provider's name, and so on.
    pub topic: String,
    /// For a source that cannot be read, the provider that wrote it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider: Option<ProviderId>,
    /// How much it matters.
    pub severity: Severity,
    /// What was found.
    pub message: String,
    /// What to do about it. `None` only if the severity is [`Ok`](Severity::Ok).
    pub way_out: Option<String>,
}

/// How much a [`Finding`] matters, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// All is well.
    Ok,
    /// Something optional is absent.
    Note,
    /// Something does not work, and the rest does.
    Warning,
    /// History cannot be kept, read or shared.
    Failure,
}

impl Finding {
    /// History cannot be kept, read or shared.
    pub fn failure(topic: &str, message: impl ToString, way_out: impl ToString) -> Self {
        Self::new(Severity::Failure, topic, message, way_out)
    }

    /// Something does not work, and the rest does.
    pub fn warning(topic: &str, message: impl ToString, way_out: impl ToString) -> Self {
        Self::new(Severity::Warning, topic, message, way_out)
    }

    fn note(topic: &str, message: impl ToString, way_out: impl ToString) -> Self {
        Self::new(Severity::Note, topic, message, way_out)
    }

    /// All is well.
    pub fn ok(topic: &str, message: impl ToString) -> Self {
        Self { way_out: None, ..Self::new(Severity::Ok, topic, message, "") }
    }

    fn new(severity: Severity, topic: &str, message: impl ToString, way_out: impl ToString) -> Self {
        Self {
            topic: topic.into(),
            provider: None,
            severity,
            message: message.to_string(),
            way_out: Some(way_out.to_string()),
        }
    }
}

/// Looks at the settings, the archive, each provider and Longhouse's processes.
///
/// `catch_up` is given the archive to [sync](Archive::sync), since only that finds the sources that
/// cannot be read. Each provider's CLI is run for its version, which can take seconds.
pub async fn examine(
    machine: &Machine,
    catch_up: impl FnOnce(&mut Archive) -> Result<SyncReport, Error>,
) -> Vec<Finding> {
    let mut findings = settings::examine(machine);
    let archive = storage::examine(machine, catch_up, &mut findings);
    match archive.and_then(|archive| Service::over(machine.clone(), archive).ok()) {
        Some(service) => {
            let health = service.health().await;
            findings.extend(providers::examine(health.adapters.iter().map(|adapter| &adapter.availability)));
            findings.extend(processes::examine(&service, &health).await);
        }
        None => findings.extend(providers::examine(&machine.availability())),
    }
    findings
}
