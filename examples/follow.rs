//! Prints one of your sessions, and then each new event as its provider writes it, until Ctrl-C.
//!
//! ```sh
//! cargo run --example follow -- ID
//! ```

use std::error::Error;

use longhouse::{Environment, Longhouse};

fn main() -> Result<(), Box<dyn Error>> {
    let id = std::env::args().nth(1).ok_or("give a session's id")?;
    for batch in Longhouse::open(Environment::from_process()?)?.follow(id, 0)? {
        for event in batch? {
            println!("{:?}: {:?}", event.kind, event.text);
        }
    }
    Ok(())
}
