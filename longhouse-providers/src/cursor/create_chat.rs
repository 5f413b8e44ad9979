//! Runs `cursor-agent create-chat`, to learn a chat's id before its first turn.

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use camino::Utf8Path;
use longhouse_control::{Error, Result};
use longhouse_core::NativeId;

use crate::common::uuid::is_uuid;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_OUTPUT_BYTES: u64 = 1 << 20;

/// Some builds stay alive after printing the id, so the first one is taken and the process is ended.
pub(super) fn run(program: &Utf8Path, folder: &Utf8Path) -> Result<NativeId> {
    let mut command = Command::new(program);
    command.arg("create-chat").current_dir(folder).stdin(Stdio::null()).stdout(Stdio::piped());
    let mut child = command.spawn().map_err(Error::of(format!("{program} cannot be started")))?;
    let (sender, found) = mpsc::channel();
    if let Some(stdout) = child.stdout.take() {
        let lines = BufReader::new(stdout.take(MAX_OUTPUT_BYTES)).lines().map_while(Result::ok);
        thread::spawn(move || sender.send(lines.map(|line| line.trim().to_owned()).find(|line| is_uuid(line))));
    }
    let id = found.recv_timeout(TIMEOUT).ok().flatten();
    // It has not been reaped, so its id cannot have passed to another process.
    child.kill().and_then(|()| child.wait())?;
    let no_id = || Error::Failed(format!("`{program} create-chat` gave no id; to sign in, run `cursor-agent login`"));
    id.map(NativeId::new).ok_or_else(no_id)
}
