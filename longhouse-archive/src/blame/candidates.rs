//! Which sessions are worth reading for a change. File records and the word index rule out nearly all.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use camino::{Utf8Path, Utf8PathBuf};
use jiff::{SignedDuration, Timestamp};
use longhouse_core::EventKind;

use super::{Change, Commit, shifted};
use crate::error::Result;
use crate::files::resolve;
use crate::search::EventClass;
use crate::store::{Catalog, SessionKey};
use crate::tokens::{Folded, TokenQuery, Words};
use crate::{Filter, index};

/// For more file names than this, one pass over all file records is quicker than one for each.
const MAX_NAMES_SEARCHED: usize = 4;
/// The longest words of a text are its rarest, and a few are enough to look it up.
const WORDS_PER_TEXT: usize = 3;
const SHORT_HASH_CHARS: usize = 7;
const ACTIVITY_MARGIN: SignedDuration = SignedDuration::from_mins(2);

pub(super) struct Candidates<'a> {
    catalog: &'a Catalog,
    filter: &'a Filter,
    /// The sessions that changed each file, by the file's name.
    changed: BTreeMap<String, Vec<(SessionKey, Utf8PathBuf)>>,
}

impl<'a> Candidates<'a> {
    pub(super) fn new(catalog: &'a Catalog, filter: &'a Filter, names: &BTreeSet<&str>) -> Result<Self> {
        let searched = if names.len() > MAX_NAMES_SEARCHED { &BTreeSet::from([""]) } else { names };
        let mut changed = BTreeMap::<_, Vec<_>>::new();
        for name in searched {
            for (session, folder, path, _) in catalog.file_uses_naming(name)?.into_iter().filter(|row| row.3) {
                let path = resolve(Utf8Path::new(folder.as_deref().unwrap_or_default()), path.as_str().into());
                if let Some(name) = path.file_name().filter(|name| names.contains(name)).map(str::to_owned) {
                    changed.entry(name).or_default().push((session, path));
                }
            }
        }
        Ok(Self { catalog, filter, changed })
    }

    /// Those that edited one of the change's files, and were active in its period.
    pub(super) fn editors(&self, change: &Change) -> Result<Vec<SessionKey>> {
        let mut sessions = Vec::new();
        for wanted in change.files.iter().filter(|file| !file.blocks.is_empty()).flat_map(|file| file.paths()) {
            let named = Utf8Path::new(wanted).file_name().and_then(|name| self.changed.get(name));
            sessions
                .extend(named.into_iter().flatten().filter(|(_, path)| path.ends_with(wanted)).map(|(key, _)| *key));
        }
        self.passing(&sessions, Some(&change.period()))
    }

    /// Those that were active when a commit was made, and have its hash in a result or its subject in a call.
    pub(super) fn committers(&self, commit: &Commit) -> Result<Vec<SessionKey>> {
        let mut active = Vec::new();
        for at in BTreeSet::from([commit.authored_at, commit.committed_at]) {
            active.extend(self.active(&(shifted(at, -ACTIVITY_MARGIN)..=shifted(at, ACTIVITY_MARGIN)))?);
        }
        if active.is_empty() {
            return Ok(active);
        }
        let subject = rare_words(&commit.subject);
        let mut holders = self.holding(EventKind::ToolResult, hash_prefix(commit))?;
        holders.extend(self.holding(EventKind::ToolCall, subject.iter().cloned().chain(["commit".into()]))?);
        // A message that was read from a file shows only in the result.
        holders.extend(self.holding(EventKind::ToolResult, subject.into_iter().chain(["changed".into()]))?);
        active.retain(|session| holders.contains(session));
        Ok(active)
    }

    /// Those that may have printed the commit's hash as they made it, whatever its dates say.
    pub(super) fn committers_at_any_time(&self, commit: &Commit) -> Result<Vec<SessionKey>> {
        let Some(hash) = hash_prefix(commit) else { return Ok(Vec::new()) };
        let printing = self.holding(EventKind::ToolResult, [hash])?;
        if printing.is_empty() {
            return Ok(printing);
        }
        let mut callers =
            self.holding(EventKind::ToolCall, rare_words(&commit.subject).into_iter().chain(["commit".into()]))?;
        callers.retain(|session| printing.contains(session));
        self.passing(&callers, None)
    }

    /// Those that were active in a period, and have a call that holds both a file's name and one of these lines.
    pub(super) fn shell_writers(
        &self,
        period: &RangeInclusive<Timestamp>,
        lines: &[(&str, &str)],
    ) -> Result<Vec<SessionKey>> {
        if lines.is_empty() || self.active(period)?.is_empty() {
            return Ok(Vec::new());
        }
        let mut sessions = Vec::new();
        for (path, line) in lines {
            let name = Utf8Path::new(path).file_stem().unwrap_or_default();
            sessions.extend(self.holding(EventKind::ToolCall, rare_words(line).into_iter().chain(rare_words(name)))?);
        }
        self.passing(&sessions, Some(period))
    }

    /// The sessions in which one event of this kind holds all these tokens.
    fn holding(&self, kind: EventKind, tokens: impl IntoIterator<Item = String>) -> Result<Vec<SessionKey>> {
        let needs = TokenQuery { words: tokens.into_iter().map(|token| vec![vec![token]]).collect() };
        let mut found = index::events_with(self.catalog, &needs)?;
        found.retain(|postings| postings.documents.iter().any(|(_, class)| EventClass(*class).may_be(kind)));
        Ok(found.into_iter().map(|postings| postings.session).collect())
    }

    fn active(&self, period: &RangeInclusive<Timestamp>) -> Result<Vec<SessionKey>> {
        self.catalog.list(&self.filter_for(Some(period)))
    }

    fn passing(&self, sessions: &[SessionKey], period: Option<&RangeInclusive<Timestamp>>) -> Result<Vec<SessionKey>> {
        if sessions.is_empty() {
            return Ok(Vec::new());
        }
        Ok(self.catalog.candidates(&self.filter_for(period), sessions)?.into_iter().map(|found| found.key).collect())
    }

    fn filter_for(&self, period: Option<&RangeInclusive<Timestamp>>) -> Filter {
        Filter {
            since: period.map(|period| *period.start()).filter(|start| *start != Timestamp::MIN),
            until: period.map(|period| *period.end()).filter(|end| *end != Timestamp::MAX),
            subagents: true,
            limit: None,
            ..self.filter.clone()
        }
    }
}

fn hash_prefix(commit: &Commit) -> Option<String> {
    commit.hash.get(..SHORT_HASH_CHARS).map(|start| format!("{start}*"))
}

/// The tokens of a text's longest words. The first word is passed over where there are enough others, because in a
/// command it can be joined to an escape such as `\n`.
fn rare_words(text: &str) -> Vec<String> {
    let mut folded = Folded::default();
    let token = |word| {
        folded.set(word);
        folded.whole().to_owned()
    };
    let mut tokens: Vec<String> = Words::new(text).filter(|word| !word.unspaced).map(token).collect();
    if tokens.len() > 2 {
        tokens.remove(0);
    }
    tokens.retain(|token| !token.is_empty());
    tokens.sort_by_key(|token| Reverse(token.len()));
    tokens.truncate(WORDS_PER_TEXT);
    tokens
}
