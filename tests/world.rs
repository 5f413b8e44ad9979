//! A throwaway home in which the binary runs with a cleared environment.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse::Environment;
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_longhouse");

/// Where `prices --update` looks in each home, so that no test can reach the internet.
pub(crate) const PRICE_CATALOGUE: &str = "price-catalogue.json";

pub(crate) struct World {
    folder: TempDir,
    /// The address of a host, and an owner token.
    through: Option<(String, String)>,
}

impl World {
    pub(crate) fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), through: None }
    }

    /// From now on, each command that is run first ships to this host, and then asks it.
    pub(crate) fn through(self, url: &str, token: String) -> Self {
        Self { through: Some((url.into(), token)), ..self }
    }

    /// Adds the files of a case in `tests/fixtures`, such as `claude/tools`.
    pub(crate) fn with_fixture(self, case: &str) -> Self {
        self.add_fixture(case);
        self
    }

    pub(crate) fn add_fixture(&self, case: &str) {
        for (path, bytes) in files_under(&project_root().join("tests/fixtures").join(case).join("home")) {
            self.write(path, bytes);
        }
    }

    pub(crate) fn home(&self) -> &Utf8Path {
        Utf8Path::from_path(self.folder.path()).unwrap()
    }

    pub(crate) fn path(&self, relative: impl AsRef<Utf8Path>) -> Utf8PathBuf {
        self.home().join(relative)
    }

    pub(crate) fn data_folder(&self) -> Utf8PathBuf {
        self.path(".local/share/longhouse")
    }

    /// The archive from inside, to damage it or weigh it.
    pub(crate) fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.data_folder().join("archive.db")).unwrap()
    }

    /// Writes in place, so an existing file keeps its inode.
    pub(crate) fn write(&self, relative: impl AsRef<Utf8Path>, bytes: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub(crate) fn configure(&self, settings: &str) {
        self.write(".config/longhouse/config.toml", settings);
    }

    pub(crate) fn append(&self, relative: impl AsRef<Utf8Path>, bytes: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        File::options().create(true).append(true).open(path).unwrap().write_all(bytes.as_ref()).unwrap();
    }

    /// This home's person, as the library sees them.
    pub(crate) fn environment(&self) -> Environment {
        let environment = Environment::new(self.home()).with("HOME", self.home().as_str()).with("TZ", "UTC");
        // Nothing is fetched from the network.
        environment.with("LONGHOUSE_PRICES_FROM", self.path(PRICE_CATALOGUE)).with("HF_ENDPOINT", "no hub")
    }

    /// Any program, to be run in this home.
    pub(crate) fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.environment().variables()).current_dir(self.home()).stdin(Stdio::null());
        command
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command.args(args);
        command
    }

    pub(crate) fn attempt(&self, args: &[&str]) -> Ran {
        let Some((url, token)) = &self.through else { return self.command(args).output().unwrap().into() };
        let shipped = Ran::from(self.command(&["ship"]).output().unwrap());
        assert_eq!(shipped.code, Some(0), "{}", shipped.stderr);
        self.command(&["--host", url]).args(args).env("LONGHOUSE_TOKEN", token).output().unwrap().into()
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub(crate) fn run(&self, args: &[&str]) -> Ran {
        let ran = self.attempt(args);
        assert_eq!(ran.code, Some(0), "{args:?}: {}", ran.stderr);
        ran
    }

    #[track_caller]
    pub(crate) fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.run(&[&["--json"], args].concat()).stdout).unwrap()
    }

    /// Every session, subagents too.
    pub(crate) fn sessions(&self) -> Vec<Value> {
        list(self.json(&["sessions", "--all", "--limit", "0"]))
    }

    /// The native ids of the sessions that a query finds, best first.
    #[track_caller]
    pub(crate) fn found(&self, query: &str) -> Vec<String> {
        let hits = list(self.json(&["search", "--limit", "0", "--", query]));
        hits.iter().map(|hit| text(&hit["session"]["native_id"])).collect()
    }

    /// The texts of a session's events of one kind, on its live thread.
    #[track_caller]
    pub(crate) fn texts(&self, id: &str, kind: &str) -> Vec<String> {
        let events = list(self.json(&["show", id])["events"].take());
        events.iter().filter(|event| event["kind"] == kind).map(|event| text(&event["text"])).collect()
    }

    /// Every listing, transcript and the hits of some queries, without the ids that differ between archives.
    pub(crate) fn answers(&self, queries: &[&str]) -> Value {
        let sessions = self.sessions();
        let show = |session: &Value| self.json(&["show", "--no-sync", "--branches", &text(&session["id"])]);
        let search = |query: &&str| self.json(&["search", "--no-sync", "--limit", "0", query]);
        let (shown, hits): (Value, Value) = (sessions.iter().map(show).collect(), queries.iter().map(search).collect());
        let mut answers = json!({ "sessions": sessions, "shown": shown, "hits": hits });
        drop_ids(&mut answers);
        answers
    }
}

pub(crate) fn drop_ids(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_ids),
        Value::Object(fields) => {
            fields.retain(|name, _| !matches!(name.as_str(), "id" | "parent_id" | "machine_id"));
            fields.values_mut().for_each(drop_ids);
        }
        _ => {}
    }
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

pub(crate) fn project_root() -> &'static Utf8Path {
    Utf8Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The name of every case in `tests/fixtures`.
pub(crate) fn fixtures() -> Vec<String> {
    let files = files_under(&project_root().join("tests/fixtures")).into_keys();
    files.filter_map(|path| Some(path.as_str().strip_suffix("/expected.json")?.to_owned())).collect()
}

/// The name of every provider in the build.
pub(crate) fn providers() -> Vec<String> {
    longhouse::registry(&Environment::new("/nonexistent")).iter().map(|provider| provider.id().to_string()).collect()
}

/// The names of one provider's cases. Every provider has some.
pub(crate) fn fixtures_of(provider: &str) -> Vec<String> {
    let mut cases = fixtures();
    cases.retain(|case| case.split('/').next() == Some(provider));
    assert!(!cases.is_empty(), "tests/fixtures/{provider} has no case");
    cases
}

/// The bytes of each file, by its path from `root`. One that a running process renames or removes meanwhile is left out.
pub(crate) fn files_under(root: &Utf8Path) -> BTreeMap<Utf8PathBuf, Vec<u8>> {
    fn unless_gone<T>(outcome: std::io::Result<T>) -> Option<T> {
        let is_gone = outcome.as_ref().is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound);
        (!is_gone).then(|| outcome.unwrap())
    }
    assert!(root.exists(), "there is no {root}");
    let entries = walkdir::WalkDir::new(root).into_iter().filter_map(|entry| unless_gone(entry.map_err(Into::into)));
    let relative = |path: &std::path::Path| Utf8Path::from_path(path.strip_prefix(root).unwrap()).unwrap().to_owned();
    let files = entries.filter(|entry| entry.file_type().is_file());
    files.filter_map(|file| Some((relative(file.path()), unless_gone(fs::read(file.path()))?))).collect()
}

#[track_caller]
pub(crate) fn list(value: Value) -> Vec<Value> {
    serde_json::from_value(value).unwrap()
}

#[track_caller]
pub(crate) fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

#[track_caller]
pub(crate) fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}
