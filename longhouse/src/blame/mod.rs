//! Blame. Git runs here, where the repository is, and what it says goes to the archive, wherever that is.

pub(crate) mod commit;
pub(crate) mod file;
mod git;

use std::collections::HashMap;
use std::ops::RangeInclusive;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_agent::cut;
use longhouse_archive::{Contributor, Evidence, Origin, Prompt};
use longhouse_core::Locator;
use serde::Serialize;

use crate::{Error, Longhouse, Result, Session, SessionId};

const SHALLOW_HINT: &str = "`git fetch --unshallow` gets the rest";
/// A prompt is repeated on each of its lines, and its locator leads to the whole.
const PROMPT_BYTES: usize = 500;

/// Lines of a file in a git repository of this machine.
#[derive(Clone, Debug, Default)]
pub struct Blame {
    /// The file.
    pub path: Utf8PathBuf,
    /// The numbers of the lines, counted from 1. By default, all.
    pub lines: Option<RangeInclusive<usize>>,
    /// The commit whose version of the file is meant. By default it is the file on disk.
    pub revision: Option<String>,
}

impl Blame {
    /// All lines of the file as it is on disk.
    pub fn new(path: impl Into<Utf8PathBuf>) -> Self {
        Self { path: path.into(), ..Self::default() }
    }
}

/// One line, and where it came from. What is unknown is `None`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct BlamedLine {
    /// Its number.
    pub line: usize,
    /// Its text.
    pub text: String,
    /// The commit that added it. `None` if it is not committed, or comes from beyond a shallow clone.
    pub commit: Option<String>,
    /// The session that wrote it.
    pub session: Option<Session>,
    /// The edit or command in that session.
    pub locator: Option<Locator>,
    /// Which of the two it is.
    pub evidence: Option<Evidence>,
    /// When that was.
    pub at: Option<jiff::Timestamp>,
    /// The start of the prompt that led to it.
    pub prompt: Option<Prompt>,
    /// The session that made the commit, which need not have written the line.
    pub committed_by: Option<SessionId>,
}

impl Longhouse {
    /// The session, prompt and edit behind each line. It runs `git` on this machine, whichever back end answers.
    pub fn blame(&self, blame: &Blame) -> Result<Vec<BlamedLine>> {
        let history = file::read(blame)?;
        history.warning.inspect(|warning| tracing::warn!("{warning}"));
        let commits: Vec<_> = history.request.changes.iter().map(|change| change.commit.clone()).collect();
        let attributions = self.attribute(history.request)?;
        if attributions.len() != commits.len() {
            return Err(Error::failed("the host did not answer for each change"));
        }
        let edits = attributions.iter().flat_map(|attribution| &attribution.edits);
        let origins: HashMap<usize, &Origin> =
            edits.flat_map(|edit| edit.lines.iter().map(|line| (*line, &edit.origin))).collect();
        let blamed = history.wanted.zip(history.lines).map(|(line, (text, change))| {
            let origin = origins.get(&line);
            let committer =
                change.and_then(|change| attributions[change].sessions.iter().find(|found| found.committed));
            BlamedLine {
                line,
                text,
                commit: change.and_then(|change| commits[change].as_ref()).map(|commit| commit.hash.clone()),
                session: origin.map(|origin| origin.session.clone()),
                locator: origin.map(|origin| origin.locator),
                evidence: origin.map(|origin| origin.evidence),
                at: origin.and_then(|origin| origin.at),
                prompt: origin.and_then(|origin| origin.prompt.clone()).map(shortened),
                committed_by: committer.map(|committer| committer.origin.session.id.clone()),
            }
        });
        Ok(blamed.collect())
    }

    /// The sessions behind a commit of the repository that holds `folder`, best evidence first.
    pub fn blame_commit(&self, folder: &Utf8Path, revision: &str) -> Result<Vec<Contributor>> {
        let (request, warning) = commit::read(folder, revision)?;
        warning.inspect(|warning| tracing::warn!("{warning}"));
        Ok(self.attribute(request)?.into_iter().flat_map(|attribution| attribution.sessions).collect())
    }
}

fn shortened(mut prompt: Prompt) -> Prompt {
    for text in prompt.follows.iter_mut().chain([&mut prompt.text]) {
        *text = cut(text, PROMPT_BYTES).into_owned();
    }
    prompt
}
