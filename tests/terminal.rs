//! A program on a pseudo-terminal, and what its screen shows.

use std::io::{Read, Write};
use std::num::NonZero;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use pty_process::Size;
use pty_process::blocking::{Pty, open};
use rustix::termios::{LocalModes, tcgetattr};

pub(crate) struct Terminal {
    pty: Arc<Pty>,
    parser: Arc<Mutex<vt100::Parser>>,
    child: Child,
}

impl Terminal {
    /// Starts `command` with only the variables that were set on it.
    pub(crate) fn start(command: &Command, rows: u16, columns: u16) -> Self {
        // Under `nohup` a child would ignore the signal too. One that we catch is reset for it.
        signal_hook::flag::register(signal_hook::consts::SIGHUP, Arc::default()).unwrap();
        let (pty, device) = open().unwrap();
        pty.resize(Size::new(rows, columns)).unwrap();
        let child = pty_process::blocking::Command::new(command.get_program())
            .args(command.get_args())
            .current_dir(command.get_current_dir().unwrap())
            .env_clear()
            .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .env("TERM", "xterm-256color")
            .spawn(device)
            .unwrap();
        let (pty, parser) = (Arc::new(pty), Arc::new(Mutex::new(vt100::Parser::new(cells(rows), cells(columns), 0))));
        thread::spawn({
            let (pty, parser) = (Arc::clone(&pty), Arc::clone(&parser));
            move || {
                let mut bytes = [0; 8192];
                while let Ok(length @ 1..) = (&*pty).read(&mut bytes) {
                    parser.lock().unwrap().process(&bytes[..length]);
                }
            }
        });
        Self { pty, parser, child }
    }

    pub(crate) fn press(&self, keys: &str) {
        (&*self.pty).write_all(keys.as_bytes()).unwrap();
    }

    pub(crate) fn resize(&self, rows: u16, columns: u16) {
        self.parser.lock().unwrap().screen_mut().set_size(cells(rows), cells(columns));
        self.pty.resize(Size::new(rows, columns)).unwrap();
    }

    pub(crate) fn screen(&self) -> String {
        self.parser.lock().unwrap().screen().contents()
    }

    /// Waits for a screen that passes `test`, and returns it.
    #[track_caller]
    pub(crate) fn wait_until(&self, mut test: impl FnMut(&str) -> bool) -> String {
        let deadline = Instant::now() + Duration::from_secs(120);
        loop {
            let screen = self.screen();
            if test(&screen) {
                return screen;
            }
            assert!(Instant::now() < deadline, "gave up at this screen:\n{screen}");
            thread::sleep(Duration::from_millis(10));
        }
    }

    #[track_caller]
    pub(crate) fn wait_for(&self, text: &str) -> String {
        self.wait_until(|screen| screen.contains(text))
    }

    pub(crate) fn is_on_alternate_screen(&self) -> bool {
        self.parser.lock().unwrap().screen().alternate_screen()
    }

    /// Whether a UI has taken the terminal over. Until then, it is the system that echoes keys.
    pub(crate) fn takes_pastes(&self) -> bool {
        self.parser.lock().unwrap().screen().bracketed_paste()
    }

    /// Whether any character on the screen has a colour.
    pub(crate) fn has_colour(&self) -> bool {
        let parser = self.parser.lock().unwrap();
        let (rows, columns) = parser.screen().size();
        let places = (0..rows.get()).flat_map(|row| (0..columns.get()).map(move |column| (row, column)));
        let mut cells = places.filter_map(|(row, column)| parser.screen().cell(row, column));
        cells.any(|cell| [cell.fgcolor(), cell.bgcolor()] != [vt100::Color::Default; 2])
    }

    /// Whether it has the modes that a shell expects: lines, echo, a cursor, and its own screen.
    pub(crate) fn is_as_a_shell_left_it(&self) -> bool {
        let modes = tcgetattr(&*self.pty).unwrap().local_modes;
        let parser = self.parser.lock().unwrap();
        let screen = parser.screen();
        modes.contains(LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG)
            && !(screen.alternate_screen() || screen.bracketed_paste() || screen.hide_cursor())
    }

    /// Does to the program what closing its window does.
    pub(crate) fn hang_up(mut self) {
        self.signal("HUP");
        self.exit_code();
    }

    /// Sends the program a signal, by a name such as `TERM`.
    pub(crate) fn signal(&self, name: &str) {
        let mut kill = Command::new("/bin/sh");
        assert!(kill.args(["-c", "kill -$0 $1", name, &self.child.id().to_string()]).status().unwrap().success());
    }

    #[track_caller]
    pub(crate) fn exit_code(&mut self) -> Option<i32> {
        crate::world::wait_until("the program exits", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }
}

fn cells(count: u16) -> NonZero<u16> {
    NonZero::new(count).unwrap()
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
