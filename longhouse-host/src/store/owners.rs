//! The people that a host serves.

use camino::{Utf8Path, Utf8PathBuf};
use jiff::Timestamp;
use rusqlite::{OptionalExtension, Row, params};
use serde::Serialize;

use super::{HostStore, moment};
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

    /// The folder of this owner's archive, on a host with this data folder.
    pub fn folder(self, data_folder: &Utf8Path) -> Utf8PathBuf {
        if self == Self::LOCAL { data_folder.to_owned() } else { data_folder.join(format!("owners/{}", self.0)) }
    }
}

/// One account, with an archive, machines and tokens of its own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Owner {
    /// Its id.
    pub id: OwnerId,
    /// Its name; `local` for the person who runs the host.
    pub name: String,
    /// When it was added.
    pub created_at: Option<Timestamp>,
}

impl Owner {
    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self { id: OwnerId(row.get("id")?), name: row.get("name")?, created_at: moment(row, "created_at")? })
    }
}

impl HostStore {
    /// Adds an owner, who has no token yet.
    pub fn add_owner(&self, name: &str, now: Timestamp) -> Result<Owner, Error> {
        let is_allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"._-".contains(&byte);
        if !(1..=MAX_NAME_BYTES).contains(&name.len()) || !name.bytes().all(is_allowed) {
            let rule = format!("an owner's name has 1 to {MAX_NAME_BYTES} of a-z, 0-9, dot, dash and underscore");
            return Err(Error::Invalid(rule));
        }
        let sql = "INSERT OR IGNORE INTO owners (name, created_at) VALUES (?, ?) RETURNING *";
        let added = self.database().query_one(sql, params![name, now.as_millisecond()], Owner::from_row).optional()?;
        added.ok_or_else(|| Error::Invalid(format!("there is an owner {name:?} already")))
    }

    /// Every owner, oldest first.
    pub fn owners(&self) -> Result<Vec<Owner>, Error> {
        let database = self.database();
        let mut select = database.prepare_cached("SELECT * FROM owners ORDER BY id")?;
        Ok(select.query_map([], Owner::from_row)?.collect::<Result<_, _>>()?)
    }

    /// The owner with this name.
    pub fn owner(&self, name: &str) -> Result<Owner, Error> {
        self.owners()?.into_iter().find(|owner| owner.name == name).ok_or_else(|| Error::NoSuchOwner(name.to_owned()))
    }

    /// Removes an owner with all their tokens and sign-in links. Their archive stays in its folder.
    pub fn remove_owner(&self, name: &str) -> Result<Owner, Error> {
        let owner = self.owner(name)?;
        if owner.id == OwnerId::LOCAL {
            return Err(Error::Invalid("the owner of the host cannot be removed".into()));
        }
        self.database().execute("DELETE FROM owners WHERE id = ?", [owner.id.0])?;
        Ok(owner)
    }
}
