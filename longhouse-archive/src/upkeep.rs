//! Checking and copying the archive.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::SessionId;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::evidence::unpack;
use crate::export::create_private;
use crate::store::Stream;
use crate::{Archive, FILE_NAME, Location};

/// What [`Archive::verify`] found.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Damage {
    /// The session that it affects, if it is known.
    pub session: Option<SessionId>,
    /// The source that the bytes came from.
    pub source: Option<Utf8PathBuf>,
    /// What is wrong.
    pub message: String,
}

impl Archive {
    /// Hashes all the evidence again, and checks the structure of the database.
    pub fn verify(&self) -> Result<Verification> {
        let mut found = Verification::default();
        let outcome = self.catalog.snapshot(|| {
            let faults = self.catalog.faults()?.into_iter();
            found.damage.extend(faults.map(|message| Damage { session: None, source: None, message }));
            for scope in self.catalog.scopes()? {
                for stream in self.catalog.streams_in(scope.key)? {
                    let session = SessionId::derive(&scope.machine, &scope.provider, &stream.generation.part.session);
                    let (session, source) = (Some(session), Some(stream.generation.origin.clone()));
                    for message in self.check(&stream, &mut found)? {
                        found.damage.push(Damage { session: session.clone(), source: source.clone(), message });
                    }
                }
            }
            Ok(())
        });
        match outcome {
            Err(Error::Damaged(message)) => found.damage.push(Damage { session: None, source: None, message }),
            outcome => outcome?,
        }
        Ok(found)
    }

    fn check(&self, stream: &Stream, found: &mut Verification) -> Result<Vec<String>> {
        let (mut faults, mut end) = (Vec::new(), 0);
        for chunk in self.catalog.chunks(stream.key)? {
            if chunk.start != end {
                faults.push(format!("bytes {end} to {} of a part are missing", chunk.start));
            }
            match unpack(&self.catalog, &chunk) {
                Err(Error::Damaged(fault)) => faults.push(fault),
                unpacked => drop(unpacked?),
            }
            (end, found.chunks, found.bytes) = (chunk.end(), found.chunks + 1, found.bytes + chunk.length);
        }
        Ok(faults)
    }

    /// Copies every owner's archive from this SQLite file to an empty PostgreSQL database, and then
    /// [verifies](Self::verify) the copy. This archive stays as it is.
    pub fn move_to(&self, destination: &Location) -> Result<Verification> {
        let _lock = self.catalog.lock()?;
        let mut whole = Verification::default();
        for owner in self.catalog.copy_to(destination)? {
            let found = Self::open_at(destination, owner, self.registry.clone())?.verify()?;
            (whole.chunks, whole.bytes) = (whole.chunks + found.chunks, whole.bytes + found.bytes);
            whole.damage.extend(found.damage);
        }
        Ok(whole)
    }

    /// Copies the archive as it is now into `folder`, which can then be [opened](Self::open) in its place.
    /// Other processes can go on importing meanwhile. Returns the file that was written.
    pub fn backup(&self, folder: &Utf8Path) -> Result<Utf8PathBuf> {
        let (file, partial) =
            (folder.join(FILE_NAME), folder.join(format!("{FILE_NAME}.{}.partial", std::process::id())));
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
