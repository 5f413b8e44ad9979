//! Response items: what the model saw and said.

use longhouse_core::{EventKind, GapReason, Unreadable};
use serde::Deserialize;

use super::activity::Outcomes;
use super::decode::{Mark, Out};
use super::message;
use super::outcome::Outcome;
use super::wire::{Blocks, Item, Raw, shown};
use crate::common::arguments::Arguments;
use crate::common::wire::{TextOr, shaped};

/// How a Fernet token begins. OpenAI's servers seal a subagent's task in one.
const SEALED: &str = "gAAAAA";

pub(super) fn decode(item: Item<'_>, outcomes: &mut Outcomes, out: &mut Out<'_>) -> Result<Mark, Unreadable> {
    let call_id = shaped(item.call_id.or(item.id));
    let name = item.name.as_deref().unwrap_or("unknown");
    match &*item.kind {
        // The TypeScript CLI left the type off some messages.
        "message" | "" if item.role.is_some() => match item.role.as_deref() {
            Some("user") => return Ok(message::from_user(item, out)),
            Some("assistant") => say(EventKind::Reply, item.content, out),
            _ => {
                let text = text_of(item.content, out);
                out.boilerplate(text);
            }
        },
        "agent_message" => message::from_agent(item, out),
        "reasoning" => {
            say(EventKind::Reasoning, item.summary, out);
            say(EventKind::Reasoning, item.content, out);
        }
        "function_call" => call(name, call_id, item.arguments, out)?,
        "local_shell_call" => call("local_shell", call_id, item.action, out)?,
        "web_search_call" => call("web_search", call_id, item.action, out)?,
        "tool_search_call" => call("tool_search", call_id, item.arguments, out)?,
        "custom_tool_call" => _ = out.tool_call(name, call_id, item.input.unwrap_or_default()),
        "image_generation_call" => {
            out.tool_call("image_generation", call_id, shown(item.revised_prompt)?);
            out.tool_result(call_id, "[image]", false);
        }
        "function_call_output" | "custom_tool_call_output" | "local_shell_call_output" => {
            let outcome = Outcome::of(text_of(item.output, out));
            let reported = outcomes.take(call_id);
            let result = out.tool_result(call_id, outcome.text, outcome.failed || reported.failed);
            reported.reads.into_iter().for_each(|path| _ = result.reads(path));
            outcome.changed.into_iter().for_each(|path| _ = result.changes(path));
        }
        "tool_search_output" => _ = out.tool_result(call_id, tool_names(item.tools), false),
        "compaction" | "compaction_summary" => {
            out.gap(GapReason::Encrypted, "the summary of a compaction is encrypted")
        }
        "additional_tools" | "context_compaction" | "configuration_update" | "ghost_snapshot" => {}
        kind => out.unknown("item", kind),
    }
    Ok(Mark::None)
}

fn say(kind: EventKind, blocks: Blocks<'_>, out: &mut Out<'_>) {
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
            None if block.is_image() => push_lines(&mut whole, "[image]".into()),
            None => message::unshown(&block, out),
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

/// A call's text, and the file that it names. `arguments` is an object, or one encoded in a string.
pub(super) fn call_text(arguments: Raw<'_>) -> Result<(String, Option<String>), Unreadable> {
    let encoded = shown(arguments)?;
    let json = arguments.map(|raw| raw.get()).filter(|json| !json.starts_with('"')).unwrap_or(&encoded);
    let arguments = Arguments::parse(json);
    let path = arguments.get("path").or_else(|| arguments.get("file_path")).map(str::to_owned);
    let text = match arguments.get("message").filter(|message| message.starts_with(SEALED)) {
        Some(sealed) => arguments.text().replace(sealed, "[encrypted]"),
        None => arguments.text(),
    };
    Ok((text, path))
}

fn call(tool: &str, call_id: Option<&str>, arguments: Raw<'_>, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let (text, path) = call_text(arguments)?;
    let call = out.tool_call(tool, call_id, text);
    if let Some(path) = path.filter(|_| matches!(tool, "view_image" | "read_file")) {
        call.reads(path);
    }
    Ok(())
}

fn tool_names(tools: Raw<'_>) -> String {
    #[derive(Deserialize)]
    struct Definition {
        name: Option<String>,
    }
    let tools: Vec<Definition> = shaped(tools).unwrap_or_default();
    tools.into_iter().filter_map(|tool| tool.name).collect::<Vec<_>>().join("\n")
}
