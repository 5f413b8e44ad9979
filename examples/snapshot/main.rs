//! A snapshot test for your own CI: it fails when a new Longhouse reads your transcripts differently.
//!
//! ```sh
//! cargo run --example snapshot            # compares
//! cargo run --example snapshot -- --bless # rewrites outline.txt
//! cargo test --example snapshot
//! ```

use std::{env, fs, io};

use longhouse::Environment;
use longhouse::core::testing;

const HOME: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/claude/rewind/home");
const SNAPSHOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/snapshot/outline.txt");

/// It holds no path or clock of the machine, so it is the same everywhere.
fn outline() -> String {
    let provider = longhouse::providers::claude::provider(&Environment::new(HOME));
    testing::outline(&testing::read_all(&provider))
}

// With insta, this is `insta::assert_snapshot!(outline())`.
#[cfg_attr(test, test)]
fn the_transcripts_read_as_before() -> io::Result<()> {
    assert_eq!(outline(), fs::read_to_string(SNAPSHOT)?);
    Ok(())
}

fn main() -> io::Result<()> {
    if env::args().any(|argument| argument == "--bless") {
        return fs::write(SNAPSHOT, outline());
    }
    the_transcripts_read_as_before()?;
    println!("{}The snapshot matches.", outline());
    Ok(())
}
