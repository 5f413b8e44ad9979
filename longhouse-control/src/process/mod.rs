//! Exact process identity. Nothing here signals a bare process id.

#[cfg(target_os = "macos")]
mod macos;
#[cfg(target_os = "linux")]
mod procfs;

use std::io;
use std::slice::from_ref;
use std::sync::OnceLock;
use std::time::Duration;

use rustix::process::{Pid, Signal};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

#[cfg(target_os = "macos")]
use self::macos as system;
#[cfg(target_os = "linux")]
use self::procfs as system;

/// How long a process has to end by itself before it is killed.
const GRACE: Duration = Duration::from_secs(5);

/// One process, told apart from any other that has had or will have its id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct ProcessIdentity {
    /// The boot of the machine that it ran in.
    pub boot: String,
    /// Its id.
    pub pid: u32,
    /// When it started: on Linux in clock ticks since the boot, and elsewhere in seconds since 1970.
    pub started: u64,
}

/// Whether a process runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Liveness {
    /// It is running.
    Alive,
    /// It has exited.
    Gone,
    /// The check could not be made.
    Unknown,
}

/// What the system says of a process.
#[derive(Debug, PartialEq, Eq)]
struct Stat {
    pid: u32,
    parent: u32,
    group: u32,
    started: u64,
    exited: bool,
    stopped: bool,
}

/// The id of this boot, which no process outlives.
fn boot() -> io::Result<&'static str> {
    static BOOT: OnceLock<String> = OnceLock::new();
    match BOOT.get() {
        Some(boot) => Ok(boot),
        None => system::boot().map(|boot| BOOT.get_or_init(|| boot).as_str()),
    }
}

impl ProcessIdentity {
    /// The process that has this id now.
    pub fn of(pid: u32) -> io::Result<Self> {
        let stat = system::stat(pid)?.ok_or(io::ErrorKind::NotFound)?;
        Ok(Self { boot: boot()?.to_owned(), pid, started: stat.started })
    }

    /// Whether this process still runs. Another that has reused its id does not count.
    pub fn liveness(&self) -> Liveness {
        match (boot(), system::stat(self.pid)) {
            (Ok(boot), _) if boot != self.boot => Liveness::Gone,
            (Ok(_), Ok(Some(stat))) if stat.started == self.started && !stat.exited => Liveness::Alive,
            (Ok(_), Ok(_)) => Liveness::Gone,
            _ => Liveness::Unknown,
        }
    }

    /// Whether this very process is suspended, as by SIGSTOP or Ctrl-Z. It answers nothing until it is continued.
    pub fn is_stopped(&self) -> bool {
        let is_stopped = |stat: Stat| stat.started == self.started && stat.stopped;
        boot().is_ok_and(|boot| boot == self.boot) && system::stat(self.pid).ok().flatten().is_some_and(is_stopped)
    }

    /// Tells a person that it is stopped and how to continue it, if it is. `role` is what it is to the session.
    pub fn stopped_note(&self, role: &str) -> Option<String> {
        let pid = self.pid;
        self.is_stopped().then(|| format!("{role}, process {pid}, is stopped; `kill -CONT {pid}` lets it go on"))
    }

    /// Where a person finds its terminal, such as `/dev/pts/3, tmux pane %7`. `None` if it has none, or that is unknown.
    pub fn terminal_location(&self) -> Option<String> {
        system::terminal_location(self.pid).filter(|_| self.liveness() == Liveness::Alive)
    }

    /// Signals it if it is verified to be alive.
    fn signal(&self, signal: Signal) {
        if let Some(pid) = i32::try_from(self.pid).ok().and_then(Pid::from_raw) {
            // Callers judge by whether the process goes, so a failure needs no report of its own.
            system::signal_if(pid, signal, || self.liveness() == Liveness::Alive).ok();
        }
    }

    /// Asks it to stop, as Ctrl-C does.
    pub(crate) fn interrupt(&self) {
        self.signal(Signal::INT);
    }

    /// Its children and theirs, whatever groups they are in.
    pub(crate) fn descendants(&self) -> Vec<Self> {
        let all = system::all().unwrap_or_default().into_iter();
        let below =
            all.filter(|stat| stat.started >= self.started && ancestors_up_to(stat.pid, from_ref(self)).is_some());
        below.map(|stat| Self { boot: self.boot.clone(), pid: stat.pid, started: stat.started }).collect()
    }

    /// The members of the process group that it leads.
    ///
    /// A group's id is free again once the group is empty, so ask only while the leader is verified
    /// to be alive, or straight after it or the group's other members have gone.
    pub(crate) fn group(&self) -> Vec<Self> {
        let all = system::all().unwrap_or_default();
        if all.iter().any(|stat| stat.pid == self.pid && stat.started != self.started) {
            return Vec::new();
        }
        let members = all.into_iter().filter(|stat| stat.group == self.pid && stat.started >= self.started);
        members.map(|stat| Self { boot: self.boot.clone(), pid: stat.pid, started: stat.started }).collect()
    }
}

/// Alive if any is, and gone only if all are.
pub(crate) fn liveness_of(processes: &[ProcessIdentity]) -> Liveness {
    let each: Vec<_> = processes.iter().map(ProcessIdentity::liveness).collect();
    [Liveness::Alive, Liveness::Unknown].into_iter().find(|state| each.contains(state)).unwrap_or(Liveness::Gone)
}

/// The ids from the parent of `pid` up to one of `roots`, if it descends from one.
pub(crate) fn ancestors_up_to(pid: u32, roots: &[ProcessIdentity]) -> Option<Vec<u32>> {
    let stat = |pid| system::stat(pid).ok().flatten();
    let mut ancestors = Vec::new();
    for ancestor in std::iter::successors(stat(pid), |child| stat(child.parent)).skip(1).take(64) {
        ancestors.push(ancestor.pid);
        if roots.iter().any(|root| (root.pid, root.started) == (ancestor.pid, ancestor.started)) {
            return Some(ancestors);
        }
    }
    None
}

/// Ends the processes that can be verified, and the groups that they lead. Returns whether all are gone.
pub(crate) async fn end_all(leaders: &[ProcessIdentity]) -> bool {
    let mut groups: Vec<_> = leaders.iter().filter(|leader| leader.liveness() == Liveness::Alive).collect();
    let mut all = leaders.to_vec();
    for signal in [Signal::TERM, Signal::KILL] {
        let deadline = Instant::now() + GRACE;
        // A process can start another between the listing and the signal, so repeat until none is found.
        while Instant::now() < deadline {
            groups.retain(|leader| {
                let members = leader.group();
                all.retain(|known| !members.contains(known));
                all.extend_from_slice(&members);
                !members.is_empty()
            });
            if liveness_of(&all) == Liveness::Gone {
                return true;
            }
            for process in all.iter() {
                process.signal(signal);
            }
            // A stopped process handles no signal until it runs again.
            all.iter().filter(|process| process.is_stopped()).for_each(|process| process.signal(Signal::CONT));
            while Instant::now() < deadline && liveness_of(&all) != Liveness::Gone {
                sleep(Duration::from_millis(10)).await;
            }
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::os::unix::process::{CommandExt, ExitStatusExt};
    use std::process::{Command, Stdio};

    use super::*;

    #[tokio::test]
    async fn only_the_very_process_is_signalled() {
        let mut child = Command::new("sleep").arg("600").spawn().unwrap();
        let real = ProcessIdentity::of(child.id()).unwrap();
        let earlier = ProcessIdentity { started: real.started - 1, ..real.clone() };
        let other_boot = ProcessIdentity { boot: "another".into(), ..real.clone() };
        for impostor in [earlier, other_boot] {
            assert_eq!(impostor.liveness(), Liveness::Gone);
            impostor.signal(Signal::KILL);
        }
        assert_eq!(real.liveness(), Liveness::Alive);
        assert!(end_all(std::slice::from_ref(&real)).await, "an unreaped child counts as gone");
        assert_eq!(child.wait().unwrap().signal(), Some(Signal::TERM.as_raw()));
    }

    /// Ends a shell's group once it says `ready`. Its next line is the id of the process to look for.
    async fn survivor_of(script: &str) -> Option<ProcessIdentity> {
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0);
        let mut shell = shell.spawn().unwrap();
        let mut said = BufReader::new(shell.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert_eq!(said.next().unwrap(), "ready");

        assert!(end_all(&[ProcessIdentity::of(shell.id()).unwrap()]).await);
        let named = ProcessIdentity::of(said.next().unwrap().parse().unwrap());
        let left = named.ok().filter(|named| named.liveness() != Liveness::Gone);
        if let Some(left) = &left {
            left.signal(Signal::KILL);
        }
        shell.wait().unwrap();
        left
    }

    #[tokio::test]
    async fn a_process_that_joins_the_group_as_it_is_ended_goes_too() {
        assert_eq!(survivor_of("trap 'sleep 600 & echo $!; exit' TERM; echo ready; read never").await, None);
    }

    #[tokio::test]
    #[cfg(target_os = "linux")]
    async fn a_process_that_leaves_the_group_as_it_is_ended_goes_too() {
        let script = r#"sh -c 'trap "echo $$; exec setsid sleep 600" TERM; echo ready; read never'; exit"#;
        assert_eq!(survivor_of(script).await, None);
    }
}
