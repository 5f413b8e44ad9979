//! Credits each line of a change to the write that added it, or to none.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::line::Line;
use super::record::{Content, SessionRecord, Write};
use super::{Change, ChangedFile};
use crate::store::SessionKey;

/// Shorter lines, such as `}` or `return nil`, are written everywhere.
const MIN_DISTINCTIVE_CHARS: usize = 12;
/// A line and its matching neighbours prove an edit by themselves from this length.
const MIN_PASSAGE_CHARS: usize = 32;
const MIN_LINES: usize = 3;

/// One line of a change, and the writes that added the same text to its file in its period.
pub(super) struct MatchedLine<'a> {
    pub(super) file: &'a ChangedFile,
    pub(super) number: usize,
    pub(super) text: &'a str,
    /// Whether its text alone says something of its author: it is long enough, and new to its file.
    pub(super) is_distinctive: bool,
    /// Whether no other line of the change to its file has this text.
    is_unique: bool,
    /// Best first.
    matches: Vec<Match<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Match<'a> {
    pub(super) key: SessionKey,
    pub(super) record: &'a SessionRecord,
    pub(super) write: &'a Write,
    /// How many of the line's two neighbours the write has too.
    neighbours: usize,
    /// Whether the line and those neighbours are proof enough, whatever else the session did.
    is_proof: bool,
}

impl<'a> MatchedLine<'a> {
    /// The write that is credited with it, once [`match_lines`] has returned.
    pub(super) fn credit(&self) -> Option<&Match<'a>> {
        self.matches.first()
    }
}

/// `committers` are the root sessions that made the commit.
pub(super) fn match_lines<'a>(
    change: &'a Change,
    records: &[(SessionKey, &'a SessionRecord)],
    committers: &BTreeSet<SessionKey>,
) -> Vec<MatchedLine<'a>> {
    let mut lines: Vec<_> =
        change.files.iter().flat_map(|file| match_file(change, file, records, committers)).collect();
    let mut authors = main_authors(&lines, false);
    authors.extend(committers);
    for line in &mut lines {
        let is_telling = line.is_distinctive && line.is_unique;
        line.matches.retain(|found| {
            let is_author = authors.contains(&found.record.root);
            found.is_proof || is_author && (is_telling || found.neighbours > 0)
        });
    }
    lines
}

/// The root sessions whose writes are the best match for a fifth of the distinctive lines, and for at least three.
/// With `few_suffice`, they may also be all of fewer than three.
pub(super) fn main_authors(lines: &[MatchedLine<'_>], few_suffice: bool) -> BTreeSet<SessionKey> {
    let has_distinctive = lines.iter().any(|line| line.is_distinctive);
    let counted = lines.iter().filter(|line| if has_distinctive { line.is_distinctive } else { few_suffice });
    let counted: Vec<_> = counted.filter(|line| !line.text.trim().is_empty()).collect();
    let mut counts = BTreeMap::<SessionKey, usize>::new();
    let mut in_repository = BTreeSet::new();
    for found in counted.iter().filter_map(|line| line.credit()) {
        *counts.entry(found.record.root).or_default() += 1;
        in_repository.extend(found.record.is_in_repository.then_some(found.record.root));
    }
    let least = |root| match few_suffice {
        true if in_repository.contains(root) => 1,
        true => MIN_LINES.min(counted.len()),
        false => MIN_LINES,
    };
    let main = counts.iter().filter(|(root, count)| **count >= least(*root) && **count * 5 >= counted.len());
    main.map(|(root, _)| *root).collect()
}

fn match_file<'a>(
    change: &Change,
    file: &'a ChangedFile,
    records: &[(SessionKey, &'a SessionRecord)],
    committers: &BTreeSet<SessionKey>,
) -> Vec<MatchedLine<'a>> {
    let period = change.period();
    let mut writes = Vec::new();
    for &(key, record) in records {
        let is_relevant = |write: &&Write| {
            write.moment.at.is_none_or(|at| period.contains(&at)) && file.paths().any(|path| write.is_to(path))
        };
        writes.extend(record.writes.iter().filter(is_relevant).map(|write| (key, record, write)));
    }
    writes.sort_by_key(|(_, record, write)| {
        let is_exact = matches!(write.content, Content::Edit { is_exact: true, .. });
        let is_before_commit = change.commit.as_ref().is_none_or(|commit| write.moment.at <= Some(commit.authored_at));
        let merit = (committers.contains(&record.root), record.is_in_repository, is_before_commit, is_exact);
        (Reverse((merit, write.moment.at)), super::copy_order(&record.session))
    });

    let mut lines = Vec::new();
    for block in &file.blocks {
        let numbered = block.lines.iter().enumerate().map(|(index, text)| (block.start.saturating_add(index), text));
        lines.extend(numbered.zip(Line::all_in(block)));
    }
    let mut uses = HashMap::<&str, usize>::default();
    lines.iter().for_each(|(_, line)| *uses.entry(&line.text).or_default() += 1);
    let is_generated = is_lock_file(&file.path);

    let matched = lines.iter().map(|&((number, text), ref line)| {
        let is_new = !file.repeated.contains(text);
        let is_distinctive = is_new && !is_generated && line.text.chars().count() >= MIN_DISTINCTIVE_CHARS;
        let is_unique = uses[line.text.as_str()] == 1;
        let found = writes.iter().filter_map(|&(key, record, write)| {
            let same = write.wrote(line)?;
            let neighbours = [&line.before, &line.after].into_iter().zip(same).filter(|(_, is_same)| *is_same);
            let neighbours: Vec<&String> = neighbours.map(|(neighbour, _)| neighbour).collect();
            let context: usize = neighbours.iter().map(|neighbour| neighbour.len()).sum();
            let is_passage = is_new && context > 0 && line.text.len() + context >= MIN_PASSAGE_CHARS;
            let is_certain_here = neighbours.len() == 2 || is_distinctive && (is_unique || context > 0);
            let is_proof = is_passage || record.is_in_repository && is_certain_here;
            // The edge of a file counts as a neighbour only beside a true one.
            let neighbours = if context > 0 { neighbours.len() } else { 0 };
            Some(Match { key, record, write, neighbours, is_proof })
        });
        let mut matches: Vec<_> = found.collect();
        matches.sort_by_key(|found| Reverse(found.neighbours));
        MatchedLine { file, number, text, is_distinctive, is_unique, matches }
    });
    matched.collect()
}

/// A package manager writes these, so their lines say nothing of who made a commit.
fn is_lock_file(path: &str) -> bool {
    [".lock", ".lockb", "-lock.json", "-lock.yaml", ".sum"].iter().any(|ending| path.ends_with(ending))
}
