//! Tool calls, their results, and the edits that they made.

use std::collections::HashSet;

use longhouse_core::Edit;
use serde_json::Value;

use super::decode::Out;
use crate::common::json::{self, list, text};
use crate::common::{apply_patch, readable};

/// The kind of a response's part that shows a call.
pub(super) const INVOCATION: &str = "toolInvocationSerialized";
const TERMINAL: &str = "run_in_terminal";
/// Arguments that the edit which follows shows better.
const CONTENT: &[&str] = &["content", "oldString", "newString", "replacements", "input", "code"];

/// A call as the model made it. `results` are those of its request, by id, and `parts` what the chat view showed.
pub(super) fn recorded_call(call: &Value, results: &Value, parts: &[Value], out: &mut Out<'_>) {
    let (id, tool, raw) = (text(&call["id"]), text(&call["name"]), text(&call["arguments"]));
    let arguments = json::parse(raw.as_bytes()).unwrap_or_default();
    let command = arguments["command"].as_str().filter(|_| tool == TERMINAL);
    let edits = edits(tool, &arguments);
    let omitted = if edits.is_empty() { &[] } else { CONTENT };
    let event = out.tool_call(tool, Some(id), command.map_or_else(|| readable::arguments(raw, omitted), str::to_owned));
    if arguments.is_object() {
        event.with_input(raw);
    }
    if let Some(command) = command {
        event.runs(command);
    }
    if let Some(path) = arguments["filePath"].as_str().filter(|_| tool == "read_file") {
        event.reads(path);
    }

    let Some(result) = results.get(id) else { return };
    let mut output = String::new();
    list(&result["content"]).iter().for_each(|content| collect_text(&content["value"], &mut output));
    let failed = output.starts_with("ERROR") || !edits.is_empty() && has_edit_failed(&output);
    // The chat view has the call under the model's own id, without VS Code's suffix.
    let own_id = id.split("__vscode-").next().unwrap_or(id);
    let terminal = command.and_then(|_| parts.iter().find(|part| part["toolCallId"] == own_id));
    let stated = command.and_then(|_| output.trim_end().rsplit_once("Command exited with code ")?.1.parse().ok());
    let event = out.tool_result(Some(id), output, failed);
    if let Some(code) = terminal.and_then(exit_code).or(stated) {
        event.exited(code);
    }
    for edit in edits.into_iter().filter(|_| !failed) {
        out.file_change(Some(id), edit);
    }
}

/// A call of which only the chat view's part was stored, as while its request runs.
pub(super) fn shown_call(part: &Value, out: &mut Out<'_>) {
    let id = part["toolCallId"].as_str();
    let data = &part["toolSpecificData"];
    let command = data["commandLine"]["original"].as_str().or(data["command"].as_str());
    let message = part["invocationMessage"].as_str().unwrap_or(text(&part["invocationMessage"]["value"]));
    let event = out.tool_call(text(&part["toolId"]), id, command.unwrap_or(message));
    if let Some(command) = command {
        event.runs(command);
    }
    if let Some(code) = exit_code(part) {
        out.tool_result(id, text(&data["terminalCommandOutput"]["text"]), false).exited(code);
    }
}

/// Adds the files that the chat view shows as edited, and that no call accounts for.
pub(super) fn other_edits(parts: &[Value], out: &mut Out<'_>) {
    let known = out.events().iter().filter_map(|event| Some(event.edit.as_ref()?.path.clone()));
    let mut known: HashSet<String> = known.collect();
    for part in parts.iter().filter(|part| part["kind"] == "textEditGroup") {
        let path = part["uri"]["fsPath"].as_str().unwrap_or(text(&part["uri"]["path"]));
        if !path.is_empty() && known.insert(path.to_owned()) {
            out.file_change(None, Edit::unrecorded(path));
        }
    }
}

fn exit_code(part: &Value) -> Option<i64> {
    part["toolSpecificData"]["terminalCommandState"]["exitCode"].as_i64()
}

/// What a call does to files if it succeeds.
fn edits(tool: &str, arguments: &Value) -> Vec<Edit> {
    let replacing =
        |it: &Value| Edit::replacing(text(&it["filePath"]), [(text(&it["oldString"]), text(&it["newString"]))]);
    let mut edits = match tool {
        "create_file" => vec![Edit::created(text(&arguments["filePath"]), text(&arguments["content"]))],
        "replace_string_in_file" => vec![replacing(arguments)],
        "multi_replace_string_in_file" => list(&arguments["replacements"]).iter().map(replacing).collect(),
        "apply_patch" => apply_patch::edits(text(&arguments["input"])),
        "insert_edit_into_file" => vec![Edit::unrecorded(text(&arguments["filePath"]))],
        _ => Vec::new(),
    };
    edits.retain(|edit| !edit.path.is_empty());
    edits
}

/// No field says so.
fn has_edit_failed(output: &str) -> bool {
    let first_line = output.lines().next().unwrap_or_default();
    !first_line.contains("successfully") && ["failed", "cancelled", "skip"].iter().any(|sign| first_line.contains(sign))
}

/// A result is a text, or the tree of elements from which the model's input was rendered.
fn collect_text(node: &Value, output: &mut String) {
    if node["lineBreakBefore"] == true && !output.is_empty() && !output.ends_with('\n') {
        output.push('\n');
    }
    output.push_str(node.as_str().unwrap_or(text(&node["text"])));
    node.get("node").into_iter().chain(list(&node["children"])).for_each(|child| collect_text(child, output));
}
