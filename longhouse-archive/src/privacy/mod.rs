//! The owner's choices about what is shown and what is kept. They outlast syncs and rebuilds.

mod exclusion;
mod folders;
mod forget;
mod fork_history;
mod runs;

pub use self::exclusion::Exclusions;
pub(crate) use self::exclusion::{ExclusionSource, ImportFilter};
pub use self::folders::ExcludedFolders;
pub use self::forget::Forgotten;
pub(crate) use self::runs::RunEraser;
use crate::error::Result;
use crate::{Archive, Session};

impl Archive {
    /// Takes a session and its subagents out of listings and searches. They are still kept up to date,
    /// count in usage, and can be had by id.
    pub fn hide(&mut self, session: &Session) -> Result<Session> {
        self.set_hidden(session, true)
    }

    /// Undoes [`hide`](Self::hide). A session stays hidden while its parent is, or its folder is excluded.
    pub fn unhide(&mut self, session: &Session) -> Result<Session> {
        self.set_hidden(session, false)
    }

    fn set_hidden(&mut self, session: &Session, hidden: bool) -> Result<Session> {
        let _lock = self.catalog.lock()?;
        let key = self.require(&session.id)?.key;
        self.catalog.write(|| self.catalog.set_hidden(key, hidden))?;
        self.load(key)
    }
}
