//! A real CLI edits and commits in a worktree, which is then rebased, merged and deleted.

use std::fs;

use camino::Utf8Path;
use longhouse_providers::claude::ClaudeProfile;
use longhouse_providers::codex::CodexProfile;
use longhouse_providers::opencode::OpenCodeProfile;
use longhouse_qualify::model::Script;
use longhouse_qualify::{Profile, World, pinned_clis};
use serde_json::{Value, json};

use super::{BY_HAND, CART, TAX};
use crate::world::{BINARY, Ran, list, text};

const PROMPT: &str = "Add sales tax, and commit it.";

/// `write` has the model create a file with the CLI's own tool.
fn blame_outlives_the_worktree(profile: &'static dyn Profile, write: fn(&Utf8Path, &str) -> Script) {
    let world = World::builder(profile, pinned_clis()).build().unwrap();
    let (main, worktree) = (world.home().join("store"), world.home().join("trial"));
    let run = |program: &str, args: &[&str]| {
        let ran = Ran::from(world.command(program).args(args).current_dir(&main).output().unwrap());
        assert_eq!(ran.code, Some(0), "{args:?}: {ran:#?}");
        ran.stdout
    };
    let git = |args: &[&str]| run("git", args);
    let longhouse = |args: &[&str]| serde_json::from_str::<Value>(&run(BINARY, &[&["--json"], args].concat())).unwrap();
    fs::create_dir(&main).unwrap();
    fs::write(main.join("cart.py"), CART).unwrap();
    git(&["init", "--initial-branch=main"]);
    git(&["config", "user.name", "dev"]);
    git(&["config", "user.email", "dev@example.test"]);
    git(&["add", "."]);
    git(&["commit", "-m", "Add the cart"]);
    git(&["worktree", "add", "-b", "tax", worktree.as_str()]);

    // The line that is typed by hand goes into the agent's own commit.
    fs::write(worktree.join("cart.py"), [CART, BY_HAND].concat()).unwrap();
    let script = write(&worktree.join("tax.py"), TAX.trim_start());
    world.model().on(PROMPT, script.shell("git add . && git commit -m 'Add sales tax'").say("Committed."));
    world.model().on("Read the tax.", Script::new().shell("cat tax.py && git log -1 --stat").say("Read."));
    for prompt in [PROMPT, "Read the tax."] {
        let mut turn = world.one_shot(prompt);
        turn.current_dir(&worktree).env("PWD", &worktree);
        world.run(turn).unwrap();
    }
    let first_hash = git(&["rev-parse", "tax"]);
    fs::write(main.join("notes.md"), "Main has moved on.\n").unwrap();
    git(&["add", "."]);
    git(&["commit", "-m", "Add notes"]);
    git(&["-C", worktree.as_str(), "rebase", "main"]);
    git(&["merge", "--no-ff", "--no-edit", "tax"]);
    let hash = git(&["rev-parse", "tax"]);
    git(&["worktree", "remove", "--force", worktree.as_str()]);
    git(&["branch", "-d", "tax"]);
    assert_ne!(hash, first_hash);
    fs::write(main.join("tax.py"), [TAX.trim_start(), BY_HAND].concat()).unwrap();

    let mut lines = list(longhouse(&["blame", "tax.py"]));
    assert!(lines.pop().unwrap()["session"].is_null());
    assert_eq!(lines.len(), 3);
    let id = text(&longhouse(&["search", "Committed"])[0]["session"]["id"]);
    for line in &lines {
        assert_eq!(
            [&line["session"]["id"], &line["committed_by"], &line["commit"]],
            [id.as_str(), &id, hash.trim()],
            "{line:#}"
        );
        assert!(line["evidence"] == "edit" && text(&line["prompt"]["text"]).contains(PROMPT), "{line:#}");
    }
    assert!(list(longhouse(&["blame", "cart.py"])).iter().all(|line| line["session"].is_null()));
    let [found] = list(longhouse(&["blame", "--commit", hash.trim()])).try_into().unwrap();
    assert_eq!(json!([found["session"]["id"], found["evidence"], found["edited_lines"]]), json!([id, "subject", 3]));
    assert_eq!(longhouse(&["blame", "--commit", "HEAD~"]), json!([]));
    assert!(first_hash.starts_with(&text(&longhouse(&["show", &id])["commits"][0]["hash"])));
    let [file] = list(longhouse(&["diff", &id])).try_into().unwrap();
    assert_eq!(json!([file["path"], file["added"]]), json!(["tax.py", 3]));
}

#[test]
#[ignore = "needs Claude Code"]
fn claude_is_blamed_after_a_rebase() {
    blame_outlives_the_worktree(&ClaudeProfile, |path, content| {
        Script::new().call("Write", json!({ "file_path": path, "content": content }))
    });
}

#[test]
#[ignore = "needs Codex"]
fn codex_is_blamed_after_a_rebase() {
    blame_outlives_the_worktree(&CodexProfile, |_, content| {
        let added: String = content.lines().map(|line| format!("+{line}\n")).collect();
        let patch = json!(format!("*** Begin Patch\n*** Add File: tax.py\n{added}*** End Patch"));
        Script::new().call("exec", json!(format!("text(await tools.apply_patch({patch}))")))
    });
}

#[test]
#[ignore = "needs OpenCode"]
fn opencode_is_blamed_after_a_rebase() {
    blame_outlives_the_worktree(&OpenCodeProfile, |path, content| {
        Script::new().call("write", json!({ "filePath": path, "content": content }))
    });
}
