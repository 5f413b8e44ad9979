//! Tool calls and their results. A result says only whether the call worked, so an edit comes from its arguments.

use camino::Utf8Path;
use longhouse_core::Edit;
use serde::{Deserialize, Serialize};

use super::decode::Out;
use crate::common::arguments::Arguments;
use crate::common::{git_branch, readable};

/// Ends the output of a command that failed, with the code and a full stop after it.
const FAILURE: &str = "Command failed with exit code: ";

/// Bounds the diff of one passage that was replaced many times.
const MAX_DIFF_BYTES: usize = 1 << 20;

/// What the results of the current step need to know.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Step {
    calls: Vec<OpenCall>,
    /// Files that did not exist when a call was about to write them.
    absent: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct OpenCall {
    id: Option<String>,
    tool: String,
    arguments: String,
}

const DENIAL: &str = "\" was not run because the user rejected the approval request";

impl Step {
    pub(super) fn note_absent(&mut self, path: String) {
        self.absent.push(path);
    }

    pub(super) fn call(&mut self, tool: Option<&str>, id: Option<&str>, json: Option<&str>, out: &mut Out<'_>) {
        let (tool, json) = (tool.unwrap_or_default(), json.unwrap_or("{}"));
        let arguments = Arguments::parse(json);
        let call = out.tool_call(tool, id, readable::arguments(json, &[])).with_input(json);
        match (tool, arguments.get("path")) {
            ("Read" | "ReadMediaFile", Some(path)) => _ = call.reads(path),
            ("Bash", _) => call.command = arguments.get("command").map(str::to_owned),
            _ => {}
        }
        if matches!(tool, "Bash" | "Edit" | "Write") {
            self.calls.push(OpenCall { id: id.map(str::to_owned), tool: tool.to_owned(), arguments: json.to_owned() });
        }
    }

    pub(super) fn result(&mut self, id: Option<&str>, output: String, failed: bool, out: &mut Out<'_>) {
        let place = self.calls.iter().position(|call| call.id.as_deref() == id);
        let denied = failed && output.starts_with("Tool \"") && output.contains(DENIAL);
        let Some(call) = place.map(|place| self.calls.remove(place)).filter(|_| !denied) else {
            out.tool_result(id, output, failed).denied = denied;
            return;
        };
        let arguments = Arguments::parse(&call.arguments);
        if call.tool == "Bash" {
            let [command, folder] = ["command", "cwd"].map(|name| arguments.get(name).unwrap_or_default());
            git_branch::note(command, folder, &output, out.facts());
            let code = exit_code(&output, failed);
            out.tool_result(id, output, failed).exit_code = code;
            return;
        }
        let edit = self.edit(&call.tool, &arguments, &output).filter(|_| !failed);
        out.tool_result(id, output, failed);
        if let Some(edit) = edit {
            out.file_change(id, edit);
        }
    }

    fn edit(&self, tool: &str, arguments: &Arguments<'_>, output: &str) -> Option<Edit> {
        let path = arguments.get("path")?;
        if tool == "Edit" {
            let stated = output.strip_prefix("Replaced ").and_then(|rest| rest.split(' ').next()?.parse().ok());
            let passage = (arguments.get("old_string")?, arguments.get("new_string")?);
            let count = stated.unwrap_or(1).min(MAX_DIFF_BYTES / (passage.0.len() + passage.1.len() + 32)).max(1);
            return Some(Edit::replacing(path, std::iter::repeat_n(passage, count)));
        }
        let content = arguments.get("content")?;
        // The path on record is relative to the session's folder where it can be.
        let is_new = self.absent.iter().any(|absent| Utf8Path::new(path).ends_with(absent));
        Some(match arguments.get("mode") {
            _ if is_new => Edit::created(path, content),
            Some("append") => Edit::replacing(path, [("", content)]),
            _ => Edit::overwritten(path, content),
        })
    }
}

/// A command that was stopped has no exit code, and nor has one that goes on as a background task.
fn exit_code(output: &str, failed: bool) -> Option<i64> {
    if failed {
        return output.rsplit_once(FAILURE)?.1.split('.').next()?.parse().ok();
    }
    (!output.starts_with("task_id: ")).then_some(0)
}
