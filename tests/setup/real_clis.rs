//! What `setup` writes, as the real CLIs read it.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::{fs, thread};

use jiff::Timestamp;
use longhouse_providers::claude::ClaudeProfile;
use longhouse_providers::codex::CodexProfile;
use longhouse_providers::omp::OmpProfile;
use longhouse_providers::opencode::OpenCodeProfile;
use longhouse_qualify::model::Script;
use longhouse_qualify::support::API_KEY;
use longhouse_qualify::{Permissions, Profile, World, pinned_clis};
use serde_json::{Value, json};

use crate::rig::eventually;
use crate::terminal::Terminal;
use crate::world::{BINARY, list, text};

/// No service manager is asked: the real one is not this world's.
const SETUP: [&str; 4] = ["setup", "--yes", "--skip", "service,desktop"];

fn world(profile: &'static dyn Profile) -> World {
    World::builder(profile, pinned_clis()).permissions(Permissions::Asked).build().unwrap()
}

#[track_caller]
fn longhouse(world: &World, args: &[&str]) -> Value {
    let mut command = world.command(BINARY);
    command.arg("--json").args(args);
    let finished = world.run(command).unwrap();
    assert!(finished.status.success(), "{args:?}: {finished:#?}");
    serde_json::from_str(&finished.stdout).unwrap()
}

fn recalls_after_setup(profile: &'static dyn Profile) {
    let world = world(profile);
    world.model().on("The ocelot escapes", Script::new().say("Latch the hatch with a quince twig."));
    world.run(world.one_shot("The ocelot escapes every night.")).unwrap();

    longhouse(&world, &SETUP);

    let question = json!({ "query": "how did we stop the ocelot escaping?" });
    world.model().on("Ask the archive", Script::new().mcp("longhouse", "recall", question));
    let finished = world.run(world.one_shot("Ask the archive.")).unwrap();
    let newest = world.model().requests().into_iter().rfind(|request| !request.own).unwrap();
    assert!(newest.brings("reply: Latch the hatch with a quince twig."), "{:#?} {finished:#?}", newest.new_input());

    // The CLI may have rewritten its files meanwhile.
    assert!(list(longhouse(&world, &SETUP)).iter().all(|step| step["state"] == "unchanged"));
    for step in list(longhouse(&world, &["setup", "--undo"])) {
        let left = fs::read_to_string(text(&step["file"])).unwrap_or_default();
        assert!(step["state"] == "done" && !left.contains(BINARY), "{step}: {left}");
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn the_real_claude_code_recalls_after_setup() {
    recalls_after_setup(&ClaudeProfile);
}

#[test]
#[ignore = "needs Codex"]
fn the_real_codex_recalls_after_setup() {
    recalls_after_setup(&CodexProfile);
}

#[test]
#[ignore = "needs OpenCode"]
fn the_real_opencode_recalls_after_setup() {
    recalls_after_setup(&OpenCodeProfile);
}

#[test]
#[ignore = "needs omp"]
fn the_real_omp_recalls_after_setup() {
    recalls_after_setup(&OmpProfile);
}

/// Types the CLI's own name into bash. Its server is then both in its settings and in the launch.
fn launch_by_alias(world: &World) -> Terminal {
    world.model().on("Count the pears", Script::new().say("Eleven pears."));
    let (profile, mut bash) = (world.profile(), world.command("/bin/bash"));
    let flag = profile.terminal_ui().unwrap().prompt_flag;
    bash.args(["-i", "-c", &format!("{} {flag} 'Count the pears.'", profile.program())]);
    let terminal = Terminal::start(&bash, 40, 120);
    terminal.wait_for("Eleven pears.");
    let status = eventually("the session to be listed", || list(longhouse(world, &["wall"])).pop());
    assert_eq!(json!([status["session"]["mode"], status["run"]]), json!(["helm", "running"]), "{status}");
    terminal
}

#[test]
#[ignore = "needs Claude Code"]
fn a_plain_claude_is_a_helm_launch_and_shows_our_status_line() {
    let world = world(&ClaudeProfile);
    longhouse(&world, &SETUP);
    launch_by_alias(&world).wait_for(" · shop · context ");
}

#[test]
#[ignore = "needs Codex"]
fn a_plain_codex_is_a_helm_launch() {
    let world = world(&CodexProfile);
    longhouse(&world, &SETUP);
    launch_by_alias(&world);
}

#[test]
#[ignore = "needs OpenCode"]
fn a_plain_opencode_is_a_helm_launch() {
    let world = world(&OpenCodeProfile);
    longhouse(&world, &SETUP);
    launch_by_alias(&world);
}

#[test]
#[ignore = "needs Claude Code"]
fn the_real_claude_code_still_shows_a_status_line_of_their_own() {
    let world = world(&ClaudeProfile);
    let theirs = r#"echo "mine, given $(grep -o session_id | head -1)" # a comment"#;
    let settings = json!({ "statusLine": { "type": "command", "command": theirs } });
    let file = world.home().join(".claude/settings.json");
    fs::write(&file, settings.to_string()).unwrap();
    longhouse(&world, &SETUP);
    assert!(fs::read_to_string(&file).unwrap().contains("statusline --pass-on"));
    Terminal::start(&world.cli(), 40, 120).wait_for("mine, given session_id");
}

/// A loopback relay to the scripted model, which adds these headers to each response. Returns its URL.
fn with_headers(world: &World, headers: String) -> String {
    const STATUS: &str = "HTTP/1.1 200 OK\r\n";
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, model) = (format!("http://{}", listener.local_addr().unwrap()), world.model().url());
    thread::spawn(move || {
        for mut cli in listener.incoming().flatten() {
            let Ok(mut model) = TcpStream::connect(model.trim_start_matches("http://")) else { return };
            let (mut from, mut to, headers) = (cli.try_clone().unwrap(), model.try_clone().unwrap(), headers.clone());
            thread::spawn(move || io::copy(&mut from, &mut to));
            thread::spawn(move || -> io::Result<()> {
                // The model closes each connection after one response.
                let mut status = [0; STATUS.len()];
                model.read_exact(&mut status)?;
                cli.write_all(&status)?;
                if status == STATUS.as_bytes() {
                    cli.write_all(headers.as_bytes())?;
                }
                io::copy(&mut model, &mut cli)?;
                cli.shutdown(Shutdown::Both)
            });
        }
    });
    url
}

/// Claude Code takes any OAuth token for a subscriber's, and learns its limits from response headers.
#[test]
#[ignore = "needs Claude Code"]
fn the_quota_that_the_real_claude_code_reports_reaches_usage() {
    let world = world(&ClaudeProfile);
    longhouse(&world, &SETUP);
    let reset = Timestamp::from_second(Timestamp::now().as_second() + 3600).unwrap();
    let mut headers = "anthropic-ratelimit-unified-status: allowed\r\n".to_owned();
    for (window, used) in [("5h", 0.25), ("7d", 0.5)] {
        let name = format!("anthropic-ratelimit-unified-{window}");
        headers += &format!("{name}-utilization: {used}\r\n{name}-reset: {}\r\n", reset.as_second());
    }
    let mut claude = world.cli();
    claude.arg("Hello.").env_remove("ANTHROPIC_API_KEY").env("CLAUDE_CODE_OAUTH_TOKEN", API_KEY);
    claude.env("ANTHROPIC_BASE_URL", with_headers(&world, headers));

    let terminal = Terminal::start(&claude, 40, 120);
    terminal.wait_for("5h 25% · 7d 50%");

    let quota = list(longhouse(&world, &["usage"])["quota"].take());
    let quota: Value =
        quota.iter().map(|it| json!([it["window_minutes"], it["used_percent"], it["resets_at"]])).collect();
    assert_eq!(quota, json!([[300, 25.0, reset], [10_080, 50.0, reset]]));
}
