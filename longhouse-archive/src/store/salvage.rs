//! Filling a new catalog with what a damaged file still yields.

use camino::Utf8Path;
use longhouse_store::Database;

use super::schema::{MIGRATIONS, NAME};
use super::{Catalog, Chunk, Owner, ScopeKey, StreamKey};
use crate::error::Result;

/// What cannot be projected again: a table, its key, its columns, and what it is to a person.
const KEPT: &[(&str, &str, &str, &str)] = &[
    ("machines", "owner", "owner, id, name, is_local", "machines"),
    ("scopes", "rowid", "id, owner, machine, provider, projection", "providers"),
    (
        "sessions",
        "rowid",
        "id, scope, native_id, public_id, shipped_choices, custom_title, hidden, remnant, heir",
        "sessions",
    ),
    ("notes", "rowid", "id, session, note", "notes on sessions"),
    ("tombstones", "scope", "scope, native_id, folder", "forgotten and excluded sessions"),
    ("excluded_folders", "owner", "owner, path", "excluded folders"),
    ("folders", "owner", "owner, machine, path, project, place", "folders' projects"),
    ("streams", "rowid", "id, session, name, generation, precedence, origin, part", "kept files"),
    ("chunks", "rowid", "id, stream, start, length, hash", "kept files' chunks"),
    ("pieces", "chunk", "chunk, place, blob", "chunks' pieces"),
    ("blobs", "rowid", "owner, hash, data, discarded_at", "compressed bytes"),
];

/// Drops each row that refers to a lost one, or that does not hold what it should.
const PRUNE: &str = "
    DELETE FROM scopes WHERE (owner, machine) NOT IN (SELECT owner, id FROM machines);
    DELETE FROM sessions WHERE scope NOT IN (SELECT id FROM scopes);
    DELETE FROM tombstones WHERE scope NOT IN (SELECT id FROM scopes);
    DELETE FROM notes WHERE session NOT IN (SELECT id FROM sessions);
    DELETE FROM streams WHERE session NOT IN (SELECT id FROM sessions);
    DELETE FROM chunks WHERE stream NOT IN (SELECT id FROM streams) OR length(hash) <> 32;
    DELETE FROM pieces WHERE chunk NOT IN (SELECT id FROM chunks) OR length(blob) <> 32;
    DELETE FROM blobs WHERE hash NOT IN (SELECT blob FROM pieces);";

impl Catalog {
    /// Fills this new catalog from a damaged file, and returns the lists that could not be read whole.
    pub(crate) fn take_readable(&self, damaged: &Utf8Path) -> Result<Vec<&'static str>> {
        let source = Database::sqlite(damaged)?;
        // With a writable schema, SQLite also opens a file that has been cut short. The transaction
        // ends with the connection, since a commit fails once damage has been met.
        source.script("PRAGMA writable_schema = ON; PRAGMA query_only = ON; BEGIN")?;
        source.is_behind(NAME, MIGRATIONS)?;
        self.write(|| {
            self.run("DELETE FROM machines", ())?;
            let mut incomplete = Vec::new();
            for (table, key, columns, meaning) in KEPT {
                // An earlier format lacks some columns and tables.
                let present: Vec<String> =
                    source.all("SELECT name FROM pragma_table_info(?)", [table], |row| row.get(0))?;
                let columns: Vec<_> =
                    columns.split(", ").filter(|column| present.iter().any(|name| name == column)).collect();
                let is_whole = columns.is_empty() || source.copy_readable(table, &columns.join(", "), key, &self.db)?;
                if !is_whole {
                    incomplete.push(*meaning);
                }
            }
            // Lost machines are made again from the scopes. The first owner's first scope is of the local machine.
            let sql = "INSERT OR IGNORE INTO machines SELECT owner, machine, machine,
                           id = (SELECT min(id) FROM scopes WHERE owner = ?1)
                           AND NOT EXISTS (SELECT 1 FROM machines WHERE is_local) FROM scopes ORDER BY id";
            self.run(sql, [Owner::FIRST.number()])?;
            if self.local_machine()?.is_none() {
                self.create_local_machine()?;
            }
            self.run("UPDATE scopes SET projection = ''", ())?;
            self.prune()?;
            Ok(incomplete)
        })
    }

    pub(crate) fn prune(&self) -> Result<()> {
        Ok(self.db.script(PRUNE)?)
    }

    pub(crate) fn owners(&self) -> Result<Vec<Owner>> {
        let owners: Vec<u32> = self.all("SELECT DISTINCT owner FROM machines", (), |row| row.get(0))?;
        Ok(owners.into_iter().filter_map(Owner::new).collect())
    }

    pub(crate) fn stream_keys(&self, scope: ScopeKey) -> Result<Vec<StreamKey>> {
        let sql = "SELECT st.id FROM streams st JOIN sessions s ON s.id = st.session WHERE scope = ? ORDER BY st.id";
        self.all(sql, [scope], |row| row.get(0))
    }

    pub(crate) fn remove_stream(&self, stream: StreamKey) -> Result<()> {
        self.run("DELETE FROM streams WHERE id = ?", [stream]).map(drop)
    }

    /// A stream's chunks, each of which must then be [moved](Self::move_chunk) to its place or removed.
    pub(crate) fn detach_chunks(&self, stream: StreamKey) -> Result<Vec<Chunk>> {
        let chunks = self.chunks(stream)?;
        self.run("UPDATE chunks SET start = -id WHERE stream = ?", [stream]).map(|_| chunks)
    }

    pub(crate) fn move_chunk(&self, chunk: &Chunk, start: u64) -> Result<()> {
        self.run("UPDATE chunks SET start = ? WHERE id = ?", (start, chunk.key)).map(drop)
    }
}
