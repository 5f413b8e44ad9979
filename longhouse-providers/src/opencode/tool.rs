//! A tool's call and result, which share a row.

use longhouse_core::{EventKind, Unreadable};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::decode::{Out, add_text};
use super::thread::Link;
use super::wire::{self, Attachment};
use super::{dialogue, edits, full_output};
use crate::common::arguments::Arguments;
use crate::common::git_branch;
use crate::common::wire::{Str, or_default, time_from_millis, try_parse};

/// The state of a call, in the fields of `part` rows and of `session_message` rows.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolState<'a> {
    #[serde(borrow)]
    status: Str<'a>,
    input: Option<&'a RawValue>,
    output: Option<&'a RawValue>,
    content: Vec<&'a RawValue>,
    error: Option<&'a RawValue>,
    metadata: Option<&'a RawValue>,
    structured: Option<&'a RawValue>,
    #[serde(rename = "outputPaths", deserialize_with = "or_default")]
    output_paths: Vec<Str<'a>>,
    #[serde(deserialize_with = "or_default")]
    attachments: Vec<Attachment<'a>>,
    time: Option<&'a RawValue>,
}

/// Each tool has its own, so any of these may mean something else.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolMetadata<'a> {
    exit: Option<&'a RawValue>,
    #[serde(deserialize_with = "or_default")]
    truncated: bool,
    /// A script that `execute` ran has failed.
    #[serde(deserialize_with = "or_default")]
    error: bool,
    answers: Option<&'a RawValue>,
    #[serde(borrow, rename = "outputPath", deserialize_with = "or_default")]
    output_path: Option<Str<'a>>,
}

impl<'a> ToolState<'a> {
    fn of(part: &wire::PartData<'a>) -> serde_json::Result<Self> {
        serde_json::from_str(part.state.map_or("{}", RawValue::get))
    }

    fn metadata(&self) -> ToolMetadata<'a> {
        try_parse(self.metadata.or(self.structured)).unwrap_or_default()
    }

    /// The names of the parts that hold the whole output.
    fn full_outputs(&self) -> Vec<String> {
        let ToolMetadata { output_path, truncated, .. } = self.metadata();
        let named = output_path.iter().chain(&self.output_paths).filter_map(|path| full_output::of_tool(path));
        let texts =
            self.content.iter().filter(|_| truncated).filter_map(|item| try_parse::<wire::PartData>(Some(item))?.text);
        named.chain(texts.filter_map(|text| full_output::of_shell(&text))).collect()
    }

    fn result(&self) -> serde_json::Result<String> {
        let mut pieces = Vec::new();
        if let Some(output) = self.output.map(RawValue::get) {
            pieces.push(if output.starts_with('"') { serde_json::from_str(output)? } else { output.to_owned() });
        }
        for item in &self.content {
            let text = serde_json::from_str::<wire::PartData>(item.get())?.text;
            pieces.extend(text.map(String::from).or_else(|| try_parse(Some(item)).as_ref().map(Attachment::label)));
        }
        pieces.extend(self.error.map(wire::error_text).transpose()?);
        pieces.extend(self.attachments.iter().map(Attachment::label));
        // Through `/api`, `read` has no content, and answers only in this field (1.19.5).
        if let Some(structured) = self.structured.filter(|_| pieces.is_empty()) {
            let fields = Arguments::parse(structured.get());
            if fields.get("encoding") == Some("base64") {
                let file: Attachment = try_parse(self.structured).unwrap_or_default();
                return Ok(file.label());
            }
            return Ok(fields.text());
        }
        Ok(if pieces.len() == 1 { pieces.remove(0) } else { pieces.join("\n") })
    }
}

pub(super) fn decode(
    part: &wire::PartData<'_>,
    by_person: bool,
    link: &mut Link,
    out: &mut Out<'_>,
) -> Result<(), Unreadable> {
    let state = ToolState::of(part)?;
    let tool = part.tool.as_deref().or(part.name.as_deref()).unwrap_or_default();
    let call_id = part.call_id.as_deref().or(part.id.as_deref());
    // Until the call starts, its input is half-streamed text.
    let input = state.input.filter(|_| !matches!(&*state.status, "pending" | "streaming"));
    let arguments = input.map(|input| Arguments::parse(input.get())).unwrap_or_default();
    let command = arguments.get("command").filter(|_| is_shell(tool));
    let times = wire::times(state.time.or(part.time));
    set_time_if_known(times.created, out);

    if by_person {
        out.event(EventKind::Command, command.unwrap_or_default());
    } else {
        let call =
            out.tool_call(tool, call_id, dialogue::call_text(tool, &arguments).unwrap_or_else(|| arguments.text()));
        if let Some(input) = input {
            call.with_input(input.get());
        }
        call.command = command.map(str::to_owned);
        if let Some(path) = edits::path_in(&arguments).filter(|_| tool == "read") {
            call.reads(path);
        }
    }
    let metadata = state.metadata();
    let failed = match &*state.status {
        "pending" | "streaming" | "running" => return Ok(()),
        "completed" => metadata.error,
        "error" => true,
        status => {
            out.unknown("tool status", status);
            return Ok(());
        }
    };
    set_time_if_known(times.completed, out);
    let text = state.result()?;
    if let Some(command) = command {
        git_branch::note(command, arguments.get("workdir").unwrap_or_default(), &text, out.facts());
    }
    let changes =
        if failed { Vec::new() } else { edits::made_by(tool, &arguments, state.metadata.or(state.structured), &text) };
    let result = out.tool_result(call_id, dialogue::result_text(tool, &text).unwrap_or(text), failed);
    result.tool = Some(tool.to_owned());
    result.command = command.map(str::to_owned);
    result.denied = failed && state.error.is_some_and(dialogue::is_denial);
    // A command that fails is stored as completed. An aborted one has a null exit code.
    if let Some(code) = wire::number(metadata.exit).filter(|_| is_shell(tool)) {
        result.exited(code as i64);
    }
    link.full_outputs.extend(state.full_outputs().into_iter().map(|output| (result.locator, output)));
    for edit in changes {
        out.file_change(call_id, edit);
    }
    let answers = dialogue::typed_answers(&arguments, metadata.answers.filter(|_| tool == "question"));
    for typed in answers.into_iter().chain(state.error.and_then(dialogue::typed_refusal)) {
        add_text(EventKind::Prompt, &typed, out);
    }
    Ok(())
}

pub(super) fn is_shell(tool: &str) -> bool {
    matches!(tool, "bash" | "shell")
}

/// Without a time of its own, an event keeps that of its message.
fn set_time_if_known(millis: Option<i64>, out: &mut Out<'_>) {
    if let Some(at) = time_from_millis(millis) {
        out.happened_at(Some(at));
    }
}

/// The full outputs that the `data` of any row names.
pub(super) fn full_outputs_in(json: &str) -> Vec<String> {
    #[derive(Deserialize)]
    struct ToolContainer<'a> {
        #[serde(borrow)]
        state: Option<ToolState<'a>>,
        #[serde(default)]
        content: Vec<ToolContainer<'a>>,
    }
    if !json.contains("\"outputPath") && !json.contains(full_output::SHELL_NOTE) {
        return Vec::new();
    }
    let Ok(row) = serde_json::from_str::<ToolContainer>(json) else { return Vec::new() };
    let states = row.content.iter().chain([&row]).filter_map(|container| container.state.as_ref());
    states.flat_map(ToolState::full_outputs).collect()
}
