//! The watcher, the supervisors, and what they have left undone.

use jiff::Timestamp;
use longhouse_control::RouteState;
use longhouse_core::control::Connection;

use super::Finding;
use crate::service::{Health, ProcessRole, Service};
use crate::setup::history_at_risk;

const WATCHER: &str = "watcher";
const SESSIONS: &str = "sessions";

pub(super) async fn examine(service: &Service, health: &Health) -> Vec<Finding> {
    let mut findings = vec![examine_watcher(service, health)];
    for process in health.processes.iter().filter(|process| process.connection != Connection::Connected) {
        let Some(id) = &process.session else { continue };
        let why = process.note.as_deref().unwrap_or("its control path is not healthy");
        let way_out = format!("`longhouse status {id}` says what can be done, and `longhouse terminate {id}` ends it");
        findings.push(Finding::warning(SESSIONS, format!("{id}: {why}"), way_out));
    }
    for adapter in health.adapters.iter().filter(|adapter| adapter.route == RouteState::Failing) {
        let provider = adapter.availability.provider.as_str();
        let why = adapter.route_receipt.as_ref().and_then(|receipt| receipt.failure.as_deref()).unwrap_or_default();
        let way_out = format!("`longhouse qualify {provider}` tries each action on the installed CLI");
        findings.push(Finding::warning(
            provider,
            format!("the last command to one of its sessions failed: {why}"),
            way_out,
        ));
    }
    match service.expire_due(Timestamp::now(), true, None).await {
        Ok(due) if due.interactions.is_empty() && due.runs.is_empty() => {}
        Ok(_) => findings.push(Finding::note(
            SESSIONS,
            "some runs or waits are over, and are not yet recorded so",
            "`longhouse repair interactions` lists them, and `--apply` records them",
        )),
        Err(error) => findings.push(Finding::warning(SESSIONS, error, "check that you can read the control folder")),
    }
    findings
}

fn examine_watcher(service: &Service, health: &Health) -> Finding {
    let start = "`longhouse setup` installs a service for it; or run `longhouse watch` or `longhouse serve`";
    let restart = "restart `longhouse watch` or `longhouse serve`";
    let process = health.processes.iter().find(|process| process.role == ProcessRole::Watcher);
    match (process, &health.running, &health.installed) {
        (Some(_), Some(running), Some(installed)) if running != installed => {
            Finding::warning(WATCHER, format!("it runs {running}, and {installed} is installed"), restart)
        }
        (Some(process), Some(_), _) => Finding::ok(WATCHER, format!("running as process {}", process.pid)),
        (Some(process), None, _) => {
            Finding::warning(WATCHER, format!("process {} has fallen silent", process.pid), restart)
        }
        (None, ..) => {
            let is_notifying = service.machine().config().notify.is_on();
            let silence = if is_notifying { "; no notification is sent" } else { "" };
            let Some(risk) = history_at_risk(service.machine()) else {
                let message = format!("its service is installed, but none is running{silence}");
                let way_out = "`longhouse watch` shows why, and `longhouse watch --install` starts the service again";
                return Finding::warning(WATCHER, message, way_out);
            };
            let message = format!("none is running, so {risk}{silence}");
            if is_notifying || health.adapters.iter().any(|adapter| adapter.availability.storage) {
                Finding::warning(WATCHER, message, start)
            } else {
                Finding::note(WATCHER, message, start)
            }
        }
    }
}
