//! Finding and reading the files of chats.

use std::collections::HashSet;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{ArchiveSource, Checkpoint, Discovery, Framing, NativeId, Part, RecordSink, Row, SourceError};
use serde_json::Value;

use super::decode::StoredRow;
use super::log::{self, Replayed};
use crate::common::{editor, files, json, unknown_format};

const IN_WORKSPACE: &str = "chatSessions";
const WITHOUT_WORKSPACE: &str = "User/globalStorage/emptyWindowChatSessions";

pub(super) struct Chats {
    /// Data folders, each of which holds `User`.
    pub(super) roots: Vec<Utf8PathBuf>,
}

fn is_chat(path: &Utf8Path) -> bool {
    matches!(path.extension(), Some("json" | "jsonl")) && !unknown_format::is_auxiliary(path)
}

impl Chats {
    /// The path of a chat's file from its root.
    fn relative<'a>(&self, path: &'a Utf8Path) -> Option<&'a Utf8Path> {
        let relative = self.roots.iter().find_map(|root| path.strip_prefix(root).ok())?;
        let folder = relative.parent()?;
        let is_in_workspace = folder.ends_with(IN_WORKSPACE) && folder.ancestors().nth(2)? == editor::WORKSPACES;
        (is_chat(path) && (is_in_workspace || folder == WITHOUT_WORKSPACE)).then_some(relative)
    }
}

impl ArchiveSource for Chats {
    fn discover(&self) -> Discovery {
        let mut found = Discovery::default();
        for root in &self.roots {
            found.folders.push(root.join(editor::WORKSPACES));
            let in_workspaces = editor::workspaces(root).into_iter().map(|storage| storage.join(IN_WORKSPACE));
            for folder in in_workspaces.chain([root.join(WITHOUT_WORKSPACE)]) {
                files::walk(&folder, 1, &is_chat, &mut found);
            }
        }
        found
    }

    fn locations(&self) -> Option<Vec<Utf8PathBuf>> {
        Some(self.roots.clone())
    }

    fn source_for(&self, changed: &Utf8Path) -> Option<Utf8PathBuf> {
        self.relative(changed).map(|_| changed.to_owned())
    }

    fn read(
        &self,
        path: &Utf8Path,
        _: Option<&Checkpoint>,
        sink: &mut dyn RecordSink,
    ) -> Result<Option<Checkpoint>, SourceError> {
        let relative = self.relative(path).ok_or_else(unknown_format::error)?;
        let bytes = std::fs::read(path)?;
        let content = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&bytes);
        let is_log = path.extension() == Some("jsonl");
        let replayed = if is_log || content.trim_ascii().is_empty() {
            log::replay(content)
        } else {
            let chat = json::parse(content).map_err(|error| SourceError::Invalid(format!("is not JSON: {error}")))?;
            if !chat["requests"].is_array() {
                return Err(unknown_format::error());
            }
            Replayed { chat, ..Replayed::default() }
        };
        // Opening the chat view writes a file, which is no session until something is asked.
        if json::list(&replayed.chat["requests"]).is_empty()
            && replayed.undone.is_empty()
            && replayed.bad_lines.is_empty()
        {
            return Ok(None);
        }

        let session = NativeId::new(path.file_stem().unwrap_or_default());
        let folder = path.ancestors().nth(2).and_then(editor::workspace_folder);
        // VS Code copies a chat when it migrates it or its workspace is renamed, so the whole path is its name.
        let requests = Part::transcript(session.clone(), format!("{relative}.rows")).framed(Framing::Rows);
        sink.rows(&requests, &rows(replayed, folder))?;
        let exact = Part::sidecar(session, relative.as_str());
        sink.file(&if is_log { exact.framed(Framing::Lines) } else { exact }, &mut &bytes[..])?;
        Ok(None)
    }
}

fn rows(Replayed { mut chat, undone, bad_lines }: Replayed, folder: Option<String>) -> Vec<Row> {
    let about = StoredRow::Chat {
        title: chat["customTitle"].as_str().or(chat["computedTitle"].as_str()).map(str::to_owned),
        created: chat["creationDate"].as_i64(),
        folder,
    };
    let live = match chat.get_mut("requests").map(Value::take) {
        Some(Value::Array(requests)) => requests,
        _ => Vec::new(),
    };
    let live = live.into_iter().enumerate().map(|(index, request)| (index, request, false));
    let undone = undone.into_iter().rev().map(|(index, request)| (index, request, true));

    let mut rows = vec![Row::new("chat", &about)];
    let mut seen = HashSet::new();
    for (index, request, undone) in live.chain(undone) {
        let id = request["requestId"].as_str().map_or_else(|| format!("#{index}"), str::to_owned);
        // A request that was cut off may have been added again.
        if seen.insert(id.clone()) {
            rows.push(Row::new(format!("request/{id}"), &StoredRow::Request { index, undone, request }));
        }
    }
    if let Some(&first) = bad_lines.first() {
        rows.push(Row::new("damage", &StoredRow::BadLines { first, count: bad_lines.len() }));
    }
    rows
}
