//! The commands that do something to a running session.

use std::io::{self, Read};

use longhouse::{
    Answer, CancelQueued, Error, ErrorCode, GetSession, GetStatus, Interrupt, SendText, Steer, Terminate,
    TerminateMany, Termination, TurnOutcome,
};
use longhouse_control::Acted;
use longhouse_core::control::{MAX_TEXT_BYTES, Receipt, Refusal, Wait};
use serde_json::json;

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::{self, status, text, units};

#[derive(clap::Args, Clone, Debug)]
pub(crate) struct Target {
    /// The session: an id or its start, a title that you gave, or `last`
    id: String,
    /// A name for this command. A repeat under it gets the first receipt, and does nothing
    #[arg(long, value_name = "KEY")]
    request_id: Option<String>,
}

#[derive(clap::Args, Debug)]
pub(crate) struct TextArgs {
    #[command(flatten)]
    target: Target,
    /// The message, in quotes, of at most 64 KiB; `-` reads it from standard input
    #[arg(allow_hyphen_values = true)]
    text: String,
}

#[derive(clap::Args, Debug)]
pub(crate) struct SendArgs {
    #[command(flatten)]
    message: TextArgs,
    /// Hold it until the session is idle, and then send it once; `status` lists what is held
    #[arg(long)]
    queue: bool,
    /// Wait for the end of its turn and print the reply; exit 1 unless the turn completes
    #[arg(long)]
    wait: bool,
}

#[derive(clap::Args, Debug)]
pub(crate) struct UnqueueArgs {
    /// The session: an id or its start, a title that you gave, or `last`
    id: String,
    /// The message, as `status` names it [default: all of them]
    request_id: Option<String>,
}

#[derive(clap::Args, Debug)]
pub(crate) struct TerminateArgs {
    /// The sessions: ids or their starts, titles that you gave, or `last`
    #[arg(value_name = "ID", required_unless_present = "all")]
    id: Vec<String>,
    /// End every session that Longhouse runs; with --host, on all its machines
    #[arg(long, conflicts_with = "id")]
    all: bool,
    /// A name for this command. A repeat under it gets the first receipt, and does nothing
    #[arg(long, value_name = "KEY")]
    request_id: Option<String>,
}

#[derive(clap::Args, Debug)]
#[command(group = clap::ArgGroup::new("reply").required(true))]
// Left to itself, clap would show the group before the id.
#[command(override_usage = "longhouse answer [OPTIONS] <ID> <--allow|--deny|TEXT...>")]
pub(crate) struct AnswerArgs {
    #[command(flatten)]
    target: Target,
    /// Grant the permission, or approve the plan
    #[arg(long, group = "reply")]
    allow: bool,
    /// With --allow: stop asking about the like until the run ends; `status` shows what that covers
    #[arg(long, conflicts_with_all = ["deny", "answers"])]
    always: bool,
    /// Refuse the permission or the plan, or dismiss the question
    #[arg(long, group = "reply")]
    deny: bool,
    /// One answer for each question: an option's words, or your own. For several options, give each, or list them between commas
    #[arg(value_name = "TEXT", group = "reply")]
    answers: Vec<String>,
    /// What to tell the model with --deny, where the provider can
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["allow", "answers"])]
    reason: Option<String>,
    /// The wait to resolve [default: the only one that is pending]
    #[arg(long, value_name = "WAIT_ID")]
    wait: Option<String>,
}

pub(crate) fn send(context: &Context, args: &SendArgs) -> Outcome {
    let Target { id, request_id } = args.message.target.clone();
    let (text, id) = (message(&args.message.text)?, context.longhouse.pinned(id)?);
    let sent = context.longhouse.send(SendText { id: id.clone(), text, queue: args.queue, request_id });
    let acted = sent.map_err(|error| with_next_step(context, &id, error))?;
    if !args.wait || acted.state == Receipt::Unconfirmed {
        return report(context, &acted);
    }
    mention_guards(&acted);
    let turn = context.longhouse.end_of_turn(&id, &acted)?;
    let whole = json!({
        "request_id": acted.request_id, "state": acted.state, "guards": acted.guards,
        "outcome": turn.outcome, "cause": turn.cause, "message": turn.message, "reply": turn.reply,
    });
    context
        .print(&whole, || turn.reply.iter().map(|reply| format!("{}\n", text::harmless(reply).trim_end())).collect())?;
    match turn.outcome {
        TurnOutcome::Completed => Ok(()),
        _ => Err(Failure::failed(format!("the turn did not complete: {}", status::last_turn(&turn)))),
    }
}

pub(crate) fn unqueue(context: &Context, args: &UnqueueArgs) -> Outcome {
    let request = CancelQueued { id: args.id.clone(), request_id: args.request_id.clone() };
    let cancelled = context.longhouse.cancel_queued(request)?;
    if cancelled.is_empty() {
        output::note("nothing is queued");
    }
    // Each is printed whole, since this is the last copy of it.
    let lines = cancelled.iter().map(|message| format!("cancelled: {}\n", text::harmless(&message.text).trim_end()));
    Ok(context.print(&cancelled, || lines.collect())?)
}

pub(crate) fn steer(context: &Context, args: &TextArgs) -> Outcome {
    let Target { id, request_id } = args.target.clone();
    let steered = context.longhouse.steer(Steer { id: id.clone(), text: message(&args.text)?, request_id });
    report(context, &steered.map_err(|error| with_next_step(context, &id, error))?)
}

pub(crate) fn interrupt(context: &Context, target: &Target) -> Outcome {
    let Target { id, request_id } = target.clone();
    report(context, &context.longhouse.interrupt(Interrupt { id, request_id })?)
}

pub(crate) fn terminate(context: &Context, args: &TerminateArgs) -> Outcome {
    let request_id = args.request_id.clone();
    if let [id] = &args.id[..] {
        report(context, &context.longhouse.terminate(Terminate { id: id.clone(), request_id })?)?;
        mention_unsent(context, id);
        return Ok(());
    }
    let ended =
        context.longhouse.terminate_many(TerminateMany { sessions: args.id.clone(), all: args.all, request_id })?;
    if ended.is_empty() {
        output::note("Longhouse runs no session");
    }
    let line = |Termination { id, receipt, error, .. }: &Termination| {
        let outcome = receipt.as_ref().map(|acted| text::name_of(&acted.state));
        let error = error.as_ref().map(|error| format!("{} [{}]", text::fit(&error.message, 300), error.code));
        format!("{id}  {}\n", outcome.or(error).unwrap_or_default())
    };
    context.print(&ended, || ended.iter().map(line).collect())?;
    let is_ended = |one: &&Termination| one.receipt.as_ref().is_some_and(|acted| acted.state == Receipt::Delivered);
    ended.iter().filter(is_ended).for_each(|one| mention_unsent(context, one.id.as_str()));
    match ended.len() - ended.iter().filter(is_ended).count() {
        0 => Ok(()),
        left => {
            Err(Failure::failed(format!("{left} of {} could not be ended", units::several(ended.len(), "session"))))
        }
    }
}

/// The session has been ended, so a failure to read its status must not fail the command.
fn mention_unsent(context: &Context, id: &str) {
    if let Ok(ended) = context.longhouse.status(GetStatus::new(id))
        && !ended.state.held.is_empty()
    {
        let messages = units::several(ended.state.held.len(), "queued message");
        output::warn(&format!("{messages} will not be sent; see `longhouse status {}`", ended.session.id));
    }
}

pub(crate) fn answer(context: &Context, args: &AnswerArgs) -> Outcome {
    let shown = if args.allow && !context.json { pending(context, args)? } else { None };
    // What is named as allowed must be what was allowed, even if another request has come since.
    let wait = shown.as_ref().map(|wait| wait.id.clone()).or(args.wait.clone());
    let Target { id, request_id } = args.target.clone();
    let answers = Some(args.answers.clone()).filter(|answers| !answers.is_empty());
    let allow = answers.is_none().then_some(args.allow);
    report(
        context,
        &context.longhouse.answer(Answer {
            id,
            wait,
            allow,
            always: args.always,
            reason: args.reason.clone(),
            answers,
            by: None,
            request_id,
        })?,
    )?;
    if let Some(mut wait) = shown {
        if !args.always {
            wait.always.clear();
        }
        output::note(&format!("allowed:{}", output::waits::in_full(&wait).trim_end()));
    }
    Ok(())
}

/// The wait that these arguments mean, if there is just one.
fn pending(context: &Context, args: &AnswerArgs) -> Outcome<Option<Wait>> {
    let mut waits = context.longhouse.status(GetStatus::new(&args.target.id))?.state.waits;
    waits.retain(|wait| args.wait.as_ref().is_none_or(|named| *named == wait.id));
    Ok(waits.pop().filter(|_| waits.is_empty()))
}

/// Adds the command that gets a session going again, to a refusal that it would mend.
pub(super) fn with_next_step(context: &Context, id: &str, error: Error) -> Error {
    let (command, effect) = match error.code {
        _ if error.hint.is_some() => return error,
        ErrorCode::Ended | ErrorCode::NotOwned => ("resume", "goes on with it; add --detach to keep this terminal"),
        ErrorCode::Closed => ("reopen", "opens it again"),
        _ => return error,
    };
    match context.without_catch_up().session(GetSession::new(id)) {
        Ok(session) => {
            error.with_hint(format!("`longhouse {command} {}` {effect}", context.short_ids([&session]).of(&session)))
        }
        Err(_) => error,
    }
}

/// Standard input is read only as far as the limit, and the newline that ends it is not part of it.
fn message(argument: &str) -> Outcome<String> {
    if argument != "-" {
        return Ok(argument.to_owned());
    }
    let mut bytes = Vec::new();
    let read = io::stdin().take(MAX_TEXT_BYTES as u64 + 2).read_to_end(&mut bytes);
    read.map_err(|error| Failure::failed(format!("cannot read standard input: {error}")))?;
    bytes.pop_if(|last| *last == b'\n');
    if bytes.len() > MAX_TEXT_BYTES {
        return Err(longhouse::Error::from(Refusal::TextTooLong).into());
    }
    String::from_utf8(bytes).map_err(|_| Failure::bad_usage("standard input is not UTF-8"))
}

fn report(context: &Context, acted: &Acted) -> Outcome {
    context.print(acted, || text::name_of(&acted.state) + "\n")?;
    mention_guards(acted);
    if acted.state == Receipt::Unconfirmed { Err(unconfirmed()) } else { Ok(()) }
}

fn mention_guards(acted: &Acted) {
    if !acted.guards.is_empty() {
        output::note(&format!("the text was changed to arrive as one prompt: {}", acted.guards.join(", ")));
    }
}

pub(super) fn unconfirmed() -> Failure {
    Failure::unconfirmed("it was sent, and the provider has not confirmed it")
        .hint("it may have arrived; look at the session before you send it again")
}
