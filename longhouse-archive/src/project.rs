//! Which project a folder belongs to.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};

/// The name of the repository that holds `folder`, or else of the folder itself.
///
/// A repository in the home folder is someone's dotfiles, and not the project of all that lies below.
pub(crate) fn observe(folder: &Utf8Path) -> Option<String> {
    let home = std::env::home_dir();
    let mut ancestors =
        folder.ancestors().take_while(|above| above.is_absolute() && Some(above.as_std_path()) != home.as_deref());
    let root = ancestors.find(|above| above.join(".git").exists());
    let root = root.map_or_else(|| folder.to_owned(), |root| main_checkout(root).unwrap_or_else(|| root.to_owned()));
    root.file_name().map(str::to_owned)
}

/// The repository that a linked worktree belongs to. A submodule has no `commondir`, and stands alone.
fn main_checkout(worktree: &Utf8Path) -> Option<Utf8PathBuf> {
    let link = fs::read_to_string(worktree.join(".git")).ok()?;
    let own = worktree.join(link.strip_prefix("gitdir:")?.trim());
    let common = own.join(fs::read_to_string(own.join("commondir")).ok()?.trim()).canonicalize_utf8().ok()?;
    match common.file_name()? {
        ".git" | ".bare" => common.parent().map(Utf8Path::to_owned),
        name => Some(common.with_file_name(name.trim_end_matches(".git"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subfolders_and_worktrees_belong_to_their_repository() {
        let temporary = tempfile::tempdir().unwrap();
        let root = Utf8Path::from_path(temporary.path()).unwrap();
        for folder in ["shop/.git/worktrees/fix", "shop/src", "shop-fix"] {
            fs::create_dir_all(root.join(folder)).unwrap();
        }
        fs::write(root.join("shop/.git/worktrees/fix/commondir"), "../..\n").unwrap();
        fs::write(root.join("shop-fix/.git"), format!("gitdir: {root}/shop/.git/worktrees/fix\n")).unwrap();

        let projects =
            ["shop/src", "shop/deleted", "shop-fix", "notes"].map(|folder| observe(&root.join(folder)).unwrap());
        assert_eq!(projects, ["shop", "shop", "shop", "notes"]);
    }
}
