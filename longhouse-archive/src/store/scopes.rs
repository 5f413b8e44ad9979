//! Machines, and each provider on each of them.

use longhouse_core::{MachineId, ProviderId};

use super::{Catalog, ScopeKey};
use crate::error::{Error, Result};

/// One provider on one machine.
#[derive(Clone, Debug)]
pub(crate) struct Scope {
    pub(crate) key: ScopeKey,
    pub(crate) machine: MachineId,
    pub(crate) provider: ProviderId,
    /// The versions of the code that made its projections.
    pub(crate) projection: String,
}

impl Catalog {
    pub(super) fn name_this_machine(&self) -> Result<()> {
        let random = getrandom::u64().map_err(|error| Error::Store(error.to_string().into()))?;
        let host = rustix::system::uname();
        let machine = (self.owner, format!("{random:016x}"), host.nodename().to_string_lossy());
        self.run("INSERT INTO machines VALUES (?, ?, ?, true)", machine).map(drop)
    }

    pub(crate) fn local_machine(&self) -> Result<MachineId> {
        self.one("SELECT id FROM machines WHERE owner = ? AND is_local", [self.owner], |row| row.get(0))
            .map(|id: String| MachineId::new(id))
    }

    pub(crate) fn local_machine_name(&self) -> Result<String> {
        self.one("SELECT name FROM machines WHERE owner = ? AND is_local", [self.owner], |row| row.get(0))
    }

    pub(crate) fn scopes(&self) -> Result<Vec<Scope>> {
        self.all("SELECT id, machine, provider, projection FROM scopes WHERE owner = ?", [self.owner], |row| {
            Ok(Scope {
                key: row.get(0)?,
                machine: MachineId::new(row.get::<_, String>(1)?),
                provider: ProviderId::new(row.get::<_, String>(2)?),
                projection: row.get(3)?,
            })
        })
    }

    /// The scope, made with this `projection` if there is none.
    pub(crate) fn put_scope(&self, machine: &MachineId, provider: &ProviderId, projection: &str) -> Result<Scope> {
        self.run(
            "INSERT OR IGNORE INTO scopes (owner, machine, provider, projection) VALUES (?, ?, ?, ?)",
            (self.owner, machine.as_str(), provider.as_str(), projection),
        )?;
        let scope = self.scopes()?.into_iter().find(|scope| scope.machine == *machine && scope.provider == *provider);
        Ok(scope.expect("the scope was just made"))
    }

    pub(crate) fn set_projection(&self, scope: ScopeKey, projection: &str) -> Result<()> {
        self.run("UPDATE scopes SET projection = ? WHERE id = ?", (projection, scope)).map(drop)
    }
}
