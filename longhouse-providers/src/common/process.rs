//! Asking a provider's CLI a question, where it may be absent, hang, or never stop talking.

use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};

/// How much of each output stream is kept. The rest is read and dropped.
const MAX_OUTPUT_BYTES: u64 = 4 << 20;

const POLL: Duration = Duration::from_millis(2);

/// How long to wait for a stream's end after the exit. A grandchild may hold it open for ever.
const GRACE: Duration = Duration::from_millis(250);

/// The first program of this name in a `PATH`.
pub(crate) fn find(name: &str, search_path: &str) -> Option<Utf8PathBuf> {
    search_path.split(':').map(|folder| Utf8Path::new(folder).join(name)).find(|path| is_program(path))
}

/// Whether this is an executable file. A relative path is not, so that the current folder cannot supply a program.
pub(crate) fn is_program(path: &Utf8Path) -> bool {
    path.is_absolute() && path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// Runs a command with no input, and returns what it printed if it succeeded.
///
/// At the deadline the child is killed, and no other process. An error reads well after the
/// program's name.
pub(crate) fn output(command: &mut Command, deadline: Duration) -> io::Result<String> {
    let spawned = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.map_err(|error| io::Error::new(error.kind(), format!("could not be started: {error}")))?;
    let stdout = child.stdout.take().map(listen);
    let stderr = child.stderr.take().map(listen);
    let status = wait(&mut child, deadline)?;
    if status.success() {
        return Ok(collect(stdout));
    }
    let complaint = collect(stderr);
    let last_line = complaint.lines().map(str::trim).rfind(|line| !line.is_empty()).unwrap_or("no message");
    Err(io::Error::other(format!("failed ({status}): {}", &last_line[..last_line.floor_char_boundary(200)])))
}

fn wait(child: &mut Child, deadline: Duration) -> io::Result<ExitStatus> {
    let started = Instant::now();
    while started.elapsed() < deadline {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        thread::sleep(POLL);
    }
    // It has not been reaped, so its id cannot have passed to another process.
    child.kill()?;
    child.wait()?;
    Err(io::Error::new(io::ErrorKind::TimedOut, format!("did not finish within {deadline:?}")))
}

/// Drains a stream on a thread of its own, so that a full pipe never blocks the child.
fn listen(mut stream: impl Read + Send + 'static) -> Receiver<Vec<u8>> {
    let (sender, pieces) = mpsc::channel();
    thread::spawn(move || {
        let mut kept = stream.by_ref().take(MAX_OUTPUT_BYTES);
        let mut buffer = [0; 8192];
        while let Ok(length @ 1..) = kept.read(&mut buffer)
            && sender.send(buffer[..length].to_vec()).is_ok()
        {}
        drop(sender);
        io::copy(&mut stream, &mut io::sink())
    });
    pieces
}

fn collect(pieces: Option<Receiver<Vec<u8>>>) -> String {
    let until = Instant::now() + GRACE;
    let next = || pieces.as_ref()?.recv_timeout(until.saturating_duration_since(Instant::now())).ok();
    String::from_utf8_lossy(&std::iter::from_fn(next).collect::<Vec<_>>().concat()).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, seconds: f32) -> io::Result<String> {
        output(Command::new("/bin/sh").args(["-c", script]), Duration::from_secs_f32(seconds))
    }

    #[test]
    fn a_failure_gives_the_last_complaint() {
        let error = shell("echo out; echo first >&2; echo second >&2; exit 3", 30.0).unwrap_err();
        assert_eq!(error.to_string(), "failed (exit status: 3): second");
    }

    #[test]
    fn a_hung_program_is_ended() {
        let started = Instant::now();
        assert_eq!(shell("exec sleep 60", 0.05).unwrap_err().kind(), io::ErrorKind::TimedOut);
        assert!(started.elapsed() < Duration::from_secs(30));
    }

    #[test]
    fn a_flood_is_cut_short() {
        assert_eq!(shell("head -c 6000000 /dev/zero", 30.0).unwrap().len() as u64, MAX_OUTPUT_BYTES);
    }

    #[test]
    fn a_grandchild_that_holds_the_pipe_is_not_waited_for() {
        assert_eq!(shell("echo 1.2; (sleep 5; echo late) &", 30.0).unwrap(), "1.2\n");
    }

    #[test]
    fn only_executables_in_absolute_folders_are_found() {
        assert_eq!(find("sh", ".::/nowhere:/bin").unwrap(), "/bin/sh");
        assert_eq!(find("passwd", "/etc"), None);
    }
}
