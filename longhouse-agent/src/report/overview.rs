//! One session in brief. It is an extract: no model writes it.

use longhouse_archive::{Activity, Prompt, PullRequest, Session, SessionCommit};
use longhouse_core::{Event, EventKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Mask, cut};

const PROMPT_BYTES: usize = 600;
const REPLY_BYTES: usize = 1_000;
const LINE_BYTES: usize = 200;
const MIN_QUESTION_BYTES: usize = 20;

/// What a session was asked, how it ended, and what it left behind. Its texts are masked and cut.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Overview {
    /// The session.
    pub session: Session,
    /// The first prompt that names a task.
    pub task: Option<String>,
    /// The last such prompt, if there is another.
    pub last_task: Option<String>,
    /// How many such prompts there are.
    pub tasks: usize,
    /// How its last turn ended.
    pub ending: Ending,
    /// The start of its last reply.
    pub reply: Option<String>,
    /// The error that it failed with, or the question that it waits on.
    pub open_issue: Option<String>,
    /// The files that it and its subagents edited: those in its folder first, and of them the most changed.
    pub files: Vec<FileCounts>,
    /// How many shell commands may have changed more.
    pub shell_commands: usize,
    /// What it and its subagents committed.
    pub commits: Vec<SessionCommit>,
    /// What they opened.
    pub pull_requests: Vec<PullRequest>,
}

/// How much of a file was changed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FileCounts {
    /// The file, from the session's folder if it lies within that.
    pub path: String,
    /// Lines added.
    pub added: usize,
    /// Lines removed.
    pub removed: usize,
}

/// How a session's last turn ended. It says nothing of whether the work is right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    /// With a reply.
    Replied,
    /// With a reply that ends in a question, or on a permission or question that is still pending.
    Waiting,
    /// With an error from the provider.
    Failed,
    /// With no reply: it was interrupted, or its transcript stops there.
    Unfinished,
    /// It has not ended.
    Running,
}

impl Overview {
    /// Extracts it from what the session did.
    pub fn new(mut session: Session, activity: Activity, mask: &Mask) -> Self {
        let Activity { events, diff, mut commits, mut pull_requests, .. } = activity;
        let excerpt = |text: &str, bytes| cut(mask.text(text).trim(), bytes).into_owned();
        let own = events.iter().filter(|event| event.live && !event.nested && !event.from_parent);
        let last_step = own.clone().rfind(|event| is_step(event));
        let (ending, open_issue) = match last_step {
            Some(step) if step.kind == EventKind::Notice => (Ending::Failed, Some(excerpt(&step.text, LINE_BYTES))),
            Some(step) if step.kind == EventKind::Reply => match closing_question(&mask.text(&step.text)) {
                Some(question) => (Ending::Waiting, Some(cut(question, PROMPT_BYTES).into_owned())),
                None => (Ending::Replied, None),
            },
            _ => (Ending::Unfinished, None),
        };
        let reply = own.clone().rfind(|event| event.kind == EventKind::Reply && is_step(event));
        let tasks = Prompt::tasks(&events);

        let counts = diff.files.iter().map(|file| FileCounts {
            path: excerpt(&file.path, LINE_BYTES),
            added: file.added,
            removed: file.removed,
        });
        let mut files: Vec<_> = counts.collect();
        files.sort_by_key(|file| (file.path.starts_with('/'), std::cmp::Reverse(file.added + file.removed)));
        let commit_texts = commits.iter_mut().flat_map(|commit| commit.branch.iter_mut().chain([&mut commit.subject]));
        for text in commit_texts.chain(pull_requests.iter_mut().map(|request| &mut request.url)) {
            *text = excerpt(text, LINE_BYTES);
        }
        mask.session(&mut session);
        Self {
            session,
            task: tasks.first().map(|task| excerpt(&task.text, PROMPT_BYTES)),
            last_task: tasks.iter().skip(1).next_back().map(|task| excerpt(&task.text, PROMPT_BYTES)),
            tasks: tasks.len(),
            ending,
            reply: reply.map(|reply| excerpt(&reply.text, REPLY_BYTES)),
            open_issue,
            files,
            shell_commands: diff.shell_commands,
            commits,
            pull_requests,
        }
    }

    /// Says that the session is waiting on this request now, whatever its transcript shows.
    pub(super) fn waits_on(&mut self, request: Option<&str>, mask: &Mask) {
        self.ending = Ending::Waiting;
        self.open_issue = request.map(|request| cut(&mask.text(request), LINE_BYTES).into_owned());
    }
}

/// Whether an event moves a turn on or ends it, unlike a notice, a command or injected context.
pub(super) fn is_step(event: &Event) -> bool {
    match event.kind {
        EventKind::Prompt | EventKind::ToolCall | EventKind::ToolResult => true,
        EventKind::Reply => !event.text.trim().is_empty(),
        EventKind::Notice => event.is_error,
        _ => false,
    }
}

/// The end of a reply, if that is a question. A question of a few words comes with the sentence before it.
fn closing_question(reply: &str) -> Option<&str> {
    let line = reply.trim_end().lines().next_back()?;
    let mut sentence_starts = line.rmatch_indices(". ").map(|(at, stop)| at + stop.len());
    let start = sentence_starts.find(|start| line.len() - start >= MIN_QUESTION_BYTES).unwrap_or(0);
    line.trim_end_matches(['*', '_']).ends_with(['?', '？']).then_some(&line[start..])
}
