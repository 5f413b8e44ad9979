//! Where a host keeps its archives and its own tables.

use std::fmt;

use longhouse_agent::Machine;
use longhouse_archive::{Archive, Location, Verification};

use crate::{Error, HostStore, OwnerId};

/// Where a host keeps things. The default is SQLite, in the machine's data folder.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Storage {
    /// A `postgres://` URL, which several host processes can share. It needs the cargo feature `postgres`.
    pub database: Option<String>,
    /// `s3://BUCKET/PREFIX`, for the evidence. It needs `database`, and the cargo feature `s3`.
    pub blobs: Option<String>,
}

impl Storage {
    /// Opens the owners, tokens and links.
    pub fn host_store(&self, machine: &Machine) -> Result<HostStore, Error> {
        match &self.database {
            Some(url) => HostStore::postgres(url),
            None => HostStore::open(&machine.data_folder()),
        }
    }

    /// Copies the machine's SQLite host here, owners and tokens included, and verifies the copy.
    /// The database must be empty. The SQLite files stay as they are.
    pub fn take_over(&self, machine: &Machine) -> Result<Verification, Error> {
        let (archive, destination) = (machine.archive()?, self.location(machine)?);
        HostStore::open(&machine.data_folder())?
            .copy_to(&self.host_store(machine)?, || Ok(archive.move_to(&destination)?))
    }

    /// How many sessions an owner's archive holds, subagents and hidden ones too.
    pub fn session_count(&self, machine: &Machine, owner: OwnerId) -> Result<usize, Error> {
        Ok(self.archive_of(machine, owner)?.revisions()?.len())
    }

    /// Erases the archive of an owner who has been [removed](HostStore::remove_owner), for good.
    pub fn erase_owner(&self, machine: &Machine, owner: OwnerId) -> Result<(), Error> {
        if !self.host_store(machine)?.removed_owners()?.contains(&owner) {
            return Err(Error::Invalid("only the archive of an owner who has been removed can be erased".into()));
        }
        Ok(self.archive_of(machine, owner)?.erase_owner()?)
    }

    fn archive_of(&self, machine: &Machine, owner: OwnerId) -> Result<Archive, Error> {
        Ok(machine.for_guest(self.location(machine)?, owner.in_archive()).archive()?)
    }

    pub(crate) fn location(&self, machine: &Machine) -> Result<Location, Error> {
        match (&self.database, &self.blobs) {
            (None, None) => Ok(Location::folder(&machine.data_folder())),
            (None, Some(_)) => Err(Error::Invalid("a bucket goes with PostgreSQL; give a database too".into())),
            (Some(url), None) => Ok(Location::postgres(url)),
            (Some(url), Some(blobs)) => Ok(Location::postgres(url).with_blobs(blobs, machine.environment())?),
        }
    }

    /// A shared host has no machine of its own: which of its processes would that be?
    pub(crate) fn is_shared(&self) -> bool {
        self.database.is_some()
    }
}

/// The URL can hold a password.
impl fmt::Debug for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Storage").field("is_shared", &self.is_shared()).field("blobs", &self.blobs).finish()
    }
}
