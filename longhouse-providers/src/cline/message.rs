//! The events and tokens of one message.

use longhouse_core::{Billing, EventKind, GapReason, Usage};
use serde::Deserialize;

use super::decode::Out;
use super::tools::{self, OpenEdits};
use crate::common::markup;
use crate::common::wire::{Count, Raw, TextOr, or_default, time_from_millis, try_parse};

/// Cline sends these in the person's name.
const CONTINUATIONS: [&str; 3] = ["[TASK RESUMPTION]", "[SYSTEM]", "The user approved switching to act mode."];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Message<'a> {
    role: String,
    #[serde(borrow)]
    content: TextOr<'a, Block<'a>>,
    #[serde(default, deserialize_with = "or_default")]
    id: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    ts: Option<i64>,
    #[serde(default, deserialize_with = "or_default")]
    metadata: Metadata,
    #[serde(default, deserialize_with = "or_default")]
    model_info: ModelInfo,
    #[serde(default, deserialize_with = "or_default")]
    metrics: Metrics,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Block<'a> {
    #[serde(rename = "type")]
    kind: String,
    #[serde(alias = "thinking")]
    text: String,
    #[serde(alias = "tool_use_id")]
    pub(super) id: Option<String>,
    pub(super) name: String,
    #[serde(borrow)]
    pub(super) input: Raw<'a>,
    pub(super) content: Raw<'a>,
    #[serde(deserialize_with = "or_default")]
    pub(super) is_error: bool,
    path: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    kind: Option<String>,
    display_role: Option<String>,
    /// How many of the person's turns a message stands for.
    user_run_span: Count,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ModelInfo {
    id: Option<String>,
    provider: String,
}

/// The input includes what was read from the cache or written to it. The output leaves out reasoning (3.0.76).
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metrics {
    input_tokens: Count,
    output_tokens: Count,
    cache_read_tokens: Count,
    cache_write_tokens: Count,
    #[serde(deserialize_with = "or_default")]
    cost: Option<f64>,
}

/// `own_id` names the response of a message that has no id.
pub(super) fn decode(message: Message<'_>, own_id: impl FnOnce() -> String, edits: &mut OpenEdits, out: &mut Out<'_>) {
    out.facts().is_session = true;
    out.happened_at(time_from_millis(message.ts));
    report_usage(&message, own_id, out);
    let kind = match (&*message.role, &message.metadata) {
        (_, Metadata { kind: Some(kind), .. }) if kind == "compaction_summary" => EventKind::Compaction,
        (_, Metadata { display_role: Some(role), .. }) if role == "error" || role == "status" => EventKind::Notice,
        (_, Metadata { display_role: Some(role), .. }) if role == "system" => EventKind::Context,
        ("assistant", _) => EventKind::Reply,
        ("user", metadata) if metadata.is_injected() => EventKind::Context,
        ("user", _) => EventKind::Prompt,
        (role, _) => return out.unknown("message", role),
    };
    let blocks = match message.content {
        TextOr::Text(text) => vec![Block { kind: "text".into(), text: text.into(), ..Block::default() }],
        TextOr::Blocks(blocks) => blocks,
    };
    let mut typed = Vec::new();
    for block in &blocks {
        match &*block.kind {
            "text" if kind == EventKind::Prompt => typed.extend(typed_in(&block.text, out)),
            "image" | "media" if kind == EventKind::Prompt => typed.push("[image]"),
            "text" => add_text(kind, &block.text, out),
            "image" | "media" => add_text(kind, "[image]", out),
            "thinking" => add_text(EventKind::Reasoning, &block.text, out),
            "redacted_thinking" => out.gap(GapReason::Encrypted, "the model's reasoning is encrypted"),
            "file" => {
                let content: String = try_parse(block.content).unwrap_or_default();
                out.event(EventKind::Context, format!("{}\n{content}", block.path)).reads(&block.path);
            }
            "tool_use" => tools::call(block, edits, out),
            "tool_result" => tools::result(block, edits, out),
            kind => out.unknown("block", kind),
        }
    }
    add_text(EventKind::Prompt, &typed.join("\n"), out);
    if message.metadata.display_role.as_deref() == Some("error") {
        out.events().iter_mut().for_each(|event| event.is_error = true);
    }
}

impl Metadata {
    fn is_injected(&self) -> bool {
        self.user_run_span.0.map_or(self.kind.is_some(), |turns| turns == 0)
    }
}

/// What the person typed of a text in their role. A slash command and injected text become events of their own.
fn typed_in<'a>(text: &'a str, out: &mut Out<'_>) -> Option<&'a str> {
    let mut text = without_mode_notice(text, out);
    if text.starts_with("<user_input") {
        text = without_mode_notice(markup::inside(text, "user_input").unwrap_or(text), out);
    }
    if let Some((slash, _)) = text.strip_prefix("<user_command slash=\"").and_then(|rest| rest.split_once('"')) {
        let words = markup::inside(text, "user_command").unwrap_or_default();
        add_text(EventKind::Command, format!("/{slash} {words}").trim_end(), out);
        return None;
    }
    if CONTINUATIONS.iter().any(|opening| text.starts_with(opening)) {
        add_text(EventKind::Context, text, out);
        return None;
    }
    Some(text)
}

fn without_mode_notice<'a>(text: &'a str, out: &mut Out<'_>) -> &'a str {
    let Some((notice, rest)) = markup::leading(text, "mode_notice") else { return text };
    out.boilerplate(notice);
    rest
}

fn add_text(kind: EventKind, text: &str, out: &mut Out<'_>) {
    if !text.trim().is_empty() {
        out.event(kind, text);
    }
}

/// A fork's copy of a message keeps its id, and so is counted once.
fn report_usage(message: &Message<'_>, own_id: impl FnOnce() -> String, out: &mut Out<'_>) {
    let Message { metrics, model_info, .. } = message;
    let (read, written) = (metrics.cache_read_tokens.or_zero(), metrics.cache_write_tokens.or_zero());
    let input = metrics.input_tokens.or_zero().saturating_sub(read).saturating_sub(written);
    let usage = Usage::new(input, metrics.output_tokens.or_zero(), read).with_cache_writes(written, 0);
    if usage.total() == 0 {
        return;
    }
    // Each piece of a message that Cline has split has the counts of the whole.
    let id = message.id.as_deref().map(|id| id.split_once("_part_").map_or(id, |(whole, _)| whole).to_owned());
    let response = out.response(id.unwrap_or_else(own_id), model_info.id.as_deref(), usage);
    match &*model_info.provider {
        "cline-pass" | "openai-codex" => response.billing = Some(Billing::Subscription),
        // These gateways say what they billed. For any other, the cost is Cline's estimate.
        "cline" | "openrouter" | "vercel-ai-gateway" => response.billed_usd = metrics.cost,
        _ => {}
    }
}
