//! An MCP server that a driver serves itself. The provider starts a helper, which only carries bytes.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;

use tokio::net::{UnixListener, UnixStream};

use super::Run;
use crate::helper::{BRIDGE, RUN_VARIABLE};
use crate::{Error, Liveness, McpServer, ProcessIdentity, Result, process};

pub(crate) const BRIDGE_SOCKET: &str = "bridge.sock";

/// The supervisor's end of a run's one bridge.
pub struct Bridge {
    run: Run,
    listener: UnixListener,
}

impl Run {
    /// Opens the bridge, and returns the server for the provider to start under `name`.
    pub fn open_bridge(&self, name: &str) -> Result<(Bridge, McpServer)> {
        let address = self.socket_path(BRIDGE_SOCKET);
        let listener = UnixListener::bind(&address).map_err(Error::of(&address))?;
        std::fs::set_permissions(&address, Permissions::from_mode(0o600))?;
        let server = McpServer::new(name, &self.spec().helper).args([BRIDGE]).env(RUN_VARIABLE, self.folder().as_str());
        Ok((Bridge { run: self.clone(), listener }, server))
    }
}

impl Bridge {
    /// Waits for a helper that descends from a process of the run, and records it among them.
    /// The stream is that helper's standard input and output.
    pub async fn accept(&self) -> io::Result<(ProcessIdentity, UnixStream)> {
        loop {
            let (stream, _) = self.listener.accept().await?;
            let Some(helper) = self.descendant(&stream) else { continue };
            let mut state = self.run.state();
            state.processes.retain(|process| process.liveness() != Liveness::Gone);
            state.processes.push(helper.clone());
            drop(state);
            self.run.save_processes().map_err(io::Error::other)?;
            return Ok((helper, stream));
        }
    }

    fn descendant(&self, stream: &UnixStream) -> Option<ProcessIdentity> {
        let pid = u32::try_from(stream.peer_cred().ok()?.pid()?).ok()?;
        let identity = ProcessIdentity::of(pid).ok()?;
        process::ancestors_up_to(pid, &self.run.state().processes).map(|_| identity)
    }
}
