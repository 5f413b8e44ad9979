//! What git's own files say about a folder. Running git for each folder would cost more than an import.

use std::fs::File;
use std::io::Read;

use camino::{Utf8Path, Utf8PathBuf};

use super::{Place, Repository};

const MAX_FILE_BYTES: u64 = 1 << 20;
/// How many folders beside a deleted one are asked whether it was their worktree.
const MAX_NEIGHBOURS: usize = 1000;
/// Most repositories have these, so they say nothing of which one a folder belonged to.
const COMMON_BRANCHES: [&str; 6] = ["HEAD", "main", "master", "trunk", "develop", "dev"];

/// The place of the working tree that holds `folder`.
pub(super) fn enclosing(folder: &Utf8Path) -> Option<Place> {
    let checkout = checkout_of(folder)?;
    Some(Place { checkout: checkout.to_owned(), repository: repository(checkout), is_observed: true })
}

/// The branch that the working tree which holds `folder` is on now, if it is on one.
pub fn checked_out_branch(folder: &Utf8Path) -> Option<String> {
    let head = read(&git_folder(checkout_of(folder)?).join("HEAD"))?;
    // A repository that keeps its references in a reftable has this placeholder here.
    Some(head.trim().strip_prefix("ref: refs/heads/")?.to_owned()).filter(|branch| branch != ".invalid")
}

/// A repository in the home folder is someone's dotfiles, and not the project of all that lies below.
fn checkout_of(folder: &Utf8Path) -> Option<&Utf8Path> {
    let home = std::env::home_dir();
    let mut ancestors =
        folder.ancestors().take_while(|above| above.is_absolute() && Some(above.as_std_path()) != home.as_deref());
    ancestors.find(|above| above.join(".git").is_dir() || above.join(".git").is_file())
}

/// The folder that has a working tree's own `HEAD`.
fn git_folder(checkout: &Utf8Path) -> Utf8PathBuf {
    let link = checkout.join(".git");
    let linked = read(&link).and_then(|link| Some(checkout.join(link.strip_prefix("gitdir:")?.trim())));
    linked.unwrap_or(link)
}

/// The place of a deleted worktree that lay beside its repository.
pub(super) fn deleted_worktree(folder: &Utf8Path, branch: Option<&str>) -> Option<Place> {
    let checkout = folder.ancestors().take_while(|above| !above.exists()).last()?;
    let neighbours = checkout.parent()?.read_dir_utf8().ok()?.flatten().take(MAX_NEIGHBOURS);
    let mut neighbours: Vec<_> = neighbours.map(|neighbour| neighbour.into_path()).collect();
    neighbours.retain(|neighbour| neighbour.join(".git").is_dir());
    neighbours.sort();
    let lists_it = |neighbour: &&Utf8PathBuf| lists_worktree(neighbour, checkout);
    let had_it = |neighbour: &&Utf8PathBuf| branch.is_some_and(|branch| had_worktree(neighbour, checkout, branch));
    let owner = neighbours.iter().find(lists_it).or_else(|| neighbours.iter().rfind(had_it))?;
    Some(Place { checkout: checkout.to_owned(), repository: repository(owner), is_observed: true })
}

/// Git keeps its record of a worktree that was deleted until it is pruned.
fn lists_worktree(repository: &Utf8Path, worktree: &Utf8Path) -> bool {
    let records = repository.join(".git/worktrees").read_dir_utf8().into_iter().flatten().flatten();
    let mut links = records.filter_map(|record| read(&record.path().join("gitdir")));
    links.any(|link| Utf8Path::new(link.trim()).parent() == Some(worktree))
}

/// Guesses at a worktree that was pruned: its folder was named after the repository, and its branch is still there.
fn had_worktree(repository: &Utf8Path, worktree: &Utf8Path, branch: &str) -> bool {
    let suffix = worktree.as_str().strip_prefix(repository.as_str());
    let reference = format!("refs/heads/{branch}");
    let is_packed =
        |refs: String| refs.lines().any(|line| line.split_once(' ').is_some_and(|(_, name)| name == reference));
    suffix.is_some_and(|suffix| suffix.starts_with(['-', '_', '.']))
        && !COMMON_BRANCHES.contains(&branch)
        && (repository.join(".git").join(&reference).is_file()
            || read(&repository.join(".git/packed-refs")).is_some_and(is_packed))
}

fn repository(checkout: &Utf8Path) -> Repository {
    let own = git_folder(checkout);
    // A submodule has no `commondir`, and stands alone.
    let common = read(&own.join("commondir")).and_then(|common| own.join(common.trim()).canonicalize_utf8().ok());
    let root = common.as_deref().and_then(main_checkout);
    let root = root.unwrap_or_else(|| checkout.canonicalize_utf8().unwrap_or_else(|_| checkout.to_owned()));
    let config = read(&common.unwrap_or(own).join("config"));
    Repository { remote: config.and_then(|config| remote_identity(origin(&config)?)), ..Repository::at(&root) }
}

fn main_checkout(git_folder: &Utf8Path) -> Option<Utf8PathBuf> {
    match git_folder.file_name()? {
        ".git" | ".bare" => git_folder.parent().map(Utf8Path::to_owned),
        name => Some(git_folder.with_file_name(name.trim_end_matches(".git"))),
    }
}

fn origin(config: &str) -> Option<&str> {
    let lines = config.lines().map(str::trim).skip_while(|line| *line != r#"[remote "origin"]"#).skip(1);
    let mut settings = lines.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='));
    settings.find(|(name, _)| name.trim() == "url").map(|(_, url)| url.trim().trim_matches('"'))
}

/// A remote's host and path, which are alike for all its URLs and hold no credential. A local path has none.
pub(super) fn remote_identity(url: &str) -> Option<String> {
    let (authority, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => url.split_once(':').filter(|(host, _)| !host.contains('/'))?,
    };
    let host = authority.rsplit('@').next()?.split(':').next().filter(|host| !host.is_empty())?;
    let path = path.split(['?', '#']).next()?.trim_matches('/').trim_end_matches(".git");
    Some(format!("{host}/{path}").to_lowercase())
}

/// The text of a regular file. Opening anything else, such as a FIFO, could block for ever.
fn read(path: &Utf8Path) -> Option<String> {
    let mut text = String::new();
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    file.take(MAX_FILE_BYTES).read_to_string(&mut text).ok()?;
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::remote_identity;

    #[test]
    fn every_url_of_a_remote_names_it_alike() {
        for url in [
            "git@example.com:North/api.git",
            "https://dev:secret@example.com/north/api/",
            "ssh://git@example.com:2222/north/api.git",
        ] {
            assert_eq!(remote_identity(url).as_deref(), Some("example.com/north/api"), "{url}");
        }
        assert_eq!([remote_identity("../api"), remote_identity("file:///srv/api")], [None, None]);
    }
}
