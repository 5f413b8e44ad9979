//! A check for CI: it exits with 1 if a shell command failed in a session or its subagents, and with 2 if it
//! cannot tell.
//!
//! ```sh
//! cargo run --example failed_commands         # the latest session
//! cargo run --example failed_commands -- ID
//! ```

use std::process::ExitCode;

use longhouse::{Environment, Error, EventKind, ListFamily, ListSessions, Longhouse, Show};

fn main() -> ExitCode {
    match print_failed_commands() {
        Ok(failed) => {
            println!("failed commands: {failed}");
            ExitCode::from(u8::from(failed > 0))
        }
        Err(error) => {
            eprintln!("{error}");
            ExitCode::from(2)
        }
    }
}

fn print_failed_commands() -> longhouse::Result<usize> {
    let longhouse = Longhouse::open(Environment::from_process()?)?;
    let id = match std::env::args().nth(1) {
        Some(id) => id,
        None => {
            let latest = longhouse.sessions(ListSessions::default())?.into_iter().next();
            latest.ok_or_else(|| Error::not_found("there is no session"))?.id.to_string()
        }
    };
    let mut failed = 0;
    for session in longhouse.family(ListFamily::new(id))? {
        for event in longhouse.show(Show::new(&session.id))?.events {
            if let Some(command) = event.command.filter(|_| event.kind == EventKind::ToolResult && event.is_error) {
                let ending = event.exit_code.map_or("failed".into(), |code| format!("exited with {code}"));
                println!("{command:?} {ending}");
                failed += 1;
            }
        }
    }
    Ok(failed)
}
