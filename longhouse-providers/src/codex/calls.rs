//! The model's own tool calls, and what each leaves for its output to settle.

use std::collections::VecDeque;

use longhouse_core::{Edit, Event, EventKind};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::decode::{Mark, Out};
use super::outcome::{Outcome, cell_handle, process_handle};
use super::patches;
use super::script::{self, Script};
use crate::common::apply_patch;
use crate::common::arguments::Arguments;
use crate::common::readable::{self, Fields};

/// How a Fernet token begins. OpenAI's servers seal a subagent's task in one.
const SEALED: &str = "gAAAAA";
/// Arguments that only tune how a call waits. They are kept in its input, but not in its text.
const TUNING: [&str; 4] = ["yield_time_ms", "max_output_tokens", "max_tokens", "timeout_ms"];
/// How many calls without an output, and how many running commands, are remembered.
const MAX_REMEMBERED: usize = 64;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Calls {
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
    id: String,
    work: Work,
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
enum Work {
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
    out.tool_call(tool, id, readable::arguments(json, &TUNING)).with_input(json)
}

/// Adds a command that a script ran, with its result.
pub(super) fn add_nested_command(id: &str, command: &str, outcome: Outcome, reads: Vec<String>, out: &mut Out<'_>) {
    let call = out.tool_call("exec_command", Some(id), format!("cmd: {command}"));
    call.with_input(json!({"cmd": command}).to_string()).runs(command).nested = true;
    reads.into_iter().for_each(|path| _ = call.reads(path));
    add_result(Some(id), outcome, out).nested = true;
}

pub(super) fn add_nested_edits(id: &str, edits: impl IntoIterator<Item = Edit>, out: &mut Out<'_>) {
    edits.into_iter().for_each(|edit| out.file_change(Some(id), edit).nested = true);
}

pub(super) fn add_result<'o>(id: Option<&str>, outcome: Outcome, out: &'o mut Out<'_>) -> &'o mut Event {
    let result = out.tool_result(id, outcome.text, outcome.failed);
    match outcome.exit_code {
        Some(code) => result.exited(code),
        None => result,
    }
}

/// A command that is a string, or a program and its arguments. A shell's own invocation is left off.
pub(super) fn command_line(command: &str) -> String {
    let words = command.starts_with('[').then(|| serde_json::from_str::<Vec<String>>(command).ok()).flatten();
    match words.as_deref() {
        None => command.to_owned(),
        Some([shell, .., flag, script]) if is_shell(shell) && matches!(&**flag, "-lc" | "-c" | "-Command" | "/c") => {
            script.clone()
        }
        Some(words) => words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" "),
    }
}

fn is_shell(program: &str) -> bool {
    let name = program.rsplit(['/', '\\']).next().unwrap_or(program).trim_end_matches(".exe");
    matches!(name, "bash" | "zsh" | "sh" | "dash" | "ksh" | "fish" | "pwsh" | "powershell" | "cmd")
}

fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=:,+@%".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

impl Calls {
    /// Adds a call of a tool that takes JSON.
    pub(super) fn function(&mut self, tool: &str, id: Option<&str>, json: &str, out: &mut Out<'_>) {
        let arguments = Arguments::parse(json);
        let first = |names: &[&str]| names.iter().find_map(|name| arguments.get(name));
        let call = add(tool, id, json, out);
        if let Some(sealed) = arguments.get("message").filter(|message| message.starts_with(SEALED)) {
            call.text = call.text.replace(sealed, "[encrypted]");
        }
        let work = match tool {
            "exec_command" | "shell" | "shell_command" | "local_shell" | "container.exec"
                if let Some(written) = first(&["cmd", "command"]) =>
            {
                let (command, folder) = (command_line(written), first(&["workdir", "working_directory"]));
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
    pub(super) fn freeform(&mut self, tool: &str, id: Option<&str>, input: &str, out: &mut Out<'_>) {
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
        remember(&mut self.open, Call { id: id.to_owned(), work, reported: Reported::default() });
    }

    /// The call of this id whose output is still to come.
    pub(super) fn awaiting(&mut self, id: &str) -> Option<&mut Call> {
        self.open.iter_mut().find(|call| call.id == id)
    }

    /// Keeps what a report says for an output whose call is not in the file.
    pub(super) fn hold(&mut self, id: &str, reported: Reported) {
        if (reported.failed || !reported.reads.is_empty()) && self.open.len() < MAX_REMEMBERED {
            self.open.push_front(Call { id: id.to_owned(), work: Work::Other, reported });
        }
    }

    /// The last call, if it is a script that has not ended.
    pub(super) fn open_script(&mut self) -> Option<&mut Call> {
        self.open.back_mut().filter(|call| matches!(call.work, Work::Script(_)))
    }

    /// If the command of this call outlived its output: whether a later call is waiting for it now.
    pub(super) fn is_polled(&self, id: &str) -> Option<bool> {
        let (handle, _) = self.running.iter().find(|(_, call)| call.id == id)?;
        Some(self.open.iter().any(|call| matches!(&call.work, Work::Poll(polled) if polled == handle)))
    }

    /// Adds a call's output, and the edits that it proves.
    pub(super) fn answer(&mut self, id: Option<&str>, output: String, out: &mut Out<'_>) -> Mark {
        let place = self.open.iter().position(|call| Some(call.id.as_str()) == id);
        let mut call = place.and_then(|place| self.open.remove(place)).unwrap_or_default();
        let mut outcome = Outcome::of(output);
        outcome.failed |= call.reported.failed;
        outcome.exit_code = outcome.exit_code.or(call.reported.exit_code);
        // The output of a poll goes on from that of the call which began the work.
        if let Work::Poll(handle) = &call.work
            && let Some(began) = self.take_running(handle)
        {
            // A poll that fails leaves the command running.
            if outcome.failed && outcome.exit_code.is_none() && matches!(began.work, Work::Shell { .. }) {
                outcome.running = Some(handle.clone());
            }
            call = began;
        }
        let ended = outcome.exit_code.filter(|_| Some(call.id.as_str()) != id && !call.id.is_empty());
        let mut mark = ended.map_or(Mark::None, |exit_code| Mark::EndPolled { call_id: call.id.clone(), exit_code });
        let running = outcome.running.take();
        let reads = std::mem::take(&mut call.reported.reads);

        let (mut command, mut edits, mut typed) = (None, Vec::new(), Vec::new());
        match &call.work {
            Work::Shell { command: line, folder } => {
                command = Some(line.clone()).filter(|_| ended.is_some());
                edits = patches::applied_in_shell(line, folder.as_deref(), &outcome.text);
            }
            Work::Patch { patch, in_shell } => {
                let exit_code = outcome.exit_code;
                outcome.exit_code = exit_code.filter(|_| *in_shell);
                outcome.failed |= exit_code.is_some_and(|code| code != 0);
                let applied = exit_code == Some(0) || patches::listed(&outcome.text).next().is_some();
                if applied && !call.reported.edits {
                    edits = apply_patch::edits(patch);
                }
            }
            Work::Script(script) => {
                let ended = running.is_none();
                (command, edits) = self.finish_script(&call, script, ended, &mut outcome, &mut mark, out);
            }
            Work::Question if let Some((text, notes)) = answers(&outcome.text) => (outcome.text, typed) = (text, notes),
            Work::Agent if outcome.text.starts_with('{') => outcome.text = readable::outline(&outcome.text),
            _ if let Some(text) = text_blocks(&outcome.text) => outcome.text = text,
            _ => {}
        }

        // An interrupt ends only the wait for a command. The command goes on, and has not failed.
        let runs_commands = matches!(call.work, Work::Shell { .. } | Work::Script(_));
        if runs_commands && outcome.exit_code.is_none() && outcome.text.starts_with(super::outcome::ABORTED) {
            outcome.failed = call.reported.failed;
        }

        let result = add_result(id, outcome, out);
        result.command = command;
        reads.into_iter().for_each(|path| _ = result.reads(path));
        edits.into_iter().filter(|_| !call.reported.edits).for_each(|edit| _ = out.file_change(id, edit));
        typed.into_iter().for_each(|note| _ = out.event(EventKind::Prompt, note));
        if let Some(handle) = running {
            self.note_running(handle, call);
        }
        mark
    }

    /// Unpacks what a script printed. Where the file has no reports of its commands or patches, they
    /// are taken from its source. Returns the command and the edits of the script's own result.
    fn finish_script(
        &mut self,
        call: &Call,
        script: &Script,
        ended: bool,
        outcome: &mut Outcome,
        mark: &mut Mark,
        out: &mut Out<'_>,
    ) -> (Option<String>, Vec<Edit>) {
        let (id, patch_reported) = (call.id.as_str(), call.reported.edits);
        let (text, results) = script::unpack(&outcome.text);
        outcome.text = text;
        let mut edits = Vec::new();
        // A patch that does not apply throws, and so fails the script unless it is caught.
        if ended && !self.reports_patches && !outcome.failed && !outcome.text.contains("verification failed") {
            edits.extend(script.patches.iter().flat_map(|patch| apply_patch::edits(patch)));
        }
        // Codex reports a command that is only a patch as that patch.
        let is_patch = |command: &String| command.contains(apply_patch::BEGIN);
        let reported_as_patch = patch_reported && script.commands.iter().all(is_patch) && !script.commands.is_empty();
        if self.reports_commands || reported_as_patch {
            return (None, edits);
        }
        let all_ended = results.iter().all(|result| result.exit_code.is_some());
        if ended && all_ended && script.polls.is_none() && results.len() == script.commands.len() {
            for (number, (command, result)) in script.commands.iter().zip(results).enumerate() {
                let id = format!("{id}/{number}");
                let edits = patches::applied_in_shell(command, None, &result.text);
                add_nested_command(&id, command, result, Vec::new(), out);
                add_nested_edits(&id, edits.into_iter().filter(|_| !patch_reported), out);
            }
            return (None, edits);
        }

        // The results cannot be matched to commands, so the script stands for them all.
        let codes = || results.iter().filter_map(|result| result.exit_code);
        outcome.exit_code = codes().find(|code| *code != 0).or(codes().next());
        let mut command = Some(script.commands.join("\n")).filter(|command| ended && !command.is_empty());
        edits.extend(command.iter().flat_map(|command| patches::applied_in_shell(command, None, &outcome.text)));
        if let Some(handle) = results.last().and_then(|result| result.running.clone()) {
            if let Some(command) = command.clone() {
                let work = Work::Shell { command, folder: None };
                self.note_running(handle, Call { id: id.to_owned(), work, reported: Reported::default() });
            }
        } else if let Some(exit_code) = outcome.exit_code
            && let Some(began) = script.polls.as_ref().and_then(|handle| self.take_running(handle))
            && let Work::Shell { command: line, .. } = began.work
        {
            command = command.or(Some(line));
            *mark = Mark::EndPolled { call_id: began.id, exit_code };
        }
        (command, edits)
    }

    fn note_running(&mut self, handle: String, call: Call) {
        self.take_running(&handle);
        remember(&mut self.running, (handle, call));
    }

    fn take_running(&mut self, handle: &str) -> Option<Call> {
        let place = self.running.iter().position(|(held, _)| held == handle)?;
        self.running.remove(place).map(|(_, call)| call)
    }
}

fn remember<T>(queue: &mut VecDeque<T>, item: T) {
    if queue.len() >= MAX_REMEMBERED {
        queue.pop_front();
    }
    queue.push_back(item);
}

/// The answers to `request_user_input`, a line for each question, and the notes that the person typed.
fn answers(json: &str) -> Option<(String, Vec<String>)> {
    #[derive(Deserialize)]
    struct Answered<T> {
        answers: T,
    }
    let (mut lines, mut notes) = (Vec::new(), Vec::new());
    for (question, given) in serde_json::from_str::<Answered<Fields>>(json).ok()?.answers.0 {
        let given = Answered::<Vec<String>>::deserialize(given).ok()?.answers;
        notes.extend(given.iter().filter_map(|answer| answer.strip_prefix("user_note: ")).map(str::to_owned));
        let given: Vec<_> = given.iter().map(|answer| answer.trim_start_matches("user_note: ")).collect();
        lines.push(format!("{}: {}", &*question, given.join("; ")));
    }
    Some((lines.join("\n"), notes))
}

/// The text of an MCP tool's result, which some versions store as a JSON list of blocks.
fn text_blocks(json: &str) -> Option<String> {
    let is_list = json.starts_with(r#"[{"type":"text""#) || json.starts_with(r#"[{"text":"#);
    let blocks: Vec<Value> = is_list.then(|| serde_json::from_str(json).ok())??;
    let texts = blocks.iter().map(|block| block["text"].as_str().filter(|_| block["type"] == "text"));
    Some(texts.collect::<Option<Vec<_>>>()?.join("\n"))
}
