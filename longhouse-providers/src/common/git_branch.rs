//! The branch that a session is on, from what git printed. Few CLIs record it, or only the one that they began on.

use camino::Utf8Path;
use longhouse_core::Facts;

/// Takes the session's branch from the output of a command that ran in `folder`, which may be relative or empty.
///
/// Only git in the session's own folder counts, since any other may be another repository.
pub fn note(command: &str, folder: &str, output: &str, facts: &mut Facts) {
    if !command.contains("git") {
        return;
    }
    let cwd = Utf8Path::new(facts.cwd.as_deref().unwrap_or_default());
    let is_own = |folder: &str| folder == "." || cwd.join(folder) == cwd;
    if is_own(folder)
        && let Some(subcommands) = git_subcommands(command, is_own)
        && let Some(branch) = last_printed(command, &subcommands, output)
    {
        facts.branch = Some(branch.to_owned());
    }
}

/// What each `git` of a command line is asked to do. `None` if the line goes to a folder that is not the session's.
fn git_subcommands(command: &str, is_own: impl Fn(&str) -> bool) -> Option<Vec<&str>> {
    let mut subcommands = Vec::new();
    for simple in command.split(['\n', ';', '&', '|', '(']) {
        let mut words = simple.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
        match words.find(|word| !word.contains('=') || word.starts_with("GIT_DIR=")) {
            Some("cd" | "pushd") if !words.next().is_some_and(&is_own) => return None,
            Some(word) if word.starts_with("GIT_DIR=") => return None,
            Some("git") => {}
            _ => continue,
        }
        while let Some(word) = words.next() {
            match word {
                "-C" if !words.next().is_some_and(&is_own) => return None,
                "-c" => _ = words.next(),
                _ if word.starts_with("--git-dir") => return None,
                _ if word.starts_with('-') => {}
                subcommand => {
                    subcommands.push(subcommand);
                    break;
                }
            }
        }
    }
    Some(subcommands)
}

fn last_printed<'a>(command: &str, subcommands: &[&str], output: &'a str) -> Option<&'a str> {
    let ran = |names: &[&str]| subcommands.iter().any(|subcommand| names.contains(subcommand));
    let commits = ran(&["commit", "cherry-pick", "revert"]);
    let (switches, shows_status) = (ran(&["switch", "checkout"]), ran(&["status"]));
    let named_by = |line: &'a str| match line.strip_prefix("On branch ") {
        Some(branch) if commits || shows_status => Some(branch),
        _ if commits && line.starts_with('[') => committed_on(line),
        _ if switches => switched_to(line),
        _ => None,
    };
    // These two forms look like any text, so they count only where nothing else can have printed them.
    let first_line = output.lines().next()?;
    let opening = match command.trim() {
        "git branch --show-current" => Some(first_line),
        command if command.starts_with("git status -") => short_status(first_line),
        _ => None,
    };
    opening.into_iter().chain(output.lines().filter_map(named_by)).rfind(|name| is_branch(name))
}

/// From `[main (root-commit) 4be71c0] Fix the leak`.
fn committed_on(line: &str) -> Option<&str> {
    let (inside, _) = line.strip_prefix('[')?.split_once("] ")?;
    let (branch, hash) = inside.rsplit_once(' ')?;
    let is_hash = hash.len() >= 7 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hash.then(|| branch.trim_end_matches(" (root-commit)"))
}

fn switched_to(line: &str) -> Option<&str> {
    let (words, branch) = line.strip_suffix('\'')?.split_once(" '")?;
    let starts = ["Switched to branch", "Switched to a new branch", "Switched to and reset branch", "Already on"];
    starts.contains(&words).then_some(branch)
}

/// From `## main...origin/main [ahead 1]`.
fn short_status(line: &str) -> Option<&str> {
    line.strip_prefix("## ")?.split("...").next()
}

/// Where there is no branch, git prints words such as `detached HEAD`.
fn is_branch(name: &str) -> bool {
    let is_forbidden = |character: char| character.is_whitespace() || character.is_control();
    (1..=255).contains(&name.len()) && name != "HEAD" && !name.contains(is_forbidden)
}
