//! Response items: what the model saw and said.

use std::borrow::Cow;

use longhouse_core::{EventKind, GapReason, Unreadable};
use serde::Deserialize;
use serde_json::json;

use super::calls::{self, ToolCalls};
use super::decode::{Mark, Out};
use super::wire::{Blocks, Item, string_field};
use super::{message, review};
use crate::common::wire::{Raw, TextOr, try_parse};

pub(super) fn decode(item: Item<'_>, calls: &mut ToolCalls, out: &mut Out<'_>) -> Result<Mark, Unreadable> {
    let call_id = try_parse(item.call_id.or(item.id));
    let name = item.name.as_deref().unwrap_or("unknown");
    match &*item.kind {
        // The TypeScript CLI left the type off some messages.
        "message" | "" if item.role.is_some() => match item.role.as_deref() {
            Some("user") => return Ok(message::from_user(item, out)),
            Some("assistant") => reply(text_of(item.content, out), out),
            _ => {
                let text = text_of(item.content, out);
                out.boilerplate(text);
            }
        },
        "agent_message" => return Ok(message::from_agent(item, out)),
        "reasoning" => {
            add_text(EventKind::Reasoning, item.summary, out);
            add_text(EventKind::Reasoning, item.content, out);
        }
        "function_call" => calls.add_function_call(name, call_id, &json_of(item.arguments)?, out),
        "local_shell_call" => calls.add_function_call("local_shell", call_id, &json_of(item.action)?, out),
        "web_search_call" => {
            calls::add("web_search", call_id, &json_of(item.action)?, out);
        }
        "tool_search_call" => {
            calls::add("tool_search", call_id, &json_of(item.arguments)?, out);
        }
        "custom_tool_call" => calls.add_custom_call(name, call_id, &item.input.unwrap_or_default(), out),
        "image_generation_call" => {
            let prompt = string_field(item.revised_prompt)?;
            out.tool_call("image_generation", call_id, &*prompt).with_input(json!({"prompt": &*prompt}).to_string());
            out.tool_result(call_id, "[image]", false);
        }
        "function_call_output" | "custom_tool_call_output" | "local_shell_call_output" => {
            let output = text_of(item.output, out);
            return Ok(calls.add_output(call_id, output, out));
        }
        "tool_search_output" => {
            out.tool_result(call_id, tool_names(item.tools), false);
        }
        "compaction" | "compaction_summary" => {
            out.gap(GapReason::Encrypted, "the summary of a compaction is encrypted")
        }
        "additional_tools"
        | "context_compaction"
        | "configuration_update"
        | "ghost_snapshot"
        | "compaction_trigger" => {}
        kind => out.unknown("item", kind),
    }
    Ok(Mark::None)
}

/// A reviewer answers in JSON, and Plan mode puts its plan between tags. The UI shows neither as it is.
fn reply(text: String, out: &mut Out<'_>) {
    let text = match review::findings(&text) {
        Some(findings) => findings,
        None if text.contains("<proposed_plan>\n") => {
            let is_tag = |line: &&str| matches!(line.trim_end(), "<proposed_plan>" | "</proposed_plan>");
            text.lines().filter(|line| !is_tag(line)).collect::<Vec<_>>().join("\n")
        }
        None => text,
    };
    if !text.trim().is_empty() {
        out.event(EventKind::Reply, text);
    }
}

fn add_text(kind: EventKind, blocks: Blocks<'_>, out: &mut Out<'_>) {
    let text = text_of(blocks, out);
    if !text.trim().is_empty() {
        out.event(kind, text);
    }
}

/// The blocks' text, each on lines of its own. A block that cannot be shown adds a gap.
pub(super) fn text_of(blocks: Blocks<'_>, out: &mut Out<'_>) -> String {
    let blocks = match blocks {
        TextOr::Text(text) => return text.into(),
        TextOr::Blocks(blocks) => blocks,
    };
    let mut whole = String::new();
    for block in blocks {
        match block.text {
            Some(text) => push_lines(&mut whole, text.into()),
            None if let Some(placeholder) = block.placeholder() => push_lines(&mut whole, placeholder.into()),
            None => message::add_gap_for(&block, out),
        }
    }
    whole
}

pub(super) fn push_lines(whole: &mut String, text: String) {
    if whole.is_empty() {
        *whole = text;
    } else {
        whole.extend([if whole.ends_with('\n') { "" } else { "\n" }, &text]);
    }
}

/// A call's arguments, which are an object or one encoded in a string.
pub(super) fn json_of(arguments: Raw<'_>) -> Result<Cow<'_, str>, Unreadable> {
    Ok(match arguments.map_or("{}", |raw| raw.get()) {
        json if json.starts_with('"') => string_field(arguments)?.0,
        json => json.into(),
    })
}

fn tool_names(tools: Raw<'_>) -> String {
    #[derive(Deserialize)]
    struct Definition {
        name: Option<String>,
    }
    let tools: Vec<Definition> = try_parse(tools).unwrap_or_default();
    tools.into_iter().filter_map(|tool| tool.name).collect::<Vec<_>>().join("\n")
}
