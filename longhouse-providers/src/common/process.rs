//! Finding and running a provider's CLI, which may be absent, hang, or print without end.

use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};

/// How much of each output stream is kept. The rest is read and dropped.
const MAX_OUTPUT_BYTES: u64 = 4 << 20;

const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// How long to wait for a stream's end after the exit. A grandchild may hold it open for ever.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(250);

/// The first program of this name in a `PATH`.
pub fn find(name: &str, search_path: &str) -> Option<Utf8PathBuf> {
    search_path.split(':').map(|folder| Utf8Path::new(folder).join(name)).find(|path| is_program(path))
}

/// Whether this is an executable file. A relative path is not, so that the current folder cannot supply a program.
pub fn is_program(path: &Utf8Path) -> bool {
    path.is_absolute() && path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// Runs a command with no input, and returns the first 4 MiB of its standard output if it succeeded.
///
/// After `timeout` the child is killed, and no other process. An error's message has no subject, as in
/// "did not finish within 10s": put the program's name before it.
pub fn output(command: &mut Command, timeout: Duration) -> io::Result<String> {
    let spawned = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.map_err(|error| io::Error::new(error.kind(), format!("could not be started: {error}")))?;
    let stdout = child.stdout.take().map(drain);
    let stderr = child.stderr.take().map(drain);
    let status = wait(&mut child, timeout)?;
    if status.success() {
        return Ok(collect(stdout));
    }
    let message = collect(stderr);
    let last_line = message.lines().map(str::trim).rfind(|line| !line.is_empty()).unwrap_or("no message");
    Err(io::Error::other(format!("failed ({status}): {}", &last_line[..last_line.floor_char_boundary(200)])))
}

fn wait(child: &mut Child, timeout: Duration) -> io::Result<ExitStatus> {
    let started = Instant::now();
    while started.elapsed() < timeout {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        thread::sleep(POLL_INTERVAL);
    }
    // It has not been reaped, so its id cannot have passed to another process.
    child.kill()?;
    child.wait()?;
    Err(io::Error::new(io::ErrorKind::TimedOut, format!("did not finish within {timeout:?}")))
}

/// Drains a stream on a thread of its own, so that a full pipe never blocks the child.
fn drain(mut stream: impl Read + Send + 'static) -> Receiver<Vec<u8>> {
    let (sender, chunks) = mpsc::channel();
    thread::spawn(move || {
        let mut kept = stream.by_ref().take(MAX_OUTPUT_BYTES);
        let mut buffer = [0; 8192];
        while let Ok(length @ 1..) = kept.read(&mut buffer) {
            if sender.send(buffer[..length].to_vec()).is_err() {
                break;
            }
        }
        drop(sender);
        io::copy(&mut stream, &mut io::sink())
    });
    chunks
}

fn collect(chunks: Option<Receiver<Vec<u8>>>) -> String {
    let Some(chunks) = chunks else { return String::new() };
    let deadline = Instant::now() + DRAIN_TIMEOUT;
    let mut bytes = Vec::new();
    while let Ok(chunk) = chunks.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
        bytes.extend(chunk);
    }
    String::from_utf8_lossy(&bytes).into_owned()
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
