//! One Console turn.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::FileTypeExt;

use camino::Utf8PathBuf;
use longhouse_agent::Service;
use longhouse_agent::service::TurnReport;
use longhouse_control::console::{MAX_PROMPT_BYTES, Progress, Turn, TurnOutcome, TurnRequest};
use longhouse_control::random_uuid;
use longhouse_core::control::{Action, Level, Mode, Refusal};
use longhouse_core::{ProviderId, RequestId};
use longhouse_host::client::{Client, ClientError};
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use crate::context::{Context, block_on};
use crate::failure::{Failure, Outcome};
use crate::filter;
use crate::library::repeatable;
use crate::output::{self, style, text};
use crate::place::PlaceArgs;

const PROGRESS_WIDTH: usize = 140;
const STDIN: &str = "-";

#[derive(clap::Args, Debug)]
#[command(group = clap::ArgGroup::new("thread").required(true))]
pub(crate) struct Args {
    /// The prompt, of at most 8 MiB; `-` reads it from standard input
    #[arg(allow_hyphen_values = true)]
    prompt: String,
    /// Start a session of this provider, in this folder
    #[arg(long, group = "thread")]
    provider: Option<String>,
    #[command(flatten)]
    place: PlaceArgs,
    /// Go on with this session, in its own folder
    #[arg(long, value_name = "ID", group = "thread", conflicts_with_all = ["on", "folder"])]
    session: Option<String>,
    /// Go on in a copy of that session
    #[arg(long, conflicts_with = "provider")]
    fork: bool,
    /// Run as this agent, from this turn on; `longhouse agents` lists them
    #[arg(long)]
    agent: Option<String>,
    /// Use this model, from this turn on
    #[arg(long)]
    model: Option<String>,
    /// Give the model this file after the prompt, or with `-` standard input; may be repeated
    #[arg(long, value_name = "FILE")]
    context: Vec<Utf8PathBuf>,
    /// A name for this turn. A repeat under it joins the first, and starts nothing
    #[arg(long, value_name = "KEY")]
    request_id: Option<String>,
    /// An argument for the provider's CLI. Only a restriction outlasts this turn; may be repeated
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    provider_arg: Vec<String>,
    /// Print no progress
    #[arg(long)]
    quiet: bool,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    args.mention_unread_input();
    if let Some(host) = &context.host {
        return print(context, &on_host(context, host, args)?, args.quiet);
    }
    // A new session does not wait for an import.
    let service = if args.session.is_some() { context.service()? } else { Service::new(context.machine.clone())? };
    let report = block_on(async {
        let mut turn = service.turn(request(context, &service, args).await?).await?;
        follow(&mut turn, args.quiet).await?;
        // Only JSON describes the session, and a failed import must not cost the reply.
        let service = context.json.then(|| context.service().ok()).flatten().unwrap_or(service);
        Ok(service.report(&mut turn).await?)
    })?;
    print(context, &report, args.quiet)
}

impl Args {
    fn prompt(&self) -> Outcome<String> {
        if self.prompt == STDIN { read_named(STDIN) } else { Ok(self.prompt.clone()) }
    }

    /// The providers' own CLIs add piped text to the prompt, so people expect it to arrive.
    fn mention_unread_input(&self) {
        let is_piped = fs::metadata("/dev/stdin").is_ok_and(|input| input.file_type().is_fifo() || input.len() > 0);
        let is_read = self.prompt == STDIN || self.context.iter().any(|path| path == STDIN || path == "/dev/stdin");
        if is_piped && !is_read && !self.quiet {
            output::note("standard input is not read; `--context -` gives it to the model");
        }
    }

    fn contexts(&self) -> Outcome<Vec<String>> {
        self.context.iter().map(|path| read_named(path.as_str())).collect()
    }

    /// The provider and the folder of a new session.
    fn start(&self, context: &Context) -> Outcome<(ProviderId, Utf8PathBuf)> {
        let provider = filter::provider(self.provider.as_deref().unwrap_or_default(), context.machine.registry())?;
        Ok((provider, self.place.folder(context)?))
    }
}

/// A host holds a request for a limited time. Asking again under the turn's name joins it.
fn on_host(context: &Context, host: &Client, args: &Args) -> Outcome<TurnReport> {
    let (provider, folder) = args.session.is_none().then(|| args.start(context)).transpose()?.unzip();
    provider.iter().for_each(|provider| warn_if_unproven(context, provider));
    let request = args.request_id.clone().map_or_else(random_uuid, Ok)?;
    let order = json!({
        "prompt": args.prompt()?, "context": args.contexts()?, "provider": provider, "folder": folder,
        "machine": args.place.on,
        "session": args.session, "fork": args.fork, "agent": args.agent, "model": args.model,
        "args": args.provider_arg, "request_id": request,
    });
    loop {
        match host.post("/api/run/report", &order) {
            Err(ClientError::Declined(declined)) if declined.code == "timed_out" => {}
            answer => return answer.map_err(|error| repeatable(error, &request)),
        }
    }
}

async fn request(context: &Context, service: &Service, args: &Args) -> Outcome<TurnRequest> {
    let prompt = args.prompt()?;
    let mut request = match &args.session {
        Some(id) if args.fork => service.forked_turn(id, &prompt).await?,
        Some(id) => service.next_turn(id, &prompt).await?,
        None => {
            let (provider, here) = args.start(context)?;
            service.first_turn(provider, here, &prompt)
        }
    };
    warn_if_unproven(context, request.provider());
    request = args.contexts()?.iter().fold(request, |request, text| request.context(text));
    request = args.agent.iter().fold(request, TurnRequest::agent);
    request = args.model.iter().fold(request, TurnRequest::model);
    request = args.request_id.iter().map(RequestId::new).fold(request, TurnRequest::request_id);
    // The machine's own copy lacks any variable that is not UTF-8.
    Ok(request.args(&args.provider_arg).environment(std::env::vars_os()))
}

fn warn_if_unproven(context: &Context, provider: &ProviderId) {
    let known = context.machine.registry().get(provider);
    if known.is_some_and(|known| known.capability().support(Mode::Console, Action::Console).level() == Level::Unproven)
    {
        output::warn(&format!("unproven: this has not been tried with the real {provider}"));
    }
}

fn read_named(path: &str) -> Outcome<String> {
    if path == STDIN { read("standard input", Ok(io::stdin())) } else { read(path, File::open(path)) }
}

/// Reads only as far as the limit.
fn read(name: &str, source: io::Result<impl Read>) -> Outcome<String> {
    let mut bytes = Vec::new();
    let read = source.and_then(|source| source.take(MAX_PROMPT_BYTES as u64 + 1).read_to_end(&mut bytes));
    match read.map_err(|error| Failure::bad_usage(format!("cannot read {name}: {error}")))? {
        length if length > MAX_PROMPT_BYTES => {
            let reason = format!("{name} is longer than {} MiB; name the file in the prompt", MAX_PROMPT_BYTES >> 20);
            Err(longhouse_control::Error::refused(Refusal::TextTooLong.code(), reason).into())
        }
        _ => String::from_utf8(bytes).map_err(|_| Failure::bad_usage(format!("{name} is not UTF-8"))),
    }
}

/// The last text is the reply, so a text is shown only once something follows it.
async fn follow(turn: &mut Turn, quiet: bool) -> Outcome {
    let mut interrupts = signal(SignalKind::interrupt()).map_err(Failure::failed)?;
    let mut said = None;
    loop {
        let progress = tokio::select! {
            progress = turn.progress() => progress?,
            _ = interrupts.recv() => {
                turn.interrupt()?;
                continue;
            }
        };
        let Some(progress) = progress else { return Ok(()) };
        let show = |label: &str, words: &str| {
            if !quiet {
                output::tell(style::ACCENT, &text::fit(label, PROGRESS_WIDTH), &text::fit(words, PROGRESS_WIDTH));
            }
        };
        said.take().into_iter().for_each(|words: String| show("said", &words));
        match progress {
            Progress::Text { text } => said = Some(text),
            Progress::Tool { name, input } => show(&name, &input),
            _ => {}
        }
    }
}

fn print(context: &Context, report: &TurnReport, quiet: bool) -> Outcome {
    if context.json {
        output::json(report)?;
    } else {
        if let Some(reply) = &report.reply {
            output::print(&format!("{}\n", text::harmless(reply).trim_end()))?;
        }
        if let Some(session) = report.session.as_ref().filter(|_| !quiet) {
            output::tell(style::ACCENT, "session", session.id.as_str());
        }
    }
    match (report.outcome, &report.cause) {
        (TurnOutcome::Completed, _) => Ok(()),
        (_, Some(cause)) => Err(Failure::failed(format!("the turn failed: {cause}"))),
        _ => Err(Failure::failed("the turn was interrupted")),
    }
}
