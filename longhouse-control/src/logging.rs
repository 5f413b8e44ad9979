//! The log of a supervisor or monitor, which is its standard error.
//!
//! A provider that runs on pipes writes its own errors to the same file, so our lines are marked:
//!
//! ```text
//! [longhouse] 2026-03-02T09:15:04.120Z INFO session bound session=7f3a…
//! ```
//!
//! The text of a command or a prompt is never logged.

use std::fmt;

use camino::Utf8Path;
use jiff::Timestamp;
use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::registry::LookupSpan;

use crate::Error;

const LEVEL_VARIABLE: &str = "LONGHOUSE_LOG";
const MARK: &str = "[longhouse] ";

/// Sends this process's `tracing` events to its standard error.
pub(crate) fn install() {
    let asked = std::env::var(LEVEL_VARIABLE).ok().and_then(|level| level.parse::<Level>().ok());
    let filter = Targets::new().with_target("longhouse", asked.unwrap_or(Level::INFO)).with_default(LevelFilter::WARN);
    // By default a failed write is reported with `eprintln!`, which panics on a full disk.
    let layer = tracing_subscriber::fmt::layer()
        .event_format(MarkedLine)
        .with_writer(std::io::stderr)
        .log_internal_errors(false);
    // An embedder that has installed a subscriber already keeps its own.
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(layer).with(filter)).ok();
}

/// Logs a failure that must not end the run, such as a write to a full disk.
pub(crate) fn warn(error: Error) {
    tracing::warn!("{error}");
}

struct MarkedLine;

impl<S, N> FormatEvent<S, N> for MarkedLine
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(&self, context: &FmtContext<'_, S, N>, mut writer: Writer<'_>, event: &Event<'_>) -> fmt::Result {
        let mut fields = String::new();
        context.format_fields(Writer::new(&mut fields), event)?;
        let fields = fields.replace(char::is_control, " ");
        writeln!(writer, "{MARK}{:.3} {} {fields}", Timestamp::now(), event.metadata().level())
    }
}

/// Why a supervisor or monitor is gone: the last line of its log, apart from those on routine events.
pub(crate) fn cause_of_exit(log: &Utf8Path) -> String {
    cause_in(&read(log))
}

/// What others than the supervisor wrote to its log, which is the provider's standard error.
pub(crate) fn provider_output(log: &Utf8Path) -> String {
    without_our_lines(&read(log))
}

fn read(log: &Utf8Path) -> String {
    String::from_utf8_lossy(&std::fs::read(log).unwrap_or_default()).into_owned()
}

fn cause_in(log: &str) -> String {
    for line in log.lines().rev() {
        let (unmarked, ours) = line.split_once(MARK).unwrap_or((line, ""));
        let cause = match ours.splitn(3, ' ').collect::<Vec<_>>()[..] {
            [_time, "ERROR" | "WARN", message] => message,
            _ => unmarked,
        };
        if !cause.trim().is_empty() {
            return cause.replace(char::is_control, "");
        }
    }
    if log.contains(MARK) { "it logged no error" } else { "it logged nothing; does its `main` call `run_helper`?" }
        .into()
}

/// One of our lines may follow the provider's unfinished line.
fn without_our_lines(log: &str) -> String {
    log.split_inclusive('\n').map(|line| line.split_once(MARK).map_or(line, |(theirs, _)| theirs)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const STARTED: &str = "[longhouse] 2026-03-02T09:15:04.120Z INFO supervisor started\n";
    const FAILED: &str = "[longhouse] 2026-03-02T09:15:05.000Z ERROR the disk is full\n";

    #[test]
    fn a_routine_line_is_never_the_cause() {
        assert_eq!(cause_in(&format!("{STARTED}earlier\n{FAILED}{STARTED}")), "the disk is full");
        assert_eq!(cause_in(&format!("{STARTED}panicked\n{STARTED}")), "panicked");
        assert_eq!(cause_in(STARTED), "it logged no error");
        assert!(cause_in("").contains("run_helper"));
    }

    #[test]
    fn our_lines_are_not_taken_for_the_providers() {
        assert_eq!(without_our_lines(&format!("{STARTED}no such {FAILED}account\n{STARTED}")), "no such account\n");
    }
}
