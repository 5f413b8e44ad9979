//! A connection that sees one machine alone.
//!
//! Every query finds its owner's rows through `scopes` or `machines`. Temporary views of the same
//! names hide those tables from this connection, so no query has to remember the limit.

use longhouse_core::MachineId;

use super::{Catalog, SessionKey};
use crate::error::Result;

impl Catalog {
    pub(crate) fn confine(self, machine: &MachineId) -> Result<Self> {
        // PostgreSQL binds a view's table when the view is made, and SQLite each time that it is used.
        let schema = if self.db.file().is_some() { "main." } else { "" };
        self.db.script(&format!(
            "CREATE TEMP TABLE visible (machine TEXT);
             CREATE TEMP VIEW scopes AS SELECT * FROM {schema}scopes WHERE machine = (SELECT machine FROM visible);
             CREATE TEMP VIEW machines AS SELECT * FROM {schema}machines WHERE id = (SELECT machine FROM visible)"
        ))?;
        self.run("INSERT INTO visible VALUES (?)", [machine.as_str()])?;
        Ok(Self { confined_to: Some(machine.clone()), ..self })
    }

    /// For what the word index finds, since all of an owner's machines share one.
    pub(super) fn can_see(&self, session: SessionKey) -> Result<bool> {
        let sql = "SELECT 1 FROM sessions s JOIN scopes sc ON sc.id = s.scope WHERE s.id = ?";
        Ok(self.confined_to.is_none() || self.any(sql, [session])?)
    }
}
