//! Runs a program in a throwaway home, where the real Claude Code talks to a scripted model. It needs no account.
//!
//! ```sh
//! lab/install-clis claude && cargo build --example reply
//! cargo run --example scripted -- target/debug/examples/reply "Count the pears."
//! ```

use std::error::Error;
use std::process::ExitCode;
use std::{env, path};

use longhouse::providers::claude::ClaudeProfile;
use longhouse_qualify::model::Script;
use longhouse_qualify::{World, pinned_clis};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let program = path::absolute(env::args().nth(1).ok_or("give a program and its arguments")?)?;
    let world = World::builder(ClaudeProfile, pinned_clis()).build()?;
    world.model().on("Count the pears", Script::new().say("There are 42 pears."));

    let mut command = world.command(program);
    command.args(env::args().skip(2));
    let finished = world.run(command)?;
    print!("{}", finished.stdout);
    eprint!("{}", finished.stderr);
    Ok(if finished.status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
