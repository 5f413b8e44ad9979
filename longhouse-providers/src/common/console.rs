//! Pieces for a provider's half of a Console turn.

use camino::Utf8PathBuf;
use longhouse_control::{Error, Result};
use longhouse_core::Installation;
use serde_json::Value;

use super::arguments::Arguments;

pub(crate) fn installed(cli: &dyn Installation, name: &str) -> Result<Utf8PathBuf> {
    cli.program().ok_or_else(|| Error::Failed(format!("`{name}` is not on the PATH; install it, or add its folder")))
}

pub(crate) fn unknown_agent<'a>(cli: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    let known = Vec::from_iter(known).join(", ");
    Error::refused("unknown_agent", format!("{cli} cannot run as {name:?}; give one of: {known}"))
}

/// The flag and its value, or nothing.
pub(crate) fn option(flag: &str, value: Option<impl ToString>) -> Vec<String> {
    value.map_or_else(Vec::new, |value| vec![flag.into(), value.to_string()])
}

/// A tool's input, as a person would read it.
pub(crate) fn arguments(input: &Value) -> String {
    Arguments::parse(&input.to_string()).text()
}
