//! The ACP driver: on a made-up agent that is named only in the settings, and on the real CLIs.

mod bad_agents;
mod configured;
mod real_clis;

use std::fs;

use serde_json::{Value, json};

use crate::world::{Ran, World, project_root, text, wait_until};

const PROVIDER: &str = "acp-quill";

/// A home whose settings name the made-up agent. Whatever still runs in it at the end is terminated.
struct Home {
    world: World,
}

impl Home {
    /// `settings` are further lines of its table.
    fn new(args: &[&str], settings: &str) -> Self {
        let home = Self { world: World::new() };
        home.configure(args, settings);
        home
    }

    fn configure(&self, args: &[&str], settings: &str) {
        let agent = project_root().join("tests/acp/agent.py");
        let command = json!([&["/usr/bin/python3", agent.as_str()], args].concat());
        self.world.configure(&format!("[acp.quill]\ncommand = {command}\n{settings}"));
    }

    #[track_caller]
    fn launch(&self) -> String {
        text(&self.world.json(&[PROVIDER, "--detach"])["id"])
    }

    /// What a command prints, whatever its exit status.
    #[track_caller]
    fn printed(&self, args: &[&str]) -> Value {
        let ran = self.world.attempt(&[&["--json"], args].concat());
        serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{args:?}: {ran:?}"))
    }

    #[track_caller]
    fn wait(&self, id: &str, until: &str) -> Value {
        self.world.json(&["wait", id, "--until", until, "--timeout", "100"])
    }

    /// The parameters of each message of this method that the agent got.
    fn received(&self, method: &str) -> Vec<Value> {
        let log = fs::read_to_string(self.world.path("received.jsonl")).unwrap();
        let messages = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        messages.filter(|message| message["method"] == method).map(|mut message| message["params"].take()).collect()
    }

    #[track_caller]
    fn assert_no_process_is_left(&self) {
        let mark = format!("HOME={}\0", self.world.home());
        wait_until("no process is left", || {
            let mut environments =
                fs::read_dir("/proc").unwrap().flatten().flat_map(|it| fs::read(it.path().join("environ")));
            !environments.any(|environment| String::from_utf8_lossy(&environment).contains(&mark))
        });
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.world.attempt(&["terminate", "--all"]);
        }
    }
}

#[track_caller]
fn assert_fails(ran: &Ran, code: i32, cause: &str) {
    assert!(ran.code == Some(code) && ran.stderr.contains(cause), "{ran:?}");
}
