//! Building the command line of a Console turn, and reading its output.

use camino::Utf8PathBuf;
use longhouse_control::{Error, Result};
use longhouse_core::{ErrorCode, Installation};
use serde_json::Value;

use super::arguments::Arguments;

/// Returns the path of the CLI, or an error that tells the person to install `name`.
pub fn installed(cli: &dyn Installation, name: &str) -> Result<Utf8PathBuf> {
    cli.program().ok_or_else(|| Error::Failed(format!("`{name}` is not on the PATH; install it, or add its folder")))
}

/// The refusal for an agent `name` that `cli` does not have. It lists the `known` ones.
pub fn unknown_agent<'a>(cli: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    let known = Vec::from_iter(known).join(", ");
    Error::refused(ErrorCode::UnknownAgent, format!("{cli} cannot run as {name:?}; give one of: {known}"))
}

/// Returns the flag and its value, or no arguments if there is no value.
pub fn option(flag: &str, value: Option<impl ToString>) -> Vec<String> {
    match value {
        Some(value) => vec![flag.into(), value.to_string()],
        None => Vec::new(),
    }
}

/// A tool's input, as a person would read it.
pub fn arguments(input: &Value) -> String {
    Arguments::parse(&input.to_string()).text()
}
