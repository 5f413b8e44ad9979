//! The output of a tool call: its result, and the commands and edits that it shows to have happened.

use longhouse_core::{Edit, EventKind};
use serde::Deserialize;
use serde_json::Value;

use super::calls::{Call, Reported, ToolCalls, Work, add_nested_command, add_nested_edits, add_result};
use super::decode::{Mark, Out};
use super::outcome::{ABORTED, Outcome};
use super::patches;
use super::script::{self, Script};
use crate::common::wire::Fields;
use crate::common::{apply_patch, git_branch, readable};

impl ToolCalls {
    /// Adds a call's output, and the edits that it proves.
    pub(super) fn add_output(&mut self, id: Option<&str>, output: String, out: &mut Out<'_>) -> Mark {
        let mut call = id.and_then(|id| self.take_open(id)).unwrap_or_default();
        let mut outcome = Outcome::of(output);
        outcome.failed |= call.reported.failed;
        outcome.exit_code = outcome.exit_code.or(call.reported.exit_code);
        // The output of a poll goes on from that of the call which began the work.
        if let Work::Poll(handle) = &call.work
            && let Some(original) = self.take_running(handle)
        {
            // A poll that fails leaves the command running.
            if outcome.failed && outcome.exit_code.is_none() && matches!(original.work, Work::Shell { .. }) {
                outcome.running = Some(handle.clone());
            }
            call = original;
        }
        let is_poll = Some(call.id.as_str()) != id && !call.id.is_empty();
        let polled_exit_code = if is_poll { outcome.exit_code } else { None };
        let mut mark = match polled_exit_code {
            Some(exit_code) => Mark::EndPolled { call_id: call.id.clone(), exit_code },
            None => Mark::None,
        };
        let running = outcome.running.take();
        let reads = std::mem::take(&mut call.reported.reads);

        let mut command = None;
        let mut edits = Vec::new();
        let mut typed = Vec::new();
        match &call.work {
            Work::Shell { command: line, folder } => {
                if polled_exit_code.is_some() {
                    command = Some(line.clone());
                }
                edits = patches::applied_in_shell(line, folder.as_deref(), &outcome.text);
                git_branch::note(line, folder.as_deref().unwrap_or_default(), &outcome.text, out.facts());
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
            Work::Question if let Some((text, notes)) = answers(&outcome.text) => {
                outcome.text = text;
                typed = notes;
            }
            Work::Agent if outcome.text.starts_with('{') => outcome.text = readable::outline(&outcome.text),
            _ if let Some(text) = text_blocks(&outcome.text) => outcome.text = text,
            _ => {}
        }

        // An interrupt ends only the wait for a command. The command goes on, and has not failed.
        let runs_commands = matches!(call.work, Work::Shell { .. } | Work::Script(_));
        if runs_commands && outcome.exit_code.is_none() && outcome.text.starts_with(ABORTED) {
            outcome.failed = call.reported.failed;
        }

        let result = add_result(id, outcome, out);
        result.command = command;
        for path in reads {
            result.reads(path);
        }
        if !call.reported.edits {
            for edit in edits {
                out.file_change(id, edit);
            }
        }
        for note in typed {
            out.event(EventKind::Prompt, note);
        }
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
        let id = call.id.as_str();
        let patch_reported = call.reported.edits;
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
        if let Some(folder) = &script.folder {
            git_branch::note(&script.commands.join("\n"), folder, &outcome.text, out.facts());
        }
        let all_ended = results.iter().all(|result| result.exit_code.is_some());
        if ended && all_ended && script.polls.is_none() && results.len() == script.commands.len() {
            for (number, (command, result)) in script.commands.iter().zip(results).enumerate() {
                let id = format!("{id}/{number}");
                let edits = patches::applied_in_shell(command, None, &result.text);
                add_nested_command(&id, command, result, Vec::new(), out);
                if !patch_reported {
                    add_nested_edits(&id, edits, out);
                }
            }
            return (None, edits);
        }

        // The results cannot be matched to commands, so the script stands for them all.
        let codes = || results.iter().filter_map(|result| result.exit_code);
        outcome.exit_code = codes().find(|code| *code != 0).or(codes().next());
        let all_commands = script.commands.join("\n");
        let mut command = None;
        if ended && !all_commands.is_empty() {
            edits.extend(patches::applied_in_shell(&all_commands, None, &outcome.text));
            command = Some(all_commands);
        }
        if let Some(handle) = results.last().and_then(|result| result.running.clone()) {
            if let Some(command) = command.clone() {
                let work = Work::Shell { command, folder: None };
                self.note_running(handle, Call { id: id.to_owned(), work, reported: Reported::default() });
            }
        } else if let Some(exit_code) = outcome.exit_code
            && let Some(original) = script.polls.as_ref().and_then(|handle| self.take_running(handle))
            && let Work::Shell { command: line, .. } = original.work
        {
            command = command.or(Some(line));
            *mark = Mark::EndPolled { call_id: original.id, exit_code };
        }
        (command, edits)
    }
}

/// The answers to `request_user_input`, a line for each question, and the notes that the person typed.
fn answers(json: &str) -> Option<(String, Vec<String>)> {
    #[derive(Deserialize)]
    struct Answered<T> {
        answers: T,
    }
    let mut lines = Vec::new();
    let mut notes = Vec::new();
    let Answered { answers: Fields(by_question) } = serde_json::from_str(json).ok()?;
    for (question, given) in by_question {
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
    if !is_list {
        return None;
    }
    let blocks: Vec<Value> = serde_json::from_str(json).ok()?;
    let texts = blocks.iter().map(|block| block["text"].as_str().filter(|_| block["type"] == "text"));
    Some(texts.collect::<Option<Vec<_>>>()?.join("\n"))
}
