//! One Console turn.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::FileTypeExt;

use camino::Utf8PathBuf;
use longhouse::{Error, ErrorCode, GetSession, RunTurn, TurnOutcome, TurnReport, TurnWatcher, provider_named};
use longhouse_control::console::{MAX_PROMPT_BYTES, Progress};
use longhouse_core::control::{Action, Mode};
use signal_hook::consts::SIGINT;
use signal_hook::iterator::Signals;

use super::launch::warn_if_unproven;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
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
    /// Go on with this session, in --folder or else in its own
    #[arg(long, value_name = "ID", group = "thread", conflicts_with = "on")]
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
    let request = args.request()?;
    let provider = match &args.session {
        Some(id) => context.longhouse.session(GetSession::new(id))?.summary.provider,
        None => provider_named(args.provider.as_deref().unwrap_or_default(), context.machine.registry())?,
    };
    warn_if_unproven(context, &provider, Mode::Console, Action::Console);
    let mut report =
        context.longhouse.run(request, &mut Watcher { quiet: args.quiet, said: None, interrupts: None })?;
    // Only JSON describes the session, so only that waits for an import. A failed one must not cost the reply.
    if let Some(session) = report.session.as_mut().filter(|_| context.json)
        && let Ok(mut imported) = context.longhouse.session(GetSession::new(&session.id))
    {
        imported.mode = session.mode;
        *session = imported;
    }
    print(context, &report, args.quiet)
}

impl Args {
    fn request(&self) -> Outcome<RunTurn> {
        Ok(RunTurn {
            prompt: if self.prompt == STDIN { read_named(STDIN)? } else { self.prompt.clone() },
            provider: self.provider.clone(),
            folder: (self.provider.is_some() || self.place.folder.is_some())
                .then(|| self.place.folder())
                .transpose()?,
            machine: self.place.on.clone(),
            session: self.session.clone(),
            fork: self.fork,
            agent: self.agent.clone(),
            model: self.model.clone(),
            context: self.context.iter().map(|path| read_named(path.as_str())).collect::<Outcome<_>>()?,
            args: self.provider_arg.clone(),
            request_id: self.request_id.clone(),
        })
    }

    /// The providers' own CLIs add piped text to the prompt, so people expect it to arrive.
    fn mention_unread_input(&self) {
        let is_piped = fs::metadata("/dev/stdin").is_ok_and(|input| input.file_type().is_fifo() || input.len() > 0);
        let is_read = self.prompt == STDIN || self.context.iter().any(|path| path == STDIN || path == "/dev/stdin");
        if is_piped && !is_read && !self.quiet {
            output::note("standard input is not read; `--context -` gives it to the model");
        }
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
            Err(Error::refused(ErrorCode::TextTooLong, reason).into())
        }
        _ => String::from_utf8(bytes).map_err(|_| Failure::bad_usage(format!("{name} is not UTF-8"))),
    }
}

struct Watcher {
    quiet: bool,
    /// The last text is the reply, so a text is shown only once something follows it.
    said: Option<String>,
    /// Ctrl-C is caught only once a back end has shown that it can interrupt the turn.
    interrupts: Option<Signals>,
}

impl Watcher {
    fn show(&self, label: &str, words: &str) {
        if !self.quiet {
            output::tell(style::ACCENT, &text::fit(label, PROGRESS_WIDTH), &text::fit(words, PROGRESS_WIDTH));
        }
    }
}

impl TurnWatcher for Watcher {
    fn progress(&mut self, progress: Progress) {
        if let Some(words) = self.said.take() {
            self.show("said", &words);
        }
        match progress {
            Progress::Text { text } => self.said = Some(text),
            Progress::Tool { name, input } => self.show(&name, &input),
            _ => {}
        }
    }

    fn wants_interrupt(&mut self) -> bool {
        if self.interrupts.is_none() {
            self.interrupts = Signals::new([SIGINT]).ok();
        }
        self.interrupts.as_mut().is_some_and(|signals| signals.pending().next().is_some())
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
