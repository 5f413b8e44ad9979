//! The conversation: whole messages, and the events of the steps in which the model answers.

use longhouse_core::EventKind;
use serde_json::Value;

use super::decode::{Link, Out, State};
use super::tools::Step;
use super::wire::{ContentPart, LoopEvent, Message, Origin};
use crate::common::markup;
use crate::common::wire::TextOr;

/// The model's side comes as whole messages only in history that was imported, or given to a subagent.
pub(super) fn decode(message: Message, state: &mut State, out: &mut Out<'_>) {
    match &*message.role {
        "user" => user(&message.origin, &message.content, state, out),
        "assistant" => {
            state.step = Step::default();
            message.content.iter().for_each(|part| model_part(part, out));
            for call in &message.tool_calls {
                // Protocol 1.0 has them one level down.
                let field = |name| call.get(name).or(call["function"].get(name)).and_then(Value::as_str);
                state.step.call(field("name"), call["id"].as_str(), field("arguments"), out);
            }
        }
        "tool" => {
            let output = text_of(&message.content, out);
            state.step.result(message.tool_call_id.as_deref(), output, message.is_error, out);
        }
        "system" => {
            let text = text_of(&message.content, out);
            add_text(EventKind::Context, &text, out);
        }
        role => out.unknown("message", role),
    }
}

fn user(origin: &Origin, content: &[ContentPart], state: &mut State, out: &mut Out<'_>) {
    let kind = origin.kind.as_deref().unwrap_or("user");
    let is_slash_command = origin.trigger == "user-slash";
    if (kind == "user" || is_slash_command) && !origin.in_turn {
        out.link(Link::Turn);
        state.live_turns += 1;
    }
    let (skills, content) = content.split_at(origin.skill_activations.len().min(content.len()));
    let text = text_of(content, out);
    match kind {
        "user" => {
            add_text(EventKind::Prompt, &text, out);
            skills.iter().for_each(|skill| add_text(EventKind::Context, &skill.text, out));
        }
        "system_trigger" if origin.name == "subagent" => {
            let task = after_git_context(&text);
            add_text(EventKind::Context, text[..text.len() - task.len()].trim_end(), out);
            add_text(EventKind::Prompt, task, out);
        }
        "skill_activation" | "plugin_command" if is_slash_command => {
            let name = match kind {
                "skill_activation" => format!("skill:{}", origin.skill_name),
                _ => format!("{}:{}", origin.plugin_id, origin.command_name),
            };
            add_text(EventKind::Command, format!("/{name} {}", origin.skill_args).trim_end(), out);
            add_text(EventKind::Context, &text, out);
        }
        "shell_command" if origin.phase == "input" => {
            let command = markup::inside(&text, "bash-input").unwrap_or(&text);
            out.event(EventKind::Command, format!("!{}", unescape(command.trim())));
        }
        "shell_command" => {
            let streams = ["bash-stdout", "bash-stderr"].map(|tag| markup::inside(&text, tag).unwrap_or_default());
            add_text(EventKind::Context, &unescape(&streams.concat()), out);
        }
        "compaction_summary" => _ = out.event(EventKind::Compaction, text),
        // Reminders of the date, the mode and the like.
        "injection" => out.boilerplate(text),
        _ => add_text(EventKind::Context, &text, out),
    }
}

/// An exploring subagent is told the state of the repository before its task.
fn after_git_context(text: &str) -> &str {
    let unavailable = text.strip_prefix("<git-context status=").and_then(|rest| rest.split_once("/>"));
    unavailable.or_else(|| markup::leading(text, "git-context")).map_or(text, |(_, task)| task.trim_start())
}

fn unescape(text: &str) -> String {
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
}

pub(super) fn loop_event(event: LoopEvent<'_>, step: &mut Step, out: &mut Out<'_>) {
    let id = event.tool_call_id.as_deref();
    match (&*event.kind, event.part, event.result) {
        ("step.begin", ..) => *step = Step::default(),
        ("step.end", ..) => {}
        ("content.part", Some(part), _) => model_part(&part, out),
        ("tool.call", ..) => step.call(event.name.as_deref(), id, event.args.map(|json| json.get()), out),
        ("tool.result", _, Some(result)) => {
            let output = match result.output {
                TextOr::Text(text) => text.into(),
                TextOr::Blocks(parts) => text_of(&parts, out),
            };
            step.result(id, output, result.is_error, out);
        }
        (kind, ..) => out.unknown("event", kind),
    }
}

fn model_part(part: &ContentPart, out: &mut Out<'_>) {
    let text = text_of(std::slice::from_ref(part), out);
    add_text(if part.kind == "think" { EventKind::Reasoning } else { EventKind::Reply }, &text, out);
}

fn text_of(parts: &[ContentPart], out: &mut Out<'_>) -> String {
    let mut pieces = Vec::with_capacity(parts.len());
    for part in parts {
        match &*part.kind {
            "text" | "think" => pieces.push(&*part.text),
            "image_url" => pieces.push("[image]"),
            "audio_url" => pieces.push("[audio]"),
            "video_url" => pieces.push("[video]"),
            kind => out.unknown("part", kind),
        }
    }
    pieces.join("\n")
}

fn add_text(kind: EventKind, text: &str, out: &mut Out<'_>) {
    if !text.trim().is_empty() {
        out.event(kind, text);
    }
}
