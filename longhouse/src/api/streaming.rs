//! The operations that are more than one request and one JSON response.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_agent::service::TurnReport;
use longhouse_control::console::Progress;
use longhouse_core::SessionId;
use longhouse_proof::Digest;

use super::{RunTurn, Wall};
use crate::{Local, Result};

/// The part of a [`Backend`](crate::Backend) that moves files, or lasts.
pub trait Streaming {
    /// Writes the provider's exact files of a session and its subagents into `folder`, never masked. If any
    /// exists already, nothing is written.
    fn export_raw(&self, id: &str, folder: &Utf8Path) -> Result<Vec<Utf8PathBuf>>;

    /// Gives evidence that a proof cites, after checking it.
    fn proof_evidence(&self, digest: Digest) -> Result<Vec<u8>>;

    /// Starts or joins a Console turn, and waits for its end, however long that takes.
    fn run(&self, turn: RunTurn, watcher: &mut dyn TurnWatcher) -> Result<TurnReport>;

    /// Listens for changes to a session from now on. [`Longhouse::follow`](crate::Longhouse::follow) builds on it.
    fn changes(&self, session: &SessionId) -> Result<Box<dyn Changes>>;

    /// Listens for changes to this wall or to any session's events, from now on. While none come, it costs
    /// next to nothing. A back end that catches up does so meanwhile, so what is read next need not.
    fn wall_changes(&self, wall: &Wall) -> Result<Box<dyn Changes>>;

    /// The machine whose archive gives its answers, if that may be read directly. A session is then shown and exported
    /// step by step. Without one, it is fetched whole with [`show`](crate::Backend::show).
    fn as_local(&self) -> Option<&Local> {
        None
    }
}

/// Notices when what it listens to may have changed.
pub trait Changes: Send {
    /// Blocks until it may have. After an error it can be called again.
    fn wait(&mut self) -> Result<()>;
}

/// Follows a Console turn on this machine. A host reports no progress, and calls neither method. `()` ignores it.
pub trait TurnWatcher: Send {
    /// The model said something, or called a tool.
    fn progress(&mut self, _progress: Progress) {}

    /// Asked several times a second. Returning true interrupts the turn.
    fn wants_interrupt(&mut self) -> bool {
        false
    }
}

impl TurnWatcher for () {}
