//! The file by which a running watcher says that it is alive, and which build it is.

use std::{fs, io};

use camino::Utf8PathBuf;
use jiff::{SignedDuration, Timestamp};
use longhouse_control::{Liveness, ProcessIdentity};
use serde::{Deserialize, Serialize};

use crate::state_file::write_state;
use crate::{Build, Machine};

const FILE_NAME: &str = "engine.json";
const FRESH_FOR: SignedDuration = SignedDuration::from_secs(120);

/// What a watcher says of itself, again and again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Heartbeat {
    pub(crate) build: Build,
    pub(crate) process: ProcessIdentity,
    /// The `longhouse` program that it was started as. An embedding program leaves it out.
    pub(crate) program: Option<Utf8PathBuf>,
    at: Timestamp,
}

impl Heartbeat {
    /// Says that this process is the machine's watcher.
    pub(crate) fn write(machine: &Machine) -> io::Result<()> {
        let (process, at) = (ProcessIdentity::of(std::process::id())?, Timestamp::now());
        let beat = Self { build: machine.build().clone(), process, program: machine.program().map(Into::into), at };
        write_state(machine, FILE_NAME, &beat)
    }

    pub(crate) fn read(machine: &Machine) -> Option<Self> {
        serde_json::from_slice(&fs::read(machine.data_folder().join(FILE_NAME)).ok()?).ok()
    }

    /// Whether the process that wrote it is alive, and wrote it lately.
    pub(crate) fn is_current(&self, now: Timestamp) -> bool {
        self.process.liveness() == Liveness::Alive && now.duration_since(self.at).abs() < FRESH_FOR
    }
}
