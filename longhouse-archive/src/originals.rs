//! The last kept state of each part, for whoever puts a session back.

use std::io::{self, Cursor, Read};

use longhouse_core::{KeptError, NativeId, Original, Originals, Part, Role};

use crate::error::Result;
use crate::evidence::unpack;
use crate::store::{Catalog, Chunk, ScopeKey};
use crate::timeline::View;
use crate::{Archive, Session};

impl Archive {
    /// Lets `read` see the parts of a session, and of every other of its provider and machine, as
    /// they are at one moment. For a session that the archive does not have, it sees none.
    pub fn with_originals<T>(&self, session: &Session, read: impl FnOnce(&dyn Originals) -> T) -> Result<T> {
        self.catalog.snapshot(|| {
            let scope = self.catalog.find_session(&session.id)?.map_or(ScopeKey::NONE, |stored| stored.scope);
            Ok(read(&View::whole(&self.catalog, scope)))
        })
    }

    /// The provider's ids for a session and, through any number of steps, its subagents. Parents come first.
    pub fn with_subagents(&self, session: &Session) -> Result<Vec<NativeId>> {
        let native_id = |member| self.catalog.identity(member).map(|(_, native_id)| native_id);
        self.catalog.snapshot(|| self.family(self.require(&session.id)?.key)?.into_iter().map(native_id).collect())
    }

    /// Whether a session ran on the machine that holds this archive.
    pub fn is_local(&self, session: &Session) -> Result<bool> {
        Ok(self.catalog.local_machine()?.as_ref() == Some(&session.machine_id))
    }
}

impl Originals for View<'_> {
    fn parts(&self, session: &NativeId) -> Result<Vec<Original>, KeptError> {
        let streams = self.catalog.streams(self.scope, session)?;
        let current = streams.chunk_by(|a, b| a.generation.part.name == b.generation.part.name).filter_map(<[_]>::last);
        let current = current.filter(|last| last.generation.part.role != Role::Journal);
        Ok(current.map(|last| Original::new(last.generation.part.clone(), last.generation.origin.clone())).collect())
    }

    fn open(&self, part: &Part) -> Result<Box<dyn Read + '_>, KeptError> {
        let stream = self.catalog.generations(self.scope, part)?.pop();
        let stream = stream.ok_or_else(|| format!("{} is not in the archive", part.path))?;
        let chunks = self.catalog.chunks(stream.key)?.into_iter();
        Ok(Box::new(Unpacking { catalog: self.catalog, chunks, current: Cursor::default() }))
    }
}

/// Holds one chunk at a time.
struct Unpacking<'a> {
    catalog: &'a Catalog,
    chunks: std::vec::IntoIter<Chunk>,
    current: Cursor<Vec<u8>>,
}

impl Read for Unpacking<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.position() == self.current.get_ref().len() as u64
            && let Some(chunk) = self.chunks.next()
        {
            self.current = Cursor::new(unpack(self.catalog, &chunk).map_err(io::Error::other)?);
        }
        self.current.read(buffer)
    }
}
