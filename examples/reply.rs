//! Asks your Claude Code, in this folder: `cargo run --example reply -- "Name a star."`
use longhouse::{Environment, Launch, Longhouse, Terminate};

fn main() -> Result<std::process::ExitCode, Box<dyn std::error::Error>> {
    if let Some(code) = longhouse::run_helper() {
        return Ok(code); // This program is also the session's supervisor.
    }
    let longhouse = Longhouse::open(Environment::from_process()?)?;
    let id = longhouse.launch(Launch::new("claude", std::env::current_dir()?.display().to_string()))?.id;
    let turn = longhouse.send_and_wait(&id, std::env::args().nth(1).unwrap_or("Say hello.".into()));
    longhouse.terminate(Terminate::new(&id))?;
    println!("{:?}", turn?.reply.ok_or("the turn ended with no reply")?);
    Ok(std::process::ExitCode::SUCCESS)
}
