//! The `event_msg` records in which the UI reports a tool's work.
//!
//! In code mode the model calls one tool, `exec`, with a script, and these reports are the only
//! record of what the script did. Otherwise they repeat a call, and add how it went.

use camino::Utf8Path;
use longhouse_core::{Edit, Unreadable};
use serde::Deserialize;

use super::calls::{self, Reported, ToolCalls};
use super::decode::{Mark, Out};
use super::items::{json_of, text_of};
use super::outcome::Outcome;
use super::wire::{Blocks, EventMsg, string_field};
use super::{patches, shell};
use crate::common::wire::{Raw, Str, try_parse};
use crate::common::{git_branch, readable, uri};

/// How the id of a call made by a script begins.
const SCRIPT_CALL_PREFIX: &str = "exec-";

#[derive(Clone, Copy)]
pub(super) enum Tool {
    Command,
    Patch,
    Mcp,
    Other(&'static str),
}

impl Tool {
    /// The tool behind a paginated item or a legacy event.
    pub(super) fn of(kind: &str) -> Option<Self> {
        Some(match kind {
            "CommandExecution" | "exec_command_end" => Self::Command,
            "FileChange" | "patch_apply_end" => Self::Patch,
            "McpToolCall" | "mcp_tool_call_end" => Self::Mcp,
            "WebSearch" | "web_search_end" => Self::Other("web_search"),
            "ImageView" | "view_image_tool_call" => Self::Other("view_image"),
            "ImageGeneration" | "image_generation_end" => Self::Other("image_generation"),
            "CollabAgentToolCall" | "DynamicToolCall" => Self::Other("unknown"),
            _ => return None,
        })
    }
}

pub(super) fn decode(
    tool: Tool,
    report: &EventMsg<'_>,
    calls: &mut ToolCalls,
    out: &mut Out<'_>,
) -> Result<Mark, Unreadable> {
    let Some(id) = try_parse::<&str>(report.call_id.or(report.id)) else { return Ok(Mark::None) };
    let exit_code = try_parse::<i64>(report.exit_code);
    let failed = matches!(try_parse(report.status), Some("failed" | "declined"))
        || try_parse(report.success) == Some(false)
        || exit_code.is_some_and(|code| code != 0)
        || matches!(tool, Tool::Mcp) && McpResult::of(report.result).is_some_and(|result| result.failed());
    let edits = if matches!(tool, Tool::Patch) { patches::reported(report.changes)? } else { Vec::new() };
    let reads = if failed { Vec::new() } else { files_read(report) };
    let declined = try_parse(report.status) == Some("declined");
    let outcome = |text: String| Outcome { text, failed, declined, exit_code, running: None };
    if matches!(tool, Tool::Command) {
        note_branch(report, out);
    }

    if !is_nested(tool, id, report, calls) {
        let reported = Reported { failed, exit_code, reads, edits: !edits.is_empty() };
        if let Some(call) = calls.awaiting(id) {
            call.reported = reported;
        } else if !calls.is_running(id) {
            calls.keep_report(id, reported);
        } else if !calls.is_polled(id) {
            calls::add_result(Some(id), outcome(string_field(report.aggregated_output)?.into()), out);
            for event in out.events().iter_mut() {
                event.tentative = true;
            }
            return Ok(Mark::EndReported(id.to_owned()));
        }
        if !failed {
            for edit in edits {
                out.file_change(Some(id), edit);
            }
        }
        return Ok(Mark::None);
    }
    match tool {
        Tool::Command => {
            let command = shell::command_line(&json_of(report.command)?);
            let output = string_field(report.aggregated_output)?;
            let edits = patches::applied_in_shell(&command, Some(folder(report)), &output);
            calls::add_nested_command(id, &command, outcome(output.into()), reads, out);
            calls::add_nested_edits(id, edits, out);
            calls.reports_commands = true;
        }
        Tool::Patch => {
            let output = [&*string_field(report.stdout)?, &string_field(report.stderr)?].concat();
            add_nested_patch(id, report, edits, outcome(output), out);
            calls.reports_patches = true;
            if let Some(script) = calls.open_script() {
                script.reported.edits = true;
            }
        }
        Tool::Mcp => add_nested_call("mcp", id, report, failed, out)?,
        Tool::Other(name) => add_nested_call(name, id, report, failed, out)?,
    }
    Ok(Mark::None)
}

fn note_branch(report: &EventMsg<'_>, out: &mut Out<'_>) {
    // Most commands are not git, and their output need not be parsed for this.
    if report.command.is_some_and(|command| command.get().contains("git"))
        && let (Ok(command), Ok(output)) = (json_of(report.command), string_field(report.aggregated_output))
    {
        let cwd = try_parse::<String>(report.cwd).unwrap_or_default();
        let folder = uri::file_path(&cwd).unwrap_or(cwd);
        git_branch::note(&shell::command_line(&command), &folder, &output, out.facts());
    }
}

/// Whether a script made the call: its id says so, or the model did not make it and a script is running.
fn is_nested(tool: Tool, id: &str, report: &EventMsg<'_>, calls: &mut ToolCalls) -> bool {
    if calls.awaiting(id).is_some() || calls.is_running(id) {
        return false;
    }
    let can_be_scripted = !matches!(tool, Tool::Other(_)) && try_parse(report.source) != Some("user_shell");
    id.starts_with(SCRIPT_CALL_PREFIX) || can_be_scripted && calls.open_script().is_some()
}

fn add_nested_patch(id: &str, report: &EventMsg<'_>, edits: Vec<Edit>, outcome: Outcome, out: &mut Out<'_>) {
    let paths: Vec<&str> = edits.iter().map(|edit| edit.path.as_str()).collect();
    let input = report.changes.map_or("{}", |changes| changes.get());
    out.tool_call("apply_patch", Some(id), paths.join("\n")).with_input(input).nested = true;
    let failed = outcome.failed;
    calls::add_result(Some(id), outcome, out).nested = true;
    if !failed {
        calls::add_nested_edits(id, edits, out);
    }
}

/// What an MCP tool returned. A legacy event has it within `Ok`, or else an `Err`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct McpResult<'a> {
    content: Raw<'a>,
    structured_content: Raw<'a>,
    #[serde(alias = "is_error")]
    is_error: Option<bool>,
    #[serde(rename = "Ok")]
    ok: Option<Box<McpResult<'a>>>,
    #[serde(rename = "Err")]
    error: Raw<'a>,
}

impl<'a> McpResult<'a> {
    fn of(result: Raw<'a>) -> Option<Self> {
        let mut result: Self = try_parse(result)?;
        match result.ok.take() {
            Some(inner) => Some(*inner),
            None => Some(result),
        }
    }

    fn failed(&self) -> bool {
        self.is_error == Some(true) || self.error.is_some()
    }
}

fn add_nested_call(
    name: &str,
    id: &str,
    report: &EventMsg<'_>,
    failed: bool,
    out: &mut Out<'_>,
) -> Result<(), Unreadable> {
    #[derive(Deserialize)]
    struct McpInvocation<'a> {
        #[serde(borrow)]
        tool: Raw<'a>,
        arguments: Raw<'a>,
    }
    let McpInvocation { tool, arguments } =
        try_parse(report.invocation).unwrap_or(McpInvocation { tool: report.tool, arguments: report.arguments });
    let input = json_of(arguments.or(report.query).or(report.path))?;
    let result = McpResult::of(report.result).unwrap_or_default();
    let content = result.content.map(Blocks::deserialize).transpose()?.unwrap_or_default();
    let output = match (text_of(content, out), result.structured_content) {
        (text, _) if !text.is_empty() => text,
        (_, Some(structured)) => readable::outline(structured.get()),
        (_, None) => error_text(result.error.or(report.error))?,
    };
    let call = calls::add(try_parse(tool).unwrap_or(name), Some(id), &input, out);
    call.nested = true;
    if name == "view_image" && report.path.is_some() {
        call.reads(input.trim_start_matches("file://"));
    }
    out.tool_result(Some(id), output, failed).nested = true;
    Ok(())
}

/// An error is `{"message": …}`, or just the text.
pub(super) fn error_text(error: Raw<'_>) -> Result<String, Unreadable> {
    #[derive(Deserialize)]
    struct ErrorObject<'a> {
        #[serde(borrow)]
        message: Raw<'a>,
    }
    let message = match try_parse::<ErrorObject>(error) {
        Some(object) => object.message,
        None => error,
    };
    Ok(string_field(message)?.into())
}

/// The folder that a command ran in, which newer versions write as a `file://` URL. For a URL with
/// escapes it is empty, which stands for the session's folder.
fn folder<'a>(report: &EventMsg<'a>) -> &'a str {
    let cwd = try_parse::<&str>(report.cwd).unwrap_or_default();
    match cwd.strip_prefix("file://") {
        Some(path) if path.contains('%') => "",
        Some(path) => path,
        None => cwd,
    }
}

/// The files that Codex itself took a command to read.
fn files_read(report: &EventMsg<'_>) -> Vec<String> {
    #[derive(Deserialize)]
    struct Step<'a> {
        #[serde(rename = "type")]
        kind: &'a str,
        #[serde(borrow)]
        path: Option<Str<'a>>,
    }
    let steps: Vec<Step> = try_parse(report.parsed_cmd).unwrap_or_default();
    let paths = steps.into_iter().filter(|step| step.kind == "read").filter_map(|step| step.path);
    paths.map(|path| Utf8Path::new(folder(report)).join(&*path).into_string()).collect()
}
