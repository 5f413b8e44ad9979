//! `thread-writer-locks/<id>.lock`, which a Codex process holds while it has that thread loaded.
//!
//! Taking a lock to test it could make Codex fail, so the kernel's list is read instead. Only
//! Linux has one.

use std::fs;
use std::os::unix::fs::MetadataExt;

use camino::Utf8Path;
use longhouse_control::ProcessIdentity;
use longhouse_core::NativeId;

/// Each loaded thread, and the process that has it.
pub(super) fn held(root: &Utf8Path) -> Vec<(NativeId, ProcessIdentity)> {
    let files: Vec<_> = root.join("thread-writer-locks").read_dir_utf8().into_iter().flatten().flatten().collect();
    let table = if files.is_empty() { String::new() } else { fs::read_to_string("/proc/locks").unwrap_or_default() };
    let locks: Vec<_> = table.lines().filter_map(holder_and_inode).collect();
    let holder = |entry: &camino::Utf8DirEntry| {
        let thread = entry.file_name().strip_suffix(".lock")?;
        let file = entry.metadata().ok()?;
        let (pid, _) = locks.iter().find(|(pid, inode)| *inode == file.ino() && has_open(*pid, &file))?;
        Some((NativeId::new(thread), ProcessIdentity::of(*pid).ok()?))
    };
    files.iter().filter_map(holder).collect()
}

/// Reads `21: FLOCK  ADVISORY  WRITE 25 fe:00:10403913 0 EOF`. A waiter's line has `->` second.
fn holder_and_inode(line: &str) -> Option<(u32, u64)> {
    let [_, "FLOCK", _, "WRITE", pid, file, ..] = line.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    Some((pid.parse().ok()?, file.rsplit(':').next()?.parse().ok()?))
}

/// On btrfs and overlays the list's device is not the file's, so the inode alone proves nothing.
fn has_open(pid: u32, file: &fs::Metadata) -> bool {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    let mut open = descriptors.filter_map(|descriptor| fs::metadata(descriptor.path()).ok());
    open.any(|open| (open.dev(), open.ino()) == (file.dev(), file.ino()))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_lock_file_counts_only_while_it_is_locked() {
        let home = tempfile::tempdir().unwrap();
        let root = Utf8Path::from_path(home.path()).unwrap();
        fs::create_dir(root.join("thread-writer-locks")).unwrap();
        let file = fs::File::create(root.join("thread-writer-locks/t.lock")).unwrap();
        assert_eq!(held(root), []);
        file.lock().unwrap();
        assert_eq!(held(root), [(NativeId::new("t"), ProcessIdentity::of(std::process::id()).unwrap())]);
        file.unlock().unwrap();
        assert_eq!(held(root), []);
    }
}
