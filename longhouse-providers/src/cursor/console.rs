//! Console turns, through print mode. Only a stand-in has exercised this.

use longhouse_control::console::{Console, Thread, TurnCommand, TurnContext, TurnUpdate};
use longhouse_control::{Program, Result};
use longhouse_core::control::{Level, Refusal, Support};
use longhouse_core::{NativeId, Usage};
use serde_json::Value;

use super::{create_chat, installation};
use crate::common::console::{arguments, installed, option, unknown_agent};
use crate::common::json::{list, text};

pub(super) struct Print;

impl Console for Print {
    fn support(&self) -> Support {
        Support::Yes { mechanism: "`cursor-agent --print`", level: Level::Unproven }
    }

    fn invocation(&self, turn: &TurnContext<'_>) -> Result<TurnCommand> {
        let mode = match turn.agent() {
            None | Some("agent") => None,
            Some(mode @ ("plan" | "ask")) => Some(mode),
            Some(other) => return Err(unknown_agent("Cursor", other, ["agent", "plan", "ask"])),
        };
        let path = installed(&installation::Program::new(turn.environment()), "cursor-agent")?;
        let chat = match turn.thread() {
            Thread::New => create_chat::run(&path, turn.cwd())?,
            Thread::Continue(chat) => chat.clone(),
            Thread::Fork(_) => return Err(Refusal::Unsupported("Cursor has no way to fork a chat").into()),
        };
        // `--trust` answers the question about the folder, which nobody else could. It approves no tool.
        let program = Program::new(path)
            .args(["--print", "--output-format", "stream-json", "--trust", "--workspace", turn.cwd().as_str()])
            .args(["--resume", chat.as_str()])
            .args(option("--mode", mode))
            .args(option("--model", turn.model()))
            .args(turn.args());
        Ok(TurnCommand::new(program).pinning(Some(chat)))
    }

    fn agent_args(&self, agent: &str) -> Vec<String> {
        Vec::from_iter(matches!(agent, "plan" | "ask").then(|| format!("--mode={agent}")))
    }

    fn read(&self, line: &Value) -> Vec<TurnUpdate> {
        match (text(&line["type"]), text(&line["subtype"])) {
            ("system", "init") => {
                let model = line["model"].as_str().map(|model| TurnUpdate::Model(model.into()));
                [TurnUpdate::Session(NativeId::new(text(&line["session_id"])))].into_iter().chain(model).collect()
            }
            ("assistant", _) => {
                let blocks = list(&line["message"]["content"]).iter();
                blocks.filter_map(|block| block["text"].as_str()).map(TurnUpdate::text).collect()
            }
            ("tool_call", "started") => {
                let calls = line["tool_call"].as_object().into_iter().flatten();
                let named = calls.filter_map(|(key, call)| Some((key.strip_suffix("ToolCall")?, call)));
                named.map(|(name, call)| TurnUpdate::tool(name, arguments(&call["args"]))).collect()
            }
            ("tool_call", "completed") => vec![TurnUpdate::Working],
            ("result", subtype) => {
                let said = line["result"].as_str().map(String::from);
                let verdict = match line["is_error"] == true || subtype != "success" {
                    true => TurnUpdate::Failed(said.unwrap_or_else(|| subtype.into())),
                    false => TurnUpdate::Completed(said),
                };
                usage(&line["usage"]).map(TurnUpdate::Spent).into_iter().chain([verdict]).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// No file of Cursor's has these counts, and older builds print none.
fn usage(usage: &Value) -> Option<Usage> {
    let cached = |name: &str| usage[name].as_u64().unwrap_or(0);
    let counts = Usage::new(usage["inputTokens"].as_u64()?, usage["outputTokens"].as_u64()?, cached("cacheReadTokens"));
    Some(counts.with_cache_writes(cached("cacheWriteTokens"), 0))
}
