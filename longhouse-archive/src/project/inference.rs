//! The repository of a worktree that is gone, from the ways in which people and tools lay worktrees out.

use camino::{Utf8Path, Utf8PathBuf};

use super::Repository;

const WORKTREES: &str = "worktrees";

/// `None` unless the path has a folder of worktrees in it.
pub(super) fn repository_of_worktree(folder: &Utf8Path) -> Option<Repository> {
    let holders = folder.ancestors().skip(1).filter_map(|above| Some((above, prefix_of_holder(above.file_name()?)?)));
    let (holder, prefix) = holders.last()?;
    let parent = holder.parent()?;
    if !prefix.is_empty() && !prefix.starts_with('.') {
        // shop.worktrees/sale
        return Some(Repository::at(&parent.join(prefix)));
    }

    // shop/.worktrees/sale, and shop/.tool/worktrees/sale
    let is_hidden = |path: &Utf8Path| path.file_name().is_some_and(|name| name.starts_with('.'));
    let owner = if is_hidden(parent) { parent.parent()? } else { parent };
    if (is_hidden(holder) || is_hidden(parent)) && !is_home(owner) {
        return Some(Repository::at(owner));
    }

    // ~/.tool/worktrees/shop/sale, and ~/.tool/worktrees/7f3a/shop
    let mut below = folder.strip_prefix(holder).ok()?.iter();
    let first = below.next()?;
    let second = below.next()?;
    let is_id = first.len() >= 4 && first.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    is_home(owner).then(|| Repository::named(if is_id { second } else { first }))
}

/// What stands before `worktrees` in the name of a folder that holds some.
fn prefix_of_holder(name: &str) -> Option<&str> {
    match name.strip_suffix(WORKTREES)? {
        "" => Some(""),
        prefix => prefix.strip_suffix(['.', '-', '_']),
    }
}

/// The path from `~`, if it lies in the home folder of some user of some machine.
pub(super) fn from_home(path: &Utf8Path) -> Utf8PathBuf {
    let below = path.ancestors().find(|above| is_home(above)).and_then(|home| path.strip_prefix(home).ok());
    below.map_or_else(|| path.to_owned(), |below| Utf8Path::new("~").join(below))
}

fn is_home(folder: &Utf8Path) -> bool {
    let steps: Vec<&str> = folder.iter().collect();
    matches!(steps[..], ["/", "root"] | [_, "home" | "Users", _])
        || std::env::home_dir().is_some_and(|home| home == folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_layouts_name_their_repository() {
        let shop = Some(Repository::at("/home/dev/shop".into()));
        for (folder, repository) in [
            ("/home/dev/shop/.worktrees/dev/sale/src", &shop),
            ("/home/dev/shop/.tool/worktrees/sale", &shop),
            ("/home/dev/shop.worktrees/sale", &shop),
            ("/home/dev/shop-worktrees/sale", &shop),
            ("/Users/dev/.tool/worktrees/shop/sale", &Some(Repository::named("shop"))),
            ("/Users/dev/.tool-worktrees/shop/sale", &Some(Repository::named("shop"))),
            ("/home/dev/.tool/worktrees/7f3a/shop/src", &Some(Repository::named("shop"))),
            ("/home/dev/code/worktrees", &None),
            ("/home/dev/code/worktrees/src/bin", &None),
            ("/home/dev/shop-sale", &None),
        ] {
            assert_eq!(&repository_of_worktree(folder.into()), repository, "{folder}");
        }
    }
}
