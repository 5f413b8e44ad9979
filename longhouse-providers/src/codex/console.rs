//! Console turns, through `codex exec`. It chooses a new thread's id itself, and names it first.

use longhouse_control::console::{Console, Thread, TurnCommand, TurnContext, TurnUpdate};
use longhouse_control::{Program, Result};
use longhouse_core::NativeId;
use longhouse_core::control::{Level, Refusal, Support};
use serde_json::Value;

use crate::common::console::{arguments, installed, option};
use crate::common::installation::OnPath;
use crate::common::json::{list, text};

pub(super) struct Exec;

impl Console for Exec {
    fn support(&self) -> Support {
        Support::Yes { mechanism: "`codex exec`", level: Level::Verified }
    }

    fn invocation(&self, turn: &TurnContext<'_>) -> Result<TurnCommand> {
        if turn.agent().is_some() {
            return Err(Refusal::Unsupported("Codex has no agents to choose from; leave the agent out").into());
        }
        let thread = match turn.thread() {
            Thread::New => vec![],
            Thread::Continue(thread) => vec!["resume", thread.as_str()],
            Thread::Fork(thread) => vec!["fork", thread.as_str()],
        };
        // Without `--cd`, a thread goes on in the folder that it recorded, wherever Codex is started.
        let names_folder = turn.args().iter().any(|arg| arg.starts_with("--cd") || arg.starts_with("-C"));
        let folder = (!thread.is_empty() && !names_folder).then(|| turn.cwd());
        // Only `exec` itself takes every option, so they come before `resume` and `fork`.
        let program = Program::new(installed(&OnPath::new("codex", turn.environment()), "codex")?)
            .args(["exec"])
            .args(turn.args())
            .args(["--json", "--skip-git-repo-check"])
            .args(option("--model", turn.model()))
            .args(option("--cd", folder))
            .args(thread)
            .args(["-"]);
        Ok(TurnCommand::new(program))
    }

    fn read(&self, line: &Value) -> Vec<TurnUpdate> {
        let item = &line["item"];
        let report = match (text(&line["type"]), text(&item["type"])) {
            ("thread.started", _) => TurnUpdate::Session(NativeId::new(text(&line["thread_id"]))),
            ("turn.completed", _) => TurnUpdate::Completed(None),
            ("turn.failed", _) => TurnUpdate::Failed(text(&line["error"]["message"]).into()),
            ("error", _) => TurnUpdate::Complaint(text(&line["message"]).into()),
            ("item.started", "command_execution") => TurnUpdate::tool("shell", text(&item["command"])),
            ("item.started", "mcp_tool_call") => TurnUpdate::tool(text(&item["tool"]), arguments(&item["arguments"])),
            ("item.completed", "agent_message") => TurnUpdate::text(text(&item["text"])),
            ("item.completed", "file_change") => {
                let paths: Vec<_> = list(&item["changes"]).iter().map(|change| text(&change["path"])).collect();
                return vec![TurnUpdate::tool("apply_patch", paths.join("\n")), TurnUpdate::Working];
            }
            ("item.completed", "command_execution" | "mcp_tool_call") => TurnUpdate::Working,
            _ => return Vec::new(),
        };
        vec![report]
    }
}
