//! Background jobs. No RPC command lists them, and events miss a job that was cancelled or waited
//! for. The built-in `/jobs` prints the whole list, and touches neither the model nor the transcript:
//!
//! ```text
//! Background Jobs
//! Running: 1
//!
//! Running Jobs
//!   [Tally] task (running) — 1s
//!     Tally
//!
//! Recent Jobs
//!   [bg_1] bash (failed) — 6s
//!     sleep 2; exit 3
//! ```

use longhouse_core::control::{Background, Job, JobKind};
use serde_json::{Value, json};

use super::session::Session;
use crate::common::calls::Failure;
use crate::common::json::{list, text};

const RUNNING: &str = "running";

impl Session {
    /// Reports the jobs as they are now. It is the health check too.
    pub(super) async fn review_jobs(&self) -> Result<(), Failure> {
        let subagents = self.rpc.call(json!({"type": "get_subagents"})).await?;
        if !self.state().lists_jobs {
            return Ok(());
        }
        self.state().command_output = None;
        self.rpc.call(json!({"type": "prompt", "message": "/jobs"})).await?;
        let printed = self.state().command_output.take();
        let Some(jobs) = printed.as_deref().and_then(parse) else {
            self.run.report_background(Background::Unknown);
            return Ok(());
        };
        let (mut running, mut finished): (Vec<_>, Vec<_>) = jobs.into_iter().partition(|job| job.status == RUNNING);
        for job in running.iter_mut() {
            job.progress = progress_of(job, list(&subagents["subagents"]));
        }
        // Only the five latest to start are listed once they end.
        let earlier = std::mem::replace(&mut self.state().running_jobs, running.clone());
        for mut job in earlier {
            if !running.iter().chain(&finished).any(|listed| listed.id == job.id) {
                job.status = "unknown".into();
                job.progress = None;
                finished.push(job);
            }
        }
        for job in finished {
            self.run.report_finished_job(job);
        }
        self.run.report_background(Background::listed(running));
        Ok(())
    }
}

/// The tool that a job's own subagent is running.
fn progress_of(job: &Job, subagents: &[Value]) -> Option<String> {
    let progress = &subagents.iter().find(|it| job.kind == JobKind::Subagent && it["id"] == *job.id)?["progress"];
    Some(format!("{}: {}", progress["currentTool"].as_str()?, text(&progress["currentToolArgs"])))
}

/// `None` unless it is the whole list. A label's later lines are printed as they are, so the count
/// guards against one that looks like a job.
fn parse(printed: &str) -> Option<Vec<Job>> {
    if printed.starts_with("No background jobs running.") {
        return Some(Vec::new());
    }
    let (count, listing) = printed.strip_prefix("Background Jobs\nRunning: ")?.split_once('\n')?;
    let mut jobs: Vec<Job> = Vec::new();
    for line in listing.replacen("\n\nRecent Jobs\n", "\n", 1).lines() {
        match (heading(line), jobs.last_mut()) {
            (Some(job), _) => jobs.push(job),
            (None, Some(job)) if job.description.is_empty() => job.description = line.trim_start().to_owned(),
            (None, Some(job)) => job.description.extend(["\n", line]),
            (None, None) => {}
        }
    }
    (count.parse() == Ok(jobs.iter().filter(|job| job.status == RUNNING).count())).then_some(jobs)
}

fn heading(line: &str) -> Option<Job> {
    let (id, rest) = line.strip_prefix("  [")?.split_once("] ")?;
    let (kind, rest) = rest.split_once(" (")?;
    let kind = match kind {
        "bash" => JobKind::Shell,
        "task" => JobKind::Subagent,
        _ => JobKind::Other,
    };
    Some(Job::new(id, kind, "", rest.split_once(") — ")?.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    const LISTING: &str = "Background Jobs\nRunning: 1\n\nRunning Jobs\n  [Tally] task (running) — 1s\n    Tally\n\n\
        Recent Jobs\n  [bg_1] bash (failed) — 6s\n    sleep 2\nexit 3";

    #[test]
    fn running_and_finished_jobs_are_read_with_their_labels() {
        let tally = Job::new("Tally", JobKind::Subagent, "Tally", "running");
        assert_eq!(parse(LISTING).unwrap(), [tally, Job::new("bg_1", JobKind::Shell, "sleep 2\nexit 3", "failed")]);
    }

    #[test]
    fn a_list_that_cannot_be_trusted_is_not_an_empty_one() {
        assert_eq!(parse(&format!("{LISTING}\n  [x] bash (running) — 1s")), None);
        assert_eq!(parse("Jobs: none"), None);
    }
}
