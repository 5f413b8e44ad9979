//! Which sessions are not imported.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::NativeId;

use super::{Catalog, OWN_SCOPES, ScopeKey, SessionKey};
use crate::error::Result;

const LOCAL_SCOPES: &str = "SELECT sc.id FROM scopes sc JOIN machines m ON m.owner = sc.owner AND m.id = sc.machine
                            WHERE sc.owner = ?1 AND m.is_local";

impl Catalog {
    pub(crate) fn excluded_folders(&self) -> Result<BTreeSet<Utf8PathBuf>> {
        let sql = "SELECT path FROM excluded_folders WHERE owner = ?";
        self.all(sql, [self.owner], |row| row.get::<String>(0).map(Utf8PathBuf::from))
    }

    /// Sources are read again if they may hold a session that is no longer excluded.
    pub(crate) fn set_excluded_folders(&self, folders: &BTreeSet<Utf8PathBuf>) -> Result<()> {
        self.run("DELETE FROM excluded_folders WHERE owner = ?", [self.owner])?;
        for folder in folders {
            self.run("INSERT INTO excluded_folders VALUES (?, ?)", (self.owner, folder.as_str()))?;
        }
        let lifted = format!(
            "FROM tombstones WHERE scope IN ({LOCAL_SCOPES}) AND folder IS NOT NULL
             AND folder NOT IN (SELECT path FROM excluded_folders WHERE owner = ?1)"
        );
        let reread = format!("UPDATE sources SET inode = 0, checkpoint = NULL WHERE scope IN (SELECT scope {lifted})");
        self.run(&reread, [self.owner])?;
        self.run(&format!("DELETE {lifted}"), [self.owner]).map(drop)
    }

    pub(crate) fn has_tombstones(&self) -> Result<bool> {
        self.one("SELECT EXISTS (SELECT 1 FROM tombstones)", (), |row| row.get(0))
    }

    /// Stops importing a session: while `folder` is excluded, or else for good.
    pub(crate) fn tombstone(&self, session: SessionKey, folder: Option<&Utf8Path>) -> Result<()> {
        let sql = "INSERT INTO tombstones SELECT scope, native_id, ?2 FROM sessions WHERE id = ?1
                   ON CONFLICT (scope, native_id) DO UPDATE SET folder = NULL WHERE excluded.folder IS NULL";
        self.run(sql, (session, folder.map(Utf8Path::as_str))).map(drop)
    }

    /// Like [`tombstone`](Self::tombstone), for a session that may have no row.
    pub(crate) fn tombstone_by_native_id(&self, scope: ScopeKey, session: &NativeId, folder: &Utf8Path) -> Result<()> {
        self.run(
            "INSERT INTO tombstones VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
            (scope, session.as_str(), folder.as_str()),
        )
        .map(drop)
    }

    /// Gives a subagent its parent's tombstone, if there is one.
    pub(crate) fn inherit_tombstone(&self, scope: ScopeKey, session: &NativeId, parent: &NativeId) -> Result<()> {
        let sql = "INSERT INTO tombstones SELECT scope, ?2, folder FROM tombstones
                   WHERE scope = ?1 AND native_id = ?3 ON CONFLICT DO NOTHING";
        self.run(sql, (scope, session.as_str(), parent.as_str())).map(drop)
    }

    /// Gives every subagent its parent's tombstone, through any number of steps.
    pub(crate) fn tombstone_subagents(&self) -> Result<()> {
        let sql = format!(
            "INSERT INTO tombstones SELECT s.scope, s.native_id, t.folder FROM tombstones t
             CROSS JOIN sessions s ON s.scope = t.scope AND s.parent_native_id = t.native_id
             WHERE s.subagent AND t.scope IN ({OWN_SCOPES}) ON CONFLICT DO NOTHING"
        );
        while self.run(&sql, [self.owner])? > 0 {}
        Ok(())
    }

    pub(crate) fn local_cwds(&self) -> Result<Vec<(SessionKey, String)>> {
        let sql = format!("SELECT id, cwd FROM sessions WHERE cwd IS NOT NULL AND scope IN ({LOCAL_SCOPES})");
        self.all(&sql, [self.owner], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// A session's folder, and the session whose subagent it is, if that is in the archive.
    pub(crate) fn folder_and_parent(&self, session: SessionKey) -> Result<(Option<String>, Option<SessionKey>)> {
        let sql = "SELECT nullif(s.cwd, ''), p.id FROM sessions s
                   LEFT JOIN sessions p ON s.subagent AND p.scope = s.scope AND p.native_id = s.parent_native_id
                   WHERE s.id = ?";
        self.one(sql, [session], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// Every session made from now on has a greater key.
    pub(crate) fn newest_session(&self) -> Result<SessionKey> {
        self.one("SELECT coalesce(max(id), 0) FROM sessions", (), |row| row.get(0))
    }

    /// What was stored of sessions that are not imported, before it was known that they are not. That is a
    /// tombstoned session with no folder, or a subagent that came without its tombstoned parent or after it, and
    /// the subagents of both. A session of which the archive has the only transcript is left out.
    pub(crate) fn stored_by_mistake(&self) -> Result<BTreeSet<SessionKey>> {
        let sql = format!(
            "WITH RECURSIVE found (id, scope, native_id) AS (
                 SELECT s.id, s.scope, s.native_id FROM tombstones t
                 CROSS JOIN sessions s WHERE s.scope = t.scope AND s.native_id = t.native_id
                 AND t.scope IN ({LOCAL_SCOPES}) AND s.cwd IS NULL AND NOT s.subagent AND NOT s.remnant
                 UNION
                 SELECT s.id, s.scope, s.native_id FROM tombstones t
                 CROSS JOIN sessions s WHERE s.scope = t.scope AND s.parent_native_id = t.native_id
                 AND t.scope IN ({LOCAL_SCOPES}) AND s.subagent AND (
                     NOT EXISTS (SELECT 1 FROM sessions p WHERE p.scope = t.scope AND p.native_id = t.native_id)
                     OR NOT EXISTS (SELECT 1 FROM tombstones o WHERE o.scope = s.scope AND o.native_id = s.native_id))
                 UNION
                 SELECT s.id, s.scope, s.native_id FROM found f
                 CROSS JOIN sessions s WHERE s.scope = f.scope AND s.parent_native_id = f.native_id AND s.subagent)
             SELECT s.id FROM found f CROSS JOIN sessions s WHERE s.id = f.id
             AND (NOT s.listed OR EXISTS (SELECT 1 FROM holdings WHERE session = s.id))"
        );
        self.all(&sql, [self.owner], |row| row.get(0))
    }

    pub(crate) fn tombstoned_after(&self, newest: SessionKey) -> Result<BTreeSet<SessionKey>> {
        let sql = format!(
            "SELECT id FROM sessions JOIN tombstones USING (scope, native_id) WHERE id > ?2 AND scope IN ({OWN_SCOPES})"
        );
        self.all(&sql, (self.owner, newest), |row| row.get(0))
    }
}
