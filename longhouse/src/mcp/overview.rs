//! The tool `get_session_overview`.

use longhouse_agent::report::Overview;
use longhouse_archive::{Archive, Filter};
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply;
use super::scope::ResolvedScope;
use crate::{Error, Mask, Result};

pub(super) const NAME: &str = "get_session_overview";
/// The most files, commits and pull requests that it lists, of each.
const MAX_LISTED: usize = 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    session_id: String,
}

pub(super) fn call(archive: &Archive, mask: &Mask, reach: &ResolvedScope, arguments: Value) -> Result<Value> {
    let Arguments { session_id } =
        serde_json::from_value(arguments).map_err(|error| Error::invalid(format!("bad call: {error}")))?;
    let session = reach.admit(&session_id, archive.session(&session_id))?;
    let mut filter = Filter::default();
    filter.scope.clone_from(&reach.project);
    let activity = archive.activity_of(&session, &filter)?;
    let described = reply::session(&session, mask);
    let overview = Overview::new(session, activity, mask);

    let files = overview.files.iter().map(|file| format!("{} +{} -{}", file.path, file.added, file.removed));
    let commits = overview.commits.iter().rev().map(|commit| match &commit.hash {
        Some(hash) => format!("{hash} {}", commit.subject),
        None => commit.subject.clone(),
    });
    Ok(json!({
        "session": described,
        "task": overview.task,
        "last_task": overview.last_task,
        "ending": overview.ending,
        "reply": overview.reply,
        "open_issue": overview.open_issue,
        "files": first_of(files),
        "shell_commands_that_may_have_changed_more": overview.shell_commands,
        "commits": first_of(commits),
        "pull_requests": first_of(overview.pull_requests.iter().map(|request| request.url.clone())),
    }))
}

fn first_of(items: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    let more = items.len().checked_sub(MAX_LISTED).filter(|more| *more > 0).map(|more| format!("and {more} more"));
    items.take(MAX_LISTED).chain(more).collect()
}
