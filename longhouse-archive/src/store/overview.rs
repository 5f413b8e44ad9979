//! Questions about all of an owner's sessions at once.

use std::collections::BTreeMap;

use longhouse_core::SessionId;

use super::listing::HIDDEN;
use super::{Catalog, OWN_SCOPES, SessionKey};
use crate::error::Result;
use crate::{Project, Revision};

/// The [`Revision`] of the session `s`. The stored number is even, and the lowest bit says whether a source holds it.
pub(super) const REVISION: &str =
    "s.revision + CASE WHEN EXISTS (SELECT 1 FROM holdings WHERE session = s.id) THEN 1 ELSE 0 END";

impl Catalog {
    pub(crate) fn projects(&self) -> Result<Vec<Project>> {
        let sql = format!(
            "WITH shown AS (
                 SELECT s.project, s.last_activity_at AS at, CASE WHEN m.is_local THEN s.cwd END AS folder
                 FROM sessions s JOIN scopes sc ON sc.id = s.scope JOIN machines m ON (m.owner, m.id) = (sc.owner, sc.machine)
                 WHERE sc.owner = ? AND s.listed AND NOT s.subagent AND s.project IS NOT NULL AND NOT {HIDDEN}),
             placed AS (
                 SELECT project, at,
                        first_value(folder) OVER (PARTITION BY project ORDER BY folder IS NULL, at DESC NULLS LAST, folder) AS folder
                 FROM shown)
             SELECT project, max(folder), count(*) FROM placed GROUP BY project ORDER BY max(at) DESC NULLS LAST, project"
        );
        self.all(&sql, [self.owner], |row| {
            Ok(Project { name: row.get(0)?, folder: row.get(1)?, sessions: row.get(2)? })
        })
    }

    pub(crate) fn children(&self, parent: SessionKey) -> Result<Vec<SessionKey>> {
        let sql = "SELECT child.id FROM sessions parent
                   JOIN sessions child ON child.scope = parent.scope AND child.parent_native_id = parent.native_id
                   WHERE parent.id = ? AND NOT child.remnant ORDER BY child.started_at NULLS FIRST, child.native_id";
        self.all(sql, [parent], |row| row.get(0))
    }

    /// The sessions whose id's first characters also start another's id or native id.
    pub(crate) fn sharing_an_id_prefix(&self, characters: usize) -> Result<Vec<SessionKey>> {
        let sql = format!(
            "WITH own AS (SELECT id, public_id, native_id FROM sessions WHERE scope IN ({OWN_SCOPES}) AND NOT remnant),
             starts AS (SELECT id, substr(public_id, 1, {characters}) AS head FROM own
                        UNION SELECT id, substr(native_id, 1, {characters}) FROM own)
             SELECT id FROM own
             WHERE substr(public_id, 1, {characters}) IN (SELECT head FROM starts GROUP BY head HAVING count(*) > 1)"
        );
        self.all(&sql, [self.owner], |row| row.get(0))
    }

    pub(crate) fn revision(&self, id: &SessionId) -> Result<Option<Revision>> {
        let sql = format!(
            "SELECT {REVISION} FROM sessions s CROSS JOIN scopes sc ON sc.id = s.scope
             WHERE sc.owner = ? AND s.public_id = ? AND NOT s.remnant"
        );
        self.first(&sql, (self.owner, id.as_str()), |row| row.get(0).map(Revision))
    }

    pub(crate) fn revisions(&self) -> Result<BTreeMap<SessionId, Revision>> {
        let sql = format!("SELECT public_id, {REVISION} FROM sessions s WHERE scope IN ({OWN_SCOPES}) AND NOT remnant");
        self.all(&sql, [self.owner], |row| Ok((SessionId::new(row.get::<String>(0)?), Revision(row.get(1)?))))
    }
}
