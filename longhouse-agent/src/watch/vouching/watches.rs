//! Placing inotify watches so that no change to some paths can go unheard.
//!
//! A path is followed as the kernel would follow it, and each folder on the way is watched for the next name. Each
//! file has a watch of its own, because its folder does not hear of a write through another hard link.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use camino::Utf8PathBuf;
use rustix::fs::inotify::{self, WatchFlags};

/// The kernel follows no more in one path.
const MAX_LINKS: usize = 40;
const WATCH_LIMIT_FILE: &str = "/proc/sys/fs/inotify/max_user_watches";
/// All of a user's programs share that limit, so we take at most one part in this many.
const WATCH_LIMIT_SHARE: usize = 3;

/// The file systems that only this kernel writes to, by their magic numbers.
const LOCAL_FILE_SYSTEMS: [u32; 10] = [
    0x0000_ef53, // ext2, ext3 and ext4
    0x5846_5342, // XFS
    0x9123_683e, // Btrfs
    0x2fc1_2fc1, // ZFS
    0xf2f5_2010, // F2FS
    0xca45_1a4e, // bcachefs
    0x0102_1994, // tmpfs
    0x794c_7630, // OverlayFS
    0x7371_7368, // SquashFS
    0xe0f5_e1e2, // EROFS
];

const ITSELF: WatchFlags = WatchFlags::ATTRIB.union(WatchFlags::MOVE_SELF).union(WatchFlags::DELETE_SELF);
const ENTRIES: WatchFlags = WatchFlags::CREATE.union(WatchFlags::DELETE).union(WatchFlags::MOVE);

/// inotify's number for a watch. A file has the same one under all its names.
type Descriptor = i32;

#[derive(Default)]
pub(super) struct Watches {
    folders: HashMap<Descriptor, Folder>,
    files: HashSet<Descriptor>,
}

/// Why a folder is watched.
#[derive(Default)]
pub(super) struct Folder {
    /// The entries that some path goes through, or would if they existed.
    pub(super) names: HashSet<OsString>,
    /// The paths under which a provider looks at all its entries.
    pub(super) listed_as: Vec<Utf8PathBuf>,
}

impl Watches {
    /// Watches these in place of the earlier ones, or fails if a change to one of them could go unheard.
    pub(super) fn replace(
        &mut self,
        inotify: &OwnedFd,
        folders: &[Utf8PathBuf],
        paths: Vec<&Utf8PathBuf>,
    ) -> io::Result<()> {
        let limit: usize = fs::read_to_string(WATCH_LIMIT_FILE)?.trim().parse().map_err(io::Error::other)?;
        let needed = (folders.len() + paths.len()) * WATCH_LIMIT_SHARE;
        if needed > limit {
            return Err(io::Error::other(format!(
                "fs.inotify.max_user_watches is {limit}, and would have to be {needed}"
            )));
        }
        let mut placer = Placer { inotify, placed: Self::default(), reached: HashMap::new(), devices: HashSet::new() };
        let failure = |path: &Utf8PathBuf, error| io::Error::other(format!("{path} cannot be watched: {error}"));
        for folder in folders {
            placer.list(folder).map_err(|error| failure(folder, error))?;
        }
        for path in paths {
            placer.follow(path.as_std_path(), MAX_LINKS).map_err(|error| failure(path, error))?;
        }
        let earlier = std::mem::replace(self, placer.placed);
        for unused in earlier.folders.into_keys().chain(earlier.files).filter(|watch| !self.contains(*watch)) {
            // This fails if the watch went with its file.
            let _ = inotify::remove_watch(inotify, unused);
        }
        Ok(())
    }

    pub(super) fn contains(&self, watch: Descriptor) -> bool {
        self.files.contains(&watch) || self.folders.contains_key(&watch)
    }

    pub(super) fn folder(&self, watch: Descriptor) -> Option<&Folder> {
        self.folders.get(&watch)
    }
}

struct Placer<'a> {
    inotify: &'a OwnedFd,
    placed: Watches,
    /// The folders that have been followed, by the path that led to each.
    reached: HashMap<PathBuf, Watched>,
    /// Those whose file systems are known to be local.
    devices: HashSet<u64>,
}

/// A file or folder that has a watch.
#[derive(Clone)]
struct Watched {
    /// It has no links in it.
    real_path: PathBuf,
    watch: Descriptor,
    is_folder: bool,
}

impl Placer<'_> {
    /// Watches all the entries of a folder.
    fn list(&mut self, path: &Utf8PathBuf) -> io::Result<()> {
        let Some(folder) = self.follow_to_folder(path.as_std_path(), MAX_LINKS)? else { return Ok(()) };
        let listed_as = &mut self.placed.folders.entry(folder.watch).or_default().listed_as;
        if listed_as.contains(path) {
            return Ok(());
        }
        listed_as.push(path.clone());
        unless_absent(self.add_watch(&folder.real_path, WatchFlags::MODIFY))?;
        // A link that leads nowhere is no source yet, but its target may appear.
        for entry in unless_absent(fs::read_dir(&folder.real_path))?.into_iter().flatten() {
            let entry = entry?;
            if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                self.follow(&entry.path(), MAX_LINKS)?;
            }
        }
        Ok(())
    }

    fn follow_to_folder(&mut self, path: &Path, links_left: usize) -> io::Result<Option<Watched>> {
        if let Some(folder) = self.reached.get(path) {
            return Ok(Some(folder.clone()));
        }
        let folder = self.follow(path, links_left)?.filter(|found| found.is_folder);
        self.reached.extend(folder.clone().map(|folder| (path.to_owned(), folder)));
        Ok(folder)
    }

    /// Watches the way to `path`, as far as it exists, and the file or folder at its end.
    fn follow(&mut self, path: &Path, links_left: usize) -> io::Result<Option<Watched>> {
        if path.is_relative() {
            return Err(io::Error::other("its path is relative"));
        }
        let Some(parent) = path.parent() else { return self.watch(path, &path.metadata()?) };
        let Some(folder) = self.follow_to_folder(parent, links_left)? else { return Ok(None) };
        let Some(name) = path.file_name() else {
            // The path ends in `..`.
            return self.follow_to_folder(folder.real_path.parent().unwrap_or(&folder.real_path), links_left);
        };
        let entry = folder.real_path.join(name);
        let metadata = unless_absent(entry.symlink_metadata())?;
        let found = match &metadata {
            Some(link) if link.is_symlink() => self.follow_link(&folder.real_path, &entry, links_left)?,
            Some(other) => self.watch(&entry, other)?,
            None => None,
        };
        // A file's own watch tells when it is moved or replaced, so the names of all the sources need not be kept.
        if !(found.is_some() && metadata.is_some_and(|file| file.is_file())) {
            self.placed.folders.entry(folder.watch).or_default().names.insert(name.to_owned());
        }
        Ok(found)
    }

    fn follow_link(&mut self, folder: &Path, link: &Path, links_left: usize) -> io::Result<Option<Watched>> {
        let Some(links_left) = links_left.checked_sub(1) else { return Ok(None) };
        let Some(target) = unless_absent(link.read_link())? else { return Ok(None) };
        let found = self.follow(&folder.join(target), links_left)?;
        if let Some(file) = found.as_ref().filter(|found| !found.is_folder) {
            // SQLite keeps a database's log beside the link's target.
            let mut log = file.real_path.clone().into_os_string();
            log.push("-wal");
            self.follow(log.as_ref(), links_left)?;
        }
        Ok(found)
    }

    /// `None` for what is neither a file nor a folder, or has just gone.
    fn watch(&mut self, real_path: &Path, metadata: &Metadata) -> io::Result<Option<Watched>> {
        let is_folder = metadata.is_dir();
        if !is_folder && !metadata.is_file() {
            return Ok(None);
        }
        // Some file systems' numbers do not fit the signed type that they come in.
        if self.devices.insert(metadata.dev())
            && !LOCAL_FILE_SYSTEMS.contains(&(rustix::fs::statfs(real_path)?.f_type as u32))
        {
            return Err(io::Error::other(format!(
                "events can miss writes to the file system of {}",
                real_path.display()
            )));
        }
        let events = ITSELF | if is_folder { ENTRIES } else { WatchFlags::MODIFY };
        let Some(watch) = unless_absent(self.add_watch(real_path, events))? else { return Ok(None) };
        if is_folder {
            self.placed.folders.entry(watch).or_default();
        } else {
            self.placed.files.insert(watch);
        }
        Ok(Some(Watched { real_path: real_path.to_owned(), watch, is_folder }))
    }

    fn add_watch(&self, real_path: &Path, events: WatchFlags) -> io::Result<Descriptor> {
        Ok(inotify::add_watch(self.inotify, real_path, events | WatchFlags::MASK_ADD | WatchFlags::DONT_FOLLOW)?)
    }
}

/// What goes while it is being followed leaves an event in its folder, which is already watched.
fn unless_absent<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        outcome => outcome.map(Some),
    }
}
