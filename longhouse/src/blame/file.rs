//! A file's lines and the commit of each, read from git.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use camino::{Utf8Path, Utf8PathBuf};
use jiff::Timestamp;
use longhouse_archive::{Change, ChangedFile, Commit, ProjectScope};

use super::Blame;
use super::git::{Git, complaint, unquoted};
use crate::{Attribute, Error, Result};

/// Git takes a file for binary if it has a zero byte this near its start.
const BINARY_PROBE_BYTES: usize = 8_000;

/// What git knows of some lines of a file.
pub(crate) struct FileHistory {
    /// Each change that one of the wanted lines is from, with all of its lines that the file still has.
    pub(crate) request: Attribute,
    /// The numbers of the wanted lines.
    pub(crate) wanted: RangeInclusive<usize>,
    /// Each wanted line, and the position of its change in the request. A line from beyond a shallow clone has none.
    pub(super) lines: Vec<(String, Option<usize>)>,
    pub(crate) warning: Option<String>,
}

/// A commit, or the working tree, and the file's name there.
#[derive(Default)]
struct Source {
    commit: Commit,
    path: String,
    former_path: Option<String>,
}

/// The lines of a file, each with the hash of its [`Source`].
#[derive(Default)]
struct Annotated<'a> {
    lines: Vec<(&'a str, &'a str)>,
    sources: BTreeMap<&'a str, Source>,
}

/// Git's name for the working tree is a hash of zeros.
fn is_uncommitted(hash: &str) -> bool {
    hash.bytes().all(|digit| digit == b'0')
}

pub(crate) fn read(blame: &Blame) -> Result<FileHistory> {
    let (folder, name) = locate(&blame.path)?;
    let git = Git::open(&folder)?;
    let path = format!("{}{name}", git.prefix);
    let revision = blame.revision.as_deref().map(|revision| git.resolve(revision)).transpose()?;
    let content = match &revision {
        Some(hash) => git
            .run(&["cat-file", "blob", &format!("{hash}:{path}")])
            .map_err(|cause| Error::not_found(format!("the commit {hash:.8} has no file {path}")).with_cause(cause))?,
        None => read_working_file(&folder.join(&name), &blame.path)?,
    };
    if content.iter().take(BINARY_PROBE_BYTES).any(|byte| *byte == 0) {
        return Err(Error::invalid(format!("{} is a binary file, which has no lines", blame.path)).with_hint(
            "`longhouse files PATH` lists the sessions that changed it, and `blame --commit` those of a commit",
        ));
    }

    let arguments =
        ["blame", "--porcelain", "--no-textconv", "--encoding=UTF-8"].into_iter().chain(revision.as_deref());
    let output = git.attempt(&arguments.chain(["--", name.as_str()]).collect::<Vec<_>>())?;
    let printed = String::from_utf8_lossy(if output.status.success() { &output.stdout } else { &content });
    let annotated = if output.status.success() {
        parse(&printed)
    } else if revision.is_none()
        && ["no such path", "no such ref"].iter().any(|cause| complaint(&output).contains(cause))
    {
        // The file is untracked, or the repository has no commit yet.
        let sources = BTreeMap::from([("0", Source { path: path.clone(), ..Source::default() })]);
        Annotated { lines: printed.lines().map(|text| ("0", text)).collect(), sources }
    } else {
        return Err(Error::failed(format!("`git blame` failed: {}", complaint(&output))));
    };

    let wanted = wanted_lines(blame, annotated.lines.len())?;
    let mut request = Attribute { repository: Some(ProjectScope::root_of(&folder)), changes: Vec::new() };
    let mut positions = BTreeMap::new();
    let mut lines = Vec::new();
    for &(hash, text) in &annotated.lines[wanted.start() - 1..*wanted.end()] {
        let position = (!git.shallow_commits.contains(hash)).then(|| {
            *positions.entry(hash).or_insert_with(|| {
                request.changes.push(annotated.change(hash));
                request.changes.len() - 1
            })
        });
        lines.push((text.to_owned(), position));
    }
    let lost = lines.iter().filter(|(_, position)| position.is_none()).count();
    let warning = (lost > 0)
        .then(|| format!("this shallow clone lacks the history of {lost} of the lines; {}", super::SHALLOW_HINT));
    Ok(FileHistory { request, wanted, lines, warning })
}

/// The nearest folder above a file that exists, and the file's path from there. Links are followed.
fn locate(path: &Utf8Path) -> Result<(Utf8PathBuf, Utf8PathBuf)> {
    let absolute = path.canonicalize_utf8().or_else(|_| camino::absolute_utf8(path));
    let absolute = absolute.map_err(|error| Error::invalid(format!("{path:?} is not a path: {error}")))?;
    if absolute.is_dir() {
        return Err(
            Error::invalid(format!("{path} is a folder")).with_hint("name a file; `longhouse files` takes a folder")
        );
    }
    let folder = absolute.ancestors().skip(1).find(|above| above.is_dir()).unwrap_or("/".into());
    Ok((folder.canonicalize_utf8()?, absolute.strip_prefix(folder).unwrap_or(&absolute).to_owned()))
}

fn read_working_file(path: &Utf8Path, as_typed: &Utf8Path) -> Result<Vec<u8>> {
    if !path.is_file() {
        return Err(Error::not_found(format!("there is no file {as_typed}"))
            .with_hint("for one that is gone, name a revision that has it"));
    }
    std::fs::read(path).map_err(|error| Error::failed(format!("cannot read {as_typed}: {error}")))
}

fn wanted_lines(blame: &Blame, length: usize) -> Result<RangeInclusive<usize>> {
    let Some(lines) = blame.lines.clone() else { return Ok(1..=length) };
    if *lines.start() == 0 || lines.is_empty() {
        return Err(Error::invalid("lines are counted from 1, and a range goes from its first line to its last"));
    }
    if *lines.end() > length {
        let plural = if length == 1 { "" } else { "s" };
        return Err(Error::invalid(format!(
            "line {} is past the end of {}, which has {length} line{plural}",
            lines.end(),
            blame.path
        )));
    }
    Ok(lines)
}

/// Reads `git blame --porcelain`: for each line a hash, that commit's fields if they are new, and a tab and the text.
fn parse(printed: &str) -> Annotated<'_> {
    let mut annotated = Annotated::default();
    let mut current = None;
    for line in printed.lines() {
        let (key, value) = line.split_once(' ').unwrap_or((line, ""));
        let hash = *current.get_or_insert(key);
        let source = annotated.sources.entry(hash).or_default();
        let time = || value.parse().ok().and_then(|seconds| Timestamp::from_second(seconds).ok()).unwrap_or_default();
        if let Some(text) = line.strip_prefix('\t') {
            annotated.lines.push((hash, text));
            current = None;
            continue;
        }
        match key {
            "author-time" => source.commit.authored_at = time(),
            "committer-time" => source.commit.committed_at = time(),
            "summary" => value.clone_into(&mut source.commit.subject),
            "filename" => source.path = unquoted(value),
            "previous" => source.former_path = value.split_once(' ').map(|(_, path)| unquoted(path)),
            _ => {}
        }
    }
    annotated
}

impl Annotated<'_> {
    fn change(&self, hash: &str) -> Change {
        let source = &self.sources[hash];
        let commit = (!is_uncommitted(hash)).then(|| Commit { hash: hash.to_owned(), ..source.commit.clone() });
        let older = self.sources.iter().filter(|(other, older)| {
            !is_uncommitted(other) && commit.as_ref().is_none_or(|commit| older.commit.authored_at < commit.authored_at)
        });
        let older: BTreeMap<&str, Timestamp> = older.map(|(other, older)| (*other, older.commit.authored_at)).collect();

        let content: Vec<&str> = self.lines.iter().map(|(_, text)| *text).collect();
        let older_lines = self.lines.iter().filter(|(other, _)| older.contains_key(other)).map(|(_, text)| *text);
        let mut file = ChangedFile::new(&source.path, &content, |index| self.lines[index].0 == hash, older_lines);
        file.former_path = source.former_path.clone().filter(|former| *former != source.path);
        let base_at = older.values().max().copied().filter(|_| commit.is_none());
        Change { commit, base_at, files: vec![file] }
    }
}
