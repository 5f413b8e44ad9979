//! Sends each record to the code that knows its kind.

use jiff::Timestamp;
use longhouse_core::{
    Entry, Event, EventKind, Evidence, Framing, GapReason, KeptError, NativeId, Output, Record, Relation, Renderer,
    Role, Unreadable,
};
use serde::{Deserialize, Serialize};

use super::calls::ToolCalls;
use super::copied::CopiedHistory;
use super::header::{Base, Header};
use super::source::TITLES;
use super::tokens::Meter;
use super::wire::{Document, EventMsg, Item, Line, Payload, string_field};
use super::{activity, index, items, limits, message, realtime, thread, window};
use crate::common::wire::{time, try_parse};

pub(super) type Out<'a> = Output<'a, Link>;

/// The index has the latest name of a thread, so it outranks one that the rollout noted.
pub(super) const NAMED_IN_INDEX: u8 = 1;
const NAMED_IN_ROLLOUT: u8 = 0;

pub(super) struct Rollouts;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    has_header: bool,
    copied: Option<CopiedHistory>,
    meter: Meter,
    calls: ToolCalls,
}

/// A line's place in its file, and what it means for the lines around it.
pub(super) struct Link {
    pub(super) ordinal: Option<u64>,
    pub(super) mark: Mark,
}

/// What `arrange` needs to know about a line, beyond its events.
pub(super) enum Mark {
    None,
    Header {
        base: Option<Base>,
        forked_from: Option<NativeId>,
    },
    TurnStarted,
    /// A message that a rollback counts as a turn, whoever wrote it.
    Input,
    /// A user message that does not say whether a person typed it.
    UnknownAuthor,
    /// The UI's copy of what a person typed.
    Typed(String),
    RolledBack {
        turns: usize,
    },
    /// The UI's report of the end of a command that outlived its call, which has this id.
    EndReported(String),
    /// A later call saw the command of the call `call_id` end.
    EndPolled {
        call_id: String,
        exit_code: i64,
    },
}

/// The mark of a decoded line.
pub(super) fn mark(entry: &Entry<Link>) -> &Mark {
    entry.link.as_ref().map_or(&Mark::None, |link| &link.mark)
}

impl Renderer for Rollouts {
    const VERSION: u32 = 4;
    type State = State;
    type Link = Link;

    fn decode(&self, record: &Record<'_>, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
        match (record.part.role, record.part.framing) {
            (Role::Index, _) if record.part.name == TITLES => index::title(record, out),
            (Role::Index, _) => index::history_line(record, out),
            (_, Framing::Whole) => document(record, out),
            _ => line(record, state, out),
        }
    }

    fn arrange(&self, evidence: &Evidence<'_, Self>) -> Result<Vec<Event>, KeptError> {
        thread::arrange(evidence)
    }

    fn appends_locally(&self, old: &[Entry<Link>], new: &[Entry<Link>]) -> bool {
        window::appends_locally(old, new)
    }
}

fn line(record: &Record<'_>, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let line: Line = record.json()?;
    let payload = match line.payload {
        Some(payload) => payload,
        None if line.is_state => return Ok(()),
        None if line.kind.is_some() => Payload::Item(record.json()?),
        None => Payload::Header(record.json()?),
    };
    let session = &record.part.session;
    let at = time(line.timestamp.as_deref());
    state.copied.take_if(|copied| copied.ends_at(&payload, line.ordinal, at, session));
    // A subagent's copy of its parent's turns is not its conversation. Only the token totals in it matter.
    let hidden = state.copied.as_ref().is_some_and(CopiedHistory::is_hidden);
    out.happened_at(at);
    out.facts().is_session = true;
    if line.is_carried {
        out.carried();
    }

    // Copied turns ran before this thread began, on whatever branch its parent was then.
    let own_branch = state.copied.is_some().then(|| out.facts().branch.clone());

    let mut mark = Mark::None;
    match payload {
        Payload::Header(header) if !state.has_header && *header.id == *session.as_str() => {
            mark = decode_header(&header, at, state, out);
        }
        Payload::EventMsg(report) if &*report.kind == "token_count" => {
            let own = state.copied.is_none();
            state.meter.running_total(&report, session, own, out);
            limits::note_quota(&report, at.filter(|_| own), out.facts());
        }
        Payload::EventMsg(report) if &*report.kind == "thread_settings_applied" => state.meter.use_settings(&report),
        Payload::Usage(usage) => state.meter.response(&usage, session, out),
        Payload::TurnContext(context) => {
            state.meter.use_model(try_parse(context.model));
            if out.facts().cwd.is_none() {
                out.facts().cwd = try_parse(context.cwd);
            }
        }
        // A later header is the parent's, copied with its history.
        Payload::Header(_) | Payload::Bookkeeping => {}
        _ if hidden => {}
        Payload::Item(item) => {
            state.meter.note_item(&item);
            mark = items::decode(item, &mut state.calls, out)?;
        }
        Payload::EventMsg(event) if &*event.kind == "thread_name_updated" => {
            if state.copied.is_none() {
                out.facts().offer_title(NAMED_IN_ROLLOUT, &string_field(event.thread_name)?);
            }
        }
        Payload::EventMsg(event) => mark = report(&event, &mut state.calls, out)?,
        Payload::AgentMessage(message) => mark = message::from_agent_record(message, out),
        Payload::Realtime(item) => realtime::decode(item, out),
        Payload::Compacted(compacted) => {
            out.event(EventKind::Compaction, compacted.message.unwrap_or_default());
        }
        Payload::Unknown => out.unknown("record", &line.kind.unwrap_or_default()),
    }
    if let Some(branch) = own_branch {
        out.facts().branch = branch;
    }
    out.link(Link { ordinal: line.ordinal, mark });
    Ok(())
}

fn decode_header(header: &Header<'_>, at: Option<Timestamp>, state: &mut State, out: &mut Out<'_>) -> Mark {
    header.describe(out.facts());
    let base = header.base();
    let forked_from = header.forked_from();
    state.has_header = true;
    if base.is_some() {
        state.meter.continue_from_base();
    } else if forked_from.is_some() || header.own_history_start().is_some() {
        let is_subagent = out.facts().parent.as_ref().is_some_and(|parent| parent.relation == Relation::Subagent);
        state.copied = Some(CopiedHistory::new(is_subagent, header.own_history_start(), at));
    }
    Mark::Header { base, forked_from }
}

/// Decodes an `event_msg`. Most only repeat a response item, and are skipped: every version writes the item.
fn report(report: &EventMsg<'_>, calls: &mut ToolCalls, out: &mut Out<'_>) -> Result<Mark, Unreadable> {
    let report = match &report.item {
        Some(item) if &*report.kind == "item_completed" => item,
        _ => report,
    };
    match &*report.kind {
        "task_started" | "turn_started" => return Ok(Mark::TurnStarted),
        "user_message" | "UserMessage" => return Ok(Mark::Typed(message::typed_text(report))),
        "thread_rolled_back" => {
            let turns = try_parse(report.num_turns).ok_or_else(|| Unreadable::malformed("a rollback has no count"))?;
            out.event(EventKind::Notice, format!("Rolled back {turns} turn{}", if turns == 1 { "" } else { "s" }));
            return Ok(Mark::RolledBack { turns });
        }
        "task_complete" | "turn_complete" => {
            if report.error.is_some() {
                out.event(EventKind::Notice, activity::error_text(report.error)?).is_error = true;
            }
        }
        "error" => out.event(EventKind::Notice, string_field(report.message)?).is_error = true,
        "warning" | "stream_error" => {
            out.event(EventKind::Notice, string_field(report.message)?);
        }
        "turn_aborted" => {
            let reason = try_parse(report.reason).unwrap_or("aborted");
            out.event(EventKind::Notice, format!("Turn {}", reason.replace('_', " ")));
        }
        "entered_review_mode" | "EnteredReviewMode" => {
            out.event(EventKind::Command, format!("/review {}", &*string_field(report.user_facing_hint)?).trim_end());
        }
        kind if is_repeat_or_bookkeeping(kind) => {}
        kind => match activity::Tool::of(kind) {
            Some(tool) => return activity::decode(tool, report, calls, out),
            None => out.unknown("event", kind),
        },
    }
    Ok(Mark::None)
}

#[rustfmt::skip]
fn is_repeat_or_bookkeeping(kind: &str) -> bool {
    matches!(
        kind,
        "AgentMessage" | "Reasoning" | "Plan" | "ContextCompaction" | "ExitedReviewMode" | "SubAgentActivity"
            | "HookPrompt" | "Extension" | "FunctionCallOutput"
            | "agent_message" | "agent_reasoning" | "agent_reasoning_raw_content" | "context_compacted"
            | "exited_review_mode" | "sub_agent_activity" | "thread_goal_updated"
            | "undo_completed" | "item_started" | "guardian_assessment"
            | "dynamic_tool_call_request" | "dynamic_tool_call_response" | "collab_agent_spawn_end"
            | "collab_agent_interaction_end" | "collab_waiting_end" | "collab_close_end" | "collab_resume_end"
            | "exec_command_begin" | "patch_apply_begin" | "mcp_tool_call_begin" | "web_search_begin"
            | "agent_reasoning_section_break" | "plan_update" | "turn_diff" | "hook_started" | "hook_completed"
            | "session_configured" | "shutdown_complete"
    )
}

fn document(record: &Record<'_>, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let document: Document = record.json()?;
    document.session.describe(out.facts());
    let mut calls = ToolCalls::default();
    for item in document.items {
        match Item::deserialize(item) {
            Ok(item) => {
                items::decode(item, &mut calls, out)?;
            }
            Err(error) if error.is_data() => out.gap(GapReason::Malformed, Unreadable::from(error).to_string()),
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
