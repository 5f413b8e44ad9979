//! No resume and no Console turn widens a session or moves it. The CLIs are real, unless a test says otherwise.

use std::fs;

use camino::Utf8PathBuf;
use longhouse_providers::claude::ClaudeProfile;
use longhouse_providers::codex::CodexProfile;
use longhouse_providers::omp::OmpProfile;
use longhouse_qualify::model::Script;
use longhouse_qualify::{Profile, World, pinned_clis};
use serde_json::{Value, json};

use super::{stand_in, with_stand_ins, write_session};
use crate::terminal::Terminal;
use crate::world::{BINARY, Ran, files_under, text, wait_until};

/// One session, driven through the command line.
struct User {
    world: World,
    id: String,
    /// A variable of this shell's.
    variable: Option<(&'static str, Utf8PathBuf)>,
}

impl User {
    fn new(profile: &'static dyn Profile) -> Self {
        let world = World::builder(profile, pinned_clis()).build().unwrap();
        world.model().on("mark the folder", Script::new().shell("touch marked"));
        let write = json!({"file_path": world.workspace().join("written"), "content": "x"});
        world.model().on("write the file", Script::new().call("Write", write));
        Self { world, id: String::new(), variable: None }
    }

    #[track_caller]
    fn json(&self, args: &[&str]) -> Value {
        let mut command = self.world.command(BINARY);
        command.arg("--json").args(args).envs(self.variable.clone());
        let finished = self.world.run(command).unwrap();
        assert!(finished.status.success(), "{args:?}: {finished:#?}");
        serde_json::from_str(&finished.stdout).unwrap()
    }

    fn launch(&mut self, args: &[&str]) {
        self.id = text(&self.json(&[&[self.world.profile().launcher(), "--detach", "--"], args].concat())["id"]);
        self.turn("hello");
    }

    /// Returns the phase in which the turn came to rest.
    fn turn(&self, prompt: &str) -> String {
        self.json(&["send", &self.id, prompt]);
        text(&self.json(&["wait", &self.id, "--until", "idle,blocked", "--timeout", "50"])["phase"])
    }

    fn end(&self) {
        self.json(&["terminate", &self.id]);
    }

    fn resume(&self, flags: &[&str]) {
        self.json(&[&["resume", &self.id, "--detach"], flags].concat());
    }

    fn console_turn(&self, prompt: &str, flags: &[&str]) {
        self.json(&[&["run", prompt, "--session", &self.id], flags].concat());
    }

    /// Whether the workspace has this file, which is then removed.
    fn has(&self, name: &str) -> bool {
        fs::remove_file(self.world.workspace().join(name)).is_ok()
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn claude_keeps_its_restrictions_in_a_resume_a_console_turn_and_a_fork() {
    let mut user = User::new(&ClaudeProfile);
    fs::write(user.world.workspace().join("rules.json"), r#"{"permissions": {"deny": ["Write"]}}"#).unwrap();
    fs::create_dir(user.world.workspace().join("barn")).unwrap();
    user.launch(&[]);
    user.turn("write the file");
    assert!(user.has("written"), "the settings alone allow it");
    user.end();

    for restriction in [&["--disallowed-tools", "Edit", "Write"][..], &["--settings", "rules.json"]] {
        user.launch(restriction);
        user.end();
        user.resume(&["--folder", "barn", "--", "--disallowedTools", "Glob", "--settings", "{}"]);
        user.turn("write the file");
        user.end();
        user.console_turn("write the file", &[]);
        user.console_turn("write the file", &["--fork"]);
        assert!(!user.has("written"), "{restriction:?}");
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn claude_keeps_its_permission_mode_until_a_person_gives_another() {
    let mut user = User::new(&ClaudeProfile);
    fs::write(user.world.home().join(".claude/settings.json"), r#"{"permissions": {"defaultMode": "acceptEdits"}}"#)
        .unwrap();
    user.launch(&["--permission-mode", "manual"]);
    user.end();
    // A grant is for one Console turn.
    user.console_turn("write the file", &["--provider-arg=--permission-mode=acceptEdits"]);
    assert!(user.has("written"));
    user.resume(&[]);
    assert_eq!(user.turn("write the file"), "blocked");
    user.end();

    user.resume(&["--", "--permission-mode", "acceptEdits"]);
    assert_eq!((user.turn("write the file").as_str(), user.has("written")), ("idle", true));
}

#[test]
#[ignore = "needs Claude Code"]
fn a_read_only_console_agent_stays_read_only_as_helm() {
    let mut user = User::new(&ClaudeProfile);
    user.id = text(&user.json(&["run", "hello", "--provider", "claude", "--agent", "Explore"])["session"]["id"]);
    user.resume(&[]);
    user.turn("write the file");
    assert!(!user.has("written"));
}

#[test]
#[ignore = "needs Claude Code"]
fn claude_goes_on_where_cd_took_it() {
    let mut user = User::new(&ClaudeProfile);
    let barn = user.world.workspace().join("barn");
    fs::create_dir(&barn).unwrap();
    user.launch(&[]);
    let mut attach = user.world.command(BINARY);
    attach.args(["attach", &user.id]);
    let terminal = Terminal::start(&attach, 40, 200);
    terminal.wait_for("Done.");
    terminal.press(&format!("\x1b[200~/cd {barn} \x1b[201~\r"));
    terminal.wait_for("Moved to");
    user.end();

    user.resume(&[]);
    user.turn("mark the folder");
    assert!(user.has("barn/marked"));
}

/// The session ran under `variable`, and is then given another folder. Both hold from a shell that has neither.
fn keeps_its_profile_and_folder(profile: &'static dyn Profile, variable: &'static str, default: &str) {
    let mut user = User::new(profile);
    let (usual, office) = (user.world.home().join(default), user.world.home().join("office"));
    for (path, bytes) in files_under(&usual) {
        fs::create_dir_all(office.join(&path).parent().unwrap()).unwrap();
        fs::write(office.join(path), bytes).unwrap();
    }
    fs::copy(user.world.home().join(".claude.json"), office.join(".claude.json")).ok();
    fs::create_dir(user.world.workspace().join("barn")).unwrap();
    user.variable = Some((variable, office.clone()));
    user.launch(&[]);
    user.end();
    user.json(&["sync"]);
    user.variable = None;

    user.resume(&["--folder", "barn"]);
    user.end();
    user.resume(&[]);
    user.turn("mark the folder, quince");
    assert!(user.has("barn/marked"));
    user.end();
    user.console_turn("mark the folder, medlar", &[]);
    assert!(user.has("barn/marked"));

    let holds = |root, word| files_under(root).values().any(|bytes| String::from_utf8_lossy(bytes).contains(word));
    assert!(holds(&office, "folder, quince") && holds(&office, "folder, medlar"));
    let native = text(&user.json(&["status", &user.id])["session"]["native_id"]);
    assert!(!files_under(&usual).keys().any(|path| path.as_str().contains(&native)));
}

#[test]
#[ignore = "needs Claude Code"]
fn claude_keeps_its_profile_and_folder() {
    keeps_its_profile_and_folder(&ClaudeProfile, "CLAUDE_CONFIG_DIR", ".claude");
}

#[test]
#[ignore = "needs Codex"]
fn codex_keeps_its_profile_and_folder() {
    keeps_its_profile_and_folder(&CodexProfile, "CODEX_HOME", ".codex");
}

#[test]
#[ignore = "needs Codex"]
fn codex_keeps_its_sandbox_in_a_console_turn_and_the_resume_after_it() {
    let mut user = User::new(&CodexProfile);
    fs::write(user.world.home().join(".codex/careful.config.toml"), "sandbox_mode = 'read-only'").unwrap();
    // Codex restores a thread's sandbox by itself, but not a feature that was switched off.
    let restrictions =
        [["--disable", "shell_tool"], ["-s", "read-only"], ["-p", "careful"], ["-c", "sandbox_mode=read-only"]];
    for restriction in restrictions {
        user.launch(&restriction);
        user.end();
        user.console_turn("mark the folder", &[]);
        user.resume(&[]);
        user.turn("mark the folder");
        user.end();
        assert!(!user.has("marked"), "{restriction:?}");
    }
    user.resume(&["--", "--yolo"]);
    user.turn("mark the folder");
    assert!(user.has("marked"), "a person can widen it");
}

#[test]
#[ignore = "needs omp"]
fn omps_own_command_is_given_the_restrictions_of_its_launch() {
    let mut user = User::new(&OmpProfile);
    user.launch(&["--tools", "read"]);
    user.end();
    let launch = user.json(&["resume", &user.id])["launch"].take();

    let mut own = user.world.cli();
    own.args(launch["arguments"].as_array().unwrap().iter().map(text)).args(["--print", "mark the folder"]);
    assert!(user.world.run(own).unwrap().status.success());
    wait_until("the model is asked", || user.world.model().times_heard("mark the folder") > 0);
    assert!(!user.has("marked"));
}

/// With a stand-in, and a transcript that Longhouse had no part in.
#[test]
fn a_shadow_session_goes_on_in_its_last_folder_its_profile_and_its_mode() {
    let world = crate::world::World::new();
    for folder in ["shop", "barn", "barn/loft"] {
        fs::create_dir(world.path(folder)).unwrap();
    }
    let file = write_session(&world, "leak", world.path("shop").as_str(), 9, "Fix the pool leak", "Fixed.");
    let later = [
        json!({"type": "relocated", "sessionId": "leak", "relocatedCwd": world.path("barn")}),
        json!({
            "type": "user", "uuid": "later", "parentUuid": "leak-assistant", "sessionId": "leak",
            "cwd": world.path("barn/loft"), "permissionMode": "plan", "message": {"role": "user", "content": "Plan."},
        }),
    ];
    world.append(&file, later.map(|line| format!("{line}\n")).concat());
    fs::rename(world.path(".claude"), world.path("office")).unwrap();
    assert!(world.command(&["sync"]).env("CLAUDE_CONFIG_DIR", world.path("office")).output().unwrap().status.success());
    stand_in(&world, "claude", r#"echo "$PWD|$CLAUDE_CONFIG_DIR|$*""#);
    let expected = format!("{}|{}|--resume leak --permission-mode=plan\n", world.path("barn"), world.path("office"));

    let ran = Ran::from(with_stand_ins(&world, &["resume", "leak", "--unmanaged"]).output().unwrap());
    assert_eq!(ran.stdout, expected, "{ran:?}");
    let line = Ran::from(with_stand_ins(&world, &["resume", "leak", "--print"]).output().unwrap()).stdout;
    assert_eq!(Ran::from(world.program("/bin/sh").args(["-c", &line]).output().unwrap()).stdout, expected);
    assert!(!world.path(".claude").exists());
}

#[test]
#[ignore = "needs Claude Code"]
fn a_session_with_no_transcript_yet_is_not_gone() {
    let user = User::new(&ClaudeProfile);
    let id = text(&user.json(&["claude", "--detach"])["id"]);
    assert_eq!(user.json(&["rename", &id, "till mender"])["source"], "present");
}
