//! The people that a host serves.

use jiff::Timestamp;
use longhouse_store::Row;
use serde::Serialize;

use super::{HostStore, LOCK, Read, moment};
use crate::Error;

const MAX_NAME_BYTES: usize = 40;

/// Names an owner. The id of one that was removed is never given to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct OwnerId(pub(super) i64);

impl OwnerId {
    /// The person who runs the host. Its machine, and the proofs on it, are theirs alone.
    pub const LOCAL: Self = Self(1);

    /// The owner of a token that was read from a host's answer, which does not say.
    pub(super) fn nobody() -> Self {
        Self(0)
    }

    pub(crate) fn in_archive(self) -> longhouse_archive::Owner {
        self.0.try_into().ok().and_then(longhouse_archive::Owner::new).expect("owners are numbered from 1, by hand")
    }
}

/// One account, with an archive, machines and tokens of its own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct OwnerAccount {
    /// Its id.
    pub id: OwnerId,
    /// Its name; `local` for the person who runs the host.
    pub name: String,
    /// When it was added.
    pub created_at: Option<Timestamp>,
}

impl OwnerAccount {
    fn from_row(row: &Row) -> Read<Self> {
        Ok(Self { id: OwnerId(row.get(0)?), name: row.get(1)?, created_at: moment(row, 2)? })
    }
}

impl HostStore {
    /// Adds an owner, who has no token yet.
    pub fn add_owner(&self, name: &str, now: Timestamp) -> Result<OwnerAccount, Error> {
        let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"._-".contains(&byte);
        if !(1..=MAX_NAME_BYTES).contains(&name.len()) || !name.bytes().all(is_allowed) {
            let rule = format!("an owner's name has 1 to {MAX_NAME_BYTES} of a-z, 0-9, dot, dash and underscore");
            return Err(Error::Invalid(rule));
        }
        let sql = "INSERT INTO owners (name, created_at) VALUES (?, ?) ON CONFLICT DO NOTHING RETURNING *";
        let added = self.database().first(sql, (name, now.as_millisecond()), OwnerAccount::from_row)?;
        added.ok_or_else(|| Error::Invalid(format!("there is an owner {name:?} already")))
    }

    /// Every owner, oldest first.
    pub fn owners(&self) -> Result<Vec<OwnerAccount>, Error> {
        Ok(self.database().all(
            "SELECT * FROM owners WHERE name IS NOT NULL ORDER BY id",
            (),
            OwnerAccount::from_row,
        )?)
    }

    /// Those who have been removed, and whose archives may be left.
    pub fn removed_owners(&self) -> Result<Vec<OwnerId>, Error> {
        Ok(self
            .database()
            .all("SELECT id FROM owners WHERE name IS NULL ORDER BY id", (), |row| row.get(0).map(OwnerId))?)
    }

    /// The owner with this name.
    pub fn owner(&self, name: &str) -> Result<OwnerAccount, Error> {
        self.owners()?.into_iter().find(|owner| owner.name == name).ok_or_else(|| Error::NoSuchOwner(name.to_owned()))
    }

    /// Removes an owner with their tokens and links. Their archive stays in the store, where no token reaches it,
    /// until [`Storage::erase_owner`](crate::Storage::erase_owner).
    pub fn remove_owner(&self, name: &str) -> Result<OwnerAccount, Error> {
        let owner = self.owner(name)?;
        if owner.id == OwnerId::LOCAL {
            return Err(Error::Invalid("the owner of the host cannot be removed".into()));
        }
        let database = self.database();
        database.write(LOCK, || {
            for table in ["tokens", "sign_in_codes", "links", "push_subscriptions", "push_seen"] {
                database.run(&format!("DELETE FROM {table} WHERE owner = ?"), [owner.id.0])?;
            }
            database.run("UPDATE owners SET name = NULL WHERE id = ?", [owner.id.0])?;
            Ok(owner)
        })
    }
}
