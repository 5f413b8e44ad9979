use std::time::Duration;

use longhouse_archive::{SyncOptions, SyncReport};
use serde_json::json;

use crate::context::{self, Context};
use crate::failure::{Failure, Outcome};
use crate::output;
use crate::output::units::{self, several};

/// How long to wait for another import before saying that we are.
const SILENT_WAIT: Duration = Duration::from_secs(1);

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// Read and hash every source whole, even if it seems unchanged
    #[arg(long)]
    full: bool,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let report = match &context.host {
        Some(host) => host
            .post("/api/sync", &json!({ "full": args.full }))
            .inspect(|report: &SyncReport| context::warn_of(&report.problems))?,
        None => here(context, args)?,
    };
    if let Some(cause) = report.paused {
        return Err(Failure::failed(cause).hint("nothing is imported until the settings are corrected"));
    }
    Ok(if context.json { output::json(&report) } else { output::print(&summary(&report)) }?)
}

fn here(context: &Context, args: &Args) -> Outcome<SyncReport> {
    let mut archive = context.open()?;
    let mut options = SyncOptions::default();
    (options.full, options.patience) = (args.full, Some(SILENT_WAIT));
    let mut report = context::sync(&mut archive, &options)?;
    if report.busy {
        output::note("waiting for another import to finish");
        options.patience = None;
        report = context::sync(&mut archive, &options)?;
    }
    Ok(report)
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
