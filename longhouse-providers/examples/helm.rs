//! The control API as a tiny command, for trying a driver by hand.
//!
//! ```sh
//! helm STATE launch PROVIDER [ARG...]     # attaches if it is run in a terminal
//! helm STATE resume PROVIDER NATIVE_ID
//! helm STATE send|steer|answer ID TEXT...
//! helm STATE status|idle|blocked|interrupt|allow|deny|terminate|attach ID
//! ```

use std::error::Error;
use std::process::ExitCode;
use std::time::Duration;

use camino::Utf8PathBuf;
use longhouse_control::{Control, Launch, Size, Until};
use longhouse_core::control::Command;
use longhouse_core::{MachineId, NativeId, ProviderId, SessionId};
use longhouse_providers::DRIVERS;
use serde_json::{Value, json};

const PATIENCE: Option<Duration> = Some(Duration::from_secs(60));

fn main() -> Result<ExitCode, Box<dyn Error>> {
    if let Some(code) = longhouse_control::run_helper(DRIVERS) {
        return Ok(code);
    }
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [state, verb, target, rest @ ..] = &args[..] else {
        return Err("usage: helm STATE VERB TARGET [ARG...]".into());
    };
    let control = Control::new(state, MachineId::new("example"), DRIVERS)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    println!("{}", runtime.block_on(run(&control, verb, target, rest))?);
    Ok(ExitCode::SUCCESS)
}

async fn run(control: &Control, verb: &str, target: &str, rest: &[String]) -> Result<Value, Box<dyn Error>> {
    let id = SessionId::new(target);
    let launch = Launch::new(ProviderId::new(target), Utf8PathBuf::try_from(std::env::current_dir()?)?);
    let first_wait = async || {
        let wait = control.status(&id).await?.and_then(|status| status.waits.into_iter().next());
        Ok::<_, Box<dyn Error>>(wait.ok_or("nothing is waiting")?.id)
    };
    let command = match verb {
        "launch" => return start(control, launch.args(rest)).await,
        "resume" => return start(control, launch.resuming(NativeId::new(rest.concat()))).await,
        "status" => return Ok(json!(control.status(&id).await?)),
        "idle" => return Ok(json!(control.wait(&id, &[Until::Idle], PATIENCE).await?)),
        "blocked" => return Ok(json!(control.wait(&id, &[Until::Blocked], PATIENCE).await?)),
        "attach" => {
            return Ok(json!(control.attach(&id, Size::of_stdin().ok_or("no terminal")?).await?.relay().await?));
        }
        "send" => Command::Send(rest.join(" ")),
        "steer" => Command::Steer(rest.join(" ")),
        "interrupt" => Command::Interrupt,
        "allow" => Command::Allow { wait: first_wait().await? },
        "deny" => Command::Deny { wait: first_wait().await?, reason: rest.first().cloned() },
        "answer" => Command::Answer { wait: first_wait().await?, answers: rest.to_vec() },
        "terminate" => Command::Terminate,
        _ => return Err(format!("{verb} is not a verb of this example").into()),
    };
    Ok(json!(control.act(&id, command, None).await?))
}

async fn start(control: &Control, launch: Launch) -> Result<Value, Box<dyn Error>> {
    Ok(match Size::of_stdin() {
        Some(size) => json!(control.launch(launch.in_terminal(size)).await?.attach(size).await?.relay().await?),
        None => json!(control.launch(launch).await?.ready().await?),
    })
}
