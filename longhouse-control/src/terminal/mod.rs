//! The pseudo-terminal of a provider's UI. A person's terminal is only a viewer of it.

mod keys;
mod screen;

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pty_process::{OwnedReadPty, OwnedWritePty, Pty};
use rustix::termios::{Winsize, tcsetwinsize};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::{mpsc, watch};
use tokio::time::{sleep, timeout};

pub use self::keys::Key;
pub(crate) use self::keys::KeyDecoder;
pub(crate) use self::screen::RESET;
use self::screen::Screen;
use crate::{Process, lock};

/// How much of a UI's first output is kept for the terminal that launched it.
const MAX_OPENING_BYTES: usize = 256 << 10;

/// How long a slow viewer may hold up the provider before it misses output.
const VIEWER_PATIENCE: Duration = Duration::from_secs(2);

/// How long output is read after the exit. A child of the UI may keep the terminal open for ever.
const LAST_OUTPUT: Duration = Duration::from_millis(250);

/// The size of a terminal, in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    /// Its height.
    pub rows: u16,
    /// Its width.
    pub columns: u16,
}

impl Size {
    /// The size that a detached session draws for.
    pub const DEFAULT: Self = Self { rows: 40, columns: 120 };

    /// The size of the terminal on standard input, if that is one.
    pub fn of_stdin() -> Option<Self> {
        let size = rustix::termios::tcgetwinsize(io::stdin()).ok()?;
        let known = size.ws_row > 0 && size.ws_col > 0;
        Some(if known { Self { rows: size.ws_row, columns: size.ws_col } } else { Self::DEFAULT })
    }
}

/// Why an attachment is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Departure {
    /// The person left. The session goes on.
    Detached,
    /// Another terminal attached. The session goes on there.
    Displaced,
    /// The terminal UI ended with this status.
    Exited(i32),
    /// The supervisor, or the person's terminal, went away.
    Lost,
}

/// A provider's terminal UI, on a pseudo-terminal that the supervisor owns.
#[derive(Clone)]
pub struct Terminal(Arc<Shared>);

type KeyListener = Box<dyn Fn(Key) + Send>;

struct Shared {
    process: Process,
    master: OwnedFd,
    input: tokio::sync::Mutex<OwnedWritePty>,
    listener: Mutex<Option<KeyListener>>,
    view: Mutex<View>,
    closed: watch::Sender<bool>,
}

struct View {
    screen: Screen,
    /// The exact output so far, while a terminal is expected. It holds the UI's questions to the
    /// terminal, which a redraw would lose.
    opening: Option<Vec<u8>>,
    viewer: Option<mpsc::Sender<Vec<u8>>>,
}

/// The only way to type into a [`Terminal`]. While it is held, the person's keys wait.
pub struct Keyboard<'a>(tokio::sync::MutexGuard<'a, OwnedWritePty>);

impl Keyboard<'_> {
    /// Writes bytes as if they were typed. After an error, some of them may have arrived.
    pub async fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes).await
    }
}

impl Terminal {
    pub(crate) fn start(pty: Pty, process: Process, size: Size, expected: bool) -> io::Result<Self> {
        let master = pty.as_fd().try_clone_to_owned()?;
        let (output, input) = pty.into_split();
        let view = View { screen: Screen::new(size), opening: expected.then(Vec::new), viewer: None };
        let terminal = Self(Arc::new(Shared {
            process,
            master,
            input: input.into(),
            listener: Mutex::default(),
            view: view.into(),
            closed: watch::Sender::new(false),
        }));
        tokio::spawn(terminal.clone().pump(output));
        Ok(terminal)
    }

    /// The UI's process.
    pub fn process(&self) -> &Process {
        &self.0.process
    }

    /// Takes the keyboard.
    pub async fn keyboard(&self) -> Keyboard<'_> {
        Keyboard(self.0.input.lock().await)
    }

    /// Has `listener` told of each key of the person's, just before the UI gets it.
    pub fn on_key(&self, listener: impl Fn(Key) + Send + 'static) {
        *lock(&self.0.listener) = Some(Box::new(listener));
    }

    /// Whether the UI has switched bracketed paste on.
    pub fn takes_pastes(&self) -> bool {
        lock(&self.0.view).screen.takes_pastes()
    }

    /// The text on the screen. It may explain a failure; it is never evidence of a phase or a delivery.
    pub fn text(&self) -> String {
        lock(&self.0.view).screen.text()
    }

    /// Whether a person's terminal shows it.
    pub fn is_attached(&self) -> bool {
        lock(&self.0.view).viewer.as_ref().is_some_and(|viewer| !viewer.is_closed())
    }

    pub(crate) fn awaits_first_viewer(&self) -> bool {
        lock(&self.0.view).opening.is_some()
    }

    pub(crate) fn is_closed(&self) -> bool {
        *self.0.closed.borrow()
    }

    /// Waits until the UI has exited and its output has been read.
    pub(crate) async fn closed(&self) {
        self.0.closed.subscribe().wait_for(|closed| *closed).await.ok();
    }

    /// Makes the caller the one viewer. The output ends with the UI, or when another viewer comes.
    pub(crate) fn attach(&self, size: Size) -> mpsc::Receiver<Vec<u8>> {
        self.resize(size);
        let (sender, output) = mpsc::channel(32);
        let mut view = lock(&self.0.view);
        let opening = view.opening.take().filter(|opening| opening.len() <= MAX_OPENING_BYTES);
        sender.try_send(opening.unwrap_or_else(|| view.screen.redraw())).ok();
        view.viewer = (!self.is_closed()).then_some(sender);
        output
    }

    pub(crate) fn resize(&self, size: Size) {
        lock(&self.0.view).screen.resize(size);
        // It fails only once the UI is gone.
        set_size(&self.0.master, size).ok();
    }

    pub(crate) fn leave(&self) -> Vec<u8> {
        lock(&self.0.view).screen.leave()
    }

    pub(crate) async fn relay(&self, decoder: &mut KeyDecoder, bytes: &[u8]) {
        let mut keyboard = self.keyboard().await;
        if let Some(listener) = &*lock(&self.0.listener) {
            decoder.feed(bytes).into_iter().for_each(|(_, key)| listener(key));
        }
        // Keys for a UI that has gone are dropped. The viewer learns of that from the output.
        keyboard.write(bytes).await.ok();
    }

    async fn pump(self, output: OwnedReadPty) {
        let exit = async {
            self.0.process.exited().await;
            sleep(LAST_OUTPUT).await;
        };
        tokio::select! {
            () = self.show(output) => drop(self.0.process.exited().await),
            () = exit => {}
        }
        self.0.closed.send_replace(true);
        lock(&self.0.view).viewer = None;
    }

    async fn show(&self, mut output: OwnedReadPty) {
        let mut buffer = vec![0; 16 << 10];
        // A viewer that missed output. It gets a redraw as soon as it has room.
        let mut behind: Option<mpsc::Sender<Vec<u8>>> = None;
        loop {
            let caught_up = async { behind.clone()?.reserve_owned().await.ok() };
            let length = tokio::select! {
                read = output.read(&mut buffer) => match read {
                    Ok(length @ 1..) => length,
                    _ => return,
                },
                Some(room) = caught_up => {
                    room.send(lock(&self.0.view).screen.redraw());
                    behind = None;
                    continue;
                }
            };
            let viewer = self.draw(&buffer[..length]);
            behind = behind.filter(|slow| viewer.as_ref().is_some_and(|viewer| viewer.same_channel(slow)));
            if let Some(viewer) = viewer.filter(|_| behind.is_none())
                && timeout(VIEWER_PATIENCE, viewer.send(buffer[..length].to_vec())).await.is_err()
            {
                behind = Some(viewer);
            }
        }
    }

    /// Takes output into the model, and returns the viewer that should get it too.
    fn draw(&self, bytes: &[u8]) -> Option<mpsc::Sender<Vec<u8>>> {
        let view = &mut *lock(&self.0.view);
        let reply = view.screen.process(bytes);
        view.viewer.take_if(|viewer| viewer.is_closed());
        match &mut view.opening {
            Some(opening) if opening.len() <= MAX_OPENING_BYTES => opening.extend(bytes),
            None if view.viewer.is_none() && !reply.is_empty() => {
                let terminal = self.clone();
                tokio::spawn(async move { terminal.keyboard().await.write(&reply).await });
            }
            _ => {}
        }
        view.viewer.clone()
    }
}

pub(crate) fn set_size(master: impl AsFd, size: Size) -> io::Result<()> {
    Ok(tcsetwinsize(master, Winsize { ws_row: size.rows, ws_col: size.columns, ws_xpixel: 0, ws_ypixel: 0 })?)
}
