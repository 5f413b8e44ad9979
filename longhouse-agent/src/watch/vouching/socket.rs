//! The socket on which readers ask the watcher.
//!
//! A question is the digest of a viewpoint and a random number. A yes repeats it, and anything else is a no. They are
//! datagrams, because connecting a stream to a process that is stopped can block for ever.

use std::fs::{self, Permissions};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::net::Shutdown;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_control::SocketFolder;

const NAME: &str = "watch.sock";
const TIMEOUT: Duration = Duration::from_millis(10);
const QUESTION_BYTES: usize = blake3::OUT_LEN + size_of::<u64>();
const NO: &[u8] = b"no";

/// Whether the watcher says yes. `viewpoint` is called only if one is listening.
pub(super) fn ask(data_folder: &Utf8Path, viewpoint: impl FnOnce() -> Option<blake3::Hash>) -> io::Result<bool> {
    let random = || RandomState::new().hash_one(());
    let socket = UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(format!("longhouse-{:x}", random()))?)?;
    let folder = SocketFolder::new(data_folder)?;
    socket.connect(folder.address(NAME))?;
    let Some(viewpoint) = viewpoint() else { return Ok(false) };
    let question = [&viewpoint.as_bytes()[..], &random().to_le_bytes()[..]].concat();
    socket.set_nonblocking(true)?;
    socket.send(&question)?;
    socket.set_nonblocking(false)?;
    socket.set_read_timeout(Some(TIMEOUT))?;
    let mut answer = [0; QUESTION_BYTES];
    let length = socket.recv(&mut answer)?;
    Ok(answer[..length] == question[..])
}

/// Answers on a thread of its own until it is dropped.
pub(super) struct Server {
    path: Utf8PathBuf,
    socket: Arc<UnixDatagram>,
    thread: Option<JoinHandle<()>>,
}

impl Server {
    /// It takes the place of any socket that a killed watcher left.
    pub(super) fn start(
        data_folder: &Utf8Path,
        is_current: impl Fn(blake3::Hash) -> bool + Send + 'static,
    ) -> io::Result<Self> {
        let path = data_folder.join(NAME);
        // If one stays, binding fails.
        let _ = fs::remove_file(&path);
        let folder = SocketFolder::new(data_folder)?;
        let socket = Arc::new(UnixDatagram::bind(folder.address(NAME))?);
        fs::set_permissions(&path, Permissions::from_mode(0o600))?;
        socket.set_write_timeout(Some(TIMEOUT))?;
        let answering = Arc::clone(&socket);
        let thread = thread::Builder::new().name("vouch".into()).spawn(move || serve(&answering, is_current))?;
        Ok(Self { path, socket, thread: Some(thread) })
    }
}

fn serve(socket: &UnixDatagram, is_current: impl Fn(blake3::Hash) -> bool) {
    let mut buffer = [0; QUESTION_BYTES + 1];
    loop {
        let (question, reader) = match socket.recv_from(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            // The socket has been shut down.
            Ok((0, _)) | Err(_) => return,
            Ok((length, reader)) => (&buffer[..length], reader),
        };
        let viewpoint = question.first_chunk().filter(|_| question.len() == QUESTION_BYTES);
        let is_yes = viewpoint.is_some_and(|digest| is_current(blake3::Hash::from_bytes(*digest)));
        // The reader may have given up.
        let _ = socket.send_to_addr(if is_yes { question } else { NO }, &reader);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
        // The thread holds the archive, which has to be closed when the watcher ends.
        if self.socket.shutdown(Shutdown::Read).is_ok()
            && let Some(thread) = self.thread.take()
        {
            let _ = thread.join();
        }
    }
}
