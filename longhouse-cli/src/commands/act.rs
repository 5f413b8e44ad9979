//! The commands that do something to a running session.

use std::io::{self, Read};

use longhouse_agent::Service;
use longhouse_agent::service::Reply;
use longhouse_control::{Acted, random_uuid};
use longhouse_core::RequestId;
use longhouse_core::control::{Command, MAX_TEXT_BYTES, Receipt, Refusal, Wait};
use longhouse_host::client::Client;
use serde_json::{Value, json};

use crate::context::{Context, block_on};
use crate::failure::{Failure, Outcome, Status};
use crate::library::repeatable;
use crate::output::{self, text};

#[derive(clap::Args, Debug)]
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

impl Target {
    fn request(&self) -> Option<RequestId> {
        self.request_id.as_ref().map(RequestId::new)
    }

    /// `route` and `fields` are how a host is told the same.
    fn act(&self, context: &Context, command: Command, route: &str, fields: Value) -> Outcome {
        if let Some(host) = &context.host {
            return report(context, &self.order(host, route, fields)?);
        }
        if command.stops() {
            let stop = async |service: &Service| service.act(&self.id, command.clone(), self.request()).await;
            return report(context, &context.despite_damage(stop)?);
        }
        let service = context.service()?;
        report(context, &block_on(async { Ok(service.act(&self.id, command, self.request()).await?) })?)
    }

    /// The command always has a name, so that it can be repeated safely if its answer is lost.
    fn order(&self, host: &Client, route: &str, mut fields: Value) -> Outcome<Acted> {
        let request = self.request_id.clone().map_or_else(random_uuid, Ok)?;
        fields["request_id"] = json!(request);
        host.post(&Client::session_path(&self.id, route), &fields).map_err(|error| repeatable(error, &request))
    }
}

pub(crate) fn send(context: &Context, args: &TextArgs) -> Outcome {
    let text = message(&args.text)?;
    args.target.act(context, Command::Send(text.clone()), "/send", json!({ "text": text }))
}

pub(crate) fn steer(context: &Context, args: &TextArgs) -> Outcome {
    let text = message(&args.text)?;
    args.target.act(context, Command::Steer(text.clone()), "/steer", json!({ "text": text }))
}

pub(crate) fn interrupt(context: &Context, target: &Target) -> Outcome {
    target.act(context, Command::Interrupt, "/interrupt", json!({}))
}

pub(crate) fn terminate(context: &Context, target: &Target) -> Outcome {
    target.act(context, Command::Terminate, "/terminate", json!({}))
}

pub(crate) fn answer(context: &Context, args: &AnswerArgs) -> Outcome {
    let shown = if args.allow && !context.json { pending(context, args)? } else { None };
    // What is named as allowed must be what was allowed, even if another request has come since.
    let wait = shown.as_ref().map(|wait| wait.id.clone()).or(args.wait.clone());
    report(context, &resolve(context, args, wait)?)?;
    if let Some(wait) = shown {
        output::note(&format!("allowed:{}", output::waits::in_full(&wait).trim_end()));
    }
    Ok(())
}

/// The wait that these arguments mean, if there is just one.
fn pending(context: &Context, args: &AnswerArgs) -> Outcome<Option<Wait>> {
    let mut waits = super::status::fetch(context, &args.target.id)?.state.waits;
    waits.retain(|wait| args.wait.as_ref().is_none_or(|named| *named == wait.id));
    Ok(waits.pop().filter(|_| waits.is_empty()))
}

fn resolve(context: &Context, args: &AnswerArgs, wait: Option<String>) -> Outcome<Acted> {
    if let Some(host) = &context.host {
        let (allow, answers) =
            if args.answers.is_empty() { (Some(args.allow), None) } else { (None, Some(&args.answers)) };
        let fields = json!({ "wait": wait, "allow": allow, "reason": args.reason, "answers": answers });
        return args.target.order(host, "/answer", fields);
    }
    let reply = match args {
        AnswerArgs { allow: true, .. } => Reply::Allow,
        AnswerArgs { deny: true, reason, .. } => Reply::Deny(reason.clone()),
        AnswerArgs { answers, .. } => Reply::Answers(answers.clone()),
    };
    let (service, target) = (context.service()?, &args.target);
    block_on(async { Ok(service.answer(&target.id, reply, wait, target.request()).await?) })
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
        return Err(longhouse_control::Error::from(Refusal::TextTooLong).into());
    }
    String::from_utf8(bytes).map_err(|_| Failure::bad_usage("standard input is not UTF-8"))
}

fn report(context: &Context, acted: &Acted) -> Outcome {
    if context.json {
        output::json(acted)?;
    } else {
        output::print(&format!("{}\n", text::name_of(&acted.state)))?;
    }
    if !acted.guards.is_empty() {
        output::note(&format!("the text was changed to arrive as one prompt: {}", acted.guards.join(", ")));
    }
    if acted.state == Receipt::Unconfirmed { Err(unconfirmed()) } else { Ok(()) }
}

pub(super) fn unconfirmed() -> Failure {
    Failure::new(Status::Unconfirmed, "it was sent, and the provider has not confirmed it")
        .hint("it may have arrived; look at the session before you send it again")
}
