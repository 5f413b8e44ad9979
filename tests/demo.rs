//! `demo`: a made-up history that never meets the person's own.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::watch::Watching;
use crate::world::{Ran, World, files_under, list, project_root, text};

/// A person with a history, and with settings that stop any other command.
fn world() -> World {
    let world = World::new().with_fixture("claude/plain");
    world.configure("no settings at all");
    std::fs::create_dir(world.path("tmp")).unwrap();
    world
}

fn command(world: &World, args: &[&str]) -> Command {
    let mut command = world.command(&[&["demo"], args].concat());
    command.env("TMPDIR", world.path("tmp")).env("LONGHOUSE_HOME", world.path("own"));
    command.env("CLAUDE_CONFIG_DIR", world.path(".claude"));
    command
}

fn attempt(world: &World, args: &[&str]) -> Ran {
    command(world, args).output().unwrap().into()
}

#[track_caller]
fn demo(world: &World, args: &[&str]) -> Value {
    let ran = attempt(world, &[args, &["--json"]].concat());
    assert!(ran.code == Some(0) && ran.stderr.contains("made up") && !ran.stderr.contains("warning"), "{ran:?}");
    serde_json::from_str(&ran.stdout).unwrap()
}

fn is_tidy(world: &World) -> bool {
    world.path("tmp").read_dir().unwrap().next().is_none()
}

#[test]
fn it_is_labelled_and_neither_reads_nor_writes_the_persons_home() {
    let world = world();
    let before = files_under(world.home());
    let sessions = list(demo(&world, &["sessions", "--all"]));
    let providers: BTreeSet<_> = sessions.iter().map(|session| text(&session["provider"])).collect();
    assert_eq!(json!(providers), json!(["claude", "codex", "opencode"]));
    for session in &sessions {
        assert!(text(&session["project"]).starts_with("demo-") && session["machine"] == "demo", "{session}");
        assert!(session["cost"]["tracked_usd"].as_f64() > Some(0.0), "{session}");
    }
    assert!(is_tidy(&world) && files_under(world.home()) == before);
}

#[test]
fn an_id_from_one_run_opens_in_the_next_and_every_record_is_understood() {
    let world = world();
    for session in list(demo(&world, &["sessions"])) {
        let events = list(demo(&world, &["show", &text(&session["id"]), "--branches"])["events"].take());
        let kinds: Vec<_> = events.iter().map(|event| text(&event["kind"])).collect();
        let count = |kind: &str| kinds.iter().filter(|found| *found == kind).count();
        assert!(events.iter().all(|event| event["live"] == true), "{events:#?}");
        assert_eq!((kinds[0].as_str(), kinds.last().unwrap().as_str(), count("gap")), ("prompt", "reply", 0));
        assert!(count("tool_call") > 0 && count("tool_call") == count("tool_result"), "{kinds:?}");
    }
}

#[test]
fn a_question_waits_and_no_session_pretends_to_run() {
    let wall = list(demo(&world(), &["wall"]));
    assert_eq!(wall[0]["waits"][0]["kind"], "question");
    assert!(wall.iter().all(|row| row["run"] == "unknown"), "{wall:#?}");
}

#[test]
fn a_command_that_would_start_or_change_something_is_refused() {
    let world = world();
    for args in [&["claude", "--detach"][..], &["watch", "--install"], &["serve"], &["demo"], &["nonsense"]] {
        let ran = attempt(&world, args);
        assert_eq!((ran.code, ran.stdout.as_str()), (Some(2), ""), "{args:?}");
    }
    assert!(is_tidy(&world));
}

#[test]
fn the_tour_ends_at_a_labelled_page_and_ctrl_c_removes_everything() {
    let world = world();
    let mut running = Watching(command(&world, &[]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let mut lines = BufReader::new(running.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut tour = String::new();
    let link = lines.by_ref().inspect(|line| tour += line).find(|line| line.contains("/signin?code=")).unwrap();
    assert!(tour.contains("Fix the connection pool leak") && tour.contains("demo-tides"), "{tour}");

    let (url, _) = link.trim().split_once("/signin").unwrap();
    assert!(url.starts_with("http://127.0.0.1:"), "{url}");
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).max_redirects(0).build().into();
    let signed_in = agent.get(link.trim()).call().unwrap();
    let cookie = signed_in.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    let get = |path: &str| {
        let mut reply = agent.get(format!("{url}{path}")).header("cookie", cookie).call().unwrap();
        serde_json::from_str::<Value>(&reply.body_mut().read_to_string().unwrap()).unwrap()
    };
    assert!(text(&get("/api/health")["notice"]).contains("made up"));
    assert_eq!(get("/api/search?q=%E8%B1%86%E8%85%90")[0]["session"]["project"], "demo-recipes");

    assert!(!is_tidy(&world));
    world.program("/bin/sh").args(["-c", "kill -INT $0", &running.0.id().to_string()]).status().unwrap();
    assert_eq!(running.0.wait().unwrap().signal(), Some(2));
    assert!(is_tidy(&world));
}

#[test]
fn the_readmes_first_example_is_what_the_demo_prints() {
    let readme = std::fs::read_to_string(project_root().join("README.md")).unwrap();
    let shown = readme.split_once("$ longhouse search pool leak\n").unwrap().1.split_once("$ longhouse").unwrap().0;
    // An age depends on the time of day, and a locator's offset on the lengths of the times before it.
    let steady = |text: &str| -> Vec<String> {
        let start = |line| str::rsplit_once(line, " · ").or(line.split_once(" --at ")).map_or(line, |(start, _)| start);
        text.lines().map(|line| start(line).to_owned()).collect()
    };
    assert_eq!(steady(shown), steady(&attempt(&world(), &["search", "pool", "leak"]).stdout));
}
