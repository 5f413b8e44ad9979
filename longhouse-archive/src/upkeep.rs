//! Checking and copying the archive.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::SessionId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::evidence::unpack;
use crate::export::create_private;
use crate::store::{Scope, Stream};
use crate::{Archive, FILE_NAME, Location};

/// What [`Archive::verify`] found.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Verification {
    /// How many chunks were hashed.
    pub chunks: u64,
    /// How many bytes of evidence they hold.
    pub bytes: u64,
    /// Empty if all is well.
    pub damage: Vec<Damage>,
}

/// Something in the archive that is not as it was written.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Damage {
    /// The session that it affects, if it is known.
    pub session: Option<SessionId>,
    /// The source that the bytes came from.
    #[schemars(with = "Option<String>")]
    pub source: Option<Utf8PathBuf>,
    /// What is wrong.
    pub message: String,
}

impl Damage {
    pub(crate) fn of(scope: &Scope, stream: &Stream, message: String) -> Self {
        let session = SessionId::derive(&scope.machine, &scope.provider, &stream.generation.part.session);
        Self { session: Some(session), source: Some(stream.generation.origin.clone()), message }
    }

    pub(crate) fn unattributed(message: String) -> Self {
        Self { session: None, source: None, message }
    }

    /// The hole between a chunk's `end` and the `start` of the next, if there is one.
    pub(crate) fn missing(scope: &Scope, stream: &Stream, end: u64, start: u64) -> Option<Self> {
        (start != end).then(|| Self::of(scope, stream, format!("bytes {end} to {start} of a part are missing")))
    }
}

impl Verification {
    /// Notes damage in place of failing, so that the rest is still checked.
    fn or_note<T>(&mut self, read: Result<T>, place: impl FnOnce(String) -> Damage) -> Result<Option<T>> {
        match read {
            Err(Error::Damaged(cause)) => self.damage.push(place(cause.to_string())),
            read => return read.map(Some),
        }
        Ok(None)
    }
}

impl Archive {
    /// Hashes all the evidence again, and checks the structure of the database.
    pub fn verify(&self) -> Result<Verification> {
        let mut found = Verification::default();
        let outcome = self.catalog.snapshot(|| {
            let faults = found.or_note(self.catalog.faults(), Damage::unattributed)?.unwrap_or_default();
            found.damage.extend(faults.into_iter().map(Damage::unattributed));
            for scope in self.catalog.scopes()? {
                for key in found.or_note(self.catalog.stream_keys(scope.key), Damage::unattributed)?.unwrap_or_default()
                {
                    if let Some(stream) = found.or_note(self.catalog.stream(key), Damage::unattributed)? {
                        self.check(&scope, &stream, &mut found)?;
                    }
                }
            }
            Ok(())
        });
        found.or_note(outcome, Damage::unattributed)?;
        found.damage.dedup_by(|a, b| (&a.source, &a.message) == (&b.source, &b.message) && a.session == b.session);
        Ok(found)
    }

    fn check(&self, scope: &Scope, stream: &Stream, found: &mut Verification) -> Result<()> {
        let here = |message| Damage::of(scope, stream, message);
        let mut end = 0;
        for chunk in found.or_note(self.catalog.chunks(stream.key), here)?.unwrap_or_default() {
            found.damage.extend(Damage::missing(scope, stream, end, chunk.start));
            found.or_note(unpack(&self.catalog, &chunk), here)?;
            end = chunk.end();
            found.chunks += 1;
            found.bytes = found.bytes.saturating_add(chunk.length);
        }
        Ok(())
    }

    /// Copies every owner's archive from this SQLite file to an empty PostgreSQL database, and then
    /// [verifies](Self::verify) the copy. This archive stays as it is.
    pub fn move_to(&self, destination: &Location) -> Result<Verification> {
        let _lock = self.catalog.lock()?;
        let mut whole = Verification::default();
        for owner in self.catalog.copy_to(destination)? {
            let found = Self::open_at(destination, owner, self.registry.clone())?.verify()?;
            whole.chunks += found.chunks;
            whole.bytes += found.bytes;
            whole.damage.extend(found.damage);
        }
        Ok(whole)
    }

    /// Copies the archive as it is now into `folder`, which can then be [opened](Self::open) in its place.
    /// Other processes can go on importing meanwhile. Returns the file that was written.
    pub fn backup(&self, folder: &Utf8Path) -> Result<Utf8PathBuf> {
        let file = folder.join(FILE_NAME);
        let partial = folder.join(format!("{FILE_NAME}.{}.partial", std::process::id()));
        if file.symlink_metadata().is_ok() {
            return Err(Error::Exists(file));
        }
        let handle = create_private(&partial)?;
        let copied = self.catalog.copy_into(&partial);
        let placed = copied
            .and_then(|()| handle.sync_all().and_then(|()| fs::rename(&partial, &file)).map_err(Error::io(&file)));
        if placed.is_err() {
            let _ = fs::remove_file(&partial);
        }
        placed.map(|()| file)
    }
}
