//! The commits and pull requests that a transcript shows being made.

use jiff::Timestamp;
use longhouse_core::{Event, EventKind, Locator};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::calls::{ShellCall, shell_calls};
use super::shell::{self, SimpleCommand};
use crate::Timeline;
use crate::error::Result;

/// A commit as it was when a session made it. A later rebase gives it another hash.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SessionCommit {
    /// The start of its hash, if git printed that.
    pub hash: Option<String>,
    /// The first line of its message. It is untrusted text.
    pub subject: String,
    /// Its branch, if git printed that.
    pub branch: Option<String>,
    /// When the call was made.
    #[schemars(with = "Option<longhouse_core::schema::DateTime>")]
    pub at: Option<Timestamp>,
    /// The call.
    pub locator: Locator,
}

/// A pull request or merge request that a session opened.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct PullRequest {
    /// Its address, as the tool printed it.
    pub url: String,
    /// The result that holds the address.
    pub locator: Locator,
}

impl Timeline<'_> {
    /// What [`SessionCommit::all_in`] and [`PullRequest::all_in`] find in its events. It holds one step at a time.
    pub fn commits_and_pull_requests(&self) -> Result<(Vec<SessionCommit>, Vec<PullRequest>)> {
        let tool_uses = self.positions(|event| matches!(event.kind, EventKind::ToolCall | EventKind::ToolResult));
        let mut commits = Vec::new();
        let mut opening = Vec::new();
        for step in self.outline().steps(&tool_uses.collect::<Vec<_>>()) {
            let events = self.events(step.iter().copied())?;
            SessionCommit::add_all_in(&events, &mut commits);
            let opens = |(_, event): &(usize, &Event)| opens_pull_request(event);
            opening.extend(step.into_iter().zip(&events).filter(opens).map(|(position, _)| position));
        }
        opening.sort_unstable();
        Ok((commits, PullRequest::all_in(&self.events(opening)?)))
    }
}

impl SessionCommit {
    /// The commits that these events show being made, in order. An amended one is given once, as it ended.
    pub fn all_in(events: &[Event]) -> Vec<Self> {
        let mut commits = Vec::new();
        Self::add_all_in(events, &mut commits);
        commits
    }

    fn add_all_in(events: &[Event], commits: &mut Vec<Self>) {
        for call in shell_calls(events).iter().filter(|call| call.command.contains("git")) {
            let commands = shell::parse(call.command);
            let amends = commands.iter().filter_map(commit_arguments).flatten().any(|word| word == "--amend");
            for commit in made_by(call, &commands) {
                commits.pop_if(|last| amends && (last.subject == commit.subject || last.branch == commit.branch));
                // A slow commit prints its hash only in a later call, which waits for the same command.
                commits.pop_if(|last| last.hash.is_none() && last.subject == commit.subject);
                commits.push(commit);
            }
        }
    }
}

/// The arguments of a command that commits.
pub(crate) fn commit_arguments(command: &SimpleCommand) -> Option<&[String]> {
    command.git().filter(|(subcommand, _)| matches!(*subcommand, "commit" | "revert")).map(|(_, arguments)| arguments)
}

/// The branch, hash and subject of each line such as `[main (root-commit) 4be71c0] Fix the leak`.
pub(crate) fn printed_commits(output: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    output.lines().filter_map(|line| {
        let (inside, subject) = line.trim_start().strip_prefix('[')?.split_once("] ")?;
        let (branch, hash) = inside.rsplit_once(' ')?;
        is_hash(hash).then(|| (branch.split(" (").next().unwrap_or(branch), hash, subject.trim()))
    })
}

fn is_hash(word: &str) -> bool {
    (7..=64).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn made_by(call: &ShellCall<'_>, commands: &[SimpleCommand]) -> Vec<SessionCommit> {
    if commands.iter().all(|command| commit_arguments(command).is_none()) {
        return Vec::new();
    }
    let commit = |branch: Option<&str>, hash: Option<&str>, subject: &str| SessionCommit {
        hash: hash.map(str::to_owned),
        subject: subject.to_owned(),
        branch: branch.map(str::to_owned),
        at: call.call.at,
        locator: call.call.locator,
    };
    let output = call.output();
    let printed = printed_commits(output).map(|(branch, hash, subject)| commit(Some(branch), Some(hash), subject));
    let printed: Vec<_> = printed.collect();
    if !printed.is_empty() || output.contains("nothing to commit") {
        return printed;
    }
    // A quiet commit prints nothing, and is often followed by `git log --oneline`.
    let quiet = commands.iter().filter_map(subject_of).filter_map(|subject| {
        let logged = output.lines().filter(|line| line.trim_end().ends_with(subject));
        let hash = logged.filter_map(|line| line.split(' ').next()).find(|word| is_hash(word));
        (hash.is_some() || call.call.exit_code == Some(0)).then(|| commit(None, hash, subject))
    });
    quiet.collect()
}

/// The first line of the message that a `git commit` is given.
fn subject_of(command: &SimpleCommand) -> Option<&str> {
    let arguments = commit_arguments(command)?;
    if arguments.iter().any(|word| word == "--dry-run") {
        return None;
    }
    let takes_message =
        |word: &str| word == "--message" || word.starts_with('-') && word.len() <= 5 && word.ends_with('m');
    let separate = arguments.windows(2).find(|pair| takes_message(&pair[0])).map(|pair| pair[1].as_str());
    let joined = || arguments.iter().find_map(|word| word.strip_prefix("--message=").or(word.strip_prefix("-m")));
    let message = separate.or_else(joined).or(command.here_document.as_deref())?;
    message.lines().map(str::trim).find(|line| !line.is_empty())
}

impl PullRequest {
    /// Those that these events show being opened: with `gh`, with `glab`, or with a tool that is named for it.
    pub fn all_in(events: &[Event]) -> Vec<Self> {
        let mut found: Vec<Self> = Vec::new();
        let results = events.iter().filter(|event| event.kind == EventKind::ToolResult && !event.from_parent);
        for result in results.filter(|result| !result.is_error && opens_pull_request(result)) {
            for url in
                result.text.split(|next: char| next.is_whitespace() || next == '"').filter(|word| is_address(word))
            {
                if found.iter().all(|known| known.url != url) {
                    found.push(Self { url: url.to_owned(), locator: result.locator });
                }
            }
        }
        found
    }
}

fn opens_pull_request(result: &Event) -> bool {
    let creates = |command: &SimpleCommand| match command.invocation() {
        ("gh" | "glab", arguments) => {
            arguments.windows(2).any(|pair| matches!(pair[0].as_str(), "pr" | "mr") && pair[1] == "create")
        }
        _ => false,
    };
    let is_named_for_it = |tool: &str| tool.ends_with("create_pull_request") || tool.ends_with("create_merge_request");
    result.tool.as_deref().is_some_and(is_named_for_it)
        || result
            .command
            .as_deref()
            .is_some_and(|line| line.contains("create") && shell::parse(line).iter().any(creates))
}

fn is_address(word: &str) -> bool {
    let Some((start, number)) = word.rsplit_once('/') else { return false };
    word.starts_with("https://")
        && (start.ends_with("/pull") || start.ends_with("/merge_requests"))
        && number.parse::<u64>().is_ok()
}
