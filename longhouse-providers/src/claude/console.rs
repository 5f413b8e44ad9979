//! Console turns, through print mode and its stream of JSON.

use longhouse_control::console::{Console, Thread, TurnCommand, TurnContext, TurnUpdate};
use longhouse_control::{Program, Result, random_uuid};
use longhouse_core::control::{Level, Support};
use longhouse_core::{AgentOrigin, AgentSource, NativeId};
use serde_json::Value;

use super::agents::Definitions;
use super::helm::{NESTING_MARKERS, settings};
use crate::common::console::{arguments, installed, option, unknown_agent};
use crate::common::installation::OnPath;
use crate::common::json::{list, text};

const READ_ONLY: &str = "You are exploring. Read and search as you need, and report what you find. \
                         Change no file, and run no command that changes anything.";

const EDITING_TOOLS: &str = "Edit,Write,NotebookEdit";

pub(super) struct Print;

impl Console for Print {
    fn support(&self) -> Support {
        Support::Yes { mechanism: "`claude --print`", level: Level::Verified }
    }

    fn invocation(&self, turn: &TurnContext<'_>) -> Result<TurnCommand> {
        let pinned = if matches!(turn.thread(), Thread::Continue(_)) { None } else { Some(random_uuid()?) };
        let program = Program::new(installed(&OnPath::new("claude", turn.environment()), "claude")?)
            .without_env(NESTING_MARKERS)
            .env("CLAUDE_CODE_ENTRYPOINT", "longhouse")
            .args(["--print", "--verbose", "--output-format", "stream-json"])
            .args(option("--resume", turn.thread().earlier()))
            .args(matches!(turn.thread(), Thread::Fork(_)).then_some("--fork-session"))
            .args(option("--session-id", pinned.as_ref()))
            .args(option("--model", turn.model()))
            .args(agent_arguments(turn)?)
            .args(own_arguments(turn)?);
        Ok(TurnCommand::new(program).pinning(pinned.map(NativeId::new)))
    }

    fn agent_args(&self, agent: &str) -> Vec<String> {
        vec![match agent {
            "Plan" => "--permission-mode=plan".into(),
            "Explore" => format!("--disallowedTools={EDITING_TOOLS}"),
            _ => format!("--agent={agent}"),
        }]
    }

    fn read(&self, line: &Value) -> Vec<TurnUpdate> {
        match (text(&line["type"]), text(&line["subtype"])) {
            _ if line["parent_tool_use_id"].is_string() => Vec::new(),
            ("system", "init") => {
                vec![TurnUpdate::Session(NativeId::new(text(&line["session_id"]))), TurnUpdate::Working]
            }
            // An API error is written as a message too, and the result repeats it.
            ("assistant", _) if line["message"]["model"] != "<synthetic>" => {
                list(&line["message"]["content"]).iter().filter_map(block).collect()
            }
            ("user", _) => vec![TurnUpdate::Working],
            ("result", _) => vec![verdict(line)],
            _ => Vec::new(),
        }
    }
}

/// The session's and the caller's arguments, with their settings in one private file.
fn own_arguments(turn: &TurnContext<'_>) -> Result<Vec<String>> {
    let mut args = turn.args().to_vec();
    if let Some(settings) = settings::take(&mut args, turn.cwd())? {
        let file = turn.write_private("settings.json", settings.to_string().as_bytes())?;
        args.insert(0, format!("--settings={file}"));
    }
    Ok(args)
}

fn agent_arguments(turn: &TurnContext<'_>) -> Result<Vec<String>> {
    let Some(name) = turn.agent() else { return Ok(Vec::new()) };
    let definitions = Definitions { root: super::root(turn.environment()), home: turn.environment().home().into() };
    let agents = definitions.agents(turn.cwd()).agents;
    // When it resumes, an unknown name gets the default agent, which may do more than was asked for.
    if agents.iter().all(|agent| agent.name != name) {
        return Err(unknown_agent("Claude Code", name, agents.iter().map(|agent| agent.name.as_str())));
    }
    let is_built_in = agents.iter().any(|agent| agent.name == name && agent.origin == AgentOrigin::Builtin);
    let file;
    let chosen: &[&str] = match name {
        "Plan" if is_built_in => &["--permission-mode", "plan"],
        "Explore" if is_built_in => {
            file = turn.write_private("explore.md", READ_ONLY.as_bytes())?;
            &["--disallowedTools", EDITING_TOOLS, "--append-system-prompt-file", file.as_str()]
        }
        // Its own flag applies a definition's tools as well as its text.
        _ => &["--agent", name],
    };
    // A conversation otherwise keeps the system prompt of its first request.
    Ok([chosen, &["--system-prompt-snapshot", "off"]].concat().into_iter().map(String::from).collect())
}

fn block(block: &Value) -> Option<TurnUpdate> {
    match text(&block["type"]) {
        "text" => Some(TurnUpdate::text(text(&block["text"]))),
        "tool_use" => Some(TurnUpdate::tool(text(&block["name"]), arguments(&block["input"]))),
        _ => None,
    }
}

/// `subtype` says `success` after an API error too.
fn verdict(result: &Value) -> TurnUpdate {
    let reason = result["terminal_reason"].as_str();
    if result["is_error"] == false && !reason.is_some_and(|reason| reason.starts_with("aborted")) {
        return TurnUpdate::Completed(result["result"].as_str().map(String::from));
    }
    let causes = [&result["result"], &result["errors"][0], &result["terminal_reason"], &result["subtype"]];
    TurnUpdate::Failed(
        causes.map(text).into_iter().find(|cause| !cause.is_empty()).unwrap_or("no cause was given").into(),
    )
}
