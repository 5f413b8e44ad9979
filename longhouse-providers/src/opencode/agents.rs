//! OpenCode's agents. They come from several kinds of file and from plugins, so its CLI is asked.

use std::io;
use std::process::Command;
use std::time::Duration;

use camino::Utf8Path;
use longhouse_core::{Agent, AgentOrigin, AgentSource, Agents, Environment, Installation, Problem};

use crate::common::installation::OnPath;
use crate::common::process;

const TIMEOUT: Duration = Duration::from_secs(20);

/// OpenCode runs these for its own purposes, and lists them like any other.
const INTERNAL: [&str; 3] = ["compaction", "summary", "title"];

pub(super) struct Listing {
    pub(super) program: OnPath,
    pub(super) environment: Environment,
}

impl Listing {
    /// The managed server is quicker and says more, but is not started for this.
    #[cfg(feature = "control")]
    fn list_from_server(&self, folder: &Utf8Path) -> Option<Vec<Agent>> {
        #[derive(serde::Deserialize)]
        struct ServedAgent {
            name: String,
            mode: String,
            description: Option<String>,
        }
        let client = super::server::SharedServer::new(&self.environment).running()?;
        let ask = move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
            runtime.block_on(client.in_folder(folder.as_str()).within(TIMEOUT).get::<Vec<ServedAgent>>("/agent")).ok()
        };
        // The caller's thread may be inside another runtime.
        let served = std::thread::scope(|scope| scope.spawn(ask).join()).ok()??;
        let agent = |ServedAgent { name, mode, description }| {
            let mut agent = Agent::new(name, AgentOrigin::Cli);
            agent.mode = Some(mode);
            agent.description = description;
            agent
        };
        Some(served.into_iter().filter(|served| !INTERNAL.contains(&&*served.name)).map(agent).collect())
    }

    /// Runs `opencode agent list` with the person's settings. The command also migrates the database, so it
    /// is given an empty data folder.
    fn list_from_cli(&self, program: &Utf8Path, folder: &Utf8Path) -> io::Result<String> {
        let data = tempfile::tempdir()?;
        let mut command = Command::new(program);
        command.args(["agent", "list"]).current_dir(folder).env_clear().envs(self.environment.variables());
        command.env("HOME", self.environment.home()).env("PWD", folder).env_remove("OPENCODE_DB");
        command.envs(["XDG_DATA_HOME", "XDG_STATE_HOME"].map(|name| (name, data.path())));
        command.envs(["OPENCODE_DISABLE_AUTOUPDATE", "OPENCODE_DISABLE_MODELS_FETCH"].map(|name| (name, "1")));
        process::output(&mut command, TIMEOUT)
    }
}

impl AgentSource for Listing {
    fn agents(&self, folder: &Utf8Path) -> Agents {
        let mut found = Agents::default();
        #[cfg(feature = "control")]
        if let Some(agents) = self.list_from_server(folder) {
            found.agents = agents;
            return found;
        }
        let Some(program) = self.program.program() else { return found };
        match self.list_from_cli(&program, folder).map(|printed| printed.lines().filter_map(agent).collect::<Vec<_>>())
        {
            Ok(agents) if agents.is_empty() => {
                found.problems.push(Problem::new(program, "`agent list` named no agent"))
            }
            Ok(agents) => found.agents.extend(agents.into_iter().filter(|agent| !INTERNAL.contains(&&*agent.name))),
            // OpenCode 2 has no `agent list`, and its equivalent would start a background service.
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
