//! Sends each record to its decoder, and reads those that are not steps.

use longhouse_core::{Event, EventKind, Evidence, KeptError, NativeId, Record, Renderer, Tie, Unreadable};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::database::{Blob, GENERATIONS, TRAJECTORY};
use super::layout::Kind;
use super::step::{Output, State, Step, call_id, say};
use super::{log, payload, thread};
use crate::common::uri::file_path;
use crate::common::wire::{Str, shaped, time_from_millis};

pub(super) struct Conversations;

impl Renderer for Conversations {
    const VERSION: u32 = 2;
    type State = State;
    type Link = Step;

    fn decode(&self, record: &Record<'_>, state: &mut State, out: &mut Output<'_>) -> Result<(), Unreadable> {
        let Some(kind) = Kind::of(record.part) else { return Ok(()) };
        match kind {
            Kind::FullLog | Kind::ShortLog => log::decode(record, kind, state, out)?,
            Kind::Database => payload::decode(record, &mut state.pairing, out)?,
            Kind::Metadata => metadata(record, state, out)?,
            Kind::Summaries => summary(record.json()?, out),
            Kind::History => history(record.json()?, out),
            Kind::Claim => drop(out.facts().ties.insert(Tie::Child(record.json::<Claim>()?.conversation_id))),
            Kind::Output(index) => drop(out.tool_result(Some(&call_id(index)), readable(record.bytes), false)),
            Kind::Document => {
                let name = record.part.path.file_name().unwrap_or_default();
                out.event(EventKind::Context, format!("{name}\n{}", readable(record.bytes)));
            }
            // Both are only kept. A message is also in the log of the conversation that received it.
            Kind::Message | Kind::Encrypted => {}
        }
        Ok(())
    }

    fn arrange(&self, evidence: &Evidence<'_, Self>) -> Result<Vec<Event>, KeptError> {
        thread::arrange(evidence)
    }
}

type Raw<'a> = Option<&'a RawValue>;

#[derive(Deserialize)]
struct Summary<'a> {
    #[serde(borrow)]
    title: Raw<'a>,
    workspace_uris: Raw<'a>,
    parent_conversation_id: Raw<'a>,
}

#[derive(Deserialize)]
struct Typed<'a> {
    #[serde(borrow, default)]
    display: Str<'a>,
    #[serde(rename = "type")]
    kind: Raw<'a>,
    timestamp: Raw<'a>,
    workspace: Raw<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Claim {
    conversation_id: NativeId,
}

#[derive(Deserialize)]
struct DataRow {
    data: Option<Blob>,
}

fn summary(row: Summary<'_>, out: &mut Output<'_>) {
    let facts = out.facts();
    facts.offer_title(1, &shaped::<Str>(row.title).unwrap_or_default());
    let uris = shaped::<Str>(row.workspace_uris).and_then(|json| serde_json::from_str::<Vec<String>>(&json).ok());
    facts.cwd = uris.iter().flatten().find_map(|uri| file_path(&**uri)).or(facts.cwd.take());
    if let Some(parent) = shaped::<String>(row.parent_conversation_id).filter(|id| !id.is_empty()) {
        facts.ties = [Tie::ChildOf(NativeId::new(parent))].into();
    }
}

/// The log has every prompt, but slash commands are only here.
fn history(line: Typed<'_>, out: &mut Output<'_>) {
    if let Some(folder) = shaped::<String>(line.workspace).filter(|folder| !folder.is_empty()) {
        out.facts().cwd = Some(folder);
    }
    out.happened_at(time_from_millis(shaped(line.timestamp)));
    if shaped::<Str>(line.kind).as_deref() == Some("slash_command") {
        say(EventKind::Command, &line.display, out);
    }
}

fn metadata(record: &Record<'_>, state: &mut State, out: &mut Output<'_>) -> Result<(), Unreadable> {
    let (Some(key), Some(data)) = (record.key, record.json::<DataRow>()?.data) else { return Ok(()) };
    if key.starts_with(GENERATIONS) {
        state.meter.generation(&record.part.session, key, &data.hex, out);
    } else if key.starts_with(TRAJECTORY)
        && let Some(folder) = payload::workspace_uri(&data.hex).and_then(file_path)
    {
        out.facts().cwd = Some(folder);
    }
    Ok(())
}

/// A step's folder can hold a screenshot.
fn readable(bytes: &[u8]) -> String {
    if bytes.contains(&0) { "[binary file]".into() } else { String::from_utf8_lossy(bytes).into_owned() }
}
