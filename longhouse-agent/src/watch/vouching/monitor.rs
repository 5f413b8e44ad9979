//! Whether anything has changed, by an inotify queue that is read only when that is asked.
//!
//! The watcher's other [events](crate::watch::file_events) come late, through a thread, and may miss a change.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;

use camino::Utf8PathBuf;
use longhouse_core::Registry;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, Event, ReadFlags};
use rustix::io::Errno;

use super::watches::Watches;
use crate::watch::file_events::affects_a_source;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Change {
    None,
    /// A sync may find something.
    Content,
    /// The watches may no longer cover their paths, or events were lost.
    Layout,
}

pub(super) struct Monitor {
    inotify: OwnedFd,
    /// A mount hides files with no event, but shows in a poll of this.
    mounts: File,
    registry: Registry,
    watches: Watches,
    /// The greatest so far.
    change: Change,
}

impl Monitor {
    pub(super) fn new(registry: Registry) -> io::Result<Self> {
        Ok(Self {
            inotify: inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC)?,
            mounts: File::open("/proc/self/mountinfo")?,
            registry,
            watches: Watches::default(),
            change: Change::Layout,
        })
    }

    /// From now on, watches the entries of `folders`, and `paths` themselves. After a failure it must be dropped.
    pub(super) fn watch<'a>(
        &mut self,
        folders: &[Utf8PathBuf],
        paths: impl Iterator<Item = &'a Utf8PathBuf>,
    ) -> io::Result<()> {
        self.change();
        self.change = Change::None;
        self.watches.replace(&self.inotify, folders, paths.collect())
    }

    /// The greatest change that has happened before this call, and has not been forgotten.
    pub(super) fn change(&mut self) -> Change {
        if self.read_events().is_err() || self.have_mounts_changed() {
            self.change = Change::Layout;
        }
        self.change
    }

    /// Only [`watch`](Self::watch) clears a change of the layout.
    pub(super) fn forget_content_changes(&mut self) {
        if self.change() == Change::Content {
            self.change = Change::None;
        }
    }

    fn read_events(&mut self) -> io::Result<()> {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut events = inotify::Reader::new(&self.inotify, &mut buffer);
        loop {
            match events.next() {
                Ok(event) => self.change = self.change.max(self.judge(&event)),
                Err(Errno::AGAIN) => return Ok(()),
                Err(error) => return Err(error.into()),
            }
        }
    }

    fn judge(&self, event: &Event<'_>) -> Change {
        let kind = event.events();
        if self.change == Change::Layout || kind.contains(ReadFlags::QUEUE_OVERFLOW) {
            return Change::Layout;
        }
        let Some(name) = event.file_name().map(|name| OsStr::from_bytes(name.to_bytes())) else {
            return match self.watches.contains(event.wd()) {
                true if kind == ReadFlags::MODIFY => Change::Content,
                true => Change::Layout,
                false => Change::None,
            };
        };
        let Some(folder) = self.watches.folder(event.wd()) else { return Change::None };
        if kind.contains(ReadFlags::ATTRIB) {
            // An entry whose attributes matter has its own watch. Reading a database as root sets its log's owner.
            return Change::None;
        }
        if kind.contains(ReadFlags::MODIFY) {
            // As with a database's log. Asking the providers can be slow, so they are asked only if it matters.
            let affects =
                |listed: &Utf8PathBuf| affects_a_source(&self.registry, &listed.join(&*name.to_string_lossy()));
            let matters = self.change == Change::None && folder.listed_as.iter().any(affects);
            return if matters { Change::Content } else { Change::None };
        }
        if folder.names.contains(name) {
            return Change::Layout;
        }
        match folder.listed_as.first() {
            None => Change::None,
            Some(listed) if kind.contains(ReadFlags::ISDIR) || listed.as_std_path().join(name).is_symlink() => {
                Change::Layout
            }
            Some(_) => Change::Content,
        }
    }

    fn have_mounts_changed(&self) -> bool {
        let at_once = Timespec { tv_sec: 0, tv_nsec: 0 };
        poll(&mut [PollFd::new(&self.mounts, PollFlags::PRI)], Some(&at_once)) != Ok(0)
    }
}
