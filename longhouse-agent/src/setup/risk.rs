//! What can be lost while nothing imports in the background.

use jiff::Timestamp;
use longhouse_control::WithDriver;
use longhouse_core::Provider;

use super::{installed_providers, service};
use crate::Machine;
use crate::heartbeat::Heartbeat;

/// Says what is at risk, unless a watcher runs or its service is installed. It runs no program.
pub fn history_at_risk(machine: &Machine) -> Option<String> {
    let is_watched = Heartbeat::read(machine).is_some_and(|beat| beat.is_current(Timestamp::now()));
    if is_watched || service::is_installed(machine) {
        return None;
    }
    let retention =
        |provider: &Provider| Some(format!("{} after {} days", provider.id(), provider.driver()?.retention_days()?));
    let deletions: Vec<_> = installed_providers(machine).filter_map(retention).collect();
    let defaults =
        if deletions.is_empty() { String::new() } else { format!(" (by default, {})", deletions.join(", ")) };
    Some(format!(
        "history is kept only when you run a command, and what a provider deletes in between is lost{defaults}"
    ))
}
