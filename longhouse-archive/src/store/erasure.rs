//! Removing a session so that nothing of it stays in the file.

use std::collections::BTreeSet;

use longhouse_store::Row;

use super::{Catalog, Json, OWN_SCOPES, ScopeKey, SessionKey};
use crate::error::{Error, Result};

/// The tables whose rows belong to a session through a column of that name, evidence aside.
const SESSION_TABLES: [&str; 9] =
    ["notes", "title_tokens", "projections", "responses", "ledgers", "file_uses", "ties", "holdings", "embeddings"];

impl Catalog {
    /// Forgotten sessions of which some evidence is kept for a fork. Their column is `remnant`.
    pub(crate) fn kept_for_forks(&self) -> Result<BTreeSet<SessionKey>> {
        self.own_sessions("remnant")
    }

    /// The forks that show a forgotten session's evidence as their history. Their column is `heir`.
    pub(crate) fn dependent_forks(&self) -> Result<BTreeSet<SessionKey>> {
        self.own_sessions("heir")
    }

    pub(crate) fn every_session(&self) -> Result<BTreeSet<SessionKey>> {
        self.own_sessions("true")
    }

    /// Removes what is left of the owner once no session is.
    pub(crate) fn erase_owner(&self) -> Result<()> {
        for table in ["tombstones", "sources", "problems"] {
            self.run(&format!("DELETE FROM {table} WHERE scope IN ({OWN_SCOPES})"), [self.owner])?;
        }
        for table in ["scopes", "machines", "folders", "excluded_folders", "moved_folders"] {
            self.run(&format!("DELETE FROM {table} WHERE owner = ?"), [self.owner])?;
        }
        Ok(())
    }

    fn own_sessions(&self, flag: &'static str) -> Result<BTreeSet<SessionKey>> {
        let sql = format!("SELECT id FROM sessions WHERE {flag} AND scope IN ({OWN_SCOPES})");
        self.all(&sql, [self.owner], |row| row.get(0))
    }

    pub(crate) fn set_dependent_forks(&self, dependent_forks: &BTreeSet<SessionKey>) -> Result<()> {
        let sql = format!(
            "UPDATE sessions SET heir = NOT heir WHERE heir <> (id IN (SELECT value FROM json_each(?2)))
             AND scope IN ({OWN_SCOPES})"
        );
        self.run(&sql, (self.owner, Json(dependent_forks))).map(drop)
    }

    /// The sessions that hold a response which this one holds too.
    pub(crate) fn sessions_sharing_responses(&self, session: SessionKey) -> Result<BTreeSet<SessionKey>> {
        let sql = "SELECT DISTINCT other.session FROM responses mine JOIN responses other USING (key)
                   WHERE mine.session = ? AND mine.shared";
        self.all(sql, [session], |row| row.get(0))
    }

    /// Removes all that is known of a session. If it still has chunks, a bare row stays to hold them.
    pub(crate) fn erase_session(&self, session: SessionKey) -> Result<()> {
        if let Some(scope) = self.first("SELECT scope FROM sessions WHERE id = ?", [session], |row| row.get(0))? {
            self.remove_arrangements(scope)?;
        }
        for table in SESSION_TABLES {
            self.run(&format!("DELETE FROM {table} WHERE session = ?"), [session])?;
        }
        for sql in [
            "DELETE FROM problems WHERE scope = (SELECT scope FROM sessions WHERE id = ?1)
             AND path IN (SELECT origin FROM streams WHERE session = ?1)
             AND NOT EXISTS (SELECT 1 FROM streams WHERE origin = problems.path AND session <> ?1)",
            "DELETE FROM streams WHERE session = ?1 AND NOT EXISTS (SELECT 1 FROM chunks WHERE stream = streams.id)",
            "DELETE FROM folders WHERE path = (SELECT cwd FROM sessions WHERE id = ?1)
             AND (owner, machine) = (SELECT owner, machine FROM scopes WHERE id = (SELECT scope FROM sessions WHERE id = ?1))
             AND NOT EXISTS (SELECT 1 FROM sessions s JOIN scopes sc ON sc.id = s.scope
                 WHERE cwd = folders.path AND s.id <> ?1 AND (sc.owner, sc.machine) = (folders.owner, folders.machine))",
        ] {
            self.run(sql, [session])?;
        }
        let has_evidence = self.any("SELECT 1 FROM streams WHERE session = ?", [session])?;
        let sql = "DELETE FROM sessions WHERE id = ? RETURNING scope, native_id, public_id";
        let ids = |row: &Row| Ok((row.get::<ScopeKey>(0)?, row.get::<String>(1)?, row.get::<String>(2)?));
        if let Some((scope, native_id, public_id)) = self.first(sql, [session], ids)?.filter(|_| has_evidence) {
            let sql = "INSERT INTO sessions (id, scope, native_id, public_id, remnant) VALUES (?, ?, ?, ?, true)";
            self.run(sql, (session, scope, native_id, public_id))?;
        }
        Ok(())
    }

    /// `secure_delete` zeroes a row where it lies, but not the copies that moving it between pages left.
    pub(crate) fn scrub(&self) -> Result<()> {
        self.blobs().sweep(std::time::Duration::ZERO)?;
        if self.db.file().is_none() {
            // PostgreSQL's files, log and backups are its administrator's to purge.
            return Ok(());
        }
        // The copy that it works on is as large as the archive, so it must not be held in memory.
        let rewritten = self.db.script("PRAGMA temp_store = FILE; VACUUM");
        rewritten.and(self.db.script("PRAGMA temp_store = MEMORY"))?;
        match self.one("PRAGMA wal_checkpoint(TRUNCATE)", (), |row| row.get(0))? {
            true => Err(Error::Store("another process is still reading it".into())),
            false => Ok(()),
        }
    }
}
