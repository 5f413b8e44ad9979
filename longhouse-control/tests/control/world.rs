//! A throwaway home and state folder, whose processes end with it.

use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_control::{Acted, Control, LaunchOptions, Liveness, ProcessIdentity, Result, RunStatus, Until};
use longhouse_core::control::Command;
use longhouse_core::{Environment, MachineId, ProviderId, RequestId};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::stand_in::{ROLE, registry};

pub(crate) const TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) struct World {
    pub(crate) home: Utf8PathBuf,
    pub(crate) control: Control,
    _folder: tempfile::TempDir,
}

/// Longer than a socket's address can be.
pub(crate) fn state(home: &Utf8Path) -> Utf8PathBuf {
    home.join("it's deep/".repeat(if cfg!(target_os = "linux") { 12 } else { 0 })).join("state")
}

pub(crate) fn machine() -> MachineId {
    MachineId::new("machine")
}

pub(crate) fn control(home: &Utf8Path) -> Control {
    Control::new(state(home), machine(), &registry(&Environment::new(home))).unwrap()
}

pub(crate) fn launch(home: &Utf8Path) -> LaunchOptions {
    LaunchOptions::new(ProviderId::new(ROLE), home).environment([("HOME", home), ("PATH", home)])
}

impl World {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = Utf8PathBuf::try_from(folder.path().canonicalize().unwrap()).unwrap();
        Self { control: control(&home), home, _folder: folder }
    }

    pub(crate) fn launch(&self) -> LaunchOptions {
        launch(&self.home)
    }

    pub(crate) async fn start(&self, launch: LaunchOptions) -> Result<RunStatus> {
        self.control.launch(launch).await?.ready().await
    }

    pub(crate) async fn started(&self, args: &[&str]) -> RunStatus {
        self.start(self.launch().args(args.iter().copied())).await.unwrap()
    }

    pub(crate) async fn resume(&self, session: &RunStatus) -> Result<RunStatus> {
        self.start(self.launch().resuming(session.session.native_id.clone())).await
    }

    pub(crate) async fn act(&self, session: &RunStatus, command: Command) -> Result<Acted> {
        self.control.act(&session.session.id, command, None).await
    }

    /// Sends under a request id that is the text itself.
    pub(crate) async fn send(&self, session: &RunStatus, text: &str) -> Result<Acted> {
        self.control.act(&session.session.id, Command::Send(text.into()), Some(RequestId::new(text))).await
    }

    pub(crate) async fn wait(&self, session: &RunStatus, until: Until) -> RunStatus {
        self.control.wait(&session.session.id, &[until], Some(TIMEOUT)).await.unwrap()
    }

    pub(crate) async fn status(&self, session: &RunStatus) -> RunStatus {
        self.control.status(&session.session.id).await.unwrap().unwrap()
    }

    /// What the provider itself recorded.
    pub(crate) fn heard(&self, session: &RunStatus) -> Vec<String> {
        let log = std::fs::read_to_string(self.home.join(format!("{}.log", session.session.native_id)));
        log.unwrap_or_default().lines().map(str::to_owned).collect()
    }

    pub(crate) fn journal_path(&self, session: &RunStatus) -> Utf8PathBuf {
        state(&self.home).join(format!("journals/{ROLE}/{}.jsonl", session.session.id))
    }

    /// The journal's entries of one type.
    pub(crate) fn journal(&self, session: &RunStatus, kind: &str) -> Vec<Value> {
        let journal = std::fs::read_to_string(self.journal_path(session)).unwrap();
        journal
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .filter(|entry| entry["type"] == kind)
            .collect()
    }

    pub(crate) fn run_folder(&self, session: &RunStatus) -> Utf8PathBuf {
        state(&self.home).join(format!("runs/{}", session.run_id))
    }

    pub(crate) fn forget(&self, sessions: &[&RunStatus]) -> Result<()> {
        let ids: Vec<_> = sessions.iter().map(|status| status.session.id.clone()).collect();
        longhouse_control::forget_runs(&state(&self.home), &machine(), &ids)
    }

    /// The child of the launcher that `--server` starts.
    pub(crate) async fn server(&self) -> ProcessIdentity {
        let pid = || std::fs::read_to_string(self.home.join("server.pid")).ok()?.trim().parse().ok();
        eventually("the server starts", || pid().is_some()).await;
        ProcessIdentity::of(pid().unwrap()).unwrap()
    }
}

impl Drop for World {
    fn drop(&mut self) {
        crate::block_on(async {
            for session in self.control.list().await {
                self.act(&session, Command::Terminate).await.ok();
            }
        });
    }
}

pub(crate) fn refusal<T>(result: Result<T>) -> String {
    let error = result.err().expect("it was not refused");
    error.code().unwrap_or_else(|| panic!("it failed: {error}")).to_string()
}

pub(crate) async fn eventually(what: &str, holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < TIMEOUT, "timed out until {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

pub(crate) async fn gone(process: &ProcessIdentity) {
    eventually("a process is gone", || process.liveness() == Liveness::Gone).await;
}

pub(crate) async fn kill(process: &ProcessIdentity) {
    assert_eq!(process.liveness(), Liveness::Alive);
    kill_process(Pid::from_raw(process.pid.try_into().unwrap()).unwrap(), Signal::KILL).unwrap();
    gone(process).await;
}
