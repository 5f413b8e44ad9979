//! The Machine Agent.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Child;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_agent::Machine;
use longhouse_agent::watch::{News, WatchOptions, Watcher};
use longhouse_core::{
    ArchiveSource, Checkpoint, Discovery, Environment, Provider, ProviderId, RecordSink, Registry, SourceError,
};

use crate::host::served::{Served, token};
use crate::sharing::CONFIG;
use crate::transcript::Transcript;
use crate::world::{BINARY, Ran, World, fixtures_of, list, providers, text, wait_until};

/// No rescan comes within a test, so only file events can explain an import.
const EVENTS_ONLY: &str = "[watch]\nrescan_seconds = 3600\n";
const UNIT: &str = ".config/systemd/user/longhouse.service";

pub(crate) struct Watching(pub(crate) Child);

impl Watching {
    pub(crate) fn start(world: &World, settings: &str) -> Self {
        world.write(CONFIG, settings);
        let log = File::create(world.path("watch.log")).unwrap();
        let watching =
            Self(world.command(&["watch", "--json"]).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
        wait_for_log(world, r#""event":"started""#);
        watching
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

#[track_caller]
pub(crate) fn wait_for_log(world: &World, text: &str) {
    wait_until(text, || fs::read_to_string(world.path("watch.log")).unwrap().contains(text));
}

#[track_caller]
fn wait_for_word(world: &World, word: &str) {
    wait_until(word, || !list(world.json(&["search", "--no-sync", word])).is_empty());
}

#[test]
fn lines_arrive_while_their_writer_keeps_the_file_open() {
    for settings in [EVENTS_ONLY, "[watch]\nfile_events = false\nrescan_seconds = 3600"] {
        let world = World::new();
        let session = Transcript::new("open").prompt("first").save(&world).reply("narwhal").prompt("ocelot");
        let mut file = File::options().append(true).open(world.path(session.path())).unwrap();
        let _watching = Watching::start(&world, settings);
        for (line, word) in session.lines[1..].iter().zip(["narwhal", "ocelot"]) {
            file.write_all(line.as_bytes()).unwrap();
            wait_for_word(&world, word);
        }
        wait_for_log(&world, r#""event":"changed""#);
    }
}

#[test]
fn a_provider_that_is_first_used_later_is_noticed() {
    for provider in providers() {
        let has_a_listed_session =
            |case: &String| !list(World::new().with_fixture(case).json(&["sessions"])).is_empty();
        let case = &fixtures_of(&provider).into_iter().find(has_a_listed_session).unwrap();
        let world = World::new();
        let _watching = Watching::start(&world, EVENTS_ONLY);
        world.add_fixture(case);
        wait_until(case, || !list(world.json(&["sessions", "--no-sync"])).is_empty());
    }
}

#[test]
fn a_folder_that_is_deleted_and_made_again_is_still_watched() {
    let world = World::new();
    Transcript::new("old").prompt("first").save(&world);
    let _watching = Watching::start(&world, EVENTS_ONLY);
    fs::remove_dir_all(world.path(".claude")).unwrap();
    let session = Transcript::new("new").prompt("narwhal").save(&world);
    wait_for_word(&world, "narwhal");
    session.reply("ocelot").save(&world);
    wait_for_word(&world, "ocelot");
    assert_eq!(world.json(&["show", "--no-sync", "old"])["session"]["source"], "gone");
}

#[test]
fn a_second_watcher_is_refused_until_the_first_is_gone() {
    let world = World::new();
    let first = Watching::start(&world, "");
    let second = world.attempt(&["watch"]);
    assert!(second.code == Some(3) && second.stderr.contains(&format!("process {}", first.0.id())), "{second:?}");
    drop(first);
    Watching::start(&world, "");
}

#[test]
fn nothing_is_imported_while_the_settings_are_invalid() {
    let world = World::new();
    let _watching = Watching::start(&world, EVENTS_ONLY);
    world.configure("exclude = ['/srv/private'");
    wait_for_log(&world, "nothing is imported until this is corrected");
    Transcript::new("private").in_folder("/srv/private").prompt("wombat").save(&world);
    Transcript::new("open").prompt("narwhal").save(&world);

    world.configure("exclude = ['/srv/private']");
    wait_for_word(&world, "narwhal");
    assert_eq!(list(world.json(&["sessions", "--no-sync", "--hidden"])).len(), 0);
}

#[test]
fn a_host_whose_settings_become_invalid_imports_nothing_and_says_so() {
    let world = World::new();
    let served = Served::start(&world);
    let owner = served.caller(&token(&world, "owner"));
    assert_eq!(owner.get("/api/health").json()["settings_invalid"], false);
    world.configure("exclude = ['/srv/private'");
    Transcript::new("private").in_folder("/srv/private").prompt("wombat").save(&world);

    assert!(text(&owner.post("/api/sync", "{}").json()["paused"]).contains("config.toml"));
    assert_eq!(world.database().query_row("SELECT count(*) FROM chunks", [], |row| row.get(0)), Ok(0));
    assert_eq!(owner.get("/api/health").json()["settings_invalid"], true);
    assert!(text(&owner.get("/api/services").json()["settings_error"]).contains("config.toml"));
}

#[test]
#[cfg(target_os = "linux")]
fn it_raises_a_low_limit_on_open_files() {
    let world = World::new();
    let log = File::create(world.path("watch.log")).unwrap();
    let script = r#"ulimit -S -n 256 && ulimit -H -n 1000 && exec "$0" watch --json"#;
    let watching = Watching(world.program("/bin/sh").args(["-c", script, BINARY]).stdout(log).spawn().unwrap());
    wait_for_log(&world, "started");
    let limits = fs::read_to_string(format!("/proc/{}/limits", watching.0.id())).unwrap();
    let soft = limits.lines().find_map(|line| line.strip_prefix("Max open files")?.split_whitespace().next());
    assert_eq!(soft, Some("1000"));
}

/// Runs `watch` with a stand-in for `systemctl`, which notes its arguments and ends with `status`.
fn with_systemctl(world: &World, status: u8, flag: &str) -> Ran {
    world.write("bin/systemctl", format!("#!/bin/sh\necho \"$*\" >>\"$HOME/calls\"\necho no bus >&2\nexit {status}\n"));
    fs::set_permissions(world.path("bin/systemctl"), fs::Permissions::from_mode(0o755)).unwrap();
    world
        .command(&["watch", flag])
        .env("PATH", world.path("bin"))
        .env("CODEX_HOME", "/srv/codex")
        .output()
        .unwrap()
        .into()
}

#[test]
#[cfg(target_os = "linux")]
fn the_service_is_installed_and_removed() {
    let world = World::new();
    assert_eq!(with_systemctl(&world, 0, "--install").code, Some(0));
    let unit = fs::read_to_string(world.path(UNIT)).unwrap();
    assert!(unit.contains(&format!("ExecStart=\"{BINARY}\" watch\nEnvironment=\"CODEX_HOME=/srv/codex\"")), "{unit}");
    assert_eq!(with_systemctl(&world, 0, "--uninstall").code, Some(0));
    assert_eq!(with_systemctl(&world, 0, "--uninstall").stdout, "No service is installed.\n");
    assert_eq!(
        fs::read_to_string(world.path("calls")).unwrap().replace("--user ", "").replace(" longhouse.service", ""),
        "daemon-reload\nenable\nrestart\ndisable --now\ndaemon-reload\n"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_failed_install_leaves_nothing_and_a_foreign_unit_is_not_touched() {
    let world = World::new();
    let failed = with_systemctl(&world, 1, "--install");
    assert!(failed.code == Some(1) && failed.stderr.contains("no bus") && !world.path(UNIT).exists(), "{failed:?}");
    world.write(UNIT, "mine");
    for flag in ["--install", "--uninstall"] {
        assert_eq!(with_systemctl(&world, 0, flag).code, Some(1));
    }
    assert_eq!(fs::read_to_string(world.path(UNIT)).unwrap(), "mine");
}

#[test]
fn as_a_library_it_runs_on_a_thread_tells_of_other_commands_changes_and_stops() {
    let world = World::new();
    Transcript::new("one").prompt("first").save(&world);
    let environment = Environment::new(world.home());
    let machine = Machine::new(environment.clone(), longhouse_providers::registry(&environment)).unwrap();
    let watcher = Watcher::new(machine.clone(), WatchOptions::default()).unwrap();
    let (handle, news) = (watcher.handle(), watcher.handle().subscribe());
    let thread = std::thread::spawn(|| watcher.run());
    let next = || news.recv_timeout(Duration::from_secs(120)).unwrap();
    assert!(matches!(next(), News::Started(report) if report.sessions_changed == 1));

    world.run(&["rename", "--no-sync", "one", "Renamed"]);
    handle.wake();
    assert!(matches!(next(), News::Changed(report) if report.sessions_changed == 0));

    handle.stop();
    thread.join().unwrap();
    assert!(handle.subscribe().recv().is_err());
    Watcher::new(machine, WatchOptions::default()).unwrap();
}

/// Counts the looks that are taken at a provider's storage.
struct Counted(Provider, Arc<AtomicUsize>);

impl ArchiveSource for Counted {
    fn discover(&self) -> Discovery {
        self.1.fetch_add(1, Ordering::SeqCst);
        self.0.source().unwrap().discover()
    }

    fn source_for(&self, changed: &Utf8Path) -> Option<Utf8PathBuf> {
        self.0.source().unwrap().source_for(changed)
    }

    fn read(
        &self,
        path: &Utf8Path,
        from: Option<&Checkpoint>,
        sink: &mut dyn RecordSink,
    ) -> Result<Option<Checkpoint>, SourceError> {
        self.0.source().unwrap().read(path, from, sink)
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_live_database_wakes_it_by_a_commit_and_not_by_being_read() {
    let world = World::new().with_fixture("opencode/plain");
    let path = world.path(".local/share/opencode/opencode.db");
    let database = rusqlite::Connection::open(&path).unwrap();
    database.execute_batch("PRAGMA journal_mode = WAL; UPDATE session SET title = 'Before'").unwrap();
    let environment = Environment::new(world.home());
    let provider = longhouse_providers::registry(&environment).get(&ProviderId::new("opencode")).unwrap().clone();
    let (looks, mut registry) = (Arc::new(AtomicUsize::new(0)), Registry::default());
    registry.add(provider.clone().with_source(Counted(provider, Arc::clone(&looks))));
    world.write(CONFIG, EVENTS_ONLY);
    let machine = Machine::new(environment, registry).unwrap();
    let watcher = Watcher::new(machine.clone(), machine.config().watch.clone()).unwrap();
    let (handle, news) = (watcher.handle(), watcher.handle().subscribe());
    let thread = std::thread::spawn(|| watcher.run());
    news.recv().unwrap();

    let at_rest = looks.load(Ordering::SeqCst);
    world.run(&["parse", path.as_str()]);
    File::options().write(true).open(format!("{path}-shm")).unwrap().set_len(32 << 10).unwrap();
    world.write(".local/share/opencode/unrelated.log", "noise");
    // That nothing happens can only be seen by waiting.
    std::thread::sleep(Duration::from_millis(1500));
    assert_eq!(looks.load(Ordering::SeqCst), at_rest);

    database.execute_batch("UPDATE session SET title = 'Narwhal', time_updated = time_updated + 1").unwrap();
    wait_for_word(&world, "narwhal");
    handle.stop();
    thread.join().unwrap();
}
