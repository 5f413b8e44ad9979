//! Console turns, through `opencode run`.
//!
//! In 1.x its output names the session only once the model answers, and hides the cause of some failures.
//! Its log has both, so that is read too.

use longhouse_control::console::{Console, Thread, TurnCommand, TurnContext, TurnUpdate};
use longhouse_control::{Error, Program, Result, random_uuid};
use longhouse_core::control::{Level, Support};
use longhouse_core::{AgentSource, ErrorCode, NativeId};
use serde_json::{Map, Value};

use super::agents::Listing;
use super::rows::Table;
use super::{presence, release};
use crate::common::console::{arguments, installed, option, unknown_agent};
use crate::common::installation::OnPath;
use crate::common::json::text;

const PERMISSIONS: &str = "OPENCODE_PERMISSION";
const PASSWORDS: [&str; 2] = ["OPENCODE_SERVER_PASSWORD", "OPENCODE_PASSWORD"];

/// Asking OpenCode for its agents takes seconds, which a session that stays with one of these is spared.
const BUILT_IN_AGENTS: [&str; 2] = ["build", "plan"];

pub(super) struct OneShot;

impl Console for OneShot {
    fn support(&self) -> Support {
        Support::Yes { mechanism: "`opencode run`", level: Level::Verified }
    }

    fn invocation(&self, turn: &TurnContext<'_>) -> Result<TurnCommand> {
        let cli = OnPath::new("opencode", turn.environment());
        // With the password of a server of the person's, the agent could approve requests there.
        let program =
            Program::new(installed(&cli, "opencode")?).without_env(&PASSWORDS).args(["run", "--format", "json"]);
        let (program, pinned) = match release::installed_v2(&cli) {
            Some(_) => for_v2(program, turn)?,
            None => (for_v1(program, cli, turn)?, None),
        };
        let program = program
            .args(option("--session", turn.thread().earlier().or(pinned.as_ref())))
            .args(matches!(turn.thread(), Thread::Fork(_)).then_some("--fork"))
            .args(option("--model", turn.model()))
            .args(turn.args());
        Ok(TurnCommand::new(program).pinning(pinned))
    }

    fn read(&self, line: &Value) -> Vec<TurnUpdate> {
        let part = &line["part"];
        let error = &line["error"];
        let report = match text(&line["type"]) {
            "step_start" => Some(TurnUpdate::Working),
            "text" => Some(TurnUpdate::text(text(&part["text"]))),
            "tool_use" => Some(TurnUpdate::tool(text(&part["tool"]), arguments(&part["state"]["input"]))),
            "step_finish" if part["reason"] != "tool-calls" => Some(TurnUpdate::Completed(None)),
            // This one only points to the log.
            "error" if error["data"]["ref"].is_string() => None,
            "error" => {
                let message = error["data"]["message"].as_str().or(error["message"].as_str());
                Some(TurnUpdate::Failed(message.unwrap_or(text(&error["name"])).into()))
            }
            _ => None,
        };
        line["sessionID"].as_str().map(|id| TurnUpdate::Session(NativeId::new(id))).into_iter().chain(report).collect()
    }

    fn read_log(&self, line: &str) -> Option<TurnUpdate> {
        if !line.starts_with("timestamp=") {
            return Some(TurnUpdate::Complaint(without_colours(line)));
        }
        match line.split(' ').skip(1).take(4).collect::<Vec<_>>()[..] {
            // The turn's own loop begins before any subagent's.
            [_, _, "message=loop", session] => {
                Some(TurnUpdate::Session(NativeId::new(session.strip_prefix("session.id=")?)))
            }
            ["level=ERROR", ..] => {
                Some(TurnUpdate::Complaint(line.split_once(" error=\"")?.1.split('"').next()?.into()))
            }
            _ => None,
        }
    }
}

/// A turn that names no agent would run as the default one, and so go from `plan` to one that may edit.
fn for_v1(program: Program, cli: OnPath, turn: &TurnContext<'_>) -> Result<Program> {
    let names_one = turn.args().iter().any(|arg| arg.split('=').next() == Some("--agent"));
    let earlier = turn.thread().earlier().filter(|_| !names_one);
    let agent = turn.agent().map(str::to_owned).or_else(|| presence::last_agent(turn.environment(), earlier?));
    if let Some(name) = agent.as_deref().filter(|name| turn.agent().is_some() || !BUILT_IN_AGENTS.contains(name)) {
        require_agent(cli, turn, name)?;
    }
    Ok(program
        .env(PERMISSIONS, without_questions(turn.environment().variable(PERMISSIONS))?)
        .args(["--print-logs", "--log-level", "INFO"])
        .args(option("--agent", agent)))
}

/// OpenCode 2 keeps a session's agent, fails on an unknown one, and turns down questions by itself.
/// It takes any id for a new session, which is returned beside the program.
fn for_v2(program: Program, turn: &TurnContext<'_>) -> Result<(Program, Option<NativeId>)> {
    let pinned = match turn.thread().earlier() {
        None => Some(NativeId::new(format!("ses_{}", random_uuid()?.replace('-', "")))),
        Some(earlier) if presence::database_with(turn.environment(), &[Table::SessionV2], earlier).is_some() => None,
        // It would start an empty session under that id.
        Some(earlier) => {
            let reason =
                format!("OpenCode 2 has no session {earlier}; start `opencode` once, so that it copies those of 1.x");
            return Err(Error::refused(ErrorCode::ProviderStateMissing, reason));
        }
    };
    // The background service would run the turn outside our process group, with its own environment.
    Ok((program.args(["--standalone"]).args(option("--agent", turn.agent())), pinned))
}

/// Given a name that it cannot use, OpenCode runs its default agent, which may do more than was asked for.
fn require_agent(program: OnPath, turn: &TurnContext<'_>, name: &str) -> Result<()> {
    let found = Listing { program, environment: turn.environment().clone() }.agents(turn.cwd());
    if let Some(problem) = found.problems.first() {
        return Err(Error::Failed(format!("{}: {}", problem.path, problem.message)));
    }
    let usable = found.agents.iter().filter(|agent| agent.mode.as_deref() != Some("subagent"));
    let names: Vec<_> = usable.map(|agent| agent.name.as_str()).collect();
    names.contains(&name).then_some(()).ok_or_else(|| unknown_agent("OpenCode", name, names))
}

/// A session that the terminal UI made may ask questions, and here nobody could answer.
fn without_questions(theirs: Option<&str>) -> Result<String> {
    let theirs = theirs.unwrap_or("{}").trim();
    let rules: Map<String, Value> = serde_json::from_str(theirs).map_err(Error::of(PERMISSIONS))?;
    // The last rule that matches wins, so theirs must stay in their order.
    let opening = &theirs[..theirs.len() - 1];
    let comma = if rules.is_empty() { "" } else { "," };
    Ok(format!(r#"{opening}{comma}"question":"deny"}}"#))
}

fn without_colours(line: &str) -> String {
    let mut pieces = line.split("\x1b[");
    let first = pieces.next().unwrap_or_default();
    [first].into_iter().chain(pieces.map(|piece| piece.split_once('m').map_or(piece, |(_, rest)| rest))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_rules_keep_their_order() {
        assert_eq!(without_questions(None).unwrap(), r#"{"question":"deny"}"#);
        let theirs = r#" {"edit":"allow","*":"deny"} "#;
        assert_eq!(without_questions(Some(theirs)).unwrap(), r#"{"edit":"allow","*":"deny","question":"deny"}"#);
        assert!(without_questions(Some("[")).is_err());
    }
}
