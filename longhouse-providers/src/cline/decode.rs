//! Says what each row means, and puts the messages in order.

use longhouse_core::{
    Event, EventKind, Evidence, KeptError, LinkBasis, NativeId, Output, Parent, Part, Record, Relation, Renderer,
    Unreadable,
};
use serde::Deserialize;
use serde_json::Value;

use super::document::{self, MESSAGES, OUTLINE, Outline};
use super::message;
use super::source::{COMPACTION, MANIFEST};
use super::tools::OpenEdits;
use crate::common::wire::{or_default, time, time_from_millis};

pub(super) type Out<'a> = Output<'a, Place>;

/// Where a record belongs: a count of the messages before it, and whether it is a message itself.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    messages_before: u64,
    is_message: bool,
}

/// What is read of a manifest, or of the fields around the messages.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Header {
    #[serde(rename = "sessionId", deserialize_with = "or_default")]
    pub(super) session_id: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub(super) cwd: Option<String>,
    origin: Value,
    metadata: Value,
}

impl Header {
    pub(super) fn parse(json: &str) -> serde_json::Result<Self> {
        serde_json::from_str(document::without_bom(json))
    }
}

pub(super) struct Cline;

impl Renderer for Cline {
    const VERSION: u32 = 1;
    type State = OpenEdits;
    type Link = Place;

    fn decode(&self, record: &Record<'_>, edits: &mut OpenEdits, out: &mut Out<'_>) -> Result<(), Unreadable> {
        if record.part.name == COMPACTION {
            return record.json().map(|state| compaction(&state, out));
        }
        let key = record.key.unwrap_or_default();
        if key == OUTLINE {
            let outline: Outline = record.json()?;
            let header = Header::parse(&outline.text)?;
            match &*record.part.name {
                MANIFEST => manifest(header, out),
                _ => lineage(record.part, &header, outline.cwd, out),
            }
        } else if let Some((MESSAGES, index)) = key.split_once('/')
            && let Ok(index) = index.parse()
        {
            out.link(Place { messages_before: index, is_message: true });
            let piece: String = record.json()?;
            let json = document::item(&piece).as_bytes();
            let repaired = Record::repair_json(json);
            let message = serde_json::from_slice(repaired.as_deref().unwrap_or(json))?;
            message::decode(message, || format!("{}/{index}", record.part.session), edits, out);
        }
        Ok(())
    }

    fn arrange(&self, evidence: &Evidence<'_, Self>) -> Result<Vec<Event>, KeptError> {
        let mut entries = Vec::new();
        for part in evidence.parts(evidence.session())? {
            for mut entry in evidence.entries(&part)? {
                // Each compaction overwrites the file of the one before, which did happen.
                if part.name == COMPACTION && entry.link.is_some() {
                    entry.set_live(true);
                }
                // A gap that a half-written file left is over once the file is whole.
                if !entry.superseded || entry.link.is_some() {
                    entries.push(entry);
                }
            }
        }
        entries.sort_by_key(|entry| entry.link);
        Ok(entries.into_iter().flat_map(|entry| entry.events).collect())
    }
}

fn manifest(Header { cwd, metadata, .. }: Header, out: &mut Out<'_>) {
    let text = |pointer| metadata.pointer(pointer).and_then(Value::as_str);
    let facts = out.facts();
    facts.cwd = cwd;
    facts.branch = text("/git/branch").map(str::to_owned);
    facts.remote = text("/git/url").map(str::to_owned);
    facts.offer_title(1, text("/title").unwrap_or_default());
    // An undo starts a new session. A fork of that one copies its metadata, and so has both fields.
    let source = text("/fork/forkedFromSessionId").or(text("/restoredFromSessionId"));
    facts.parent = source.map(|id| Parent::new(NativeId::new(id), Relation::Fork, LinkBasis::Recorded));
}

fn lineage(part: &Part, header: &Header, cwd: Option<String>, out: &mut Out<'_>) {
    let id = part.session.as_str();
    let facts = out.facts();
    facts.cwd = cwd;
    // An id begins with the time at which it was made.
    facts.opened_at = time_from_millis(id.split('_').next().and_then(|millis| millis.parse().ok()));
    if let Some((top, _)) = id.split_once("__").filter(|_| part.path.iter().nth(1) != Some(id)) {
        facts.parent = Some(match header.origin["parentThreadId"].as_str() {
            Some(parent) => Parent::new(NativeId::new(parent), Relation::Subagent, LinkBasis::Recorded),
            None => Parent::new(NativeId::new(top), Relation::Subagent, LinkBasis::Location),
        });
    }
}

/// The file holds what the model is sent in place of the first messages. Only its summary is new.
fn compaction(state: &Value, out: &mut Out<'_>) {
    let mut notes = state["messages"].as_array().into_iter().flatten().map(|message| &message["metadata"]);
    let summary = notes.rfind(|note| note["kind"] == "compaction_summary").unwrap_or(&Value::Null);
    out.happened_at(time_from_millis(summary["generatedAt"].as_i64()).or(time(state["updated_at"].as_str())));
    out.link(Place { messages_before: state["source_message_count"].as_u64().unwrap_or(0), is_message: false });
    out.event(EventKind::Compaction, summary["summary"].as_str().unwrap_or_default());
}
