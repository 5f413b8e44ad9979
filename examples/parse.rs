//! Renders one file of any provider, with no archive.
//!
//! ```sh
//! cargo run --example parse           # a sample transcript
//! cargo run --example parse -- PATH   # a transcript or database of yours
//! ```

use std::env;
use std::error::Error;

use camino::Utf8PathBuf;
use longhouse::{Environment, EventKind};

const SAMPLE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../tests/fixtures/claude/plain/home/.claude/projects/-home-dev-shop/63520b69-fbf1-4687-bdce-dfdf9ab2dd21.jsonl"
);

fn main() -> Result<(), Box<dyn Error>> {
    let path = Utf8PathBuf::from(env::args().nth(1).unwrap_or_else(|| SAMPLE.to_owned()));

    // A file is recognised by its content, so the home folder plays no part.
    let registry = longhouse::registry(&Environment::new("/nonexistent"));
    for session in registry.parse(&path).map_err(|error| format!("{path} {error}"))? {
        let summary = session.summary;
        println!("{} {} {:?}", summary.provider, summary.native_id, summary.title.unwrap_or_default());
        for event in session.events.iter().filter(|event| event.live) {
            if matches!(event.kind, EventKind::Prompt | EventKind::Reply | EventKind::Gap) {
                println!("  {:?}: {:?}", event.kind, event.text);
            }
        }
        if let Some(usage) = summary.usage {
            println!("  {} tokens", usage.total());
        }
    }
    Ok(())
}
