//! Says what each record means.

use jiff::Timestamp;
use longhouse_core::{
    Event, EventKind, Evidence, Framing, KeptError, LinkBasis, Parent, Part, Record, Relation, Renderer, Response,
    Unreadable, Usage,
};

use super::layout;
use super::message::{self, Turn};
use super::thread::{self, Node};
use super::wire::{Cost, Envelope, Line, Raw, Skill, Tokens};
use crate::common::wire::{Str, shaped, time};

pub(super) type Output<'a> = longhouse_core::Output<'a, Node>;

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
    "model_change",
    "service_tier_change",
    "thinking_level_change",
    "ttsr_injection",
];

pub(super) struct Sessions;

impl Renderer for Sessions {
    const VERSION: u32 = 1;
    type State = Turn;
    type Link = Node;

    fn decode(&self, record: &Record<'_>, turn: &mut Turn, out: &mut Output<'_>) -> Result<(), Unreadable> {
        match record.part.framing {
            Framing::Whole => drop(out.tool_result(None, String::from_utf8_lossy(record.bytes), false)),
            Framing::Rows => {
                out.facts().parent = Some(Parent::new(record.json()?, Relation::Subagent, LinkBasis::Recorded));
            }
            _ => line(record, turn, out)?,
        }
        Ok(())
    }

    fn arrange(&self, evidence: &Evidence<'_, Self>) -> Result<Vec<Event>, KeptError> {
        thread::arrange(evidence)
    }
}

fn line(record: &Record<'_>, turn: &mut Turn, out: &mut Output<'_>) -> Result<(), Unreadable> {
    let line: Line = record.json().inspect_err(|_| {
        if let Ok(Envelope { id, parent_id }) = record.json() {
            link(id.as_deref(), parent_id.as_deref(), out);
        }
    })?;
    if !matches!(&*line.kind, "session" | "title") {
        link(line.id.as_deref(), line.parent_id.as_deref(), out);
    }
    let at = time(shaped::<Str>(line.timestamp).as_deref());
    match &*line.kind {
        "session" => header(&line, at, record.part, out),
        "title" => title(TITLE_LINE, line.title, out),
        "title_change" => title(RENAME, line.title, out),
        "session_info" => title(RENAME, line.name, out),
        kind if BOOKKEEPING.contains(&kind) => {}
        _ => {
            out.happened_at(at);
            activity(line, at, turn, out)?;
        }
    }
    Ok(())
}

fn activity(line: Line<'_>, at: Option<Timestamp>, turn: &mut Turn, out: &mut Output<'_>) -> Result<(), Unreadable> {
    match &*line.kind {
        "message" => {
            let message = line.message.ok_or_else(|| Unreadable::malformed("a message record has no message"))?;
            out.facts().is_session = true;
            let model = shaped::<Str>(message.model);
            spend(message.usage, shaped::<Str>(message.response_id).as_deref(), model.as_deref(), at, out);
            message::decode(message, turn, out);
            return Ok(());
        }
        "custom_message" => {
            if shaped::<Str>(line.custom_type).as_deref() == Some("skill-prompt")
                && let Some(Skill { name, args, prompt }) = shaped(line.details)
            {
                let typed = prompt.unwrap_or_else(|| message::skill_command(&name, &args.unwrap_or_default()));
                out.event(EventKind::Command, typed);
            }
            message::say(EventKind::Context, line.content, out);
        }
        "compaction" => drop(out.event(EventKind::Compaction, line.summary.unwrap_or_default())),
        "branch_summary" => message::add(EventKind::Context, line.summary.unwrap_or_default().into(), out),
        "reset_boundary" => drop(out.event(EventKind::Command, "/clear")),
        "session_init" => {
            // Only a subagent has this record, which tells it from a fork wherever its file lies.
            out.facts().parent.iter_mut().for_each(|parent| parent.relation = Relation::Subagent);
            line.system_prompt.into_iter().for_each(|prompt| out.boilerplate(prompt));
        }
        "usage" | "model_usage" => {}
        kind => {
            out.unknown("record", kind);
            return Ok(());
        }
    }
    // A summary or a title is often made by a smaller model, which is not the session's.
    if let Some(response) = spend(line.usage, line.id.as_deref(), None, at, out) {
        response.model = shaped(line.model);
    }
    Ok(())
}

/// Records of the first format have no ids, and are one line of descent.
fn link(id: Option<&str>, parent: Option<&str>, out: &mut Output<'_>) {
    if let Some(id) = id {
        out.link(Node { id: id.to_owned(), parent: parent.map(str::to_owned) });
    }
}

fn header(line: &Line<'_>, at: Option<Timestamp>, part: &Part, out: &mut Output<'_>) {
    let owner = layout::owner(&part.path);
    let relation = if owner.is_some() { Relation::Subagent } else { Relation::Fork };
    let named = shaped::<Str>(line.parent_session).and_then(|parent| layout::referent(&parent));
    let parent = named.map(|id| (id, LinkBasis::Recorded)).or(owner.map(|id| (id, LinkBasis::Location)));

    out.happened_at(at);
    title(HEADER_TITLE, line.title, out);
    let facts = out.facts();
    facts.is_session = true;
    facts.opened_at = at;
    facts.cwd = shaped::<String>(line.cwd).filter(|cwd| !cwd.is_empty());
    facts.parent = parent.map(|(id, basis)| Parent::new(id, relation, basis));
}

fn title(rank: u8, title: Raw<'_>, out: &mut Output<'_>) {
    if let Some(title) = shaped::<Str>(title) {
        out.facts().offer_title(rank, &title);
    }
}

/// Reports the tokens of a model call, unless a fork only copied it.
fn spend<'o>(
    tokens: Raw<'_>,
    call: Option<&str>,
    model: Option<&str>,
    at: Option<Timestamp>,
    out: &'o mut Output<'_>,
) -> Option<&'o mut Response> {
    let tokens: Tokens = shaped(tokens)?;
    let written = tokens.cache_write.unwrap_or(0);
    let for_an_hour = tokens.cache_write_1h.or_else(|| tokens.cttl?.ephemeral1h).unwrap_or(0).min(written);
    let usage = Usage::new(tokens.input.unwrap_or(0), tokens.output.unwrap_or(0), tokens.cache_read.unwrap_or(0))
        .with_cache_writes(written - for_an_hour, for_an_hour);

    let facts = out.facts();
    let inherited = facts.parent.is_some() && at.is_some() && at < facts.opened_at;
    if inherited || usage.total() == 0 {
        return None;
    }
    // A message's own id will not do: the CLI makes those up when it upgrades an old file.
    let millis = at.map_or(0, Timestamp::as_millisecond);
    let id = format!("{millis} {} {} {}", call.unwrap_or_default(), usage.input, usage.output);
    let response = out.response(id, model, usage);
    response.billed_usd = shaped::<Cost>(tokens.cost).filter(|cost| cost.total_from_provider).map(|cost| cost.total);
    Some(response)
}
