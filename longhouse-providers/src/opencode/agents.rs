//! OpenCode's agents. They come from several kinds of file and from plugins, so its CLI is asked.

use std::io;
use std::process::Command;
use std::time::Duration;

use camino::Utf8Path;
use longhouse_core::{Agent, AgentOrigin, AgentSource, Agents, Environment, Installation, Problem};

use crate::common::installation::OnPath;
use crate::common::process;

const DEADLINE: Duration = Duration::from_secs(20);

/// OpenCode runs these for its own chores, and lists them like any other.
const INTERNAL: [&str; 3] = ["compaction", "summary", "title"];

pub(super) struct Listing {
    pub(super) program: OnPath,
    pub(super) environment: Environment,
}

impl Listing {
    /// It needs the person's settings. It also opens and migrates a database, so it gets an empty one.
    fn ask(&self, program: &Utf8Path, folder: &Utf8Path) -> io::Result<String> {
        let data = tempfile::tempdir()?;
        let mut command = Command::new(program);
        command.args(["agent", "list"]).current_dir(folder).env_clear().envs(self.environment.variables());
        command.env("HOME", self.environment.home()).env("PWD", folder).env_remove("OPENCODE_DB");
        command.envs(["XDG_DATA_HOME", "XDG_STATE_HOME"].map(|name| (name, data.path())));
        command.envs(["OPENCODE_DISABLE_AUTOUPDATE", "OPENCODE_DISABLE_MODELS_FETCH"].map(|name| (name, "1")));
        process::output(&mut command, DEADLINE)
    }
}

impl AgentSource for Listing {
    fn agents(&self, folder: &Utf8Path) -> Agents {
        let mut found = Agents::default();
        let Some(program) = self.program.program() else { return found };
        match self.ask(&program, folder).map(|printed| printed.lines().filter_map(agent).collect::<Vec<_>>()) {
            Ok(agents) if agents.is_empty() => {
                found.problems.push(Problem::new(program, "`agent list` named no agent"))
            }
            Ok(agents) => found.agents.extend(agents.into_iter().filter(|agent| !INTERNAL.contains(&&*agent.name))),
            Err(error) => found.problems.push(Problem::new(program, format!("`agent list` {error}"))),
        }
        found
    }
}

/// A line such as `build (primary)`. The permissions that follow each are indented.
fn agent(line: &str) -> Option<Agent> {
    let (name, mode) = line.strip_suffix(')')?.rsplit_once(" (")?;
    if name.starts_with(char::is_whitespace) || !matches!(mode, "primary" | "subagent" | "all") {
        return None;
    }
    let mut agent = Agent::new(name, AgentOrigin::Cli);
    agent.mode = Some(mode.to_owned());
    Some(agent)
}
