//! The owner's notes.

use std::collections::BTreeMap;

use longhouse_core::SessionId;

use super::{Catalog, Json, OWN_SCOPES, SessionKey};
use crate::error::Result;
use crate::{Message, Note};

impl Catalog {
    pub(crate) fn notes(&self, session: SessionKey) -> Result<Vec<Note>> {
        self.all("SELECT note FROM notes WHERE session = ? ORDER BY id", [session], |row| row.json(0))
    }

    pub(crate) fn all_notes(&self) -> Result<Vec<(SessionId, Note)>> {
        let sql = "SELECT s.public_id, n.note FROM notes n CROSS JOIN sessions s ON s.id = n.session
                   CROSS JOIN scopes sc ON sc.id = s.scope WHERE sc.owner = ? ORDER BY n.id";
        self.all(sql, [self.owner], |row| Ok((SessionId::new(row.get::<String>(0)?), row.json(1)?)))
    }

    /// Follows sessions whose ids have changed.
    pub(crate) fn readdress_messages(&self, new_ids: &BTreeMap<SessionId, SessionId>) -> Result<()> {
        self.edit_messages(|message| {
            for id in [&mut message.from, &mut message.to] {
                if let Some(new) = new_ids.get(id) {
                    id.clone_from(new);
                }
            }
        })
    }

    /// Takes all that an agent wrote out of every copy of a message from or to one of these sessions.
    pub(crate) fn blank_messages(&self, sessions: &[SessionId]) -> Result<()> {
        self.edit_messages(|message| {
            if sessions.contains(&message.from) || sessions.contains(&message.to) {
                message.text.clear();
                message.request = None;
            }
        })
    }

    fn edit_messages(&self, edit: impl Fn(&mut Message)) -> Result<()> {
        let sql = format!(
            "SELECT n.id, n.note FROM notes n JOIN sessions s ON s.id = n.session WHERE s.scope IN ({OWN_SCOPES})"
        );
        let notes: Vec<(i64, Note)> = self.all(&sql, [self.owner], |row| Ok((row.get(0)?, row.json(1)?)))?;
        for (key, note) in notes {
            let Note::Message(stored) = note else { continue };
            let mut message = stored.clone();
            edit(&mut message);
            if message != stored {
                self.run("UPDATE notes SET note = ? WHERE id = ?", (Json(&Note::Message(message)), key))?;
            }
        }
        Ok(())
    }

    pub(crate) fn add_note(&self, session: SessionKey, note: &Note) -> Result<()> {
        self.run("INSERT INTO notes (session, note) VALUES (?, ?)", (session, Json(note))).map(drop)
    }
}
