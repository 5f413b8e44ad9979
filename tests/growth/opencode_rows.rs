//! A changed row of a large OpenCode session is read alone, and logs exactly what reading them all would.

use std::collections::BTreeMap;
use std::io::Read;
use std::time::{Duration, SystemTime};

use camino::Utf8PathBuf;
use longhouse_core::{Checkpoint, Content, LogEnd, Part, Provider, ProviderId, RecordSink, Row, RowLog, SourceError};
use rusqlite::Connection;

use crate::world::World;

/// Keeps each part's bytes by its session and name.
#[derive(Default)]
struct Logs {
    takes_changes: bool,
    parts: BTreeMap<(String, String), Vec<u8>>,
    checkpoint: Option<Checkpoint>,
    /// Whether the last read offered all the rows of a part.
    was_offered_all: bool,
}

impl Logs {
    fn part(&mut self, part: &Part) -> &mut Vec<u8> {
        self.parts.entry((part.session.to_string(), part.name.clone())).or_default()
    }

    fn read(&mut self, provider: &Provider, path: &Utf8PathBuf) {
        self.was_offered_all = false;
        let from = self.checkpoint.clone();
        self.checkpoint = provider.source().unwrap().read(path, from.as_ref(), self).unwrap();
    }
}

impl RecordSink for Logs {
    fn file(&mut self, part: &Part, content: &mut dyn Content) -> Result<(), SourceError> {
        self.part(part).clear();
        content.read_from(0)?.read_to_end(self.part(part))?;
        Ok(())
    }

    fn rows(&mut self, part: &Part, rows: &[Row]) -> Result<(), SourceError> {
        self.was_offered_all = true;
        let mut log = RowLog::default();
        log.replay(self.part(part));
        self.part(part).extend(log.changes(rows));
        Ok(())
    }

    fn track_rows(&mut self, part: &Part, rows: &[Row]) -> Result<Option<LogEnd>, SourceError> {
        self.rows(part, rows)?;
        Ok(self.takes_changes.then(|| LogEnd(self.part(part).len() as u64)))
    }

    fn changed_rows(&mut self, part: &Part, since: LogEnd, rows: &[Row]) -> Result<Option<LogEnd>, SourceError> {
        let log = self.part(part);
        if since.0 != log.len() as u64 {
            return Ok(None);
        }
        log.extend(RowLog::default().changes(rows));
        Ok(Some(LogEnd(log.len() as u64)))
    }
}

/// A fixture with one large session, read both row by row and whole.
struct Case {
    world: World,
    provider: Provider,
    path: Utf8PathBuf,
    database: Connection,
    /// The large one. A statement has it as `$S`.
    session: String,
    by_row: Logs,
    whole: Logs,
}

const MEBIBYTE: &str = "hex(zeroblob(1 << 19))";

impl Case {
    /// The session is the first in `table`.
    fn new(fixture: &str, table: &str) -> Self {
        let world = World::new().with_fixture(fixture);
        let name = fixture.split('/').next().unwrap();
        let provider = longhouse::registry(&world.environment()).get(&ProviderId::new(name)).unwrap().clone();
        let path = world.path(format!(".local/share/{name}/{name}.db"));
        let database = Connection::open(&path).unwrap();
        database.execute_batch("PRAGMA foreign_keys = OFF; PRAGMA synchronous = OFF").unwrap();
        let session = database
            .query_row(&format!("SELECT session_id FROM {table} WHERE rowid = 1"), [], |row| row.get(0))
            .unwrap();
        let by_row = Logs { takes_changes: true, ..Logs::default() };
        let mut case = Self { world, provider, path, database, session, by_row, whole: Logs::default() };
        case.needs_all(&format!("UPDATE {table} SET data = json_set(data, '$.ballast', {MEBIBYTE}) WHERE rowid = 1"));
        case
    }

    fn write(&self, sql: &str) {
        let before = self.database.total_changes();
        self.database.execute_batch(&sql.replace("$S", &format!("'{}'", self.session))).unwrap();
        assert!(self.database.total_changes() > before, "no row was changed by {sql}");
    }

    /// Returns whether every row was offered.
    #[track_caller]
    fn read(&mut self) -> bool {
        self.by_row.read(&self.provider, &self.path);
        self.whole.read(&self.provider, &self.path);
        assert!(self.by_row.parts == self.whole.parts, "the logs differ");
        self.by_row.was_offered_all
    }

    #[track_caller]
    fn needs_few(&mut self, sql: &str) {
        self.write(sql);
        assert!(!self.read(), "every row was offered");
    }

    #[track_caller]
    fn needs_all(&mut self, sql: &str) {
        self.write(sql);
        assert!(self.read(), "only some rows were offered");
    }
}

fn message(id: &str, data: &str) -> String {
    format!("INSERT INTO message VALUES ('{id}', $S, 1900000000000, 0, '{data}');")
}

fn part(id: &str, message: &str, data: &str) -> String {
    format!("INSERT INTO part VALUES ('{id}', '{message}', $S, 0, 0, '{data}');")
}

fn prompt(word: &str) -> String {
    message("m1", r#"{"role":"user"}"#) + &part("p1", "m1", &format!(r#"{{"type":"text","text":"{word}"}}"#))
}

#[test]
fn rows_of_1_x_are_added_changed_and_deleted() {
    let mut case = Case::new("opencode/plain", "part");
    case.needs_few(&prompt("radish"));
    case.needs_few("UPDATE part SET data = replace(data, 'radish', 'turnip') WHERE id = 'p1'");
    case.needs_few("UPDATE session SET title = 'Renamed'");
    case.needs_few(&(message("m2", r#"{"role":"assistant","parentID":"m1"}"#) + &part("p2", "m2", "{}")));
    // Each of these changes what the parts of `m2` say of their message.
    case.needs_few("UPDATE message SET time_created = time_created + 1 WHERE id = 'm2'");
    let announcement = r#"{"type":"text","synthetic":true,"text":"The following tool was executed by the user"}"#;
    case.needs_all(&part("p3", "m1", announcement));
    case.needs_few(&part("p4", "m2", "{}"));
    case.needs_all("DELETE FROM part WHERE id = 'p3'");

    // A message that came and was undone between two reads is only in the events.
    case.needs_all(
        r#"INSERT INTO event VALUES ('e1', $S, 9001, 'message.updated.1', '{"info":{"id":"m3","role":"user"}}'),
               ('e2', $S, 9002, 'message.removed.1', '{}');
           UPDATE event_sequence SET seq = 9002"#,
    );
    case.needs_few(&message("m3", r#"{"role":"user"}"#));
}

#[test]
fn a_full_output_is_read_when_it_appears_or_grows() {
    let mut case = Case::new("opencode/plain", "part");
    let call = r#"{"type":"tool","tool":"bash","state":{"status":"completed","metadata":{"outputPath":"/x/tool_1"}}}"#;
    case.needs_few(&(prompt("radish") + &part("p2", "m1", call)));
    for kept in ["more", "moremore"] {
        case.world.append(".local/share/opencode/tool-output/tool_1", "more");
        case.needs_few("UPDATE session SET time_updated = time_updated + 1");
        assert_eq!(case.by_row.parts[&(case.session.clone(), "tool-output/tool_1".into())], kept.as_bytes());
    }
}

#[test]
fn in_a_large_active_database_a_rewrite_is_found_by_its_event_or_once_it_is_quiet() {
    let mut case = Case::new("opencode/plain", "part");
    case.needs_few(&(prompt("radish") + "CREATE TABLE ballast AS SELECT zeroblob(17 << 20)"));
    case.needs_few("UPDATE part SET data = replace(data, 'radish', 'turnip'); UPDATE event_sequence SET seq = seq + 1");

    case.write("UPDATE part SET data = replace(data, 'turnip', 'carrot'); PRAGMA wal_checkpoint(TRUNCATE)");
    // The connection is closed first, since closing any other descriptor would drop its locks.
    case.database = Connection::open_in_memory().unwrap();
    let file = std::fs::File::options().write(true).open(&case.path).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
    assert!(!case.read());
    assert!(case.by_row.parts.values().any(|log| String::from_utf8_lossy(log).contains("carrot")));
}

#[test]
fn a_kilo_messages_own_cost_follows_its_parts() {
    let mut case = Case::new("kilo/acp-and-server", "part");
    let step = part("p1", "m1", r#"{"type":"step-finish","cost":1}"#);
    case.needs_few(&(message("m1", r#"{"role":"assistant","cost":5}"#) + &step));
    case.needs_few(&part("p2", "m1", r#"{"type":"tool","tool":"task"}"#));
    case.needs_few("UPDATE part SET data = json_set(data, '$.cost', 2) WHERE id = 'p1'");
    assert!(case.by_row.parts.values().any(|log| String::from_utf8_lossy(log).contains(r#""own_cost":2"#)));
}

#[test]
fn rows_of_opencode_2_are_queued_delivered_and_changed() {
    let mut case = Case::new("opencode/v2-tools", "session_message");
    let queue = |id: &str| format!("INSERT INTO session_inbox VALUES ('{id}', $S, 'user', '{{}}', 'queue', 9001, 0)");
    case.needs_few(&queue("m1"));
    case.needs_few(
        "DELETE FROM session_inbox; INSERT INTO session_message VALUES ('m1', $S, 'user', 9001, 0, 0, '{}')",
    );
    case.needs_few("INSERT INTO session_part VALUES ('m1', $S, 0, 'text', NULL, 0, 0, '[1]')");
    case.needs_few("UPDATE session_part SET data = '[2]' WHERE message_id = 'm1'");
    case.needs_few("DELETE FROM session_part WHERE message_id = 'm1'");
    case.needs_few(&queue("m2"));
    case.needs_all("DELETE FROM session_inbox");
}

#[test]
fn a_migrated_sessions_copies_stay_marked() {
    let mut case = Case::new("opencode/v2-upgraded", "part");
    case.needs_few("UPDATE session_message SET time_updated = time_updated + 1 WHERE session_id = $S");
    case.needs_all("DELETE FROM session_message WHERE session_id = $S");
    case.needs_few("INSERT INTO session_message VALUES ('m1', $S, 'user', 9001, 0, 0, '{}')");
    case.needs_all(&prompt("radish"));
}

#[test]
fn only_the_eight_large_sessions_that_changed_last_are_tracked() {
    let mut case = Case::new("opencode/plain", "part");
    case.needs_all(&format!(
        "CREATE TEMP TABLE copy AS SELECT session.*, column1 AS n FROM session, (VALUES (1), (2), (3), (4), (5), (6), (7), (8));
         UPDATE copy SET id = 'ses_' || n;
         ALTER TABLE copy DROP COLUMN n;
         INSERT INTO session SELECT * FROM copy;
         INSERT INTO message SELECT id, id, 0, 0, json_quote({MEBIBYTE}) FROM copy"
    ));
    case.needs_few("UPDATE session SET title = 'Renamed' WHERE id <> $S");
    case.needs_all(&prompt("radish"));
    case.needs_few("UPDATE session SET title = 'Renamed' WHERE id = $S");
}

#[test]
fn a_checkpoint_without_row_digests_is_read_on_from() {
    let mut case = Case::new("opencode/plain", "part");
    // For a sink that takes no changes, it is JSON alone, as the released format has it.
    let released = case.whole.checkpoint.clone().unwrap();
    serde_json::from_slice::<serde_json::Value>(&released.0).unwrap();
    case.by_row.checkpoint = Some(released);
    assert!(!case.read());
    case.needs_all(&prompt("radish"));
    case.needs_few("UPDATE session SET title = 'Renamed'");
}

#[test]
fn the_archive_takes_changed_rows_and_recovers_from_a_lost_checkpoint() {
    let case = Case::new("opencode/plain", "part");
    let world = &case.world;
    let last_prompt = || world.texts(&case.session, "prompt").pop().unwrap();
    world.run(&["sync"]);
    case.write(&prompt("radish"));
    assert_eq!(last_prompt(), "radish");
    let checkpoint: Vec<u8> =
        world.database().query_row("SELECT checkpoint FROM sources", [], |row| row.get(0)).unwrap();

    // As if an import were killed after it had kept the row. The row then goes back to what the checkpoint says.
    case.write("UPDATE part SET data = replace(data, 'radish', 'turnip')");
    assert_eq!(last_prompt(), "turnip");
    world.database().execute("UPDATE sources SET checkpoint = ?", [checkpoint]).unwrap();
    case.write("UPDATE part SET data = replace(data, 'turnip', 'radish'); UPDATE session SET title = 'Renamed'");
    assert_eq!(last_prompt(), "radish");

    // Replaying the log would come upon this damage.
    let first = "SELECT blob FROM pieces JOIN chunks ON id = chunk ORDER BY length DESC LIMIT 1";
    let sql = format!("SELECT hash, data FROM blobs WHERE hash = ({first})");
    let (hash, data): (Vec<u8>, Vec<u8>) = world.database().query_row(&sql, [], |row| row.try_into()).unwrap();
    let set_data = |data: &[u8]| world.database().execute("UPDATE blobs SET data = ? WHERE hash = ?", (data, &hash));
    set_data(b"damaged").unwrap();
    case.write("UPDATE part SET data = replace(data, 'radish', 'carrot')");
    let report = world.json(&["sync"]);
    assert!(report["problems"] == serde_json::json!([]) && report["sessions_changed"] == 1, "{report}");
    set_data(&data).unwrap();
    assert_eq!(last_prompt(), "carrot");
    assert_eq!(world.json(&["sync", "--full"])["new_bytes"], 0);
}
