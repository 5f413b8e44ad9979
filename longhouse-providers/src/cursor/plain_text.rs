//! The older `.txt` transcript: a `user:` or `assistant:` line, and then what was said.
//!
//! Nothing is escaped in it, so a line of a message that looks like a heading is taken for one.

use longhouse_core::{EventKind, GapReason, Part, Record, Unreadable};

use super::{Out, State, transcript};

const USER: &str = "user:";
const ASSISTANT: &str = "assistant:";
const THINKING: &str = "[Thinking]";
const CALL: &str = "[Tool call]";
const RESULT: &str = "[Tool result]";

pub(super) fn recognises(start: &[u8]) -> bool {
    let start = String::from_utf8_lossy(start);
    let mut lines = start.trim_start_matches('\u{feff}').lines().filter(|line| !line.trim().is_empty());
    lines.next().is_some_and(|line| line.trim_end() == USER) && lines.any(|line| line.starts_with("<user_query>"))
}

pub(super) fn decode(record: &Record<'_>, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let text = String::from_utf8_lossy(record.bytes);
    let (mut heading, mut body) = (None, String::new());
    let mut in_query = false;
    for line in text.lines() {
        match opens(line, heading).filter(|_| !in_query) {
            Some((next, rest)) => {
                section(heading, body.trim(), record.part, state, out);
                (heading, body) = (Some(next), rest.to_owned());
            }
            None => body.push_str(line),
        }
        body.push('\n');
        in_query =
            heading == Some(USER) && (in_query || line.contains("<user_query>")) && !line.contains("</user_query>");
    }
    section(heading, body.trim(), record.part, state, out);
    Ok(())
}

/// The heading with which a line opens a section, and the rest of that line.
fn opens<'a>(line: &'a str, within: Option<&str>) -> Option<(&'static str, &'a str)> {
    if let Some(speaker) = [USER, ASSISTANT].into_iter().find(|speaker| line.trim_end() == *speaker) {
        return Some((speaker, ""));
    }
    if matches!(within, None | Some(USER)) {
        return None;
    }
    let marked = [THINKING, CALL, RESULT].into_iter().find_map(|mark| Some((mark, line.strip_prefix(mark)?)));
    // What belongs to a tool is indented, so a line at the margin is the reply going on.
    let at_margin = matches!(within, Some(CALL | RESULT)) && line.starts_with(|c: char| !c.is_whitespace());
    marked.or(at_margin.then_some((ASSISTANT, line)))
}

fn section(heading: Option<&str>, body: &str, part: &Part, state: &mut State, out: &mut Out<'_>) {
    let (tool, detail) = body.split_once('\n').unwrap_or((body, ""));
    let detail = || detail.lines().map(|line| line.strip_prefix("  ").unwrap_or(line)).collect::<Vec<_>>().join("\n");
    match heading {
        _ if body.is_empty() => return,
        Some(USER) => transcript::user(body, part, state, out),
        Some(ASSISTANT) => transcript::reply(body, state, out),
        Some(THINKING) => state.meter.count_output(&out.event(EventKind::Reasoning, body).text),
        Some(CALL) => state.meter.count_output(&out.tool_call(tool, None, detail()).text),
        Some(_) => out.tool_result(None, detail(), false).tool = Some(tool.to_owned()),
        None => out.gap(GapReason::Malformed, "text comes before the first speaker"),
    }
    state.meter.report_estimate(part, out);
}
