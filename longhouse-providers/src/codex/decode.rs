//! Sends each record to the code that knows its kind.

use jiff::Timestamp;
use longhouse_core::{
    Event, EventKind, Evidence, Framing, GapReason, KeptError, NativeId, Output, Record, Relation, Renderer, Role,
    Unreadable,
};
use serde::{Deserialize, Serialize};

use super::calls::Calls;
use super::copied::Copied;
use super::header::{Base, Header};
use super::source::TITLES;
use super::tokens::{self, Meter};
use super::wire::{Document, Item, Line, Payload, Raw, Report, shown};
use super::{activity, items, message, realtime, thread};
use crate::common::wire::{Str, shaped, time};

pub(super) type Out<'a> = Output<'a, Link>;

/// The index has the latest name of a thread, so it outranks one that the rollout noted.
const NAMED_IN_INDEX: u8 = 1;
const NAMED_IN_ROLLOUT: u8 = 0;

pub(super) struct Rollouts;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    has_header: bool,
    copied: Option<Copied>,
    meter: Meter,
    calls: Calls,
}

/// A line's place in its file, and what it means for the lines around it.
pub(super) struct Link {
    pub(super) ordinal: Option<u64>,
    pub(super) mark: Mark,
}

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
    Unvouched,
    /// The UI's copy of what a person typed.
    Typed(String),
    RolledBack {
        turns: usize,
    },
    /// The UI's report of the end of a command that outlived its call, which has this id.
    EndReported(String),
    /// The result of a later call, which saw the command of this one end.
    EndPolled {
        call_id: String,
        exit_code: i64,
    },
}

impl Renderer for Rollouts {
    const VERSION: u32 = 3;
    type State = State;
    type Link = Link;

    fn decode(&self, record: &Record<'_>, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
        match (record.part.role, record.part.framing) {
            (Role::Index, _) if record.part.name == TITLES => title(record, out),
            (Role::Index, _) => remembered_prompt(record, out),
            (_, Framing::Whole) => document(record, out),
            _ => line(record, state, out),
        }
    }

    fn arrange(&self, evidence: &Evidence<'_, Self>) -> Result<Vec<Event>, KeptError> {
        thread::arrange(evidence)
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
    let hidden = state.copied.as_ref().is_some_and(Copied::is_hidden);
    out.happened_at(at);
    out.facts().is_session = true;

    let mut mark = Mark::None;
    match payload {
        Payload::Header(header) if !state.has_header && *header.id == *session.as_str() => {
            mark = open(&header, at, state, out);
        }
        Payload::Report(report) if &*report.kind == "token_count" => {
            let own = state.copied.is_none();
            state.meter.running_total(&report, session, own, out);
            tokens::note_quota(&report, at.filter(|_| own), out.facts());
        }
        Payload::Report(report) if &*report.kind == "thread_settings_applied" => state.meter.use_settings(&report),
        Payload::Usage(usage) => state.meter.response(&usage, session, out),
        Payload::TurnContext(context) => {
            state.meter.use_model(shaped(context.model));
            let cwd = &mut out.facts().cwd;
            *cwd = cwd.take().or_else(|| shaped(context.cwd));
        }
        // A later header is the parent's, copied with its history.
        Payload::Header(_) | Payload::Bookkeeping => {}
        _ if hidden => {}
        Payload::Item(item) => {
            state.meter.note_item(&item);
            mark = items::decode(item, &mut state.calls, out)?;
        }
        Payload::Report(event) if &*event.kind == "thread_name_updated" => {
            if state.copied.is_none() {
                out.facts().offer_title(NAMED_IN_ROLLOUT, &shown(event.thread_name)?);
            }
        }
        Payload::Report(event) => mark = report(&event, &mut state.calls, out)?,
        Payload::AgentMail(mail) => mark = message::from_mail(mail, out),
        Payload::Realtime(item) => realtime::decode(item, out),
        Payload::Compacted(compacted) => _ = out.event(EventKind::Compaction, compacted.message.unwrap_or_default()),
        Payload::Unknown => out.unknown("record", &line.kind.unwrap_or_default()),
    }
    out.link(Link { ordinal: line.ordinal, mark });
    Ok(())
}

fn open(header: &Header<'_>, at: Option<Timestamp>, state: &mut State, out: &mut Out<'_>) -> Mark {
    header.describe(out.facts());
    let (base, forked_from) = (header.base(), header.forked_from());
    state.has_header = true;
    if base.is_some() {
        state.meter.continue_from_base();
    } else if forked_from.is_some() || header.own_history_start().is_some() {
        let is_subagent = out.facts().parent.as_ref().is_some_and(|parent| parent.relation == Relation::Subagent);
        state.copied = Some(Copied::new(is_subagent, header.own_history_start(), at));
    }
    Mark::Header { base, forked_from }
}

/// Most reports repeat a response item, which is the only copy that every version writes.
fn report(report: &Report<'_>, calls: &mut Calls, out: &mut Out<'_>) -> Result<Mark, Unreadable> {
    let report = report.item.as_deref().filter(|_| &*report.kind == "item_completed").unwrap_or(report);
    match &*report.kind {
        "task_started" | "turn_started" => return Ok(Mark::TurnStarted),
        "user_message" | "UserMessage" => return Ok(Mark::Typed(message::twin_text(report))),
        "thread_rolled_back" => {
            let turns = shaped(report.num_turns).ok_or_else(|| Unreadable::malformed("a rollback has no count"))?;
            out.event(EventKind::Notice, format!("Rolled back {turns} turn{}", if turns == 1 { "" } else { "s" }));
            return Ok(Mark::RolledBack { turns });
        }
        "task_complete" | "turn_complete" => {
            if report.error.is_some() {
                out.event(EventKind::Notice, activity::error_text(report.error)?).is_error = true;
            }
        }
        "error" => out.event(EventKind::Notice, shown(report.message)?).is_error = true,
        "warning" | "stream_error" => _ = out.event(EventKind::Notice, shown(report.message)?),
        "turn_aborted" => {
            let reason = shaped(report.reason).unwrap_or("aborted");
            out.event(EventKind::Notice, format!("Turn {}", reason.replace('_', " ")));
        }
        "entered_review_mode" | "EnteredReviewMode" => {
            out.event(EventKind::Command, format!("/review {}", &*shown(report.user_facing_hint)?).trim_end());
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
    let mut calls = Calls::default();
    for item in document.items {
        match Item::deserialize(item) {
            Ok(item) => _ = items::decode(item, &mut calls, out)?,
            Err(error) if error.is_data() => out.gap(GapReason::Malformed, Unreadable::from(error).to_string()),
            Err(broken_text) => return Err(broken_text.into()),
        }
    }
    Ok(())
}

/// A line of `session_index.jsonl`. A title alone makes no session, and naming one is not activity.
fn title(record: &Record<'_>, out: &mut Out<'_>) -> Result<(), Unreadable> {
    #[derive(Deserialize)]
    struct Named<'a> {
        #[serde(borrow)]
        thread_name: Str<'a>,
    }
    out.facts().offer_title(NAMED_IN_INDEX, &record.json::<Named>()?.thread_name);
    Ok(())
}

/// A line of `history.jsonl`, which outlives the rollout. Commands alone, such as `/quit`, make no session.
fn remembered_prompt(record: &Record<'_>, out: &mut Out<'_>) -> Result<(), Unreadable> {
    #[derive(Deserialize)]
    struct Typed<'a> {
        #[serde(borrow)]
        ts: Raw<'a>,
        #[serde(borrow)]
        text: Str<'a>,
    }
    let Typed { ts, text } = record.json()?;
    let slash_word = text.strip_prefix('/').and_then(|rest| rest.split_whitespace().next());
    let is_command = text.starts_with('!') || slash_word.is_some_and(|word| !word.contains('/'));
    out.facts().is_session |= !is_command;
    out.happened_at(tokens::time_from_seconds(shaped(ts)));
    out.event(if is_command { EventKind::Command } else { EventKind::Prompt }, text);
    Ok(())
}
