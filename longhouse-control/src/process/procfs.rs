//! Processes on Linux.

use std::{fs, io};

use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, Signal, kill_process, pidfd_open, pidfd_send_signal, test_kill_process};

use super::Stat;

pub(super) fn boot() -> io::Result<String> {
    Ok(fs::read_to_string("/proc/sys/kernel/random/boot_id")?.trim().to_owned())
}

pub(super) fn stat(pid: u32) -> io::Result<Option<Stat>> {
    match fs::read(format!("/proc/{pid}/stat")) {
        Ok(line) => parse(pid, &String::from_utf8_lossy(&line)).map(Some).ok_or(io::ErrorKind::InvalidData.into()),
        // `/proc` can hide a process, so its absence there proves nothing by itself.
        Err(error) => match i32::try_from(pid).ok().and_then(Pid::from_raw).map(test_kill_process) {
            None | Some(Err(Errno::SRCH)) => Ok(None),
            _ => Err(error),
        },
    }
}

pub(super) fn all() -> io::Result<Vec<Stat>> {
    let pids = fs::read_dir("/proc")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    Ok(pids.filter_map(|pid| stat(pid).ok()?).collect())
}

/// The pidfd is opened before the check, so the signal cannot reach a later holder of the id.
pub(super) fn signal_if(pid: Pid, signal: Signal, verified: impl Fn() -> bool) -> io::Result<()> {
    match pidfd_open(pid, PidfdFlags::empty()) {
        Ok(handle) if verified() => Ok(pidfd_send_signal(handle, signal)?),
        Err(Errno::NOSYS | Errno::PERM) if verified() => Ok(kill_process(pid, signal)?),
        _ => Ok(()),
    }
}

pub(super) fn terminal_location(pid: u32) -> Option<String> {
    let device = fs::read_link(format!("/proc/{pid}/fd/0")).ok()?.into_os_string().into_string().ok()?;
    if !device.starts_with("/dev/pts/") && !device.starts_with("/dev/tty") {
        return None;
    }
    Some(match tmux_pane(pid) {
        Some(pane) => format!("{device}, tmux pane {pane}"),
        None => device,
    })
}

/// A terminal that was opened from within tmux inherits the variable too. So it counts only if tmux started the
/// leader of the process's session.
fn tmux_pane(pid: u32) -> Option<String> {
    let leader = rustix::process::getsid(Some(Pid::from_raw(pid.try_into().ok()?)?)).ok()?.as_raw_pid();
    let server = stat(leader.try_into().ok()?).ok()??.parent;
    if !fs::read(format!("/proc/{server}/comm")).ok()?.starts_with(b"tmux") {
        return None;
    }
    let variables = fs::read(format!("/proc/{pid}/environ")).ok()?;
    let number = variables.split(|byte| *byte == 0).find_map(|variable| variable.strip_prefix(b"TMUX_PANE=%"))?;
    Some(format!("%{}", str::from_utf8(number).ok()?.parse::<u32>().ok()?))
}

fn parse(pid: u32, line: &str) -> Option<Stat> {
    // The name before these fields can hold spaces and brackets.
    let fields: Vec<_> = line.rsplit_once(')')?.1.split_whitespace().collect();
    Some(Stat {
        pid,
        exited: matches!(*fields.first()?, "Z" | "X"),
        stopped: fields[0] == "T",
        parent: fields.get(1)?.parse().ok()?,
        group: fields.get(2)?.parse().ok()?,
        started: fields.get(19)?.parse().ok()?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_forge_the_fields() {
        let line = "7 (a) Z 9 9) S 1 7 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 4242 0";
        assert_eq!(
            parse(7, line),
            Some(Stat { pid: 7, parent: 1, group: 7, started: 4242, exited: false, stopped: false })
        );
    }
}
