//! Tool calls and their results. Most tools take a list, and answer with an outcome for each item.

use longhouse_core::Edit;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::decode::Out;
use super::message::Block;
use crate::common::wire::try_parse;
use crate::common::{apply_patch, git_branch, readable};

const SHELL: &str = "run_commands";
const MAX_OPEN_EDITS: usize = 64;

/// The id and arguments of each call that edits a file and has no result yet.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct OpenEdits(Vec<(Option<String>, Value)>);

pub(super) fn call(block: &Block<'_>, edits: &mut OpenEdits, out: &mut Out<'_>) {
    let json = block.input.map_or("{}", |json| json.get());
    let input: Value = try_parse(block.input).unwrap_or_default();
    let call = out.tool_call(&block.name, block.id.as_deref(), readable::arguments(json, &[])).with_input(json);
    match &*block.name {
        SHELL => call.command = Some(commands_in(&input).join("\n")).filter(|lines| !lines.is_empty()),
        "read_files" => paths_in(&input).into_iter().for_each(|path| _ = call.reads(path)),
        "editor" | "apply_patch" => {
            // A row can come again, in a new version.
            edits.0.retain(|(id, open)| (id, open) != (&block.id, &input));
            if edits.0.len() >= MAX_OPEN_EDITS {
                edits.0.remove(0);
            }
            edits.0.push((block.id.clone(), input));
        }
        _ => {}
    }
}

/// Cline accepts many shapes of input: one command or a list, each a line or a program with `args`.
fn commands_in(input: &Value) -> Vec<String> {
    match input {
        Value::String(line) => vec![line.clone()],
        Value::Array(items) => items.iter().flat_map(commands_in).collect(),
        Value::Object(fields) if fields.contains_key("args") => {
            vec![[commands_in(&input["command"]), commands_in(&input["args"])].concat().join(" ")]
        }
        _ => ["commands", "command", "cmd"].iter().filter_map(|name| input.get(name)).flat_map(commands_in).collect(),
    }
}

fn paths_in(input: &Value) -> Vec<&str> {
    let names = ["files", "file_paths", "paths", "path", "file_path"];
    match input {
        Value::String(path) => vec![path],
        Value::Array(items) => items.iter().flat_map(paths_in).collect(),
        _ => names.iter().filter_map(|name| input.get(name)).flat_map(paths_in).collect(),
    }
}

pub(super) fn result(block: &Block<'_>, edits: &mut OpenEdits, out: &mut Out<'_>) {
    let mut content: Value = try_parse(block.content).unwrap_or_default();
    // A single outcome is stored as JSON within a string.
    if let Some(inner @ Value::Object(_)) = content.as_str().and_then(|text| serde_json::from_str(text).ok()) {
        content = inner;
    }
    let outcomes = content.as_array().map_or(std::slice::from_ref(&content), Vec::as_slice);
    let failed = block.is_error || outcomes.iter().any(|outcome| outcome["success"] == false);
    let text = outcomes.iter().map(text_of).collect::<Vec<_>>().join("\n");
    let result = out.tool_result(block.id.as_deref(), text, failed);
    result.denied =
        failed && content["error"].as_str().is_some_and(|error| error.starts_with("User rejected the tool call"));
    result.tool = Some(block.name.clone()).filter(|name| !name.is_empty());
    if block.name == SHELL {
        result.exit_code = if failed { outcomes.iter().find_map(exit_code) } else { Some(0) };
        for outcome in outcomes {
            let [command, output] = ["query", "result"].map(|name| outcome[name].as_str().unwrap_or_default());
            git_branch::note(command, "", output, out.facts());
        }
    }
    let place = edits.0.iter().position(|(id, _)| *id == block.id);
    if let Some((_, input)) = place.map(|place| edits.0.remove(place)).filter(|_| !failed) {
        for edit in edits_of(&input, content["result"].as_str().unwrap_or_default()) {
            out.file_change(block.id.as_deref(), edit);
        }
    }
}

/// The text of an outcome, or of a block of content.
fn text_of(outcome: &Value) -> String {
    match outcome {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(text_of).collect::<Vec<_>>().join("\n"),
        Value::Null => String::new(),
        _ if outcome["type"] == "image" => "[image]".into(),
        _ if outcome["success"].is_boolean() && outcome.get("result").is_some() => {
            let result = text_of(&outcome["result"]);
            match outcome["error"].as_str().filter(|error| !result.contains(error)) {
                Some(error) => format!("{result}\n{error}").trim_start().to_owned(),
                None => result,
            }
        }
        _ => outcome["text"].as_str().map_or_else(|| readable::outline(&outcome.to_string()), str::to_owned),
    }
}

fn exit_code(outcome: &Value) -> Option<i64> {
    let (_, rest) = outcome["error"].as_str()?.split_once("Command exited with code ")?;
    rest.split_whitespace().next()?.parse().ok()
}

fn edits_of(input: &Value, result: &str) -> Vec<Edit> {
    if let Some(patch) = input.as_str().or(input["input"].as_str()) {
        return apply_patch::edits(patch);
    }
    let Some(path) = input["path"].as_str() else { return Vec::new() };
    let [before, after] = ["old_text", "new_text"].map(|name| input[name].as_str().unwrap_or_default());
    let is_new = result.starts_with("File created");
    vec![if is_new { Edit::created(path, after) } else { Edit::replacing(path, [(before, after)]) }]
}
