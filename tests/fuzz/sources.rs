//! What providers write: records, protobuf, and the files and databases around them.

use std::fs;
use std::io::Read;

use camino::{Utf8Path, Utf8PathBuf};
use fastrand::Rng;
use longhouse_core::{Content, Framing, MemoryStore, Part, Provider, RecordSink, Row, RowLog, SourceError};
use rusqlite::Connection;
use rusqlite::types::Value;

use super::{archive_of, ask_everything, fuzz, mutate, registry};
use crate::seeded::{Pick, any_size};
use crate::world::{World, files_under, fixtures};

/// The bytes of each part, as an archive keeps them.
#[derive(Clone, Default)]
struct Parts(Vec<(Part, Vec<u8>)>);

impl RecordSink for Parts {
    fn file(&mut self, part: &Part, content: &mut dyn Content) -> Result<(), SourceError> {
        let mut bytes = Vec::new();
        content.read_from(0)?.read_to_end(&mut bytes)?;
        self.0.push((part.clone(), bytes));
        Ok(())
    }

    fn rows(&mut self, part: &Part, rows: &[Row]) -> Result<(), SourceError> {
        self.0.push((part.clone().framed(Framing::Rows), RowLog::default().changes(rows)));
        Ok(())
    }
}

/// Offers a world's sources to `sink`, and returns their provider. One may be unreadable.
fn read(world: &World, case: &str, sink: &mut dyn RecordSink) -> Provider {
    let provider = registry(world).iter().find(|it| case.split('/').next() == Some(it.id().as_str())).unwrap().clone();
    let mut found = provider.source().unwrap().discover().sources;
    found.sort_by(|a, b| a.path.cmp(&b.path));
    found.iter().for_each(|source| drop(provider.source().unwrap().read(&source.path, None, sink)));
    provider
}

#[test]
fn records() {
    fuzz("sources::records", 300, || {
        let parts_of = |case: &String| {
            let mut parts = Parts::default();
            (read(&World::new().with_fixture(case), case, &mut parts), parts)
        };
        let cases: Vec<_> = fixtures().iter().map(parts_of).filter(|(_, parts)| !parts.0.is_empty()).collect();
        move |rng| {
            let (provider, Parts(mut parts)) = cases.pick(rng).clone();
            for _ in 0..=any_size(rng, 5) {
                let at = rng.usize(..parts.len());
                mutate::file(rng, &mut parts[at].1);
            }
            let mut store = MemoryStore::default();
            parts.iter().for_each(|(part, bytes)| store.file(part, &mut &bytes[..]).unwrap());
            assert_eq!(store.render(&provider), store.render(&provider), "rendering is no pure function");
        }
    });
}

#[test]
fn protobuf() {
    fuzz("sources::protobuf", 100, || {
        let mut cases = fixtures();
        cases.retain(|case| case.starts_with("cursor/") || case.starts_with("antigravity/"));
        move |rng| {
            let case = cases.pick(rng);
            let (world, mut store) = (World::new().with_fixture(case), MemoryStore::default());
            for database in files_of(&world).iter().filter(|path| path.extension() == Some("db")) {
                change_cells(rng, database, |cell| matches!(cell, Value::Blob(_)));
            }
            let provider = read(&world, case, &mut store);
            store.render(&provider);
        }
    });
}

#[test]
fn imports() {
    fuzz("sources::imports", 30, || {
        let cases = fixtures();
        move |rng| {
            let world = World::new().with_fixture(cases.pick(rng));
            let files = files_of(&world);
            // Then the changes are rewrites of what is kept.
            if rng.bool() {
                archive_of(&world);
            }
            for _ in 0..=any_size(rng, 4) {
                let path = files.pick(rng);
                if path.extension() == Some("db") && rng.u8(..8) > 0 {
                    change_cells(rng, path, |_| true);
                } else if let Ok(mut content) = fs::read(path) {
                    mutate::file(rng, &mut content);
                    fs::write(path, content).unwrap();
                }
            }
            ask_everything(&archive_of(&world));
        }
    });
}

fn files_of(world: &World) -> Vec<Utf8PathBuf> {
    files_under(world.home()).into_keys().map(|path| world.path(path)).collect()
}

/// Changes a few of the cells that are `wanted`, unless an earlier change has broken the database.
fn change_cells(rng: &mut Rng, path: &Utf8Path, wanted: fn(&Value) -> bool) {
    let database = Connection::open(path).unwrap();
    let Ok(mut cells) = cells_of(&database) else { return };
    let texts = cells.iter().filter_map(|cell| if let Value::Text(text) = &cell.value { Some(text) } else { None });
    let names: Vec<_> = texts.filter_map(|text| Some(blake3::Hash::from_hex(text).ok()?.as_bytes().to_vec())).collect();
    cells.retain(|cell| wanted(&cell.value));
    for _ in (0..=any_size(rng, 4)).filter(|_| !cells.is_empty()) {
        let (Cell { table, column, row, value }, other) = (cells.pick(rng), cells.pick(rng));
        let value = match value.clone() {
            _ if rng.u8(..8) == 0 => other.value.clone(),
            Value::Blob(mut bytes) => {
                mutate::protobuf(rng, &mut bytes, &names);
                Value::Blob(bytes)
            }
            Value::Text(text) => {
                let mut bytes = text.into_bytes();
                mutate::file(rng, &mut bytes);
                Value::Text(String::from_utf8_lossy(&bytes).into_owned())
            }
            _ => Value::Integer(mutate::number(rng, 0).cast_signed()),
        };
        // A constraint may refuse it.
        database.execute(&format!(r#"UPDATE "{table}" SET "{column}" = ? WHERE rowid = ?"#), (value, row)).ok();
    }
}

struct Cell {
    table: String,
    column: String,
    row: i64,
    value: Value,
}

fn cells_of(database: &Connection) -> rusqlite::Result<Vec<Cell>> {
    database.execute_batch("PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF")?;
    let sql = "SELECT t.name, c.name FROM pragma_table_list t, pragma_table_info(t.name) c
               WHERE t.type = 'table' AND NOT t.wr AND t.name NOT LIKE '%migration%' AND t.name NOT LIKE 'sqlite%'
               ORDER BY 1, 2";
    let mut cells = Vec::new();
    for names in database.prepare(sql)?.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))? {
        let (table, column): (String, String) = names?;
        let mut select = database.prepare(&format!(r#"SELECT rowid, "{column}" FROM "{table}""#))?;
        for cell in select.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))? {
            let (row, value) = cell?;
            cells.push(Cell { table: table.clone(), column: column.clone(), row, value });
        }
    }
    Ok(cells)
}
