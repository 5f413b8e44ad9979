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
    /// The managed server is quicker and says more, but is not started for this.
    #[cfg(feature = "control")]
    fn ask_server(&self, folder: &Utf8Path) -> Option<Vec<Agent>> {
        #[derive(serde::Deserialize)]
        struct Served {
            name: String,
            mode: String,
            description: Option<String>,
        }
        let client = super::server::Managed::new(&self.environment).running()?;
        let ask = move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
            runtime.block_on(client.in_folder(folder.as_str()).within(DEADLINE).get::<Vec<Served>>("/agent")).ok()
        };
        // The caller's thread may be inside another runtime.
        let served = std::thread::scope(|scope| scope.spawn(ask).join()).ok()??;
        let agent = |Served { name, mode, description }| {
            let mut agent = Agent::new(name, AgentOrigin::Cli);
            (agent.mode, agent.description) = (Some(mode), description);
            agent
        };
        Some(served.into_iter().filter(|served| !INTERNAL.contains(&&*served.name)).map(agent).collect())
    }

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
        #[cfg(feature = "control")]
        if let Some(agents) = self.ask_server(folder) {
            found.agents = agents;
            return found;
        }
        let Some(program) = self.program.program() else { return found };
        match self.ask(&program, folder).map(|printed| printed.lines().filter_map(agent).collect::<Vec<_>>()) {
            Ok(agents) if agents.is_empty() => {
                found.problems.push(Problem::new(program, "`agent list` named no agent"))
            }
            Ok(agents) => found.agents.extend(agents.into_iter().filter(|agent| !INTERNAL.contains(&&*agent.name))),
            // It has no such command, and its own would start a background service.
            Err(_) if super::release::installed_v2(&self.program).is_some() => {
                found.problems.push(Problem::new(program, "is OpenCode 2, whose agents `opencode debug agents` lists"))
            }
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
