//! Archives every provider's sessions, and searches them. The archive is deleted at the end.
//!
//! ```sh
//! cargo run --example search                # a sample home
//! cargo run --example search -- pool leak   # your own
//! ```

use std::env;
use std::error::Error;

use camino::Utf8Path;
use longhouse_archive::{Archive, Filter, Query};
use longhouse_core::Environment;

const SAMPLE_HOME: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/opencode/subagent/home");

fn main() -> Result<(), Box<dyn Error>> {
    let words: Vec<String> = env::args().skip(1).collect();
    let (environment, query) = if words.is_empty() {
        (Environment::new(SAMPLE_HOME), "herbs".to_owned())
    } else {
        (Environment::from_variables(env::vars()).ok_or("HOME is not set")?, words.join(" "))
    };

    // Give it a folder that lasts, and each later sync imports only what is new.
    let folder = tempfile::tempdir()?;
    let registry = longhouse_providers::registry(&environment);
    let mut archive = Archive::open(<&Utf8Path>::try_from(folder.path())?, registry)?;
    for problem in archive.sync()?.problems {
        eprintln!("{}: {}", problem.path, problem.message);
    }

    let hits = archive.search(&Query::new(&query), &Filter::default())?;
    println!("{} sessions hold {query:?}", hits.len());
    for hit in hits {
        // Transcript text is untrusted. `{:?}` keeps its escape sequences from the terminal.
        let summary = hit.session.summary;
        println!("{} {} {:?}", summary.provider, summary.native_id, summary.title.unwrap_or_default());
        println!("    {:?}", hit.snippet.unwrap_or_default());
    }
    Ok(())
}
