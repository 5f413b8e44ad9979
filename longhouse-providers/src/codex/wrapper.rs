//! The text that Codex and its apps put in a user's message, around the person's words or in their place.

use serde::Deserialize;

const AGENTS_HEADING: &str = "# AGENTS.md instructions";
/// How injected text that is much the same in every session begins, where it has no tag.
const BOILERPLATE_OPENINGS: &[&str] = &[
    AGENTS_HEADING,
    "Warning: apply_patch was requested via",
    "Warning: The maximum number of unified exec processes",
    "Warning: Your account was flagged for potentially high-risk",
];
const BOILERPLATE_TAGS: &[&str] = &[
    "apps_instructions",
    "collaboration_mode",
    "current_time_reminder",
    "environment_context",
    "permissions",
    "plugins_instructions",
    "recommended_plugins",
    "skill",
    "skills_instructions",
    "turn_aborted",
    "user_instructions",
];
/// The tags of injected text that differs between sessions, and so is indexed for search.
const CONTEXT_TAGS: &[&str] =
    &["ide_selection", "in-app-browser-context", "subagent_notification", "user_action", "user_shell_command"];
/// The editor extension and the desktop app put open files and attachments above one of these lines.
const REQUEST_HEADINGS: [&str; 2] = ["## My request for Codex:", "## My request:"];

/// A message that begins a turn, divided by who wrote it.
pub(super) struct Unwrapped {
    pub(super) context: Vec<String>,
    /// The person's own words. It is empty for a turn that a schedule began, or that only has attachments.
    pub(super) request: String,
}

impl Unwrapped {
    fn new(context: &str, request: &str) -> Self {
        Self { context: vec![context.trim().to_owned()], request: request.trim().to_owned() }
    }
}

pub(super) fn is_boilerplate(text: &str) -> bool {
    BOILERPLATE_OPENINGS.iter().any(|opening| text.starts_with(opening))
        || opening_tag(text).is_some_and(|tag| BOILERPLATE_TAGS.contains(&tag))
}

/// Guesses at a message that does not say who wrote it. Releases keep adding kinds of injected
/// text, and nearly all are one element with a name in snake case.
pub(super) fn looks_injected(text: &str) -> bool {
    let text = text.trim();
    let is_one_element = |tag: &str| tag.contains(['_', '-']) && text.ends_with(&format!("</{tag}>"));
    is_boilerplate(text) || opening_tag(text).is_some_and(|tag| CONTEXT_TAGS.contains(&tag) || is_one_element(tag))
}

/// Takes the person's words out of a wrapper, if the text is one.
pub(super) fn unwrap(text: &str) -> Option<Unwrapped> {
    let text = text.trim();
    if !text.starts_with(['<', '#']) {
        return None;
    }
    match opening_tag(text) {
        Some("send_user_message_question_reply") => return answers(text),
        Some("codex_internal_context") => return goal(text),
        Some("realtime_delegation") => return spoken_request(text),
        Some("heartbeat") if text.ends_with("</heartbeat>") => return Some(Unwrapped::new(text, "")),
        _ => {}
    }
    let mut context = Vec::new();
    let mut rest = text;
    while let Some((block, after)) = leading_block(rest) {
        context.push(block.to_owned());
        rest = after.trim_start();
    }
    if let Some((above, request)) = split_at_request(rest) {
        context.push(above.trim().to_owned());
        return Some(Unwrapped { context, request: request.trim().to_owned() });
    }
    if context.is_empty() || rest.is_empty() || looks_injected(rest) {
        return None;
    }
    Some(Unwrapped { context, request: rest.to_owned() })
}

/// A whole block of known injected text at the start, and what follows it.
fn leading_block(text: &str) -> Option<(&str, &str)> {
    let close = match opening_tag(text) {
        // These quote other text, which can hold their closing tag.
        Some("skill" | "subagent_notification" | "user_action" | "user_shell_command") => return None,
        Some(tag) if BOILERPLATE_TAGS.contains(&tag) || CONTEXT_TAGS.contains(&tag) => format!("</{tag}>"),
        None if text.starts_with(AGENTS_HEADING) => "</INSTRUCTIONS>".to_owned(),
        _ => return None,
    };
    Some(text.split_at(text.rfind(&close)? + close.len()))
}

fn split_at_request(text: &str) -> Option<(&str, &str)> {
    if !text.starts_with('#') || text.starts_with(AGENTS_HEADING) {
        return None;
    }
    let at_line_start = |(above, _): &(&str, &str)| above.is_empty() || above.ends_with('\n');
    REQUEST_HEADINGS.iter().find_map(|heading| text.rsplit_once(heading).filter(at_line_start))
}

/// The answers to questions that did not pause the turn.
fn answers(text: &str) -> Option<Unwrapped> {
    #[derive(Deserialize)]
    struct Reply {
        #[serde(default)]
        question: String,
        answer: String,
    }
    let json = between(text, ">", "</send_user_message_question_reply>")?;
    let replies: Vec<Reply> =
        serde_json::from_str(json).or_else(|_| serde_json::from_str(json).map(|one| vec![one])).ok()?;
    let (context, answers): (_, Vec<_>) = replies.into_iter().map(|reply| (reply.question, reply.answer)).unzip();
    Some(Unwrapped { context, request: answers.join("\n") })
}

/// The objective that the person gave to `/goal`. Codex's own reminders of it have another source.
fn goal(text: &str) -> Option<Unwrapped> {
    let body = text.strip_prefix("<codex_internal_context source=\"user_goal\">")?;
    let objective = body.lines().find_map(|line| serde_json::from_str(line.strip_prefix("User set the goal: ")?).ok());
    Some(match objective {
        Some(request) => Unwrapped { context: Vec::new(), request },
        None => Unwrapped::new(text, ""),
    })
}

/// What a voice conversation handed to the agent.
fn spoken_request(text: &str) -> Option<Unwrapped> {
    let unescaped = |text: &str| text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    let request = between(text, "<input>", "</input>")?;
    let conversation = between(text, "<transcript_delta>", "</transcript_delta>").unwrap_or_default();
    // When a call ends, the input is Codex's own note of that.
    let request = if text.contains("<source>") { "" } else { request };
    Some(Unwrapped::new(&unescaped(conversation), &unescaped(request)))
}

/// The name in the tag that `text` begins with.
pub(super) fn opening_tag(text: &str) -> Option<&str> {
    let rest = text.strip_prefix('<')?;
    let (name, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-')?);
    (!name.is_empty() && after.starts_with(['>', ' '])).then_some(name)
}

/// The text from the first `open` to the last `close`, trimmed.
pub(super) fn between<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(open)?;
    let (inner, _) = rest.rsplit_once(close)?;
    Some(inner.trim())
}
