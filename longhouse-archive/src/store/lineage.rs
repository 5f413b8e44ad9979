//! Links between the sessions of one scope.

use std::collections::{BTreeMap, BTreeSet};

use longhouse_core::{NativeId, Parent, Tie};

use super::{Catalog, Json, ScopeKey, SessionKey};
use crate::error::Result;

impl Catalog {
    /// Returns whether they changed.
    pub(crate) fn set_ties(&self, session: SessionKey, ties: &BTreeSet<&Tie>) -> Result<bool> {
        let sql =
            "INSERT INTO ties VALUES (?1, ?2) ON CONFLICT (session) DO UPDATE SET ties = ?2 WHERE ties.ties <> ?2";
        let changed = match ties.is_empty() {
            true => self.run("DELETE FROM ties WHERE session = ?", [session])?,
            false => self.run(sql, (session, Json(ties)))?,
        };
        Ok(changed > 0)
    }

    pub(crate) fn ties(&self, scope: ScopeKey) -> Result<Vec<(NativeId, Vec<Tie>)>> {
        let sql = "SELECT native_id, ties FROM ties JOIN sessions ON id = session WHERE scope = ?";
        self.all(sql, [scope], |row| Ok((NativeId::new(row.get::<String>(0)?), row.json(1)?)))
    }

    /// Replaces the parents that ties point to, and returns the sessions for which that is a change.
    pub(crate) fn set_tied_parents(
        &self,
        scope: ScopeKey,
        parents: &BTreeMap<NativeId, Parent>,
    ) -> Result<Vec<SessionKey>> {
        let sql = "SELECT native_id FROM sessions WHERE scope = ? AND tied_parent IS NOT NULL";
        let before: BTreeSet<_> = self.all(sql, [scope], |row| row.get::<String>(0).map(NativeId::new))?;
        let set = |child: &NativeId| {
            let sql = "UPDATE sessions SET tied_parent = ?3
                       WHERE scope = ?1 AND native_id = ?2 AND tied_parent IS DISTINCT FROM ?3 RETURNING id";
            self.first(sql, (scope, child.as_str(), parents.get(child).map(Json)), |row| row.get(0)).transpose()
        };
        before.iter().chain(parents.keys()).filter_map(set).collect()
    }

    pub(crate) fn tied_parent(&self, session: SessionKey) -> Result<Option<Parent>> {
        self.first("SELECT tied_parent FROM sessions WHERE id = ? AND tied_parent IS NOT NULL", [session], |row| {
            row.json(0)
        })
    }

    pub(crate) fn subagents(&self, parent: SessionKey) -> Result<Vec<SessionKey>> {
        let sql = "SELECT child.id FROM sessions parent
                   JOIN sessions child ON child.scope = parent.scope AND child.parent_native_id = parent.native_id
                   WHERE parent.id = ? AND child.subagent ORDER BY child.native_id";
        self.all(sql, [parent], |row| row.get(0))
    }

    /// The topmost session in the archive of which this one is a subagent, or else this one.
    pub(crate) fn root_of(&self, mut session: SessionKey) -> Result<SessionKey> {
        let sql = "SELECT parent.id FROM sessions child
                   JOIN sessions parent ON parent.scope = child.scope AND parent.native_id = child.parent_native_id
                   WHERE child.id = ? AND child.subagent AND NOT parent.remnant";
        let mut seen = BTreeSet::new();
        while seen.insert(session)
            && let Some(parent) = self.first(sql, [session], |row| row.get(0))?
        {
            session = parent;
        }
        Ok(session)
    }

    /// These sessions, and their forks and subagents through any number of steps.
    pub(crate) fn descendants(&self, sessions: &BTreeSet<SessionKey>) -> Result<BTreeSet<SessionKey>> {
        let sql = "WITH RECURSIVE line (id) AS (
                       SELECT value FROM json_each(?) UNION
                       SELECT child.id FROM line JOIN sessions parent ON parent.id = line.id
                       JOIN sessions child ON child.scope = parent.scope AND child.parent_native_id = parent.native_id)
                   SELECT id FROM line";
        self.all(sql, [Json(sessions)], |row| row.get(0))
    }

    pub(crate) fn cwd_of(&self, scope: ScopeKey, session: &NativeId) -> Result<Option<String>> {
        let sql = "SELECT cwd FROM sessions WHERE scope = ? AND native_id = ? AND cwd IS NOT NULL";
        self.first(sql, (scope, session.as_str()), |row| row.get(0))
    }
}
