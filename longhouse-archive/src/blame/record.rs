//! What blame keeps of one session: its writes to the files in question, and its calls that may have committed.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use camino::{Utf8Path, Utf8PathBuf};
use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};
use longhouse_core::{Event, Locator};

use super::line::Line;
use super::{Commit, Evidence, shifted};
use crate::activity::{ShellCall, commit_arguments, printed_commits, shell, shell_calls, without_white_space};
use crate::files::resolve;
use crate::store::SessionKey;
use crate::{Prompt, Session};

/// Git's dates have whole seconds.
const DATE_PRECISION: SignedDuration = SignedDuration::from_secs(2);
/// How long a call with no recorded end is taken to have run.
const OPEN_CALL_TIME: SignedDuration = SignedDuration::from_mins(2);

pub(super) struct SessionRecord {
    pub(super) session: Session,
    /// The session whose subagent this is, or else itself.
    pub(super) root: SessionKey,
    /// Whether the archive knows that it ran in the repository in question, or in a worktree or clone of that.
    pub(super) is_in_repository: bool,
    pub(super) writes: Vec<Write>,
    commit_calls: Vec<CommitCall>,
    prompts: HashMap<Locator, Prompt>,
}

/// An event's place in its session.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub(super) locator: Locator,
    pub(super) at: Option<Timestamp>,
    prompt: Option<Locator>,
}

/// One edit or shell command that wrote to a file.
pub(super) struct Write {
    pub(super) moment: Moment,
    pub(super) content: Content,
}

pub(super) enum Content {
    Edit {
        path: Utf8PathBuf,
        /// The added lines, by their text.
        lines: HashMap<String, Vec<Line>>,
        /// False if the old content was not recorded, so that lines which it only kept seem added.
        is_exact: bool,
    },
    Command {
        file_name: String,
        /// The command line without white space: as it stands, and with its escapes read.
        texts: [String; 2],
    },
}

impl Write {
    /// Recorded folders differ from clone to clone, so a path is matched by its end.
    pub(super) fn is_to(&self, path_in_repository: &str) -> bool {
        match &self.content {
            Content::Edit { path, .. } => path.ends_with(path_in_repository),
            Content::Command { file_name, .. } => Utf8Path::new(path_in_repository).file_name() == Some(file_name),
        }
    }

    /// `None` if it did not write the line. Otherwise, whether it has the same line before it, and the same after.
    pub(super) fn wrote(&self, line: &Line) -> Option<[bool; 2]> {
        match &self.content {
            Content::Edit { lines, .. } => {
                let same = lines.get(&line.text)?.iter();
                let fits = same.map(|own| [own.before == line.before, own.after == line.after]);
                fits.max_by_key(|[before, after]| u8::from(*before) + u8::from(*after))
            }
            Content::Command { texts, .. } => {
                let text = texts.iter().find(|text| text.contains(&line.text))?;
                let Line { before, text: middle, after } = line;
                // A blank line has no text of its own, so only both neighbours together place it.
                let (first, second) = match middle.is_empty() {
                    true => (format!("{before}{after}"), format!("{before}{after}")),
                    false => (format!("{before}{middle}"), format!("{middle}{after}")),
                };
                Some([!before.is_empty() && text.contains(&first), !after.is_empty() && text.contains(&second)])
            }
        }
    }
}

struct CommitCall {
    moment: Moment,
    running: Option<RangeInclusive<Timestamp>>,
    /// False for a script or an alias, which only printed what `git commit` prints.
    is_git_commit: bool,
    hashes: Vec<String>,
    /// The command line and the subjects that it printed, in [`comparable`] form.
    text: String,
}

impl CommitCall {
    fn evidence_for(&self, commit: &Commit, subject: &str) -> Option<Evidence> {
        let was_running = |at| self.running.as_ref().is_some_and(|running| running.contains(at));
        let printed_hash = self.hashes.iter().any(|hash| commit.hash.starts_with(hash));
        if printed_hash && (self.is_git_commit || was_running(&commit.committed_at)) {
            return Some(Evidence::Hash);
        }
        let has_subject = !subject.is_empty() && self.text.contains(subject);
        // An amend that gives a new subject keeps the author date.
        (has_subject && (was_running(&commit.authored_at) || was_running(&commit.committed_at)))
            .then_some(Evidence::Subject)
    }
}

/// A message without what a shell's quoting changes.
fn comparable(text: &str) -> String {
    without_white_space(text).replace(['\\', '\'', '"', '`'], "")
}

impl SessionRecord {
    /// Keeps the writes to files that have one of these `names`.
    pub(super) fn new(
        session: Session,
        root: SessionKey,
        is_in_repository: bool,
        events: &[Event],
        names: &BTreeSet<&str>,
    ) -> Self {
        let mut prompts = HashMap::default();
        let mut moment = |position: usize| {
            let prompt = Prompt::leading_to(events, position).map(|prompt| {
                let locator = prompt.locator;
                prompts.insert(locator, prompt);
                locator
            });
            Moment { locator: events[position].locator, at: events[position].at, prompt }
        };
        let folder = Utf8Path::new(session.summary.cwd.as_deref().unwrap_or_default());
        let mut writes = Vec::new();
        for (position, event) in events.iter().enumerate().filter(|(_, event)| !event.from_parent) {
            let Some(edit) = &event.edit else { continue };
            let path = resolve(folder, edit.path.as_str().into());
            if path.file_name().is_some_and(|name| names.contains(name)) {
                let mut lines = HashMap::<_, Vec<_>>::default();
                for line in Line::added_by(&edit.diff) {
                    lines.entry(line.text.clone()).or_default().push(line);
                }
                let content = Content::Edit { path, lines, is_exact: edit.removed.is_some() };
                writes.push(Write { moment: moment(position), content });
            }
        }

        let mut commit_calls = Vec::new();
        for call in shell_calls(events) {
            let commands = shell::parse(call.command);
            let named = names.iter().filter(|name| call.command.contains(**name));
            for name in named.filter(|name| commands.iter().any(|command| command.writes(name))) {
                let unescaped = call.command.replace("\\n", "").replace("\\t", "").replace('\\', "");
                let texts = [call.command, &unescaped].map(without_white_space);
                let content = Content::Command { file_name: (*name).to_owned(), texts };
                writes.push(Write { moment: moment(call.position), content });
            }
            let is_git_commit = commands.iter().any(|command| commit_arguments(command).is_some());
            let printed: Vec<_> = printed_commits(call.output()).collect();
            if is_git_commit || !printed.is_empty() {
                let subjects = printed.iter().map(|(.., subject)| *subject);
                commit_calls.push(CommitCall {
                    moment: moment(call.position),
                    running: running_time(&call),
                    is_git_commit,
                    hashes: printed.iter().map(|(_, hash, _)| (*hash).to_owned()).collect(),
                    text: subjects.chain([call.command]).map(comparable).collect(),
                });
            }
        }
        Self { session, root, is_in_repository, writes, commit_calls, prompts }
    }

    /// The call that made a commit, if it is this session's.
    pub(super) fn committed(&self, commit: &Commit) -> Option<(Evidence, Moment)> {
        let subject = comparable(&commit.subject);
        let calls = self.commit_calls.iter().rev();
        let found = calls.filter_map(|call| Some((call.evidence_for(commit, &subject)?, call.moment)));
        found.min_by_key(|(evidence, _)| *evidence)
    }

    pub(super) fn prompt_of(&self, moment: &Moment) -> Option<Prompt> {
        self.prompts.get(&moment.prompt?).cloned()
    }
}

fn running_time(call: &ShellCall<'_>) -> Option<RangeInclusive<Timestamp>> {
    let last_seen = call.result.and_then(|result| result.at).or(call.call.at)?;
    let margin = if call.call.exit_code.is_some() { DATE_PRECISION } else { OPEN_CALL_TIME };
    Some(shifted(call.not_before?, -DATE_PRECISION)..=shifted(last_seen, margin))
}
