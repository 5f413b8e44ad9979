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

    /// Removes all that is known of these sessions. For one that still has chunks, a bare row stays to hold them.
    ///
    /// Some of the statements read a whole table, so each is run once for all the sessions.
    pub(crate) fn erase_sessions(&self, sessions: &BTreeSet<SessionKey>) -> Result<()> {
        const ERASED: &str = "(SELECT value FROM json_each(?1))";
        const FOLDERS: &str = "SELECT sc.owner, sc.machine, s.cwd FROM sessions s JOIN scopes sc ON sc.id = s.scope";
        let of_tables = SESSION_TABLES.map(|table| format!("DELETE FROM {table} WHERE session IN {ERASED}"));
        let others = [
            format!(
                "DELETE FROM problems WHERE (scope, path) IN (
                     SELECT s.scope, st.origin FROM sessions s JOIN streams st ON st.session = s.id WHERE s.id IN {ERASED})
                 AND path NOT IN (SELECT origin FROM streams WHERE session NOT IN {ERASED})"
            ),
            format!(
                "DELETE FROM streams WHERE session IN {ERASED}
                 AND NOT EXISTS (SELECT 1 FROM chunks WHERE stream = streams.id)"
            ),
            format!(
                "DELETE FROM folders WHERE (owner, machine, path) IN (
                     {FOLDERS} WHERE s.id IN {ERASED} EXCEPT {FOLDERS} WHERE s.id NOT IN {ERASED})"
            ),
        ];
        let keys = Json(sessions);
        let sql = format!("SELECT DISTINCT scope FROM sessions WHERE id IN {ERASED}");
        let scopes: Vec<ScopeKey> = self.all(&sql, [&keys], |row| row.get(0))?;
        scopes.into_iter().try_for_each(|scope| self.remove_arrangements(scope))?;
        for sql in of_tables.iter().chain(&others) {
            self.run(sql, [&keys])?;
        }
        sessions.iter().try_for_each(|session| self.erase_row(*session))
    }

    fn erase_row(&self, session: SessionKey) -> Result<()> {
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
