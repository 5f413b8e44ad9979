//! `longhouse setup`. Outside `real_clis`, the CLIs and the service manager are stand-ins.

mod aliases;
mod files;
mod real_clis;

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use camino::Utf8PathBuf;
use serde_json::{Value, json};

use crate::quota::{report, with_input};
use crate::resume::{stand_in, with_stand_ins};
use crate::terminal::Terminal;
use crate::transcript::Transcript;
use crate::watch::Watching;
use crate::world::{BINARY, Ran, World, files_under, list, text};

const CLAUDE_SETTINGS: &str = ".claude/settings.json";
const CODEX_SETTINGS: &str = ".codex/config.toml";
const OWN_SETTINGS: &str = ".config/longhouse/config.toml";

/// A home with three CLIs, each of which prints its arguments.
fn world() -> World {
    let world = World::new();
    for name in ["claude", "codex", "opencode"] {
        stand_in(&world, name, &format!("printf 'plain {name}'; printf ' [%s]' \"$@\"; echo; exit 7"));
    }
    for name in ["systemctl", "launchctl", "notify-send", "osascript"] {
        stand_in(&world, name, "");
    }
    world
}

fn command(world: &World, args: &[&str]) -> Command {
    let mut command = with_stand_ins(world, args);
    command.env("SHELL", "/bin/bash");
    command
}

fn attempt(world: &World, args: &[&str]) -> Ran {
    command(world, args).output().unwrap().into()
}

#[track_caller]
fn setup(world: &World, args: &[&str]) -> Vec<Value> {
    let ran = attempt(world, &[&["--json", "setup"], args].concat());
    assert_eq!(ran.code, Some(0), "{ran:?}");
    list(serde_json::from_str(&ran.stdout).unwrap())
}

#[track_caller]
fn assert_all(steps: &[Value], state: &str) {
    assert!(!steps.is_empty() && steps.iter().all(|step| step["state"] == state), "{steps:#?}");
}

/// The notes of the steps that were left alone in this file.
fn left_alone(steps: &[Value], file: &str) -> Vec<String> {
    let steps = steps.iter().filter(|step| step["state"] == "left_alone" && text(&step["file"]).ends_with(file));
    steps.map(|step| text(&step["note"])).collect()
}

fn read(world: &World, file: &str) -> String {
    fs::read_to_string(world.path(file)).unwrap()
}

fn read_json(world: &World, file: &str) -> Value {
    serde_json::from_str(&read(world, file)).unwrap()
}

fn contents(world: &World) -> BTreeMap<Utf8PathBuf, String> {
    let files = files_under(world.home()).into_iter();
    files.map(|(path, bytes)| (path, String::from_utf8_lossy(&bytes).into_owned())).collect()
}

#[test]
fn a_new_home_is_planned_set_up_once_and_left_as_it_was() {
    let world = world();
    let before = contents(&world);
    let args = ["--billing", "codex=api", "--webhook", "http://127.0.0.1:9/private-key"];

    let mut plan = setup(&world, &[&args[..], &["--dry-run"]].concat());
    assert_all(&plan, "planned");
    assert!(contents(&world) == before && !world.data_folder().exists());

    let done = setup(&world, &[&args[..], &["--yes"]].concat());
    plan.iter_mut().for_each(|step| step["state"] = "done".into());
    assert_eq!(done, plan);
    let parts: Vec<_> = done.iter().map(|step| text(&step["part"])).collect();
    assert_eq!(parts.join(" "), "mcp mcp status_line mcp mcp aliases notifications notifications billing service");
    assert!(!json!(done).to_string().contains("private-key"));
    assert_eq!(
        read_json(&world, ".claude.json")["mcpServers"]["longhouse"],
        json!({ "command": BINARY, "args": ["mcp"] })
    );
    assert_eq!(
        read(&world, OWN_SETTINGS),
        "[notify]\ndesktop = true\nwebhook = \"http://127.0.0.1:9/private-key\"\n\n[billing]\ncodex = \"api\"\n"
    );

    let after = contents(&world);
    assert_all(&setup(&world, &[&args[..], &["--yes"]].concat()), "unchanged");
    assert_all(&setup(&world, &["--undo", "--dry-run"]), "planned");
    assert_eq!(contents(&world), after);

    assert_all(&setup(&world, &["--undo"]), "done");
    assert_eq!(contents(&world), before);
    assert!(!world.path(".claude").exists() && !world.path(".codex").exists());
    assert_eq!(setup(&world, &["--undo"]), [] as [Value; 0]);
}

#[test]
fn the_tools_that_need_no_approval_are_those_that_only_read() {
    let world = World::new();
    let tools = list(crate::mcp::Client::start(&world).request("tools/list", json!({}))["tools"].take());
    let read_only = tools.iter().filter(|tool| tool["annotations"]["readOnlyHint"] == true);
    let mut read_only: Vec<_> = read_only.map(|tool| text(&tool["name"])).collect();
    let mut allowed = longhouse_agent::setup::READ_ONLY_TOOLS;
    read_only.sort();
    allowed.sort();
    assert_eq!(read_only, allowed);
}

#[test]
fn variables_that_move_a_folder_are_followed_and_passed_to_the_server() {
    let world = world();
    let mut command = command(&world, &["setup", "--yes"]);
    for (name, folder) in [("CLAUDE_CONFIG_DIR", "c"), ("CODEX_HOME", "x"), ("LONGHOUSE_HOME", "data")] {
        command.env(name, world.path(folder));
    }
    assert!(command.env("SHOP_API_KEY", "hunter2").output().unwrap().status.success());
    let variables = &read_json(&world, "c/.claude.json")["mcpServers"]["longhouse"]["env"];
    let [claude, codex, data] = ["c", "x", "data"].map(|folder| world.path(folder));
    assert_eq!(*variables, json!({ "CLAUDE_CONFIG_DIR": claude, "CODEX_HOME": codex, "LONGHOUSE_HOME": data }));
    assert!(read(&world, "x/config.toml").contains(data.as_str()) && world.path("c/settings.json").exists());
}

#[test]
fn a_status_line_of_their_own_gets_the_same_input_and_is_wrapped_once() {
    let world = world();
    let theirs = r#"read -r line; printf 'it'\''s %s' "$line" # mine"#;
    world.write(
        CLAUDE_SETTINGS,
        json!({ "statusLine": { "type": "command", "command": theirs, "padding": 2 } }).to_string(),
    );
    setup(&world, &["--yes"]);
    assert_all(&setup(&world, &["--yes"]), "unchanged");

    let mut settings = read_json(&world, CLAUDE_SETTINGS);
    let mut shell = world.program("/bin/sh");
    shell.args(["-c", &text(&settings["statusLine"]["command"])]);
    let input = report("a", 23.0).to_string();
    assert_eq!(with_input(shell, input.as_bytes()).stdout, format!("it's {input}"));
    assert_eq!(world.json(&["usage"])["quota"][0]["used_percent"], 23.0);

    settings["statusLine"]["padding"] = 0.into();
    world.write(CLAUDE_SETTINGS, settings.to_string());
    assert_all(&setup(&world, &["--yes"]), "unchanged");
    setup(&world, &["--undo"]);
    let restored = json!({ "statusLine": { "type": "command", "command": theirs, "padding": 0 } });
    assert_eq!(read_json(&world, CLAUDE_SETTINGS), restored);
}

#[test]
fn a_program_that_has_moved_updates_its_entries_and_undo_still_reaches_the_start() {
    let world = world();
    world.write(CLAUDE_SETTINGS, r#"{"statusLine": {"type": "command", "command": "echo mine"}}"#);
    let moved = world.path("new place's/longhouse");
    fs::create_dir(moved.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(BINARY, &moved).unwrap();
    let before = contents(&world);
    setup(&world, &["--yes"]);

    let mut again = world.program(moved.as_str());
    again.args(["setup", "--yes"]).env("PATH", world.path("bin")).env("SHELL", "/bin/bash");
    assert!(again.output().unwrap().status.success());

    for (file, text) in contents(&world).iter().filter(|(file, _)| !file.starts_with(".local")) {
        assert!(!text.contains(BINARY), "{file}: {text}");
    }
    let mut shell = world.program("/bin/sh");
    shell.args(["-c", &text(&read_json(&world, CLAUDE_SETTINGS)["statusLine"]["command"])]);
    let ran = with_input(shell, b"{}");
    assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("mine\n", ""));
    assert_all(&setup(&world, &["--undo"]), "done");
    assert_eq!(contents(&world), before);
}

#[test]
#[cfg(target_os = "linux")]
fn the_service_gets_the_page_keeps_it_and_goes_back_to_what_was_installed_before() {
    const UNIT: &str = ".config/systemd/user/longhouse.service";
    let world = world();
    assert_eq!(attempt(&world, &["watch", "--install"]).code, Some(0));
    let theirs = read(&world, UNIT);
    setup(&world, &["--yes", "--page"]);
    assert_all(&setup(&world, &["--yes"]), "unchanged");
    assert!(read(&world, UNIT).contains(&format!("ExecStart=\"{BINARY}\" serve\n")));
    setup(&world, &["--undo"]);
    assert_eq!(read(&world, UNIT), theirs);
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_service_manager_the_rest_is_done_and_the_risk_is_still_told() {
    let world = world();
    stand_in(&world, "systemctl", "echo no bus >&2; exit 1");
    let steps = setup(&world, &["--yes"]);
    let [note] = left_alone(&steps, "longhouse.service").try_into().unwrap();
    assert!(note.contains("no bus") && note.contains("cron"), "{note}");
    assert!(world.path(CODEX_SETTINGS).exists() && !world.path(".config/systemd").exists());
    assert!(attempt(&world, &[]).stderr.contains("longhouse setup"));
    let told = attempt(&world, &["setup", "--yes"]).stdout;
    assert!(told.contains("not started  service") && told.contains("Still at risk: history is kept only"), "{told}");
    assert_all(&setup(&world, &["--undo"]), "done");

    stand_in(&world, "systemctl", "exit 0");
    let told = attempt(&world, &["setup", "--yes"]).stdout;
    assert!(told.contains("set          service") && !told.contains("at risk"), "{told}");
}

#[test]
fn the_first_screen_and_doctor_name_setup_until_history_is_kept_in_the_background() {
    let world = world();
    Transcript::new("leak").prompt("Fix it").save(&world);
    let first = attempt(&world, &[]);
    assert!(first.stderr.contains("after 30 days") && first.stderr.contains("`longhouse setup`"), "{first:?}");
    assert!(!first.stdout.contains("setup"));
    assert_eq!(attempt(&world, &["--json"]).stderr, "");
    let findings = list(serde_json::from_str(&attempt(&world, &["--json", "doctor"]).stdout).unwrap());
    let watcher = findings.iter().find(|finding| finding["topic"] == "watcher").unwrap();
    assert_eq!(watcher["severity"], "warning");
    assert!(text(&watcher["message"]).contains("is lost") && text(&watcher["way_out"]).contains("longhouse setup"));

    let watching = Watching::start(&world, "");
    assert!(!attempt(&world, &[]).stderr.contains("setup"));
    drop(watching);
    assert!(attempt(&world, &[]).stderr.contains("setup"));
    setup(&world, &["--yes"]);
    assert!(!attempt(&world, &[]).stderr.contains("setup"));
    assert!(attempt(&world, &["doctor"]).stdout.contains("its service is installed, but none is running"));
}

#[test]
fn on_a_terminal_it_asks_shows_the_changes_and_waits_for_a_yes() {
    let world = world();
    let before = contents(&world);
    for (consent, end) in [("n", "Nothing was changed"), ("", "takes back")] {
        let mut terminal = Terminal::start(&command(&world, &["setup"]), 100, 200);
        for (question, answer) in [
            ("in the background", "n"),
            ("past sessions", ""),
            ("status line", "no"),
            ("`claude`, `codex`, `opencode`", "n"),
            ("on the desktop", "n"),
            ("Discord URL", "ftp://x"),
            ("give a URL", ""),
            ("Is claude paid", "s"),
            ("Is codex paid", ""),
            ("Is opencode paid", ""),
        ] {
            terminal.wait_for(question);
            terminal.press(&format!("{answer}\r"));
        }
        assert!(terminal.wait_for("Make these changes?").contains(r#"billing.claude = "subscription""#));
        assert_eq!(contents(&world), before);
        terminal.press(&format!("{consent}\r"));
        terminal.wait_for(end);
        if consent != "n" {
            terminal.wait_for("find by meaning too?");
            terminal.press("\r");
            terminal.wait_for("`longhouse embed`");
        }
        assert_eq!(terminal.exit_code(), Some(0));
    }
    assert_eq!(read(&world, OWN_SETTINGS), "[billing]\nclaude = \"subscription\"\n");
    assert!(world.path(CODEX_SETTINGS).exists() && !world.path(".bashrc").exists());
}

#[test]
fn bad_usage_changes_nothing() {
    let world = world();
    let before = contents(&world);
    for (args, wanted) in [
        (&[][..], "--yes"),
        (&["--yes", "--billing", "codex=free"], "PROVIDER=subscription"),
        (&["--yes", "--billing", "cortex=api"], "cortex"),
        (&["--yes", "--webhook", "private-key"], "https://"),
        (&["--yes", "--page", "--skip", "service"], "needs the service"),
        (&["--yes", "--host", "http://127.0.0.1:9"], "this machine alone"),
    ] {
        let ran = attempt(&world, &[&["setup"], args].concat());
        assert!(ran.code == Some(2) && ran.stderr.contains(wanted) && !ran.stderr.contains("private-key"), "{ran:?}");
    }
    assert_eq!(contents(&world), before);
}
