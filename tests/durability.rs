//! Kills, full disks, rivals, damage and other releases.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use crate::transcript::{Transcript, noise};
use crate::world::{BINARY, Ran, World, files_under, fixtures_of, providers, wait_until};

const QUERIES: &[&str] = &["the", "needle", "\"run it\""];

fn with_history(sessions: u64, turns: u64) -> World {
    let world = World::new().with_fixture("claude/subagent").with_fixture("codex/fork");
    for session in 0..sessions {
        let opening = Transcript::new(&format!("big{session}")).prompt("the needle");
        // Mostly blanks, which make a commit's worth of evidence and are quick to index.
        let output = |turn| noise(session * 100 + turn, 20_000) + &" ".repeat(500_000);
        (0..turns).fold(opening, |so_far, turn| so_far.tool("run it", &output(turn))).save(&world);
    }
    world
}

/// How much a process has written to files so far.
pub(crate) fn bytes_written(process: u32) -> u64 {
    let counters = fs::read_to_string(format!("/proc/{process}/io")).unwrap_or_default();
    counters.lines().find_map(|line| line.strip_prefix("wchar: ")?.parse().ok()).unwrap_or(0)
}

/// Like `World::answers`, without the transcripts, which are large here. Their bytes are hashed in their place.
fn digest(world: &World) -> serde_json::Value {
    let hits: Vec<_> = QUERIES.iter().map(|query| world.json(&["search", query])).collect();
    let mut digest = serde_json::json!([world.sessions(), hits, world.json(&["verify"])["bytes"]]);
    crate::world::drop_ids(&mut digest);
    digest
}

#[test]
#[cfg(target_os = "linux")]
fn a_kill_at_any_point_and_a_sync_equal_a_clean_import() {
    let world = with_history(7, 16);
    let clean = digest(&world);
    let size = world.data_folder().join("archive.db").metadata().unwrap().len();

    let mut partial_imports = 0;
    // Each page is written twice, to the log and then to the file, so these span the whole import.
    let spread = (0..10).map(|step| (size * step * step / 40, false));
    // A kill lands some time after its mark, so more are tried if all of those missed the gap between commits.
    let spares = (5..40).map(|step| (size * step / 40, true));
    for (written, is_spare) in spread.chain(spares) {
        if is_spare && partial_imports > 0 {
            break;
        }
        fs::remove_dir_all(world.data_folder()).unwrap();
        let mut import = world.command(&["sync"]).stdout(Stdio::null()).spawn().unwrap();
        wait_until("the import has come far enough", || {
            bytes_written(import.id()) >= written || import.try_wait().unwrap().is_some()
        });
        import.kill().unwrap();
        import.wait().unwrap();

        let kept = world.json(&["verify"])["bytes"].take();
        partial_imports += usize::from(kept != 0 && kept != clean[2]);
        assert_eq!(digest(&world), clean, "killed after writing {written} bytes");
    }
    assert!(partial_imports > 0, "no kill fell between two commits");
}

#[test]
fn imports_at_once_equal_one() {
    let world = with_history(3, 2);
    let spawn = |command| world.command(&[command]).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    for rival in ["sync", "sync", "sessions", "sync"].map(spawn) {
        let ran = Ran::from(rival.wait_with_output().unwrap());
        assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    }
    assert_eq!(digest(&world), digest(&with_history(3, 2)));
}

#[test]
fn a_reader_answers_from_what_is_committed_while_another_imports() {
    let world = World::new();
    Transcript::new("old").prompt("first").save(&world);
    world.run(&["sync"]);
    let importer = File::open(world.data_folder().join("archive.lock")).unwrap();
    importer.lock().unwrap();
    Transcript::new("new").prompt("second").save(&world);

    let ran = world.run(&["sessions"]);
    assert!(ran.stdout.contains("first") && !ran.stdout.contains("second"));
    assert!(ran.stderr.contains("another import is running"));
}

#[test]
fn a_full_disk_is_reported_and_loses_nothing() {
    let world = World::new();
    Transcript::new("old").prompt("kept").save(&world);
    world.run(&["sync"]);
    Transcript::new("new").prompt("added").tool("cat", &noise(1, 4_000_000)).save(&world);
    let cramped = |command| -> Ran {
        let script = r#"trap "" XFSZ; ulimit -f 2000; exec "$0" "$1""#;
        world.program("/bin/sh").args(["-c", script, BINARY, command]).output().unwrap().into()
    };

    let sync = cramped("sync");
    assert_eq!(sync.code, Some(1));
    assert!(
        sync.stderr.contains("cannot write to the archive") && sync.stderr.contains("disk full"),
        "{}",
        sync.stderr
    );
    let listing = cramped("sessions");
    assert!(listing.code == Some(0) && listing.stdout.contains("kept") && listing.stderr.contains("cannot write"));

    assert_eq!(world.found("added"), ["new"]);
    world.run(&["verify"]);
}

#[test]
fn rebuild_changes_no_answer_and_needs_no_source() {
    for provider in providers() {
        let world = World::new();
        for case in fixtures_of(&provider) {
            // Cases overwrite each other's indexes and databases, which makes generations and removed rows.
            world.add_fixture(&case);
            world.run(&["sync"]);
        }
        world.run(&["rename", &crate::world::text(&world.sessions()[0]["id"]), "the owner's needle"]);
        for (path, _) in files_under(world.home()).iter().filter(|(path, _)| !path.as_str().contains("longhouse")) {
            fs::remove_file(world.path(path)).unwrap();
        }
        let before = world.answers(QUERIES);
        assert_ne!(world.json(&["rebuild"])["sessions"], 0);
        assert!(world.answers(QUERIES) == before, "{provider}");
    }
}

#[test]
fn projections_of_another_release_are_made_afresh() {
    let world = World::new().with_fixture("claude/tools").with_fixture("codex/tools");
    let before = world.answers(QUERIES);
    let outdate = "UPDATE scopes SET projection = '0.0' WHERE provider = 'codex';
                   UPDATE responses SET output = 0 WHERE session IN
                       (SELECT s.id FROM sessions s JOIN scopes ON scopes.id = scope WHERE provider = 'codex')";
    world.database().execute_batch(outdate).unwrap();
    assert!(world.answers(QUERIES) == before);
}

#[test]
fn verify_names_the_session_whose_bytes_are_damaged() {
    let world = World::new();
    Transcript::new("hurt").prompt("one").save(&world);
    let id = crate::world::text(&world.sessions()[0]["id"]);
    let other_bytes = zstd::encode_all(&b"not what was kept"[..], 0).unwrap();
    world.database().execute("UPDATE blobs SET data = ?", [other_bytes]).unwrap();
    Transcript::new("sound").prompt("two").save(&world);

    assert_eq!(world.texts("sound", "prompt"), ["two"]);
    let ran = world.attempt(&["verify"]);
    assert_eq!((ran.code, ran.stdout.lines().count()), (Some(1), 1));
    assert!(ran.stdout.contains(&id) && ran.stdout.contains("do not match their hash"), "{}", ran.stdout);
    assert!(world.attempt(&["show", "hurt"]).stderr.contains("damaged"));
}

#[test]
fn a_backup_gives_the_same_answers() {
    let world = World::new().with_fixture("claude/subagent");
    world.run(&["backup", "copy"]);
    assert!(world.attempt(&["backup", "copy"]).stderr.contains("already exists"));
    let (sessions, answers) = (world.sessions(), world.answers(QUERIES));
    fs::remove_dir_all(world.data_folder()).unwrap();
    fs::rename(world.path("copy"), world.data_folder()).unwrap();

    assert_eq!(world.json(&["sync"])["new_bytes"], 0);
    assert_eq!((world.sessions(), world.answers(QUERIES)), (sessions, answers));
}

#[test]
fn an_archive_of_a_newer_release_is_refused_untouched() {
    let world = World::new().with_fixture("claude/plain");
    world.run(&["sync"]);
    world.database().pragma_update(None, "user_version", 999).unwrap();
    let before = files_under(&world.data_folder());
    for command in ["sync", "sessions", "rebuild"] {
        let ran = world.attempt(&[command]);
        assert!(ran.code == Some(1) && ran.stderr.contains("format 999") && ran.stderr.contains("upgrade"), "{ran:?}");
    }
    assert!(files_under(&world.data_folder()) == before);
}

#[test]
fn only_the_owner_can_read_the_archive() {
    let world = World::new().with_fixture("claude/plain");
    world.run(&["sync"]);
    let mode = |path: &camino::Utf8Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(&world.data_folder()), 0o700);
    assert!(files_under(&world.data_folder()).keys().all(|file| mode(&world.data_folder().join(file)) == 0o600));
}
