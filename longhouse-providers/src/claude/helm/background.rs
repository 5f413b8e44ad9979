//! Background shells and subagents.
//!
//! As of 2.1.358, only `Stop` lists them reliably: `SubagentStop` still lists the agent that stops. In
//! between, a tool's result shows a start and a task notification an end. A job that the person
//! stops from `/tasks` fires no hook, and shows only in the registry.

use longhouse_core::control::{Background, Job, JobKind};
use serde::Deserialize;
use serde_json::Value;

use super::registry::Activity;

pub(super) const NOTIFICATION: &str = "<task-notification>";

const MAX_DESCRIPTION_CHARS: usize = 500;
const MAX_UNLISTED: usize = 50;

/// An entry of `background_tasks`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Task {
    id: String,
    #[serde(rename = "type")]
    kind: String,
    status: String,
    description: String,
}

/// The jobs of the process. They outlive `/clear`.
#[derive(Default)]
pub(super) struct Jobs {
    running: Vec<Job>,
    /// Jobs that a list or the registry dropped before a notification gave their final status.
    unlisted: Vec<Job>,
    /// Claude Code's own last list was empty, and nothing has started since.
    listed_none: bool,
}

impl Jobs {
    pub(super) fn listed(&mut self, tasks: Option<Vec<Task>>) {
        self.listed_none = tasks.as_ref().is_some_and(Vec::is_empty);
        let listed = |task: Task| {
            let kind = match task.kind.as_str() {
                "shell" => JobKind::Shell,
                "subagent" => JobKind::Subagent,
                _ => JobKind::Other,
            };
            job(&task.id, kind, &task.description, &task.status)
        };
        let running: Vec<_> = tasks.into_iter().flatten().map(listed).collect();
        self.unlist(|job| running.iter().all(|still| still.id != job.id));
        self.running = running;
    }

    /// Takes in a tool's result, which may say that the call goes on in the background.
    pub(super) fn launched(&mut self, input: &Value, response: &ToolResponse) {
        let (id, kind) = match response {
            ToolResponse { background_task_id: Some(id), .. } => (id, JobKind::Shell),
            ToolResponse { agent_id: Some(id), is_async: true, .. } => (id, JobKind::Subagent),
            _ => return,
        };
        let description = input["description"].as_str().or(input["command"].as_str()).unwrap_or_default();
        self.running.retain(|job| job.id != *id);
        self.running.push(job(id, kind, description, "running"));
        self.listed_none = false;
    }

    /// The job whose end this prompt announces.
    pub(super) fn notified(&mut self, prompt: &str) -> Option<Job> {
        let body = prompt.strip_prefix(NOTIFICATION)?;
        let field = |name| Some(body.split_once(&format!("<{name}>"))?.1.split_once('<')?.0);
        let id = field("task-id")?;
        let status = field("status").filter(|status| *status != "running")?;
        self.unlist(|job| job.id == id);
        let mut job = self.unlisted.extract_if(.., |job| job.id == id).last()?;
        job.status = status.into();
        Some(job)
    }

    /// Forgets what the registry contradicts.
    pub(super) fn review(&mut self, activity: Activity) {
        match activity {
            Activity::Idle => self.unlist(|_| true),
            Activity::Shell => self.unlist(|job| job.kind == JobKind::Subagent),
            _ => {}
        }
    }

    fn unlist(&mut self, gone: impl Fn(&Job) -> bool) {
        self.unlisted.extend(self.running.extract_if(.., |job| gone(job)));
        self.unlisted.drain(..self.unlisted.len().saturating_sub(MAX_UNLISTED));
    }

    pub(super) fn any(&self) -> bool {
        !self.running.is_empty()
    }

    pub(super) fn fact(&self, activity: Activity) -> Background {
        let none = self.listed_none && activity != Activity::Shell;
        if self.any() || none { Background::listed(self.running.clone()) } else { Background::Unknown }
    }
}

/// What matters here of a tool's result.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ToolResponse {
    background_task_id: Option<String>,
    agent_id: Option<String>,
    is_async: bool,
}

fn job(id: &str, kind: JobKind, description: &str, status: &str) -> Job {
    Job::new(id, kind, description.chars().take(MAX_DESCRIPTION_CHARS).collect::<String>(), status)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn listing(tasks: Value) -> Jobs {
        let mut jobs = Jobs::default();
        jobs.listed(serde_json::from_value(tasks).unwrap());
        jobs
    }

    #[test]
    fn only_an_empty_list_says_none() {
        assert_eq!(listing(json!([])).fact(Activity::Idle), Background::None);
        assert_eq!(listing(Value::Null).fact(Activity::Idle), Background::Unknown);
        assert_eq!(listing(json!([])).fact(Activity::Shell), Background::Unknown, "the registry knows of a shell");

        let mut jobs = listing(json!([{"id": "b1", "type": "shell", "status": "running"}]));
        let ended = jobs.notified("<task-notification>\n<task-id>b1</task-id>\n<status>failed</status>").unwrap();
        assert_eq!((ended.status.as_str(), jobs.fact(Activity::Busy)), ("failed", Background::Unknown));
    }

    #[test]
    fn a_final_status_may_come_after_the_job_has_left_the_list() {
        let mut jobs = listing(json!([{"id": "b1", "type": "shell"}]));
        jobs.listed(Some(Vec::new()));
        let ended = jobs.notified("<task-notification>\n<task-id>b1</task-id>\n<status>failed</status>").unwrap();
        assert_eq!((ended.status.as_str(), jobs.fact(Activity::Busy)), ("failed", Background::None));
    }

    #[test]
    fn the_registry_ends_jobs_that_no_hook_does() {
        let mut jobs = listing(json!([{"id": "b1", "type": "shell"}, {"id": "a1", "type": "subagent"}]));
        let left = [Activity::Busy, Activity::Shell, Activity::Idle].map(|activity| {
            jobs.review(activity);
            jobs.fact(activity).items().len()
        });
        assert_eq!((left, jobs.fact(Activity::Idle)), ([2, 1, 0], Background::Unknown));
    }
}
