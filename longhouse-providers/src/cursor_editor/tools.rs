//! A message's tool call, which holds its result too. Its arguments, result and error are JSON within text.

use std::fmt::Write;

use longhouse_core::Edit;
use serde_json::Value;

use super::decode::Out;
use crate::common::json::{self, list, text};
use crate::common::readable;

const EDITORS: [&str; 5] = ["edit_file", "edit_file_v2", "search_replace", "write", "apply_patch"];
/// Arguments that say nothing, or that the edit which follows shows better.
const UNSHOWN: &[&str] = &[
    "toolCallId",
    "noCodeblock",
    "cloudAgentEdit",
    "code_edit",
    "contents",
    "old_string",
    "new_string",
    "streamingContent",
];

pub(super) fn decode(call: &Value, out: &mut Out<'_>) {
    let Some(tool) = call["name"].as_str() else { return };
    let id = call["toolCallId"].as_str();
    let field = |name: &str| json::parse(text(&call[name]).as_bytes()).unwrap_or_default();
    let (parameters, result) = (field("params"), field("result"));
    // `rawArgs` is what the model wrote, where that was kept, and `params` what Cursor made of it.
    let is_usable = |name: &&str| field(name).as_object().is_some_and(|arguments| !arguments.is_empty());
    // A call that is still being written has no arguments yet.
    let Some(arguments) = ["rawArgs", "params"]
        .into_iter()
        .find(is_usable)
        .map(|name| text(&call[name]))
        .or((call["status"] != "loading").then_some("{}"))
    else {
        return;
    };
    let command = parameters["command"].as_str().filter(|_| tool.starts_with("run_terminal"));
    let path = parameters["relativeWorkspacePath"].as_str().or(parameters["targetFile"].as_str());
    let event = out.tool_call(tool, id, command.map_or_else(|| readable::arguments(arguments, UNSHOWN), str::to_owned));
    event.with_input(arguments);
    if let Some(command) = command {
        event.runs(command);
    }
    if let Some(path) = path.filter(|_| tool.starts_with("read_file")) {
        event.reads(path);
    }

    let error = field("error");
    let failure = match text(&call["status"]) {
        _ if result["rejected"] == true || call["userDecision"] == "rejected" => Some("Rejected"),
        "cancelled" => Some("Cancelled"),
        "error" => Some(
            error["modelVisibleErrorMessage"]
                .as_str()
                .or(error["clientVisibleErrorMessage"].as_str())
                .unwrap_or("Failed"),
        ),
        "completed" => None,
        _ => return,
    };
    if let Some(failure) = failure {
        out.tool_result(id, failure, true);
        return;
    }
    let is_edit = EDITORS.contains(&tool);
    let output =
        match ["output", "contents", "markdown", "resultForModel"].iter().find_map(|name| result[name].as_str()) {
            Some(output) => output.to_owned(),
            None if is_edit || command.is_some() || result.is_null() => String::new(),
            None => readable::outline(text(&call["result"])),
        };
    let event = out.tool_result(id, output, false);
    if let Some(code) = result["exitCodeV2"].as_i64().or(result["exitCode"].as_i64()) {
        event.exited(code);
    }
    match path {
        Some(path) if is_edit => {
            let diff = diff_of_result(&result).or_else(|| diff_for_review(&call["additionalData"]));
            out.file_change(id, diff.map_or_else(|| Edit::unrecorded(path), |diff| Edit::from_diff(path, &diff)));
        }
        Some(path) if tool == "delete_file" => {
            out.file_change(id, Edit::deleted(path, None));
        }
        _ => {}
    }
}

/// Each line of a chunk has a space after its sign.
fn diff_of_result(result: &Value) -> Option<String> {
    let mut diff = String::new();
    for chunk in list(&result["diff"]["chunks"]) {
        let number = |name: &str| chunk[name].as_u64().unwrap_or(0);
        let (old, new) = ((number("oldStart"), number("oldLines")), (number("newStart"), number("newLines")));
        let _ = writeln!(diff, "@@ -{},{} +{},{} @@", old.0, old.1, new.0, new.1);
        for line in text(&chunk["diffString"]).split('\n') {
            let _ = writeln!(diff, "{}{}", line.get(..1).unwrap_or(" "), line.get(2..).unwrap_or_default());
        }
    }
    (!diff.is_empty()).then_some(diff)
}

/// Later releases keep a file's two versions under keys of their own, and mostly also the lines that were shown.
fn diff_for_review(data: &Value) -> Option<String> {
    let line = |line: &Value| {
        let sign = match text(&line["type"]) {
            "added" => '+',
            "removed" | "deleted" => '-',
            _ => ' ',
        };
        format!("{sign}{}\n", text(&line["content"]))
    };
    let lines: String = list(&data["precomputedDiff"]["lines"]).iter().map(line).collect();
    (!lines.is_empty()).then(|| format!("@@\n{lines}"))
}
