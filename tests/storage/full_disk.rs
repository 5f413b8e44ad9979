//! A data folder on a real file system that is full: a tmpfs in a mount namespace.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::process::{Child, Command, Stdio};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_providers::claude::ClaudeProfile;
use longhouse_providers::codex::CodexProfile;
use longhouse_providers::opencode::OpenCodeProfile;
use longhouse_qualify::Profile;
use longhouse_qualify::model::Script;
use serde_json::Value;

use crate::rig::Rig;
use crate::transcript::Transcript;
use crate::watch::{Watching, wait_for_log};
use crate::world::{BINARY, Ran, World, list, text, wait_until};

/// The namespace lasts as long as its first process.
pub(crate) struct SmallDisk {
    holder: Child,
    folder: Utf8PathBuf,
}

impl SmallDisk {
    pub(crate) fn at(folder: &Utf8Path) -> Self {
        fs::create_dir_all(folder).unwrap();
        let script = r#"mount -t tmpfs -o size=8m,nr_inodes=500,mode=700 small "$0" && echo mounted && exec cat"#;
        let mut unshare = Command::new("unshare");
        unshare.args(["--map-root-user", "--mount", "sh", "-c", script, folder.as_str()]);
        let mut holder = unshare.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut said = String::new();
        BufReader::new(holder.stdout.as_mut().unwrap()).read_line(&mut said).unwrap();
        assert_eq!(said, "mounted\n");
        Self { holder, folder: folder.to_owned() }
    }

    /// The same command with no other variables, run where the disk is mounted.
    pub(crate) fn enter(&self, command: &Command) -> Command {
        let mut inside = Command::new("/usr/bin/nsenter");
        inside.args(["--user", "--mount", "--preserve-credentials", "--target", &self.holder.id().to_string()]);
        inside.args(["/usr/bin/env", "--chdir"]).arg(command.get_current_dir().unwrap());
        inside.arg(command.get_program()).args(command.get_args()).stdin(Stdio::null());
        inside.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        inside
    }

    fn path(&self, name: &str) -> String {
        format!("/proc/{}/root{}/{name}", self.holder.id(), self.folder)
    }

    pub(crate) fn fill(&self) {
        let mut filler = File::options().create(true).append(true).open(self.path("filler")).unwrap();
        assert_eq!(io::copy(&mut io::repeat(1), &mut filler).unwrap_err().kind(), ErrorKind::StorageFull);
    }

    pub(crate) fn use_up_inodes(&self) {
        let failure = (0..).find_map(|number| File::create(self.path(&format!("empty-{number}"))).err());
        assert_eq!(failure.unwrap().kind(), ErrorKind::StorageFull);
    }

    #[track_caller]
    pub(crate) fn json(&self, mut longhouse: Command, args: &[&str]) -> Value {
        let ran = Ran::from(self.enter(longhouse.arg("--json").args(args)).output().unwrap());
        assert_eq!(ran.code, Some(0), "{args:?}: {ran:#?}");
        serde_json::from_str(&ran.stdout).unwrap()
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        self.holder.kill().unwrap();
        self.holder.wait().unwrap();
    }
}

#[test]
#[ignore = "needs user namespaces"]
fn reads_and_backups_work_on_a_full_disk() {
    for (leaves_a_log, has_inodes) in [(false, true), (false, false), (true, true)] {
        let world = World::new();
        let disk = SmallDisk::at(&world.data_folder());
        let json = |args: &[&str]| disk.json(world.command(&[]), args);
        Transcript::new("early").prompt("narwhal").save(&world);
        if leaves_a_log {
            let log = File::create(world.path("watch.log")).unwrap();
            let _killed = Watching(disk.enter(&world.command(&["watch", "--json"])).stdout(log).spawn().unwrap());
            wait_for_log(&world, "started");
            fs::remove_file(disk.path("archive.db-shm")).unwrap();
        } else {
            json(&["sync"]);
        }
        disk.fill();
        if !has_inodes {
            disk.use_up_inodes();
        }
        Transcript::new("later").prompt("ocelot").save(&world);

        assert_eq!(list(json(&["search", "narwhal"])).len(), 1);
        assert_eq!(json(&["show", "early"])["events"][0]["text"], "narwhal");
        for command in [&["sessions"][..], &["wall"], &["usage"], &["status", "early"], &["verify"]] {
            json(command);
        }
        json(&["backup", "backup"]);
        let copy = world.command(&["--no-sync", "show", "early"]).env("LONGHOUSE_HOME", world.path("backup")).output();
        assert!(Ran::from(copy.unwrap()).stdout.contains("narwhal"));

        if has_inodes {
            fs::remove_file(disk.path("filler")).unwrap();
            assert_eq!(list(json(&["search", "ocelot"])).len(), 1);
        }
    }
}

fn is_stopped_on_a_full_disk(profile: &'static dyn Profile) {
    let rig = Rig::real(profile);
    let disk = SmallDisk::at(&rig.world.home().join(".local/share/longhouse"));
    let json = |args: &[&str]| disk.json(rig.world.command(BINARY), args);
    let hold = rig.world.model().hold();
    rig.on("take your time", Script::new().hold(&hold).say("done"));
    let id = text(&json(&[profile.provider().as_str(), "--detach"])["id"]);
    json(&["send", &id, "take your time"]);
    rig.heard("take your time");
    json(&["sync"]);
    disk.fill();

    assert_eq!(json(&["wall"])[0]["run"], "running");
    for _ in 0..2 {
        assert_eq!(json(&["interrupt", &id, "--request-id", "once"])["state"], "delivered");
    }
    wait_until("it is idle", || json(&["wall"])[0]["phase"] == "idle");
    assert_eq!(json(&["terminate", &id])["state"], "delivered");
    rig.no_process_is_left();
    assert_eq!(json(&["status", &id])["run"], "ended");
}

#[test]
#[ignore = "needs user namespaces and Claude Code"]
fn claude_is_stopped_on_a_full_disk() {
    is_stopped_on_a_full_disk(&ClaudeProfile);
}

#[test]
#[ignore = "needs user namespaces and Codex"]
fn codex_is_stopped_on_a_full_disk() {
    is_stopped_on_a_full_disk(&CodexProfile);
}

#[test]
#[ignore = "needs user namespaces and OpenCode"]
fn opencode_is_stopped_on_a_full_disk() {
    is_stopped_on_a_full_disk(&OpenCodeProfile);
}
