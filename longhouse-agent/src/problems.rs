//! Reporting sources that could not be read.

use longhouse_core::Problem;

const MAX_LOGGED: usize = 20;

/// Logs a warning for each of the first problems, and how many more there are.
pub fn log_problems(problems: &[Problem]) {
    for problem in problems.iter().take(MAX_LOGGED) {
        tracing::warn!("{}: {}", problem.path, problem.message);
    }
    if problems.len() > MAX_LOGGED {
        tracing::warn!("and so on, in {} more sources", problems.len() - MAX_LOGGED);
    }
}
