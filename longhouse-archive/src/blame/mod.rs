//! From lines of code back to the sessions that wrote and committed them.
//!
//! Nothing here runs git or reads a repository, and nothing is stored for it at import.

mod candidates;
mod change;
mod line;
mod matching;
mod record;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use camino::Utf8Path;
use jiff::{SignedDuration, Timestamp};
use longhouse_core::{Locator, Relation};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::candidates::Candidates;
pub use self::change::{AddedLines, Change, ChangedFile, Commit};
use self::matching::{MatchedLine, main_authors, match_lines};
use self::record::{Content, Moment, SessionRecord};
use crate::error::Result;
use crate::store::SessionKey;
use crate::{Archive, Filter, ProjectScope, Prompt, Session};

/// An edit counts for a commit from this long before its author date, until this long after its committer date.
const BEFORE_COMMIT: SignedDuration = SignedDuration::from_hours(7 * 24);
const AFTER_COMMIT: SignedDuration = SignedDuration::from_mins(2);
/// How many of a change's unexplained lines are looked for in shell commands.
const MAX_LINES_SEARCHED: usize = 8;

/// Who is behind one [`Change`].
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Attribution {
    /// The sessions, best evidence first. It is empty unless one of them made the commit or wrote a fifth of it.
    pub sessions: Vec<Contributor>,
    /// Each edit that is known to have added some of the lines. No line is in two.
    pub edits: Vec<CreditedEdit>,
}

/// Why a session is named, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Evidence {
    /// Its `git commit` printed the commit's hash.
    Hash,
    /// Its `git commit` held the commit's subject, and was running at the author date.
    Subject,
    /// Its edit added the same text to the same file.
    Edit,
    /// Its shell command wrote to a file of that name, and held the same text.
    Command,
}

/// The event in a session that ties it to some code.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Origin {
    /// The session, which may be a subagent.
    pub session: Session,
    /// What the event shows.
    pub evidence: Evidence,
    /// The event.
    pub locator: Locator,
    /// When it happened.
    #[schemars(with = "Option<longhouse_core::schema::DateTime>")]
    pub at: Option<Timestamp>,
    /// The prompt of its turn.
    pub prompt: Option<Prompt>,
}

/// A session's part in a commit.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Contributor {
    /// The call that committed, or else the edit that added most lines.
    #[serde(flatten)]
    pub origin: Origin,
    /// Whether it made the commit. That does not say who wrote the lines.
    pub committed: bool,
    /// How many of the lines it is known to have written.
    pub edited_lines: usize,
}

/// An edit, and the lines that it added.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CreditedEdit {
    /// The edit.
    #[serde(flatten)]
    pub origin: Origin,
    /// The file, as the change names it.
    pub path: String,
    /// The numbers of the lines, as the change counts them.
    pub lines: Vec<usize>,
}

impl Change {
    /// When an edit must have been made to count for it.
    fn period(&self) -> RangeInclusive<Timestamp> {
        match &self.commit {
            Some(Commit { authored_at, committed_at, .. }) => {
                shifted(*authored_at.min(committed_at), -BEFORE_COMMIT)
                    ..=shifted(*authored_at.max(committed_at), AFTER_COMMIT)
            }
            None => self.base_at.map_or(Timestamp::MIN, |at| shifted(at, -BEFORE_COMMIT))..=Timestamp::MAX,
        }
    }
}

fn shifted(at: Timestamp, by: SignedDuration) -> Timestamp {
    at.checked_add(by).unwrap_or(at)
}

/// Of sessions that hold copies of one event, the first in this order made it.
fn copy_order(session: &Session) -> (bool, Option<Timestamp>, Option<Timestamp>) {
    let summary = &session.summary;
    (summary.relation == Some(Relation::Fork), summary.started_at, summary.last_activity_at)
}

impl Archive {
    /// Says who is behind each change, among the sessions that pass the filter, whatever its times and its limit.
    ///
    /// Sessions of any project can be named, since a clone can have any path. Those of the `repository` in question
    /// need fewer matching lines.
    pub fn attribute(
        &self,
        changes: &[Change],
        repository: Option<&ProjectScope>,
        filter: &Filter,
    ) -> Result<Vec<Attribution>> {
        let paths = changes.iter().flat_map(|change| &change.files).flat_map(ChangedFile::paths);
        let names: BTreeSet<&str> = paths.filter_map(|path| Utf8Path::new(path).file_name()).collect();
        self.catalog.snapshot(|| {
            let candidates = Candidates::new(&self.catalog, filter, &names)?;
            let mut reader = RecordCache { archive: self, repository, names: &names, records: BTreeMap::new() };
            changes.iter().map(|change| attribute(change, &candidates, &mut reader)).collect()
        })
    }
}

/// Reads each session once, however many changes it may be behind.
struct RecordCache<'a> {
    archive: &'a Archive,
    repository: Option<&'a ProjectScope>,
    names: &'a BTreeSet<&'a str>,
    records: BTreeMap<SessionKey, SessionRecord>,
}

impl RecordCache<'_> {
    fn read(&mut self, keys: &BTreeSet<SessionKey>) -> Result<Vec<(SessionKey, &SessionRecord)>> {
        let Archive { catalog, registry, .. } = self.archive;
        for &key in keys {
            if self.records.contains_key(&key) {
                continue;
            }
            let session = self.archive.load(key)?;
            let events = match registry.get(&session.summary.provider) {
                Some(_) => self.archive.arranger(catalog.session_ref(key)?)?.events()?,
                None => Vec::new(),
            };
            let is_in_repository = self.repository.is_some_and(|repository| repository.holds(&session));
            let record = SessionRecord::new(session, catalog.root_of(key)?, is_in_repository, &events, self.names);
            self.records.insert(key, record);
        }
        Ok(keys.iter().map(|key| (*key, &self.records[key])).collect())
    }
}

fn attribute(change: &Change, candidates: &Candidates<'_>, cache: &mut RecordCache<'_>) -> Result<Attribution> {
    let mut keys: BTreeSet<SessionKey> = candidates.editors(change)?.into_iter().collect();
    if let Some(commit) = &change.commit {
        keys.extend(candidates.committers(commit)?);
        if committers(change, &cache.read(&keys)?).is_empty() {
            keys.extend(candidates.committers_at_any_time(commit)?);
        }
    }
    let mut has_searched_commands = false;
    loop {
        let records = cache.read(&keys)?;
        let committers = committers(change, &records);
        let roots = committers.iter().map(|committer| committer.record.root).collect();
        let lines = match_lines(change, &records, &roots);
        let known = keys.len();
        if !std::mem::replace(&mut has_searched_commands, true) {
            keys.extend(candidates.shell_writers(&change.period(), &unexplained(&lines))?);
        }
        if keys.len() == known {
            return Ok(summarise(&committers, &lines));
        }
    }
}

struct Committer<'a> {
    key: SessionKey,
    record: &'a SessionRecord,
    evidence: Evidence,
    moment: Moment,
}

/// Best evidence first. There are two where one session made a commit and another amended it.
fn committers<'a>(change: &Change, records: &[(SessionKey, &'a SessionRecord)]) -> Vec<Committer<'a>> {
    let Some(commit) = &change.commit else { return Vec::new() };
    let found = records.iter().filter_map(|&(key, record)| {
        record.committed(commit).map(|(evidence, moment)| Committer { key, record, evidence, moment })
    });
    let mut found: Vec<_> = found.collect();
    found.sort_by_key(|committer| (committer.evidence, committer.moment.at, copy_order(&committer.record.session)));
    found.dedup_by_key(|committer| (committer.evidence, committer.moment.at));
    found
}

/// An even sample of the distinctive lines that have no credit, each with its file's path.
fn unexplained<'a>(lines: &[MatchedLine<'a>]) -> Vec<(&'a str, &'a str)> {
    let open: Vec<_> = lines.iter().filter(|line| line.is_distinctive && line.credit().is_none()).collect();
    let step = open.len().div_ceil(MAX_LINES_SEARCHED).max(1);
    open.into_iter().step_by(step).map(|line| (line.file.path.as_str(), line.text)).collect()
}

fn origin(record: &SessionRecord, evidence: Evidence, moment: &Moment) -> Origin {
    let (session, prompt) = (record.session.clone(), record.prompt_of(moment));
    Origin { session, evidence, locator: moment.locator, at: moment.at, prompt }
}

fn summarise(committers: &[Committer<'_>], lines: &[MatchedLine<'_>]) -> Attribution {
    let mut edits = BTreeMap::<_, CreditedEdit>::new();
    let mut edited = BTreeMap::<SessionKey, usize>::new();
    let mut edited_by_family = BTreeMap::<SessionKey, usize>::new();
    for (line, found) in lines.iter().filter_map(|line| Some((line, line.credit()?))) {
        let (record, write, path) = (found.record, found.write, &line.file.path);
        let evidence = if matches!(write.content, Content::Edit { .. }) { Evidence::Edit } else { Evidence::Command };
        let new =
            || CreditedEdit { origin: origin(record, evidence, &write.moment), path: path.clone(), lines: Vec::new() };
        edits.entry((found.key, record.root, write.moment.locator, path)).or_insert_with(new).lines.push(line.number);
        *edited.entry(found.key).or_default() += 1;
        *edited_by_family.entry(record.root).or_default() += 1;
    }

    let mut sessions = Vec::new();
    for Committer { key, record, evidence, moment } in committers {
        let edited_lines = edited.remove(key).unwrap_or(0);
        sessions.push(Contributor { origin: origin(record, *evidence, moment), committed: true, edited_lines });
    }
    // An amend or a rebase prints the hash, but the commit is the work of whoever wrote it.
    sessions.sort_by_key(|committer| Reverse(committer.edited_lines));
    let main = main_authors(lines, true);
    if !committers.is_empty() || !main.is_empty() {
        let mut best_first: Vec<_> = edits.iter().collect();
        best_first.sort_by_key(|((key, root, ..), edit)| {
            Reverse((main.contains(root), edited_by_family[root], edited.get(key).copied(), edit.lines.len()))
        });
        for ((key, ..), edit) in best_first {
            if let Some(edited_lines) = edited.remove(key) {
                sessions.push(Contributor { origin: edit.origin.clone(), committed: false, edited_lines });
            }
        }
    }
    Attribution { sessions, edits: edits.into_values().collect() }
}
