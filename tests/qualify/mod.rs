//! `qualify`, the levels that follow from it, and its proofs.

#[cfg(feature = "s3")]
mod bucket;
#[cfg(feature = "qa-fault-injection")]
mod controls;
mod matrix;
pub(crate) mod proofs;
pub(crate) mod real_clis;
mod unusable;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use longhouse_qualify::pinned_clis;
use serde_json::Value;

use crate::world::{Ran, World, list};

/// A person's machine. Its `PATH` holds only what the test installs, and its temporary folder is its own.
struct Person {
    world: World,
}

impl Person {
    fn new() -> Self {
        let world = World::new();
        for folder in ["bin", "tmp"] {
            fs::create_dir(world.path(folder)).unwrap();
        }
        let path = std::env::var_os("PATH").unwrap();
        for tool in ["git", "node", "bun"] {
            let mut folders = [pinned_clis().into()].into_iter().chain(std::env::split_paths(&path));
            if let Some(program) = folders.find_map(|folder| Some(folder.join(tool)).filter(|file| file.exists())) {
                symlink(program, world.path("bin").join(tool)).unwrap();
            }
        }
        Self { world }
    }

    fn with_pinned(cli: &str) -> Self {
        let person = Self::new();
        symlink(pinned_clis().join(cli), person.world.path("bin").join(cli)).unwrap();
        person
    }

    fn install(&self, cli: &str, script: &str) {
        self.world.write(format!("bin/{cli}"), format!("#!/bin/bash\n{script}\n"));
        fs::set_permissions(self.world.path("bin").join(cli), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.world.command(&["--json"]);
        command.args(args).env("PATH", self.world.path("bin")).env("TMPDIR", self.world.path("tmp"));
        command
    }

    fn attempt(&self, args: &[&str]) -> Ran {
        self.command(args).output().unwrap().into()
    }

    /// What a command prints, having exited with `code`.
    #[track_caller]
    fn json(&self, code: i32, args: &[&str]) -> Value {
        let ran = self.attempt(args);
        let printed = serde_json::from_str(&ran.stdout).unwrap_or_default();
        assert_eq!(ran.code, Some(code), "{args:?}: {}\n{printed:#}", ran.stderr);
        printed
    }

    /// The verdict of `qualify`, which must have left nothing behind.
    #[track_caller]
    fn qualify(&self, code: i32, args: &[&str]) -> Value {
        let verdict = self.json(code, &[&["qualify"], args].concat())[0].take();
        self.assert_cleared_away();
        verdict
    }

    /// A provider's row in `providers`.
    fn provider(&self, name: &str) -> Value {
        list(self.json(0, &["providers"])).into_iter().find(|row| row["provider"] == name).unwrap()
    }

    /// The processes of the worlds that `qualify` has made here.
    fn processes(&self) -> Vec<String> {
        let mark = format!("HOME={}/", self.world.path("tmp"));
        let folders = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
        let read = |path| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
        folders.filter(|it| read(it.join("environ")).contains(&mark)).map(|it| read(it.join("cmdline"))).collect()
    }

    #[track_caller]
    fn assert_cleared_away(&self) {
        assert_eq!(self.processes(), [""; 0]);
        assert_eq!(fs::read_dir(self.world.path("tmp")).unwrap().count(), 0);
    }
}

/// The checks of a report that did not pass, each as `assertion: outcome`.
fn missed(report: &Value) -> Vec<String> {
    let missed = report["checks"].as_array().unwrap().iter().filter(|check| check["outcome"] != "pass");
    missed.map(|check| format!("{}: {}", check["assertion"], check["outcome"]).replace('"', "")).collect()
}
