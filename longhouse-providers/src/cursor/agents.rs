//! Cursor's three modes, which serve as its agents.

use camino::Utf8Path;
use longhouse_core::{Agent, AgentOrigin, AgentSource, Agents};

const MODES: [(&str, &str); 3] = [
    ("agent", "Edits files and runs commands; the default"),
    ("plan", "Writes a plan, and changes nothing"),
    ("ask", "Answers questions, and changes nothing"),
];

pub(super) struct Modes;

impl AgentSource for Modes {
    fn agents(&self, _: &Utf8Path) -> Agents {
        let mut found = Agents::default();
        for (name, description) in MODES {
            let mut agent = Agent::new(name, AgentOrigin::Builtin);
            agent.description = Some(description.to_owned());
            found.agents.push(agent);
        }
        found
    }
}
