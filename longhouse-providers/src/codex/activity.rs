//! The UI's reports of tools at work.
//!
//! In code mode the model calls one tool, `exec`, with a script, and these reports are the only
//! record of what the script did. Otherwise they repeat a call, and add how it went.

use camino::Utf8Path;
use longhouse_core::{Edit, Unreadable};
use serde::Deserialize;

use super::calls::{self, Calls, Reported};
use super::decode::{Mark, Out};
use super::items::{json_of, text_of};
use super::outcome::Outcome;
use super::patches;
use super::wire::{Blocks, Raw, Report, shown};
use crate::common::readable;
use crate::common::wire::{Str, shaped};

/// How the id of a call made by a script begins.
const NESTED: &str = "exec-";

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
    report: &Report<'_>,
    calls: &mut Calls,
    out: &mut Out<'_>,
) -> Result<Mark, Unreadable> {
    let Some(id) = shaped::<&str>(report.call_id.or(report.id)) else { return Ok(Mark::None) };
    let exit_code = shaped::<i64>(report.exit_code);
    let failed = matches!(shaped(report.status), Some("failed" | "declined"))
        || shaped(report.success) == Some(false)
        || exit_code.is_some_and(|code| code != 0)
        || matches!(tool, Tool::Mcp) && Returned::of(report.result).is_some_and(|returned| returned.failed());
    let edits = if matches!(tool, Tool::Patch) { patches::reported(report.changes)? } else { Vec::new() };
    let reads = if failed { Vec::new() } else { files_read(report) };
    let outcome = |text: String| Outcome { text, failed, exit_code, running: None };

    if !is_nested(tool, id, report, calls) {
        let reported = Reported { failed, exit_code, reads, edits: !edits.is_empty() };
        if let Some(call) = calls.awaiting(id) {
            call.reported = reported;
        } else if calls.is_polled(id).is_none() {
            calls.hold(id, reported);
        } else if calls.is_polled(id) == Some(false) {
            calls::add_result(Some(id), outcome(shown(report.aggregated_output)?.into()), out);
            out.events().iter_mut().for_each(|event| event.tentative = true);
            return Ok(Mark::EndReported(id.to_owned()));
        }
        edits.into_iter().filter(|_| !failed).for_each(|edit| _ = out.file_change(Some(id), edit));
        return Ok(Mark::None);
    }
    match tool {
        Tool::Command => {
            let (command, output) = (calls::command_line(&json_of(report.command)?), shown(report.aggregated_output)?);
            let edits = patches::applied_in_shell(&command, Some(folder(report)), &output);
            calls::add_nested_command(id, &command, outcome(output.into()), reads, out);
            calls::add_nested_edits(id, edits, out);
            calls.reports_commands = true;
        }
        Tool::Patch => {
            let output = [&*shown(report.stdout)?, &shown(report.stderr)?].concat();
            patch(id, report, edits, outcome(output), out);
            calls.reports_patches = true;
            calls.open_script().into_iter().for_each(|script| script.reported.edits = true);
        }
        Tool::Mcp => other("mcp", id, report, failed, out)?,
        Tool::Other(name) => other(name, id, report, failed, out)?,
    }
    Ok(Mark::None)
}

/// Whether a script made the call. One that the model did not make, and that ends during a script, is its too.
fn is_nested(tool: Tool, id: &str, report: &Report<'_>, calls: &mut Calls) -> bool {
    if calls.awaiting(id).is_some() || calls.is_polled(id).is_some() {
        return false;
    }
    let could_be = !matches!(tool, Tool::Other(_)) && shaped(report.source) != Some("user_shell");
    id.starts_with(NESTED) || could_be && calls.open_script().is_some()
}

fn patch(id: &str, report: &Report<'_>, edits: Vec<Edit>, outcome: Outcome, out: &mut Out<'_>) {
    let paths: Vec<&str> = edits.iter().map(|edit| edit.path.as_str()).collect();
    let input = report.changes.map_or("{}", |changes| changes.get());
    out.tool_call("apply_patch", Some(id), paths.join("\n")).with_input(input).nested = true;
    let failed = outcome.failed;
    calls::add_result(Some(id), outcome, out).nested = true;
    calls::add_nested_edits(id, edits.into_iter().filter(|_| !failed), out);
}

/// What an MCP tool returned. A legacy event has it within `Ok`, or else an `Err`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Returned<'a> {
    content: Raw<'a>,
    structured_content: Raw<'a>,
    #[serde(alias = "is_error")]
    is_error: Option<bool>,
    #[serde(rename = "Ok")]
    ok: Option<Box<Returned<'a>>>,
    #[serde(rename = "Err")]
    error: Raw<'a>,
}

impl<'a> Returned<'a> {
    fn of(result: Raw<'a>) -> Option<Self> {
        let mut returned: Self = shaped(result)?;
        Some(returned.ok.take().map_or(returned, |ok| *ok))
    }

    fn failed(&self) -> bool {
        self.is_error == Some(true) || self.error.is_some()
    }
}

fn other(name: &str, id: &str, report: &Report<'_>, failed: bool, out: &mut Out<'_>) -> Result<(), Unreadable> {
    #[derive(Deserialize)]
    struct Invocation<'a> {
        #[serde(borrow)]
        tool: Raw<'a>,
        arguments: Raw<'a>,
    }
    let Invocation { tool, arguments } =
        shaped(report.invocation).unwrap_or(Invocation { tool: report.tool, arguments: report.arguments });
    let input = json_of(arguments.or(report.query).or(report.path))?;
    let returned = Returned::of(report.result).unwrap_or_default();
    let content = returned.content.map(Blocks::deserialize).transpose()?.unwrap_or_default();
    let output = match (text_of(content, out), returned.structured_content) {
        (text, _) if !text.is_empty() => text,
        (_, Some(structured)) => readable::outline(structured.get()),
        (_, None) => error_text(returned.error.or(report.error))?,
    };
    let call = calls::add(shaped(tool).unwrap_or(name), Some(id), &input, out);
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
    struct Failure<'a> {
        #[serde(borrow)]
        message: Raw<'a>,
    }
    Ok(shown(shaped::<Failure>(error).map_or(error, |failure| failure.message))?.into())
}

/// Where a command ran. Lately it is a URL. One with escapes is passed over, leaving the session's folder.
fn folder<'a>(report: &Report<'a>) -> &'a str {
    let cwd = shaped::<&str>(report.cwd).unwrap_or_default();
    cwd.strip_prefix("file://").map_or(cwd, |path| if path.contains('%') { "" } else { path })
}

/// The files that Codex itself took a command to read.
fn files_read(report: &Report<'_>) -> Vec<String> {
    #[derive(Deserialize)]
    struct Step<'a> {
        #[serde(rename = "type")]
        kind: &'a str,
        #[serde(borrow)]
        path: Option<Str<'a>>,
    }
    let steps: Vec<Step> = shaped(report.parsed_cmd).unwrap_or_default();
    let paths = steps.into_iter().filter(|step| step.kind == "read").filter_map(|step| step.path);
    paths.map(|path| Utf8Path::new(folder(report)).join(&*path).into_string()).collect()
}
