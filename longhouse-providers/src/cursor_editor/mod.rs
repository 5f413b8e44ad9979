//! The chats of Cursor's editor: rows of one database, `state.vscdb`. The module `cursor` reads its CLI.
//!
//! That file also holds the person's sign-in, so it is never kept. `source` reads the chats' keys alone, and `secrets`
//! takes key material out of their values. `changes` finds the chats that are worth reading again.

mod changes;
mod decode;
mod folders;
mod secrets;
mod source;
mod tools;

use longhouse_core::{Environment, Provider, ProviderId};

use crate::common::editor;

/// What the key of a chat's own row starts with. Its id follows.
const CHAT: &str = "composerData:";
/// What the key of a message starts with. The chat's id, a colon and its own id follow.
const MESSAGE: &str = "bubbleId:";

/// The chats in the data folder of Cursor's editor.
pub fn provider(environment: &Environment) -> Provider {
    let roots = editor::data_folders(environment, "Cursor");
    Provider::new(ProviderId::new("cursor_editor"), decode::Chats)
        .with_unproven_reader()
        .with_roots(roots[0].clone(), |root| source::Databases { roots: vec![root.to_owned()] })
        .with_source(source::Databases { roots: roots.into() })
}

/// The bounds of the keys that start with `prefix`, which ends with a colon. Unlike `LIKE`, they use the index.
fn key_range(prefix: &str) -> [String; 2] {
    [prefix.to_owned(), format!("{};", prefix.strip_suffix(':').unwrap_or(prefix))]
}
