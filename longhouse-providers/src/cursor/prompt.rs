//! Tells what a person typed from what Cursor wrapped around it.

use longhouse_core::{EventKind, Part};

use super::{Out, State, clock};

/// Blocks that are much the same in every chat.
const BOILERPLATE_TAGS: [&str; 6] =
    ["<user_info>", "<rules>", "<agent_transcripts>", "<agent_skills>", "<project_layout>", "<mcp_file_system>"];
const INJECTED_TAGS: [&str; 8] = [
    "<system_reminder>",
    "<attached_files>",
    "<system_notification>",
    "<additional_data>",
    "<cursor_commands>",
    "<git_status>",
    "<manually_attached_skills>",
    "<open_and_recently_viewed_files>",
];

/// Decodes the text of a user's message, and returns the prompt in it.
pub(super) fn decode<'a>(text: &'a str, part: &Part, state: &mut State, out: &mut Out<'_>) -> Option<&'a str> {
    let UserText { timestamp, context, prompt } = UserText::of(text);
    let at = timestamp.and_then(|timestamp| clock::note_timestamp(timestamp, out.facts()));
    if let Some(prompt) = prompt {
        out.facts().is_session |= !state.unused;
        out.event(EventKind::Prompt, prompt).at = at;
        state.edits.clear();
        state.meter.begin_turn(&part.session, prompt, at.or(state.created_at));
    }
    for context in context.into_iter().map(str::trim).filter(|context| !context.is_empty()) {
        if has_block(context, &BOILERPLATE_TAGS) {
            out.boilerplate(context);
        } else {
            out.event(EventKind::Context, context).at = at;
        }
    }
    state.meter.count_input(text);
    prompt
}

struct UserText<'a> {
    timestamp: Option<&'a str>,
    /// What comes before the timestamp, between it and the query, and after the query.
    context: [&'a str; 3],
    prompt: Option<&'a str>,
}

impl<'a> UserText<'a> {
    fn of(text: &'a str) -> Self {
        // The outermost tags count, since a person can type them too.
        let query = text.split_once("<user_query>").and_then(|(before, rest)| {
            let (query, after) = rest.rsplit_once("</user_query>")?;
            Some((before, query, after))
        });
        if let Some((before, query, after)) = query {
            let prompt = Some(query.trim());
            return match split_timestamp(before) {
                Some((first, timestamp, second)) => {
                    Self { timestamp: Some(timestamp), context: [first, second, after], prompt }
                }
                None => Self { timestamp: None, context: [before, "", after], prompt },
            };
        }
        let (timestamp, rest) = match split_timestamp(text) {
            Some((before, timestamp, rest)) if before.trim().is_empty() => (Some(timestamp), rest),
            _ => (None, text),
        };
        if rest.trim().is_empty() || has_block(rest, &BOILERPLATE_TAGS) || has_block(rest, &INJECTED_TAGS) {
            Self { timestamp, context: [rest, "", ""], prompt: None }
        } else {
            Self { timestamp, context: [""; 3], prompt: Some(rest.trim()) }
        }
    }
}

/// The last timestamp, with the text on each side. An earlier one is in an attached file.
fn split_timestamp(text: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.rsplit_once("<timestamp>")?;
    let (timestamp, after) = rest.split_once("</timestamp>")?;
    Some((before, timestamp, after))
}

/// Whether a line begins with one of `tags`. A tag in the middle of a line is only a mention of it.
fn has_block(text: &str, tags: &[&str]) -> bool {
    text.lines().any(|line| tags.iter().any(|tag| line.trim_start().starts_with(tag)))
}
