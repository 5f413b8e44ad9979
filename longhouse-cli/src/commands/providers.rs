use std::collections::BTreeSet;

use anstyle::Style;
use longhouse::ListProviders;
use longhouse_agent::{Availability, log_problems};
use longhouse_core::control::Action;
use longhouse_proof::CellState;

use crate::context::Context;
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

const LABEL_COLUMNS: usize = 17;

const LEGEND: [(CellState, &str); 6] = [
    (CellState::Certified, "with the real CLI and a real model"),
    (CellState::Verified, "with the real CLI and a scripted model"),
    (CellState::Failing, "`longhouse qualify` found it broken in the installed version; it is withdrawn"),
    (CellState::Stale, "proved here, but over a week ago"),
    (CellState::Unproven, "tried only with a stand-in, or with no verdict"),
    (CellState::Unsupported, "unsupported"),
];

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// Also show the providers that have neither a CLI nor a history here
    #[arg(long)]
    all: bool,
    /// Print only the capability matrix of all providers, in Markdown
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let providers = context.longhouse.providers(ListProviders {})?;
    providers.iter().for_each(|provider| log_problems(&provider.problems));
    if context.json {
        return Ok(output::json(&providers)?);
    }
    if args.markdown {
        return Ok(output::print(&markdown(&providers))?);
    }
    let (shown, absent): (Vec<_>, Vec<_>) =
        providers.into_iter().partition(|found| args.all || found.cli || found.storage);
    let mut sections = Vec::new();
    if !shown.is_empty() {
        sections.push(table(COLUMNS, &shown.iter().map(row).collect::<Vec<_>>()));
        sections.extend(side_by_side(&shown).map(matrix));
        sections.push(legend(&shown));
    }
    if !absent.is_empty() {
        let names: Vec<_> = absent.iter().map(|found| found.provider.as_str()).collect();
        let notice = format!("Not found here: {}. `longhouse providers --all` shows them.", names.join(", "));
        sections.push(textwrap::fill(&notice, output::width()) + "\n");
    }
    Ok(output::print(&sections.join("\n"))?)
}

/// The providers in groups, each of which has a matrix that fits the terminal.
fn side_by_side(providers: &[Availability]) -> impl Iterator<Item = &[Availability]> {
    let widest = providers.iter().map(column_width).max().unwrap_or(1);
    providers.chunks((output::width().saturating_sub(LABEL_COLUMNS) / widest).max(1))
}

fn column_width(found: &Availability) -> usize {
    found.provider.as_str().len().max("certified".len()) + 2
}

fn row(found: &Availability) -> [String; 4] {
    [
        found.provider.to_string(),
        [if found.storage { "found" } else { "none" }, if found.unproven_reader { ", reader unproven" } else { "" }]
            .concat(),
        found.version.as_deref().unwrap_or(if found.cli { "unknown" } else { "-" }).to_owned(),
        found.program.as_ref().map_or("not found", |program| program.as_str()).to_owned(),
    ]
}

fn cell(level: CellState) -> (String, Style) {
    match level {
        CellState::Unsupported => ("-".into(), style::FAINT),
        CellState::Certified | CellState::Verified => (name_of(&level), style::PLAIN),
        _ => (name_of(&level), style::WARNING),
    }
}

/// The heading, then a row for each action and fact, each with a label and a cell for each provider.
fn grid(providers: &[Availability]) -> Vec<(String, Vec<(String, Style)>)> {
    let line = |label, cell_of: &dyn Fn(&Availability) -> _| (label, providers.iter().map(cell_of).collect());
    let heading = line(String::new(), &|found| (found.provider.to_string(), style::ACCENT));
    let rows = Action::ALL.iter().map(|action| line(name_of(action), &|found| cell(found.capabilities[action])));
    let facts: BTreeSet<_> = providers.iter().flat_map(|found| found.facts.keys()).collect();
    let facts = facts.into_iter().map(|name| {
        line(name.clone(), &|found| found.facts.get(name).map_or((String::new(), style::PLAIN), |&state| cell(state)))
    });
    let basis = line("basis".into(), &|found| (basis(found).to_owned(), style::FAINT));
    [heading].into_iter().chain(rows).chain(facts).chain([basis]).collect()
}

fn matrix(providers: &[Availability]) -> String {
    let line = |(label, cells): (String, Vec<(String, Style)>)| {
        let cells = cells.iter().zip(providers).map(|((text, style), found)| {
            format!("{}{}", style::paint(*style, text), " ".repeat(column_width(found).saturating_sub(text.len())))
        });
        format!("{label:<LABEL_COLUMNS$}{}", cells.collect::<String>()).trim_end().to_owned() + "\n"
    };
    grid(providers).into_iter().map(line).collect()
}

fn markdown(providers: &[Availability]) -> String {
    let line = |(label, cells): (String, Vec<(String, Style)>)| {
        format!("| {label} |{}\n", cells.iter().map(|(text, _)| format!(" {text} |")).collect::<String>())
    };
    let mut lines: Vec<_> = grid(providers).into_iter().map(line).collect();
    lines.insert(1, format!("|{}\n", " --- |".repeat(providers.len() + 1)));
    lines.concat()
}

/// Where a column's levels come from: proofs kept here, or the release's tests on some version.
fn basis(found: &Availability) -> &str {
    let supported = found.capabilities.values().filter(|&&state| state != CellState::Unsupported).count();
    match found.judged_here.len() {
        0 => found.tested_version.as_deref().unwrap_or_default(),
        judged if judged < supported => "mixed",
        _ => "proofs",
    }
}

fn legend(providers: &[Availability]) -> String {
    let is_used = |level: &CellState| {
        providers.iter().flat_map(|it| it.capabilities.values().chain(it.facts.values())).any(|held| held == level)
    };
    let used = LEGEND.iter().filter(|(level, _)| is_used(level));
    used.map(|&(level, meaning)| format!("{:<10} {meaning}\n", cell(level).0)).collect::<String>()
        + "basis      this machine's proofs, or else the version on which the release was tested\n"
}
