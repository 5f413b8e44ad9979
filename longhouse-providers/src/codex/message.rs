//! Tells what a person typed from what the harness says in their name.

use longhouse_core::{EventKind, GapReason};
use serde::Deserialize;

use super::decode::{Mark, Out};
use super::items::{push_lines, text_of};
use super::wire::{Block, Blocks, Item, Report};
use crate::common::wire::{TextOr, shaped};

/// Injected text that is much the same in every session.
const BOILERPLATE: &[&str] = &[
    "# AGENTS.md instructions",
    "<environment_context>",
    "<user_instructions>",
    "<turn_aborted>",
    "<skill>",
    "Warning: apply_patch was requested via",
    "Warning: The maximum number of unified exec processes",
];
/// Injected text that is worth finding.
const NEWS: &[&str] = &["<subagent_notification>", "<user_action>", SHELL];
const SHELL: &str = "<user_shell_command>";

#[derive(Default, Deserialize)]
struct Provenance<'a> {
    #[serde(borrow)]
    content_item_kinds: Vec<&'a str>,
}

pub(super) fn from_user(item: Item<'_>, out: &mut Out<'_>) -> Mark {
    let kinds = shaped::<Provenance>(item.provenance).unwrap_or_default().content_item_kinds;
    let kind_of = |index: usize| kinds.get(index).copied().filter(|kind| *kind != "unknown");
    let blocks = match item.content {
        TextOr::Text(text) => vec![Block { text: Some(text), ..Block::default() }],
        TextOr::Blocks(blocks) => blocks,
    };
    let is_image = |index: usize| blocks.get(index).is_some_and(Block::is_image);
    let (mut typed, mut images) = (String::new(), 0);
    for (index, block) in blocks.iter().enumerate() {
        match block.text.as_deref() {
            None if block.is_image() => images += 1,
            None => unshown(block, out),
            Some(text) if text.starts_with("<image") && text.ends_with('>') && is_image(index + 1) => {}
            Some("</image>") if index > 0 && is_image(index - 1) => {}
            Some(text) if kind_of(index).map_or_else(|| !looks_injected(text), |kind| kind.starts_with("user.")) => {
                push_lines(&mut typed, text.to_owned());
            }
            Some(text) => injected(text, out),
        }
    }
    let images = vec!["[image]"; images].join(" ");
    match (typed.is_empty(), images.is_empty()) {
        (true, true) => {}
        (true, false) => _ = out.event(EventKind::Prompt, images),
        (false, true) => _ = out.event(EventKind::Prompt, typed),
        (false, false) => {
            out.event(EventKind::Prompt, typed);
            out.boilerplate(images);
        }
    }
    if kind_of(0).is_some() { Mark::None } else { Mark::Unvouched }
}

fn looks_injected(text: &str) -> bool {
    BOILERPLATE.iter().chain(NEWS).any(|prefix| text.trim_start().starts_with(prefix))
}

fn injected(text: &str, out: &mut Out<'_>) {
    let start = text.trim_start();
    if let Some(command) = between(start, "<command>", "</command>\n<result>").filter(|_| start.starts_with(SHELL)) {
        out.event(EventKind::Command, format!("!{command}"));
        let result = start.split_once("</command>\n<result>").and_then(|(_, rest)| rest.rsplit_once("</result>"));
        out.event(EventKind::Context, result.map_or("", |(result, _)| result.trim()));
    } else if BOILERPLATE.iter().any(|prefix| start.starts_with(prefix)) {
        // Before headers had a folder, this was the only record of it.
        if out.facts().cwd.is_none() && start.starts_with("<environment_context>") {
            out.facts().cwd = between(start, "<cwd>", "</cwd>").map(str::to_owned);
        }
        out.boilerplate(text);
    } else {
        out.event(EventKind::Context, text);
    }
}

fn between<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    Some(text.split_once(open)?.1.split_once(close)?.0.trim())
}

/// A message between agents. A new task is the subagent's prompt.
pub(super) fn from_agent(item: Item<'_>, out: &mut Out<'_>) {
    let text = text_of(item.content, out);
    let task = text.strip_prefix("Message Type: NEW_TASK\n").and_then(|rest| rest.split_once("Payload:\n"));
    match task {
        // The task is encrypted, and has left a gap.
        Some((_, "")) => {}
        Some((_, task)) => _ = out.event(EventKind::Prompt, task),
        None => _ = out.event(EventKind::Context, text),
    }
}

/// The gap for a block that has no text.
pub(super) fn unshown(block: &Block<'_>, out: &mut Out<'_>) {
    match &*block.kind {
        "encrypted_content" => out.gap(GapReason::Encrypted, "a message is encrypted"),
        kind => out.unknown("block", kind),
    }
}

/// The text of a `user_message` or a `UserMessage`.
pub(super) fn twin_text(report: &Report<'_>) -> String {
    match shaped::<Blocks>(report.message.or(report.content)).unwrap_or_default() {
        TextOr::Text(text) => text.into(),
        TextOr::Blocks(blocks) => blocks.iter().filter_map(|block| block.text.as_deref()).collect(),
    }
}
