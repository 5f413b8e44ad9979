//! The terminal UI. When the person quits it the run ends; any other exit only loses the view.

use std::time::{Duration, Instant};

use longhouse_control::{Key, Program, Result, Run};
use longhouse_core::control::End;
use tokio::sync::watch;

/// How long the UI may take to exit after the key that told it to.
const EXIT_DELAY: Duration = Duration::from_secs(10);

/// Typed alone, each of these quits.
const QUIT_WORDS: [&str; 3] = ["exit", "quit", ":q"];
const MAX_LINE_BYTES: usize = 32;

pub(super) struct Ui {
    attach: Program,
}

impl Ui {
    pub(super) fn new(attach: Program) -> Self {
        Self { attach }
    }

    pub(super) fn open(&self, run: &Run) -> Result<()> {
        let session = run.bound().map(|session| format!("--session={session}"));
        let terminal = run.spawn_terminal(&self.attach.clone().args(session))?;
        let (pressed, keys) = watch::channel(Keys::default());
        terminal.on_key(move |key| pressed.send_modify(|keys| keys.press(key)));
        let run = run.clone();
        let process = terminal.process().clone();
        tokio::spawn(async move {
            if process.exited().await == 0 && keys.borrow().quit_at.is_some_and(|at| at.elapsed() < EXIT_DELAY) {
                run.end(End::Exited { code: 0 });
            }
        });
        Ok(())
    }
}

/// The UI also exits with status 0 on SIGTERM and SIGHUP, so only the keys tell that the person quit.
#[derive(Default)]
struct Keys {
    /// The start of what was typed since the last Enter.
    line: String,
    in_palette: bool,
    after_leader: bool,
    /// When the last key was pressed, if it was one that can quit.
    quit_at: Option<Instant>,
}

impl Keys {
    fn press(&mut self, key: Key) {
        let can_quit = match key {
            Key::Ctrl('c' | 'd') => true,
            Key::Char('q') => self.after_leader,
            Key::Enter => self.in_palette || self.line.starts_with('/') || QUIT_WORDS.contains(&self.line.trim()),
            _ => false,
        };
        self.quit_at = can_quit.then(Instant::now);
        self.after_leader = key == Key::Ctrl('x');
        match key {
            Key::Ctrl('p') => self.in_palette = true,
            Key::Escape => self.in_palette = false,
            Key::Enter | Key::Ctrl('c' | 'u') => {
                self.line = String::new();
                self.in_palette = false;
            }
            Key::Backspace if self.line.len() < MAX_LINE_BYTES => drop(self.line.pop()),
            Key::Char(typed) | Key::Pasted(typed) if self.line.len() < MAX_LINE_BYTES => self.line.push(typed),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn can_quit(typed: &str) -> bool {
        let mut keys = Keys::default();
        for typed in typed.chars() {
            keys.press(match typed {
                '\r' => Key::Enter,
                '\x01'..='\x1a' => Key::Ctrl(char::from(typed as u8 + b'a' - 1)),
                _ => Key::Char(typed),
            });
        }
        keys.quit_at.is_some()
    }

    #[test]
    fn only_the_keys_that_quit_make_an_exit_the_persons() {
        for typed in ["\x03", "draft\x03\x03", "\x04", "\x18q", "hello\r/exit\r", "exit\r", "\x10exit the app\r"] {
            assert!(can_quit(typed), "{typed:?}");
        }
        for typed in ["", "fix it\r", "q", "\x03more", "/exit", "\x18n"] {
            assert!(!can_quit(typed), "{typed:?}");
        }
    }
}
