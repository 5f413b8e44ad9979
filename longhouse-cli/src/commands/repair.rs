use jiff::Timestamp;
use longhouse::{ExpireDue, RepairClocks};
use longhouse_agent::service::ClockReport;
use longhouse_archive::ClockVerdict;
use longhouse_control::Expired;

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::text::{harmless, name_of};
use crate::output::{self, units};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// What to repair
    repair: Repair,
    /// Only this session: a Longhouse id, a provider's id, or the start of either
    id: Option<String>,
    /// The same as ID
    #[arg(long, value_name = "ID", conflicts_with = "id")]
    session: Option<String>,
    /// Make the changes; without this, they are only listed
    #[arg(long)]
    apply: bool,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug)]
enum Repair {
    /// Record the waits that have expired, and close the runs that are over
    Interactions,
    /// Give Cursor sessions the start and last activity that their evidence gives
    CursorClock,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let session_id = args.id.clone().or(args.session.clone());
    let dry_run = Some(!args.apply);
    match args.repair {
        Repair::Interactions => {
            let report = context.longhouse.expire_due(ExpireDue { session_id, dry_run, now: None })?;
            let would_change = report.dry_run && report.interactions.len() + report.runs.len() > 0;
            print(context, &report, expiries(&report), would_change)
        }
        Repair::CursorClock => {
            let is_for_one = session_id.is_some();
            let reports = context.longhouse.repair_clocks(RepairClocks { session_id, dry_run })?;
            let would_change = reports.iter().any(|report| report.verdict == ClockVerdict::WouldRepair);
            print(context, &reports, reports.iter().map(clock).collect(), would_change)?;
            match reports.first().map(|report| &report.verdict) {
                Some(ClockVerdict::Refused { .. } | ClockVerdict::Conflict { .. }) if is_for_one => {
                    Err(Failure::refused("the session's clocks were left as they are"))
                }
                _ => Ok(()),
            }
        }
    }
}

fn print(context: &Context, report: &impl serde::Serialize, lines: String, would_change: bool) -> Outcome {
    match context.json {
        true => output::json(report)?,
        false if lines.is_empty() => output::print("Nothing needs repair.\n")?,
        false => output::print(&harmless(&lines))?,
    }
    if would_change {
        output::note("nothing was changed; add --apply to do it");
    }
    Ok(())
}

fn time(at: Option<Timestamp>) -> String {
    at.map_or("unknown".into(), |at| units::local(at, "%Y-%m-%d %H:%M:%S"))
}

fn expiries(report: &Expired) -> String {
    let (close, expire) = if report.dry_run { ("would close", "would expire") } else { ("closed", "expired") };
    let runs = report
        .runs
        .iter()
        .map(|run| format!("{}: {close} run {} at {}\n", run.session_id, run.run_id, time(Some(run.ended_at))));
    let waits = report
        .interactions
        .iter()
        .map(|wait| format!("{}: {expire} {} ({})\n", wait.session_id, wait.interaction_id, name_of(&wait.reason)));
    let skipped =
        report.skipped.iter().map(|skipped| format!("{}: skipped ({})\n", skipped.session_id, skipped.reason));
    runs.chain(waits).chain(skipped).collect()
}

fn clock(report: &ClockReport) -> String {
    let repair = &report.repair;
    let change = format!(
        "start from {} to {}, and last activity from {} to {}",
        time(repair.expected_started_at),
        time(repair.source_started_at),
        time(repair.expected_last_activity_at),
        time(repair.source_last_activity_at),
    );
    let what = match &report.verdict {
        ClockVerdict::WouldRepair => format!("would move {change}"),
        ClockVerdict::Repaired => format!("moved {change}"),
        ClockVerdict::Refused { code, reason } => format!("refused: {reason} [{code}]"),
        ClockVerdict::Conflict { .. } => "its clocks changed meanwhile; try again".into(),
        _ => "unchanged".into(),
    };
    format!("{}: {what}\n", repair.session_id)
}
