use longhouse::{GetUsage, ShortIds};
use longhouse_archive::{Grouping, Quota, Spending, UsageReport, UsageRow};
use longhouse_core::{Tier, Usage};

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::filter::FilterArgs;
use crate::output::style::{self, paint};
use crate::output::table::{Column, table};
use crate::output::text::{fit, fit_path};
use crate::output::{self, cost, csv, sessions, units};

const BAR_WIDTH: usize = 16;
const UNKNOWN: &str = "(unknown)";
const CSV_FIELDS: &str = "input,output,cache_read,cache_write_5m,cache_write_1h,responses,usage_tier,\
                          tracked_usd,actual_usd,partial,actual_partial";

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// What each row stands for
    #[arg(long, value_enum, default_value_t = By::Day)]
    by: By,
    /// Print comma-separated values
    #[arg(long)]
    csv: bool,
    #[command(flatten)]
    filter: FilterArgs,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug)]
enum By {
    Day,
    Week,
    Month,
    Project,
    Branch,
    Model,
    Provider,
    Session,
}

impl By {
    fn grouping_and_heading(self) -> (Grouping, &'static str) {
        match self {
            Self::Day => (Grouping::Day, "DAY"),
            Self::Week => (Grouping::Week, "WEEK"),
            Self::Month => (Grouping::Month, "MONTH"),
            Self::Project => (Grouping::Project, "PROJECT"),
            Self::Branch => (Grouping::Branch, "BRANCH"),
            Self::Model => (Grouping::Model, "MODEL"),
            Self::Provider => (Grouping::Provider, "PROVIDER"),
            Self::Session => (Grouping::Session, "SESSION"),
        }
    }
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    if args.csv && context.json {
        return Err(Failure::bad_usage("--csv and --json are two forms of one report").hint("give one of them"));
    }
    let (by, heading) = args.by.grouping_and_heading();
    let report = context.longhouse.usage(GetUsage { by, filters: args.filter.filters() })?;
    if context.json {
        output::json(&report)?;
    } else if args.csv {
        output::print(&spreadsheet(&report))?;
    } else if report.rows.is_empty() {
        output::note(if args.filter.filters().is_narrowing() {
            "no response passes these filters"
        } else {
            "no usage yet"
        });
        output::print(&quota(&report.quota))?;
    } else {
        let ids = context.short_ids(report.rows.iter().filter_map(|row| row.session.as_ref()));
        output::page(&(rows(&ids, &report, heading) + &notes(&report) + &quota(&report.quota)))?;
    }
    Ok(())
}

fn rows(ids: &ShortIds, report: &UsageReport, heading: &'static str) -> String {
    // Where nothing has a price, the bars show tokens.
    let priced = report.total.cost.tracked_usd.is_some_and(|usd| usd > 0.0);
    let size =
        |spent: &Spending| if priced { spent.cost.tracked_usd.unwrap_or(0.0) } else { spent.usage.total() as f64 };
    let largest = report.rows.iter().map(|row| size(&row.spending)).fold(f64::MIN_POSITIVE, f64::max);
    let row = |row: &UsageRow| cells(name(ids, report.by, row), &row.spending, size(&row.spending) / largest);
    let mut rows = report.rows.iter().map(row).collect::<Vec<_>>();
    rows.push(cells("Total".into(), &report.total, 0.0));
    let shorten = if matches!(report.by, Grouping::Project | Grouping::Branch) { fit_path } else { fit };
    let columns = [
        Column::text(heading, style::PLAIN).shortened_by(shorten),
        Column::number("INPUT", style::FAINT).optional(4),
        Column::number("OUTPUT", style::FAINT).optional(5),
        Column::number("CACHE READ", style::FAINT).optional(3),
        Column::number("CACHE WRITE", style::FAINT).optional(2),
        Column::number("TRACKED", style::STRONG),
        Column::number("ACTUAL", style::PLAIN).optional(6),
        Column::text("", style::ACCENT).optional(1),
    ];
    table(columns, &rows)
}

fn name(ids: &ShortIds, by: Grouping, row: &UsageRow) -> String {
    match (&row.session, &row.key) {
        (Some(session), _) => format!("{} {}", ids.of(session), sessions::title(session)),
        (None, Some(id)) if by == Grouping::Session => format!("{id} [hidden]"),
        (None, key) => key.as_deref().unwrap_or(UNKNOWN).to_owned(),
    }
}

fn cells(name: String, spent: &Spending, share: f64) -> [String; 8] {
    let Usage { input, output, cache_read, cache_write_5m, cache_write_1h, .. } = spent.usage;
    let [input, output, read, written] = [input, output, cache_read, cache_write_5m.saturating_add(cache_write_1h)]
        .map(|count| cost::tokens(count, spent.usage_tier.filter(|_| count > 0)));
    [name, input, output, read, written, cost::tracked(&spent.cost), cost::actual(&spent.cost), bar(share)]
}

/// `share` runs from 0 to 1. Any share above 0 can be seen.
fn bar(share: f64) -> String {
    let eighths = (share * (BAR_WIDTH * 8) as f64).ceil() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

fn notes(report: &UsageReport) -> String {
    let (cost, newest) = (&report.total.cost, report.prices.iter().map(|table| table.as_of).max());
    let mut notes: Vec<_> = newest.map(|day| format!("Tracked is list price as of {day}.")).into_iter().collect();
    if report.rows.iter().map(|row| row.spending.responses).sum::<u64>() < report.total.responses {
        notes.push("The rows stop at --limit, and the total is of them all.".into());
    }
    if cost.partial && cost.tracked_usd.is_some() || cost.actual_partial && cost.actual_usd.is_some() {
        notes.push("A + means at least: the sum leaves out what is unknown.".into());
    }
    if cost.partial {
        let models = report.unpriced_models.iter().map(|model| fit(model.as_deref().unwrap_or(UNKNOWN), 50));
        let left_out = match report.total.unpriced_tokens {
            0 => "searches or a surcharge are".into(),
            tokens => format!("{} tokens are", units::count(tokens)),
        };
        let models = models.collect::<Vec<_>>().join(", ");
        notes.push(format!("The total is partial: {left_out} unpriced, of {models}."));
        notes.push("`longhouse prices --update` loads newer prices.".into());
    }
    if cost.actual_usd.is_none() || cost.actual_partial {
        notes.push("Actual cost is unknown where no record shows how you pay; set `billing.PROVIDER`.".into());
    }
    if report.total.usage_tier.is_some_and(|tier| tier != Tier::Reported) {
        notes.push(format!("Some counts are not the model's own{}.", cost::tier_note(report.total.usage_tier)));
    }
    let lines = notes.iter().flat_map(|note| {
        textwrap::wrap(
            note,
            textwrap::Options::new(output::width())
                .break_words(false)
                .word_splitter(textwrap::WordSplitter::NoHyphenation),
        )
    });
    lines.fold("\n".into(), |text, line| text + &paint(style::FAINT, line) + "\n")
}

fn quota(readings: &[Quota]) -> String {
    let row = |Quota { machine, window, .. }: &Quota| {
        let length = Quota::length(window).unwrap_or(units::UNKNOWN.into());
        let resets = window.resets_at.map_or(units::UNKNOWN.into(), |at| units::local(at, "%Y-%m-%d %H:%M"));
        let (used, seen) = (window.used_percent, units::age(Some(window.seen_at)));
        [window.name.clone(), machine.clone(), length, resets, seen, format!("{used:.0}%"), bar(used / 100.0)]
    };
    let columns = [
        Column::text("QUOTA", style::PLAIN),
        Column::text("MACHINE", style::FAINT).optional(2),
        Column::number("WINDOW", style::FAINT),
        Column::text("RESETS", style::FAINT),
        Column::text("SEEN", style::FAINT).optional(3),
        Column::number("USED", style::STRONG),
        Column::text("", style::ACCENT).optional(1),
    ];
    let rows: Vec<_> = readings.iter().map(row).collect();
    if rows.is_empty() { String::new() } else { format!("\n{}", table(columns, &rows)) }
}

/// It has no total, so that a column can be summed. What is unknown is an empty field.
fn spreadsheet(report: &UsageReport) -> String {
    let line = |UsageRow { key, spending, .. }: &UsageRow| {
        let Spending { usage, usage_tier, cost, responses, .. } = spending;
        let Usage { input, output, cache_read, cache_write_5m, cache_write_1h, .. } = usage;
        let [tracked, actual] =
            [cost.tracked_usd, cost.actual_usd].map(|usd| usd.map(|usd| usd.to_string()).unwrap_or_default());
        let (key, tier) = (csv::text(key.as_deref().unwrap_or_default()), serde_json::json!(usage_tier));
        format!(
            "{key},{input},{output},{cache_read},{cache_write_5m},{cache_write_1h},{responses},{},{tracked},{actual},{},{}\n",
            tier.as_str().unwrap_or_default(),
            cost.partial,
            cost.actual_partial,
        )
    };
    format!("key,{CSV_FIELDS}\n{}", report.rows.iter().map(line).collect::<String>())
}
