use longhouse::Import;
use longhouse_agent::log_problems;
use longhouse_archive::SyncReport;

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::units::{self, several};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// Read and hash every source whole, even if it seems unchanged
    #[arg(long)]
    full: bool,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let report = context.longhouse.sync(Import { full: args.full })?;
    log_problems(&report.problems);
    if let Some(cause) = report.paused {
        return Err(Failure::failed(cause).hint("nothing is imported until the settings are corrected"));
    }
    Ok(context.print(&report, || summary(&report))?)
}

fn summary(report: &SyncReport) -> String {
    let mut text = match report.sessions_changed {
        0 => format!("Nothing new in {}.", several(report.sources, "source")),
        sessions => format!("Imported {} into {}.", units::bytes(report.new_bytes), several(sessions, "session")),
    };
    if report.sources_gone > 0 {
        text += &format!(" {} gone from disk; all is kept here.", several(report.sources_gone, "source"));
    }
    if !report.known_problems.is_empty() {
        text += &format!(" {} as before; `--json` has the list.", several(report.known_problems.len(), "problem"));
    }
    text + "\n"
}
