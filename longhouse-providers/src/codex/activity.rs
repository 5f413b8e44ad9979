//! The UI's reports of tools at work.
//!
//! In code mode the model calls one tool, `exec`, with a script, and these reports are the only
//! record of what the script did. Otherwise they repeat a call, and add how it went.

use std::collections::{BTreeMap, VecDeque};

use camino::Utf8Path;
use longhouse_core::Unreadable;
use serde::{Deserialize, Serialize};

use super::decode::Out;
use super::items::{call_text, push_lines, text_of};
use super::wire::{Blocks, Raw, Report, shown};
use crate::common::wire::{Str, TextOr, shaped};

/// How the id of a call made by a script begins.
const NESTED: &str = "exec-";
/// A slow command is reported after its output, and that report is never claimed.
const MAX_UNCLAIMED: usize = 16;

#[derive(Clone, Copy)]
pub(super) enum Tool {
    Command,
    Patch,
    Other(&'static str),
}

impl Tool {
    /// The tool behind a paginated item or a legacy event.
    pub(super) fn of(kind: &str) -> Option<Self> {
        Some(match kind {
            "CommandExecution" | "exec_command_end" => Self::Command,
            "FileChange" | "patch_apply_end" => Self::Patch,
            "McpToolCall" | "mcp_tool_call_end" => Self::Other("mcp"),
            "WebSearch" | "web_search_end" => Self::Other("web_search"),
            "ImageView" | "view_image_tool_call" => Self::Other("view_image"),
            "ImageGeneration" | "image_generation_end" => Self::Other("image_generation"),
            "CollabAgentToolCall" | "DynamicToolCall" => Self::Other("unknown"),
            _ => return None,
        })
    }
}

/// What reports have said of direct calls whose output is still to come.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Outcomes(VecDeque<(String, Reported)>);

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Reported {
    pub(super) failed: bool,
    pub(super) reads: Vec<String>,
}

impl Outcomes {
    fn hold(&mut self, call_id: &str, reported: Reported) {
        if reported.failed || !reported.reads.is_empty() {
            if self.0.len() >= MAX_UNCLAIMED {
                self.0.pop_front();
            }
            self.0.push_back((call_id.to_owned(), reported));
        }
    }

    pub(super) fn take(&mut self, call_id: Option<&str>) -> Reported {
        let place = self.0.iter().position(|(held, _)| Some(held.as_str()) == call_id);
        place.and_then(|place| self.0.remove(place)).map(|(_, reported)| reported).unwrap_or_default()
    }
}

pub(super) fn decode(
    tool: Tool,
    report: &Report<'_>,
    outcomes: &mut Outcomes,
    out: &mut Out<'_>,
) -> Result<(), Unreadable> {
    let Some(id) = shaped::<&str>(report.call_id.or(report.id)) else { return Ok(()) };
    let failed = matches!(shaped(report.status), Some("failed" | "declined"))
        || shaped(report.success) == Some(false)
        || shaped::<i64>(report.exit_code).is_some_and(|code| code != 0);
    let reads = if failed { Vec::new() } else { files_read(report) };
    if !id.starts_with(NESTED) {
        outcomes.hold(id, Reported { failed, reads });
        return Ok(());
    }
    let nested = match tool {
        Tool::Command => command(report)?,
        Tool::Patch => patch(report)?,
        Tool::Other(name) => other(name, report, out)?,
    };
    let call = out.tool_call(nested.tool, Some(id), nested.input);
    call.nested = true;
    reads.into_iter().for_each(|path| _ = call.reads(path));
    let result = out.tool_result(Some(id), nested.output, failed);
    result.nested = true;
    nested.changed.into_iter().filter(|_| !failed).for_each(|path| _ = result.changes(path));
    Ok(())
}

struct NestedCall<'a> {
    tool: &'a str,
    input: String,
    output: String,
    changed: Vec<String>,
}

fn command<'a>(report: &Report<'a>) -> Result<NestedCall<'a>, Unreadable> {
    let script = match report.command.map(TextOr::<String>::deserialize).transpose()?.unwrap_or_default() {
        TextOr::Text(script) => script.into(),
        TextOr::Blocks(words) => match &*words {
            [_shell, flag, script] if matches!(&**flag, "-lc" | "-c") => script.clone(),
            _ => words.join(" "),
        },
    };
    let output = shown(report.aggregated_output)?.into();
    Ok(NestedCall { tool: "exec_command", input: format!("cmd: {script}"), output, changed: Vec::new() })
}

fn patch<'a>(report: &Report<'a>) -> Result<NestedCall<'a>, Unreadable> {
    #[derive(Deserialize)]
    struct Change {
        unified_diff: Option<String>,
        content: Option<String>,
        move_path: Option<String>,
    }
    let changes = report.changes.map(BTreeMap::<String, Change>::deserialize).transpose()?;
    let (mut input, mut changed) = (String::new(), Vec::new());
    for (path, change) in changes.unwrap_or_default() {
        push_lines(&mut input, format!("{path}\n{}", change.unified_diff.or(change.content).unwrap_or_default()));
        changed.push(path);
        changed.extend(change.move_path);
    }
    let output = [&*shown(report.stdout)?, &shown(report.stderr)?].concat();
    Ok(NestedCall { tool: "apply_patch", input, output, changed })
}

fn other<'a>(name: &'a str, report: &Report<'a>, out: &mut Out<'_>) -> Result<NestedCall<'a>, Unreadable> {
    #[derive(Deserialize)]
    struct Returned<'a> {
        #[serde(borrow)]
        content: Blocks<'a>,
    }
    let (input, _) = call_text(report.arguments.or(report.query).or(report.path))?;
    let output = match shaped::<Returned>(report.result) {
        Some(returned) => text_of(returned.content, out),
        None => error_text(report.error)?,
    };
    Ok(NestedCall { tool: shaped(report.tool).unwrap_or(name), input, output, changed: Vec::new() })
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

/// The files that Codex itself took a command to read.
fn files_read(report: &Report<'_>) -> Vec<String> {
    #[derive(Deserialize)]
    struct Step<'a> {
        #[serde(rename = "type")]
        kind: &'a str,
        #[serde(borrow)]
        path: Option<Str<'a>>,
    }
    // Lately the folder is a URL. One with escapes is passed over, leaving the session's folder.
    let cwd = shaped::<&str>(report.cwd).unwrap_or_default();
    let cwd = cwd.strip_prefix("file://").map_or(cwd, |path| if path.contains('%') { "" } else { path });
    let steps: Vec<Step> = shaped(report.parsed_cmd).unwrap_or_default();
    let paths = steps.into_iter().filter(|step| step.kind == "read").filter_map(|step| step.path);
    paths.map(|path| Utf8Path::new(cwd).join(&*path).into_string()).collect()
}
