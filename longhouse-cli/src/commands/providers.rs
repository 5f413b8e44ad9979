use longhouse_agent::Availability;
use longhouse_core::control::Level;

use crate::context::{self, Context};
use crate::failure::Outcome;
use crate::output::table::{Column, table};
use crate::output::text::name_of;
use crate::output::{self, style};

const COLUMNS: [Column; 4] = [
    Column::text("PROVIDER", style::ACCENT),
    Column::text("STORAGE", style::PLAIN),
    Column::text("VERSION", style::PLAIN),
    Column::text("CLI", style::PLAIN),
];

const LEVELS: [(Level, &str); 3] = [
    (Level::Certified, "certified, with the real CLI and a real model"),
    (Level::Verified, "verified, with the real CLI and a scripted model"),
    (Level::Unproven, "unproven, tried only with a stand-in"),
];

pub(crate) fn run(context: &Context) -> Outcome {
    let providers = context.machine.availability();
    providers.iter().for_each(|provider| context::warn_of(&provider.problems));
    if context.json {
        return Ok(output::json(&providers)?);
    }
    let rows: Vec<_> = providers.iter().map(row).collect();
    let levels: String = LEVELS.iter().map(|&(level, heading)| actions_at(level, heading, &providers)).collect();
    Ok(output::print(&format!("{}{levels}\nAny action that is not listed is unsupported.\n", table(COLUMNS, &rows)))?)
}

fn row(found: &Availability) -> [String; 4] {
    [
        found.provider.to_string(),
        if found.storage { "found" } else { "none" }.to_owned(),
        found.version.as_deref().unwrap_or(if found.cli { "unknown" } else { "-" }).to_owned(),
        found.program.as_ref().map_or("not found", |program| program.as_str()).to_owned(),
    ]
}

fn actions_at(level: Level, heading: &str, providers: &[Availability]) -> String {
    let line = |found: &Availability| {
        let actions = found.capabilities.iter().filter(|(_, held)| **held == level);
        let names: Vec<_> = actions.map(|(action, _)| name_of(action)).collect();
        (!names.is_empty()).then(|| format!("  {:12} {}\n", found.provider.as_str(), names.join(", ")))
    };
    let lines: String = providers.iter().filter_map(line).collect();
    if lines.is_empty() { lines } else { format!("\n{}\n{lines}", style::paint(style::STRONG, heading)) }
}
