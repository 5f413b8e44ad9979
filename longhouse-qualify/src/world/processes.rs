//! Finds a world's processes by their environment, which follows them through `setsid` and
//! daemonising, as a process group does not.

use std::io;

#[cfg(target_os = "linux")]
use linux as system;
#[cfg(not(target_os = "linux"))]
use ps as system;
use rustix::process::Signal;

/// A live process, as it was seen.
pub(super) struct WorldProcess {
    pid: i32,
    parent: i32,
    /// Tells it from a later process with the same id.
    started: String,
    marked: bool,
}

impl WorldProcess {
    pub(super) fn pid(&self) -> i32 {
        self.pid
    }

    /// Does nothing if it has gone, or cannot be shown to be the same process.
    pub(super) fn signal(&self, signal: Signal) {
        system::signal(self, signal);
    }
}

/// The processes that were started with one of `marks` (`NAME=value`), and their descendants.
pub(super) fn find(marks: &[String]) -> io::Result<Vec<WorldProcess>> {
    Ok(with_descendants(system::all(marks)?, |seen| seen.marked))
}

pub(super) fn with_descendants(all: Vec<WorldProcess>, is_root: impl Fn(&WorldProcess) -> bool) -> Vec<WorldProcess> {
    let (mut found, mut others): (Vec<_>, Vec<_>) = all.into_iter().partition(is_root);
    while let Some(child) = others.iter().position(|other| found.iter().any(|known| known.pid == other.parent)) {
        found.push(others.swap_remove(child));
    }
    found
}

#[cfg(target_os = "linux")]
mod linux {
    use std::{fs, io};

    use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};

    use super::WorldProcess;

    pub(super) fn all(marks: &[String]) -> io::Result<Vec<WorldProcess>> {
        let pids = fs::read_dir("/proc")?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let inspect = |pid| {
            let mut seen = status(pid)?;
            let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
            let mut variables = environment.split(|&byte| byte == 0);
            seen.marked = variables.any(|variable| marks.iter().any(|mark| mark.as_bytes() == variable));
            Some(seen)
        };
        Ok(pids.filter_map(inspect).collect())
    }

    fn status(pid: i32) -> Option<WorldProcess> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        // The fields follow the command's name, which may itself hold spaces and brackets.
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let state = *fields.first()?;
        let parent = fields.get(1)?.parse().ok()?;
        let started = *fields.get(19)?;
        (!matches!(state, "Z" | "X")).then(|| WorldProcess { pid, parent, started: started.to_owned(), marked: false })
    }

    pub(super) fn signal(seen: &WorldProcess, signal: Signal) {
        // The descriptor pins the process, so the check cannot go stale before the signal.
        if let Some(Ok(process)) = Pid::from_raw(seen.pid).map(|pid| pidfd_open(pid, PidfdFlags::empty()))
            && status(seen.pid).is_some_and(|now| now.started == seen.started)
        {
            let _ = pidfd_send_signal(process, signal);
        }
    }
}

/// For macOS, where it is untested.
#[cfg(any(test, not(target_os = "linux")))]
#[cfg_attr(target_os = "linux", expect(dead_code, reason = "built here only to keep it compiling"))]
mod ps {
    use std::io;
    use std::process::Command;

    use rustix::process::{Pid, Signal, kill_process};

    use super::WorldProcess;

    pub(super) fn all(marks: &[String]) -> io::Result<Vec<WorldProcess>> {
        let listing =
            Command::new("/bin/ps").env_clear().args(["-xEww", "-o", "pid=,ppid=,lstart=,command="]).output()?;
        if !listing.status.success() {
            return Err(io::Error::other(String::from_utf8_lossy(&listing.stderr)));
        }
        let inspect = |line: &str| {
            let words: Vec<_> = line.split_whitespace().collect();
            Some(WorldProcess {
                pid: words.first()?.parse().ok()?,
                parent: words.get(1)?.parse().ok()?,
                started: words.get(2..7)?.join(" "),
                marked: words.iter().any(|word| marks.iter().any(|mark| mark == word)),
            })
        };
        Ok(String::from_utf8_lossy(&listing.stdout).lines().filter_map(inspect).collect())
    }

    pub(super) fn signal(seen: &WorldProcess, signal: Signal) {
        let is_same = |now: &WorldProcess| now.pid == seen.pid && now.started == seen.started;
        if let Some(pid) = Pid::from_raw(seen.pid)
            && all(&[]).is_ok_and(|all| all.iter().any(is_same))
        {
            let _ = kill_process(pid, signal);
        }
    }
}
