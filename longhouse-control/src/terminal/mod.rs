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
use tokio::sync::{Semaphore, mpsc, watch};
use tokio::time::{sleep, timeout};

pub use self::keys::Key;
pub(crate) use self::keys::KeyDecoder;
pub(crate) use self::screen::RESET;
use self::screen::Screen;
use crate::{ChildProcess, lock};

/// How much of a UI's first output is kept for the terminal that launched it.
const MAX_FIRST_OUTPUT_BYTES: usize = 256 << 10;

/// How many replies may wait for a UI that asks its terminal questions and does not read. Later ones are dropped.
const MAX_WAITING_REPLIES: usize = 64;

/// How long a slow viewer may hold up the provider before it misses output.
const VIEWER_TIMEOUT: Duration = Duration::from_secs(2);

/// How long output is read after the exit. A child of the UI may keep the terminal open for ever.
const LAST_OUTPUT: Duration = Duration::from_millis(250);

/// The size of a terminal, in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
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
pub enum AttachmentEnd {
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
pub struct Terminal {
    shared: Arc<Shared>,
}

type KeyListener = Box<dyn Fn(Key) + Send>;

struct Shared {
    process: ChildProcess,
    master: OwnedFd,
    input: tokio::sync::Mutex<OwnedWritePty>,
    listener: Mutex<Option<KeyListener>>,
    view: Mutex<View>,
    waiting_replies: Arc<Semaphore>,
    closed: watch::Sender<bool>,
}

struct View {
    screen: Screen,
    /// The exact output so far, while a terminal is expected. It holds the UI's questions to the
    /// terminal, which a redraw would lose.
    first_output: Option<Vec<u8>>,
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
    pub(crate) fn start(pty: Pty, process: ChildProcess, size: Size, expected: bool) -> io::Result<Self> {
        let master = pty.as_fd().try_clone_to_owned()?;
        let (output, input) = pty.into_split();
        let view = View { screen: Screen::new(size), first_output: expected.then(Vec::new), viewer: None };
        let terminal = Self {
            shared: Arc::new(Shared {
                process,
                master,
                input: input.into(),
                listener: Mutex::default(),
                view: view.into(),
                waiting_replies: Arc::new(Semaphore::new(MAX_WAITING_REPLIES)),
                closed: watch::Sender::new(false),
            }),
        };
        tokio::spawn(terminal.clone().pump(output));
        Ok(terminal)
    }

    /// The UI's process.
    pub fn process(&self) -> &ChildProcess {
        &self.shared.process
    }

    /// Locks the terminal's input, so that the person's keys cannot mix with ours.
    pub async fn keyboard(&self) -> Keyboard<'_> {
        Keyboard(self.shared.input.lock().await)
    }

    /// Calls `listener` with each key that the person presses, just before the UI gets it.
    pub fn on_key(&self, listener: impl Fn(Key) + Send + 'static) {
        *lock(&self.shared.listener) = Some(Box::new(listener));
    }

    /// Whether the UI has switched bracketed paste on.
    pub fn takes_pastes(&self) -> bool {
        lock(&self.shared.view).screen.takes_pastes()
    }

    /// The text on the screen. It may explain a failure; it is never evidence of a phase or a delivery.
    pub fn text(&self) -> String {
        lock(&self.shared.view).screen.text()
    }

    /// Whether a person's terminal shows it.
    pub fn is_attached(&self) -> bool {
        lock(&self.shared.view).viewer.as_ref().is_some_and(|viewer| !viewer.is_closed())
    }

    pub(crate) fn awaits_first_viewer(&self) -> bool {
        lock(&self.shared.view).first_output.is_some()
    }

    pub(crate) fn is_closed(&self) -> bool {
        *self.shared.closed.borrow()
    }

    /// Waits until the UI has exited and its output has been read.
    pub(crate) async fn closed(&self) {
        self.shared.closed.subscribe().wait_for(|closed| *closed).await.ok();
    }

    /// Makes the caller the one viewer. The output ends with the UI, or when another viewer comes.
    pub(crate) fn attach(&self, size: Size) -> mpsc::Receiver<Vec<u8>> {
        self.resize(size);
        let (sender, output) = mpsc::channel(32);
        let mut view = lock(&self.shared.view);
        let first_output = view.first_output.take().filter(|first_output| first_output.len() <= MAX_FIRST_OUTPUT_BYTES);
        sender.try_send(first_output.unwrap_or_else(|| view.screen.redraw())).ok();
        view.viewer = (!self.is_closed()).then_some(sender);
        output
    }

    pub(crate) fn resize(&self, size: Size) {
        lock(&self.shared.view).screen.resize(size);
        // It fails only once the UI is gone.
        set_size(&self.shared.master, size).ok();
    }

    /// The bytes that give a viewer's terminal back to its shell.
    pub(crate) fn leave(&self) -> Vec<u8> {
        lock(&self.shared.view).screen.leave()
    }

    pub(crate) async fn relay(&self, decoder: &mut KeyDecoder, bytes: &[u8]) {
        let mut keyboard = self.keyboard().await;
        if let Some(listener) = &*lock(&self.shared.listener) {
            for (_, key) in decoder.feed(bytes) {
                listener(key);
            }
        }
        // Keys for a UI that has gone are dropped. The viewer learns of that from the output.
        keyboard.write(bytes).await.ok();
    }

    async fn pump(self, output: OwnedReadPty) {
        let exit = async {
            self.shared.process.exited().await;
            sleep(LAST_OUTPUT).await;
        };
        tokio::select! {
            () = self.show(output) => drop(self.shared.process.exited().await),
            () = exit => {}
        }
        self.shared.closed.send_replace(true);
        lock(&self.shared.view).viewer = None;
    }

    async fn show(&self, mut output: OwnedReadPty) {
        let mut buffer = vec![0; 16 << 10];
        // A viewer that missed output. It gets a redraw as soon as it has room.
        let mut lagging: Option<mpsc::Sender<Vec<u8>>> = None;
        loop {
            let caught_up = async { lagging.clone()?.reserve_owned().await.ok() };
            let length = tokio::select! {
                read = output.read(&mut buffer) => match read {
                    Ok(length @ 1..) => length,
                    _ => return,
                },
                Some(room) = caught_up => {
                    room.send(lock(&self.shared.view).screen.redraw());
                    lagging = None;
                    continue;
                }
            };
            let viewer = self.draw(&buffer[..length]);
            lagging = lagging.filter(|slow| viewer.as_ref().is_some_and(|viewer| viewer.same_channel(slow)));
            if let Some(viewer) = viewer.filter(|_| lagging.is_none())
                && timeout(VIEWER_TIMEOUT, viewer.send(buffer[..length].to_vec())).await.is_err()
            {
                lagging = Some(viewer);
            }
        }
    }

    /// Takes output into the model, and returns the viewer that should get it too.
    fn draw(&self, bytes: &[u8]) -> Option<mpsc::Sender<Vec<u8>>> {
        let view = &mut *lock(&self.shared.view);
        let reply = view.screen.process(bytes);
        view.viewer.take_if(|viewer| viewer.is_closed());
        match &mut view.first_output {
            Some(first_output) if first_output.len() <= MAX_FIRST_OUTPUT_BYTES => first_output.extend(bytes),
            None if view.viewer.is_none() && !reply.is_empty() => {
                if let Ok(permit) = self.shared.waiting_replies.clone().try_acquire_owned() {
                    let terminal = self.clone();
                    tokio::spawn(async move {
                        terminal.keyboard().await.write(&reply).await.ok();
                        drop(permit);
                    });
                }
            }
            _ => {}
        }
        view.viewer.clone()
    }
}

pub(crate) fn set_size(master: impl AsFd, size: Size) -> io::Result<()> {
    Ok(tcsetwinsize(master, Winsize { ws_row: size.rows, ws_col: size.columns, ws_xpixel: 0, ws_ypixel: 0 })?)
}
