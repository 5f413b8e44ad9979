//! Claude Code, Codex and OpenCode at once, each on its own worktree, by keys alone. The screen says when a key can
//! be pressed; the models and the files say what happened.

use std::fs;
use std::process::Command;

use camino::Utf8PathBuf;
use longhouse_providers::claude::ClaudeProfile;
use longhouse_providers::codex::CodexProfile;
use longhouse_providers::opencode::OpenCodeProfile;
use longhouse_qualify::model::Script;
use longhouse_qualify::{Permissions, World, pinned_clis};
use serde_json::json;

use super::{ANSWERABLE, ESCAPE, LIVE, is_chosen, wait_for_all, wait_until_chosen};
use crate::terminal::Terminal;
use crate::world::{BINARY, files_under};

const DETACH: &str = "\x1c";
const ALLOWABLE: &str = "y allow";

/// Each provider's world has its scripted model. Everything runs in the first one's home.
struct Fleet {
    claude: World,
    codex: World,
    opencode: World,
}

impl Fleet {
    fn new() -> Self {
        let fleet = Self {
            claude: World::builder(ClaudeProfile, pinned_clis()).permissions(Permissions::Asked).build().unwrap(),
            codex: World::builder(CodexProfile, pinned_clis()).permissions(Permissions::Asked).build().unwrap(),
            opencode: World::builder(OpenCodeProfile, pinned_clis()).permissions(Permissions::Asked).build().unwrap(),
        };
        for (world, settings, branch) in [(&fleet.codex, ".codex", "refunds"), (&fleet.opencode, ".config", "labels")] {
            let mut git = fleet.claude.command("git");
            git.args(["worktree", "add", "-b", &format!("fix/{branch}"), fleet.worktree(branch).as_str()]);
            assert!(fleet.claude.run(git).unwrap().status.success());
            for (path, bytes) in files_under(&world.home().join(settings)) {
                let text = String::from_utf8(bytes).unwrap();
                let path = fleet.claude.home().join(settings).join(path);
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, text.replace(world.workspace().as_str(), fleet.claude.workspace().as_str())).unwrap();
            }
        }
        fleet
    }

    fn worktree(&self, name: &str) -> Utf8PathBuf {
        self.claude.home().join(format!("shop-{name}"))
    }

    fn cockpit(&self) -> Command {
        let mut command = self.claude.command(BINARY);
        command.envs(self.codex.variables()).envs(self.opencode.variables()).envs(self.claude.variables()).args(LIVE);
        command
    }
}

#[track_caller]
fn start(terminal: &Terminal, provider: &str, folder: &str, title: &str, prompt: &str) {
    let chosen = |screen: &str| {
        let line = screen.lines().find(|line| line.starts_with("> provider"))?;
        Some(line.split_once('[')?.1.split_once(']')?.0.to_owned())
    };
    terminal.press("c");
    let mut shown = chosen(&terminal.wait_until(|screen| chosen(screen).is_some()));
    while shown.as_deref() != Some(provider) {
        terminal.press(" ");
        shown = chosen(&terminal.wait_until(|screen| chosen(screen).is_some_and(|now| Some(now) != shown)));
    }
    terminal.press(&format!("\t\x15{folder}\t{title}\t{prompt}\r"));
    wait_until_chosen(terminal, title);
}

/// Walks down the list from its top.
#[track_caller]
fn choose(terminal: &Terminal, title: &str) {
    for steps in (0..3).cycle() {
        // The list of keys hides the rows, so the screen that follows it has all the steps behind it.
        terminal.press(&format!("kkk{}?", "j".repeat(steps)));
        terminal.wait_for("choose a session");
        terminal.press("?");
        if is_chosen(&wait_for_all(terminal, &["▌", "? keys"]), title) {
            return;
        }
    }
}

/// With `--nocapture`, this shows what a person would see.
fn look(terminal: &Terminal) {
    println!("{}\n", terminal.screen());
}

#[test]
#[ignore = "needs the pinned CLIs: lab/install-clis"]
fn three_agents_are_run_by_keys_alone() {
    let fleet = Fleet::new();
    let (claude, codex, opencode) = (fleet.claude.model(), fleet.codex.model(), fleet.opencode.model());
    let (thinking, steered, stuck) = (codex.hold(), codex.hold(), opencode.hold());
    let toppings = ["Olives", "Basil", "Capers"].map(|label| json!({"label": label, "description": "On top"}));
    let several = json!({"question": "Which toppings?", "header": "Top", "multiSelect": true, "options": toppings});
    let script = Script::new().shell("touch counted; echo $((6*7)) pears").ask("Which crate?", &["Small", "Large"]);
    claude.on("Count the pears.", script.call("AskUserQuestion", json!({"questions": [several]})).say("All counted."));
    claude.on("Wash the figs.", Script::new().say("The figs are clean."));
    claude.on("Weigh the quinces.", Script::new().say("They weigh a stone."));
    codex.on("Check the refunds.", Script::new().shell("touch checked").hold(&thinking).say("Refunds checked."));
    codex.on("Mind the cents.", Script::new().hold(&steered).say("Cents minded."));
    codex.on("Then the receipts.", Script::new().say("Receipts filed."));
    opencode.on("Print the labels.", Script::new().shell("touch printed").say("Not printed."));
    opencode.on("Fold the labels.", Script::new().shell("touch folded"));
    opencode.on("Stack the labels.", Script::new().shell("touch one").shell("touch two").say("Both stacked."));
    opencode.on("Sort the labels.", Script::new().hold(&stuck).say("Sorted."));
    opencode.on("Try the printer.", Script::new().fail(401));
    let mut terminal = Terminal::start(&fleet.cockpit(), 36, 140);
    terminal.wait_for("Press c to start a session");

    // Start three, each of which stops at a permission.
    start(&terminal, "claude", "~/shop", "Pears", "Count the pears.");
    start(&terminal, "codex", "../shop-refunds", "Refunds", "Check the refunds.");
    start(&terminal, "opencode", fleet.worktree("labels").as_str(), "Labels", "Print the labels.");
    wait_for_all(&terminal, &["3 waiting, 3 running", "shop:main", "shop:fix/refunds", "shop:fix/labels", ALLOWABLE]);
    terminal.wait_for("Y allows     bash touch *");
    look(&terminal);

    // Deny one, with a reason.
    terminal.press("wThe printer is dry.\r");
    opencode.wait_for("The printer is dry.").unwrap();
    assert!(!fleet.worktree("labels").join("printed").exists());

    // Read the next one's dialog on its own screen, allow it, and pick options.
    choose(&terminal, "Pears");
    terminal.press("v");
    wait_for_all(&terminal, &["[screen]", "Do you want to proceed?", "touch counted", ALLOWABLE]);
    look(&terminal);
    assert!(!fleet.claude.workspace().join("counted").exists());
    terminal.press("yv");
    claude.wait_for("42 pears").unwrap();
    wait_for_all(&terminal, &["Which crate?", ANSWERABLE]);
    terminal.press("2");
    claude.wait_for(r#""Which crate?"="Large""#).unwrap();
    wait_for_all(&terminal, &["Which toppings?", "y confirm"]);
    terminal.press("1232y");
    claude.wait_for(r#""Which toppings?"="Olives, Capers""#).unwrap();

    // Allow the third. While it works, steer it, queue two follow-ups, and cancel one.
    terminal.wait_for("1 waiting");
    terminal.press("\t");
    wait_until_chosen(&terminal, "Refunds");
    wait_for_all(&terminal, &["touch checked", ALLOWABLE]);
    terminal.press("y");
    thinking.wait_until_reached().unwrap();
    assert!(fleet.worktree("refunds").join("checked").exists());
    terminal.wait_for("t steer");
    terminal.press("tMind the cents.\r");
    steered.wait_until_reached().unwrap();
    terminal.press("fThen the receipts.\rfNever mind this.\r");
    wait_for_all(&terminal, &["queued: Then the receipts.", "queued: Never mind this."]);
    look(&terminal);
    terminal.press("F");
    terminal.wait_until(|screen| screen.contains("1 queued") && !screen.contains("Never mind this."));
    assert_eq!(codex.times_heard("Then the receipts."), 0);
    steered.release();
    assert!(codex.wait_for("Then the receipts.").unwrap().mentions("Mind the cents."));
    terminal.wait_for("Receipts filed.");

    // Send, deny once, and then allow always.
    choose(&terminal, "Labels");
    terminal.wait_for("s send");
    terminal.press("sFold the labels.\r");
    wait_for_all(&terminal, &["touch folded", ALLOWABLE]);
    terminal.press("n");
    wait_for_all(&terminal, &["0 waiting", "s send"]);
    terminal.press("sStack the labels.\r");
    wait_for_all(&terminal, &["touch one", "Y always allow"]);
    terminal.press("Y");
    wait_for_all(&terminal, &["Both stacked.", "s send"]);
    let made = ["printed", "folded", "one", "two"].map(|name| fleet.worktree("labels").join(name).exists());
    assert_eq!(made, [false, false, true, true]);

    // Interrupt a turn, and see one fail.
    terminal.press("sSort the labels.\r");
    stuck.wait_until_reached().unwrap();
    terminal.wait_for("i interrupt");
    terminal.press("i");
    stuck.wait_until_dropped().unwrap();
    terminal.wait_until(|screen| screen.contains("s send") && !screen.contains("i interrupt"));
    terminal.press("sTry the printer.\r");
    wait_for_all(&terminal, &["1 failed", "FAILED", "unauthorized"]);

    // The two that run with no UI get one when they are attached to.
    for (title, reply) in [("Labels", "Try the printer."), ("Refunds", "Receipts filed.")] {
        choose(&terminal, title);
        terminal.press("v");
        terminal.wait_for("no terminal UI open");
        terminal.press("a");
        terminal.wait_until(|screen| screen.contains(reply) && !screen.contains("Longhouse  "));
        terminal.press(DETACH);
        wait_for_all(&terminal, &["3 running", "[screen]", "? keys"]);
        terminal.wait_until(|screen| screen.contains(reply) && !screen.contains("no terminal UI open"));
        look(&terminal);
        terminal.press("v");
    }

    // Attach, type in the provider's own UI, and come back.
    choose(&terminal, "Pears");
    terminal.press("a");
    terminal.wait_until(|screen| screen.contains("All counted.") && !screen.contains("Longhouse  "));
    terminal.press("Wash the figs.");
    terminal.wait_for("Wash the figs.");
    crate::rig::eventually("the prompt is entered", || {
        terminal.press("\r");
        (claude.times_heard("Wash the figs.") > 0).then_some(())
    });
    terminal.wait_for("The figs are clean.");
    terminal.press(DETACH);
    wait_for_all(&terminal, &["3 running", "The figs are clean.", "? keys"]);

    // End it, find it again by a word of a tool's output, and resume it from the hit.
    terminal.press("X\r");
    terminal.wait_for("2 running");
    choose(&terminal, "Refunds");
    terminal.press("/\"42 pears\"\r");
    wait_for_all(&terminal, &["─ match", "42 pears", "r resume"]);
    look(&terminal);
    terminal.press("r");
    wait_until_chosen(&terminal, "Pears");
    wait_for_all(&terminal, &["3 running", "s send"]);
    terminal.press("sWeigh the quinces.\r");
    assert!(claude.wait_for("Weigh the quinces.").unwrap().mentions("The figs are clean."));

    terminal.resize(24, 60);
    wait_for_all(&terminal, &["They weigh a stone.", "Refunds", "Labels", "? keys"]);
    terminal.press("?");
    terminal.wait_for("choose a session");
    terminal.press(ESCAPE);
    terminal.wait_for("? keys");
    look(&terminal);
    terminal.press("q");
    assert_eq!(terminal.exit_code(), Some(0));
    terminal.wait_until(|screen| screen.trim().is_empty() && terminal.is_as_a_shell_left_it());

    let heard = ["Then the receipts.", "Mind the cents.", "Never mind this."].map(|text| codex.times_heard(text));
    assert_eq!(heard, [1, 1, 0]);
    assert_eq!(["Count the pears.", "Weigh the quinces."].map(|text| claude.times_heard(text)), [1, 1]);
}
