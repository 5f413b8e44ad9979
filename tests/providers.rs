//! `providers` and `agents`, with shell scripts for CLIs, and with the real ones.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::real_history::sealed;
use crate::world::{Ran, World, files_under, list, project_root, text};

const CURSOR_BUILD: &str = "echo 2026.10.22-27dcf5f";

/// Cursor is also looked for outside the home and `PATH`, so a script stands before any real one.
fn world() -> World {
    let world = World::new();
    install(&world, ".local/bin/cursor-agent", CURSOR_BUILD);
    world
}

pub(crate) fn install(world: &World, path: &str, script: &str) {
    world.write(path, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(world.path(path), Permissions::from_mode(0o755)).unwrap();
}

/// What a command prints as JSON and warns of, with `~/bin` as the `PATH`.
fn ask(world: &World, args: &[&str], variables: &[(&str, &str)]) -> (Vec<Value>, String) {
    let mut command = world.command(args);
    command.arg("--json").env("PATH", world.path("bin"));
    command.envs(variables.iter().map(|(name, path)| (name, world.path(path))));
    let ran = Ran::from(command.output().unwrap());
    assert_eq!(ran.code, Some(0), "{ran:?}");
    (list(ran.stdout.parse().unwrap()), ran.stderr)
}

fn named<'a>(rows: &'a [Value], key: &str, name: &str) -> &'a Value {
    rows.iter().find(|row| row[key] == name).unwrap_or_else(|| panic!("no {name} in {rows:?}"))
}

fn state(providers: &[Value], name: &str) -> Value {
    let provider = named(providers, "provider", name);
    json!([provider["storage"], provider["cli"], provider["version"]])
}

fn names(agents: &[Value], provider: &str) -> Vec<String> {
    agents.iter().filter(|agent| agent["provider"] == provider).map(|agent| text(&agent["name"])).collect()
}

#[test]
fn storage_and_cli_are_separate_facts_and_asking_writes_nothing() {
    let world = world().with_fixture("claude/plain");
    install(&world, "bin/codex", r#"echo >"$HOME/litter"; echo codex-cli 0.177.3"#);
    let before = files_under(world.home());
    let (providers, warnings) = ask(&world, &["providers"], &[]);
    assert_eq!(state(&providers, "claude"), json!([true, false, null]));
    assert_eq!(state(&providers, "codex"), json!([false, true, "0.177.3"]));
    assert_eq!(state(&providers, "pi"), json!([false, false, null]));
    assert_eq!(named(&providers, "provider", "pi")["capabilities"]["steer"], "unsupported");
    assert_eq!((warnings.as_str(), files_under(world.home())), ("", before));

    let (moved, _) = ask(&world, &["providers"], &[("CLAUDE_CONFIG_DIR", "elsewhere")]);
    assert_eq!(state(&moved, "claude"), json!([false, false, null]));
}

#[test]
fn providers_that_the_person_lacks_are_only_named_until_all_are_asked_for() {
    let world = world().with_fixture("claude/plain");
    let rows = |printed: &str| -> Vec<String> {
        let table = printed.lines().skip(1).take_while(|line| !line.is_empty());
        table.map(|line| line.split(' ').next().unwrap().to_owned()).collect()
    };
    let short = world.run(&["providers"]).stdout;
    assert_eq!(rows(&short), ["claude", "cursor"]);
    assert!(short.contains("Not found here: codex, opencode,"), "{short}");

    let all = world.run(&["providers", "--all"]).stdout;
    assert_eq!(rows(&all).len(), list(world.json(&["providers"])).len());
    let matrices = all.lines().filter(|line| line.starts_with("detached_launch"));
    assert_eq!(matrices.map(|line| line.split_whitespace().count() - 1).sum::<usize>(), rows(&all).len());
}

#[test]
fn a_hung_or_broken_cli_costs_only_itself() {
    let world = world();
    // Claude is first in the registry, and answers only once the last one has been asked.
    let asked = world.path("pi-was-asked");
    install(&world, "bin/claude", &format!("until [ -e '{asked}' ]; do /bin/sleep 0.01; done; echo 2.1.358"));
    install(&world, "bin/pi", &format!("echo >'{asked}'; echo 1.10.0"));
    install(&world, "bin/codex", "exec /bin/sleep 600");
    install(&world, "bin/opencode", "echo out of memory >&2; exit 9");
    install(&world, "bin/agy", "echo Please sign in.");

    let (providers, warnings) = ask(&world, &["providers"], &[]);
    assert_eq!(state(&providers, "claude"), json!([false, true, "2.1.358"]));
    for (provider, cause) in [("codex", "did not finish"), ("opencode", "out of memory"), ("antigravity", "no version")]
    {
        assert_eq!(state(&providers, provider), json!([false, true, null]));
        let problem = text(&named(&providers, "provider", provider)["problems"][0]["message"]);
        assert!(problem.contains(cause) && warnings.contains(&problem), "{problem}; {warnings}");
    }
}

#[test]
fn cursor_is_found_in_order_and_another_tool_called_agent_is_passed_over() {
    let world = World::new();
    let program = |variables| text(&named(&ask(&world, &["providers"], variables).0, "provider", "cursor")["program"]);
    install(&world, ".local/bin/agent", "echo agent 3.1.4");
    install(&world, ".cursor/bin/agent", CURSOR_BUILD);
    install(&world, "bin/agent", CURSOR_BUILD);
    assert_eq!(program(&[]), world.path(".cursor/bin/agent"));
    install(&world, "bin/cursor-agent", CURSOR_BUILD);
    assert_eq!(program(&[]), world.path("bin/cursor-agent"));
    install(&world, "own/build", CURSOR_BUILD);
    assert_eq!(program(&[("CURSOR_AGENT_PATH", "own/build")]), world.path("own/build"));
}

/// Definitions for a session in `~/shop/src`, sound and otherwise.
fn define_claude_agents(world: &World) {
    for (path, front_matter) in [
        (".claude/agents/review.md", "name: reviewer\ndescription: The user's"),
        (".claude/agents/team/plan.md", "name: Plan\ndescription: >\n  Plans in\n  two lines\ntools: [Read]"),
        (".claude/agents/colon.md", "name: colon\ndescription: Use when: it's late\nmodel: haiku"),
        (".claude/agents/mute.md", "name: mute"),
        (".claude/agents/nameless.md", "description: Has no name"),
        ("shop/.claude/agents/review.md", "name: reviewer\ndescription: \"The project's\""),
        ("shop/src/.claude/agents/near.md", "name: near\ndescription: In the folder itself"),
    ] {
        world.write(path, format!("---\n{front_matter}\n---\nInstructions.\n"));
    }
    world.write(".claude/agents/README.md", "Not an agent.\n");
}

#[test]
fn claudes_agents_are_the_projects_then_the_users_then_its_own() {
    let world = world();
    define_claude_agents(&world);
    world.write(".claude/agents/windows.md", "\u{feff}---\r\nname: windows\r\ndescription: CRLF\r\n---\r\n");
    world.write(".claude/agents/open.md", "---\nname: open\ndescription: Never closed\n");
    world.write(".claude/agents/torn.md", "---\nname: [torn\ndescription: Not YAML\n---\n");

    let (agents, warnings) = ask(&world, &["agents", "--project", "shop/src"], &[]);
    let defined = ["near", "reviewer", "colon", "Plan", "windows"];
    assert_eq!(
        names(&agents, "claude"),
        [&defined[..], &["claude", "Explore", "general-purpose", "statusline-setup"]].concat()
    );
    let about = |name| ["origin", "description", "model"].map(|key| named(&agents, "name", name)[key].clone());
    assert_eq!(json!(about("reviewer")), json!(["project", "The project's", null]));
    assert_eq!(json!(about("colon")), json!(["user", "Use when: it's late", "haiku"]));
    assert_eq!(json!(about("Plan")), json!(["user", "Plans in two lines", null]));
    assert_eq!(names(&agents, "cursor"), ["agent", "plan", "ask"]);

    let faults = [("mute", "`description`"), ("nameless", "`name`"), ("open", "closing"), ("torn", "not valid YAML")];
    assert_eq!(warnings.lines().count(), faults.len(), "{warnings}");
    for (warning, (file, fault)) in warnings.lines().zip(faults) {
        assert!(warning.contains(&format!("agents/{file}.md")) && warning.contains(fault), "{warning}");
    }
}

#[test]
fn claudes_agents_need_not_be_strict_yaml() {
    let world = world();
    for (name, rest) in [
        ("bracket", "description: [new] counts\n  the stock: all of it"),
        ("tabbed", "description: >\n\tCounts\n\tthe stock\ntools:\n\t- Read"),
        ("twice", "description: Old\ndescription: \"Counts\""),
    ] {
        world.write(format!(".claude/agents/{name}.md"), format!("---\nname: {name}\n{rest}\n---\n"));
    }
    let (agents, warnings) = ask(&world, &["agents", "--provider", "claude"], &[]);
    let descriptions = ["bracket", "tabbed", "twice"].map(|name| named(&agents, "name", name)["description"].clone());
    assert_eq!(json!(descriptions), json!(["[new] counts the stock: all of it", "Counts the stock", "Counts"]));
    assert_eq!(warnings, "");
}

#[test]
fn opencodes_agents_come_from_its_cli_and_its_failure_costs_only_them() {
    let world = world();
    install(
        &world,
        "bin/opencode",
        r"printf 'build (primary)\n  [\n  rule (all)\n]\ntitle (primary)\na b (subagent)\n'",
    );
    let (agents, _) = ask(&world, &["agents", "--provider", "opencode"], &[]);
    let listed: Value = agents.iter().map(|agent| json!([agent["name"], agent["mode"]])).collect();
    assert_eq!(listed, json!([["build", "primary"], ["a b", "subagent"]]));

    install(&world, "bin/opencode", "echo bad settings >&2; exit 1");
    let (agents, warnings) = ask(&world, &["agents"], &[]);
    assert!(warnings.contains("bin/opencode") && warnings.contains("bad settings"), "{warnings}");
    assert!(names(&agents, "opencode").is_empty() && !names(&agents, "claude").is_empty(), "{agents:?}");
}

#[test]
#[ignore = "needs the pinned CLIs and bubblewrap"]
fn the_real_clis_give_their_pinned_versions_and_write_nothing() {
    let world = World::new();
    let providers = list(sealed(&world, "longhouse providers --json").parse().unwrap());
    for name in ["claude", "codex", "opencode", "omp", "grok", "kimi", "cline", "kilo"] {
        let pins = fs::read_to_string(project_root().join(format!("lab/{name}/packages"))).unwrap();
        let provider = named(&providers, "provider", name);
        assert_eq!(provider["problems"], json!([]));
        let version = text(&provider["version"]);
        assert!(pins.lines().any(|pin| pin.ends_with(&format!("@{version}"))), "{name} {version}: {pins}");
    }
    assert_eq!(fs::read_dir(world.home()).unwrap().count(), 0);
}

#[test]
#[ignore = "needs Claude Code, OpenCode and bubblewrap"]
fn the_agents_are_those_that_the_real_clis_know() {
    let world = World::new();
    sealed(&world, ". /opt/lab/opencode/prepare");
    define_claude_agents(&world);
    world.write("shop/.opencode/agent/taster.md", "---\ndescription: Tastes\nmode: subagent\n---\nTaste.\n");
    let agents = list(sealed(&world, "cd shop/src; longhouse agents --json").parse().unwrap());
    assert_eq!(names(&agents, "opencode"), ["build", "explore", "general", "plan", "taster"]);
    assert!(!world.path(".local/share/opencode").exists());

    let turn = ". /opt/lab/claude/prepare; cd ~/shop/src; claude -p hi --output-format stream-json --verbose";
    let mut greeting: Value = sealed(&world, turn).lines().next().unwrap().parse().unwrap();
    let mut theirs: Vec<String> = list(greeting["agents"].take()).iter().map(text).collect();
    let mut ours = names(&agents, "claude");
    ours.sort();
    theirs.sort();
    assert_eq!(ours, theirs);
}
