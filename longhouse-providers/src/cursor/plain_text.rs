//! The older `.txt` transcript: a `user:` or `assistant:` line, and then what was said.
//!
//! Nothing is escaped in it, so a line of a message that looks like a heading is taken for one.

use longhouse_core::{EventKind, GapReason, Part, Record, Unreadable};
use serde_json::Value;
use serde_json::value::RawValue;

use super::tools::{self, Call};
use super::{Out, State, transcript};

const USER: &str = "user:";
const ASSISTANT: &str = "assistant:";
const THINKING: &str = "[Thinking]";
const CALL: &str = "[Tool call]";
const RESULT: &str = "[Tool result]";

/// Arguments whose text can have lines that look like further arguments.
const FREE_TEXT: [&str; 7] = ["contents", "content", "old_string", "new_string", "code_edit", "command", "patch"];
/// The other arguments that can follow one of those.
const AFTER_FREE_TEXT: [&str; 9] = [
    "file_path",
    "path",
    "target_file",
    "replace_all",
    "instructions",
    "explanation",
    "description",
    "is_background",
    "working_directory",
];

pub(super) fn recognises(start: &[u8]) -> bool {
    let start = String::from_utf8_lossy(start);
    let mut lines = start.trim_start_matches('\u{feff}').lines().filter(|line| !line.trim().is_empty());
    lines.next().is_some_and(|line| line.trim_end() == USER) && lines.any(|line| line.starts_with("<user_query>"))
}

pub(super) fn decode(record: &Record<'_>, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let text = String::from_utf8_lossy(record.bytes);
    let mut heading = None;
    let mut body = String::new();
    let mut in_query = false;
    let lines: Vec<&str> = text.lines().collect();
    for (line, result_follows) in lines.iter().zip(results_ahead(&lines)) {
        match section_start(line, heading, result_follows).filter(|_| !in_query) {
            Some((next, rest)) => {
                decode_section(heading, body.trim(), record.part, state, out);
                heading = Some(next);
                body = rest.to_owned();
            }
            None => body.push_str(line),
        }
        body.push('\n');
        in_query =
            heading == Some(USER) && (in_query || line.contains("<user_query>")) && !line.contains("</user_query>");
    }
    decode_section(heading, body.trim(), record.part, state, out);
    Ok(())
}

/// For each line, whether a tool's result comes after it and before the next speaker.
fn results_ahead(lines: &[&str]) -> Vec<bool> {
    let mut ahead = vec![false; lines.len()];
    for (position, next) in lines.iter().skip(1).enumerate().rev() {
        let is_speaker = [USER, ASSISTANT].contains(&next.trim_end());
        ahead[position] = next.starts_with(RESULT) || !is_speaker && ahead[position + 1];
    }
    ahead
}

/// The heading with which a line opens a section, and the rest of that line.
fn section_start<'a>(line: &'a str, within: Option<&str>, result_follows: bool) -> Option<(&'static str, &'a str)> {
    if let Some(speaker) = [USER, ASSISTANT].into_iter().find(|speaker| line.trim_end() == *speaker) {
        return Some((speaker, ""));
    }
    if matches!(within, None | Some(USER)) {
        return None;
    }
    let marked = [THINKING, CALL, RESULT].into_iter().find_map(|mark| Some((mark, line.strip_prefix(mark)?)));
    // What belongs to a tool is indented, so a line at the margin is the reply going on. But the
    // later lines of an argument are not, and no reply comes between a call and its result.
    let can_end = within == Some(RESULT) || within == Some(CALL) && !result_follows;
    let at_margin = can_end && line.starts_with(|c: char| !c.is_whitespace());
    marked.or(at_margin.then_some((ASSISTANT, line)))
}

fn decode_section(heading: Option<&str>, body: &str, part: &Part, state: &mut State, out: &mut Out<'_>) {
    let (tool, detail) = body.split_once('\n').unwrap_or((body, ""));
    let tool = tool.trim_end();
    match heading {
        _ if body.is_empty() => return,
        Some(USER) => transcript::user(body, part, state, out),
        Some(ASSISTANT) => transcript::reply(body, state, out),
        Some(THINKING) => state.meter.count_output(&out.event(EventKind::Reasoning, body).text),
        Some(CALL) => transcript::tool_call(&Call::new(Some(tool), arguments(detail).as_deref()), part, state, out),
        Some(_) => {
            let lines: Vec<&str> = detail.lines().map(|line| line.strip_prefix("  ").unwrap_or(line)).collect();
            tools::add_result(None, Some(tool), &lines.join("\n"), false, None, out);
        }
        None => out.gap(GapReason::Malformed, "text comes before the first speaker"),
    }
    state.meter.report_estimate(part, out);
}

/// A call's indented `name: value` lines as a JSON object of strings, or as one string if it has none.
fn arguments(detail: &str) -> Option<Box<RawValue>> {
    let mut fields: Vec<(&str, String)> = Vec::new();
    for line in detail.lines() {
        let in_free_text = fields.last().is_some_and(|(name, _)| FREE_TEXT.contains(name));
        let named =
            line.strip_prefix("  ").and_then(|line| line.split_once(": ").or(line.strip_suffix(':').zip(Some(""))));
        let field = named.filter(|(name, _)| {
            let is_known = FREE_TEXT.contains(name) || AFTER_FREE_TEXT.contains(name);
            let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
            if in_free_text { is_known && fields.iter().all(|(held, _)| held != name) } else { is_name }
        });
        match (field, fields.last_mut()) {
            (Some((name, value)), _) => fields.push((name, value.to_owned())),
            (None, Some((_, value))) => value.extend(["\n", line]),
            (None, None) => return RawValue::from_string(Value::from(detail.trim_start()).to_string()).ok(),
        }
    }
    let fields: Vec<_> =
        fields.into_iter().map(|(name, value)| format!("{}:{}", Value::from(name), Value::from(value))).collect();
    RawValue::from_string(format!("{{{}}}", fields.join(","))).ok()
}
