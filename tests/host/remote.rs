//! `--host`: the same commands, with the same output, from a home that holds nothing.

use std::fs::{self, File};
use std::net::TcpListener;
use std::process::Command;

use longhouse_providers::claude::ClaudeProfile;
use longhouse_qualify::model::Script;
use longhouse_qualify::pinned_clis;
use serde_json::{Value, json};

use super::served::{SERVE, Served, token};
use crate::mcp::Client;
use crate::sharing::{CANARY, leaky_world};
use crate::transcript::Transcript;
use crate::watch::Watching;
use crate::world::{BINARY, Ran, World, files_under, text, wait_until};

struct Afar {
    home: World,
    url: String,
    token: String,
}

impl Afar {
    fn new(host: &Served, token: String) -> Self {
        Self { home: World::new(), url: host.url.clone(), token }
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.home.command(&[&["--host", &self.url], args].concat());
        command.env("LONGHOUSE_TOKEN", &self.token);
        command
    }

    fn attempt(&self, args: &[&str]) -> Ran {
        self.command(args).output().unwrap().into()
    }

    #[track_caller]
    fn json(&self, args: &[&str]) -> Value {
        let ran = self.attempt(&[&["--json"], args].concat());
        assert_eq!(ran.code, Some(0), "{args:?}: {}", ran.stderr);
        serde_json::from_str(&ran.stdout).unwrap()
    }
}

fn varied_world() -> World {
    let world = ["claude/subagent", "claude/rewind", "codex/tools", "opencode/fork", "cursor/store-gaps"];
    let world = world.into_iter().fold(World::new(), World::with_fixture);
    world.configure("[tripwires]\nsession_usd = 0.00001\n");
    world.write(".claude/agents/reviewer.md", "---\nname: reviewer\ndescription: Reviews\n---\nReview it.\n");
    let leak = Transcript::new("leak-1").prompt("Fix the pool leak").file_tool("Edit", "/srv/pool.rs");
    leak.tool("env", "DB_PASSWORD=hunter2").reply("The leak is fixed.").save(&world);
    Transcript::new("leak-2").on("2026-03-02").prompt("Another leak, 泄漏").reply("Found.").save(&world);
    world
}

#[test]
fn commands_print_the_same_and_exit_the_same() {
    let world = varied_world();
    let host = Served::start(&world);
    let afar = Afar::new(&host, token(&world, "owner"));
    let shown = world.sessions().into_iter().map(|session| format!("show {} --branches", text(&session["id"])));
    let commands = "sessions; sessions --all --limit 0; sessions --provider codex; sessions --until 2026-03-01
        search leak; search 泄漏; search nowhere; recall how was the leak fixed; files /srv/pool.rs; tail leak-1 -n 2
        usage; usage --by session; usage --by model --since 2026-03-02; tripwires --since 2020-01-01; prices
        export leak-1; export leak-1 --format html --unmasked; handoff leak-1; forget leak-1
        wall --since 2020-01-01; status leak-1; wait leak-1 --until blocked --timeout 0.1; providers; agents
        send leak-1 hello; steer leak-1 hello; interrupt leak-1; terminate leak-1; answer leak-1 --allow
        verify; repair interactions; repair cursor-clock; token list; show leak; show absent";
    let mut differences = String::new();
    for command in commands.split([';', '\n']).map(String::from).chain(shown) {
        for flag in ["--no-sync", "--json"] {
            let args: Vec<_> = command.split_whitespace().chain([flag]).collect();
            let run = |mut command: Command| Ran::from(command.env("TZ", "Pacific/Auckland").output().unwrap());
            let (here, there) = (run(world.command(&args)), run(afar.command(&args)));
            assert!(!here.stderr.contains("Usage:"), "{args:?}: {}", here.stderr);
            if (here.code, &here.stdout, &here.stderr) != (there.code, &there.stdout, &there.stderr) {
                differences += &format!("{args:?}\n  here: {here:?}\n there: {there:?}\n");
            }
        }
    }
    assert!(differences.is_empty(), "{differences}");
    assert!(files_under(afar.home.home()).is_empty());
}

#[test]
fn routes_answer_what_their_commands_print() {
    let world = varied_world();
    let host = Served::start(&world);
    let reader = host.caller(&token(&world, "machine --read-all"));
    for (target, command) in [
        ("/api/sessions", "sessions"),
        ("/api/sessions/leak-1", "show leak-1"),
        ("/api/search?q=leak", "search leak"),
        ("/api/usage", "usage"),
        ("/api/wall?since=2020-01-01", "wall --since 2020-01-01"),
    ] {
        assert_eq!(reader.get(target).json(), world.json(&command.split(' ').collect::<Vec<_>>()), "{target}");
    }
    assert_eq!(reader.get("/api/sessions?all&offset=2&limit=3").json(), json!(world.sessions()[2..5]));
}

#[test]
fn changes_are_made_on_the_host() {
    let world = varied_world();
    let host = Served::start(&world);
    let afar = Afar::new(&host, token(&world, "owner"));
    let shown = || world.json(&["show", "leak-1"])["session"].take();

    assert_eq!(afar.json(&["rename", "leak-1", "Pool"])["title"], shown()["title"]);
    assert_eq!(shown()["title"], "Pool");
    afar.json(&["hide", "leak-1"]);
    assert_eq!(shown()["hidden"], true);
    afar.json(&["unhide", "leak-1"]);
    assert_eq!(afar.json(&["close", "leak-1"]), world.json(&["status", "leak-1"]));
    assert_eq!(afar.json(&["reopen", "leak-1"])["disposition"], "open");
    afar.json(&["rebuild"]);
    assert_eq!(afar.json(&["sync", "--full"])["sources"], world.json(&["sync"])["sources"]);

    let export = ["export", "leak-1", "--format", "raw", "--out", "out"];
    assert_eq!(afar.json(&export), world.json(&export));
    assert_eq!(files_under(&afar.home.path("out")), files_under(&world.path("out")));
    assert_eq!(afar.attempt(&export).stderr, world.attempt(&export).stderr);
    afar.json(&["forget", "leak-1", "--yes"]);
    assert_eq!(world.found("leak"), ["leak-2"]);
}

#[test]
fn a_follower_outlasts_a_restart_and_prints_each_event_once() {
    let world = World::new();
    let transcript = Transcript::new("leak").prompt("one").save(&world);
    let host = Served::start(&world);
    let (afar, address) = (Afar::new(&host, token(&world, "machine --read-all")), host.address().to_owned());
    let log = afar.home.path("log");
    let mut follow = afar.command(&["tail", "leak", "--follow", "--json"]);
    let _follower = Watching(follow.stdout(File::create(&log).unwrap()).spawn().unwrap());
    let printed = |wanted: &[&str]| {
        let read = || fs::read_to_string(&log).unwrap();
        wait_until("it has printed", || read().matches('\n').count() >= wanted.len());
        let texts: Vec<_> =
            read().lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["text"].take()).collect();
        assert_eq!(texts, wanted);
    };
    printed(&["one"]);
    let transcript = transcript.reply("two").save(&world);
    printed(&["one", "two"]);
    drop(host);
    transcript.prompt("three").save(&world);
    let _host = Served::run(&mut world.command(&["serve", "--json", "--listen", &address]));
    printed(&["one", "two", "three"]);
}

#[test]
fn the_mcp_server_replies_the_same_and_masks_by_the_patterns_of_both() {
    let world = leaky_world();
    let host = Served::start(&world);
    let afar = Afar::new(&host, token(&world, "machine --read-all"));
    let (mut here, mut there) = (Client::start(&world), Client::run(afar.command(&["mcp", "--all-projects"])));
    let tail = json!({ "session_id": "leaky" });
    for (tool, arguments) in [
        ("search_sessions", json!({ "query": "licence" })),
        ("recall", json!({ "query": "what was deployed" })),
        ("get_session_detail", tail.clone()),
        ("tail", tail.clone()),
        ("tail", json!({ "session_id": "absent" })),
        ("recall", json!({ "question": "misspelt" })),
    ] {
        assert_eq!(there.attempt(tool, arguments.clone()), here.attempt(tool, arguments), "{tool}");
    }
    assert!(there.attempt("tail", tail.clone()).unwrap().contains("zebra"));
    afar.home.configure("[mask]\npatterns = ['zebra']\n");
    let reply = there.attempt("tail", tail.clone()).unwrap();
    assert!(!reply.contains("zebra") && !reply.contains(CANARY), "{reply}");

    drop(host);
    assert!(there.attempt("tail", tail).unwrap_err().contains(&afar.url));
}

#[test]
fn trouble_with_a_host_is_explained_and_nothing_is_done_here_instead() {
    let world = varied_world();
    let host = Served::start(&world);
    let mut afar = Afar::new(&host, token(&world, "machine --read-all"));
    let check = |ran: Ran, code, words| assert!(ran.code == Some(code) && ran.stderr.contains(words), "{ran:?}");

    check(afar.attempt(&["hide", "leak-1"]), 3, "[wrong_token_kind]");
    for command in [&["backup", "copy"][..], &["attach", "leak-1"], &["claude"], &["watch"]] {
        check(afar.attempt(command), 2, "leave out --host");
    }
    check(afar.home.attempt(&["--host", &host.url]), 2, "LONGHOUSE_TOKEN");
    check(afar.home.attempt(&["--host", "http://box.test"]), 2, "--allow-http");
    afar.token = "wrong".into();
    check(afar.attempt(&[]), 1, "token create");
    drop(host);
    check(afar.attempt(&["send", "leak-1", "hello"]), 1, "cannot reach");

    let mute = TcpListener::bind("127.0.0.1:0").unwrap();
    afar.url = format!("http://{}", mute.local_addr().unwrap());
    std::thread::spawn(move || drop(mute.accept()));
    check(afar.attempt(&["send", "leak-1", "hello"]), 4, "repeat it with --request-id");
    assert!(files_under(afar.home.home()).is_empty());
}

#[test]
#[ignore = "needs Claude Code: lab/install-clis"]
fn the_real_claude_code_is_launched_told_and_ended_through_a_host() {
    let world = longhouse_qualify::World::builder(ClaudeProfile, pinned_clis()).build().unwrap();
    let longhouse = |args: &[&str]| {
        let mut command = world.command(BINARY);
        command.args(args);
        command
    };
    let secret = world.run(longhouse(&["token", "create", "--kind", "owner"])).unwrap().stdout;
    let host = Served::run(&mut longhouse(&SERVE));
    let afar = Afar::new(&host, secret);
    let (told, asked) = ("Count the pears.", "Weigh the quinces.");
    world.model().on(told, Script::new().say("All counted."));
    world.model().on(asked, Script::new().say("All weighed."));
    let in_workspace = |args: &[&str]| {
        let ran = Ran::from(afar.command(args).current_dir(world.workspace()).output().unwrap());
        assert_eq!(ran.code, Some(0), "{}", ran.stderr);
        ran.stdout.trim().to_owned()
    };

    let id = in_workspace(&["claude", "--detach"]);
    for _ in 0..2 {
        afar.json(&["send", &id, told, "--request-id", "once"]);
    }
    afar.json(&["wait", &id, "--until", "idle", "--timeout", "100"]);
    afar.json(&["terminate", &id]);
    assert_eq!(afar.json(&["wait", &id, "--until", "ended", "--timeout", "100"])["run"], "ended");
    for _ in 0..2 {
        assert_eq!(in_workspace(&["run", asked, "--provider", "claude", "--request-id", "turn"]), "All weighed.");
    }
    assert_eq!([told, asked].map(|prompt| world.model().times_heard(prompt)), [1, 1]);
}
