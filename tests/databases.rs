//! Providers' SQLite databases, in each state that a provider can leave them: untouched, and their secrets unread.

use std::collections::BTreeMap;
use std::fs;
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};
use rusqlite::Connection;

use crate::world::{World, files_under};

/// A case of each provider that has databases, and words from its conversation.
const CASES: [(&str, &str); 3] = [
    ("opencode/secret-tables", "Is the stall open?"),
    ("cursor/store-tools", "latestRootBlobId"),
    ("antigravity/plain", "USER_INPUT"),
];

/// What lies beside a database after its writer stopped, was killed, or was copied while it ran.
const SIDECARS: [&[&str]; 3] = [&[], &["-wal", "-shm"], &["-wal"]];

/// Seven bytes repeat, so the word falls at each of base64's three alignments.
const SECRET: &str = "canary-canary-canary-canary-";
/// The word as text, hex and base64, all in lower case. OpenCode's fixture has it in the real account tables too.
const TRACES: [&str; 3] = ["canary", "63616e617279", "y2fuyxj5"];

const CREDENTIAL_FILES: [&str; 4] = [
    ".local/share/opencode/auth.json",
    ".config/cursor/auth.json",
    ".cursor/cli-config.json",
    ".gemini/antigravity-cli/antigravity-oauth-token",
];

/// A case with secrets planted. If there is a WAL, every table is in it alone.
fn planted(case: &str, sidecars: &[&str]) -> World {
    let world = World::new().with_fixture(case);
    let databases: Vec<_> =
        files_under(world.home()).into_keys().filter(|path| path.extension() == Some("db")).collect();
    assert!(!databases.is_empty(), "{case}");
    for database in databases {
        let scratch = World::new();
        let writer = rewritten(&world.path(&database), &scratch.path("new.db"));
        let _still_open = (!sidecars.is_empty()).then_some(writer);
        for suffix in [""].iter().chain(sidecars) {
            world.write(format!("{database}{suffix}"), fs::read(scratch.path(format!("new.db{suffix}"))).unwrap());
        }
        let main_file = fs::read(world.path(&database)).unwrap();
        assert_eq!(holds(&main_file, "create table"), sidecars.is_empty(), "{database}");
    }
    CREDENTIAL_FILES.iter().for_each(|path| world.write(path, format!("{{\"token\":\"{SECRET}\"}}")));
    world
}

fn rewritten(original: &Utf8Path, copy: &Utf8Path) -> Connection {
    let writer = Connection::open(copy).unwrap();
    writer
        .execute_batch("PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0; PRAGMA foreign_keys = OFF")
        .unwrap();
    writer.execute("ATTACH ?1 AS old", [original.as_str()]).unwrap();
    let tables = "SELECT name, sql FROM old.sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'";
    let mut script = String::from("BEGIN;");
    let copy_table = |row: &rusqlite::Row| {
        let (name, create): (String, String) = (row.get(0)?, row.get(1)?);
        Ok(format!("{create}; INSERT INTO main.\"{name}\" SELECT * FROM old.\"{name}\";"))
    };
    script.extend(writer.prepare(tables).unwrap().query_map([], copy_table).unwrap().map(Result::unwrap));
    script += &format!("CREATE TABLE credentials AS SELECT '{SECRET}' AS token, CAST('{SECRET}' AS BLOB) AS key;");
    writer.execute_batch(&(script + "COMMIT; DETACH old")).unwrap();
    writer
}

fn holds(bytes: &[u8], lower_case: &str) -> bool {
    String::from_utf8_lossy(bytes).to_ascii_lowercase().contains(lower_case)
}

/// The time and hash of every file and folder but our own. A folder's time shows a file that came and went.
fn fingerprint(world: &World) -> BTreeMap<Utf8PathBuf, (SystemTime, Option<blake3::Hash>)> {
    let entries = walkdir::WalkDir::new(world.home()).into_iter();
    let theirs = entries.filter_entry(|entry| entry.path() != world.data_folder()).map(Result::unwrap);
    let print = |entry: walkdir::DirEntry| {
        let hash = entry.file_type().is_file().then(|| blake3::hash(&fs::read(entry.path()).unwrap()));
        (entry.path().to_owned().try_into().unwrap(), (entry.metadata().unwrap().modified().unwrap(), hash))
    };
    theirs.map(print).collect()
}

#[test]
fn a_database_reads_the_same_in_every_state_and_its_folder_is_left_as_it_was() {
    for (case, _) in CASES {
        let expected = World::new().with_fixture(case).answers(&["the"]);
        assert!(expected["shown"][0]["events"][1].is_object(), "{case}");
        for sidecars in SIDECARS {
            let world = planted(case, sidecars);
            fs::create_dir_all(world.data_folder()).unwrap();
            let before = fingerprint(&world);
            assert_eq!(world.run(&["sync"]).stderr, "", "{case} with {sidecars:?}");
            world.run(&["sync", "--full"]);
            assert_eq!(world.answers(&["the"]), expected, "{case} with {sidecars:?}");
            assert_eq!(fingerprint(&world), before, "{case} with {sidecars:?}");
        }
    }
}

#[test]
fn a_secret_in_a_credential_table_is_nowhere_in_our_data() {
    for (case, words) in CASES {
        for sidecars in SIDECARS {
            let (world, temporary) = (planted(case, sidecars), World::new());
            let sync = world.command(&["sync"]).env("TMPDIR", temporary.home()).output().unwrap();
            assert!(sync.status.success(), "{sync:?}");
            assert_eq!(fs::read_dir(temporary.home()).unwrap().count(), 0, "a private copy was left behind");

            let files: Vec<u8> = files_under(&world.data_folder()).into_values().flatten().collect();
            let archive = world.database();
            let mut blobs = archive.prepare("SELECT data FROM blobs").unwrap();
            let blobs = blobs.query_map([], |row| row.get::<_, Vec<u8>>(0)).unwrap();
            let evidence: Vec<u8> = blobs.flat_map(|blob| zstd::decode_all(&*blob.unwrap()).unwrap()).collect();
            let as_hex: String = words.bytes().map(|byte| format!("{byte:02x}")).collect();
            assert!(holds(&evidence, &words.to_lowercase()) || holds(&evidence, &as_hex), "{case}: nothing was kept");

            let everything = [files, evidence, sync.stdout, sync.stderr].concat();
            for trace in TRACES {
                assert!(!holds(&everything, trace), "{case} with {sidecars:?}: {trace}");
            }
            assert_eq!(world.found("canary"), [""; 0], "{case} with {sidecars:?}");
        }
    }
}
