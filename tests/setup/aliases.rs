//! The aliases, in real shells, and what they leave to the plain CLI.

use longhouse_agent::setup::helm_provider;
use longhouse_core::Environment;

use super::{command, setup, world};
use crate::resume::stand_in;
use crate::terminal::Terminal;
use crate::world::{Ran, World};

#[test]
fn only_what_opens_a_session_that_can_be_controlled_is_a_helm_launch() {
    let registry = longhouse::registry(&Environment::new("/home/dev"));
    let is_helm = |line: &str| {
        let words: Vec<_> = line.split(' ').map(String::from).collect();
        helm_provider(&registry, &words[0], &words[1..], "/".into()).is_some()
    };
    let helm = "claude|claude -c|claude --model opus hello|claude -r|claude -- mcp|claude -n pv|codex|codex resume --last|\
        codex -m exec hi|opencode|opencode -c --agent plan";
    let plain = "claude -p hi|claude -cp hi|claude --help|claude -v|claude mcp list|claude --debug update|claude --bare|\
        claude --cloud|claude --settings {\"disableAllHooks\":true}|claude --settings /no/such.json|codex exec hi|\
        codex login|codex --version|codex --remote=x|opencode run hi|opencode --help|opencode ../shop|opencode --pure|\
        omp|agy|vim";
    assert_eq!(helm.split('|').filter(|line| !is_helm(line)).collect::<Vec<_>>(), [""; 0]);
    assert_eq!(plain.split('|').filter(|line| is_helm(line)).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn on_a_terminal_the_plain_cli_takes_what_helm_refuses() {
    let world = world();
    let shows = |args: &[&str], wanted: &[&str]| {
        let mut terminal = Terminal::start(&command(&world, &[&["__alias", "claude"], args].concat()), 24, 200);
        terminal.wait_until(|screen| wanted.iter().all(|text| screen.contains(text)));
        assert_eq!(terminal.exit_code(), Some(7));
    };
    shows(&["--help", "--json"], &["plain claude [--help] [--json]"]);

    stand_in(&world, "claude", r#"[ "$1" = --version ] && echo 1.0.0 && exit; echo "old claude [$*]"; exit 7"#);
    shows(&["hello"], &["update it to", "old claude [hello]"]);

    world.configure("not = [toml");
    shows(&["hello"], &["config.toml", "old claude [hello]"]);
}

/// `own` is a start-up file with an alias for `claude` and a function for `codex`.
fn the_aliases_work_in(shell: &str, file: &str, own: &str) {
    let world: World = world();
    world.write(file, own);
    setup(&world, &["--yes"]);
    let path = std::env::var("PATH").unwrap();
    let program = std::env::split_paths(&path).map(|folder| folder.join(shell)).find(|path| path.is_file()).unwrap();
    let run = |line: &str| {
        let mut command = world.program(program.to_str().unwrap());
        Ran::from(command.args(["-i", "-c", line]).env("PATH", world.path("bin")).output().unwrap())
    };
    assert!(run(if shell == "fish" { "functions opencode" } else { "typeset -f opencode" }).stdout.contains("__alias"));
    let ran = run("opencode 'a b' '' '$x' --");
    assert!(ran.stdout.ends_with("plain opencode [a b] [] [$x] [--]\n") && ran.code == Some(7), "{ran:?}");
    assert!(run("claude hi").stdout.ends_with("plain claude [--mine] [hi]\n"));
    assert!(run("codex").stdout.ends_with("my codex\n"));
}

const BOURNE: &str = "alias claude='claude --mine'\ncodex() { echo my codex; }\n";

#[test]
fn the_aliases_work_in_bash() {
    the_aliases_work_in("bash", ".bashrc", BOURNE);
}

#[test]
#[ignore = "needs zsh"]
fn the_aliases_work_in_zsh() {
    the_aliases_work_in("zsh", ".zshrc", BOURNE);
}

#[test]
#[ignore = "needs fish"]
fn the_aliases_work_in_fish() {
    let own = "function claude; command claude --mine $argv; end\nfunction codex; echo my codex; end\n";
    the_aliases_work_in("fish", ".config/fish/config.fish", own);
}
