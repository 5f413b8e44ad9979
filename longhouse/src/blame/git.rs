//! Runs the `git` program, so that a person's own settings, worktrees and ignored revisions hold.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::process::{Command, Output, Stdio};

use camino::{Utf8Path, Utf8PathBuf};

use crate::{Error, Result};

/// A folder in a git repository of this machine.
pub(super) struct Git {
    folder: Utf8PathBuf,
    /// The folder's path from the top of the repository, with a final slash unless it is the top.
    pub(super) prefix: String,
    /// The commits whose parents a shallow clone lacks.
    pub(super) shallow_commits: BTreeSet<String>,
}

impl Git {
    pub(super) fn open(folder: &Utf8Path) -> Result<Self> {
        let mut git = Self { folder: folder.to_owned(), prefix: String::new(), shallow_commits: BTreeSet::new() };
        let output = git.attempt(&["rev-parse", "--show-prefix", "--git-path", "shallow"])?;
        if !output.status.success() {
            let cause = complaint(&output);
            if !cause.contains("not a git repository") {
                return Err(Error::failed(format!("git cannot read {folder}: {cause}")));
            }
            return Err(Error::invalid(format!("{folder} is not in a git repository"))
                .with_hint("`longhouse files PATH` lists the sessions that changed any file"));
        }
        let printed = String::from_utf8_lossy(&output.stdout);
        let (prefix, shallow_file) = printed.trim_end_matches('\n').rsplit_once('\n').unwrap_or_default();
        git.prefix = prefix.to_owned();
        let listed = std::fs::read_to_string(folder.join(shallow_file)).unwrap_or_default();
        git.shallow_commits = listed.lines().map(str::to_owned).collect();
        Ok(git)
    }

    /// The whole hash of the commit that a person means.
    pub(super) fn resolve(&self, revision: &str) -> Result<String> {
        // Two steps, because a suffix would become part of the pattern in `:/text`.
        let verify = |name: &str| -> Result<Option<String>> {
            let output = self.attempt(&["rev-parse", "--verify", "--quiet", "--end-of-options", name])?;
            let hash = String::from_utf8_lossy(&output.stdout).trim().to_owned();
            Ok((output.status.success() && hash.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(hash))
        };
        let commit = verify(revision)?.map(|object| verify(&format!("{object}^{{commit}}"))).transpose()?.flatten();
        commit.ok_or_else(|| {
            let error = Error::not_found(format!("{revision:.80?} names no commit in this repository"));
            if self.shallow_commits.is_empty() { error } else { error.with_hint(super::SHALLOW_HINT) }
        })
    }

    /// What a command prints. It must succeed.
    pub(super) fn run(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let output = self.attempt(arguments)?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        Err(Error::failed(format!("`git {}` failed: {}", arguments[0], complaint(&output))))
    }

    pub(super) fn attempt(&self, arguments: &[&str]) -> Result<Output> {
        let mut git = Command::new("git");
        git.args(["--literal-pathspecs", "-c", "core.quotePath=false"]).args(arguments).current_dir(&self.folder);
        // A hook's variables would point git at another repository than the folder's.
        git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE").env_remove("GIT_DIFF_OPTS");
        git.env("LC_ALL", "C").env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null());
        git.output().map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                Error::failed("blame needs the `git` program").with_hint("install it, or add it to PATH")
            }
            _ => Error::failed(format!("cannot run git in {}: {error}", self.folder)),
        })
    }
}

pub(super) fn complaint(output: &Output) -> String {
    let text = String::from_utf8_lossy(&output.stderr);
    let line = text.lines().find_map(|line| line.strip_prefix("fatal: ")).or(text.lines().next());
    line.map_or_else(|| output.status.to_string(), str::to_owned)
}

/// A path as git prints it, which is in C's quotes if it has a quote, a backslash or a control character.
pub(super) fn unquoted(path: &str) -> String {
    let Some(quoted) = path.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else { return path.to_owned() };
    let mut characters = quoted.chars();
    let mut plain = String::new();
    while let Some(next) = characters.next() {
        plain.extend(match if next == '\\' { characters.next() } else { None } {
            None => Some(next),
            Some('n') => Some('\n'),
            Some('r') => Some('\r'),
            Some('t') => Some('\t'),
            Some(digit @ '0'..='3') => {
                let digits: String = [digit].into_iter().chain(characters.by_ref().take(2)).collect();
                u8::from_str_radix(&digits, 8).ok().map(char::from)
            }
            literal => literal,
        });
    }
    plain
}
