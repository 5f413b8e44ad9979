//! Tool calls, their results, and the edits that they made.

use std::collections::VecDeque;

use longhouse_core::{Edit, EventKind};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::decode::Out;
use super::wire::{Data, ToolRequest};
use crate::common::arguments::Arguments;
use crate::common::wire::{Raw, try_parse};
use crate::common::{apply_patch, git_branch, readable};

/// An interrupted call never ends, so the oldest are forgotten.
const MAX_RUNNING: usize = 64;

/// The calls whose results need their arguments.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct RunningCalls(VecDeque<RunningCall>);

#[derive(Serialize, Deserialize)]
struct RunningCall {
    id: String,
    tool: String,
    arguments: String,
}

impl RunningCalls {
    pub(super) fn start(&mut self, data: &Data<'_>) {
        let (Some(id), Some(tool)) = (data.tool_call_id.as_deref(), data.tool_name.as_deref()) else { return };
        if is_shell(tool) || matches!(tool, "create" | "edit" | "str_replace" | "str_replace_editor" | "apply_patch") {
            if self.0.len() == MAX_RUNNING {
                self.0.pop_front();
            }
            self.0.push_back(RunningCall { id: id.into(), tool: tool.into(), arguments: json(data.arguments).into() });
        }
    }

    fn end(&mut self, id: &str) -> Option<RunningCall> {
        self.0.remove(self.0.iter().rposition(|call| call.id == id)?)
    }
}

fn json(arguments: Raw<'_>) -> &str {
    arguments.map_or("{}", |json| json.get())
}

fn is_shell(tool: &str) -> bool {
    matches!(tool, "bash" | "powershell")
}

/// What a call does to a file. Early releases have one tool for all, with a `command`.
fn file_action<'a>(tool: &'a str, arguments: &'a Arguments<'_>) -> &'a str {
    if tool == "str_replace_editor" { arguments.get("command").unwrap_or_default() } else { tool }
}

pub(super) fn call(request: &ToolRequest<'_>, out: &mut Out<'_>) {
    let json = json(request.arguments);
    let arguments = Arguments::parse(json);
    let event = out.tool_call(&request.name, request.tool_call_id.as_deref(), readable::arguments(json, &[]));
    event.with_input(json);
    if is_shell(&request.name) {
        event.command = arguments.get("command").map(str::to_owned);
    } else if file_action(&request.name, &arguments) == "view"
        && let Some(path) = arguments.get("path")
    {
        event.reads(path);
    }
}

/// A command that the person ran with `!`.
pub(super) fn typed_command(data: &Data<'_>, out: &mut Out<'_>) {
    let arguments = Arguments::parse(json(data.arguments));
    out.event(EventKind::Command, arguments.get("command").map_or_else(|| arguments.text(), |line| format!("!{line}")));
}

pub(super) fn result(data: Data<'_>, running: &mut RunningCalls, out: &mut Out<'_>) {
    let id = data.tool_call_id.as_deref();
    let call = id.and_then(|id| running.end(id));
    let result = data.result.unwrap_or_default();
    let error: Value = try_parse(data.error).unwrap_or_default();
    let denied = matches!(error["code"].as_str(), Some("rejected" | "denied"));
    let error = error["message"].as_str().or(error.as_str());
    let text = result.content.as_deref().or(error).unwrap_or_default();
    if try_parse(data.is_user_requested) == Some(true) {
        out.event(EventKind::Context, text);
        return;
    }

    // A command that exits with an error is still a `success`.
    let failed = try_parse(data.success) == Some(false);
    let recorded_code = try_parse::<Value>(data.shell_execution).and_then(|shell| shell["exitCode"].as_i64());
    let is_command = recorded_code.is_some() || call.as_ref().is_some_and(|call| is_shell(&call.tool));
    let footer = if is_command { split_exit_code(text) } else { None };
    let event = out.tool_result(id, footer.map_or(text, |(output, _)| output), failed);
    event.denied = failed && denied;
    if let Some(code) = recorded_code.or(footer.map(|(_, code)| code)) {
        event.exited(code);
    }

    let Some(call) = call.filter(|_| !failed) else { return };
    let arguments = Arguments::parse(&call.arguments);
    if is_shell(&call.tool) {
        git_branch::note(arguments.get("command").unwrap_or_default(), "", text, out.facts());
    }
    for edit in edits(&call.tool, &arguments, result.detailed_content) {
        out.file_change(id, edit);
    }
}

/// Output ends with a line such as `<shellId: 0 completed with exit code 3>` or `<exited with exit code 3>`.
fn split_exit_code(text: &str) -> Option<(&str, i64)> {
    let (output, last) = text.rsplit_once('\n').unwrap_or(("", text));
    let (_, code) = last.strip_prefix('<')?.strip_suffix('>')?.rsplit_once(" exit code ")?;
    Some((output, code.parse().ok()?))
}

fn edits(tool: &str, arguments: &Arguments<'_>, shown: Raw<'_>) -> Vec<Edit> {
    if tool == "apply_patch" {
        // It is a free-form tool, whose whole input is the patch, unless the model's API has none such.
        let patch = ["", "input", "patch"].into_iter().find_map(|name| arguments.get(name));
        return apply_patch::edits(patch.unwrap_or_default());
    }
    let Some(path) = arguments.get("path") else { return Vec::new() };
    let text = |name| arguments.get(name).unwrap_or_default();
    let edit = match file_action(tool, arguments) {
        "create" => Edit::created(path, text("file_text")),
        "edit" | "str_replace" | "insert" => match try_parse::<String>(shown).filter(|diff| diff.contains("\n@@ -")) {
            Some(diff) => Edit::from_diff(path, &diff),
            None => Edit::replacing(path, [(text("old_str"), text("new_str"))]),
        },
        _ => return Vec::new(),
    };
    vec![edit]
}
