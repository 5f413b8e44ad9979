//! What a session did to code, as its transcript shows it: edits, commits and pull requests.

mod calls;
mod commits;
mod diff;
mod overlay;
mod prompts;
pub(crate) mod shell;

use longhouse_core::Event;

pub(crate) use self::calls::{ShellCall, shell_calls};
pub use self::commits::{PullRequest, SessionCommit};
pub(crate) use self::commits::{commit_arguments, printed_commits};
pub use self::diff::{FileDiff, SessionDiff};
pub use self::prompts::Prompt;
use crate::error::Result;
use crate::{Archive, Filter, Session};

/// What a session and its subagents did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Activity {
    /// The session's own events, abandoned ones included.
    pub events: Vec<Event>,
    /// Its subagents, at any depth.
    pub subagents: Vec<Session>,
    /// What they all changed.
    pub diff: SessionDiff,
    /// What they all committed, oldest first.
    pub commits: Vec<SessionCommit>,
    /// What they all opened.
    pub pull_requests: Vec<PullRequest>,
}

impl Archive {
    /// What a session and its subagents did within the filter's times. An event with no time always counts.
    ///
    /// A subagent is left out if it is beyond the filter's scope, or if it is hidden and the session is not.
    pub fn activity_of(&self, session: &Session, filter: &Filter) -> Result<Activity> {
        let Filter { since, until, scope, .. } = filter;
        let events_of = |member: &Session| -> Result<Vec<Event>> {
            let mut events = self.events(member)?;
            let is_within = |at| since.is_none_or(|since| at >= since) && until.is_none_or(|until| at < until);
            events.retain(|event| event.at.is_none_or(is_within));
            Ok(events)
        };
        let is_imported = self.revision(session)?.is_some();
        let mut subagents = if is_imported { self.would_forget(std::slice::from_ref(session))? } else { Vec::new() };
        subagents.retain(|member| member.id != session.id && (session.hidden || !member.hidden));
        subagents.retain(|member| scope.as_ref().is_none_or(|scope| scope.holds(member)));

        let events = events_of(session)?;
        let their_events = subagents.iter().map(events_of).collect::<Result<Vec<_>>>()?;
        let folder = session.summary.cwd.as_deref().unwrap_or_default();
        let mut timelines = vec![(folder, &events[..])];
        for (subagent, events) in subagents.iter().zip(&their_events) {
            timelines.push((subagent.summary.cwd.as_deref().unwrap_or(folder), events));
        }
        let mut commits: Vec<_> = timelines.iter().flat_map(|(_, events)| SessionCommit::all_in(events)).collect();
        commits.sort_by_key(|commit| commit.at);
        let pull_requests = timelines.iter().flat_map(|(_, events)| PullRequest::all_in(events)).collect();
        let diff = SessionDiff::of(&timelines);
        Ok(Activity { events, subagents, diff, commits, pull_requests })
    }
}

/// The form in which lines are compared, so that a formatter's spacing makes no difference.
pub(crate) fn without_white_space(text: &str) -> String {
    text.split_whitespace().collect()
}
