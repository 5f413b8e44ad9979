//! Says what each record means. ACP's own updates go to the shared decoder.

use longhouse_core::{
    Event, EventKind, Evidence, KeptError, LinkBasis, NativeId, Output, Parent, Part, Record, Relation, Renderer, Tie,
    Tier, Unreadable,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::dialect::{GrokDialect, ToolOutput};
use super::source::{CHECKPOINTS, SUMMARY, UPDATES};
use super::thread::{self, Link};
use super::tokens::{self, SHARED_TURNS};
use super::wire::{Notification, PromptMeta, Summary};
use crate::acp::updates::{self, Decoder, Update};
use crate::common::wire::{time, try_parse};

pub(super) type Out<'a> = Output<'a, Link>;

/// Updates that report progress, or repeat what another says. A `plan` repeats a call of `todo_write`.
const BOOKKEEPING: &[&str] = &[
    "auto_compact_cancelled",
    "auto_compact_completed",
    "auto_compact_started",
    "auto_continue_completed",
    "auto_recovery_started",
    "background_tasks",
    "diff_review",
    "feedback_request",
    "goal_updated",
    "hook_execution",
    "hook_run_started",
    "hooks_changed",
    "image_compressed",
    "image_dropped",
    "interaction_resolved",
    "last_turn_summary",
    "memory_capture_activity",
    "memory_dream_completed",
    "memory_dream_queued",
    "memory_dream_started",
    "memory_files",
    "memory_flush_completed",
    "memory_flush_started",
    "memory_session_saved",
    "model_changed",
    "pending_interaction",
    "plan",
    "plan_cleared",
    "plan_executing",
    "plan_kept",
    "plugin_updates_installed",
    "plugins_changed",
    "reasoning_completed",
    "relay_sync_status",
    "response_completed",
    "response_started",
    "scheduled_task_created",
    "scheduled_task_deleted",
    "scheduled_task_fired",
    "session_recap_unavailable",
    "session_status",
    "session_summary_generated",
    "subagent_finished",
    "subagent_progress",
    "task_backgrounded",
    "tool_call_delta_chunk",
    "workflow_updated",
];

/// Starts the id of the call that stands for a command which the person ran.
const OWN_COMMAND: &str = "bash-mode-";
/// Starts the message of a checkpoint that holds the summary.
const SUMMARY_OPENING: &str = "This session is being continued from a previous conversation";

pub(super) struct Grok;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    updates: Decoder,
    /// The index of the last prompt, while its chunks are coming.
    open_prompt: Option<Option<u64>>,
    /// Early releases give prompts no index, so they are counted. In later ones, a prompt without one is no turn.
    has_indexes: bool,
    next_index: u64,
    has_started_subagent: bool,
    has_reported_failure: bool,
}

impl Renderer for Grok {
    const VERSION: u32 = 1;
    type State = State;
    type Link = Link;

    fn decode(&self, record: &Record<'_>, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
        match &*record.part.name {
            UPDATES => return update(record, state, out),
            SHARED_TURNS => return tokens::decode_shared_turn(record, out),
            SUMMARY => summary(record.json()?, out),
            name if name.starts_with(CHECKPOINTS) => checkpoint(&record.json()?, out),
            _ => {}
        }
        Ok(())
    }

    fn arrange(&self, evidence: &Evidence<'_, Self>) -> Result<Vec<Event>, KeptError> {
        thread::arrange(evidence)
    }
}

fn summary(summary: Summary, out: &mut Out<'_>) {
    let facts = out.facts();
    facts.cwd = summary.info.cwd;
    facts.branch = summary.head_branch;
    facts.remote = summary.git_remotes.into_iter().next();
    facts.opened_at = time(summary.created_at.as_deref());
    facts.offer_title(updates::TITLE_RANK, &summary.session_summary);
    facts.offer_title(updates::TITLE_RANK, &summary.generated_title);
    // A subagent names the session that its history came from, which need not be its parent.
    if !summary.session_kind.starts_with("subagent") {
        let fork_of = |id| Parent::new(NativeId::new(id), Relation::Fork, LinkBasis::Recorded);
        facts.parent = summary.parent_session_id.map(fork_of);
    }
}

fn checkpoint(checkpoint: &Value, out: &mut Out<'_>) {
    let messages = checkpoint["compacted_history"].as_array().into_iter().flatten();
    let mut texts = messages.filter_map(|message| message["content"][0]["text"].as_str());
    if let Some(summary) = texts.rfind(|text| text.starts_with(SUMMARY_OPENING)) {
        out.event(EventKind::Compaction, summary);
    }
}

fn update(record: &Record<'_>, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let notification = Notification::parse(record.bytes)?;
    let mut update: Update = serde_json::from_str(notification.update.get())?;
    if BOOKKEEPING.contains(&&*update.session_update) {
        return Ok(());
    }
    // Text that is kept as JSON is checked only when it is parsed.
    if Record::repair_json(record.bytes).is_some() {
        return Err(Unreadable::malformed("a record has a broken character"));
    }
    out.happened_at(notification.at());
    let open_prompt = state.open_prompt.take();
    match &*update.session_update {
        "user_message_chunk" => prompt(&update, open_prompt, state, out),
        "tool_call" | "tool_call_update"
            if update.tool_call_id.as_ref().is_some_and(|id| id.starts_with(OWN_COMMAND)) =>
        {
            own_command(&update, state, out);
            return Ok(());
        }
        // A command that goes on in the background has returned to the model.
        "tool_call_update" if update.status.is_none() && has_signal(&update) => {
            update.status = Some("completed".into())
        }
        _ if extension(record.part, &notification, &update.session_update, state, out)? => return Ok(()),
        _ => {}
    }
    state.updates.decode(&update, &GrokDialect, out);
    Ok(())
}

fn has_signal(update: &Update<'_>) -> bool {
    try_parse::<ToolOutput>(update.raw_output).is_some_and(|output| output.signal.is_some())
}

fn prompt(update: &Update<'_>, open_prompt: Option<Option<u64>>, state: &mut State, out: &mut Out<'_>) {
    let meta: PromptMeta = try_parse(update.meta).unwrap_or_default();
    let facts = out.facts();
    facts.is_session = true;
    facts.model = meta.model_id.or(facts.model.take());
    state.open_prompt = Some(meta.prompt_index).filter(|_| !meta.host_turn);
    if open_prompt.is_some() && open_prompt == state.open_prompt {
        return;
    }
    state.updates.end_message(out);
    state.has_indexes |= meta.prompt_index.is_some();
    let counted = (!state.has_indexes && !meta.host_turn).then_some(state.next_index);
    if let Some(index) = meta.prompt_index.or(counted) {
        out.link(Link::Prompt(index));
        state.next_index = index.saturating_add(1);
    }
}

fn own_command(update: &Update<'_>, state: &mut State, out: &mut Out<'_>) {
    let content: Value = try_parse(update.content).unwrap_or_default();
    if matches!(update.status.as_deref(), Some("completed" | "failed"))
        && let Some(output) = content[0]["content"]["text"].as_str()
    {
        state.updates.end_message(out);
        out.event(EventKind::Context, output);
    }
}

/// Decodes an update of one of Grok's own kinds. Returns whether it was one.
fn extension(
    part: &Part,
    notification: &Notification<'_>,
    kind: &str,
    state: &mut State,
    out: &mut Out<'_>,
) -> Result<bool, Unreadable> {
    match kind {
        "turn_completed" => end_of_turn(part, notification, state, out)?,
        "rewind_marker" => {
            let target = notification.extension()?.target_prompt_index.0;
            let target = target.ok_or_else(|| Unreadable::malformed("a rewind has no target"))?;
            state.updates.end_turn(out);
            state.next_index = target;
            out.link(Link::RewindTo(target));
            if target == 0 {
                out.facts().withdraw_task();
            }
        }
        "compaction_checkpoint" => {
            out.link(Link::Compaction(notification.extension()?.checkpoint_file));
            state.updates.end_message(out);
            out.event(EventKind::Compaction, "");
        }
        "subagent_spawned" if notification.is_inherited_by(&part.session) => {}
        "subagent_spawned" => {
            let child = notification.extension()?.child_session_id;
            out.facts().ties.insert(Tie::Child(NativeId::new(child)));
            state.has_started_subagent = true;
        }
        _ => return notice(kind, notification, state, out),
    }
    Ok(true)
}

fn notice(
    kind: &str,
    notification: &Notification<'_>,
    state: &mut State,
    out: &mut Out<'_>,
) -> Result<bool, Unreadable> {
    let (fields, is_error): (&[&str], _) = match kind {
        "retry_state" => (&["/message", "/reason"], false),
        "auto_compact_failed" | "auto_recovery_exhausted" => (&["/error"], true),
        "hook_annotation" => (&["/message"], false),
        "model_auto_switched" => (&["/reason"], false),
        "monitor_event" => (&["/event_text"], false),
        "session_recap" => (&["/summary"], false),
        "task_completed" => (&["/task_snapshot/command", "/task_snapshot/output"], false),
        _ => return Ok(false),
    };
    let update: Value = serde_json::from_str(notification.update.get())?;
    let text = fields.iter().filter_map(|field| update.pointer(field)?.as_str()).collect::<Vec<_>>().join("\n");
    let ends_turn = kind == "retry_state" && update["type"] != "retrying";
    // Any other can come in the middle of a reply, which goes on after it.
    if kind == "retry_state" {
        state.updates.end_message(out);
    }
    state.has_reported_failure |= ends_turn;
    let text = match kind {
        "retry_state" if !ends_turn => format!("Retrying. {text}"),
        "task_completed" => format!("A background command ended: {text}"),
        _ => text,
    };
    out.event(EventKind::Notice, text).is_error = is_error || ends_turn;
    Ok(true)
}

fn end_of_turn(part: &Part, end: &Notification<'_>, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let update: Value = serde_json::from_str(end.update.get())?;
    if !end.is_inherited_by(&part.session) {
        // A total that may include a subagent's stands only until the shared turn replaces it.
        let tier = if state.has_started_subagent { Tier::Estimated } else { Tier::TurnEnded };
        tokens::report(part, end, Vec::new(), tier, out)?;
    }
    state.updates.end_turn(out);
    match update["stop_reason"].as_str().unwrap_or("end_turn") {
        "end_turn" => {}
        "cancelled" => _ = out.event(EventKind::Notice, "Interrupted"),
        _ if state.has_reported_failure => {}
        reason => {
            let cause = update["agent_result"].as_str().map_or_else(|| format!("The turn ended: {reason}"), Into::into);
            out.event(EventKind::Notice, cause).is_error = true;
        }
    }
    state.has_started_subagent = false;
    state.has_reported_failure = false;
    Ok(())
}
