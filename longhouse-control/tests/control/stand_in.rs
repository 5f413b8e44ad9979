//! A provider small enough to read, and its driver.
//!
//! The program takes a prompt on each line of its terminal, keeps it in `~/<conversation>.log`, and
//! reports through hooks. `hold` runs until the next line, `ask` wants permission, `mute` is never
//! acknowledged, `move ID` changes conversation, `size` shows the terminal's size, and `quit` exits.
//! With `--mirror` it only writes back each byte that it is given.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{self, ExitCode, Stdio};
use std::sync::{Arc, Mutex};

use camino::Utf8PathBuf;
use jiff::Timestamp;
use longhouse_control::{Driver, Program, Result, Run, Size, Terminal, WithDriver, async_trait, random_uuid};
use longhouse_core::control::*;
use longhouse_core::{
    Environment, NativeId, Output, Provider, ProviderId, Record, Registry, Renderer, RequestId, Unreadable,
};
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};
use tokio::sync::{oneshot, watch};

pub(crate) const ROLE: &str = "stand-in";

pub(crate) fn registry(_: &Environment) -> Registry {
    let mut registry = Registry::default();
    registry.add(Provider::new(ProviderId::new(ROLE), NoRecords).with_driver(StandIn));
    registry.add(crate::registration::console_only("Hello"));
    registry
}

/// The renderer of a provider that keeps no transcript.
pub(crate) struct NoRecords;

impl Renderer for NoRecords {
    const VERSION: u32 = 1;
    type State = ();
    type Link = ();

    fn decode(&self, _: &Record<'_>, _: &mut (), _: &mut Output<'_, ()>) -> Result<(), Unreadable> {
        panic!("a renderer was shown the journal")
    }
}

pub(crate) fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(2).collect();
    let mut conversation = args[0].clone();
    let flag = args.get(1).map_or("", String::as_str);
    match flag {
        "--crash" => {
            println!("no such account");
            return ExitCode::from(7);
        }
        "--mirror" => return mirror(&conversation),
        "--silent" => println!("press any key"),
        _ => drop(hook(&format!("start {conversation}"))),
    }
    println!("stand-in is up");
    for line in std::io::stdin().lines().map_while(Result::ok) {
        let log = format!("{}/{conversation}.log", std::env::var("HOME").unwrap());
        let keep = |text: &str| {
            let mut file = std::fs::File::options().create(true).append(true).open(&log).unwrap();
            file.write_all(format!("{text}\n").as_bytes()).unwrap();
        };
        keep(&line);
        if line == "mute" {
            continue;
        }
        hook("heard");
        match line.split_once(' ').unwrap_or((&line, "")) {
            ("hold", _) => continue,
            ("ask", _) => keep(&hook("ask")),
            ("size", _) => println!("size {:?}", Size::of_stdin().map(|size| (size.rows, size.columns))),
            ("quit", _) => return ExitCode::from(3),
            ("move", to) => {
                conversation = to.into();
                hook(&format!("start {to}"));
            }
            _ => println!("reply to {line}"),
        }
        hook("idle");
    }
    ExitCode::SUCCESS
}

fn mirror(conversation: &str) -> ExitCode {
    let mut settings = tcgetattr(std::io::stdin()).unwrap();
    settings.make_raw();
    tcsetattr(std::io::stdin(), OptionalActions::Now, &settings).unwrap();
    hook(&format!("start {conversation}"));
    panic!("{}", process::Command::new("/bin/cat").exec());
}

fn hook(payload: &str) -> String {
    let mut shell = process::Command::new("/bin/sh");
    shell.args(["-c", &std::env::var("HOOK").unwrap()]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = shell.spawn().unwrap();
    child.stdin.take().unwrap().write_all(payload.as_bytes()).unwrap();
    String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap().trim().to_owned()
}

struct StandIn;

impl Capability for StandIn {
    fn support(&self, _: Mode, action: Action) -> Support {
        match action {
            Action::Steer => Support::No { reason: "the stand-in cannot be steered" },
            _ => Support::Yes { mechanism: "a line on its terminal", level: Level::Unproven },
        }
    }
}

#[async_trait]
impl Driver for StandIn {
    fn provider(&self) -> ProviderId {
        ProviderId::new(ROLE)
    }

    async fn start(&self, run: Run) -> Result<Arc<dyn ControlSurface>> {
        let has = |flag: &str| run.args().iter().any(|arg| arg == flag);
        if has("--versioned") {
            run.require_version(&run.find_program("agent")?, [1, 2, 0]).await?;
        }
        // Like a provider's server, this has no terminal to lose, and a launcher in front of it.
        if has("--server") {
            run.spawn(&Program::new("/bin/sh").args(["-c", "/bin/sleep 600 & echo $! >server.pid; wait"]))?;
        }
        let conversation =
            run.resumes().filter(|_| !has("--forgetful")).map_or_else(random_uuid, |id| Ok(id.to_string()))?;
        let program = Program::new(std::env::current_exe()?.to_str().unwrap()).env("HOOK", run.hook_command());
        let program = program.args([ROLE, &conversation]).args(run.args());
        let program = if has("--server") { program.auxiliary() } else { program };
        let terminal = run.spawn_terminal(&program)?;
        // Keys are decoded only for a driver that listens.
        terminal.on_key(drop);
        Ok(Arc::new(Surface {
            run,
            program,
            terminal: terminal.into(),
            heard: Default::default(),
            phase: Default::default(),
            ask: None.into(),
        }))
    }

    fn native_state(&self, environment: &Environment, session: &NativeId) -> Option<Utf8PathBuf> {
        Some(environment.home().join(format!("{session}.log"))).filter(|log| log.exists())
    }
}

struct Surface {
    run: Run,
    program: Program,
    terminal: Mutex<Terminal>,
    heard: watch::Sender<()>,
    phase: Mutex<Option<Phase>>,
    ask: Mutex<Option<oneshot::Sender<&'static str>>>,
}

#[async_trait]
impl ControlSurface for Surface {
    async fn observe(&self) -> Probe {
        match *self.phase.lock().unwrap() {
            _ if self.run.cwd().join("unwell").exists() => Probe::degraded("it is unwell"),
            Some(phase) => Probe::connected(phase, Timestamp::now()),
            None => Probe::starting("no hook yet"),
        }
    }

    async fn perform(&self, permit: Permit, _: &RequestId) -> Result<Delivery, ControlError> {
        let line = match permit.into_command() {
            Command::Send(text) if text == "risky" => return Err(ControlError::Unsafe("that is risky".into())),
            Command::Send(text) => text,
            Command::Interrupt => "stop".into(),
            answer => {
                let verdict = if matches!(answer, Command::Allow { .. }) { "allowed" } else { "denied" };
                self.ask.lock().unwrap().take().unwrap().send(verdict).unwrap();
                return Ok(Receipt::Delivered.into());
            }
        };
        let terminal = self.terminal.lock().unwrap().clone();
        let mut heard = self.heard.subscribe();
        terminal.keyboard().await.write(format!("{line}\n").as_bytes()).await?;
        if self.run.args() != ["--mirror"] {
            heard.changed().await.unwrap();
        }
        Ok(Receipt::Delivered.into())
    }

    async fn hook(&self, hook: Hook) -> Option<String> {
        let set = |phase| *self.phase.lock().unwrap() = Some(phase);
        match String::from_utf8(hook.payload).unwrap().as_str() {
            "idle" => set(Phase::Idle),
            "heard" => {
                set(Phase::Thinking);
                self.heard.send_replace(());
            }
            "ask" => {
                let (answer, answered) = oneshot::channel();
                *self.ask.lock().unwrap() = Some(answer);
                set(Phase::Blocked);
                self.run.open_wait(Wait::permission(random_uuid().unwrap(), "shell", "rm -r build"));
                return answered.await.ok().map(str::to_owned);
            }
            start => {
                self.run.bind(&NativeId::new(start.strip_prefix("start ")?)).await.ok()?;
                set(Phase::Idle);
            }
        }
        None
    }

    async fn open_terminal(&self) -> Result<(), ControlError> {
        *self.terminal.lock().unwrap() = self.run.spawn_terminal(&self.program).unwrap();
        Ok(())
    }
}
