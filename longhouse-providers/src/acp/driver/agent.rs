//! What a provider says of its agent.

use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use jiff::Timestamp;
use longhouse_control::{KeptOption, McpServer, Program, Result, Run, UserSetting};
use longhouse_core::{Environment, NativeId, ProviderId};
use serde_json::Value;

use super::{AcpDriver, Request};
use crate::common::console::installed;
use crate::common::files;
use crate::common::installation::OnPath;

/// How much of the end of a transcript is searched for a turn's verdict.
const TAIL_BYTES: u64 = 256 << 10;

/// One CLI that speaks ACP. It needs only its command line and where its sessions are; the rest is for what the
/// protocol leaves open. The methods that [`Driver`](longhouse_control::Driver) has too mean the same.
pub trait AcpAgent: Send + Sync {
    /// The id of its provider.
    fn provider(&self) -> ProviderId;

    /// The command that starts it.
    fn command(&self, launch: &Launch<'_>) -> Result<Program>;

    /// Where it keeps this conversation, if it has it.
    fn native_state(&self, environment: &Environment, session: &NativeId) -> Option<Utf8PathBuf>;

    /// The version that passed `qualify`. Without one, every action is unproven.
    fn tested_version(&self) -> Option<&'static str> {
        None
    }

    /// The CLI's arguments that choose a mode, each as `--name` or `--name=value`, with that mode's id. They are taken
    /// out of the command line, and the mode is set through the protocol, since an agent may ignore them there.
    fn mode_arguments(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// The mode to work in if no argument chooses one. By default it is the mode that asks.
    fn mode(&self) -> Option<&str> {
        None
    }

    /// The names of the CLI's other options that turn its asking off.
    fn permissive_options(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether it may run tools unasked, with no mode or option that shows it.
    fn may_not_ask(&self) -> bool {
        false
    }

    /// The id of its `allow_always` option, if that is known to last only for the session. Any other may change the
    /// person's settings, and is never chosen.
    fn session_option(&self) -> Option<&'static str> {
        None
    }

    /// Reads a request that asks the person something in the agent's own way.
    fn own_request(&self, _method: &str, _params: &Value) -> Option<Request> {
        None
    }

    /// How a turn that it reported as `end_turn` went, for an agent that reports a failure so too.
    fn verdict(&self, _turn: &EndedTurn<'_>) -> Verdict {
        Verdict::Completed
    }

    /// For how long it may be silent in a turn, while no tool runs and no person is asked.
    fn timeout(&self) -> Duration {
        AcpDriver::DEFAULT_TIMEOUT
    }

    /// Whether its own files are archived. If not, its stream is kept.
    fn has_reader(&self) -> bool {
        true
    }

    /// Whether it is expected to declare a way to go on with a session.
    fn can_resume(&self) -> bool {
        true
    }

    /// The options that a session keeps for its later runs.
    fn kept_options(&self) -> &'static [KeptOption] {
        &[]
    }

    /// The variables that choose its profile.
    fn profile_variables(&self) -> &'static [&'static str] {
        &[]
    }

    /// The settings that give `server` to every session of the CLI.
    fn mcp_settings(&self, _: &Environment, _server: &McpServer, _read_only_tools: &[&str]) -> Vec<UserSetting> {
        Vec::new()
    }

    /// After how many days it deletes a session by default, if it does.
    fn retention_days(&self) -> Option<u32> {
        None
    }
}

/// What an agent is started with.
#[non_exhaustive]
pub struct Launch<'a> {
    /// The environment that it inherits.
    pub environment: &'a Environment,
    /// The person's arguments, and those that the session has kept.
    pub args: &'a [String],
    /// Whether one of them is among the [permissive options](AcpAgent::permissive_options).
    pub is_permissive: bool,
    /// The id of the mode that one of them has chosen.
    pub mode: Option<&'a str>,
    /// Whether it is to go on with an earlier session.
    pub resumes: bool,
    /// The Helm run. A Console turn has none.
    pub run: Option<&'a Run>,
}

impl Launch<'_> {
    /// The program of this name on the `PATH`.
    pub fn program(&self, name: &'static str) -> Result<Program> {
        installed(&OnPath::new(name, self.environment), name).map(Program::new)
    }
}

/// A turn that the agent reported as `end_turn`.
#[non_exhaustive]
pub struct EndedTurn<'a> {
    /// The agent's environment.
    pub environment: &'a Environment,
    /// The session.
    pub session: &'a NativeId,
    /// When its prompt was sent, in whole milliseconds as agents give times.
    pub started_at: Timestamp,
    /// The last chunk of the agent's last message.
    pub last_chunk: &'a str,
}

impl EndedTurn<'_> {
    /// The last records of a transcript in JSON lines, newest first. One that cannot be read has none.
    pub fn last_records(&self, transcript: &Utf8Path) -> Vec<Value> {
        let open_tail = || {
            let mut file = File::open(transcript)?;
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
            std::io::Result::Ok(file)
        };
        let lines = open_tail().into_iter().flat_map(files::lines).map_while(Result::ok);
        let mut records: Vec<_> = lines.filter_map(|line| serde_json::from_slice(&line).ok()).collect();
        records.reverse();
        records
    }
}

/// How an [`EndedTurn`] went.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It was done.
    Completed,
    /// It failed, for this cause.
    Failed(String),
    /// The agent's files do not say yet. It is asked again for a moment, and then the turn counts as completed.
    NotYetWritten,
}
