//! What Cursor's tools do to files, and how they start subagents. Their names vary with the model.

use longhouse_core::{Edit, Event, NativeId};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Out;
use crate::common::arguments::Arguments;
use crate::common::{apply_patch, readable};

const PATH_ARGUMENTS: [&str; 5] = ["path", "file_path", "target_file", "target_notebook", "relative_workspace_path"];

/// Each call of this turn that sets out to change files: its id, and the edits that it will have made if it succeeds.
pub(super) type PendingEdits = Vec<(String, Vec<Edit>)>;

pub(super) struct Call<'a> {
    name: &'a str,
    json: &'a str,
    arguments: Arguments<'a>,
}

impl<'a> Call<'a> {
    pub(super) fn new(name: Option<&'a str>, arguments: Option<&'a RawValue>) -> Self {
        let json = arguments.map_or("{}", RawValue::get);
        Self { name: name.unwrap_or("unknown"), json, arguments: Arguments::parse(json) }
    }

    pub(super) fn emit<'o>(&self, id: Option<&str>, out: &'o mut Out<'_>) -> &'o mut Event {
        let event = out.tool_call(self.name, id, readable::arguments(self.json, &[])).with_input(self.json);
        match &*normalised_name(self.name) {
            "read" | "readfile" if let Some(path) = self.path() => event.reads(path),
            _ if is_shell(self.name)
                && let Some(command) = self.arguments.get("command") =>
            {
                event.runs(command)
            }
            _ => event,
        }
    }

    /// The edits that it sets out to make.
    pub(super) fn edits(&self) -> Vec<Edit> {
        let first = |names: &[&str]| names.iter().find_map(|name| self.arguments.get(name));
        let edit = match (&*normalised_name(self.name), self.path()) {
            ("applypatch", _) => return apply_patch::edits(first(&["", "patch", "input"]).unwrap_or_default()),
            ("write" | "writefile", Some(path)) => match first(&["contents", "content", "fileText"]) {
                Some(content) => Edit::overwritten(path, content),
                None => Edit::unrecorded(path),
            },
            ("delete" | "deletefile", Some(path)) => Edit::deleted(path, None),
            (
                "strreplace" | "multistrreplace" | "searchreplace" | "edit" | "multiedit" | "editfile" | "editnotebook",
                Some(path),
            ) => self.replacement(path),
            _ => return Vec::new(),
        };
        vec![edit]
    }

    fn replacement(&self, path: &str) -> Edit {
        #[derive(Deserialize)]
        struct Replacement {
            old_string: String,
            new_string: String,
        }
        let single = self.arguments.get("old_string").zip(self.arguments.get("new_string"));
        let listed = self.arguments.get("edits").and_then(|json| serde_json::from_str(json).ok());
        let listed: Vec<Replacement> = listed.unwrap_or_default();
        if single.is_none() && listed.is_empty() {
            return Edit::unrecorded(path);
        }
        Edit::replacing(path, listed.iter().map(|one| (&*one.old_string, &*one.new_string)).chain(single))
    }

    /// The task that it gives to a subagent.
    pub(super) fn task(&self) -> Option<&str> {
        self.arguments.get("prompt").filter(|_| starts_subagent(self.name))
    }

    fn path(&self) -> Option<&str> {
        PATH_ARGUMENTS.iter().find_map(|name| self.arguments.get(name))
    }
}

/// A tool's name without its spelling, which is `ReadFile` for one model and `read_file` for another.
fn normalised_name(tool: &str) -> String {
    tool.trim_end_matches("_v2").replace('_', "").to_ascii_lowercase()
}

fn is_shell(tool: &str) -> bool {
    matches!(&*normalised_name(tool), "shell" | "bash" | "runterminalcmd" | "runterminalcommand")
}

/// Adds a result. That of a command loses its header, which gives the exit code unless one is known.
pub(super) fn add_result<'o>(
    id: Option<&str>,
    tool: Option<&str>,
    text: &str,
    failed: bool,
    exit_code: Option<i64>,
    out: &'o mut Out<'_>,
) -> &'o mut Event {
    let end = command_end(text).filter(|_| tool.is_none_or(is_shell));
    let result = out.tool_result(id, end.map_or(text, |(_, output)| output), failed);
    result.tool = tool.map(str::to_owned);
    if let Some(code) = exit_code.or(end.map(|(code, _)| code)) {
        result.exited(code);
    }
    result
}

/// The exit code and the output in the result of a command that has ended.
fn command_end(result: &str) -> Option<(i64, &str)> {
    let rest = result.strip_prefix("Exit code: ")?;
    let (code, rest) = rest.split_once('\n').unwrap_or((rest, ""));
    let output = rest.trim_start().strip_prefix("Command output:").unwrap_or(rest).trim_start_matches('\n');
    // Cursor's notes on the shell's state follow the fence.
    let fenced = output.strip_prefix("```\n").and_then(|rest| rest.rsplit_once("```"));
    Some((code.trim().parse().ok()?, fenced.map_or(output, |(output, _)| output)))
}

/// The subagent that a tool's result names on its last line.
pub(super) fn subagent_in(tool: &str, result: &str) -> Option<NativeId> {
    let named = result.trim_end().lines().next_back()?.strip_prefix("Agent ID: ").filter(|_| starts_subagent(tool))?;
    named.split_whitespace().next().map(NativeId::new)
}

fn starts_subagent(tool: &str) -> bool {
    matches!(tool, "Task" | "Subagent")
}
