//! Starts a host, and a browser that visits it.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;

use crate::world::{project_root, text};

pub(super) const SIZES: [&str; 2] = ["desk", "phone"];

/// Two browsers and two providers would starve each other on a small machine.
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

pub(super) struct Running(pub(super) Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Plays a scenario at both sizes. `on_cue` gets the size and each cue, while the browser waits. Returns the cues.
pub(super) fn visit(
    scenario: &str,
    longhouse: impl Fn() -> Command,
    mut on_cue: impl FnMut(&str, &str),
) -> Vec<String> {
    let _turn = take_turn();
    let (host, printed) = serve(longhouse(), "127.0.0.1:0");
    let (mut host, link) = (Some(host), text(&printed["sign_in"]["url"]));
    play(["drive.js", scenario], "chromium", &link, |size, cue| match cue {
        "stop the host" => drop(host.take()),
        "start the host" => host = Some(serve(longhouse(), &text(&printed["listen"])).0),
        _ => on_cue(size, cue),
    })
}

pub(super) fn take_turn() -> MutexGuard<'static, ()> {
    ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Has a script play a scenario in a browser, at a host that runs already. The caller has [taken its turn](take_turn).
pub(super) fn play(
    [script, scenario]: [&str; 2],
    browser: &str,
    link: &str,
    mut on_cue: impl FnMut(&str, &str),
) -> Vec<String> {
    assert!(project_root().join("node_modules/playwright-core").exists(), "run `npm ci` first");
    let home = tempfile::tempdir().unwrap();
    let mut node = Command::new(on_path("node"));
    node.arg(project_root().join("tests/browser").join(script)).arg(scenario).arg(on_path(browser)).arg(link);
    node.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", home.path()).env("TMPDIR", home.path());
    let mut driver = Running(node.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    let mut cues = Vec::new();
    for line in BufReader::new(driver.0.stdout.take().unwrap()).lines().map(Result::unwrap) {
        let (size, cue) = line.split_once(' ').unwrap();
        on_cue(size, cue);
        writeln!(driver.0.stdin.as_mut().unwrap()).unwrap();
        cues.push(line);
    }
    assert!(driver.0.wait().unwrap().success(), "the scenario {scenario} failed, as printed above");
    cues
}

fn serve(mut longhouse: Command, address: &str) -> (Running, Value) {
    longhouse.args(["--json", "serve", "--listen", address]).stdout(Stdio::piped());
    let mut host = Running(longhouse.spawn().unwrap());
    let printed = serde_json::Deserializer::from_reader(host.0.stdout.as_mut().unwrap()).into_iter().next();
    (host, printed.expect("the host did not start").unwrap())
}

pub(super) fn on_path(program: &str) -> PathBuf {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    // Debian keeps servers off an ordinary user's path.
    let found = std::env::split_paths(&folders)
        .chain(["/usr/sbin".into()])
        .map(|folder| folder.join(program))
        .find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("{program} is not on PATH; .ci/install installs it"))
}
