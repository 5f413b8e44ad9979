//! Which folders to ask the system to watch.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};

/// How the system's watches work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    /// One watch covers a whole tree, and each takes descriptors, as on macOS. Only the roots are watched.
    Tree,
    /// Each folder takes a watch, as on Linux. A provider's home can also hold whole projects, so only
    /// the folders that discovery looks in are watched.
    Folder,
}

impl Reach {
    pub(super) const NATIVE: Self = if cfg!(target_os = "linux") { Self::Folder } else { Self::Tree };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Target {
    pub(super) is_recursive: bool,
    /// A watch does not outlive a folder that is replaced.
    identity: (u64, Option<SystemTime>),
}

/// The watches that cover the `wanted` folders. For one that does not exist yet, the nearest above it
/// is watched, and never with its subfolders: that may be the home folder.
pub(super) fn targets(wanted: &BTreeSet<Utf8PathBuf>, reach: Reach) -> BTreeMap<Utf8PathBuf, Target> {
    let existing = |folder: &Utf8Path| {
        let found = folder.metadata().ok().filter(|found| found.is_dir())?;
        let is_recursive = reach == Reach::Tree && wanted.contains(folder);
        Some((folder.to_owned(), Target { is_recursive, identity: (found.ino(), found.created().ok()) }))
    };
    let mut targets = BTreeMap::<Utf8PathBuf, Target>::new();
    // A folder sorts before those under it.
    for (folder, target) in wanted.iter().filter_map(|folder| folder.ancestors().find_map(existing)) {
        let root = folder.ancestors().find(|above| targets.get(*above).is_some_and(|above| above.is_recursive));
        // A recursive watch does not go through links.
        let covers = |root: &Utf8Path| !folder.ancestors().take_while(|above| *above != root).any(Utf8Path::is_symlink);
        if !root.is_some_and(covers) {
            targets.insert(folder, target);
        }
    }
    targets
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_takes_one_watch_where_the_system_has_recursive_ones() {
        let temporary = tempfile::tempdir().unwrap();
        let home = Utf8Path::from_path(temporary.path()).unwrap();
        let mut wanted: BTreeSet<_> = (0..300).map(|number| home.join(format!("agent/projects/{number}"))).collect();
        wanted.iter().for_each(|folder| std::fs::create_dir_all(folder).unwrap());
        std::os::unix::fs::symlink(home, home.join("agent/projects/linked")).unwrap();
        let others = ["agent/projects", "agent/projects/7/absent", "agent/projects/linked", "unused/sessions"];
        wanted.extend(others.map(|folder| home.join(folder)));

        let watches = |reach| Vec::from_iter(targets(&wanted, reach).into_iter().map(|(at, it)| (at, it.is_recursive)));
        let roots = [(home.into(), false), (home.join("agent/projects"), true), (home.join(others[2]), true)];
        assert_eq!(watches(Reach::Tree), roots);
        assert_eq!(watches(Reach::Folder).iter().filter(|(_, is_recursive)| !is_recursive).count(), 303);
    }
}
