//! What is particular to Codex under Helm. The behaviour that all providers share is tested by
//! `longhouse qualify`.

mod launches;
mod pauses;
mod terminal;

use crate::rig::Person;

/// Codex takes an Enter that closely follows typed text for a line break, but not one after a paste.
#[track_caller]
fn submit(person: &Person, line: &str) {
    person.presses(&format!("\x1b[200~{line}\x1b[201~"));
    person.sees(line);
    person.presses("\r");
}
mod turns;
