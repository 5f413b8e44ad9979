//! Machines, and how far each has shipped its sessions.

use std::collections::BTreeMap;

use longhouse_core::{MachineId, NativeId, SessionId};
use longhouse_store::{Error as StoreError, Result as StoreResult};

use super::overview::REVISION;
use super::{Catalog, Json, Owner, ScopeKey, SessionKey};
use crate::Revision;
use crate::error::Result;
use crate::shipping::Choices;

const MACHINE_SCOPES: &str = "SELECT id FROM scopes WHERE owner = ?1 AND machine = ?2";

impl Catalog {
    pub(super) fn create_local_machine(&self) -> StoreResult<()> {
        let random = getrandom::u64().map_err(|error| StoreError::Other(error.into()))?;
        let host = rustix::system::uname();
        let machine = (Owner::FIRST.number(), format!("{random:016x}"), host.nodename().to_string_lossy());
        self.db.run("INSERT INTO machines VALUES (?, ?, ?, true)", machine).map(drop)
    }

    pub(crate) fn replace_local_machine(&self, machine: &MachineId, name: &str) -> Result<bool> {
        let sql = "UPDATE machines SET id = ?2, name = ?3
                   WHERE owner = ?1 AND is_local AND NOT EXISTS (SELECT 1 FROM scopes WHERE owner = ?1)";
        Ok(self.run(sql, (self.owner, machine.as_str(), name))? > 0)
    }

    /// Moves all that one machine has to another id.
    pub(crate) fn change_machine(&self, old: &MachineId, new: &MachineId, name: &str) -> Result<()> {
        for (table, column) in [("machines", "id"), ("scopes", "machine"), ("folders", "machine")] {
            let sql = format!("UPDATE {table} SET {column} = ? WHERE owner = ? AND {column} = ?");
            self.run(&sql, (new.as_str(), self.owner, old.as_str()))?;
        }
        self.put_machine(new, name)
    }

    pub(crate) fn native_ids(&self, scope: ScopeKey) -> Result<Vec<(SessionKey, NativeId)>> {
        self.all("SELECT id, native_id FROM sessions WHERE scope = ?", [scope], |row| {
            Ok((row.get(0)?, NativeId::new(row.get::<String>(1)?)))
        })
    }

    pub(crate) fn set_public_id(&self, session: SessionKey, id: &SessionId) -> Result<()> {
        self.run("UPDATE sessions SET public_id = ? WHERE id = ?", (id.as_str(), session)).map(drop)
    }

    pub(crate) fn local_machine(&self) -> Result<Option<MachineId>> {
        let sql = "SELECT id FROM machines WHERE owner = ? AND is_local";
        self.first(sql, [self.owner], |row| row.get::<String>(0).map(MachineId::new))
    }

    pub(crate) fn machine_name(&self, machine: &MachineId) -> Result<String> {
        let sql = "SELECT name FROM machines WHERE owner = ? AND id = ?";
        let name = self.first(sql, (self.owner, machine.as_str()), |row| row.get(0))?;
        name.ok_or_else(|| crate::Error::NotFound(machine.to_string()))
    }

    /// Adds another machine, or renames it.
    pub(crate) fn put_machine(&self, machine: &MachineId, name: &str) -> Result<()> {
        let sql = "INSERT INTO machines VALUES (?1, ?2, ?3, false)
                   ON CONFLICT (owner, id) DO UPDATE SET name = ?3 WHERE machines.name <> ?3";
        self.defer(sql, (self.owner, machine.as_str(), name))
    }

    /// The sessions that may leave a machine: all but the excluded and the forgotten. Newest activity first.
    pub(crate) fn shippable(&self, machine: &MachineId) -> Result<Vec<(SessionId, Revision, SessionKey)>> {
        let sql = format!(
            "SELECT public_id, {REVISION}, s.id FROM sessions s WHERE scope IN ({MACHINE_SCOPES}) AND NOT remnant
             AND NOT EXISTS (SELECT 1 FROM tombstones WHERE (scope, native_id) = (s.scope, s.native_id))
             ORDER BY last_activity_at DESC NULLS LAST"
        );
        self.all(&sql, (self.owner, machine.as_str()), |row| {
            Ok((SessionId::new(row.get::<String>(0)?), Revision(row.get(1)?), row.get(2)?))
        })
    }

    pub(crate) fn forgotten(&self, scope: ScopeKey) -> Result<Vec<NativeId>> {
        let sql = "SELECT native_id FROM tombstones WHERE scope = ? AND folder IS NULL";
        self.all(sql, [scope], |row| row.get::<String>(0).map(NativeId::new))
    }

    /// Each session of another machine, and the revision there that has arrived whole.
    pub(crate) fn shipped(&self, machine: &MachineId) -> Result<BTreeMap<SessionId, Option<Revision>>> {
        let sql = format!(
            "SELECT public_id, shipped_revision FROM sessions WHERE scope IN ({MACHINE_SCOPES}) AND NOT remnant"
        );
        self.all(&sql, (self.owner, machine.as_str()), |row| {
            Ok((SessionId::new(row.get::<String>(0)?), row.get::<Option<u64>>(1)?.map(Revision)))
        })
    }

    pub(crate) fn choices(&self, session: SessionKey) -> Result<(Choices, Revision)> {
        self.one(&format!("SELECT custom_title, hidden, {REVISION} FROM sessions s WHERE id = ?"), [session], |row| {
            Ok((Choices { title: row.get(0)?, hidden: row.get(1)? }, Revision(row.get(2)?)))
        })
    }

    /// The choices that came with the last shipment of a session, and whether a source held it then.
    pub(crate) fn last_shipped(&self, session: SessionKey) -> Result<(Choices, bool)> {
        let sql =
            "SELECT shipped_choices, EXISTS (SELECT 1 FROM holdings WHERE session = s.id) FROM sessions s WHERE id = ?";
        self.one(sql, [session], |row| {
            let choices: Option<Json<Choices>> = row.get(0)?;
            Ok((choices.map(|Json(choices)| choices).unwrap_or_default(), row.get(1)?))
        })
    }

    /// Notes what has arrived.
    pub(crate) fn set_shipped(&self, session: SessionKey, revision: Option<Revision>, choices: &Choices) -> Result<()> {
        let sql = "UPDATE sessions SET shipped_revision = ?, shipped_choices = ? WHERE id = ?";
        self.defer(sql, (revision.map(|revision| revision.0), Json(choices), session))
    }
}
