//! Processes on macOS, as its kernel reports them. This has been type-checked, and never run.

use std::io;

use libproc::bsd_info::BSDInfo;
use libproc::proc_pid::pidinfo;
use libproc::processes::{ProcFilter, pids_by_type};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use sysctl::{Ctl, Sysctl};

use super::Stat;

/// `SSTOP` and `SZOMB` of `<sys/proc.h>`.
const STOPPED: u32 = 4;
const ZOMBIE: u32 = 5;

/// With this argument, `proc_pidinfo` also finds a process that has exited and is not yet reaped.
const WITH_ZOMBIES: u64 = 1;

pub(super) fn boot() -> io::Result<String> {
    Ctl::new("kern.bootsessionuuid").and_then(|name| name.value_string()).map_err(io::Error::other)
}

pub(super) fn stat(pid: u32) -> io::Result<Option<Stat>> {
    let Some(id) = i32::try_from(pid).ok().and_then(Pid::from_raw) else { return Ok(None) };
    match pidinfo::<BSDInfo>(id.as_raw_pid(), WITH_ZOMBIES) {
        Ok(info) => Ok(Some(Stat {
            pid,
            parent: info.pbi_ppid,
            group: info.pbi_pgid,
            started: info.pbi_start_tvsec,
            exited: info.pbi_status == ZOMBIE,
            stopped: info.pbi_status == STOPPED,
        })),
        // Another user's process is not described either, so a failure proves nothing by itself.
        Err(_) if test_kill_process(id) == Err(Errno::SRCH) => Ok(None),
        Err(cause) => Err(io::Error::other(cause)),
    }
}

pub(super) fn all() -> io::Result<Vec<Stat>> {
    Ok(pids_by_type(ProcFilter::All)?.into_iter().filter_map(|pid| stat(pid).ok()?).collect())
}

/// A process's terminal is not looked up here.
pub(super) fn terminal_location(_pid: u32) -> Option<String> {
    None
}

/// There is no handle on a process here, so the check comes just before the signal.
pub(super) fn signal_if(pid: Pid, signal: Signal, verified: impl Fn() -> bool) -> io::Result<()> {
    if verified() { Ok(kill_process(pid, signal)?) } else { Ok(()) }
}
