//! Recall by meaning.

mod model_files;
mod real_model;
mod vectors;

use camino::Utf8PathBuf;
use serde_json::Value;

use crate::transcript::Transcript;
use crate::world::{World, list, text};

/// It shares no word with its session, `login`.
pub(crate) const VAGUE_QUESTION: &str = "people keep getting kicked off the website";

/// Where `lab/install-embedding-model` puts it.
pub(crate) fn model_folder() -> Utf8PathBuf {
    let folder = std::env::var_os("EMBEDDING_MODEL").map_or(std::env::temp_dir().join("embedding-model"), Into::into);
    assert!(folder.exists(), "run lab/install-embedding-model");
    folder.try_into().unwrap()
}

pub(crate) fn embed(world: &World) -> Value {
    world.json(&["embed", "--model", model_folder().as_str()])
}

pub(crate) fn write_history(world: &World) {
    Transcript::new("login")
        .prompt("Users are logged out of our site after five minutes")
        .reply("The session cookie expired too soon. It now lasts a day.")
        .save(world);
    Transcript::new("invoice")
        .prompt("The invoice total is a cent short")
        .tool("cargo test", "thread 'rounds_half_even' panicked")
        .reply("Each line is now rounded before the sum.")
        .save(world);
    Transcript::new("build").prompt("Why does the compiler need ten minutes?").reply("No cache was used.").save(world);
}

/// The native id of each passage's session.
pub(crate) fn recalled(world: &World, args: &[&str]) -> Vec<String> {
    let passages = list(world.json(&[&["recall"], args].concat())["passages"].take());
    let mut sessions: Vec<_> = passages.iter().map(|passage| text(&passage["session"]["native_id"])).collect();
    sessions.dedup();
    sessions
}
