//! Writes the [stream](crate::acp::stream) of an agent that has no reader.

use std::fs::{self, File};
use std::io::Write;

use camino::Utf8PathBuf;
use jiff::Timestamp;
use longhouse_control::Streams;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::connection::Fault;
use crate::acp::stream::Opened;

/// What an agent said of itself when it was last started.
#[derive(Deserialize, Serialize)]
pub(in crate::acp) struct Declaration {
    pub(in crate::acp) can_resume: bool,
    pub(in crate::acp) version: Option<String>,
}

impl Declaration {
    fn path(streams: &Streams) -> Utf8PathBuf {
        streams.folder().join("declaration.json")
    }

    /// `None` if the agent has never been started.
    pub(in crate::acp) fn read(streams: &Streams) -> Option<Self> {
        serde_json::from_slice(&fs::read(Self::path(streams)).ok()?).ok()
    }

    pub(super) fn write(&self, streams: &Streams) -> Result<(), Fault> {
        fs::write(Self::path(streams), json!(self).to_string()).map_err(cannot_record)
    }
}

pub(super) struct Recorder {
    streams: Streams,
    opened: Opened,
    file: File,
}

fn cannot_record(cause: impl std::fmt::Display) -> Fault {
    Fault::Other(format!("was stopped, since its messages cannot be kept: {cause}"))
}

impl Recorder {
    pub(super) fn start(streams: Streams, opened: Opened) -> Result<Self, Fault> {
        let file = streams.open(&opened.session).map_err(cannot_record)?;
        let mut recorder = Self { streams, opened, file };
        recorder.begin_run()?;
        Ok(recorder)
    }

    fn begin_run(&mut self) -> Result<(), Fault> {
        // An earlier run may have died in the middle of a line.
        if self.file.metadata().map_err(cannot_record)?.len() > 0 {
            self.file.write_all(b"\n").map_err(cannot_record)?;
        }
        self.append("opened", json!(self.opened).to_string().as_bytes())
    }

    pub(super) fn sent(&mut self, message: &str) -> Result<(), Fault> {
        // A run outlives the deletion of the data folder.
        if !self.streams.path(&self.opened.session).exists() {
            self.file = self.streams.open(&self.opened.session).map_err(cannot_record)?;
            self.begin_run()?;
        }
        self.append("sent", message.as_bytes())
    }

    pub(super) fn received(&mut self, message: &[u8]) -> Result<(), Fault> {
        self.append("received", message)
    }

    pub(super) fn garbage(&mut self, line: &[u8]) -> Result<(), Fault> {
        self.append("garbage", json!(String::from_utf8_lossy(line)).to_string().as_bytes())
    }

    /// The failure is reported elsewhere too, so it may be lost here.
    pub(super) fn failure(&mut self, cause: &str) {
        self.append("failure", json!(cause).to_string().as_bytes()).ok();
    }

    fn append(&mut self, key: &str, json: &[u8]) -> Result<(), Fault> {
        let start = format!(r#"{{"at":"{}","{key}":"#, Timestamp::now());
        self.file.write_all(&[start.as_bytes(), json, b"}\n"].concat()).map_err(cannot_record)
    }
}
