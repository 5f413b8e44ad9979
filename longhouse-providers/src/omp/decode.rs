//! Says what each record means.

use std::mem;

use jiff::Timestamp;
use longhouse_core::{
    Event, EventKind, Evidence, Framing, KeptError, LinkBasis, Parent, Part, Record, Relation, Renderer, Unreadable,
};

use super::message::{self, State};
use super::wire::{Envelope, Line, Skill};
use super::{blobs, layout, thread};
use crate::common::tree::Node;
use crate::common::wire::{Raw, Str, time, try_parse};

pub(super) type Out<'a> = longhouse_core::Output<'a, Node>;

/// omp rewrites its title line at each rename, so that line outranks the renames below it.
const TITLE_LINE: u8 = 3;
const RENAME: u8 = 2;
const HEADER_TITLE: u8 = 1;

const BOOKKEEPING: &[&str] = &[
    "context_edit",
    "credential_pin",
    "custom",
    "label",
    "mcp_tool_selection",
    "mode_change",
    "thinking_level_change",
    "ttsr_injection",
];

pub(super) struct Sessions;

impl Renderer for Sessions {
    const VERSION: u32 = 3;
    type State = State;
    type Link = Node;

    fn decode(&self, record: &Record<'_>, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
        match record.part.framing {
            Framing::Whole if blobs::is_blob(record.part) => {}
            Framing::Whole => {
                out.tool_result(None, String::from_utf8_lossy(record.bytes), false);
            }
            Framing::Rows => {
                out.facts().parent = Some(Parent::new(record.json()?, Relation::Subagent, LinkBasis::Recorded));
            }
            _ => line(record, state, out)?,
        }
        Ok(())
    }

    fn arrange(&self, evidence: &Evidence<'_, Self>) -> Result<Vec<Event>, KeptError> {
        thread::arrange(evidence)
    }
}

fn line(record: &Record<'_>, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let line: Line = record.json().inspect_err(|_| {
        if let Ok(Envelope { id, parent_id }) = record.json() {
            link(id.as_deref(), parent_id.as_deref(), false, out);
        }
    })?;
    if !matches!(&*line.kind, "session" | "title") {
        link(line.id.as_deref(), line.parent_id.as_deref(), &*line.kind == "custom", out);
    }
    let at = time(try_parse::<Str>(line.timestamp).as_deref());
    match &*line.kind {
        "session" => header(&line, at, record.part, out),
        "title" => title(TITLE_LINE, line.title, out),
        "title_change" => title(RENAME, line.title, out),
        "session_info" => title(RENAME, line.name, out),
        "model_change" => state.meter.change_model(&line),
        "service_tier_change" => state.meter.change_tiers(line.service_tier),
        kind if BOOKKEEPING.contains(&kind) => {}
        _ => {
            out.happened_at(at);
            activity(line, at, state, out)?;
        }
    }
    Ok(())
}

fn activity(mut line: Line<'_>, at: Option<Timestamp>, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
    match &*line.kind {
        "message" => {
            let message = line.message.ok_or_else(|| Unreadable::malformed("a message record has no message"))?;
            out.facts().is_session = true;
            state.meter.message(&message, at, out);
            message::decode(message, state, out);
            return Ok(());
        }
        "custom_message" => {
            if try_parse::<Str>(line.custom_type).as_deref() == Some("skill-prompt")
                && let Some(Skill { name, args, prompt }) = try_parse(line.details)
            {
                let typed = prompt.unwrap_or_else(|| message::skill_command(&name, &args.unwrap_or_default()));
                out.event(EventKind::Command, typed);
            }
            message::add_content(EventKind::Context, mem::take(&mut line.content), out);
        }
        "compaction" => {
            out.event(EventKind::Compaction, line.summary.take().unwrap_or_default());
        }
        "branch_summary" => message::add_text(EventKind::Context, line.summary.take().unwrap_or_default().into(), out),
        "reset_boundary" => {
            out.event(EventKind::Command, "/clear");
        }
        "session_init" => {
            // Only a subagent has this record, which tells it from a fork wherever its file lies.
            if let Some(parent) = &mut out.facts().parent {
                parent.relation = Relation::Subagent;
            }
            if let Some(prompt) = line.system_prompt.take() {
                out.boilerplate(prompt);
            }
        }
        "usage" | "model_usage" => {}
        kind => {
            out.unknown("record", kind);
            return Ok(());
        }
    }
    state.meter.side_call(&line, at, out);
    Ok(())
}

/// Records of the first format have no ids. They get no link, and so are all live.
fn link(id: Option<&str>, parent: Option<&str>, is_note: bool, out: &mut Out<'_>) {
    if let Some(id) = id {
        out.link(Node { id: id.to_owned(), parent: parent.map(str::to_owned), is_note });
    }
}

fn header(line: &Line<'_>, at: Option<Timestamp>, part: &Part, out: &mut Out<'_>) {
    let owner = layout::owner(&part.path);
    let relation = if owner.is_some() { Relation::Subagent } else { Relation::Fork };
    let named = try_parse::<Str>(line.parent_session).and_then(|parent| layout::parent_session_id(&parent));
    let parent = named.map(|id| (id, LinkBasis::Recorded)).or(owner.map(|id| (id, LinkBasis::Location)));

    out.happened_at(at);
    title(HEADER_TITLE, line.title, out);
    let facts = out.facts();
    facts.is_session = true;
    facts.opened_at = at;
    facts.cwd = try_parse::<String>(line.cwd).filter(|cwd| !cwd.is_empty());
    facts.parent = parent.map(|(id, basis)| Parent::new(id, relation, basis));
}

fn title(rank: u8, title: Raw<'_>, out: &mut Out<'_>) {
    if let Some(title) = try_parse::<Str>(title) {
        out.facts().offer_title(rank, &title);
    }
}
