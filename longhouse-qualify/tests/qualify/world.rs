//! A world whose CLI is the shell.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;
use std::time::Duration;

use longhouse_core::ProviderId;
use longhouse_qualify::model::Dialect;
use longhouse_qualify::support::stand_in::ShellOnly;
use longhouse_qualify::{CliConfig, Permissions, Profile, World, WorldError, WorldSetup};

struct Shell;

impl Profile for Shell {
    fn provider(&self) -> ProviderId {
        ProviderId::new("shell")
    }

    fn program(&self) -> &'static str {
        "sh"
    }

    fn config(&self, setup: &WorldSetup) -> CliConfig {
        CliConfig::default().file(".shell/model", setup.model_url)
    }

    fn one_shot(&self, prompt: &str) -> Vec<String> {
        vec!["-c".into(), prompt.into()]
    }

    fn dialect(&self, _: Permissions) -> Box<dyn Dialect> {
        Box::new(ShellOnly)
    }
}

fn world() -> World {
    World::builder(Shell, "/bin").build().unwrap()
}

#[test]
fn a_command_sees_only_the_world() {
    let world = world();
    let printed = world.run(world.command("env")).unwrap().stdout;
    let expected: String = world.variables().iter().map(|(name, value)| format!("{name}={value}\n")).collect();
    assert_eq!(printed, expected);

    let printed =
        world.run(world.one_shot("pwd; git log --format=%s; git status --short; cat ~/.shell/model")).unwrap();
    assert_eq!(printed.stdout, format!("{}\nBegin\n{}", world.workspace(), world.model().url()));
}

#[test]
fn the_cli_is_looked_for_in_the_given_folder_alone() {
    let empty = tempfile::tempdir().unwrap();
    let error = World::builder(Shell, empty.path().to_str().unwrap()).build().err().unwrap();
    assert!(matches!(&error, WorldError::NotInstalled { program, .. } if program == "sh"), "{error}");
}

#[test]
fn a_command_that_hangs_is_reported_as_that() {
    let world = World::builder(Shell, "/bin").timeout(Duration::from_secs(3)).build().unwrap();
    let error = world.run(world.one_shot("echo stuck >&2; exec sleep 600")).unwrap_err();
    assert!(matches!(&error, WorldError::Hung { stderr, .. } if stderr == "stuck\n"), "{error}");
    assert_eq!(world.processes().unwrap(), [0; 0]);
}

#[test]
#[cfg(target_os = "linux")]
fn dropping_a_world_ends_its_daemons_and_no_one_elses() {
    let (world, neighbour) = (world(), world());
    let mut bystander = neighbour.one_shot("exec sleep 600").spawn().unwrap();
    let script = "
        linger='echo up; exec sleep 600'
        (setsid sh -c \"$linger\" &)
        (HOME=/ setsid sh -c \"$linger\" &)
        (env -i HOME=$HOME setsid sh -c \"$linger\" &)
        env -i sh -c \"$linger\" & wait";
    let mut shell = world.one_shot(script).stdout(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(shell.stdout.take().unwrap());
    assert_eq!(output.by_ref().lines().take(4).count(), 4);
    let home = world.home().to_owned();

    drop(world);

    // The pipe ends only when all five of its writers have.
    assert_eq!(output.read_to_end(&mut Vec::new()).unwrap(), 0);
    shell.wait().unwrap();
    assert!(!home.exists());
    assert!(bystander.try_wait().unwrap().is_none());
    assert_eq!(neighbour.close().unwrap(), 1);
    bystander.wait().unwrap();
}
