//! Reading the chats that have changed.

use std::cell::LazyCell;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{ArchiveSource, Checkpoint, Discovery, Framing, NativeId, Part, RecordSink, Row, SourceError};
use serde_json::Value;

use super::changes::{self, Fingerprints};
use super::decode::FOLDER;
use super::{folders, secrets};
use crate::common::json::list;
use crate::common::sqlite;

pub(super) const DATABASE: &str = "User/globalStorage/state.vscdb";

pub(super) struct Databases {
    /// Data folders, each of which holds `User`.
    pub(super) roots: Vec<Utf8PathBuf>,
}

impl ArchiveSource for Databases {
    fn discover(&self) -> Discovery {
        let mut found = Discovery::default();
        self.roots.iter().for_each(|root| sqlite::add_database(root.join(DATABASE), &mut found));
        found
    }

    fn locations(&self) -> Option<Vec<Utf8PathBuf>> {
        Some(self.roots.clone())
    }

    fn source_for(&self, changed: &Utf8Path) -> Option<Utf8PathBuf> {
        let database = sqlite::database_of(changed);
        self.roots.iter().any(|root| root.join(DATABASE) == database).then_some(database)
    }

    fn read(
        &self,
        path: &Utf8Path,
        from: Option<&Checkpoint>,
        sink: &mut dyn RecordSink,
    ) -> Result<Option<Checkpoint>, SourceError> {
        let mut database = sqlite::Database::new(path);
        let now = database.read(|connection| {
            let has_chats = sqlite::has_columns(connection, "cursorDiskKV", &["key", "value"])?;
            if has_chats { changes::fingerprints(connection) } else { Ok(Fingerprints::new()) }
        })?;
        let before: Fingerprints = from.and_then(|from| serde_json::from_slice(&from.0).ok()).unwrap_or_default();
        before.keys().filter(|id| !now.contains_key(*id)).for_each(|id| sink.gone(&NativeId::new(id)));

        let listed_folders = LazyCell::new(|| folders::from_lists(path.ancestors().nth(3).unwrap_or(path)));
        for id in now.iter().filter(|(id, fingerprint)| before.get(*id) != Some(*fingerprint)).map(|(id, _)| id) {
            // Each chat has a transaction of its own, so that a first import never holds up the editor for long.
            let stored = database.read(|connection| changes::values(connection, id))?;
            let values: Vec<_> = stored.into_iter().map(|(key, value)| (key, secrets::without_keys(&value))).collect();
            let Some((_, chat)) = values.first().filter(|(_, chat)| values.len() > 1 || holds_something(chat)) else {
                continue;
            };
            let mut rows: Vec<_> = values.iter().map(|(key, value)| Row::new(key, value)).collect();
            if folders::named_in(chat).is_none() {
                rows.extend(listed_folders.get(id).map(|folder| Row::new(FOLDER, folder)));
            }
            sink.rows(&Part::transcript(NativeId::new(id), "state.vscdb").at(DATABASE).framed(Framing::Rows), &rows)?;
        }
        Ok(Some(Checkpoint(serde_json::to_vec(&now).expect("texts serialise to JSON"))))
    }
}

/// Every window makes an empty chat. Early releases kept the messages within the chat's own row.
fn holds_something(chat: &Value) -> bool {
    !list(&chat["conversation"]).is_empty() || chat.get("unreadable").is_some()
}
