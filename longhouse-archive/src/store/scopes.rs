//! Each provider on each machine.

use std::collections::BTreeMap;

use longhouse_core::{Billing, MachineId, ProviderId};
use longhouse_store::Row;

use super::responses::{BILLINGS, code_of, value_of};
use super::{Catalog, Read, ScopeKey};
use crate::error::Result;

/// One provider on one machine.
#[derive(Clone, Debug)]
pub(crate) struct Scope {
    pub(crate) key: ScopeKey,
    pub(crate) machine: MachineId,
    pub(crate) provider: ProviderId,
    /// The versions of the code that made its projections.
    pub(crate) projection: String,
}

const SCOPES: &str = "SELECT id, machine, provider, projection FROM scopes WHERE owner = ?";

fn scope(row: &Row) -> Read<Scope> {
    let machine = MachineId::new(row.get::<String>(1)?);
    let provider = ProviderId::new(row.get::<String>(2)?);
    Ok(Scope { key: row.get(0)?, machine, provider, projection: row.get(3)? })
}

impl Catalog {
    pub(crate) fn scopes(&self) -> Result<Vec<Scope>> {
        self.all(&format!("{SCOPES} ORDER BY id"), [self.owner], scope)
    }

    pub(crate) fn scopes_of(&self, machine: &MachineId) -> Result<Vec<Scope>> {
        self.all(&format!("{SCOPES} AND machine = ?"), (self.owner, machine.as_str()), scope)
    }

    pub(crate) fn scope(&self, machine: &MachineId, provider: &ProviderId) -> Result<Option<Scope>> {
        self.first(
            &format!("{SCOPES} AND machine = ? AND provider = ?"),
            (self.owner, machine.as_str(), provider.as_str()),
            scope,
        )
    }

    pub(crate) fn scope_at(&self, key: ScopeKey) -> Result<Scope> {
        self.one(&format!("{SCOPES} AND id = ?"), (self.owner, key), scope)
    }

    /// The scope, made with this `projection` if there is none.
    pub(crate) fn put_scope(&self, machine: &MachineId, provider: &ProviderId, projection: &str) -> Result<Scope> {
        if let Some(scope) = self.scope(machine, provider)? {
            return Ok(scope);
        }
        self.run(
            "INSERT INTO scopes (owner, machine, provider, projection) VALUES (?, ?, ?, ?)",
            (self.owner, machine.as_str(), provider.as_str(), projection),
        )?;
        Ok(self.scope(machine, provider)?.expect("the scope was just made"))
    }

    /// The billing settings that another machine last shipped, for the providers that it has sessions of.
    pub(crate) fn billing(&self, machine: &MachineId) -> Result<BTreeMap<ProviderId, Billing>> {
        let sql = "SELECT provider, billing FROM scopes WHERE owner = ? AND machine = ?";
        let scopes: Vec<_> = self.all(sql, (self.owner, machine.as_str()), |row| {
            let provider = ProviderId::new(row.get::<String>(0)?);
            Ok(value_of(&BILLINGS, row.get(1)?).map(|billing| (provider, billing)))
        })?;
        Ok(scopes.into_iter().flatten().collect())
    }

    pub(crate) fn set_billing(&self, machine: &MachineId, settings: &BTreeMap<ProviderId, Billing>) -> Result<()> {
        let kept = self.billing(machine)?;
        let providers = kept.keys().chain(settings.keys());
        for provider in providers.filter(|provider| kept.get(*provider) != settings.get(*provider)) {
            let sql = "UPDATE scopes SET billing = ? WHERE owner = ? AND machine = ? AND provider = ?";
            let billing = code_of(&BILLINGS, settings.get(provider).copied());
            self.run(sql, (billing, self.owner, machine.as_str(), provider.as_str()))?;
        }
        Ok(())
    }

    pub(crate) fn set_projection(&self, scope: ScopeKey, projection: &str) -> Result<()> {
        self.run("UPDATE scopes SET projection = ? WHERE id = ?", (projection, scope)).map(drop)
    }
}
