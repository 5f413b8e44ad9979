//! The model's own tool calls, which are remembered until their output comes.

use std::collections::VecDeque;

use longhouse_core::{Edit, Event};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::decode::Out;
use super::outcome::{Outcome, cell_handle, process_handle};
use super::script::Script;
use super::shell::command_line;
use crate::common::arguments::Arguments;
use crate::common::readable;

/// How a Fernet token begins. OpenAI's servers encrypt a subagent's task as one.
const FERNET_PREFIX: &str = "gAAAAA";
/// Arguments that only limit a call's time or output. They are kept in its input, but not in its text.
const LIMIT_ARGUMENTS: [&str; 4] = ["yield_time_ms", "max_output_tokens", "max_tokens", "timeout_ms"];
/// How many calls without an output, and how many running commands, are remembered.
const MAX_REMEMBERED: usize = 64;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct ToolCalls {
    /// The calls whose output is still to come, oldest first.
    open: VecDeque<Call>,
    /// The calls whose work outlived their output, each with its handle.
    running: VecDeque<(String, Call)>,
    /// Whether this file has the UI's reports of the commands that scripts run.
    pub(super) reports_commands: bool,
    /// Whether it has those of the patches that they apply.
    pub(super) reports_patches: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Call {
    pub(super) id: String,
    pub(super) work: Work,
    pub(super) reported: Reported,
}

/// What the UI's report has said of a call.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Reported {
    pub(super) failed: bool,
    pub(super) exit_code: Option<i64>,
    pub(super) reads: Vec<String>,
    /// The report has given the call's edits.
    pub(super) edits: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) enum Work {
    #[default]
    Other,
    Shell {
        command: String,
        folder: Option<String>,
    },
    Patch {
        patch: String,
        in_shell: bool,
    },
    Script(Script),
    /// It waits for the work that has this handle.
    Poll(String),
    Question,
    /// It starts or addresses a subagent, and is answered in JSON.
    Agent,
}

/// Adds a call that has JSON arguments.
pub(super) fn add<'o>(tool: &str, id: Option<&str>, json: &str, out: &'o mut Out<'_>) -> &'o mut Event {
    out.tool_call(tool, id, readable::arguments(json, &LIMIT_ARGUMENTS)).with_input(json)
}

/// Adds a command that a script ran, with its result.
pub(super) fn add_nested_command(id: &str, command: &str, outcome: Outcome, reads: Vec<String>, out: &mut Out<'_>) {
    let call = out.tool_call("exec_command", Some(id), format!("cmd: {command}"));
    call.with_input(json!({"cmd": command}).to_string()).runs(command).nested = true;
    for path in reads {
        call.reads(path);
    }
    add_result(Some(id), outcome, out).nested = true;
}

pub(super) fn add_nested_edits(id: &str, edits: impl IntoIterator<Item = Edit>, out: &mut Out<'_>) {
    for edit in edits {
        out.file_change(Some(id), edit).nested = true;
    }
}

pub(super) fn add_result<'o>(id: Option<&str>, outcome: Outcome, out: &'o mut Out<'_>) -> &'o mut Event {
    let denied = outcome.is_denial();
    let result = out.tool_result(id, outcome.text, outcome.failed);
    result.denied = denied;
    match outcome.exit_code {
        Some(code) => result.exited(code),
        None => result,
    }
}

impl ToolCalls {
    /// Adds a call of a tool that takes JSON.
    pub(super) fn add_function_call(&mut self, tool: &str, id: Option<&str>, json: &str, out: &mut Out<'_>) {
        let arguments = Arguments::parse(json);
        let first = |names: &[&str]| names.iter().find_map(|name| arguments.get(name));
        let call = add(tool, id, json, out);
        if let Some(encrypted) = arguments.get("message").filter(|message| message.starts_with(FERNET_PREFIX)) {
            call.text = call.text.replace(encrypted, "[encrypted]");
        }
        let work = match tool {
            "exec_command" | "shell" | "shell_command" | "local_shell" | "container.exec"
                if let Some(written) = first(&["cmd", "command"]) =>
            {
                let command = command_line(written);
                let folder = first(&["workdir", "working_directory"]);
                if command != written {
                    call.text = format!("command: {command}");
                }
                call.runs(&command);
                match serde_json::from_str::<[String; 2]>(written) {
                    Ok([program, patch]) if program == "apply_patch" => Work::Patch { patch, in_shell: true },
                    _ => Work::Shell { command, folder: folder.map(str::to_owned) },
                }
            }
            "apply_patch" if let Some(patch) = first(&["input", "patch", ""]) => {
                Work::Patch { patch: patch.to_owned(), in_shell: false }
            }
            "write_stdin" if let Some(process) = arguments.get("session_id") => Work::Poll(process_handle(process)),
            "wait" if let Some(cell) = arguments.get("cell_id") => Work::Poll(cell_handle(cell)),
            "view_image" | "read_file" if let Some(path) = first(&["path", "file_path"]) => {
                call.reads(path);
                Work::Other
            }
            "request_user_input" => Work::Question,
            "wait" | "send_input" | "list_agents" => Work::Agent,
            _ if tool.ends_with("_agent") => Work::Agent,
            _ => Work::Other,
        };
        self.open(id, work);
    }

    /// Adds a call of a tool that takes plain text: a patch or a script.
    pub(super) fn add_custom_call(&mut self, tool: &str, id: Option<&str>, input: &str, out: &mut Out<'_>) {
        out.tool_call(tool, id, input).with_input(input);
        let work = match tool {
            "apply_patch" => Work::Patch { patch: input.to_owned(), in_shell: false },
            "exec" if self.reports_commands && self.reports_patches => Work::Script(Script::default()),
            "exec" => Work::Script(Script::parse(input)),
            _ => Work::Other,
        };
        self.open(id, work);
    }

    fn open(&mut self, id: Option<&str>, work: Work) {
        let Some(id) = id else { return };
        self.open.retain(|call| call.id != id);
        push_bounded(&mut self.open, Call { id: id.to_owned(), work, reported: Reported::default() });
    }

    /// The call of this id whose output is still to come.
    pub(super) fn awaiting(&mut self, id: &str) -> Option<&mut Call> {
        self.open.iter_mut().find(|call| call.id == id)
    }

    /// Removes and returns the call that an output with this id answers.
    pub(super) fn take_open(&mut self, id: &str) -> Option<Call> {
        let position = self.open.iter().position(|call| call.id == id)?;
        self.open.remove(position)
    }

    /// Keeps what a report says for an output whose call is not in the file.
    pub(super) fn keep_report(&mut self, id: &str, reported: Reported) {
        if (reported.failed || !reported.reads.is_empty()) && self.open.len() < MAX_REMEMBERED {
            self.open.push_front(Call { id: id.to_owned(), work: Work::Other, reported });
        }
    }

    /// The last call, if it is a script that has not ended.
    pub(super) fn open_script(&mut self) -> Option<&mut Call> {
        self.open.back_mut().filter(|call| matches!(call.work, Work::Script(_)))
    }

    /// Whether the command of this call is still running, though the call has had its output.
    pub(super) fn is_running(&self, id: &str) -> bool {
        self.running.iter().any(|(_, call)| call.id == id)
    }

    /// Whether a later call is now waiting for the running command of this one.
    pub(super) fn is_polled(&self, id: &str) -> bool {
        let Some((handle, _)) = self.running.iter().find(|(_, call)| call.id == id) else { return false };
        self.open.iter().any(|call| matches!(&call.work, Work::Poll(polled) if polled == handle))
    }

    pub(super) fn note_running(&mut self, handle: String, call: Call) {
        self.take_running(&handle);
        push_bounded(&mut self.running, (handle, call));
    }

    pub(super) fn take_running(&mut self, handle: &str) -> Option<Call> {
        let position = self.running.iter().position(|(held, _)| held == handle)?;
        self.running.remove(position).map(|(_, call)| call)
    }
}

fn push_bounded<T>(queue: &mut VecDeque<T>, item: T) {
    if queue.len() >= MAX_REMEMBERED {
        queue.pop_front();
    }
    queue.push_back(item);
}
