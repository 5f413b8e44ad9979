//! The folder of a chat whose own row names none, as before 2026.

use std::collections::HashMap;

use camino::Utf8Path;
use rusqlite::OptionalExtension;
use serde_json::Value;

use super::source::DATABASE;
use crate::common::json::{self, list, text};
use crate::common::{editor, sqlite};

/// The local folder that a chat's row, or its entry in a list, names.
pub(super) fn named_in(chat: &Value) -> Option<&str> {
    let uri = &chat["workspaceIdentifier"]["uri"];
    uri["fsPath"].as_str().or(uri["path"].as_str()).filter(|_| uri["scheme"] == "file")
}

/// The folder of each chat that a list names: one in each workspace's database, or later one for all.
pub(super) fn from_lists(root: &Utf8Path) -> HashMap<String, String> {
    let mut folders = HashMap::new();
    for storage in editor::workspaces(root) {
        let Some(folder) = editor::workspace_folder(&storage) else { continue };
        let chats = list_of_chats(&storage.join("state.vscdb"), "composer.composerData");
        let ids = list(&chats["allComposers"]).iter().map(|chat| text(&chat["composerId"]).to_owned());
        folders.extend(ids.map(|id| (id, folder.clone())));
    }
    for chat in list(&list_of_chats(&root.join(DATABASE), "composer.composerHeaders")["allComposers"]) {
        folders.extend(named_in(chat).map(|folder| (text(&chat["composerId"]).to_owned(), folder.to_owned())));
    }
    folders
}

/// `ItemTable` holds the sign-in, so nothing but this one key is asked for. A database that cannot be read names no chat.
fn list_of_chats(database: &Utf8Path, key: &str) -> Value {
    let sql = "SELECT CAST(value AS BLOB) FROM ItemTable WHERE key = ?";
    let stored = sqlite::read(database, |it| it.query_row(sql, [key], |row| row.get::<_, Vec<u8>>(0)).optional());
    stored.ok().flatten().and_then(|stored| json::parse(&stored).ok()).unwrap_or_default()
}
