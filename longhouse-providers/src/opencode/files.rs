//! Sessions as JSON files: the `storage/` folder of releases before 1.2, and `opencode export`.
//!
//! `storage/` holds `session/<project>/<session>.json`, `message/<session>/<message>.json` and
//! `part/<message>/<part>.json`. The session's file stands for all of them as a source.

use std::fs::{self, File};
use std::io::{self, Read};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{Discovery, NativeId, RecordSink, Source, SourceError, Stamp};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::rows::{self, Table, TableRow};
use super::wire::ObjectColumns;
use crate::common::files::walk;
use crate::common::wire::try_parse;

/// It sorts before the name of a database's part, so that the database's facts win.
const PART_NAME: &str = "json";

pub(super) fn discover(root: &Utf8Path, found: &mut Discovery) {
    let before = found.sources.len();
    walk(&root.join("storage/session"), 2, &|path| is_json(path) && path.iter().count() == 2, found);
    for source in &mut found.sources[before..] {
        widen_stamp(root, source, &mut found.folders);
    }
}

/// Widens a stamp to the list of messages, the newest one and its parts. A turn always ends with a
/// write to one of these, and looking at every file would slow down every command. The folders that
/// it looks in go to `folders`.
fn widen_stamp(root: &Utf8Path, source: &mut Source, folders: &mut Vec<Utf8PathBuf>) {
    let messages = children_of(root, Table::Message, &source.path);
    let newest = json_files(&messages).unwrap_or_default().pop();
    let parts_folder = newest.as_ref().map(|message| children_of(root, Table::Part, message));
    folders.push(messages.clone());
    folders.extend(parts_folder.clone());
    let parts = parts_folder.iter().flat_map(|folder| json_files(folder)).flatten();
    for file in parts.chain(newest.clone()).chain([messages]).filter_map(|path| fs::metadata(path).ok()) {
        let stamp = Stamp::from(&file);
        source.stamp.size += stamp.size;
        source.stamp.modified_ns = source.stamp.modified_ns.max(stamp.modified_ns);
        source.stamp.changed_ns = source.stamp.changed_ns.max(stamp.changed_ns);
    }
}

pub(super) fn source_for(root: &Utf8Path, changed: &Utf8Path) -> Option<Utf8PathBuf> {
    #[derive(Deserialize)]
    struct PartFile {
        #[serde(rename = "sessionID")]
        session: String,
    }
    let relative = changed.strip_prefix(root).ok().filter(|path| is_json(path))?;
    let session = match relative.iter().collect::<Vec<_>>()[..] {
        ["storage", "session", _, _] => return Some(changed.to_owned()),
        ["storage", "message", session, _] => session.to_owned(),
        ["storage", "part", _, _] => serde_json::from_slice::<PartFile>(&fs::read(changed).ok()?).ok()?.session,
        _ => return None,
    };
    let mut found = Discovery::default();
    walk(&root.join("storage/session"), 2, &|path| is_json(path) && path.file_stem() == Some(&session), &mut found);
    found.sources.pop().map(|source| source.path)
}

pub(super) fn read_session(path: &Utf8Path, sink: &mut dyn RecordSink) -> Result<(), SourceError> {
    let root = path.ancestors().nth(4).unwrap_or(path);
    let session = row(root, Table::Session, path)?;
    let id = NativeId::new(session.id());
    let mut rows = vec![session];
    for message in json_files(&children_of(root, Table::Message, path))? {
        rows.extend(optional_row(root, Table::Message, &message, sink));
        for part in json_files(&children_of(root, Table::Part, &message))? {
            if let Some(mut row) = optional_row(root, Table::Part, &part, sink) {
                row.set("message_id", message.file_stem().into());
                rows.push(row);
            }
        }
    }
    rows::offer(rows, &id, PART_NAME, root, sink)
}

pub(super) fn read_loose(path: &Utf8Path, sink: &mut dyn RecordSink) -> Result<bool, SourceError> {
    let mut start = Vec::new();
    File::open(path)?.take(64).read_to_end(&mut start)?;
    start.retain(|byte| !byte.is_ascii_whitespace());
    if start.starts_with(br#"{"id":"ses_"#) {
        read_session(&path.canonicalize_utf8()?, sink)?;
    } else if start.starts_with(br#"{"info":{"id":"ses_"#) {
        read_export(path, sink)?;
    } else {
        return Ok(false);
    }
    Ok(true)
}

/// In an export of 1.x a message is `info` and `parts`. In one of OpenCode 2 it is a single object.
fn read_export(path: &Utf8Path, sink: &mut dyn RecordSink) -> Result<(), SourceError> {
    #[derive(Deserialize)]
    struct Exported<'a> {
        #[serde(borrow)]
        info: &'a RawValue,
        #[serde(default)]
        messages: Vec<&'a RawValue>,
        #[serde(default)]
        parts: Vec<&'a RawValue>,
    }
    let bytes = fs::read(path)?;
    let damaged = |error| SourceError::Invalid(format!("is a damaged OpenCode export: {error}"));
    let export: Exported = serde_json::from_slice(&bytes).map_err(damaged)?;
    let is_v2 = try_parse::<ObjectColumns>(Some(export.info)).is_some_and(|session| session.location.is_some());
    let object = |table, json: &RawValue| TableRow::from_object(table, json.get().as_bytes());
    let mut rows = vec![object(if is_v2 { Table::SessionV2 } else { Table::Session }, export.info)];
    for (seq, message) in export.messages.into_iter().enumerate() {
        if is_v2 {
            rows.push_mut(object(Table::SessionMessage, message)).set("seq", seq.into());
        } else {
            let message: Exported = serde_json::from_str(message.get()).map_err(damaged)?;
            rows.push(object(Table::Message, message.info));
            rows.extend(message.parts.iter().map(|part| object(Table::Part, part)));
        }
    }
    let id = NativeId::new(rows[0].id());
    rows::offer(rows, &id, PART_NAME, path.parent().unwrap_or(path), sink)
}

/// A file that is half written still has an id: its name.
fn row(root: &Utf8Path, table: Table, path: &Utf8Path) -> io::Result<TableRow> {
    let mut row = TableRow::from_object(table, &fs::read(path)?);
    if row.id().is_empty() {
        row.set("id", path.file_stem().into());
    }
    row.file = path.strip_prefix(root).ok().map(Utf8Path::to_owned);
    Ok(row)
}

/// `None` for a file that is gone or cannot be read, so that the rest of its session is still read.
fn optional_row(root: &Utf8Path, table: Table, path: &Utf8Path, sink: &mut dyn RecordSink) -> Option<TableRow> {
    match row(root, table, path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            sink.warn(&format!("is missing {path}, which cannot be read: {error}"));
            None
        }
        read => read.ok(),
    }
}

/// The folder of a session's messages, or of a message's parts.
fn children_of(root: &Utf8Path, table: Table, parent: &Utf8Path) -> Utf8PathBuf {
    root.join("storage").join(table.name()).join(parent.file_stem().unwrap_or_default())
}

/// By name. A folder that does not exist has none.
fn json_files(folder: &Utf8Path) -> io::Result<Vec<Utf8PathBuf>> {
    let entries = match folder.read_dir_utf8() {
        Ok(entries) => entries,
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(Vec::new());
        }
        Err(error) => return Err(error),
    };
    let paths = entries.flatten().map(|entry| entry.into_path());
    let mut files: Vec<_> = paths.filter(|path| is_json(path)).collect();
    files.sort_by(|a, b| a.as_str().cmp(b.as_str()));
    Ok(files)
}

fn is_json(path: &Utf8Path) -> bool {
    path.extension() == Some("json")
}
