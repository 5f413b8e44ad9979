//! Joining this process's own terminal to an attachment.

use std::io::{self, Write};
use std::os::fd::AsFd;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};
use tokio::net::unix::pipe::Receiver;
use tokio::signal::unix::{SignalKind, signal};

use super::attach::{Attachment, AttachmentEvent, next};
use crate::terminal::{KeyDecoder, RESET};
use crate::wire::{Frame, Reader, TerminalRequest, Writer};
use crate::{AttachmentEnd, Error, Key, Result, Size};

/// Ctrl-Z is here because a UI that suspended itself would have no shell to wake it.
const DETACH_KEYS: [Key; 2] = [Key::Ctrl('\\'), Key::Ctrl('z')];

impl Attachment {
    /// Shows the session on standard output and passes it the keys from standard input, which must
    /// be a terminal, until it is over. `Ctrl-\` and `Ctrl-Z` detach.
    pub async fn relay(mut self) -> Result<AttachmentEnd> {
        let _raw = RawMode::enter().map_err(Error::of("standard input is not a terminal"))?;
        let shown = show(&mut self.reader);
        tokio::pin!(shown);
        tokio::select! {
            departure = &mut shown => Ok(departure),
            // The supervisor says why the attachment ended, unless our own terminal closed.
            open = forward_input(&mut self.writer) => Ok(if open? { shown.await } else { AttachmentEnd::Lost }),
        }
    }
}

async fn show(reader: &mut Reader) -> AttachmentEnd {
    let print = |bytes: &[u8]| io::stdout().write_all(bytes).and_then(|()| io::stdout().flush());
    loop {
        match next(reader).await {
            AttachmentEvent::Output(output) if print(&output).is_ok() => {}
            AttachmentEvent::Output(_) | AttachmentEvent::Over(AttachmentEnd::Lost) => {
                print(format!("{RESET}\x1b[?1049l\x1b[999B\r\n").as_bytes()).ok();
                return AttachmentEnd::Lost;
            }
            AttachmentEvent::Over(departure) => return departure,
        }
    }
}

/// Passes on keys and sizes until the person detaches or either side goes. Returns whether our terminal is still open.
async fn forward_input(writer: &mut Writer) -> io::Result<bool> {
    let stdin = Receiver::from_owned_fd_unchecked(io::stdin().as_fd().try_clone_to_owned()?)?;
    let mut resized = signal(SignalKind::window_change())?;
    let mut decoder = KeyDecoder::default();
    let mut buffer = [0; 4096];
    // The size may have changed before the signal was caught.
    let mut frame = resize()?;
    while writer.frame(frame).await.is_ok() {
        let read = tokio::select! {
            read = read(&stdin, &mut buffer) => Some(read),
            _ = resized.recv() => None,
        };
        frame = match read {
            None => resize()?,
            Some(Ok(0) | Err(_)) => return Ok(false),
            Some(Ok(length)) => match decoder.feed(&buffer[..length]).iter().find(|(_, key)| DETACH_KEYS.contains(key))
            {
                None => Frame::Bytes(buffer[..length].to_vec()),
                Some(&(at, _)) => {
                    writer.frame(Frame::Bytes(buffer[..at].to_vec())).await.ok();
                    writer.message(&TerminalRequest::Detach).await.ok();
                    break;
                }
            },
        };
    }
    Ok(true)
}

fn resize() -> io::Result<Frame> {
    Frame::message(&TerminalRequest::Resize(Size::of_stdin().unwrap_or(Size::DEFAULT)))
}

async fn read(stdin: &Receiver, buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        stdin.readable().await?;
        match stdin.try_io(|| read_waiting(stdin, buffer)) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            read => return read,
        }
    }
}

/// Polls before it reads. Making the terminal non-blocking would change it for the shell too.
fn read_waiting(stdin: &Receiver, buffer: &mut [u8]) -> io::Result<usize> {
    let waiting = || poll(&mut [PollFd::new(stdin, PollFlags::IN)], Some(&Timespec::default()));
    if rustix::io::retry_on_intr(waiting)? == 0 {
        return Err(io::ErrorKind::WouldBlock.into());
    }
    Ok(rustix::io::retry_on_intr(|| rustix::io::read(stdin, &mut *buffer))?)
}

/// Holds the terminal's earlier settings.
struct RawMode(Termios);

impl RawMode {
    fn enter() -> io::Result<Self> {
        let earlier = tcgetattr(io::stdin())?;
        let mut raw = earlier.clone();
        raw.make_raw();
        tcsetattr(io::stdin(), OptionalActions::Now, &raw)?;
        Ok(Self(earlier))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        tcsetattr(io::stdin(), OptionalActions::Now, &self.0).ok();
    }
}
