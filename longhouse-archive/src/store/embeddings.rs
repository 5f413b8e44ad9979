//! Each session's vectors. Their content is [`crate::embeddings`]' business.

use super::{Catalog, Json, OWN_SCOPES, SessionKey};
use crate::error::Result;

/// A session that has changed since it was embedded, or that never was.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Outdated {
    pub(crate) session: SessionKey,
    revision: i64,
    /// The size of its evidence.
    pub(crate) bytes: u64,
}

impl Catalog {
    /// Newest activity first.
    pub(crate) fn outdated_embeddings(&self, version: &str) -> Result<Vec<Outdated>> {
        let sql = format!(
            "SELECT s.id, s.revision,
                    (SELECT CAST(coalesce(sum(length), 0) AS BIGINT)
                     FROM streams st JOIN chunks c ON c.stream = st.id WHERE st.session = s.id)
             FROM sessions s WHERE s.scope IN ({OWN_SCOPES}) AND s.listed AND NOT s.remnant
               AND NOT EXISTS (SELECT 1 FROM embeddings e
                               WHERE e.version = ?2 AND e.session = s.id AND e.revision = s.revision)
             ORDER BY s.last_activity_at DESC NULLS LAST"
        );
        self.all(&sql, (self.owner, version), |row| {
            Ok(Outdated { session: row.get(0)?, revision: row.get(1)?, bytes: row.get(2)? })
        })
    }

    pub(crate) fn is_listed(&self, session: SessionKey) -> Result<bool> {
        self.any("SELECT 1 FROM sessions WHERE id = ? AND listed", [session])
    }

    pub(crate) fn listed_sessions(&self) -> Result<Vec<SessionKey>> {
        self.all(&format!("SELECT id FROM sessions WHERE listed AND scope IN ({OWN_SCOPES})"), [self.owner], |row| {
            row.get(0)
        })
    }

    /// What `read` makes of the vectors of each of these sessions that has any.
    pub(crate) fn read_vectors<T>(
        &self,
        sessions: &[SessionKey],
        version: &str,
        mut read: impl FnMut(SessionKey, &[u8]) -> T,
    ) -> Result<Vec<T>> {
        let sql = "SELECT session, vectors FROM json_each(?1) wanted CROSS JOIN embeddings ON session = wanted.value
                   WHERE version = ?2";
        self.all(sql, (Json(sessions), version), |row| Ok(read(row.get(0)?, row.get(1)?)))
    }

    /// It does nothing if the session has been forgotten since it was read.
    pub(crate) fn put_vectors(&self, read: &Outdated, version: &str, vectors: &[u8]) -> Result<()> {
        if self.is_listed(read.session)? {
            self.run("DELETE FROM embeddings WHERE session = ?", [read.session])?;
            self.run("INSERT INTO embeddings VALUES (?, ?, ?, ?)", (read.session, version, read.revision, vectors))?;
        }
        Ok(())
    }

    pub(crate) fn vector_bytes(&self) -> Result<u64> {
        let sql = format!(
            "SELECT CAST(coalesce(sum(length(vectors)), 0) AS BIGINT)
             FROM embeddings JOIN sessions s ON s.id = session WHERE s.scope IN ({OWN_SCOPES})"
        );
        self.one(&sql, [self.owner], |row| row.get(0))
    }
}
