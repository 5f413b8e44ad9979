//! Tells what a person typed from what Cursor wrapped around it.

use longhouse_core::{EventKind, Part};

use super::{Out, State, clock};

/// Blocks that are much the same in every chat.
const STANDING: [&str; 6] =
    ["<user_info>", "<rules>", "<agent_transcripts>", "<agent_skills>", "<project_layout>", "<mcp_file_system>"];
const INJECTED: [&str; 8] = [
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
    let Pieces { stamp, context, prompt } = Pieces::of(text);
    let at = stamp.and_then(|stamp| clock::note_stamp(stamp, out.facts()));
    if let Some(prompt) = prompt {
        out.facts().is_session |= !state.unused;
        out.event(EventKind::Prompt, prompt).at = at;
        state.edits.clear();
        state.meter.begin_turn(&part.session, prompt, at.or(state.created_at));
    }
    for context in context.into_iter().map(str::trim).filter(|context| !context.is_empty()) {
        if has_block(context, &STANDING) {
            out.boilerplate(context);
        } else {
            out.event(EventKind::Context, context).at = at;
        }
    }
    state.meter.count_input(text);
    prompt
}

struct Pieces<'a> {
    stamp: Option<&'a str>,
    /// What comes before the stamp, between it and the query, and after the query.
    context: [&'a str; 3],
    prompt: Option<&'a str>,
}

impl<'a> Pieces<'a> {
    fn of(text: &'a str) -> Self {
        // The outermost tags count, since a person can type them too.
        let query = text.split_once("<user_query>").and_then(|(before, rest)| {
            let (query, after) = rest.rsplit_once("</user_query>")?;
            Some((before, query, after))
        });
        if let Some((before, query, after)) = query {
            let (first, stamp, second) = split_stamp(before).map_or((before, None, ""), |(a, b, c)| (a, Some(b), c));
            return Self { stamp, context: [first, second, after], prompt: Some(query.trim()) };
        }
        let leading = split_stamp(text).filter(|(before, ..)| before.trim().is_empty());
        let (stamp, rest) = leading.map_or((None, text), |(_, stamp, rest)| (Some(stamp), rest));
        if rest.trim().is_empty() || has_block(rest, &STANDING) || has_block(rest, &INJECTED) {
            Self { stamp, context: [rest, "", ""], prompt: None }
        } else {
            Self { stamp, context: [""; 3], prompt: Some(rest.trim()) }
        }
    }
}

/// The last stamp, with the text on each side. An earlier one is in an attached file.
fn split_stamp(text: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.rsplit_once("<timestamp>")?;
    let (stamp, after) = rest.split_once("</timestamp>")?;
    Some((before, stamp, after))
}

/// A tag within a line is only being talked about.
fn has_block(text: &str, tags: &[&str]) -> bool {
    text.lines().any(|line| tags.iter().any(|tag| line.trim_start().starts_with(tag)))
}
