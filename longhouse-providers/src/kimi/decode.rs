//! Says what each record means, and which turns an undo takes back.

use longhouse_core::{
    Billing, Event, EventKind, Evidence, KeptError, LinkBasis, NativeId, Output, Parent, Part, Record, Relation,
    Renderer, Unreadable, Usage,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::message;
use super::source::{STATE, WIRE};
use super::tools::Step;
use super::wire::{Details, Line, SessionState};
use crate::common::rewinds::Rewinds;
use crate::common::wire::{Raw, time_from_millis};

pub(super) type Out<'a> = Output<'a, Link>;

/// Families of records that hold settings or progress. Those of `agent` and `human` repeat the conversation.
const BOOKKEEPING_FAMILIES: &[&str] = &[
    "agent",
    "cron",
    "file_history",
    "full_compaction",
    "goal",
    "human",
    "interaction",
    "interruptionReminder",
    "mcp",
    "micro_compaction",
    "permission",
    "plan",
    "plan_mode",
    "plugin",
    "prompt",
    "runtime",
    "staleGuard",
    "subagent",
    "swarm_mode",
    "task",
    "token_counting",
    "tools",
    "tower_mode",
];
/// A prompt or a steer comes again as a message, and a turn's end says how it went.
const BOOKKEEPING: &[&str] = &[
    "context.undone",
    "context.update_token_count",
    "llm.tools_snapshot",
    "turn.cancel",
    "turn.prompt",
    "turn.steer",
    "turn.step.interrupted",
];

/// Starts the alias of a model that comes with the Kimi Code plan.
const PLAN_ALIAS: &str = "kimi-code/";

pub(super) struct Kimi;

pub(super) enum Link {
    /// The record begins a turn that can be undone.
    Turn,
    Undo(u64),
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    /// When the log was begun. A fork's copy has the same time.
    created: Option<i64>,
    /// The alias and the real name of the model that was asked last.
    model: Option<(String, String)>,
    pub(super) live_turns: u64,
    pub(super) step: Step,
}

impl Renderer for Kimi {
    const VERSION: u32 = 1;
    type State = State;
    type Link = Link;

    fn decode(&self, record: &Record<'_>, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
        match &*record.part.name {
            WIRE => line(record, state, out),
            STATE => record.json().map(|session| session_state(session, out)),
            _ => Ok(()),
        }
    }

    fn arrange(&self, evidence: &Evidence<'_, Self>) -> Result<Vec<Event>, KeptError> {
        let mut thread = Rewinds::default();
        for part in evidence.parts(evidence.session())?.iter().filter(|part| part.name == WIRE) {
            for entry in evidence.entries(part)? {
                match entry.link.filter(|_| !entry.superseded) {
                    Some(Link::Turn) => thread.begin_turn(()),
                    Some(Link::Undo(mut count)) => {
                        while count > 0 && thread.take_back_turn() {
                            count -= 1;
                        }
                    }
                    None => {}
                }
                thread.extend(entry.events);
            }
        }
        Ok(thread.into_events())
    }
}

fn session_state(session: SessionState, out: &mut Out<'_>) {
    let facts = out.facts();
    facts.cwd = session.cwd.or(session.work_dir);
    facts.parent = session.forked_from.map(|id| Parent::new(NativeId::new(id), Relation::Fork, LinkBasis::Recorded));
    for title in [session.title, session.custom_title].into_iter().flatten().filter(|title| title != "New Session") {
        facts.offer_title(1, &title);
    }
}

fn line(record: &Record<'_>, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let line: Line = record.json()?;
    let at = time_from_millis(line.time);
    let details = || record.json::<Details>();
    match &*line.kind {
        "metadata" => {
            state.created = line.created_at;
            out.facts().opened_at = time_from_millis(line.created_at);
        }
        "context.append_message" => {
            let message = required(line.message)?;
            out.happened_at(at);
            note_conversation(record.part, out);
            message::decode(message, state, out);
        }
        "context.append_loop_event" => {
            let event = required(line.event)?;
            out.happened_at(at);
            message::loop_event(event, &mut state.step, out);
        }
        "usage.record" => {
            let details = details()?;
            out.happened_at(at);
            report_usage(details, line.time, record.part, state, out);
        }
        "llm.request" => {
            let details = details()?;
            state.model = details.model_alias.zip(details.model);
        }
        "profile.bind" | "config.update" => profile(details()?, out),
        "file_history.tracked" => {
            let Details { path, entry, .. } = details()?;
            if entry.get("key") == Some(&Value::Null) {
                state.step.note_absent(path);
            }
        }
        "forked" => {
            // All before this line is a copy. A copy of a subagent is listed only once it is used again.
            let facts = out.facts();
            facts.opened_at = at;
            facts.is_session &= !record.part.session.as_str().contains('/');
        }
        "context.undo" => {
            let count = details()?.count.or_zero();
            out.link(Link::Undo(count));
            state.live_turns = state.live_turns.saturating_sub(count);
            if state.live_turns == 0 {
                out.facts().withdraw_task();
            }
        }
        kind @ ("context.apply_compaction" | "context.clear" | "turn.ended" | "turn.step.retrying") => {
            let details = details()?;
            out.happened_at(at);
            milestone(kind, &details, out);
        }
        kind if BOOKKEEPING.contains(&kind) => {}
        kind if kind.split_once('.').is_some_and(|(family, _)| BOOKKEEPING_FAMILIES.contains(&family)) => {}
        kind => out.unknown("record", kind),
    }
    Ok(())
}

fn required<'a, T: Deserialize<'a>>(field: Raw<'a>) -> Result<T, Unreadable> {
    Ok(serde_json::from_str(field.map_or("null", |json| json.get()))?)
}

fn note_conversation(part: &Part, out: &mut Out<'_>) {
    let facts = out.facts();
    facts.is_session = true;
    if let Some((session, _)) = part.session.as_str().split_once('/') {
        facts.parent = Some(Parent::new(NativeId::new(session), Relation::Subagent, LinkBasis::Location));
    }
}

fn profile(details: Details, out: &mut Out<'_>) {
    let disclosed = details.environment_disclosure["cwd"].as_str().map(str::to_owned);
    let facts = out.facts();
    facts.cwd = facts.cwd.take().or(details.cwd).or(disclosed);
    if let Some(prompt) = details.system_prompt {
        out.boilerplate(prompt);
    }
}

/// A record has no id. Its copy in a fork has the same times and counts, and so is counted once.
fn report_usage(details: Details, time: Option<i64>, part: &Part, state: &State, out: &mut Out<'_>) {
    let tokens = details.usage;
    let usage = Usage::new(tokens.input_other.or_zero(), tokens.output.or_zero(), tokens.input_cache_read.or_zero())
        .with_cache_writes(tokens.input_cache_creation.or_zero(), 0);
    if usage.total() == 0 {
        return;
    }
    let log = state.created.map_or_else(|| part.session.to_string(), |created| created.to_string());
    let agent = part.session.as_str().split_once('/').map_or("main", |(_, agent)| agent);
    let id = format!("{log}/{agent}/{}/{}/{}", time.unwrap_or(0), usage.total(), usage.output);
    let alias = details.model.as_deref();
    let real_name = state.model.as_ref().filter(|(asked, _)| Some(&**asked) == alias).map(|(_, name)| &**name);
    let is_plan = alias.is_some_and(|alias| alias.starts_with(PLAN_ALIAS));
    out.response(id, real_name.or(alias), usage).billing = is_plan.then_some(Billing::Subscription);
}

fn milestone(kind: &str, details: &Details, out: &mut Out<'_>) {
    match (kind, &*details.reason) {
        ("context.apply_compaction", _) => {
            let texts = [&details.summary, &details.summary["content"][0]["text"], &details.context_summary];
            out.event(EventKind::Compaction, texts.into_iter().find_map(Value::as_str).unwrap_or_default());
        }
        ("context.clear", _) => _ = out.event(EventKind::Command, "/clear"),
        ("turn.step.retrying", _) => {
            out.event(EventKind::Notice, format!("Retrying. {}", details.error_message.as_str().unwrap_or_default()));
        }
        (_, "completed") => {}
        (_, "cancelled") => _ = out.event(EventKind::Notice, "Interrupted"),
        (_, reason) => {
            let cause =
                details.error["message"].as_str().map_or_else(|| format!("The turn ended: {reason}"), Into::into);
            out.event(EventKind::Notice, cause).is_error = true;
        }
    }
}
