//! Runs two Console turns on one thread, and asks for the second again under its request id.
//!
//! So that it needs no account, its provider is a shell script, which also shows all that a provider
//! must give. For the real ones, use `longhouse_providers::DRIVERS` and a name such as `claude`.

use std::error::Error;
use std::process::ExitCode;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_control::console::{Console, Thread, TurnCommand, TurnContext, TurnOutcome, TurnRequest, TurnUpdate};
use longhouse_control::{Control, Driver, Drivers, Program, Run, async_trait, random_uuid};
use longhouse_core::control::{Action, Capability, ControlSurface, Level, Mode, Refusal, Support};
use longhouse_core::{Environment, MachineId, NativeId, ProviderId, RequestId};
use serde_json::Value;

const DRIVERS: Drivers = &[&Tally];

fn main() -> Result<ExitCode, Box<dyn Error>> {
    // A turn's monitor is this same program, run again.
    if let Some(code) = longhouse_control::run_helper(DRIVERS) {
        return Ok(code);
    }
    let home = tempfile::tempdir()?;
    let home = Utf8Path::from_path(home.path()).ok_or("the temporary folder is not UTF-8")?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(converse(home))?;
    Ok(ExitCode::SUCCESS)
}

async fn converse(home: &Utf8Path) -> Result<(), Box<dyn Error>> {
    let control = Control::new(home.join("state"), MachineId::new("example"), DRIVERS)?;
    let mut thread = Thread::New;
    for (key, prompt) in [("one", "Count the pears."), ("two", "And the quinces."), ("two", "And the quinces.")] {
        let request = TurnRequest::new(Tally.provider(), home, prompt).on(thread).request_id(RequestId::new(key));
        let mut turn = control.turn(request.environment([("HOME", home.as_str()), ("PATH", "/usr/bin:/bin")])).await?;
        println!("{key}: {prompt}");
        while let Some(progress) = turn.progress().await? {
            println!("  {progress:?}");
        }
        let result = turn.result().await?;
        let Some(session) = result.session.filter(|_| result.outcome == TurnOutcome::Completed) else {
            return Err(result.cause.unwrap_or_default().into());
        };
        thread = Thread::Continue(session.native_id);
    }
    Ok(())
}

/// A provider that appends each prompt to a file, and says how many it has heard.
struct Tally;

const SCRIPT: &str = r#"{ cat; echo; } >>"$HOME/$1"; echo "{\"id\":\"$1\",\"heard\":$(wc -l <"$HOME/$1")}""#;
const ONLY_CONSOLE: &str = "it runs only Console turns";

impl Console for Tally {
    fn support(&self) -> Support {
        Support::Yes { mechanism: "a shell script", level: Level::Unproven }
    }

    fn invocation(&self, turn: &TurnContext<'_>) -> longhouse_control::Result<TurnCommand> {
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
        if action == Action::Console { Console::support(self) } else { Support::No { reason: ONLY_CONSOLE } }
    }
}

#[async_trait]
impl Driver for Tally {
    fn provider(&self) -> ProviderId {
        ProviderId::new("tally")
    }

    async fn start(&self, _: Run) -> longhouse_control::Result<Arc<dyn ControlSurface>> {
        Err(Refusal::Unsupported(ONLY_CONSOLE).into())
    }

    fn console(&self) -> Option<&'static dyn Console> {
        Some(&Self)
    }

    fn native_state(&self, environment: &Environment, session: &NativeId) -> Option<Utf8PathBuf> {
        Some(environment.home().join(session.as_str())).filter(|file| file.is_file())
    }
}
