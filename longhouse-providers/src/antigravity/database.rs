//! Offers the named tables of the two kinds of database. Every column is kept, since releases add more.

use std::collections::BTreeMap;

use camino::Utf8Path;
use longhouse_core::{Checkpoint, NativeId, Part, RecordSink, Row, SourceError};
use rusqlite::Connection;
use rusqlite::types::ValueRef;
use serde::{Deserialize, Serialize};

use super::layout::{KnownFile, METADATA};
use crate::common::sqlite;

pub(super) const TRAJECTORY: &str = "trajectory_metadata_blob";
pub(super) const GENERATIONS: &str = "gen_metadata";
const STEPS: &str = "steps";
const STEP_COLUMNS: &[&str] = &["idx", "step_payload"];

type Columns = BTreeMap<String, Cell>;

#[derive(Serialize)]
#[serde(untagged)]
enum Cell {
    Null,
    Integer(i64),
    Real(f64),
    Text(String),
    Blob(Blob),
}

/// Bytes that are not text.
#[derive(Serialize, Deserialize)]
pub(super) struct Blob {
    #[serde(with = "hex")]
    pub(super) hex: Vec<u8>,
}

impl From<ValueRef<'_>> for Cell {
    fn from(value: ValueRef<'_>) -> Self {
        match value {
            ValueRef::Null => Self::Null,
            ValueRef::Integer(number) => Self::Integer(number),
            ValueRef::Real(number) => Self::Real(number),
            ValueRef::Text(bytes) if let Ok(text) = str::from_utf8(bytes) => Self::Text(text.to_owned()),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Self::Blob(Blob { hex: bytes.to_vec() }),
        }
    }
}

/// Offers the summaries that differ from `from`, which holds a digest of each.
pub(super) fn offer_summaries(
    path: &Utf8Path,
    file: &KnownFile<'_>,
    from: Option<&Checkpoint>,
    sink: &mut dyn RecordSink,
) -> Result<Checkpoint, SourceError> {
    const TABLE: &str = "conversation_summaries";
    const ID: &str = "conversation_id";
    let summaries = sqlite::read(path, |connection| table(connection, TABLE, &[ID]))?;
    let summaries = summaries.ok_or_else(|| unknown_schema(TABLE, &[ID]))?;

    let mut before: BTreeMap<String, String> =
        from.and_then(|from| serde_json::from_slice(&from.0).ok()).unwrap_or_default();
    let mut now = BTreeMap::new();
    for columns in &summaries {
        let Some(Cell::Text(id)) = columns.get(ID) else { continue };
        let digest = blake3::hash(&json(columns)).to_hex()[..16].to_owned();
        if before.remove(id).as_ref() != Some(&digest) {
            sink.rows(&file.part_for(id), &[Row::new(TABLE, columns)])?;
        }
        now.insert(id, digest);
    }
    before.into_keys().for_each(|id| sink.gone(&NativeId::new(id)));
    Ok(Checkpoint(json(&now)))
}

/// Offers a conversation's steps as `part`, and its other tables beside that.
pub(super) fn offer_conversation(path: &Utf8Path, part: &Part, sink: &mut dyn RecordSink) -> Result<(), SourceError> {
    let (steps, metadata) = sqlite::read(path, |connection| {
        let mut metadata = Vec::new();
        for name in [TRAJECTORY, GENERATIONS] {
            metadata.extend(keyed(name, table(connection, name, &[])?.unwrap_or_default()));
        }
        Ok((table(connection, STEPS, STEP_COLUMNS)?, metadata))
    })?;
    if let Some(file) = KnownFile::of(&part.path.with_extension(METADATA)).filter(|_| !metadata.is_empty()) {
        sink.rows(&file.part_for(part.session.as_str()), &metadata)?;
    }
    let steps = steps.ok_or_else(|| unknown_schema(STEPS, STEP_COLUMNS))?;
    sink.rows(part, &keyed(STEPS, steps).collect::<Vec<_>>())
}

pub(super) fn is_conversation(path: &Utf8Path) -> bool {
    sqlite::read(path, |connection| sqlite::has_columns(connection, STEPS, STEP_COLUMNS)).unwrap_or(false)
}

/// Whether a database holds steps, or cannot be read and so is reported by itself.
pub(super) fn may_have_steps(path: &Utf8Path) -> bool {
    let query = format!("SELECT EXISTS (SELECT 1 FROM {STEPS})");
    sqlite::read(path, |connection| connection.query_row(&query, [], |row| row.get(0))).unwrap_or(true)
}

/// All of a table, or `None` unless it exists and has the `required` columns.
fn table(connection: &Connection, name: &'static str, required: &[&str]) -> rusqlite::Result<Option<Vec<Columns>>> {
    if !sqlite::has_columns(connection, name, required)? {
        return Ok(None);
    }
    let mut statement = connection.prepare(&format!("SELECT * FROM {name}"))?;
    let names: Vec<String> = statement.column_names().map(str::to_owned).collect();
    let columns = |row: &rusqlite::Row<'_>| {
        names.iter().enumerate().map(|(index, name)| Ok((name.clone(), row.get_ref(index)?.into()))).collect()
    };
    statement.query_map([], columns)?.collect::<Result<_, _>>().map(Some)
}

/// Keys each row by its `idx` or, in a table with none, its position.
fn keyed(table: &str, rows: Vec<Columns>) -> impl Iterator<Item = Row> {
    rows.into_iter().enumerate().map(move |(position, columns)| match columns.get("idx") {
        Some(Cell::Integer(index)) => Row::new(format!("{table}/{index}"), &columns),
        _ => Row::new(format!("{table}/#{position}"), &columns),
    })
}

fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("a map with text keys serialises to JSON")
}

fn unknown_schema(table: &str, columns: &[&str]) -> SourceError {
    let columns = columns.join(" and ");
    SourceError::Invalid(format!("has no table {table} with {columns}: it is empty, or from a newer Antigravity"))
}
