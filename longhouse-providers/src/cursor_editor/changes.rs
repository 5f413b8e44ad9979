//! Tells which chats have changed, without reading the values of most.
//!
//! No row has a time of change. A write either gives a row a new rowid or keeps it, depending on the release. So a
//! chat's fingerprint has its rowids, which are in the index, and the length of its own row, which grows with every
//! message. Messages are also filled in where they lie, so the chats with the newest ones are compared by content.

use std::collections::BTreeMap;

use rusqlite::Connection;

use super::{CHAT, MESSAGE, key_range};

const COMPARED_BY_CONTENT: usize = 4;

/// A digest for each chat, by its id.
pub(super) type Fingerprints = BTreeMap<String, String>;

#[derive(Default)]
struct Chat {
    digest: blake3::Hasher,
    newest_row: i64,
    has_messages: bool,
}

pub(super) fn fingerprints(database: &Connection) -> rusqlite::Result<Fingerprints> {
    let mut chats = BTreeMap::<String, Chat>::new();
    let sql = "SELECT key, rowid, octet_length(value) FROM cursorDiskKV WHERE key >= ? AND key < ?";
    let mut statement = database.prepare(sql)?;
    let mut rows = statement.query(key_range(CHAT))?;
    while let Some(row) = rows.next()? {
        // Cursor deletes a chat by setting its value to null.
        let (Ok(key), Some(length)) = (row.get_ref(0)?.as_str(), row.get::<_, Option<i64>>(2)?) else { continue };
        let mut chat = Chat { newest_row: row.get(1)?, ..Chat::default() };
        chat.digest.update(&chat.newest_row.to_le_bytes()).update(&length.to_le_bytes());
        chats.insert(key.strip_prefix(CHAT).unwrap_or(key).to_owned(), chat);
    }

    let mut statement = database.prepare("SELECT key, rowid FROM cursorDiskKV WHERE key >= ? AND key < ?")?;
    let mut rows = statement.query(key_range(MESSAGE))?;
    while let Some(row) = rows.next()? {
        let key = row.get_ref(0)?.as_str().unwrap_or_default();
        let id = key.strip_prefix(MESSAGE).and_then(|ids| ids.split(':').next()).unwrap_or_default();
        let Some(chat) = chats.get_mut(id) else { continue };
        let rowid: i64 = row.get(1)?;
        chat.digest.update(&rowid.to_le_bytes());
        chat.newest_row = chat.newest_row.max(rowid);
        chat.has_messages = true;
    }

    let mut newest: Vec<_> = chats.iter_mut().filter(|(_, chat)| chat.has_messages).collect();
    newest.sort_by_key(|(_, chat)| std::cmp::Reverse(chat.newest_row));
    for (id, chat) in newest.into_iter().take(COMPARED_BY_CONTENT) {
        for (_, value) in values(database, id)? {
            chat.digest.update(&value);
        }
    }
    Ok(chats.into_iter().map(|(id, chat)| (id, chat.digest.finalize().to_hex()[..16].to_owned())).collect())
}

/// The key and the value of a chat's own row, and then of each of its messages.
pub(super) fn values(database: &Connection, chat: &str) -> rusqlite::Result<Vec<(String, Vec<u8>)>> {
    let sql = "SELECT key, CAST(value AS BLOB) FROM cursorDiskKV WHERE key = ?1 AND value IS NOT NULL UNION ALL
               SELECT key, CAST(value AS BLOB) FROM cursorDiskKV WHERE key >= ?2 AND key < ?3 AND value IS NOT NULL";
    let [first, end] = key_range(&format!("{MESSAGE}{chat}:"));
    let mut statement = database.prepare(sql)?;
    statement.query_map([format!("{CHAT}{chat}"), first, end], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
}
