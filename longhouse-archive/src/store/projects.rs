//! Folders' places, and the names of their projects.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::MachineId;

use super::sessions::fresh_revision;
use super::{Catalog, Json, MAX_KEY_BYTES, OWN_SCOPES, SessionKey};
use crate::error::Result;
use crate::project::{self, Moves, Place, Repository};

/// What was seen of a folder, which may be gone by now.
#[derive(Default)]
pub(crate) struct SeenFolder {
    pub(crate) place: Option<Place>,
    /// Its project's name. Format 1 kept only this, and an older machine ships only this.
    pub(crate) name: Option<String>,
}

impl Catalog {
    pub(crate) fn seen_folder(&self, machine: &MachineId, folder: &str) -> Result<SeenFolder> {
        let sql = "SELECT coalesce(place, 'null'), project FROM folders WHERE owner = ? AND machine = ? AND path = ?";
        let seen = self.first(sql, (self.owner, machine.as_str(), folder), |row| {
            Ok(SeenFolder { place: row.json(0)?, name: row.get(1)? })
        })?;
        Ok(seen.unwrap_or_default())
    }

    pub(crate) fn set_seen_folder(&self, machine: &MachineId, folder: &str, seen: &SeenFolder) -> Result<()> {
        let sql = "INSERT INTO folders (owner, machine, path, project, place) VALUES (?1, ?2, ?3, ?4, ?5)
                   ON CONFLICT (owner, machine, path) DO UPDATE SET project = ?4, place = ?5";
        if folder.len() <= MAX_KEY_BYTES {
            self.defer(sql, (self.owner, machine.as_str(), folder, &seen.name, seen.place.as_ref().map(Json)))?;
        }
        Ok(())
    }

    /// Returns whether the session's repository changed, and so whether projects have to be named again.
    pub(crate) fn set_place(&self, session: SessionKey, place: Option<&Place>) -> Result<bool> {
        let before = self.session_place(session)?;
        if before.as_ref() == place {
            return Ok(false);
        }
        self.run(
            "UPDATE sessions SET place = ?, repository = ?, root = ?, checkout = ?, project = NULL WHERE id = ?",
            (
                place.map(Json),
                place.map(|place| Json(&place.repository)),
                place.map(|place| place.root().as_str()),
                place.map(|place| place.checkout.as_str()),
                session,
            ),
        )?;
        Ok(true)
    }

    pub(crate) fn session_place(&self, session: SessionKey) -> Result<Option<Place>> {
        self.one("SELECT coalesce(place, 'null') FROM sessions WHERE id = ?", [session], |row| row.json(0))
    }

    /// Gives every session the name that its project has among all the others.
    pub(crate) fn name_projects(&self) -> Result<()> {
        let sql =
            "SELECT DISTINCT sc.machine, s.repository, s.project FROM sessions s JOIN scopes sc ON sc.id = s.scope
                   WHERE sc.owner = ? AND s.repository IS NOT NULL";
        let rows: Vec<((MachineId, Repository), Option<String>)> = self
            .all(sql, [self.owner], |row| Ok(((MachineId::new(row.get::<String>(0)?), row.json(1)?), row.get(2)?)))?;
        let (repositories, before): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        for (((machine, repository), name), before) in
            repositories.iter().zip(project::names(&repositories)).zip(before)
        {
            if before.as_ref() != Some(&name) {
                self.run(
                    "UPDATE sessions SET project = ?4, revision = ?5
                     WHERE repository = ?3 AND coalesce(project, '') <> ?4
                       AND scope IN (SELECT id FROM scopes WHERE owner = ?1 AND machine = ?2)",
                    (self.owner, machine.as_str(), Json(repository), name, fresh_revision()?),
                )?;
            }
        }
        Ok(())
    }

    /// For a clone on this machine in which no session has run: the root of one with the same `origin` in which one has.
    pub(crate) fn known_clone(&self, root: &str) -> Result<Option<String>> {
        let Some(remote) = project::origin_of(root.into()) else { return Ok(None) };
        if self.local_machine()?.is_none() || self.project_with_root(root, None)?.is_some() {
            return Ok(None);
        }
        let sql = format!(
            "SELECT root FROM sessions WHERE scope IN ({OWN_SCOPES}) AND instr(repository, ?2) > 0
             ORDER BY last_activity_at DESC NULLS LAST LIMIT 1"
        );
        self.first(&sql, (self.owner, format!(r#""remote":{}"#, serde_json::Value::from(remote))), |row| row.get(0))
    }

    /// Every working tree in which a session ran, of the projects that have one at `checkout` or a main checkout at `root`.
    pub(crate) fn checkouts_beside(&self, root: &Utf8Path, checkout: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
        let sql = format!(
            "SELECT DISTINCT checkout FROM sessions WHERE checkout IS NOT NULL AND scope IN ({OWN_SCOPES})
             AND project IN (SELECT project FROM sessions WHERE scope IN ({OWN_SCOPES}) AND (root = ?2 OR checkout = ?3))"
        );
        self.all(&sql, (self.owner, root.as_str(), checkout.as_str()), |row| Ok(row.get::<String>(0)?.into()))
    }

    pub(crate) fn moves(&self) -> Result<Moves> {
        self.all("SELECT old_path, new_path FROM moved_folders WHERE owner = ?", [self.owner], |row| {
            Ok((row.get::<String>(0)?.into(), row.get::<String>(1)?.into()))
        })
    }

    pub(crate) fn set_moves(&self, moves: &Moves) -> Result<()> {
        self.run("DELETE FROM moved_folders WHERE owner = ?", [self.owner])?;
        for (old, new) in &moves.0 {
            self.run("INSERT INTO moved_folders VALUES (?, ?, ?)", (self.owner, old.as_str(), new.as_str()))?;
        }
        Ok(())
    }
}
