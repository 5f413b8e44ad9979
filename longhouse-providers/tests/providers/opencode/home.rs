//! A throwaway home with a small database, and an importer that remembers its checkpoints.

use std::collections::BTreeMap;
use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{
    Checkpoint, Content, Environment, EventKind, MemoryStore, NativeId, Part, Provider, RecordSink, Row, RowLog,
    SourceError, Transcript,
};
use longhouse_providers::opencode::provider;
use rusqlite::{Connection, params};
use serde_json::{Value, json};
use tempfile::TempDir;

/// The columns that matter, and one session, `ses_a`, opened at 1000.
const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    CREATE TABLE session (id TEXT PRIMARY KEY, project_id DEFAULT 'global', parent_id, directory DEFAULT '/shop',
        title DEFAULT 'New session - 2026-01-01T00:00:00.000Z', revert, time_created DEFAULT 1000, time_updated DEFAULT 0);
    CREATE TABLE message (id TEXT PRIMARY KEY, session_id, time_created, time_updated DEFAULT 0, data);
    CREATE TABLE part (id TEXT PRIMARY KEY, message_id, session_id, time_created, time_updated DEFAULT 0, data);
    CREATE TABLE session_message (id TEXT PRIMARY KEY, session_id, type, seq, time_created, time_updated DEFAULT 0, data);
    INSERT INTO session (id) VALUES ('ses_a');";

pub(super) struct Home {
    folder: TempDir,
}

impl Home {
    pub(super) fn empty() -> Self {
        // These characters mean something in a SQLite URI.
        let home = Self { folder: tempfile::Builder::new().prefix("a b?#%41").tempdir().unwrap() };
        fs::create_dir_all(home.root()).unwrap();
        home
    }

    pub(super) fn new() -> Self {
        let home = Self::empty();
        home.sql(SCHEMA);
        home
    }

    pub(super) fn from_fixture(case: &str) -> Self {
        let home = Self::empty();
        let root = crate::fixtures::own_root().join("opencode").join(case).join("home/.local/share/opencode");
        files_under(&root).iter().for_each(|(path, bytes)| drop(home.write(path.as_str(), bytes)));
        home
    }

    pub(super) fn path(&self) -> &Utf8Path {
        Utf8Path::from_path(self.folder.path()).unwrap()
    }

    pub(super) fn root(&self) -> Utf8PathBuf {
        self.path().join(".local/share/opencode")
    }

    pub(super) fn database(&self) -> Utf8PathBuf {
        self.root().join("opencode.db")
    }

    pub(super) fn write(&self, relative: &str, bytes: impl AsRef<[u8]>) -> Utf8PathBuf {
        let path = self.root().join(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    pub(super) fn connect(&self) -> Connection {
        let connection = Connection::open(self.database()).unwrap();
        connection.execute_batch("PRAGMA synchronous = OFF").unwrap();
        connection
    }

    pub(super) fn sql(&self, sql: &str) {
        self.connect().execute_batch(sql).unwrap();
    }

    /// Adds or replaces a message of `ses_a`. Its parts are `<id>.0`, `<id>.1` and so on.
    pub(super) fn message(&self, id: &str, created: i64, data: Value, parts: &[Value]) {
        let connection = self.connect();
        let sql = "REPLACE INTO message VALUES (?1, 'ses_a', ?2, 0, ?3)";
        connection.execute(sql, params![id, created, data.to_string()]).unwrap();
        for (index, part) in parts.iter().enumerate() {
            let sql = "REPLACE INTO part VALUES (?1, ?2, 'ses_a', ?3, 0, ?4)";
            connection.execute(sql, params![format!("{id}.{index}"), id, created, part.to_string()]).unwrap();
        }
    }

    pub(super) fn says(&self, id: &str, created: i64, role: &str, words: &str) {
        self.message(id, created, json!({ "role": role }), &[text(words)]);
    }

    pub(super) fn environment(&self) -> Environment {
        Environment::new(self.path())
    }

    pub(super) fn importer(&self) -> Importer {
        Importer::new(&self.environment())
    }

    /// The sessions, from one import.
    pub(super) fn sessions(&self) -> Vec<Transcript> {
        let mut importer = self.importer();
        importer.sync().unwrap();
        importer.sessions()
    }

    pub(super) fn session(&self) -> Transcript {
        self.sessions().remove(0)
    }
}

pub(super) fn text(words: &str) -> Value {
    json!({ "type": "text", "text": words })
}

pub(super) fn files_under(root: &Utf8Path) -> BTreeMap<Utf8PathBuf, Vec<u8>> {
    let files = walkdir::WalkDir::new(root).into_iter().map(Result::unwrap).filter(|file| file.file_type().is_file());
    let paths = files.map(|file| Utf8PathBuf::try_from(file.into_path()).unwrap());
    paths.map(|path| (path.strip_prefix(root).unwrap().to_owned(), fs::read(&path).unwrap())).collect()
}

/// Each event's text, in brackets if it is abandoned.
pub(super) fn texts(session: &Transcript) -> Vec<String> {
    session
        .events
        .iter()
        .map(|event| if event.live { event.text.clone() } else { format!("({})", event.text) })
        .collect()
}

pub(super) fn kinds(session: &Transcript) -> Vec<EventKind> {
    session.events.iter().map(|event| event.kind).collect()
}

pub(super) struct Importer {
    provider: Provider,
    checkpoints: BTreeMap<Utf8PathBuf, Checkpoint>,
    store: MemoryStore,
    /// The sessions that the last sync offered, and those that it said were gone.
    pub(super) offered: Vec<String>,
    pub(super) gone: Vec<String>,
    /// Everything offered and said, over all syncs.
    pub(super) bytes: Vec<u8>,
    pub(super) warnings: Vec<String>,
    /// Runs whenever a session is offered.
    pub(super) meanwhile: Box<dyn FnMut()>,
}

impl Importer {
    pub(super) fn new(environment: &Environment) -> Self {
        Self {
            provider: provider(environment),
            checkpoints: BTreeMap::new(),
            store: MemoryStore::default(),
            offered: Vec::new(),
            gone: Vec::new(),
            bytes: Vec::new(),
            warnings: Vec::new(),
            meanwhile: Box::new(|| {}),
        }
    }

    pub(super) fn sync(&mut self) -> Result<(), SourceError> {
        (self.offered, self.gone) = Default::default();
        let provider = self.provider.clone();
        let source = provider.source().unwrap();
        for found in source.discover().sources {
            let from = self.checkpoints.get(&found.path).cloned();
            let checkpoint = source.read(&found.path, from.as_ref(), self)?;
            self.checkpoints.extend(checkpoint.map(|checkpoint| (found.path, checkpoint)));
        }
        Ok(())
    }

    pub(super) fn sessions(&self) -> Vec<Transcript> {
        self.store.render(&self.provider)
    }

    pub(super) fn holds(&self, text: &str) -> bool {
        memchr::memmem::find(&self.bytes, text.as_bytes()).is_some()
    }
}

impl RecordSink for Importer {
    fn file(&mut self, part: &Part, content: &mut dyn Content) -> Result<(), SourceError> {
        content.read_from(0)?.read_to_end(&mut self.bytes)?;
        self.store.file(part, content)
    }

    fn rows(&mut self, part: &Part, rows: &[Row]) -> Result<(), SourceError> {
        (self.meanwhile)();
        self.offered.push(part.session.to_string());
        self.bytes.extend(RowLog::default().changes(rows));
        self.store.rows(part, rows)
    }

    fn gone(&mut self, session: &NativeId) {
        self.gone.push(session.to_string());
    }

    fn warn(&mut self, message: &str) {
        self.warnings.push(message.to_owned());
    }
}
