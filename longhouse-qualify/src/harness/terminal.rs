//! A person's terminal. Its screen tells when keys can be pressed, and never decides a check.

use std::io::{self, Read, Write};
use std::num::NonZero;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use pty_process::Size;
use pty_process::blocking::{Pty, open};

use super::{CheckError, CheckResult, Harness, ensure};

/// Keys that come before a UI is up may be lost. If none has shown by now, they are typed again.
const RETYPE_AFTER: Duration = Duration::from_secs(3);
/// UIs take an Enter that follows other keys at once for part of a paste.
const BEFORE_ENTER: Duration = Duration::from_millis(300);
const CLEAR_LINE: &str = "\x15";

pub(crate) struct TestTerminal {
    pty: Arc<Pty>,
    screen: Arc<Mutex<vt100::Parser>>,
    client: Mutex<Child>,
}

impl TestTerminal {
    /// Starts `command` with only the variables that were set on it.
    pub(crate) fn start(command: &Command) -> io::Result<Self> {
        let rows = 40;
        let columns = 140;
        let (pty, device) = open().map_err(io::Error::other)?;
        pty.resize(Size::new(rows, columns)).map_err(io::Error::other)?;
        let client = pty_process::blocking::Command::new(command.get_program())
            .args(command.get_args())
            .current_dir(command.get_current_dir().unwrap_or("/".as_ref()))
            .env_clear()
            .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .spawn(device)
            .map_err(io::Error::other)?;
        let pty = Arc::new(pty);
        let screen = Arc::new(Mutex::new(vt100::Parser::new(cells(rows), cells(columns), 0)));
        thread::spawn({
            let pty = Arc::clone(&pty);
            let screen = Arc::clone(&screen);
            move || {
                let mut bytes = [0; 8192];
                while let Ok(length @ 1..) = (&*pty).read(&mut bytes) {
                    lock(&screen).process(&bytes[..length]);
                }
            }
        });
        Ok(Self { pty, screen, client: Mutex::new(client) })
    }

    pub(crate) fn resize(&self, rows: u16, columns: u16) -> io::Result<()> {
        lock(&self.screen).screen_mut().set_size(cells(rows), cells(columns));
        self.pty.resize(Size::new(rows, columns)).map_err(io::Error::other)
    }

    /// Types a short line, once the UI takes keys, and leaves it unsent.
    pub(crate) fn draft(&self, harness: &Harness, line: &str) -> CheckResult {
        let mut typed: Option<Instant> = None;
        let shown = harness.until("the terminal UI to take keys", || {
            self.ensure_open()?;
            let screen = self.screen();
            // Before a UI takes the terminal over, it is the system that echoes.
            if !lock(&self.screen).screen().bracketed_paste() {
                return Ok(None);
            }
            if typed.is_some() && screen.contains(line) {
                return Ok(Some(()));
            }
            if typed.is_none_or(|at| at.elapsed() > RETYPE_AFTER) {
                self.press(&format!("{}{line}", if typed.is_some() { CLEAR_LINE } else { "" }))?;
                typed = Some(Instant::now());
            }
            Ok(None)
        });
        shown.map_err(|error| match error {
            CheckError::Infrastructure(reason) if self.exit_code().is_none() => {
                CheckError::Infrastructure(format!("{reason}; it hangs at: {}", self.screen_tail()))
            }
            error => error,
        })
    }

    pub(crate) fn enter(&self) -> io::Result<()> {
        thread::sleep(BEFORE_ENTER);
        self.press("\r")
    }

    /// `None` while the client runs, and -1 if a signal ended it.
    pub(crate) fn exit_code(&self) -> Option<i32> {
        lock(&self.client).try_wait().ok().flatten().map(|status| status.code().unwrap_or(-1))
    }

    pub(crate) fn ensure_open(&self) -> CheckResult {
        ensure!(self.exit_code().is_none(), "`longhouse` left the terminal: {}", self.screen_tail());
        Ok(())
    }

    pub(crate) fn screen(&self) -> String {
        lock(&self.screen).screen().contents()
    }

    /// The last words on the screen, for an error message.
    pub(crate) fn screen_tail(&self) -> String {
        let screen = self.screen();
        let words: Vec<_> = screen.split_whitespace().collect();
        words[words.len().saturating_sub(50)..].join(" ")
    }

    fn press(&self, keys: &str) -> io::Result<()> {
        (&*self.pty).write_all(keys.as_bytes())
    }
}

/// Kills the client, so that it cannot detach first.
impl Drop for TestTerminal {
    fn drop(&mut self) {
        let mut client = lock(&self.client);
        let _ = client.kill();
        let _ = client.wait();
    }
}

fn cells(count: u16) -> NonZero<u16> {
    NonZero::new(count).unwrap_or(NonZero::<u16>::MIN)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
