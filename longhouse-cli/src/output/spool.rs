//! Passes a long text to its reader while it is made.
//!
//! The text is made from a snapshot of the archive, and a pager can stay open for hours. So once the reader has caused
//! enough waiting, what it is not ready for goes to a private file with no name, and the snapshot can end.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};
use std::{mem, panic, thread};

use camino::Utf8Path;

use super::Pieces;
use crate::failure::Outcome;

const PIECE_BYTES: usize = 64 << 10;
const PIECES_IN_MEMORY: usize = 4;
/// How long to wait for the reader in all, before the file is used.
const MAX_WAIT: Duration = Duration::from_secs(3);

/// Runs `make`, while `print` prints on another thread what that writes. The file, if one is needed, is in `folder`.
pub(crate) fn spooled(
    folder: &Utf8Path,
    print: fn(&mut Pieces<'_>) -> io::Result<()>,
    make: impl FnOnce(&mut Spool<'_>) -> longhouse::Result<()>,
) -> Outcome {
    let (pieces, received) = mpsc::channel();
    let (free, permits) = mpsc::channel();
    for _ in 0..PIECES_IN_MEMORY {
        free.send(()).ok();
    }
    let read = move |piece| match piece {
        Piece::InMemory(text) => {
            free.send(()).ok();
            Ok(text)
        }
        Piece::InFile { file, start, length } => {
            let mut bytes = vec![0; length];
            file.read_exact_at(&mut bytes, start)?;
            String::from_utf8(bytes).map_err(io::Error::other)
        }
    };
    let printer = thread::Builder::new().spawn(move || print(&mut received.into_iter().map(read)))?;

    let mut spool =
        Spool { unsent: String::new(), pieces, permits, wait_left: MAX_WAIT, folder, file: None, file_bytes: 0 };
    let made = make(&mut spool);
    if made.is_ok() {
        // Sending fails only when the printer has ended, which has its own error.
        spool.send().ok();
    }
    drop(spool);
    let printed = printer.join().unwrap_or_else(|cause| panic::resume_unwind(cause));
    match made {
        Err(error) if printed.is_ok() || error.cause::<io::Error>().is_none() => Err(error.into()),
        _ => Ok(printed?),
    }
}

enum Piece {
    InMemory(String),
    InFile { file: Arc<File>, start: u64, length: usize },
}

pub(crate) struct Spool<'a> {
    unsent: String,
    pieces: Sender<Piece>,
    /// Each allows one more piece in memory.
    permits: Receiver<()>,
    wait_left: Duration,
    folder: &'a Utf8Path,
    file: Option<Arc<File>>,
    file_bytes: u64,
}

impl Spool<'_> {
    /// Fails once nothing more will be printed.
    pub(crate) fn write(&mut self, text: &str) -> io::Result<()> {
        self.unsent += text;
        if self.unsent.len() >= PIECE_BYTES { self.send() } else { Ok(()) }
    }

    fn send(&mut self) -> io::Result<()> {
        let text = mem::take(&mut self.unsent);
        if text.is_empty() {
            return Ok(());
        }
        let began = Instant::now();
        let has_permit = self.permits.recv_timeout(self.wait_left).is_ok();
        self.wait_left = self.wait_left.saturating_sub(began.elapsed());
        let piece = if has_permit {
            Piece::InMemory(text)
        } else if self.wait_left.is_zero()
            && let Ok(piece) = self.store(&text)
        {
            piece
        } else {
            // With a full or read-only disk, all that is left is to wait.
            self.permits.recv().map_err(|_| ErrorKind::BrokenPipe)?;
            Piece::InMemory(text)
        };
        self.pieces.send(piece).map_err(|_| ErrorKind::BrokenPipe.into())
    }

    fn store(&mut self, text: &str) -> io::Result<Piece> {
        let file = match self.file.clone() {
            Some(file) => file,
            None => self.file.insert(Arc::new(tempfile::tempfile_in(self.folder)?)).clone(),
        };
        let start = self.file_bytes;
        if let Err(error) = file.write_all_at(text.as_bytes(), start) {
            // The disk gets its space back as soon as the reader has what the file holds.
            self.file = None;
            self.file_bytes = 0;
            return Err(error);
        }
        self.file_bytes += text.len() as u64;
        Ok(Piece::InFile { file, start, length: text.len() })
    }
}
