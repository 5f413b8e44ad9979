//! A tool's call and result, which share a row.

use longhouse_core::{EventKind, Unreadable};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::decode::Out;
use super::rows::SPILL_FOLDER;
use super::thread::Link;
use super::wire::{self, Attachment, or_default};
use crate::common::arguments::Arguments;
use crate::common::wire::{Str, shaped, time_from_millis};

/// The state of a call, in the fields of `part` rows and of `/api` turns.
#[derive(Default, Deserialize)]
#[serde(default)]
struct State<'a> {
    #[serde(borrow)]
    status: Str<'a>,
    input: Option<&'a RawValue>,
    output: Option<&'a RawValue>,
    content: Vec<&'a RawValue>,
    error: Option<&'a RawValue>,
    metadata: Option<&'a RawValue>,
    structured: Option<&'a RawValue>,
    #[serde(rename = "outputPaths", deserialize_with = "or_default")]
    output_paths: Vec<Str<'a>>,
    #[serde(deserialize_with = "or_default")]
    attachments: Vec<Attachment<'a>>,
    time: Option<&'a RawValue>,
}

/// Each tool has its own, so any of these may mean something else.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata<'a> {
    #[serde(deserialize_with = "or_default")]
    exit: Option<i64>,
    #[serde(borrow, rename = "outputPath", deserialize_with = "or_default")]
    output_path: Option<Str<'a>>,
}

impl<'a> State<'a> {
    fn of(part: &wire::Part<'a>) -> serde_json::Result<Self> {
        serde_json::from_str(part.state.map_or("{}", RawValue::get))
    }

    fn metadata(&self) -> Metadata<'a> {
        shaped(self.metadata.or(self.structured)).unwrap_or_default()
    }

    /// The names of the parts that hold the whole output. Only the file's name is taken from the
    /// row, so a row cannot have any other file read.
    fn spills(&self) -> impl Iterator<Item = String> {
        self.metadata().output_path.into_iter().chain(self.output_paths.clone()).filter_map(|path| {
            let name = path.rsplit(['/', '\\']).next().filter(|name| name.starts_with("tool_"))?;
            Some(format!("{SPILL_FOLDER}{name}"))
        })
    }

    fn result(&self) -> serde_json::Result<String> {
        let mut pieces = Vec::new();
        if let Some(output) = self.output.map(RawValue::get) {
            pieces.push(if output.starts_with('"') { serde_json::from_str(output)? } else { output.to_owned() });
        }
        for item in &self.content {
            let text = serde_json::from_str::<wire::Part>(item.get())?.text;
            pieces.extend(text.map(String::from).or_else(|| shaped(Some(item)).as_ref().map(Attachment::label)));
        }
        pieces.extend(self.error.map(wire::error_text).transpose()?);
        pieces.extend(self.attachments.iter().map(Attachment::label));
        // Through `/api`, `read` has no content, and answers only in this field (1.19.5).
        if let Some(structured) = self.structured.filter(|_| pieces.is_empty()) {
            let fields = Arguments::parse(structured.get());
            let encoded =
                (fields.get("encoding") == Some("base64")).then(|| shaped(self.structured).unwrap_or_default());
            return Ok(encoded.as_ref().map_or_else(|| fields.text(), Attachment::label));
        }
        Ok(if pieces.len() == 1 { pieces.remove(0) } else { pieces.join("\n") })
    }
}

pub(super) fn decode(
    part: &wire::Part<'_>,
    by_person: bool,
    link: &mut Link,
    out: &mut Out<'_>,
) -> Result<(), Unreadable> {
    let state = State::of(part)?;
    let tool = part.tool.as_deref().or(part.name.as_deref()).unwrap_or_default();
    let call_id = part.call_id.as_deref().or(part.id.as_deref());
    // While it is pending, the input is half-streamed text.
    let input = state.input.filter(|_| &*state.status != "pending");
    let arguments = input.map(|input| Arguments::parse(input.get())).unwrap_or_default();
    let times = wire::times(state.time.or(part.time));
    advance_clock(times.created, out);

    if by_person {
        out.event(EventKind::Command, arguments.get("command").unwrap_or_default());
    } else {
        let call = out.tool_call(tool, call_id, arguments.text());
        if let Some(path) = path_in(&arguments).filter(|_| tool == "read") {
            call.reads(path);
        }
    }
    let failed = match &*state.status {
        "pending" | "running" => return Ok(()),
        // A command that fails is stored as completed. An aborted one has a null exit code.
        "completed" => state.metadata().exit.is_some_and(|exit| exit != 0),
        "error" => true,
        status => {
            out.unknown("tool status", status);
            return Ok(());
        }
    };
    advance_clock(times.completed, out);
    let result = out.tool_result(call_id, state.result()?, failed);
    result.tool = Some(tool.to_owned());
    for path in edited(tool, &arguments).into_iter().filter(|_| !failed) {
        result.changes(path);
    }
    link.spills.extend(state.spills().map(|spill| (result.locator, spill)));
    Ok(())
}

/// Without a time of its own, an event keeps that of its message.
fn advance_clock(millis: Option<i64>, out: &mut Out<'_>) {
    if let Some(at) = time_from_millis(millis) {
        out.happened_at(Some(at));
    }
}

fn path_in<'a>(arguments: &'a Arguments<'_>) -> Option<&'a str> {
    arguments.get("filePath").or(arguments.get("path"))
}

fn edited<'a>(tool: &str, arguments: &'a Arguments<'_>) -> Vec<&'a str> {
    const HEADERS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];
    match tool {
        "edit" | "multiedit" | "write" => path_in(arguments).into_iter().collect(),
        "apply_patch" | "patch" => {
            let lines = arguments.get("patchText").unwrap_or_default().lines();
            lines
                .filter_map(|line| HEADERS.iter().find_map(|header| line.strip_prefix(header)))
                .map(str::trim)
                .collect()
        }
        _ => Vec::new(),
    }
}

/// The spilled outputs that the `data` of any row names.
pub(super) fn spills_in(json: &str) -> Vec<String> {
    #[derive(Deserialize)]
    struct Holder<'a> {
        #[serde(borrow)]
        state: Option<State<'a>>,
        #[serde(default)]
        content: Vec<Holder<'a>>,
    }
    let holder = json.contains("\"outputPath").then(|| serde_json::from_str::<Holder>(json).ok()).flatten();
    let holders = holder.iter().flat_map(|holder| holder.content.iter().chain([holder]));
    holders.filter_map(|holder| holder.state.as_ref()).flat_map(State::spills).collect()
}
