//! Processes on macOS, through `ps`. Untested there.

use std::io;
use std::process::Command;

use jiff::civil::DateTime;
use rustix::process::{Pid, Signal, kill_process};

use super::Stat;

pub(super) fn boot() -> io::Result<String> {
    Ok(output("/usr/sbin/sysctl", &["-n", "kern.bootsessionuuid"])?.trim().to_owned())
}

pub(super) fn stat(pid: u32) -> io::Result<Option<Stat>> {
    // Asked for one absent process, `ps` fails just as it does when it is broken.
    Ok(all()?.into_iter().find(|stat| stat.pid == pid))
}

pub(super) fn all() -> io::Result<Vec<Stat>> {
    let listing = output("/bin/ps", &["-A", "-o", "pid=,ppid=,pgid=,state=,lstart="])?;
    listing.lines().map(|line| parse(line).ok_or(io::ErrorKind::InvalidData.into())).collect()
}

/// There is no handle on a process here, so the check comes just before the signal.
pub(super) fn signal_if(pid: Pid, signal: Signal, verified: impl Fn() -> bool) -> io::Result<()> {
    if verified() { Ok(kill_process(pid, signal)?) } else { Ok(()) }
}

fn output(program: &str, args: &[&str]) -> io::Result<String> {
    let output = Command::new(program).args(args).env_clear().env("TZ", "UTC").output()?;
    if !output.status.success() {
        return Err(io::Error::other(format!("{program} failed")));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn parse(line: &str) -> Option<Stat> {
    let fields: Vec<_> = line.split_whitespace().collect();
    let [pid, parent, group, state, _weekday, started @ ..] = &fields[..] else { return None };
    let started = DateTime::strptime("%b %d %H:%M:%S %Y", started.join(" ")).ok()?;
    Some(Stat {
        pid: pid.parse().ok()?,
        parent: parent.parse().ok()?,
        group: group.parse().ok()?,
        started: jiff::tz::Offset::UTC.to_timestamp(started).ok()?.as_second().try_into().ok()?,
        exited: state.starts_with('Z'),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_gives_the_start_in_seconds() {
        let stat = parse("  70     1    70 Ss   Fri Jan  2 00:00:05 1970");
        assert_eq!(stat, Some(Stat { pid: 70, parent: 1, group: 70, started: 86_405, exited: false }));
    }
}
