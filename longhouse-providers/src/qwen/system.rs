//! The records of type `system`, by their subtype.

use longhouse_core::{EventKind, LinkBasis, NativeId, Parent, Relation};
use serde_json::Value;

use super::decode::{Out, State};
use super::tokens::Telemetry;
use super::wire::Line;
use crate::common::markup;
use crate::common::wire::try_parse;
use crate::gemini::parts::add_text;

pub(super) const GENERATED_TITLE: u8 = 1;
const GIVEN_TITLE: u8 = 2;

/// Records of the CLI's own state, or of what others already say.
const BOOKKEEPING: &[&str] = &[
    "agent_bootstrap",
    "agent_launch_prompt",
    "agent_retry",
    "agent_session_ready",
    "at_command",
    "attribution_snapshot",
    "background_task_completed",
    "branch_checkpoint",
    "file_history_snapshot",
    "goal_state",
    "goal_turn_end",
    "omni_recall",
    "rewind",
    "session_artifact_event",
    "session_artifact_snapshot",
    "session_model",
    "session_source",
    "session_sources_snapshot",
    "user_text_elements",
];

pub(super) fn decode(line: &Line<'_>, state: &mut State, out: &mut Out<'_>) {
    let payload = || try_parse::<Value>(line.system_payload).unwrap_or_default();
    match line.subtype.as_deref().unwrap_or_default() {
        "ui_telemetry" => telemetry(line, state, out),
        "custom_title" => {
            let payload = payload();
            let rank = if payload["titleSource"] == "auto" { GENERATED_TITLE } else { GIVEN_TITLE };
            out.facts().offer_title(rank, payload["customTitle"].as_str().unwrap_or_default());
        }
        "parent_session" => {
            if let Some(parent) = payload()["parentSessionId"].as_str() {
                out.facts().parent = Some(Parent::new(NativeId::new(parent), Relation::Subagent, LinkBasis::Recorded));
            }
        }
        "chat_compression" => {
            out.happened_at(line.time());
            out.event(EventKind::Compaction, summary(&payload()));
        }
        "slash_command" => {
            out.happened_at(line.time());
            slash_command(&payload(), state, out);
        }
        "turn_result" => {
            if payload()["state"] == "cancelled" {
                out.happened_at(line.time());
                out.event(EventKind::Notice, "The turn was interrupted.");
            }
        }
        subtype if BOOKKEEPING.contains(&subtype) => {}
        subtype => out.unknown("system record", subtype),
    }
}

/// Telemetry has every request's tokens, and is the only record of one that failed.
fn telemetry(line: &Line<'_>, state: &mut State, out: &mut Out<'_>) {
    let Some(telemetry) = Telemetry::of(line.system_payload) else { return };
    if telemetry.name.ends_with(".api_response") {
        state.meter.request(line, &telemetry, out);
    } else if telemetry.name.ends_with(".api_error") && telemetry.agent().is_none() {
        out.happened_at(line.time());
        let cause = telemetry.error_message.unwrap_or_else(|| "The model call failed.".to_owned());
        out.event(EventKind::Notice, cause).is_error = true;
    }
}

/// The summary opens the new history, and has instructions after it. Clearing old output makes none.
fn summary(payload: &Value) -> &str {
    let text = payload["compressedHistory"][0]["parts"][0]["text"].as_str().unwrap_or_default();
    let before_instructions = || text.split_once("\n\nResume the prior task").map(|(summary, _)| summary);
    markup::inside(text, "state_snapshot").or_else(before_instructions).unwrap_or_default().trim()
}

fn slash_command(payload: &Value, state: &mut State, out: &mut Out<'_>) {
    if payload["phase"] == "result" {
        let items = payload["outputHistoryItems"].as_array().into_iter().flatten();
        let texts: Vec<&str> = items.filter_map(|item| item["text"].as_str()).collect();
        add_text(EventKind::Notice, texts.join("\n"), out);
    } else {
        state.expects_expansion = payload["sentToModel"] == true;
        add_text(EventKind::Command, payload["rawCommand"].as_str().unwrap_or_default().to_owned(), out);
    }
}
