//! The whole `longhouse` command line, with one more provider.
//!
//! ```sh
//! QUILL_HOME=$PWD/examples/third_party/home/.quill LONGHOUSE_HOME=$(mktemp -d) \
//!     cargo run --example custom_binary -- search releases --provider quill
//! ```

#[path = "third_party/quill.rs"]
mod quill;

fn main() -> std::process::ExitCode {
    longhouse_cli::main(|environment| {
        let mut providers = longhouse::registry(environment);
        providers.add(quill::provider(environment));
        providers
    })
}
