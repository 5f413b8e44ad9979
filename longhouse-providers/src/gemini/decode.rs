//! Says what each line of the log means.

use longhouse_core::{
    Event, Evidence, KeptError, LinkBasis, Output, Parent, Part, Record, Relation, Renderer, Unreadable,
};

use super::message::{self, Parsed, State};
use super::source::{self, PROJECT_ROOT};
use super::thread::{self, Change};
use super::wire::Line;
use crate::common::wire::{Str, time, try_parse};

pub(super) type Out<'a> = Output<'a, Change>;

pub(super) struct Chats;

impl Renderer for Chats {
    const VERSION: u32 = 1;
    type State = State;
    type Link = Change;

    fn decode(&self, record: &Record<'_>, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
        if record.part.name == PROJECT_ROOT {
            out.facts().cwd = str::from_utf8(record.bytes).ok().map(|folder| folder.trim().to_owned());
            return Ok(());
        }
        let line: Line = record.json()?;
        if let Some(id) = line.rewind_to {
            out.link(Change::Rewind(id));
        } else if let Some(patch) = line.patch {
            out.link(Change::Remove(patch.remove_ids));
        } else if line.id.is_some() {
            let written = message::decode(Parsed::from_json(record.bytes)?, state, out);
            out.link(Change::Write(written));
        } else if let Some(fields) = line.set {
            header(*fields, record.part, state, out)?;
        } else if line.session_id.is_some() {
            // A resume in the same minute can write a second header, and an empty history before the real one.
            if line.messages.is_none() {
                out.link(Change::Restart);
            }
            header(line, record.part, state, out)?;
        } else {
            return Err(Unreadable::malformed("a record is no message, header or change"));
        }
        Ok(())
    }

    fn arrange(&self, evidence: &Evidence<'_, Self>) -> Result<Vec<Event>, KeptError> {
        thread::arrange(evidence)
    }
}

/// The header, or new values for some of its fields. Its `messages` replace all that came before.
fn header(fields: Line<'_>, part: &Part, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let messages = fields.messages.iter().flatten().flatten();
    let messages = messages.map(|json| Parsed::from_json(json.get().as_bytes())).collect::<Result<Vec<_>, _>>()?;

    let facts = out.facts();
    facts.opened_at = facts.opened_at.or(time(try_parse::<Str>(fields.start_time).as_deref()));
    facts.parent = source::owner(part).map(|owner| Parent::new(owner, Relation::Subagent, LinkBasis::Location));
    state.is_subagent |= facts.parent.is_some() || try_parse(fields.kind) == Some("subagent");
    // A subagent's summary is its result.
    if let Some(summary) = try_parse::<Str>(fields.summary).filter(|_| !state.is_subagent) {
        facts.offer_title(1, &summary);
    }
    if fields.messages.is_some() {
        let written = messages.into_iter().map(|message| message::decode(message, state, out)).collect();
        out.events().iter_mut().for_each(|event| event.tentative = true);
        out.link(Change::Replace(written));
    }
    Ok(())
}
