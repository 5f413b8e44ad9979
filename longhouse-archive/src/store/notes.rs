//! The owner's notes.

use longhouse_core::SessionId;

use super::{Catalog, Json, SessionKey};
use crate::Note;
use crate::error::Result;

impl Catalog {
    pub(crate) fn notes(&self, session: SessionKey) -> Result<Vec<Note>> {
        self.all("SELECT note FROM notes WHERE session = ? ORDER BY id", [session], |row| row.json(0))
    }

    pub(crate) fn all_notes(&self) -> Result<Vec<(SessionId, Note)>> {
        let sql = "SELECT s.public_id, n.note FROM notes n CROSS JOIN sessions s ON s.id = n.session
                   CROSS JOIN scopes sc ON sc.id = s.scope WHERE sc.owner = ? ORDER BY n.id";
        self.all(sql, [self.owner], |row| Ok((SessionId::new(row.get::<String>(0)?), row.json(1)?)))
    }

    pub(crate) fn add_note(&self, session: SessionKey, note: &Note) -> Result<()> {
        self.run("INSERT INTO notes (session, note) VALUES (?, ?)", (session, Json(note))).map(drop)
    }
}
