//! Launches a provider's real CLI, sends it a prompt, waits, and prints the reply.
//!
//! ```sh
//! lab/install-clis claude && cargo run --example steer   # a throwaway home and a scripted model
//! cargo run --example steer -- claude "Name a star."     # your own CLI and account, in this folder
//! ```

use std::env;
use std::error::Error;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use longhouse_agent::{Machine, Service, harmless};
use longhouse_control::Until;
use longhouse_core::control::Command;
use longhouse_core::{Environment, EventKind, ProviderId};
use longhouse_providers::{DRIVERS, registry};
use longhouse_qualify::model::Script;
use longhouse_qualify::{World, pinned_clis, profiles};

const PATIENCE: Duration = Duration::from_secs(300);
/// A provider can say that it is idle just before its transcript has the reply.
const WRITE_PATIENCE: Duration = Duration::from_secs(10);

fn main() -> Result<ExitCode, Box<dyn Error>> {
    // The supervisor and the hooks are this same program, run again.
    if let Some(code) = longhouse_control::run_helper(DRIVERS) {
        return Ok(code);
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let reply = match &env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => {
            let world = World::builder(&profiles::Claude, pinned_clis()).build()?;
            world.model().on("Count the pears", Script::new().say("There are 42 pears."));
            runtime.block_on(ask(world.environment(), "claude", world.workspace().into(), "Count the pears."))?
        }
        [provider, prompt] => {
            let environment = Environment::from_variables(env::vars()).ok_or("HOME is not set")?;
            runtime.block_on(ask(environment, provider, env::current_dir()?.try_into()?, prompt))?
        }
        _ => return Err("give a provider and a prompt, or nothing".into()),
    };
    println!("{}", harmless(&reply));
    Ok(ExitCode::SUCCESS)
}

async fn ask(user: Environment, provider: &str, folder: Utf8PathBuf, prompt: &str) -> Result<String, Box<dyn Error>> {
    let service = Service::new(Machine::new(user.clone(), registry(&user))?.with_drivers(DRIVERS))?;
    let id = service.start(service.new_launch(ProviderId::new(provider), folder)).await?.session.id;
    let reply = converse(&service, id.as_str(), prompt).await;
    // A session outlives the program that launched it, unless it is ended.
    service.act(id.as_str(), Command::Terminate, None).await?;
    reply
}

async fn converse(service: &Service, id: &str, prompt: &str) -> Result<String, Box<dyn Error>> {
    service.act(id, Command::Send(prompt.into()), None).await?;
    let status = service.wait(id, &[Until::Idle, Until::Blocked], Some(PATIENCE)).await?;
    if let Some(wait) = status.state.waits.first() {
        return Err(format!("it waits for a person: {:?}", wait.prompt).into());
    }
    let (mut archive, idle_since) = (service.machine().archive()?, Instant::now());
    while idle_since.elapsed() < WRITE_PATIENCE {
        archive.sync()?;
        let events = archive.events(&archive.session(id)?)?;
        if let Some(reply) = events.into_iter().rfind(|event| event.kind == EventKind::Reply) {
            return Ok(reply.text);
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Err("the turn ended with no reply".into())
}
