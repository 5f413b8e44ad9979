//! A provider runs this at every redraw, so it does not open the archive, and fails for no input or setting.

use std::io::{self, IsTerminal, Read, Write};

use jiff::Timestamp;
use longhouse::{Environment, Quota};
use longhouse_control::{StatusReport, WithDriver};

use crate::Providers;
use crate::failure::{Failure, Outcome};
use crate::output::text::fit;
use crate::output::{self, units};

const NAME_WIDTH: usize = 40;
const MAX_INPUT_BYTES: u64 = 16 << 20;
/// From here on, a window's reset time is worth its room.
const SHOW_RESET_PERCENT: f64 = 75.0;

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// Print the input unchanged, to pipe it into a status line of your own
    #[arg(long)]
    pass_on: bool,
}

pub(crate) fn run(providers: Providers, json: bool, args: &Args) -> Outcome {
    if io::stdin().is_terminal() {
        return Err(Failure::bad_usage("this reads a status line's JSON on the standard input")
            .hint("`longhouse setup` has Claude Code run it"));
    }
    let mut input = Vec::new();
    io::stdin().take(MAX_INPUT_BYTES).read_to_end(&mut input).map_err(Failure::failed)?;
    let now = Timestamp::now();
    let report = Environment::from_process().ok().and_then(|environment| {
        let registry = providers(&environment);
        let mut drivers = registry.iter().filter_map(WithDriver::driver);
        let (provider, report) = drivers.find_map(|it| Some((it.provider(), it.status_line()?.read(&input, now)?)))?;
        if let Err(error) = longhouse_agent::keep_quota(&environment, &provider, &report) {
            output::warn(&format!("the quota cannot be kept in {}: {error}", environment.longhouse_home()));
        }
        Some(report)
    });
    if args.pass_on {
        let mut out = io::stdout().lock();
        out.write_all(&input)?;
        io::copy(&mut io::stdin(), &mut out)?;
        return Ok(out.flush()?);
    }
    Ok(match report {
        report if json => output::json(&report),
        Some(report) => output::print(&format!("{}\n", line(&report, now))),
        None => output::print("longhouse: the input is not a status line's JSON\n"),
    }?)
}

fn line(report: &StatusReport, now: Timestamp) -> String {
    let folder = report.folder.as_deref().and_then(|folder| folder.rsplit('/').find(|name| !name.is_empty()));
    let mut parts: Vec<_> = report.model.as_deref().into_iter().chain(folder).map(|it| fit(it, NAME_WIDTH)).collect();
    parts.extend(report.context_percent.map(|used| format!("context {used:.0}%")));
    for window in report.quota.iter().filter(|window| Quota::is_current(window, now)) {
        let reset = window.resets_at.filter(|_| window.used_percent >= SHOW_RESET_PERCENT);
        let reset = reset.map(|at| format!(" until {}", units::local(at, "%a %H:%M"))).unwrap_or_default();
        parts.push(format!("{} {:.0}%{reset}", Quota::length(window).unwrap_or_default(), window.used_percent));
    }
    if parts.is_empty() { "longhouse".into() } else { parts.join(" · ") }
}
