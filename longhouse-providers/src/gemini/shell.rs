//! The report that the shell tool gives the model. Each of its lines can be missing.
//!
//! ```text
//! Command: make
//! Directory: (root)
//! Output: no rule
//! Error: (none)
//! Exit Code: 2
//! Signal: (none)
//! Background PIDs: (none)
//! Process Group PGID: 71
//! ```

const NONE: &str = "(none)";

/// A command's own output, and its exit code if it ended by itself. Any other text is returned as it is.
pub(super) fn split_report(report: &str) -> (String, Option<i64>) {
    // Qwen Code can add advice below the report.
    let (mut text, advice) = match report.rsplit_once("\nProcess Group PGID: ") {
        Some((above, below)) => (above, below.split_once('\n').map_or("", |(_, advice)| advice)),
        None => (report, ""),
    };
    let is_whole_report = text.len() < report.len() || text.starts_with("Output: ");
    let mut take_last_line = |label: &str| {
        let (above, last) = text.rsplit_once('\n')?;
        let value = last.strip_prefix(label)?;
        text = above;
        Some(value)
    };
    take_last_line("Background PIDs: ");
    let signal = take_last_line("Signal: ").filter(|signal| *signal != NONE);
    let code = match take_last_line("Exit Code: ") {
        Some(code) => code.parse().ok(),
        // Gemini CLI leaves out a code of 0.
        None => (is_whole_report && signal.is_none()).then_some(0),
    };
    take_last_line("Error: (none)");

    let below_command = text.strip_prefix("Command: ").and_then(|rest| rest.split_once("\nDirectory: "));
    let text = below_command.and_then(|(_, rest)| rest.split_once('\n')).map_or(text, |(_, rest)| rest);
    let output = text.strip_prefix("Output: ").unwrap_or(text);
    let signal = signal.map(|signal| format!("Signal: {signal}")).unwrap_or_default();
    let lines = [output, &signal, advice.trim()].into_iter().filter(|line| !matches!(*line, "" | "(empty)"));
    (lines.collect::<Vec<_>>().join("\n"), code)
}
