//! The health of one machine: its builds, its processes and its adapters.

use jiff::Timestamp;
use longhouse_control::{Liveness, RouteReceipt, RouteState};
use longhouse_core::control::{Connection, RunState};
use longhouse_core::{ProviderId, SessionId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Service, blocking};
use crate::build::PROGRAM;
use crate::heartbeat::Heartbeat;
use crate::{Availability, Build};

/// How Longhouse stands on this machine. What is unknown is `None`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Health {
    /// The program that asks, which fills this in itself.
    pub client: Option<Build>,
    /// The `longhouse` on disk.
    pub installed: Option<Build>,
    /// The watcher, if its process is verified and has spoken in the last two minutes.
    pub running: Option<Build>,
    /// Whether `installed` and `running` differ. The client has no part in this.
    pub restart_pending: Option<bool>,
    /// Why the settings file is invalid. Until it is corrected, nothing is imported or shipped.
    #[serde(default)]
    pub settings_error: Option<String>,
    /// Longhouse's processes.
    pub processes: Vec<Process>,
    /// Every provider.
    pub adapters: Vec<Adapter>,
}

/// A process of Longhouse's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Process {
    /// What it is for.
    pub role: ProcessRole,
    /// Its process id.
    pub pid: u32,
    /// Whether it answers.
    pub connection: Connection,
    /// The session of a supervisor.
    pub session: Option<SessionId>,
    /// That session's provider.
    pub provider: Option<ProviderId>,
    /// Why it is not healthy.
    pub note: Option<String>,
}

/// What a [`Process`] is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ProcessRole {
    /// It keeps the archive current, alone or inside a Runtime Host.
    Watcher,
    /// It runs one session.
    Supervisor,
}

/// One provider's adapter.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Adapter {
    /// Its storage, CLI and capabilities.
    #[serde(flatten)]
    pub availability: Availability,
    /// The health of its control path.
    pub route: RouteState,
    /// The check on which that rests, however old.
    pub route_receipt: Option<RouteReceipt>,
}

impl Service {
    /// The build that a restart would run: the program that a live watcher was started as, or else the
    /// one on `PATH`, or else this one.
    async fn installed_build(&self, watcher: Option<&Heartbeat>) -> Option<Build> {
        let on_path = self.machine.find_on_path(PROGRAM);
        let of_watcher = watcher.and_then(|heartbeat| heartbeat.program.as_deref());
        Build::of_program(of_watcher.or(on_path.as_deref()).or(self.machine.program())?).await
    }

    /// Looks at everything. It runs each provider's CLI for its version, which can take seconds.
    pub async fn health(&self) -> Health {
        let machine = self.machine.clone();
        let providers = blocking(move || machine.availability());
        let watcher = Heartbeat::read(&self.machine).filter(|beat| beat.process.liveness() != Liveness::Gone);
        let now = Timestamp::now();
        let running = watcher.as_ref().filter(|beat| beat.is_current(now)).map(|beat| beat.build.clone());
        let (installed, runs) = tokio::join!(self.installed_build(watcher.as_ref()), self.control.list());

        let watcher = watcher.map(|beat| Process {
            role: ProcessRole::Watcher,
            pid: beat.process.pid,
            connection: if running.is_some() { Connection::Connected } else { Connection::Unknown },
            session: None,
            provider: None,
            note: running.is_none().then(|| "it has not spoken for two minutes".into()),
        });
        let supervisors = runs.into_iter().filter(|run| run.run != RunState::Ended).map(|run| Process {
            role: ProcessRole::Supervisor,
            pid: run.supervisor.pid,
            connection: run.connection,
            session: Some(run.session.id),
            provider: Some(run.session.provider),
            note: run.note,
        });
        let adapter = |availability: Availability| {
            let route_receipt = self.control.route(&availability.provider);
            let route = route_receipt.as_ref().map_or(RouteState::Unknown, |receipt| receipt.state(now));
            Adapter { availability, route, route_receipt }
        };
        Health {
            client: None,
            restart_pending: installed.as_ref().zip(running.as_ref()).map(|(installed, running)| installed != running),
            settings_error: self.machine.exclusions().err().map(|error| error.to_string()),
            processes: watcher.into_iter().chain(supervisors).collect(),
            adapters: providers.await.into_iter().map(adapter).collect(),
            installed,
            running,
        }
    }
}
