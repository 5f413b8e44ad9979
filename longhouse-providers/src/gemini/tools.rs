//! Tool calls, their results, and the edits that they made. Qwen Code has kept these tools.

use longhouse_core::{Edit, EditAction, Output};
use serde::Deserialize;

use super::shell;
use crate::common::arguments::Arguments;
use crate::common::wire::{Raw, try_parse};
use crate::common::{git_branch, markup, readable};

const SHELL: &str = "run_shell_command";

/// A call's arguments as JSON text.
pub(crate) fn json(arguments: Raw<'_>) -> &str {
    arguments.map_or("{}", |json| json.get())
}

/// Whether [`ToolResult::emit`] makes use of this tool's arguments.
#[cfg(feature = "qwen")]
pub(crate) fn result_needs_arguments(tool: &str) -> bool {
    tool == SHELL || is_edit(tool)
}

fn is_edit(tool: &str) -> bool {
    matches!(tool, "write_file" | "replace" | "edit")
}

pub(crate) fn call<L>(tool: &str, id: Option<&str>, json: &str, out: &mut Output<'_, L>) {
    let event = out.tool_call(tool, id, readable::arguments(json, &[])).with_input(json);
    let argument = |name| Arguments::parse(json).get(name).map(str::to_owned);
    if tool == SHELL {
        event.command = argument("command");
    } else if tool == "read_file"
        && let Some(path) = argument("file_path").or_else(|| argument("absolute_path"))
    {
        event.reads(path);
    }
}

pub(crate) struct ToolResult<'a> {
    pub(crate) tool: &'a str,
    pub(crate) id: Option<&'a str>,
    /// The call's arguments, as JSON.
    pub(crate) arguments: &'a str,
    /// What the model was given.
    pub(crate) text: &'a str,
    /// What the person was shown.
    pub(crate) display: Raw<'a>,
    pub(crate) failed: bool,
}

/// What the person is shown of an edit.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ShownEdit {
    file_path: Option<String>,
    file_diff: String,
    /// Qwen Code stores a note in place of a long diff.
    file_diff_truncated: bool,
}

impl ToolResult<'_> {
    pub(crate) fn emit<L>(&self, out: &mut Output<'_, L>) {
        let wrapped = markup::leading(self.text, "untrusted_context").filter(|(_, rest)| rest.is_empty());
        let text = wrapped.map_or(self.text, |(text, _)| text.trim_matches('\n'));
        let (text, exit_code) = if self.tool == SHELL { shell::split_report(text) } else { (text.to_owned(), None) };
        if self.tool == SHELL {
            let arguments = Arguments::parse(self.arguments);
            let folder = arguments.get("dir_path").or(arguments.get("directory")).unwrap_or_default();
            git_branch::note(arguments.get("command").unwrap_or_default(), folder, &text, out.facts());
        }
        let event = out.tool_result(self.id, text, self.failed);
        event.denied = self.failed && self.text.contains(&format!("Tool \"{}\" was canceled by the user.", self.tool));
        event.tool = Some(self.tool.to_owned()).filter(|tool| !tool.is_empty());
        if let Some(code) = exit_code.filter(|code| *code != 0 || !self.failed) {
            event.exited(code);
        }
        if is_edit(self.tool)
            && !self.failed
            && let Some(edit) = self.edit()
        {
            out.file_change(self.id, edit);
        }
    }

    /// The diff that was shown is preferred, since the person or the CLI may have corrected the model's edit.
    fn edit(&self) -> Option<Edit> {
        let arguments = Arguments::parse(self.arguments);
        let shown: ShownEdit = try_parse(self.display).unwrap_or_default();
        let path = shown.file_path.as_deref().or(arguments.get("file_path"))?;
        let text = |name| arguments.get(name).unwrap_or_default();
        let is_new = ["Successfully created", "Created new file"].iter().any(|start| self.text.starts_with(start));
        let edit = match self.tool {
            _ if shown.file_diff.contains("\n@@ -") && !shown.file_diff_truncated => {
                Edit::from_diff(path, &shown.file_diff)
            }
            "write_file" if is_new => Edit::created(path, text("content")),
            "write_file" => Edit::overwritten(path, text("content")),
            _ => Edit::replacing(path, [(text("old_string"), text("new_string"))]),
        };
        Some(if is_new { edit.with_action(EditAction::Created) } else { edit })
    }
}
