//! Tells what a person typed from what the harness says in their name.

use longhouse_core::{EventKind, GapReason, Relation};
use serde::Deserialize;

use super::decode::{Mark, Out};
use super::items::{push_lines, text_of};
use super::outcome::Outcome;
use super::wire::{AgentMessage, Block, Blocks, EventMsg, Item};
use super::wrapper::{self, Unwrapped, between};
use crate::common::readable;
use crate::common::wire::{TextOr, try_parse};

#[derive(Default, Deserialize)]
struct Provenance<'a> {
    #[serde(borrow)]
    content_item_kinds: Vec<&'a str>,
}

pub(super) fn from_user(item: Item<'_>, out: &mut Out<'_>) -> Mark {
    let kinds = try_parse::<Provenance>(item.provenance).unwrap_or_default().content_item_kinds;
    let kind_of = |index: usize| kinds.get(index).copied().filter(|kind| *kind != "unknown");
    let blocks = match item.content {
        TextOr::Text(text) => vec![Block { text: Some(text), ..Block::default() }],
        TextOr::Blocks(blocks) => blocks,
    };
    let is_image = |index: usize| blocks.get(index).is_some_and(Block::is_image);
    let mut typed = String::new();
    let mut media = Vec::new();
    let mut was_wrapped = false;
    for (index, block) in blocks.iter().enumerate() {
        match block.text.as_deref() {
            None if let Some(placeholder) = block.placeholder() => media.push(placeholder),
            None => add_gap_for(block, out),
            Some(text) if text.starts_with("<image") && text.ends_with('>') && is_image(index + 1) => {}
            Some("</image>") if index > 0 && is_image(index - 1) => {}
            Some(text) if kind_of(index).is_some_and(|kind| !kind.starts_with("user.")) => injected(text, out),
            Some(text) if let Some(Unwrapped { context, request }) = wrapper::unwrap(text) => {
                was_wrapped = true;
                for text in context.iter().filter(|text| !text.trim().is_empty()) {
                    injected(text, out);
                }
                push_lines(&mut typed, request);
            }
            Some(text) if kind_of(index).is_none() && wrapper::looks_injected(text) => injected(text, out),
            Some(text) => push_lines(&mut typed, text.to_owned()),
        }
    }
    let has_prompt = !typed.is_empty() || !media.is_empty();
    if !typed.is_empty() {
        out.event(EventKind::Prompt, typed);
        if !media.is_empty() {
            out.boilerplate(media.join(" "));
        }
    } else if !media.is_empty() {
        out.event(EventKind::Prompt, media.join(" "));
    }
    match kind_of(0) {
        _ if was_wrapped => Mark::Input,
        None => Mark::UnknownAuthor,
        Some(_) if has_prompt => Mark::Input,
        Some(_) => Mark::None,
    }
}

fn injected(text: &str, out: &mut Out<'_>) {
    let start = text.trim_start();
    let tag = wrapper::opening_tag(start);
    match tag {
        Some("user_shell_command") if let Some(command) = between(start, "<command>", "</command>\n<result>") => {
            let result = between(start, "</command>\n<result>", "</result>").unwrap_or_default();
            out.event(EventKind::Command, format!("!{command}"));
            out.event(EventKind::Context, Outcome::of(result.to_owned()).text);
        }
        Some("user_action") if let Some(review) = between(start, "<results>", "</results>") => {
            out.event(EventKind::Context, review);
        }
        Some("subagent_notification") if let Some(json) = between(start, ">", "</subagent_notification>") => {
            out.event(EventKind::Context, readable::outline(json));
        }
        _ if wrapper::is_boilerplate(start) => {
            // Before headers had a folder, this was the only record of it.
            if out.facts().cwd.is_none() && tag == Some("environment_context") {
                let cwd = start.split_once("<cwd>").and_then(|(_, rest)| rest.split_once("</cwd>"));
                out.facts().cwd = cwd.map(|(cwd, _)| cwd.trim().to_owned());
            }
            out.boilerplate(text);
        }
        _ => {
            out.event(EventKind::Context, text);
        }
    }
}

/// A message between agents. A new task is the subagent's prompt.
pub(super) fn from_agent(item: Item<'_>, out: &mut Out<'_>) -> Mark {
    let text = text_of(item.content, out);
    match new_task(&text) {
        Some(task) => give_task(task, out),
        None => {
            out.event(EventKind::Context, text);
            Mark::None
        }
    }
}

/// A message between agents that has a record of its own. It is a subagent's task if it comes from an
/// ancestor and starts a turn.
pub(super) fn from_agent_record(message: AgentMessage<'_>, out: &mut Out<'_>) -> Mark {
    let text = text_of(message.content, out);
    if message.encrypted_content.is_some() && text.is_empty() {
        out.gap(GapReason::Encrypted, "a message is encrypted");
        return Mark::None;
    }
    let is_subagent = out.facts().parent.as_ref().is_some_and(|parent| parent.relation == Relation::Subagent);
    let from_above = message.recipient.strip_prefix(&*message.author).is_some_and(|rest| rest.starts_with('/'));
    if is_subagent && from_above && try_parse(message.trigger_turn) == Some(true) {
        return give_task(new_task(&text).unwrap_or(&text), out);
    }
    out.event(EventKind::Context, format!("From {} to {}:\n{text}", &*message.author, &*message.recipient));
    Mark::None
}

fn new_task(message: &str) -> Option<&str> {
    Some(message.strip_prefix("Message Type: NEW_TASK\n")?.split_once("Payload:\n")?.1)
}

/// An empty task was encrypted, and has left a gap.
fn give_task(task: &str, out: &mut Out<'_>) -> Mark {
    if !task.is_empty() {
        out.event(EventKind::Prompt, task);
    }
    Mark::Input
}

/// The gap for a block that has no text.
pub(super) fn add_gap_for(block: &Block<'_>, out: &mut Out<'_>) {
    match &*block.kind {
        "encrypted_content" => out.gap(GapReason::Encrypted, "a message is encrypted"),
        kind => out.unknown("block", kind),
    }
}

/// The text of a `user_message` or a `UserMessage`.
pub(super) fn typed_text(report: &EventMsg<'_>) -> String {
    match try_parse::<Blocks>(report.message.or(report.content)).unwrap_or_default() {
        TextOr::Text(text) => text.into(),
        TextOr::Blocks(blocks) => blocks.iter().filter_map(|block| block.text.as_deref()).collect(),
    }
}
