//! A watcher spares a read its look at every source, and never makes its answer stale.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{FileExt, PermissionsExt, symlink};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse::{Backend, ListSessions, Local, Search};
use longhouse_agent::Machine;
use longhouse_agent::watch::{News, WatchHandle, Watcher, vouches_for};
use longhouse_archive::{Filter, QUIET_PERIOD};
use longhouse_core::{
    ArchiveSource, Checkpoint, Discovery, Environment, Provider, ProviderId, RecordSink, Registry, SourceError,
};
use rustix::process::{Pid, Signal, kill_process};

use crate::transcript::Transcript;
use crate::watch::{Watching, wait_for_log};
use crate::world::{Ran, World, files_under, fixtures_of, providers, wait_until};

const NO_RESCAN: &str = "watch.rescan_seconds = 3600\n";
const PROJECT: &str = ".claude/projects/-home-dev-shop";

fn machine_in(environment: Environment) -> Machine {
    let registry = longhouse::registry(&environment);
    Machine::new(environment, registry).unwrap()
}

/// A watcher on a thread, and a reader beside it that imports nothing.
struct Watched {
    machine: Machine,
    reader: Local,
    handle: WatchHandle,
    thread: Option<JoinHandle<()>>,
}

impl Watched {
    fn start(world: &World) -> Self {
        world.configure(NO_RESCAN);
        Self::on(machine_in(world.environment()))
    }

    fn on(machine: Machine) -> Self {
        let watcher = Watcher::new(machine.clone(), machine.config().watch.clone()).unwrap();
        let (handle, news) = (watcher.handle(), watcher.handle().subscribe());
        let thread = Some(thread::spawn(|| watcher.run()));
        assert!(news.iter().any(|news| matches!(news, News::Started(_))));
        Self { reader: Local::new(machine.clone()).catching_up(false), machine, handle, thread }
    }

    #[track_caller]
    fn wait_until_vouched(&self) {
        wait_until("the watcher vouches", || vouches_for(&self.machine));
    }

    fn has_imported(&self, word: &str) -> bool {
        !self.reader.search(Search::new(word)).unwrap().is_empty()
    }

    /// Makes a change while the watcher vouches, and asks at once. A yes must mean that the word has been imported.
    #[track_caller]
    fn never_misses(&self, word: &str, change: impl FnOnce()) {
        self.wait_until_vouched();
        assert!(!self.has_imported(word), "{word} was there before");
        change();
        assert!(!vouches_for(&self.machine) || self.has_imported(word), "it vouched without {word}");
        self.wait_until_vouched();
        assert!(self.has_imported(word), "it vouched again without {word}");
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.handle.stop();
        self.thread.take().unwrap().join().unwrap();
    }
}

fn session(id: &str, word: &str) -> String {
    Transcript::new(id).prompt("hello").reply(word).text()
}

/// Claude Code's storage, under a test's control.
#[derive(Clone)]
struct Probe {
    provider: Provider,
    gives_locations: bool,
    looks: Arc<AtomicUsize>,
    is_busy: Arc<AtomicBool>,
}

impl Probe {
    fn new(world: &World) -> Self {
        let provider = longhouse::registry(&world.environment()).get(&ProviderId::new("claude")).unwrap().clone();
        Self { provider, gives_locations: true, looks: Arc::default(), is_busy: Arc::default() }
    }

    fn machine(&self, world: &World) -> Machine {
        let mut registry = Registry::default();
        registry.add(self.provider.clone().with_source(self.clone()));
        Machine::new(world.environment(), registry).unwrap()
    }

    fn source(&self) -> &dyn ArchiveSource {
        self.provider.source().unwrap()
    }
}

impl ArchiveSource for Probe {
    fn discover(&self) -> Discovery {
        self.looks.fetch_add(1, Ordering::SeqCst);
        self.source().discover()
    }

    fn locations(&self) -> Option<Vec<Utf8PathBuf>> {
        self.source().locations().filter(|_| self.gives_locations)
    }

    fn source_for(&self, changed: &Utf8Path) -> Option<Utf8PathBuf> {
        self.source().source_for(changed)
    }

    fn read(
        &self,
        path: &Utf8Path,
        from: Option<&Checkpoint>,
        sink: &mut dyn RecordSink,
    ) -> Result<Option<Checkpoint>, SourceError> {
        if self.is_busy.load(Ordering::SeqCst) {
            return Err(SourceError::Busy("is locked".into()));
        }
        self.source().read(path, from, sink)
    }
}

#[test]
fn a_read_beside_a_watcher_looks_at_no_source() {
    let world = World::new();
    Transcript::new("one").prompt("narwhal").save(&world);
    let watched = Watched::on(Probe::new(&world).machine(&world));
    let probe = Probe::new(&world);
    let reader = Local::new(probe.machine(&world));
    let looks_of_a_read = || {
        assert_eq!(reader.sessions(ListSessions::default()).unwrap().len(), 1);
        probe.looks.swap(0, Ordering::SeqCst)
    };
    wait_until("a read looks at nothing", || looks_of_a_read() == 0);
    let socket = world.data_folder().join("watch.sock");
    assert_eq!(socket.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    drop(watched);
    assert!(!socket.exists());
    assert_eq!(looks_of_a_read(), 1);
}

#[test]
fn it_never_misses_a_write_however_it_reaches_a_source() {
    let world = World::new();
    let open = Transcript::new("open").prompt("hello").save(&world).reply("appended");
    let mut file = File::options().append(true).open(world.path(open.path())).unwrap();
    let path_of = |id: &str| world.path(format!("{PROJECT}/{id}.jsonl"));
    let watched = Watched::start(&world);

    watched.never_misses("appended", || file.write_all(open.lines[1].as_bytes()).unwrap());
    watched.never_misses("created", || world.write(path_of("new"), session("new", "created")));
    watched.never_misses("nested", || world.write(".claude/projects/-srv/far.jsonl", session("far", "nested")));
    world.write("draft", session("new", "replaced"));
    watched.never_misses("replaced", || fs::rename(world.path("draft"), path_of("new")).unwrap());
    watched.never_misses("hardlinked", || {
        fs::hard_link(path_of("new"), world.path("alias")).unwrap();
        watched.wait_until_vouched();
        world.write("alias", session("new", "hardlinked"));
    });

    symlink(world.path("elsewhere/file"), path_of("linked")).unwrap();
    watched.never_misses("appeared", || world.write("elsewhere/file", session("linked", "appeared")));
    watched.never_misses("symlinked", || world.write("elsewhere/file", session("linked", "symlinked")));
    world.write("other/file", session("linked", "swapped"));
    watched.never_misses("swapped", || {
        fs::rename(world.path("elsewhere"), world.path("former")).unwrap();
        fs::rename(world.path("other"), world.path("elsewhere")).unwrap();
    });
}

#[test]
fn it_never_misses_a_root_that_appears_or_moves() {
    let world = World::new();
    let write_in =
        |root: &str, word: &str| world.write(format!("{root}/projects/-srv/{word}.jsonl"), session(word, word));
    for root in ["first", "second", "named", "remembered"] {
        write_in(root, root);
    }
    symlink("first", world.path("current")).unwrap();
    let watched = Watched::start(&world);

    watched.never_misses("first", || symlink("current", world.path(".claude")).unwrap());
    symlink("second", world.path("next")).unwrap();
    watched.never_misses("second", || fs::rename(world.path("next"), world.path("current")).unwrap());
    watched.never_misses("former", || write_in(".config/claude", "former"));
    let task = ".config/Claude/local-agent-mode-sessions/account/team/local_1/.claude";
    watched.never_misses("desktop", || write_in(task, "desktop"));
    watched.never_misses("named", || world.configure(&format!("{NO_RESCAN}roots.claude = ['~/named']")));
    let launcher = machine_in(world.environment().with("CLAUDE_CONFIG_DIR", world.path("remembered")));
    watched.never_misses("remembered", || launcher.remember_root(&ProviderId::new("claude")).unwrap());
}

#[test]
fn it_never_misses_what_is_no_longer_excluded() {
    let world = World::new();
    Transcript::new("private").in_folder("/srv/private").prompt("wombat").save(&world);
    Transcript::new("open").prompt("narwhal").save(&world);
    world.configure(&format!("{NO_RESCAN}exclude = ['/srv/private']\nexclude_providers = ['claude']"));
    let watched = Watched::on(machine_in(world.environment()));
    watched.never_misses("narwhal", || world.configure(&format!("{NO_RESCAN}exclude = ['/srv/private']")));
    watched.never_misses("wombat", || world.configure(NO_RESCAN));

    world.configure("exclude = [");
    assert!(!vouches_for(&watched.machine));
}

#[test]
fn it_never_misses_work_that_another_program_leaves_in_the_archive() {
    let world = World::new();
    Transcript::new("one").prompt("narwhal").save(&world);
    let watched = Watched::start(&world);
    let count = |sql: &str| world.database().query_row(sql, [], |row| row.get::<_, i64>(0)).unwrap();
    for (change, left) in [
        ("UPDATE scopes SET projection = 'older'", "SELECT count(*) FROM scopes WHERE projection = 'older'"),
        ("UPDATE sources SET inode = 0", "SELECT count(*) FROM sources WHERE inode = 0"),
    ] {
        watched.wait_until_vouched();
        assert!(world.database().execute(change, []).unwrap() > 0);
        watched.wait_until_vouched();
        assert_eq!(count(left), 0, "{change}");
    }
}

#[test]
fn it_never_misses_a_commit_to_a_database_or_to_one_behind_a_link() {
    for is_linked in [false, true] {
        let world = World::new().with_fixture("opencode/plain");
        let path = world.path(".local/share/opencode/opencode.db");
        if is_linked {
            fs::rename(&path, world.path("moved.db")).unwrap();
            symlink(world.path("moved.db"), &path).unwrap();
        }
        let database = rusqlite::Connection::open(&path).unwrap();
        database.execute_batch("PRAGMA journal_mode = WAL").unwrap();
        let watched = Watched::start(&world);
        for word in ["narwhal", "ocelot"] {
            let retitle = "UPDATE session SET title = ?, time_updated = time_updated + 1";
            watched.never_misses(word, || assert!(database.execute(retitle, [word]).unwrap() > 0));
        }
    }
}

#[test]
fn it_never_misses_a_part_in_the_former_storage_of_opencode() {
    let world = World::new().with_fixture("opencode/legacy-json");
    let storage = world.path(".local/share/opencode/storage");
    let is_text = |bytes: &[u8]| serde_json::from_slice::<serde_json::Value>(bytes).unwrap()["type"] == "text";
    let (path, bytes) = files_under(&storage.join("part")).into_iter().rfind(|(_, bytes)| is_text(bytes)).unwrap();
    let mut part: serde_json::Value = serde_json::from_slice(&bytes).unwrap();
    part["text"] = "narwhal".into();
    let watched = Watched::start(&world);
    watched.never_misses("narwhal", || world.write(storage.join("part").join(path), part.to_string()));
}

#[test]
fn it_never_misses_the_first_sessions_of_any_provider() {
    let world = World::new();
    let watched = Watched::start(&world);
    for provider in providers() {
        watched.wait_until_vouched();
        world.add_fixture(&fixtures_of(&provider)[0]);
        watched.wait_until_vouched();
        let report = watched.machine.archive().unwrap().sync().unwrap();
        assert_eq!(report.sources_read, 0, "{provider}");
    }
}

#[test]
fn it_never_misses_a_write_whose_event_was_lost() {
    let world = World::new();
    let one = Transcript::new("one").prompt("hello").save(&world);
    let watched = Watched::start(&world);
    let queue: usize = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap().trim().parse().unwrap();
    world.write("noise", "");
    let (noise, renamed) = (world.path("noise"), world.path("renamed"));
    watched.never_misses("narwhal", || {
        // Each round queues four events. A queue that was made huge is not filled.
        for _ in 0..=queue.min(100_000) / 4 {
            fs::rename(&noise, &renamed).and_then(|()| fs::rename(&renamed, &noise)).unwrap();
        }
        one.reply("narwhal").save(&world);
    });
}

#[test]
fn a_source_that_could_not_be_read_is_tried_again_by_each_read() {
    let world = World::new();
    Transcript::new("one").prompt("narwhal").save(&world);
    let probe = Probe::new(&world);
    probe.is_busy.store(true, Ordering::SeqCst);
    let watched = Watched::on(probe.machine(&world));
    wait_until("it has synced several times", || {
        assert!(!vouches_for(&watched.machine));
        probe.looks.load(Ordering::SeqCst) > 12
    });
    probe.is_busy.store(false, Ordering::SeqCst);
    watched.wait_until_vouched();
    assert!(watched.has_imported("narwhal"));
}

#[test]
fn it_stops_vouching_when_a_large_file_is_due_to_be_compared_whole() {
    let world = World::new();
    let one = Transcript::new("one").prompt("hello").reply("gazelle").prompt("goodbye");
    let padding = format!("{}\n", " ".repeat(1 << 16)).repeat(130);
    let start = [one.lines[0].as_str(), &padding, &one.lines[1], &padding].concat();
    world.write(one.path(), &start);
    let watched = Watched::start(&world);
    watched.wait_until_vouched();

    let file = File::options().write(true).open(world.path(one.path())).unwrap();
    file.write_all_at(one.lines[2].as_bytes(), start.len() as u64).unwrap();
    file.write_all_at(b"narwhal", start.find("gazelle").unwrap() as u64).unwrap();
    let due_at = SystemTime::now() + Duration::from_secs(1);
    file.set_modified(due_at - QUIET_PERIOD).unwrap();
    wait_until("the file is quiet", || {
        // Each question that gets a no wakes the watcher, so by then it has read the ends and is at rest.
        let is_due = SystemTime::now() > due_at;
        vouches_for(&watched.machine) && is_due
    });
    assert!(watched.has_imported("narwhal"));
}

#[test]
fn it_vouches_only_to_a_reader_who_would_look_at_the_same() {
    let world = World::new();
    world.write("profile/projects/-srv/one.jsonl", session("one", "narwhal"));
    let watched = Watched::start(&world);
    let with = |name: &str, value: &str| machine_in(world.environment().with(name, value));
    let another_shell = with("PATH", "/opt/bin");
    wait_until("it vouches to another shell", || vouches_for(&another_shell));

    let another_profile = with("CLAUDE_CONFIG_DIR", world.path("profile").as_str());
    let others = [
        another_profile.clone(),
        with("CODEX_HOME", "relative"),
        with("XDG_CONFIG_HOME", world.path("settings").as_str()),
        Probe::new(&world).machine(&world),
        watched.machine.clone().with_build(longhouse_agent::Build::new("0.0.1", None)),
    ];
    for (number, other) in others.iter().enumerate() {
        watched.wait_until_vouched();
        assert!(!vouches_for(other), "{number}");
    }
    assert!(!run_logging(&world, &["sessions"]).stderr.contains(VOUCHED), "another program");
    assert_eq!(Local::new(another_profile).search(Search::new("narwhal")).unwrap().len(), 1);

    // The watcher does not look there, but any sync would find that the file has gone.
    watched.wait_until_vouched();
    fs::remove_dir_all(world.path("profile")).unwrap();
    watched.wait_until_vouched();
    assert_eq!(world.json(&["show", "--no-sync", "one"])["session"]["source"], "gone");
}

#[test]
fn it_does_not_listen_without_file_events_or_without_a_providers_locations() {
    let world = World::new();
    let socket = world.data_folder().join("watch.sock");
    let watched = Watched::on(Probe { gives_locations: false, ..Probe::new(&world) }.machine(&world));
    assert!(!socket.exists());
    drop(watched);
    world.configure("watch.file_events = false");
    let _watched = Watched::on(machine_in(world.environment()));
    assert!(!socket.exists());
}

#[test]
fn a_data_folder_may_have_a_longer_path_than_a_socket() {
    let world = World::new();
    Watched::on(machine_in(world.environment().with("LONGHOUSE_HOME", world.path("long".repeat(40)))))
        .wait_until_vouched();
}

const VOUCHED: &str = "the watcher has imported everything";

fn run_logging(world: &World, args: &[&str]) -> Ran {
    world.command(args).env("LONGHOUSE_LOG", "debug").output().unwrap().into()
}

#[test]
fn a_command_reads_for_itself_beside_a_watcher_that_is_stopped_or_killed() {
    let world = World::new();
    let one = Transcript::new("one").prompt("hello").save(&world);
    let watching = Watching::start(&world, NO_RESCAN);
    for command in [&["sessions"][..], &["search", "hello"], &["usage"], &["tail", "one"]] {
        wait_until("it vouches to the command", || run_logging(&world, command).stderr.contains(VOUCHED));
    }
    kill_process(Pid::from_child(&watching.0), Signal::STOP).unwrap();
    let one = one.reply("narwhal").save(&world);
    assert_eq!(world.found("narwhal"), ["one"]);
    drop(watching);
    one.reply("ocelot").save(&world);
    assert_eq!(world.found("ocelot"), ["one"]);

    let _watching = Watching::start(&world, NO_RESCAN);
    wait_until("the next one vouches", || run_logging(&world, &["sessions"]).stderr.contains(VOUCHED));
}

#[test]
fn it_does_not_vouch_for_a_file_system_whose_events_can_miss_writes() {
    let world = World::new();
    Transcript::new("one").prompt("hello").save(&world);
    symlink("/proc/sys/kernel/ostype", world.path(format!("{PROJECT}/far.jsonl"))).unwrap();
    let log = File::create(world.path("watch.log")).unwrap();
    let _watching = Watching(world.command(&["watch"]).env("LONGHOUSE_LOG", "debug").stderr(log).spawn().unwrap());
    wait_for_log(&world, "events can miss writes to the file system of /proc");
    wait_for_log(&world, "up to date");
    assert!(!run_logging(&world, &["sessions"]).stderr.contains(VOUCHED));
}

#[test]
fn a_listing_reads_only_the_newest_of_many_sessions() {
    let world = World::new();
    Transcript::new("one").prompt("hello").save(&world);
    world.run(&["sync"]);
    let copies = "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 20000)
                  INSERT INTO sessions (scope, native_id, public_id, listed, last_activity_at, summary)
                  SELECT scope, 'copy' || n, 'copy' || n, true, n, summary FROM numbers, sessions";
    world.database().execute(copies, []).unwrap();
    let bytes_read = || {
        let counts = fs::read_to_string("/proc/thread-self/io").unwrap();
        counts.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap()
    };
    let archive = machine_in(world.environment()).archive().unwrap();
    let mut filter = Filter::default();
    filter.limit = Some(20);
    let before = bytes_read();
    assert_eq!(archive.sessions(&filter).unwrap().len(), 20);
    let (read, all) = (bytes_read() - before, world.data_folder().join("archive.db").metadata().unwrap().len());
    assert!(read > 0 && read < all / 10, "{read} of {all} bytes");
}
