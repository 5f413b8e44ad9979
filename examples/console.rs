//! Runs two Console turns in one session, and asks for the second again under its request id.
//!
//! So that it needs no account, its provider is a shell script, which also shows all that a provider
//! must give. For the real ones, use `Longhouse::open` and a name such as `claude`.

use std::error::Error;
use std::process::ExitCode;

use camino::Utf8PathBuf;
use longhouse::control::console::{Console, Progress, Thread, TurnCommand, TurnContext, TurnUpdate};
use longhouse::control::{self, Driver, Program, WithDriver, random_uuid};
use longhouse::core::control::{Action, Capability, Level, Mode, Refusal, Support};
use longhouse::core::{NativeId, Output, ProviderId, Record, Renderer, Unreadable};
use longhouse::{Environment, Local, Longhouse, Provider, Registry, RunTurn, TurnWatcher};
use serde_json::Value;

fn providers(_: &Environment) -> Registry {
    let mut registry = Registry::default();
    registry.add(Provider::new(Tally.provider(), Tally).with_driver(Tally));
    registry
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    // A turn's monitor is this same program, run again.
    if let Some(code) = control::run_helper(providers) {
        return Ok(code);
    }
    let temporary = tempfile::tempdir()?;
    let home = Utf8PathBuf::try_from(temporary.path().to_owned())?;
    let environment = Environment::new(&home).with("HOME", home.as_str()).with("PATH", "/usr/bin:/bin");
    let longhouse = Longhouse::new(Local::open(environment.clone(), providers(&environment))?);

    let first = RunTurn { provider: Some("tally".into()), folder: Some(home), ..turn("one", "Count the pears.") };
    let session = longhouse.run(first, &mut Printer)?.session.ok_or("the turn began no session")?;
    let second = RunTurn { session: Some(session.id.to_string()), ..turn("two", "And the quinces.") };
    longhouse.run(second.clone(), &mut Printer)?;
    println!("Asked again: {:?}", longhouse.run(second, &mut ())?.reply.unwrap_or_default());
    Ok(ExitCode::SUCCESS)
}

fn turn(request_id: &str, prompt: &str) -> RunTurn {
    RunTurn { prompt: prompt.into(), request_id: Some(request_id.into()), ..RunTurn::default() }
}

struct Printer;

impl TurnWatcher for Printer {
    fn progress(&mut self, progress: Progress) {
        println!("{progress:?}");
    }
}

/// A provider that appends each prompt to a file, and says how many it has heard.
struct Tally;

const SCRIPT: &str = r#"{ cat; echo; } >>"$HOME/$1"; echo "{\"id\":\"$1\",\"heard\":$(wc -l <"$HOME/$1")}""#;

impl Console for Tally {
    fn support(&self) -> Support {
        Support::Yes { mechanism: "a shell script", level: Level::Unproven }
    }

    fn invocation(&self, turn: &TurnContext<'_>) -> control::Result<TurnCommand> {
        let id = match turn.thread() {
            Thread::New => NativeId::new(random_uuid()?),
            Thread::Continue(id) => id.clone(),
            Thread::Fork(_) => return Err(Refusal::Unsupported("it cannot fork").into()),
        };
        Ok(TurnCommand::new(Program::new("/bin/sh").args(["-c", SCRIPT, "tally", id.as_str()])).pinning(Some(id)))
    }

    fn read(&self, line: &Value) -> Vec<TurnUpdate> {
        let session = NativeId::new(line["id"].as_str().unwrap_or_default());
        vec![
            TurnUpdate::Session(session),
            TurnUpdate::text(format!("Prompts heard: {}", line["heard"])),
            TurnUpdate::Completed(None),
        ]
    }
}

impl Capability for Tally {
    fn support(&self, _: Mode, action: Action) -> Support {
        if action == Action::Console {
            Console::support(self)
        } else {
            Support::No { reason: "it runs only Console turns" }
        }
    }
}

impl Driver for Tally {
    fn provider(&self) -> ProviderId {
        ProviderId::new("tally")
    }

    fn console(&self) -> Option<&dyn Console> {
        Some(self)
    }

    fn native_state(&self, environment: &Environment, session: &NativeId) -> Option<Utf8PathBuf> {
        Some(environment.home().join(session.as_str())).filter(|file| file.is_file())
    }
}

/// It has no transcripts to read. `third_party` shows a provider that has.
impl Renderer for Tally {
    const VERSION: u32 = 1;
    type State = ();
    type Link = ();

    fn decode(&self, _: &Record<'_>, _: &mut (), _: &mut Output<'_, ()>) -> Result<(), Unreadable> {
        Ok(())
    }
}
