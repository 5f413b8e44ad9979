//! Tells what a person typed from everything else that is stored in the user's role.

use longhouse_core::EventKind;

use super::Out;
use super::content::Block;
use super::markup::{Element, opening_tag};

/// Tags around text that the harness, an editor or another agent adds, where no field of the record says so.
const INJECTED_TAGS: &[&str] = &[
    "channel",
    "cross-session-message",
    "fork-boilerplate",
    "ide_diagnostics",
    "ide_opened_file",
    "ide_selection",
    "session-start-hook",
    "system-reminder",
    "system_instruction",
    "teammate-message",
    "tick",
    "uploaded_files",
    "user-prompt-submit-hook",
];
const NOTIFICATION_TAGS: &[&str] = &["task-notification", "agent-notification", "bash-notification"];
const COMMAND_TAGS: &[&str] = &["command-name", "command-message", "command-args", "command-contents", "skill-format"];
const SHELL_OUTPUT_TAGS: &[&str] = &["bash-stdout", "bash-stderr", "bash-exit-code"];
const COMMAND_OUTPUT_TAGS: &[&str] = &["local-command-stdout", "local-command-stderr"];

/// How messages begin that are wholly the harness's, though no field or tag says so.
const UNTAGGED: &[(&str, EventKind)] = &[
    ("Operation stopped by hook", EventKind::Notice),
    ("Unknown slash command: ", EventKind::Notice),
    ("Unknown skill: ", EventKind::Notice),
    ("Stop hook feedback:\n", EventKind::Context),
    ("This session is being continued from a previous conversation", EventKind::Context),
    ("[Workflow harness — ", EventKind::Context),
    ("[SYSTEM NOTIFICATION", EventKind::Context),
    // 2.1.45 queues the start of a background task.
    ("{\"task_id\":", EventKind::Context),
];

/// Lines that 2.1.37 and older put after a notification's closing tag.
const NOTIFICATION_FOOTERS: &[&str] = &["Full transcript available at", "Read the output file to retrieve"];

/// Who sent a message, according to its record's own fields.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sender {
    Person,
    Harness,
    /// The text must tell: an older record, a program's input, a command or a subagent's task.
    Unstated,
}

/// A part of a message that has one author.
pub(super) enum Segment {
    Text(EventKind, String),
    Boilerplate(String),
    UnknownBlock(String),
}

impl Segment {
    /// The text of a prompt or a command.
    pub(super) fn typed(&self) -> Option<&str> {
        match self {
            Self::Text(EventKind::Prompt | EventKind::Command, text) => Some(text),
            _ => None,
        }
    }

    pub(super) fn prompt(&self) -> Option<&str> {
        match self {
            Self::Text(EventKind::Prompt, text) => Some(text),
            _ => None,
        }
    }

    pub(super) fn emit(self, out: &mut Out<'_>) {
        match self {
            Self::Text(_, text) if text.is_empty() => {}
            Self::Text(kind, text) => {
                out.event(kind, text);
            }
            Self::Boilerplate(text) => out.boilerplate(text),
            Self::UnknownBlock(kind) => out.unknown("block", &kind),
        }
    }
}

/// Divides one message by author. All that the person typed in it is one prompt.
pub(super) fn segments(blocks: Vec<Block<'_>>, sender: Sender) -> Vec<Segment> {
    let mut segments = Vec::new();
    let mut typed = Vec::new();
    let mut attached = Vec::new();
    for block in blocks {
        let is_text = block.kind() == "text";
        match block.into_text() {
            Ok(text) if is_text => typed.extend(separate(&text, sender, &mut segments)),
            Ok(placeholder) => attached.push(placeholder.into_owned()),
            Err(kind) => segments.push(Segment::UnknownBlock(kind)),
        }
    }
    if typed.is_empty() && sender != Sender::Harness {
        typed = std::mem::take(&mut attached);
    }
    for (kind, texts) in [(EventKind::Prompt, typed), (EventKind::Context, attached)] {
        if !texts.is_empty() {
            segments.push(Segment::Text(kind, texts.join("\n")));
        }
    }
    segments
}

/// A built-in command or its output.
pub(super) fn local_command(text: &str) -> Vec<Segment> {
    let mut segments = Vec::new();
    let rest = take_leading(text, &mut segments);
    segments.push(Segment::Text(EventKind::Notice, rest.into()));
    segments
}

/// Returns what of the text belongs in the prompt, and adds the rest to `segments`.
fn separate(text: &str, sender: Sender, segments: &mut Vec<Segment>) -> Option<String> {
    let mut rest = take_leading(text, segments);
    let first_trailing = segments.len();
    while let Some((before, injected)) = split_trailing(rest) {
        segments.push(Segment::Text(EventKind::Context, injected.into()));
        rest = before;
    }
    segments[first_trailing..].reverse();

    if rest.trim().is_empty() {
        return None;
    }
    if sender == Sender::Person {
        return Some(rest.into());
    }
    if let Some(task) = workflow_task(rest) {
        return Some(task);
    }
    if rest.starts_with("Caveat: The messages below were generated by the user") {
        segments.push(Segment::Boilerplate(rest.into()));
        return None;
    }
    let is_truncated_notification = opening_tag(rest).is_some_and(|tag| NOTIFICATION_TAGS.contains(&tag));
    let kind = match UNTAGGED.iter().find(|(opening, _)| rest.starts_with(opening)) {
        Some((_, kind)) => *kind,
        None if sender == Sender::Harness || is_truncated_notification || rest == "Tool loaded." => EventKind::Context,
        None => return Some(rest.into()),
    };
    segments.push(Segment::Text(kind, rest.into()));
    None
}

/// Adds the harness's parts at the start of the text to `segments`, and returns what follows them.
fn take_leading<'a>(mut text: &'a str, segments: &mut Vec<Segment>) -> &'a str {
    while let Some((segment, after)) = tagged(text).or_else(|| interruption(text)) {
        segments.push(segment);
        text = after;
    }
    text
}

fn interruption(text: &str) -> Option<(Segment, &str)> {
    let (line, after) = text.split_once('\n').unwrap_or((text, ""));
    let is_marker = line.starts_with("[Request interrupted by user") && line.ends_with(']');
    is_marker.then(|| (Segment::Text(EventKind::Notice, line.into()), after.trim_start()))
}

/// The segment that the tags at the start of the text make, and what follows them.
fn tagged(text: &str) -> Option<(Segment, &str)> {
    let first = Element::leading(text)?;
    let group =
        |tags: &[&str]| Element::consecutive(text).take_while(|next| tags.contains(&next.name)).collect::<Vec<_>>();
    let (kind, shown, after) = match first.name {
        "local-command-caveat" => return Some((Segment::Boilerplate(first.inner.into()), first.after)),
        "bash-input" => (EventKind::Command, format!("!{}", first.inner), first.after),
        "user-memory-input" => (EventKind::Command, format!("#{}", first.inner), first.after),
        name if INJECTED_TAGS.contains(&name) => (EventKind::Context, first.inner.into(), first.after),
        name if NOTIFICATION_TAGS.contains(&name) => {
            let (line, below) = first.after.split_once('\n').unwrap_or((first.after, ""));
            let has_footer = NOTIFICATION_FOOTERS.iter().any(|footer| line.starts_with(footer));
            (EventKind::Context, notification(first.inner), if has_footer { below.trim_start() } else { first.after })
        }
        name if COMMAND_TAGS.contains(&name) => {
            let fields = group(COMMAND_TAGS);
            (EventKind::Command, slash_command(&fields), fields.last()?.after)
        }
        name if SHELL_OUTPUT_TAGS.contains(&name) => {
            let fields = group(SHELL_OUTPUT_TAGS);
            (EventKind::Context, joined(&fields, &["bash-stdout", "bash-stderr"], "\n"), fields.last()?.after)
        }
        name if COMMAND_OUTPUT_TAGS.contains(&name) => {
            let fields = group(COMMAND_OUTPUT_TAGS);
            (EventKind::Notice, strip_ansi_styles(&joined(&fields, COMMAND_OUTPUT_TAGS, "\n")), fields.last()?.after)
        }
        _ => return None,
    };
    Some((Segment::Text(kind, shown), after))
}

/// The text before an injected element that stands on the last lines, and that element's content.
fn split_trailing(text: &str) -> Option<(&str, &str)> {
    let (body, name) = text.trim_end().strip_suffix('>')?.rsplit_once("</")?;
    if !INJECTED_TAGS.contains(&name) {
        return None;
    }
    let (before, inner) = body.rsplit_once(&format!("\n<{name}>"))?;
    Some((before.trim_end(), inner.trim()))
}

fn slash_command(fields: &[Element<'_>]) -> String {
    let command = joined(fields, &["command-name", "command-args"], " ");
    if command.is_empty() || command.starts_with('/') { command } else { format!("/{command}") }
}

/// What a background job reports, without the ids and paths that are there for the model.
fn notification(body: &str) -> String {
    let fields: Vec<_> = Element::consecutive(body).collect();
    let report = joined(&fields, &["summary", "event", "result"], "\n");
    if !report.is_empty() {
        return report;
    }
    let status = joined(&fields, &["status"], "");
    if status.is_empty() { body.into() } else { format!("Background task {status}") }
}

/// The content of the named fields, in the order of `names`.
fn joined(fields: &[Element<'_>], names: &[&str], separator: &str) -> String {
    let named = names.iter().flat_map(|name| fields.iter().filter(move |field| field.name == *name));
    let texts = named.map(|field| field.inner).filter(|text| !matches!(*text, "" | "(no content)"));
    texts.collect::<Vec<_>>().join(separator)
}

/// A built-in command's output is stored with the escapes that gave it colour and weight.
fn strip_ansi_styles(output: &str) -> String {
    let mut parts = output.split("\u{1b}[");
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let parameters = |c: char| c.is_ascii_digit() || c == ';';
        plain.push_str(part.trim_start_matches(parameters).strip_prefix('m').unwrap_or(part));
    }
    plain
}

/// A workflow agent's task, which 2.1.358 indents under a one-line frame.
fn workflow_task(text: &str) -> Option<String> {
    let (_frame, task) = text.strip_prefix("[Workflow harness — computed task]")?.split_once('\n')?;
    Some(task.split_inclusive('\n').map(|line| line.strip_prefix("  ").unwrap_or(line)).collect())
}
