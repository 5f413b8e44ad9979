//! What the behaviour suite leaves out of the OpenCode, Cursor and Antigravity drivers.

mod antigravity;
mod cursor;
mod inject;
mod opencode;

use std::fs;

use camino::Utf8PathBuf;
use longhouse_agent::Machine;
use longhouse_proof::EvidenceClass;
use longhouse_qualify::{Finished, Profile, Qualification, World, WorldBuilder};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::terminal::Terminal;
use crate::world::{BINARY, list, project_root, text, wait_until};

fn stand_ins() -> Utf8PathBuf {
    project_root().join("lab/stand-ins")
}

fn stand_in(profile: &'static dyn Profile) -> WorldBuilder {
    World::builder(profile, stand_ins())
}

/// Runs these scenarios on a stand-in. With none, it runs all on which a cell rests.
fn passes_the_suite(profile: &'static (impl Profile + Copy), scenarios: &[&str]) {
    let world = stand_in(profile).build().unwrap();
    let machine = world.machine();
    let provider = machine.registry().get(&profile.provider()).unwrap();
    assert_eq!(provider.program().as_deref(), Some(world.program()));
    let only = scenarios.iter().map(|&name| name.to_owned()).collect();
    let report = Qualification::new(provider, std::sync::Arc::new(*profile), BINARY).only(only).run(|_| {}).unwrap();
    let missed: Vec<_> = report.checks.iter().filter(|check| check.reason.is_some()).collect();
    assert!(report.passed(), "{missed:#?}");
    assert_eq!(report.evidence_class, EvidenceClass::Hermetic);

    let providers = list(world.json(&["providers"]));
    let listed = providers.iter().find(|listed| listed["provider"] == provider.id().as_str()).unwrap();
    let levels = listed["capabilities"].as_object().unwrap();
    assert_eq!(levels["send"], "unproven");
    assert!(levels.values().all(|level| level == "unproven" || level == "unsupported"), "{levels:?}");
}

/// `longhouse`, in a world.
pub(crate) trait Person {
    fn world(&self) -> &World;

    fn machine(&self) -> Machine {
        let user = self.world().environment();
        Machine::new(user.clone(), longhouse_providers::registry(&user)).unwrap()
    }

    fn attempt(&self, args: &[&str]) -> Finished {
        let mut command = self.world().command(BINARY);
        command.arg("--json").args(args);
        self.world().run(command).unwrap()
    }

    #[track_caller]
    fn json(&self, args: &[&str]) -> Value {
        let finished = self.attempt(args);
        assert!(finished.status.success(), "{args:?}: {finished:#?}");
        serde_json::from_str(&finished.stdout).unwrap()
    }

    #[track_caller]
    fn is_refused(&self, args: &[&str], code: &str) {
        let finished = self.attempt(args);
        assert_eq!(finished.status.code(), Some(3), "{finished:#?}");
        assert!(finished.stderr.contains(&format!("[{code}]")), "{}", finished.stderr);
    }

    #[track_caller]
    fn wait(&self, id: &str, until: &str) -> Value {
        self.json(&["wait", id, "--until", until, "--timeout", "90"])
    }

    #[track_caller]
    fn status_when(&self, id: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let mut status = Value::Null;
        wait_until("the status changes", || {
            status = self.json(&["status", id]);
            holds(&status)
        });
        status
    }

    fn terminal(&self, args: &[&str]) -> Terminal {
        let mut command = self.world().command(BINARY);
        command.args(args);
        Terminal::start(&command, 40, 120)
    }

    /// The id of the one running session, once there is one and it is not `other`.
    #[track_caller]
    fn running_besides(&self, other: &str) -> String {
        let mut found = None;
        wait_until("a session runs", || {
            let runs = |it: &Value| it["run"] == "running" && it["inferred"] == false && it["session"]["id"] != other;
            found = list(self.json(&["wall"])).into_iter().find(runs);
            found.is_some()
        });
        text(&found.unwrap()["session"]["id"])
    }

    /// Launches a stand-in, and has a first turn at its terminal.
    fn launch_stand_in(&self) -> (Terminal, String) {
        let terminal = self.terminal(&[self.world().profile().launcher()]);
        terminal.wait_for("> ");
        enter(&terminal, "First words.");
        let id = self.running_besides("");
        self.wait(&id, "idle");
        (terminal, id)
    }

    /// Every byte that a stand-in has read from its terminal.
    fn keys(&self) -> String {
        fs::read_to_string(self.world().home().join("stand-in-keys")).unwrap_or_default()
    }

    #[track_caller]
    fn kill(&self, pid: i32, signal: Signal) {
        assert!(self.world().processes().unwrap().contains(&pid), "{pid} is not a process of this world");
        kill_process(Pid::from_raw(pid).unwrap(), signal).unwrap();
    }

    /// Tells a stand-in that its background work has ended.
    fn end_background_work(&self, id: &str) {
        let ui = pid(&self.json(&["status", id])["processes"][0]);
        self.kill(ui, Signal::USR1);
    }

    fn write(&self, in_home: &str, content: impl AsRef<[u8]>) -> Utf8PathBuf {
        let path = self.world().home().join(in_home);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Launches a stand-in twice over the user's own hooks, and returns the file as the first launch left it.
    fn installs_hooks_once(&self, in_home: &str, theirs: &Value) -> Value {
        use std::os::unix::fs::MetadataExt;
        let path = self.write(in_home, theirs.to_string());
        let [first, second] = [(); 2].map(|()| {
            self.terminal(&[self.world().profile().launcher()]).wait_for("> ");
            (fs::read_to_string(&path).unwrap(), path.metadata().unwrap().ino())
        });
        assert_eq!(first, second, "the second launch wrote the file");
        serde_json::from_str(&first.0).unwrap()
    }

    #[track_caller]
    fn is_left_empty(&self) {
        wait_until("every process has gone", || self.world().processes().unwrap().is_empty());
    }
}

impl Person for World {
    fn world(&self) -> &World {
        self
    }
}

fn pid(process: &Value) -> i32 {
    process["pid"].as_i64().unwrap().try_into().unwrap()
}

/// Types a line, and presses Enter once it shows.
#[track_caller]
fn enter(terminal: &Terminal, line: &str) {
    terminal.press(line);
    terminal.wait_for(line);
    terminal.press("\r");
}
