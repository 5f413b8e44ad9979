//! A command line that can be learned: its help, its advice, its times and filters, and its completions.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::json;

use crate::terminal::Terminal;
use crate::transcript::Transcript;
use crate::world::{BINARY, World, list, text};

#[track_caller]
fn listed(world: &World, args: &[&str]) -> Vec<String> {
    list(world.json(args)).iter().map(|row| text(&row.get("session").unwrap_or(row)["native_id"])).collect()
}

#[track_caller]
fn assert_invalid(world: &World, args: &[&str], words: &str) {
    let ran = world.attempt(args);
    assert!(ran.code == Some(2) && ran.stderr.contains(words), "{args:?}: {ran:?}");
}

#[test]
fn help_groups_the_commands_by_job_with_an_example_of_each() {
    let world = World::new();
    crate::providers::install(&world, "bin/codex", "exit 1");
    let run =
        |args| String::from_utf8(world.command(args).env("PATH", world.path("bin")).output().unwrap().stdout).unwrap();
    let help = run(&["--help"]);
    let commands = help.split_once("\nOptions:").unwrap().0;
    let jobs: Vec<_> = commands.lines().filter(|line| line.ends_with(':') && !line.starts_with(' ')).collect();
    assert_eq!(jobs[..3], ["Every day:", "Start agents:", "Control agents:"]);
    let names = commands.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let names: Vec<_> = names.filter(|name| !name.is_empty()).collect();
    assert!(names[0] == "wall" && names.contains(&"codex") && names.len() > 55, "{names:?}");
    assert!(!names.contains(&"claude") && commands.contains("these launch it: claude, opencode,"), "{commands}");
    assert!(world.run(&["claude", "--help"]).stdout.contains("Example:\n  longhouse claude"));
    for name in names {
        assert!(commands.contains(&format!("$ longhouse {name}")), "{name}");
    }
    assert_eq!(world.run(&["-h"]).stdout.matches("$ longhouse ").count(), jobs.len());
    assert!(world.run(&["send", "--help"]).stdout.contains("Example:\n  longhouse send api"));
    assert_eq!(run(&["help"]), help);
}

#[test]
fn a_name_from_another_tool_suggests_the_right_command() {
    let world = World::new();
    for (guess, command) in [("cost", "usage"), ("ps", "wall"), ("stop", "interrupt"), ("kill", "terminate")] {
        assert_invalid(&world, &[guess, "7f3a"], &format!("`longhouse {command}"));
        assert!(world.attempt(&["--json", guess]).stdout.contains(command));
    }
    assert_invalid(&world, &["serch"], "'search'");
    assert!(!world.attempt(&["proofs", "cost"]).stderr.contains("longhouse usage"));
}

#[test]
fn times_are_taken_as_people_say_them_and_a_reversed_range_is_an_error() {
    let world = World::new();
    let today = Timestamp::now().to_zoned_datetime(TimeZone::UTC).date();
    let days_ago = |days: i64| today.checked_sub(jiff::Span::new().days(days)).unwrap().to_string();
    for (id, day) in
        [("now", days_ago(0)), ("earlier", days_ago(7)), ("june", "2025-06-30".into()), ("july", "2025-07-04".into())]
    {
        Transcript::new(id).on(&day).prompt("Go").save(&world);
    }
    let within = |period| listed(&world, &["sessions", "--since", period, "--until", period]);
    assert_eq!([within("2025-06"), within("2025-7-4"), within("last week")], [["june"], ["july"], ["earlier"]]);
    assert_eq!(listed(&world, &["sessions", "--since", "monday"]), ["now"]);
    assert_invalid(&world, &["sessions", "--since", "2025-13"], "is not a time");
    for command in ["sessions", "wall", "usage"] {
        assert_invalid(&world, &[command, "--since", "2025-07-05", "--until", "2025-07-04"], "reversed");
        assert_invalid(&world, &[command, "--since", "1d", "--until", "2d"], "reversed");
    }
    assert_eq!(within("2025-07-04T12:00:00Z"), [""; 0]);
}

#[test]
fn an_unknown_project_names_the_nearest_and_never_a_hidden_one() {
    let world = World::new();
    assert_eq!(listed(&world, &["sessions", "--project", "shop"]), [""; 0]);
    for name in ["shop", "garden", "shot"] {
        Transcript::new(name).in_folder(&format!("/home/dev/{name}")).prompt("Go").save(&world);
    }
    world.run(&["hide", "shot"]);
    for command in [&["sessions"][..], &["wall"], &["usage"], &["search", "go"], &["recall", "go"], &["files", "x"]] {
        assert_invalid(&world, &[command, &["--project", "shpo"]].concat(), "the nearest: shop\n");
    }
    assert_invalid(&world, &["sessions", "--project", "gard"], "the nearest: garden\n");
    assert_invalid(&world, &["sessions", "--project", "kubernetes"], "no project \"kubernetes\"\nhint: ");
    assert_eq!(listed(&world, &["sessions", "--project", "SHOP", "--provider", "codex"]), [""; 0]);
    assert_eq!(listed(&world, &["sessions", "--project", "shot", "--hidden"]), ["shot"]);
    assert_eq!(listed(&world, &["sessions", "--project", "/home/dev/elsewhere"]), [""; 0]);
}

#[test]
fn a_listing_says_when_it_stops_at_its_limit_and_only_then() {
    let world = World::new();
    for number in 0..21 {
        Transcript::new(&format!("s{number}")).prompt("Go").file_tool("Read", "/home/dev/shop/cart.py").save(&world);
    }
    for command in [&["sessions"][..], &["search", "go"]] {
        assert!(world.run(command).stderr.contains("stops at 20 sessions"), "{command:?}");
        assert_eq!(listed(&world, command).len(), 20);
    }
    let (wall, files) = (["wall", "--since", "2026-01-01"], ["files", "/home/dev/shop/cart.py"]);
    for command in [&["sessions"][..], &["sessions", "--by", "branch"], &["search", "go"], &wall, &files] {
        let limited = |limit| [command, &["--limit", limit]].concat();
        assert!(world.run(&limited("2")).stderr.contains("stops at 2 sessions"), "{command:?}");
        assert_eq!(listed(&world, &limited("2")).len(), 2, "{command:?}");
        assert_eq!([world.run(&limited("21")).stderr, world.run(&limited("0")).stderr], ["", ""], "{command:?}");
    }
}

#[test]
fn a_dead_end_names_a_command_to_go_on_with() {
    let world = World::new();
    assert!(world.run(&["wall"]).stderr.contains("`longhouse sessions`"));
    Transcript::new("pear").prompt("Count the pears").save(&world);
    let id = text(&world.sessions()[0]["id"]);
    for command in [&["send", "pear", "hello"][..], &["steer", "last", "hello"], &["attach", "pear"]] {
        let ran = world.attempt(command);
        assert!(ran.stderr.contains(&format!("hint: `longhouse resume {}`", &id[..8])), "{ran:?}");
    }
    world.run(&["close", "pear"]);
    assert!(world.attempt(&["send", "pear", "hello"]).stderr.contains(&format!("`longhouse reopen {}`", &id[..8])));
}

#[test]
fn usage_explains_a_plus_and_a_total_that_is_more_than_its_rows() {
    let world = World::new();
    let tokens = json!({ "input_tokens": 1_000_000, "output_tokens": 0 });
    let session = |id| Transcript::new(id).prompt("Go");
    session("priced").spending("2026-03-01T10:00:00Z", "claude-sonnet-4-5", tokens.clone()).save(&world);
    assert!(!world.run(&["usage"]).stdout.contains('+'));
    session("unpriced").spending("2026-03-01T11:00:00Z", "home-made", tokens).save(&world);
    assert!(world.run(&["usage"]).stdout.contains("A + means at least"));
    let by_model = |limit| world.run(&["usage", "--by", "model", "--limit", limit]).stdout.contains("stop at --limit");
    assert_eq!([by_model("1"), by_model("2")], [true, false]);
}

#[test]
fn a_snippet_shows_escaped_lines_as_lines_and_code_as_it_is() {
    let world = World::new();
    for (word, output, snippet) in [
        (
            "pears",
            r#"{"body":"Count the pears.\n\n\tThen stop.\r\nDone"}"#,
            r#"{"body":"Count the pears. Then stop. Done"}"#,
        ),
        ("plums", r#"print("plums\n"); print("%d\n")"#, r#"print("plums\n"); print("%d\n")"#),
        ("figs", r"figs in C:\new\notes\now", r"figs in C:\new\notes\now"),
    ] {
        Transcript::new(word).prompt("Go").tool("cat it", output).save(&world);
        assert_eq!(world.json(&["search", "--in", "output", word])[0]["snippet"], snippet);
    }
}

#[test]
fn listings_filter_and_group_by_branch() {
    let world = World::new();
    for (id, day, branch) in
        [("a", "2026-03-04", "fix/\"leak\""), ("b", "2026-03-03", "main"), ("c", "2026-03-02", "fix/\"leak\"")]
    {
        Transcript::new(id).on(day).prompt("Go").amend("gitBranch", branch.into()).reply("Gone").save(&world);
    }
    Transcript::new("d").prompt(r#"Go "branch":"main""#).reply("Gone").save(&world);
    assert_eq!(listed(&world, &["sessions", "--branch", "fix/\"leak\""]), ["a", "c"]);
    assert_eq!(listed(&world, &["sessions", "--branch", "mai"]), [""; 0]);
    assert_eq!(listed(&world, &["search", "go", "--branch", "main"]), ["b"]);
    assert_eq!(listed(&world, &["wall", "--since", "2026", "--branch", "main"]), ["b"]);

    assert_eq!(listed(&world, &["sessions", "--by", "branch"]), ["a", "c", "b", "d"]);
    let grouped = world.run(&["sessions", "--by", "branch"]).stdout;
    let headings: Vec<_> = grouped.lines().filter(|line| line.starts_with("shop: ")).collect();
    assert_eq!(headings, ["shop: fix/\"leak\"", "shop: main", "shop: (no branch)"]);
    let spent = |flags: &[&str]| {
        let rows = list(world.json(&[&["usage", "--by", "branch"], flags].concat())["rows"].take());
        rows.iter().map(|row| json!([row["key"], row["usage"]["output"]])).collect::<Vec<_>>()
    };
    assert_eq!(spent(&[]), [json!(["fix/\"leak\"", 10]), json!([null, 5]), json!(["main", 5])]);
    assert_eq!(spent(&["--branch", "main"]), [json!(["main", 5])]);
}

fn world_to_complete_in() -> (World, String) {
    let world = World::new();
    Transcript::new("pears").prompt("Count the \x1b[2Jpears").save(&world);
    Transcript::new("plums$(touch ran)").prompt("Count the plums").save(&world);
    let id = text(&world.json(&["status", "pears"])["session"]["id"]);
    (world, id)
}

#[test]
fn sessions_are_offered_only_where_one_is_taken() {
    let (world, id) = world_to_complete_in();
    let offered = |line: &str| {
        let words: Vec<_> = ["completions", "bash", "--sessions", "--"].into_iter().chain(line.split(' ')).collect();
        world.run(&words).stdout
    };
    for line in ["show p", "--json send --request-id k p", "terminate a b p", "forget a p", "run go --session p"] {
        assert_eq!(offered(line), "pears\tCount the pears\n", "{line}");
    }
    for line in ["p", "search p", "send pears p", "send --request-id p", "show --", "--host http://localhost show p"] {
        assert_eq!(offered(line), "", "{line}");
    }
    assert!(offered("show ").contains(&format!("{id:.8}\t")));
}

/// Presses Tab in a real shell, which has loaded the script in the way that the manual says.
fn a_shell_completes_ids_and_the_rest(shell: &str, flags: &[&str], setup: &str) {
    let (world, id) = world_to_complete_in();
    world.write("completions/_longhouse", world.run(&["completions", shell]).stdout);
    let folder = camino::Utf8Path::new(BINARY).parent().unwrap();
    let mut command = world.program("/usr/bin/env");
    command.arg(shell).args(flags).env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
    let terminal = Terminal::start(&command, 30, 160);
    terminal.press(&format!("{setup}; echo is-''loaded\r"));
    terminal.wait_for("is-loaded");
    terminal.press(&format!("longhouse show {id:.6}\t"));
    terminal.wait_for(&format!("longhouse show {id:.8}"));
    terminal.press("--bran\t");
    terminal.wait_for(&format!("longhouse show {id:.8} --branches"));
    assert!(!world.path("ran").exists());
}

#[test]
fn bash_completes_session_ids() {
    a_shell_completes_ids_and_the_rest("bash", &["--norc"], "source completions/_longhouse");
}

#[test]
#[ignore = "needs zsh"]
fn zsh_completes_session_ids() {
    a_shell_completes_ids_and_the_rest("zsh", &["-f"], "fpath=(~/completions $fpath); autoload compinit; compinit -u");
}

/// Fish asks its terminal questions that the tests' one does not answer, and can complete without one.
#[test]
#[ignore = "needs fish"]
fn fish_completes_session_ids() {
    let (world, id) = world_to_complete_in();
    let folder = camino::Utf8Path::new(BINARY).parent().unwrap();
    let completed = |line: &str| {
        let mut fish = world.program("/usr/bin/env");
        fish.args(["fish", "-N", "-c", &format!("longhouse completions fish | source; complete -C '{line}'")]);
        let output = fish.env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap())).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    assert_eq!(completed(&format!("longhouse show {id:.6}")), format!("{id:.8}\tCount the pears\n"));
    assert_eq!(completed("longhouse status ").lines().count(), 2);
    assert!(completed("longhouse rebui").starts_with("rebuild"));
}
