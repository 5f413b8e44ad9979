//! The commands that do something to a running session.

use std::io::{self, Read};

use longhouse::{Answer, GetStatus, Interrupt, SendText, Steer, Terminate};
use longhouse_control::Acted;
use longhouse_core::control::{MAX_TEXT_BYTES, Receipt, Refusal, Wait};

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::{self, text};

#[derive(clap::Args, Clone, Debug)]
pub(crate) struct Target {
    /// A Longhouse id, a provider's id, or the start of either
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
#[command(group = clap::ArgGroup::new("reply").required(true))]
// Left to itself, clap would show the group before the id.
#[command(override_usage = "longhouse answer [OPTIONS] <ID> <--allow|--deny|TEXT...>")]
pub(crate) struct AnswerArgs {
    #[command(flatten)]
    target: Target,
    /// Grant the permission, or approve the plan
    #[arg(long, group = "reply")]
    allow: bool,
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

pub(crate) fn send(context: &Context, args: &TextArgs) -> Outcome {
    let Target { id, request_id } = args.target.clone();
    report(context, &context.longhouse.send(SendText { id, text: message(&args.text)?, request_id })?)
}

pub(crate) fn steer(context: &Context, args: &TextArgs) -> Outcome {
    let Target { id, request_id } = args.target.clone();
    report(context, &context.longhouse.steer(Steer { id, text: message(&args.text)?, request_id })?)
}

pub(crate) fn interrupt(context: &Context, target: &Target) -> Outcome {
    let Target { id, request_id } = target.clone();
    report(context, &context.longhouse.interrupt(Interrupt { id, request_id })?)
}

pub(crate) fn terminate(context: &Context, target: &Target) -> Outcome {
    let Target { id, request_id } = target.clone();
    report(context, &context.longhouse.terminate(Terminate { id, request_id })?)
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
        &context.longhouse.answer(Answer { id, wait, allow, reason: args.reason.clone(), answers, request_id })?,
    )?;
    if let Some(wait) = shown {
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
    if !acted.guards.is_empty() {
        output::note(&format!("the text was changed to arrive as one prompt: {}", acted.guards.join(", ")));
    }
    if acted.state == Receipt::Unconfirmed { Err(unconfirmed()) } else { Ok(()) }
}

pub(super) fn unconfirmed() -> Failure {
    Failure::unconfirmed("it was sent, and the provider has not confirmed it")
        .hint("it may have arrived; look at the session before you send it again")
}
