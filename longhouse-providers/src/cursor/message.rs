//! The JSON messages of a store: what the model saw and said.

use std::collections::BTreeMap;

use longhouse_core::{EventKind, GapReason, Part, Record, Tie};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::tools::{self, Call};
use super::{Out, State, prompt, thinking};
use crate::common::arguments::Arguments;
use crate::common::wire::{Str, TextOr, try_parse};

const IMAGE: &str = "[image]";
const MIN_IMAGE_LENGTH: usize = 512;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredMessage<'a> {
    #[serde(borrow)]
    role: Str<'a>,
    #[serde(borrow)]
    content: TextOr<'a, Block<'a>>,
    #[serde(borrow)]
    provider_options: Option<&'a RawValue>,
}

/// A block of content, in a store or in a transcript.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Block<'a> {
    #[serde(borrow, rename = "type")]
    pub(super) kind: Str<'a>,
    #[serde(borrow)]
    pub(super) text: Option<Str<'a>>,
    #[serde(borrow, alias = "name")]
    tool_name: Option<Str<'a>>,
    #[serde(borrow)]
    tool_call_id: Option<Str<'a>>,
    #[serde(borrow, alias = "input")]
    args: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    #[serde(borrow, rename = "experimental_content")]
    result_blocks: Option<&'a RawValue>,
    #[serde(borrow)]
    is_error: Option<&'a RawValue>,
    #[serde(borrow)]
    provider_options: Option<&'a RawValue>,
}

impl<'a> Block<'a> {
    /// Content that is a plain string is one block of text.
    pub(super) fn all_of(content: TextOr<'a, Self>) -> Vec<Self> {
        match content {
            TextOr::Text(text) => vec![Self { kind: Str("text".into()), text: Some(text), ..Self::default() }],
            TextOr::Blocks(blocks) => blocks,
        }
    }

    /// The text blocks, joined.
    pub(super) fn text_of(blocks: &[Self]) -> String {
        let texts = blocks.iter().filter(|block| &*block.kind == "text").filter_map(|block| block.text.as_deref());
        texts.collect::<Vec<_>>().join("\n")
    }

    pub(super) fn call(&self) -> Call<'_> {
        Call::new(self.tool_name.as_deref(), self.args)
    }

    /// Decodes a block that is neither text nor a tool's.
    pub(super) fn decode_other(&self, out: &mut Out<'_>) {
        match &*self.kind {
            "image" => out.boilerplate(IMAGE),
            "file" => out.boilerplate("[file]"),
            other => out.unknown("block", other),
        }
    }

    fn result_text(&self) -> String {
        if let Some(text) = try_parse(self.result) {
            return text;
        }
        for blocks in [self.result_blocks, self.result] {
            let blocks: Vec<Self> = try_parse(blocks).unwrap_or_default();
            let text = blocks.iter().filter_map(Self::display_text).collect::<Vec<_>>().join("\n");
            if !text.is_empty() {
                return text;
            }
        }
        match self.result {
            Some(structured) => without_base64(&Arguments::parse(structured.get()).text()),
            None => String::new(),
        }
    }

    fn display_text(&self) -> Option<&str> {
        if &*self.kind == "image" { Some(IMAGE) } else { self.text.as_deref() }
    }
}

/// A structured result has no fixed shape, so an image in one is known only by being a long run of base64.
fn without_base64(text: &str) -> String {
    let ends_run = |c: char| !(c.is_ascii_alphanumeric() || matches!(c, '+' | '/' | '='));
    let pieces = text.split_inclusive(ends_run).flat_map(|piece| {
        let (run, end) = piece.split_at(piece.trim_end_matches(ends_run).len());
        [if run.len() < MIN_IMAGE_LENGTH { run } else { IMAGE }, end]
    });
    pieces.collect()
}

/// What Cursor adds under `providerOptions.cursor`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CursorOptions<'a> {
    #[serde(borrow)]
    request_id: Option<&'a RawValue>,
    #[serde(borrow)]
    model_name: Option<&'a RawValue>,
    #[serde(borrow)]
    is_summary: Option<&'a RawValue>,
    #[serde(borrow)]
    high_level_tool_call_result: Option<&'a RawValue>,
}

impl<'a> CursorOptions<'a> {
    fn of(provider_options: Option<&'a RawValue>) -> Self {
        #[derive(Deserialize)]
        struct Providers<'a> {
            #[serde(borrow)]
            cursor: CursorOptions<'a>,
        }
        try_parse::<Providers<'a>>(provider_options).map(|providers| providers.cursor).unwrap_or_default()
    }

    /// The outcome has one key, and every one but `success` is a failure: `rejected`, `timeout` and more.
    fn tool_outcome(&self) -> ToolOutcome {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct HighLevelResult<'a> {
            is_error: Option<bool>,
            #[serde(borrow)]
            output: Option<&'a RawValue>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Detail {
            exit_code: Option<i64>,
        }
        let Some(stored) = try_parse::<HighLevelResult<'_>>(self.high_level_tool_call_result) else {
            return ToolOutcome::default();
        };
        let keys: BTreeMap<String, &RawValue> = try_parse(stored.output).unwrap_or_default();
        ToolOutcome {
            failed: stored.is_error == Some(true) || !(keys.is_empty() || keys.contains_key("success")),
            denied: keys.contains_key("rejected"),
            exit_code: keys.values().find_map(|detail| try_parse::<Detail>(Some(detail))?.exit_code),
        }
    }
}

#[derive(Default)]
struct ToolOutcome {
    failed: bool,
    denied: bool,
    exit_code: Option<i64>,
}

/// Decodes a blob if it is a message, and returns the id of the request that it began.
pub(super) fn decode(
    json: &[u8],
    part: &Part,
    state: &mut State,
    out: &mut Out<'_>,
) -> serde_json::Result<Option<String>> {
    // A tool's arguments and result are left raw, so parsing would not catch a lone surrogate escape.
    let repaired = Record::repair_json(json);
    let message: StoredMessage<'_> = serde_json::from_slice(repaired.as_deref().unwrap_or(json))?;
    let options = CursorOptions::of(message.provider_options);
    let blocks = Block::all_of(message.content);
    match &*message.role {
        "system" => {
            let text = Block::text_of(&blocks);
            state.meter.count_input(&text);
            out.boilerplate(text);
        }
        "user" if try_parse(options.is_summary) == Some(true) => {
            out.event(EventKind::Compaction, Block::text_of(&blocks));
        }
        "user" => {
            prompt::decode(&Block::text_of(&blocks), part, state, out);
            for block in blocks.iter().filter(|block| &*block.kind != "text") {
                block.decode_other(out);
            }
        }
        "assistant" | "tool" => {
            for block in &blocks {
                match &*block.kind {
                    "tool-result" => decode_result(block, options.tool_outcome(), state, out),
                    _ => decode_output(block, state, out),
                }
            }
            state.meter.report_estimate(part, out);
        }
        other => out.unknown("message", other),
    }
    Ok(try_parse(options.request_id))
}

/// Decodes the message that a root holds while its calls wait. It becomes a blob when they end,
/// and is searched and counted then.
pub(super) fn decode_pending(json: &[u8], out: &mut Out<'_>) {
    let Ok(message) = serde_json::from_slice::<StoredMessage<'_>>(json) else {
        return out.gap(GapReason::Malformed, "a pending message cannot be read");
    };
    for block in Block::all_of(message.content) {
        match (&*block.kind, block.text.as_deref()) {
            ("tool-call", _) => block.call().emit(block.tool_call_id.as_deref(), out).searchable = false,
            ("text", Some(text)) if !text.trim().is_empty() => out.event(EventKind::Reply, text).searchable = false,
            _ => {}
        }
    }
}

fn decode_output(block: &Block<'_>, state: &mut State, out: &mut Out<'_>) {
    if let Some(model) = try_parse(CursorOptions::of(block.provider_options).model_name) {
        out.facts().model = Some(model);
    }
    let text = block.text.as_deref().unwrap_or_default();
    let event = match &*block.kind {
        "text" | "reasoning" if text.trim().is_empty() => return,
        "redacted-reasoning" => return,
        "text" => return thinking::reply(text, state, out),
        "reasoning" => out.event(EventKind::Reasoning, text),
        "tool-call" => {
            let call = block.call();
            let id = block.tool_call_id.as_deref();
            let edits = call.edits();
            if let Some(id) = id
                && !edits.is_empty()
            {
                state.edits.push((id.to_owned(), edits));
            }
            call.emit(id, out)
        }
        _ => return block.decode_other(out),
    };
    state.meter.count_output(&event.text);
}

fn decode_result(block: &Block<'_>, outcome: ToolOutcome, state: &mut State, out: &mut Out<'_>) {
    let failed = outcome.failed || try_parse(block.is_error) == Some(true);
    let id = block.tool_call_id.as_deref();
    let tool = block.tool_name.as_deref();
    let text = block.result_text();
    state.meter.count_input(&text);
    if let Some(subagent) = tool.and_then(|tool| tools::subagent_in(tool, &text)) {
        out.facts().ties.insert(Tie::Child(subagent));
    }
    tools::add_result(id, tool, &text, failed, outcome.exit_code, out).denied = outcome.denied;
    if let Some(place) = state.edits.iter().position(|(call, _)| Some(call.as_str()) == id) {
        let (_, edits) = state.edits.remove(place);
        if !failed {
            for edit in edits {
                out.file_change(id, edit);
            }
        }
    }
}
