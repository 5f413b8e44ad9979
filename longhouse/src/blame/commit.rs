//! One commit and the lines that it added, read from git.

use camino::Utf8Path;
use jiff::Timestamp;
use longhouse_archive::{Change, ChangedFile, Commit, ProjectScope};

use super::git::{Git, complaint, unquoted};
use crate::{Attribute, Error, Result};

/// Enough context to show each changed file whole.
const WHOLE_FILES: &str = "--unified=1000000";
/// A file that gains more than this is generated, and is left out.
const MAX_ADDED_BYTES: usize = 1 << 20;

/// The request for a commit of the repository that holds `folder`, and a warning if git could not give its lines.
pub(crate) fn read(folder: &Utf8Path, revision: &str) -> Result<(Attribute, Option<String>)> {
    let git = Git::open(folder)?;
    let hash = git.resolve(revision)?;
    let header = git.run(&["rev-list", "--max-count=1", "--encoding=UTF-8", "--format=%at %ct %s", &hash, "--"])?;
    let commit = parse_header(&hash, &String::from_utf8_lossy(&header));
    let commit = commit.ok_or_else(|| Error::failed(format!("git gave no dates for the commit {hash}")))?;

    let (files, warning) = if git.shallow_commits.contains(&hash) {
        (
            Vec::new(),
            Some(format!(
                "this shallow clone lacks the commit's parent, so its lines are unknown; {}",
                super::SHALLOW_HINT
            )),
        )
    } else {
        let diff =
            git.attempt(&["diff-tree", "--root", "-r", "--patch", "--find-renames", WHOLE_FILES, &hash, "--"])?;
        let warning = (!diff.status.success())
            .then(|| format!("git could not give all of the commit's lines: {}", complaint(&diff)));
        (parse_patch(&String::from_utf8_lossy(&diff.stdout)), warning)
    };
    let changes = vec![Change { commit: Some(commit), base_at: None, files }];
    Ok((Attribute { repository: Some(ProjectScope::root_of(folder)), changes }, warning))
}

fn parse_header(hash: &str, printed: &str) -> Option<Commit> {
    let mut fields = printed.lines().nth(1)?.splitn(3, ' ');
    let mut time = || Timestamp::from_second(fields.next()?.parse().ok()?).ok();
    let (authored_at, committed_at) = (time()?, time()?);
    Some(Commit {
        hash: hash.to_owned(),
        subject: fields.next().unwrap_or_default().to_owned(),
        authored_at,
        committed_at,
    })
}

fn parse_patch(patch: &str) -> Vec<ChangedFile> {
    let lines: Vec<&str> = patch.lines().collect();
    lines.split(|line| line.starts_with("diff --git ")).filter_map(parse_file).collect()
}

fn parse_file(lines: &[&str]) -> Option<ChangedFile> {
    let (header, hunks) = lines.split_at(lines.iter().position(|line| line.starts_with("@@"))?);
    let path = |mark: &str, side: &str| {
        let label = header.iter().find_map(|line| line.strip_prefix(mark))?.trim_end_matches('\t');
        unquoted(label).strip_prefix(side).map(str::to_owned)
    };
    let without = |sign: char| hunks.iter().copied().filter(move |line| !line.starts_with([sign, '@', '\\']));
    let marked: Vec<&str> = without('-').collect();
    if marked.iter().filter(|line| line.starts_with('+')).map(|line| line.len()).sum::<usize>() > MAX_ADDED_BYTES {
        return None;
    }
    let content: Vec<&str> = marked.iter().copied().map(unmarked).collect();
    let is_added = |index: usize| marked[index].starts_with('+');
    let mut file = ChangedFile::new(path("+++ ", "b/")?, &content, is_added, without('+').map(unmarked));
    file.former_path = path("--- ", "a/").filter(|former| *former != file.path);
    Some(file).filter(|file| !file.blocks.is_empty())
}

fn unmarked(line: &str) -> &str {
    line.get(1..).unwrap_or_default()
}
