//! Tool calls and their results.

use longhouse_core::Event;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::decode::Out;
use super::edits;
use super::message::text_of;
use super::wire::{Block, Message, NestedCalls};
use crate::common::arguments::Arguments;
use crate::common::wire::{Raw, Str, try_parse};
use crate::common::{git_branch, readable};

/// The calls of the last response whose results need their arguments.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct PendingCalls {
    edits: Calls,
    commands: Calls,
}

/// The id and arguments of each call, in order. Some gateways give every call the same id.
#[derive(Default, Serialize, Deserialize)]
struct Calls(Vec<(String, String)>);

impl Calls {
    fn add(&mut self, id: Option<&str>, json: &str) {
        self.0.push((id.unwrap_or_default().to_owned(), json.to_owned()));
    }

    fn take(&mut self, id: Option<&str>) -> Option<String> {
        let place = self.0.iter().position(|(held, _)| held == id.unwrap_or_default())?;
        Some(self.0.remove(place).1)
    }
}

pub(super) fn call<'o>(call: &Block<'_>, pending: &mut PendingCalls, out: &'o mut Out<'_>) -> &'o mut Event {
    let id = try_parse::<Str>(call.id);
    let tool = try_parse::<Str>(call.name).unwrap_or_default();
    let json = call.arguments.map_or("{}", |json| json.get());
    let event = out.tool_call(&tool, id.as_deref(), readable::arguments(json, &[])).with_input(json);
    match &*tool {
        // omp's tools also take addresses, such as `artifact://3`.
        "read" if let Some(path) = Arguments::parse(json).get("path").filter(|path| !path.contains("://")) => {
            event.reads(without_selector(path));
        }
        tool if is_shell(tool) => event.command = Arguments::parse(json).get("command").map(str::to_owned),
        tool if edits::is_edit(tool) => pending.edits.add(id.as_deref(), json),
        _ => {}
    }
    if &*tool == "bash" {
        pending.commands.add(id.as_deref(), json);
    }
    event
}

fn is_shell(tool: &str) -> bool {
    matches!(tool, "bash" | "powershell" | "ssh")
}

/// omp reads part of a file as `main.rs:10-40` or `main.rs:raw`.
fn without_selector(path: &str) -> &str {
    let is_selector = |text: &str| text.starts_with("raw") || text.starts_with(|first: char| first.is_ascii_digit());
    path.split_once(':').filter(|(_, rest)| is_selector(rest)).map_or(path, |(file, _)| file)
}

pub(super) fn result(message: Message<'_>, pending: &mut PendingCalls, out: &mut Out<'_>) {
    for nested in try_parse::<NestedCalls>(message.nested_calls).into_iter().flat_map(|nested| nested.calls) {
        let mut own = PendingCalls::default();
        call(&nested, &mut own, out).nested = true;
        if try_parse(nested.status) != Some("ok") {
            continue;
        }
        for (id, arguments) in &own.edits.0 {
            for edit in edits::of(arguments, None) {
                out.file_change(Some(id), edit).nested = true;
            }
        }
    }
    let id = try_parse::<Str>(message.tool_call_id);
    let tool = try_parse::<String>(message.tool_name);
    let failed = try_parse(message.is_error) == Some(true);
    let mut text = text_of(message.content, out);
    let is_command = tool.as_deref().is_some_and(is_shell);
    let exit_code = if is_command { take_exit_code(&mut text, message.details, failed) } else { None };
    if tool.as_deref() == Some("bash")
        && let Some(json) = pending.commands.take(id.as_deref())
    {
        let arguments = Arguments::parse(&json);
        let [command, folder] = ["command", "cwd"].map(|name| arguments.get(name).unwrap_or_default());
        git_branch::note(command, folder, &text, out.facts());
    }
    let is_edit = tool.as_deref().is_some_and(edits::is_edit);
    let denied = failed && text.starts_with("Tool call denied by user");
    let result = out.tool_result(id.as_deref(), text, failed);
    result.denied = denied;
    result.tool = tool;
    if let Some(code) = exit_code {
        result.exited(code);
    }
    if is_edit {
        let arguments = pending.edits.take(id.as_deref()).unwrap_or_default();
        if !failed {
            for edit in edits::of(&arguments, message.details) {
                out.file_change(id.as_deref(), edit);
            }
        }
    }
}

/// The exit code of a command that has ended. The lines that the CLI added below its output are taken off.
fn take_exit_code(text: &mut String, details: Raw<'_>, failed: bool) -> Option<i64> {
    #[derive(Default, Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct ShellDetails<'a> {
        exit_code: Option<i64>,
        #[serde(borrow, rename = "async")]
        background: Raw<'a>,
    }
    let details: ShellDetails = try_parse(details).unwrap_or_default();
    let mut take_last_line = |start: &str| {
        let (above, last) = text.rsplit_once('\n').unwrap_or(("", text));
        let value = last.strip_prefix(start)?.to_owned();
        text.truncate(above.trim_end_matches('\n').len());
        Some(value)
    };
    let stated = if failed { take_last_line("Command exited with code ") } else { None };
    take_last_line("Wall time: ");
    let succeeded = !failed && details.background.is_none();
    details.exit_code.or_else(|| stated?.parse().ok()).or(succeeded.then_some(0))
}

/// A search that Anthropic's servers ran for the model, or its result. omp keeps the vendor's own block.
pub(super) fn server_tool(block: Raw<'_>, out: &mut Out<'_>) {
    let block: Value = try_parse(block).unwrap_or_default();
    if let Some(tool) = block["name"].as_str() {
        let json = block["input"].to_string();
        out.tool_call(tool, block["id"].as_str(), readable::arguments(&json, &[])).with_input(json);
        return;
    }
    let pages = block["content"].as_array().into_iter().flatten();
    let lines: Vec<&str> = pages.flat_map(|page| [&page["title"], &page["url"]]).filter_map(Value::as_str).collect();
    let error = block["content"]["error_code"].as_str();
    out.tool_result(
        block["tool_use_id"].as_str(),
        error.map_or_else(|| lines.join("\n"), str::to_owned),
        error.is_some(),
    );
}
