//! Longhouse on a made-up history, in a temporary home. The person's own is neither read nor written.

use std::{fs, process, thread};

use camino::Utf8Path;
use jiff::Timestamp;
use longhouse::Ask;
use longhouse_core::{Environment, MachineId};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::{Cli, Command};
use crate::Providers;
use crate::context::{Context, Globals, only_here};
use crate::failure::{Failure, Outcome};
use crate::output::{self, style};

const NOTICE: &str = "This is a demo. Every session, command, token count and cost in it is made up.";
/// Ids derive from the machine's, so a fixed one lets the next `demo` take an id that this one printed.
const MACHINE: &str = "demo";
const TOUR: [&str; 3] = ["wall", "search pool leak", "usage --by project"];

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// Where the page listens; port 0 takes a free one
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:0", conflicts_with = "command")]
    listen: String,
    /// A command that reads, as in `longhouse demo search leak` [default: a short tour, then the web page]
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<String>,
}

pub(crate) fn run(providers: Providers, globals: &Globals, args: &Args) -> Outcome {
    let asked = (!args.command.is_empty())
        .then(|| parse(providers, args.command.iter().map(String::as_str)).and_then(only_reading))
        .transpose()?;
    let cannot =
        |error| Failure::failed(format!("cannot make the demo's temporary home: {error}")).hint("check TMPDIR");
    let signals = Signals::new([SIGINT, SIGTERM, SIGHUP]).map_err(Failure::failed)?;
    let folder = tempfile::Builder::new().prefix("longhouse-demo-").tempdir().map_err(cannot)?;
    let home = Utf8Path::from_path(folder.path()).ok_or_else(|| Failure::failed("TMPDIR is not UTF-8"))?;
    remove_on(signals, home);

    // With no variables, it finds none of the person's settings, storage or CLIs.
    let mut context = Context::new(Environment::new(home), providers, globals)?;
    context.notice = Some(NOTICE);
    write_history(&context)?;
    output::note(NOTICE);
    match asked {
        Some(cli) => {
            context.json |= cli.globals.json;
            cli.run_with(|| Ok(context))
        }
        None => tour(providers, &context, &args.listen),
    }
}

fn parse<'a>(providers: Providers, words: impl Iterator<Item = &'a str>) -> Outcome<Cli> {
    Cli::parse(providers, ["longhouse"].into_iter().chain(words)).map_err(|error| {
        let _ = error.print();
        Failure::passing_on(error.exit_code())
    })
}

fn only_reading(cli: Cli) -> Outcome<Cli> {
    use Command::{Export, Files, Handoff, Recall, Search, Sessions, Show, Status, Tail, Usage, Wall};
    match cli.command {
        _ if cli.globals.host.is_some() => Err(only_here("the demo")),
        Sessions(_) | Search(_) | Recall(_) | Show(_) | Tail(_) | Files(_) | Usage(_) => Ok(cli),
        Wall(_) | Status(_) | Export(_) | Handoff(_) => Ok(cli),
        _ => Err(Failure::bad_usage("the demo runs no agent and keeps no change")
            .hint("give sessions, search, recall, show, tail, files, usage, wall, status, export or handoff")),
    }
}

fn write_history(context: &Context) -> Outcome {
    let written = longhouse_providers::demo::write(context.machine.environment(), Timestamp::now());
    let questions = written.map_err(|error| Failure::failed(format!("cannot write the demo's history: {error}")))?;
    let mut archive = context.machine.archive()?;
    archive.name_machine(&MachineId::new(MACHINE), MACHINE)?;
    archive.sync()?;
    for open in questions {
        let question =
            Ask { id: open.session.to_string(), prompt: open.prompt, options: open.options, ..Ask::default() };
        context.longhouse.ask(question)?;
    }
    Ok(())
}

fn tour(providers: Providers, context: &Context, listen: &str) -> Outcome {
    let page = parse(providers, ["serve", "--listen", listen].into_iter())?;
    if !context.json {
        for line in TOUR {
            output::print(&format!("\n{}\n", style::paint(style::STRONG, format_args!("$ longhouse demo {line}"))))?;
            parse(providers, line.split(' '))?.run_with(|| Ok(context.clone()))?;
        }
        output::print("\nTry `longhouse demo show ID` too. Ctrl-C stops the page below, and removes the demo.\n\n")?;
    }
    page.run_with(|| Ok(context.clone()))
}

/// The page and the live views end only by a signal, which runs no destructor.
fn remove_on(mut signals: Signals, home: &Utf8Path) {
    let home = home.to_owned();
    thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            // Another thread may add a file while the folder is being emptied.
            (0..5).any(|_| fs::remove_dir_all(&home).is_ok());
            let _ = signal_hook::low_level::emulate_default_handler(signal);
            process::exit(longhouse_control::exit_code_of_signal(signal));
        }
    });
}
