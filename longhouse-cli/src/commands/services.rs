use longhouse::GetServices;
use longhouse_agent::service::{Adapter, Health, Process};
use longhouse_agent::{Build, log_problems};

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::table::{Column, table};
use crate::output::text::{fit, name_of};
use crate::output::units::{self, UNKNOWN};
use crate::output::{self, style};

const PROCESSES: [Column; 4] = [
    Column::text("PROCESS", style::ACCENT),
    Column::number("PID", style::PLAIN),
    Column::text("LINK", style::PLAIN),
    Column::text("FOR", style::PLAIN),
];

const ADAPTERS: [Column; 5] = [
    Column::text("ADAPTER", style::ACCENT),
    Column::text("STORAGE", style::PLAIN),
    Column::text("CLI", style::PLAIN),
    Column::text("ROUTE", style::STRONG),
    Column::text("LAST CHECK", style::FAINT),
];

pub(crate) fn run(context: &Context) -> Outcome {
    let mut health = context.longhouse.services(GetServices {})?;
    health.client = Some(context.machine.build().clone());
    health.adapters.iter().for_each(|adapter| log_problems(&adapter.availability.problems));
    if let Some(error) = &health.settings_error {
        output::warn(&format!("{error}\nnothing is imported until this is corrected"));
    }
    if context.json {
        return Ok(output::json(&health)?);
    }
    let processes = match &health.processes[..] {
        [] => "No watcher or supervisor is running.\n".into(),
        running => table(PROCESSES, &running.iter().map(process).collect::<Vec<_>>()),
    };
    let adapters = table(ADAPTERS, &health.adapters.iter().map(adapter).collect::<Vec<_>>());
    Ok(output::print(&format!("{}\n{processes}\n{adapters}", builds(&health)))?)
}

fn builds(health: &Health) -> String {
    let name = |build: &Option<Build>| build.as_ref().map_or("unknown".into(), Build::to_string);
    let restart = match health.restart_pending {
        Some(true) => "pending: restart `longhouse watch` or `longhouse serve`",
        Some(false) => "not needed",
        None => "unknown",
    };
    let facts = [
        ("client", name(&health.client)),
        ("installed", name(&health.installed)),
        ("running", name(&health.running)),
        ("restart", restart.to_owned()),
    ];
    let line = |(label, value): (_, String)| {
        format!("{} {}\n", style::paint(style::FAINT, format_args!("{label:<10}")), fit(&value, 80))
    };
    facts.map(line).concat()
}

fn process(process: &Process) -> [String; 4] {
    let subject = process.provider.as_ref().zip(process.session.as_ref());
    let subject = subject.map_or("the archive".into(), |(provider, id)| format!("{provider} {id}"));
    let note = process.note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default();
    [name_of(&process.role), process.pid.to_string(), name_of(&process.connection), subject + &note]
}

fn adapter(adapter: &Adapter) -> [String; 5] {
    let found = &adapter.availability;
    let check = adapter.route_receipt.as_ref().map_or(UNKNOWN.into(), |receipt| {
        let outcome = receipt.failure.as_deref().unwrap_or("confirmed");
        format!("{}, {}: {outcome}", name_of(&receipt.action), units::age(Some(receipt.at)))
    });
    [
        found.provider.to_string(),
        if found.storage { "found" } else { "none" }.to_owned(),
        found.version.as_deref().unwrap_or(if found.cli { "unknown" } else { "not found" }).to_owned(),
        name_of(&adapter.route),
        check,
    ]
}
