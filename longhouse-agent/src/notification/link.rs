//! The files that tell the watcher where a page for its sessions is. The host may be another process.

use std::{fs, io};

use longhouse_control::{Liveness, ProcessIdentity};
use serde::{Deserialize, Serialize};

use crate::Machine;
use crate::state_file::write_state;

/// A host that shows this machine's sessions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkedHost {
    /// One that runs on this machine. It is preferred.
    Own,
    /// The one that this machine is connected to.
    Connected,
}

impl LinkedHost {
    fn file_name(self) -> &'static str {
        match self {
            Self::Own => "own-host.json",
            Self::Connected => "connected-host.json",
        }
    }

    /// Has notifications link to the page at `url` for as long as this process lives, or with `None` no longer.
    pub fn announce(self, machine: &Machine, url: Option<String>) -> io::Result<()> {
        write_state(machine, self.file_name(), &Address { url, process: ProcessIdentity::of(std::process::id())? })
    }
}

#[derive(Serialize, Deserialize)]
struct Address {
    url: Option<String>,
    process: ProcessIdentity,
}

pub(super) fn running_host(machine: &Machine) -> Option<String> {
    [LinkedHost::Own, LinkedHost::Connected].into_iter().find_map(|host| {
        let bytes = fs::read(machine.data_folder().join(host.file_name())).ok()?;
        let Address { url, process } = serde_json::from_slice(&bytes).ok()?;
        url.filter(|_| process.liveness() == Liveness::Alive)
    })
}
