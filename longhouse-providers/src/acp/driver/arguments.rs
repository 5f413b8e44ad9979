//! What a person's arguments ask of an agent.

use longhouse_control::{Error, Program, Result, Run};
use longhouse_core::{Environment, ErrorCode};

use super::{AcpAgent, Launch};

/// With these a CLI would choose the session or the prompt itself. While it speaks ACP it ignores them, or exits.
const UNCONTROLLABLE: &[&str] = &["--continue", "--print", "--prompt", "--resume", "--session", "--session-id"];

pub(super) struct Arguments {
    /// Those that go to the CLI.
    passed_on: Vec<String>,
    /// The id of the mode that was asked for.
    pub(super) mode: Option<String>,
    /// Whether an option that is no mode turns its asking off.
    pub(super) is_permissive: bool,
}

fn option_name(arg: &str) -> &str {
    arg.split_once('=').map_or(arg, |(name, _)| name)
}

impl Arguments {
    /// Of several modes, the last counts.
    pub(super) fn read(agent: &dyn AcpAgent, args: &[String]) -> Self {
        let mode_of =
            |word: &str| agent.mode_arguments().iter().find(|(argument, _)| *argument == word).map(|(_, mode)| *mode);
        let mut mode = agent.mode();
        let mut passed_on = Vec::new();
        let mut args = args.iter().peekable();
        while let Some(arg) = args.next() {
            if let Some(chosen) = mode_of(arg) {
                mode = Some(chosen);
            } else if let Some(chosen) = args.peek().and_then(|value| mode_of(&format!("{arg}={value}"))) {
                mode = Some(chosen);
                args.next();
            } else {
                passed_on.push(arg.clone());
            }
        }
        let is_permissive = passed_on.iter().any(|arg| agent.permissive_options().contains(&option_name(arg)));
        Self { passed_on, mode: mode.map(str::to_owned), is_permissive }
    }

    /// The agent's command with these arguments.
    pub(super) fn command(
        &self,
        agent: &dyn AcpAgent,
        environment: &Environment,
        resumes: bool,
        run: Option<&Run>,
    ) -> Result<Program> {
        if let Some(option) = self.passed_on.iter().map(|arg| option_name(arg)).find(|it| UNCONTROLLABLE.contains(it)) {
            let provider = agent.provider();
            let reason = format!("{provider} cannot be controlled with {option}; use `longhouse resume` or `send`");
            return Err(Error::refused(ErrorCode::Unsupported, reason));
        }
        let (args, mode) = (&self.passed_on, self.mode.as_deref());
        agent.command(&Launch { environment, args, is_permissive: self.is_permissive, mode, resumes, run })
    }
}
