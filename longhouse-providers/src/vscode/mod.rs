//! Copilot Chat in VS Code: one file for each chat, as a JSON document or as a log of changes to one.
//!
//! `source` keeps the file as it is, and also offers its requests as rows, for which `log` replays the changes.
//! `decode` and `tools` say what a request means.

mod decode;
mod log;
mod source;
mod tools;

use longhouse_core::{Environment, Provider, ProviderId};

use crate::common::editor;

/// VS Code's chats, in the data folders of its stable and Insiders builds and of its remote server.
pub fn provider(environment: &Environment) -> Provider {
    let mut roots = ["Code", "Code - Insiders"].map(|name| editor::data_folders(environment, name)).concat();
    roots.push(environment.home().join(".vscode-server/data"));
    Provider::new(ProviderId::new("vscode"), decode::Requests)
        .with_unproven_reader()
        .with_roots(roots[0].clone(), |root| source::Chats { roots: vec![root.to_owned()] })
        .with_source(source::Chats { roots })
}
